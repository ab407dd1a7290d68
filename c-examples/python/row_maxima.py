"""The max of each row and its column, for a NumPy array or, with --gpu, a PyTorch tensor. Nothing is copied."""

import argparse
from pathlib import Path

import matreduce

ROWS = [[1, 8, 2, 8], [-9, 4, 6, 0], [5, 3, 1, 7]]
library = matreduce.Library(Path(__file__).absolute().with_name("libmatreduce.so.0"))


def with_numpy() -> None:
    import numpy as np

    matrix = np.array(ROWS, np.float32)
    for name, view in {"rows": matrix, "columns": matrix.T, "broadcast": np.broadcast_to(matrix[1], (2, 4))}.items():
        values, indices = np.empty(len(view), np.float32), np.empty(len(view), np.int64)
        library.per_row(matreduce.MAX, view, values, indices)
        print(f"{name}: {values.tolist()} at {indices.tolist()}")
    try:
        library.per_row(matreduce.MAX, matrix, np.empty(2, np.float32))
    except RuntimeError as error:
        print("refused:", error)


def with_pytorch() -> None:
    import torch

    matrix = torch.tensor(ROWS, dtype=torch.float16, device="cuda")
    for name, view in {"rows": matrix, "columns": matrix.T, "broadcast": matrix[1].expand(2, 4)}.items():
        values, indices = view.new_empty(len(view)), view.new_empty(len(view), dtype=torch.int64)
        library.per_row(matreduce.MAX, view, values, indices, stream=torch.cuda.current_stream().cuda_stream)
        print(f"{name}: {values.tolist()} at {indices.tolist()}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--gpu", action="store_true")
if parser.parse_args().gpu:
    with_pytorch()
else:
    with_numpy()
