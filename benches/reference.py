"""Checks a Python peer's results against NumPy's, box by box."""

from typing import Any

import numpy as np
from case import INTEGERS, Case
from numpy.typing import NDArray

Array = NDArray[Any]
Tensor = Any  # an array of whichever framework
# The ops that NumPy's arrays have a method for, with its name.
METHODS = {"max": "max", "argmax": "argmax", "min": "min", "mean": "mean", "variance": "var", "stddev": "std"}


def check(case: Case, data: Array, returned: Tensor, samples: int) -> None:
    """`data` has the shape (batch, rows, cols, channels). A peer returns an array, or for several ops one for each."""
    for op, results in zip(case.ops, returned if len(case.ops) > 1 else [returned], strict=True):
        _check(case, op, data, (results if hasattr(results, "reshape") else np.asarray(results)).reshape(-1), samples)


def _check(case: Case, op: str, data: Array, results: Tensor, samples: int) -> None:
    """Takes an evenly spread sample of the results. A sum may be off by rounding errors, and may count the padding."""
    for i in np.linspace(0, case.results - 1, min(case.results, samples), dtype=int):
        matrix, row, col, channel = map(
            int, np.unravel_index(i, (case.batch, case.out_rows, case.out_cols, case.channels))
        )
        top, left = row * case.stride - case.pads[0][0], col * case.stride - case.pads[1][0]
        box = data[matrix, max(top, 0) : top + case.box_rows, max(left, 0) : left + case.box_cols, channel]
        tolerance = 0.0
        if op in ("mean", "variance", "stddev"):
            want = getattr(box, METHODS[op])(dtype=np.float64)
            tolerance = 2 if case.out_dtype in INTEGERS else (abs(want) + box.size**-0.5) / 256
            if box.size < case.box_rows * case.box_cols:
                continue
        elif case.indices and case.scope == "window":
            down, across = divmod(box.argmax(), box.shape[1])
            want = (max(top, 0) + down) * case.cols + max(left, 0) + across
        else:
            want = abs(box).max() if op == "maxabs" else getattr(box, op)()
        got = results[int(i)].item()
        if not abs(float(got) - float(want)) <= tolerance:
            raise RuntimeError(f"{op} {i} is {got}, expected {want}")
