"""How a binding is written: matreduce_per_row through ctypes, for any array that NumPy, PyTorch or CuPy describes.

Such arrays give their address, type, shape and strides in `__array_interface__` or `__cuda_array_interface__`. The
library finds out by itself on which side an address lies, so one function serves both.
"""

import ctypes
import math
from ctypes import POINTER, c_char_p, c_int32, c_size_t, c_ssize_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

MAX, MIN, SUM, MEAN, MAX_ABS, COUNT = range(1, 7)
VARIANCE, STDDEV, SAMPLE_VARIANCE, SAMPLE_STDDEV, SUM_SQUARES, NORM, RMS = range(7, 14)
INPUT_LITERAL, ASYNC = 0x10000, 0x20
DTYPES = {
    "<f4": 1,
    "<f8": 2,
    "<f2": 3,
    "|u1": 5,
    "|i1": 6,
    "<u2": 7,
    "<i2": 8,
    "<u4": 9,
    "<i4": 10,
    "<u8": 11,
    "<i8": 12,
}


# ctypes zeroes each field that is not given, as the library asks.
class Input(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int32),
        ("flags", c_uint32),
        *((count, c_size_t) for count in ("rows", "cols", "channels", "batch")),
        *((f"{axis}_stride_bytes", c_ssize_t) for axis in ("row", "col", "channel", "batch")),
        ("mask", c_void_p),  # the address of another Input
        ("nodata", c_void_p),
        ("reserved", c_uint64 * 4),
    )


class Output(ctypes.Structure):
    _fields_ = (
        ("values", c_void_p),
        ("dtype", c_int32),
        ("flags", c_uint32),
        ("len", c_size_t),
        ("indices", c_void_p),
        ("row_stride_bytes", c_ssize_t),
        ("min_count", c_uint64),
        ("fill", c_void_p),
        ("reserved", c_uint64 * 9),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("backend", c_int32),
        ("flags", c_uint32),
        ("stream", c_void_p),
        ("threads", c_uint32),
        ("reserved0", c_uint32),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("reserved", c_uint64 * 11),
    )


def describe(array: object) -> dict[str, Any]:
    """The array's interface, with its strides filled in."""
    interface = getattr(array, "__cuda_array_interface__", None) or getattr(array, "__array_interface__", None)
    if interface is None or interface["typestr"] not in DTYPES:
        raise TypeError("expected a NumPy array or a GPU tensor, of little-endian floats or integers")
    shape, size = interface["shape"], int(interface["typestr"][2:])
    packed = tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    strides = tuple(interface.get("strides") or packed)
    return {**interface, "strides": strides, "is_packed": strides == packed, "dtype": DTYPES[interface["typestr"]]}


def describe_output(array: object) -> dict[str, Any]:
    interface = describe(array)
    if len(interface["shape"]) != 1 or not interface["is_packed"] or interface["data"][1]:
        raise ValueError("an output must be a contiguous, writeable vector")
    return interface


class Library:
    def __init__(self, path: Path | str = "libmatreduce.so.0") -> None:
        self.c = ctypes.CDLL(str(path))
        self.c.matreduce_last_error.restype = c_char_p
        self.c.matreduce_per_row.argtypes = (c_int32, POINTER(Input), POINTER(Output), POINTER(Options))

    def per_row(
        self, op: int, matrix: object, values: object, indices: object = None, stream: int | None = None
    ) -> None:
        """Writes a result for each row. Given a CUDA stream, this only queues the work there."""
        source, target = describe(matrix), describe_output(values)
        if len(source["shape"]) != 2:
            raise ValueError(f"expected a matrix, not the shape {source['shape']}")
        # Without INPUT_LITERAL, the zero stride of a broadcast would mean "packed".
        elements = Input(source["data"][0], source["dtype"], INPUT_LITERAL, *source["shape"], 1, 1, *source["strides"])
        output = Output(values=target["data"][0], dtype=target["dtype"], len=target["shape"][0])
        if indices is not None:
            places = describe_output(indices)
            if places["typestr"] != "<i8":
                raise TypeError("indices must be of int64")
            output.indices, output.len = places["data"][0], min(output.len, places["shape"][0])
        options = Options() if stream is None else Options(flags=ASYNC, stream=stream)
        if self.c.matreduce_per_row(op, elements, output, options) != 0:
            raise RuntimeError(self.c.matreduce_last_error().decode())  # this thread's, so read it at once
