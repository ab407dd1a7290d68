"""The general calls of matreduce.h through ctypes, for packed two-dimensional NumPy arrays."""

import ctypes
from ctypes import byref, c_int32, c_size_t, c_ssize_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from case import DTYPES, OPS, Case
from numpy.typing import NDArray

Array = NDArray[Any]


class Input(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("dtype", c_int32),
        ("flags", c_uint32),
        *((name, c_size_t) for name in ("rows", "cols", "channels", "batch")),
        ("strides_bytes", c_ssize_t * 4),
        ("reserved", c_uint64 * 6),
    ]


class Output(ctypes.Structure):
    _fields_ = [
        ("values", c_void_p),
        ("dtype", c_int32),
        ("flags", c_uint32),
        ("len", c_size_t),
        ("indices", c_void_p),
        ("row_stride_bytes", c_ssize_t),
        ("reserved", c_uint64 * 11),
    ]


class Window(ctypes.Structure):
    _fields_ = [
        *((name, c_size_t) for name in ("rows", "cols", "stride_rows", "stride_cols")),
        ("pads", c_size_t * 4),
        ("dilations", c_size_t * 2),
        ("flags", c_uint32 * 2),
        ("reserved", c_uint64 * 9),
    ]


class Library:
    def __init__(self, path: Path) -> None:
        self.c = ctypes.CDLL(str(path))
        self.c.matreduce_version.restype = self.c.matreduce_last_error.restype = ctypes.c_char_p
        self.version: str = self.c.matreduce_version().decode()

    def reduce(
        self,
        case: Case,
        matrix: NDArray[np.float32],
        values: NDArray[np.float32],
        indices: Array,
        op: int | None = None,
    ) -> None:
        """With `op`, makes one plain call for that op in place of the case's own."""
        source = Input(data=matrix.ctypes.data, dtype=DTYPES["f32"], rows=case.rows, cols=case.cols)
        output = Output(values=values.ctypes.data, dtype=DTYPES["f32"], len=values.size)
        output.indices = indices.ctypes.data if case.indices else None
        if case.timing == "accumulated" and not op:
            accumulator, zero = (c_uint64 * 128)(), c_size_t(0)
            status = self.c.matreduce_accumulate(byref(source), zero, zero, accumulator, c_size_t(1), None)
            status = status or self.c.matreduce_finish(OPS[case.op], accumulator, byref(output))
        elif case.scope == "window":
            window = Window(case.box_rows, case.box_cols, case.stride, case.stride)
            status = self.c.matreduce_per_window(OPS[case.op], byref(source), byref(window), byref(output), None)
        else:
            call = self.c["matreduce_" + {"global": "global", "rows": "per_row", "cols": "per_col"}[case.scope]]
            status = call(op or OPS[case.op], byref(source), byref(output), None)
        if status:
            raise RuntimeError(self.c.matreduce_last_error().decode())
