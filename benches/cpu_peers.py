"""The CPU peers. Each returns its best call for a case, or None. A call returns the values, or for an arg-max the
indices, or for several ops a tuple."""

from collections.abc import Callable
from functools import partial, reduce
from types import ModuleType

import numpy as np
from case import Case
from reference import METHODS, Array

Call = Callable[[], object]
AXES = {"global": None, "rows": 1, "cols": 0}


def _numpy(_: ModuleType, case: Case, matrix: Array) -> Call | None:
    if case.scope != "window" and all(op in METHODS for op in case.ops):
        calls = [partial(getattr(matrix, METHODS[op]), AXES[case.scope]) for op in case.ops]
        return calls[0] if len(calls) == 1 else lambda: tuple(call() for call in calls)
    k = case.box_rows
    if case.op != "max" or case.stride != k:
        return None
    whole = matrix[: case.out_rows * k, : case.out_cols * k]

    def tiles() -> object:
        bands = whole.reshape(case.out_rows, k, -1).max(1)
        return reduce(np.maximum, (bands[:, i::k] for i in range(k)))

    return tiles


def _opencv(cv2: ModuleType, case: Case, matrix: Array) -> Call | None:
    def arg_max() -> int:
        col, row = cv2.minMaxLoc(matrix)[3]
        return int(row * case.cols + col)

    if case.scope == "global":
        calls: dict[str, Call] = {
            "max": lambda: cv2.minMaxLoc(matrix)[1],
            "argmax": arg_max,
            "mean": lambda: cv2.mean(matrix)[0],
            "min+max": lambda: cv2.minMaxLoc(matrix)[:2],
            "mean+stddev": lambda: cv2.meanStdDev(matrix),
        }
        return calls.get(case.op)
    if case.scope != "window" and case.op in ("max", "mean"):
        return lambda: cv2.reduce(matrix, AXES[case.scope], cv2.REDUCE_MAX if case.op == "max" else cv2.REDUCE_AVG)
    if case.scope != "window" or case.op != "max" or case.stride != 1:
        return None
    element, out = np.ones((case.box_rows, case.box_cols), np.uint8), np.empty_like(matrix)
    return lambda: cv2.dilate(matrix, element, out, (0, 0))[: case.out_rows, : case.out_cols]


def _torch(torch: ModuleType, case: Case, matrix: Array) -> Call | None:
    tensor = torch.from_numpy(matrix)
    if case.scope != "window":
        dim = {} if case.scope == "global" else {"dim": AXES[case.scope]}
        calls: dict[str, Call] = {
            "max": lambda: tensor.amax(**dim),
            "argmax": lambda: tensor.argmax(**dim),
            "mean": lambda: tensor.mean(**dim),
            "min+max": lambda: tuple(tensor.aminmax(**dim)),
            "mean+stddev": lambda: torch.std_mean(tensor, correction=0, **dim)[::-1],
        }
        return calls.get(case.op)
    if case.op not in ("max", "mean") or case.stride != case.box_rows:  # overlapping ones would take it many seconds
        return None
    pool = torch.nn.functional.max_pool2d if case.op == "max" else torch.nn.functional.avg_pool2d
    return lambda: pool(tensor[None], case.box_rows)


# By name: the module to import, and what makes a call from it.
PEERS = {"NumPy": ("numpy", _numpy), "OpenCV": ("cv2", _opencv), "PyTorch": ("torch", _torch)}
