"""Checks a Python peer's results against NumPy's, box by box."""

from collections.abc import Callable
from typing import Any

import numpy as np
from case import Case
from numpy.typing import NDArray

Array = NDArray[Any]


def check(case: Case, data: Array, result_at: Callable[[int], Any], samples: int) -> None:
    """Takes an evenly spread sample of the results. `data` has the shape (batch, rows, cols, channels).

    A mean may be off by rounding errors, and may count the padding.
    """
    for i in np.linspace(0, case.results - 1, min(case.results, samples), dtype=int):
        matrix, row, col, channel = map(
            int, np.unravel_index(i, (case.batch, case.out_rows, case.out_cols, case.channels))
        )
        top, left = row * case.stride - case.pad, col * case.stride - case.pad
        box = data[matrix, max(top, 0) : top + case.box_rows, max(left, 0) : left + case.box_cols, channel]
        tolerance = 0.0
        if case.op == "mean":
            want: Any = box.mean(dtype=np.float64)
            tolerance = 2 if case.out_dtype == "u8" else (abs(want) + box.size**-0.5) / 256
            if box.size < case.box_rows * case.box_cols:
                continue
        elif case.indices and case.scope == "window":
            down, across = divmod(box.argmax(), box.shape[1])
            want = (max(top, 0) + down) * case.cols + max(left, 0) + across
        else:
            want = abs(box).max() if case.op == "maxabs" else getattr(box, case.op)()
        got = result_at(int(i))
        if not abs(float(got) - float(want)) <= tolerance:
            raise RuntimeError(f"result {i} is {got}, expected {want}")
