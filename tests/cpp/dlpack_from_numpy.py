"""matreduce_dlpack.hpp on the tensors that NumPy exports. Takes the path of the module built from dlpack.cpp."""

import ctypes
import sys
import unittest
from ctypes import c_char_p, c_int32, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

module = ctypes.CDLL(sys.argv.pop(1))
module.row_max.argtypes, module.row_max.restype = [c_void_p, c_char_p, c_void_p, c_size_t], c_char_p
pointer_in = ctypes.pythonapi.PyCapsule_GetPointer
pointer_in.argtypes, pointer_in.restype = [ctypes.py_object, c_char_p], c_void_p


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        *((name, c_int32) for name in ("device_type", "device_id", "ndim")),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
    )


def row_max(array: NDArray[Any], axes: str, count: int, **changes: int | None) -> NDArray[np.float64]:
    """`changes` sets fields of the tensor, for the forms that only other producers export."""
    capsule = array.__dlpack__()
    tensor = Tensor.from_address(pointer_in(capsule, b"dltensor"))
    for field, value in changes.items():
        setattr(tensor, field, value)
    values = np.full(count, np.nan)
    if cause := module.row_max(ctypes.addressof(tensor), axes.encode(), values.ctypes.data, count):
        raise ValueError(cause.decode())
    return values


BLOCK = np.random.default_rng(1).permutation(120).reshape(2, 3, 4, 5) - 60
MATRIX = BLOCK[1, 1].copy()


class Views(unittest.TestCase):
    def check(self, array: NDArray[Any], axes: str, expected: NDArray[Any], **changes: int | None) -> None:
        np.testing.assert_array_equal(row_max(array, axes, expected.size, **changes), expected.ravel().astype(float))

    def test_every_type_is_known(self) -> None:
        for dtype in ("f2", "f4", "f8", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8"):
            self.check(MATRIX.astype(dtype), "hw", MATRIX.astype(dtype).max(axis=1))
        bfloat16 = (MATRIX.astype("f4").view("u4") >> 16).astype("u2")
        self.check(bfloat16, "hw", MATRIX.max(axis=1), code=4)
        self.check((MATRIX > 50).view("u1"), "hw", (MATRIX > 50).max(axis=1), code=6)  # bool, for masks

    def test_strides_and_offsets_are_followed(self) -> None:
        broadcast = np.lib.stride_tricks.as_strided(MATRIX, (3, 5), (0, 8))
        for matrix in (MATRIX.T, MATRIX[::-1, 1::2], broadcast, MATRIX[:0]):
            self.check(matrix, "hw", matrix.max(axis=1))
        self.check(BLOCK, "nhwc", BLOCK.max(axis=2), strides=None)
        self.check(MATRIX[:3], "hw", MATRIX[1:].max(axis=1), byte_offset=5 * 8)

    def test_letters_name_the_axes(self) -> None:
        self.check(BLOCK, "nhwc", BLOCK.max(axis=2))
        self.check(BLOCK, "nchw", BLOCK.max(axis=3).transpose(0, 2, 1))
        self.check(BLOCK, "nnhw", BLOCK.max(axis=3))
        self.check(BLOCK, "hwww", BLOCK.max(axis=(1, 2, 3)))
        self.check(BLOCK[:, :1], "nnhw", BLOCK[:, :1].max(axis=3))
        self.check(np.array(7.0), "", np.array([7]))

    def test_what_is_no_matrix_of_numbers_is_refused(self) -> None:
        cases: list[tuple[NDArray[Any], str, dict[str, int], str]] = [
            (BLOCK, "hw", {}, "each of 4 axes"),
            (MATRIX, "xy", {}, "one of n, h, w and c"),
            (BLOCK[:, :2], "nnhw", {}, "named n have no common stride"),
            (MATRIX.astype("c8"), "hw", {}, "code 5, bits 64"),
            (MATRIX, "hw", {"lanes": 2}, "lanes 2"),
            (MATRIX, "hw", {"device_type": 10}, "device type is 10"),
        ]
        for array, axes, changes, cause in cases:
            with self.assertRaisesRegex(ValueError, cause):
                row_max(array, axes, 100, **changes)


unittest.main()
