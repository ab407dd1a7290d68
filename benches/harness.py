"""The functions of cpu/harness.cpp, through ctypes."""

import ctypes
from pathlib import Path

from case import Case
from reference import Array


class Harness:
    def __init__(self, path: Path, cores: int) -> None:
        self.c, self.cores = ctypes.CDLL(str(path)), cores

    def _call(self, name: str, *arguments: object) -> None:
        function = getattr(self.c, f"harness_{name}")
        function.restype = ctypes.c_char_p
        if failure := function(*arguments):
            raise RuntimeError(failure.decode())

    def version(self, library: Path) -> str:
        text = ctypes.create_string_buffer(64)
        self._call("version", bytes(library), text, ctypes.c_size_t(len(text)))
        return text.value.decode()

    def choose(self, case: Case) -> None:
        self._call("choose", case.fields.encode(), self.cores)

    def fill(self, buffer: Array) -> None:
        self._call("fill", buffer.ctypes)

    def reduce(self, library: Path, op: int, repeats: int, buffer: Array, values: Array, indices: Array) -> None:
        self._call("reduce", bytes(library), op, repeats, buffer.ctypes, values.ctypes, indices.ctypes)

    def check(self, buffer: Array, values: Array, indices: Array) -> None:
        self._call("check", buffer.ctypes, values.ctypes, indices.ctypes)
