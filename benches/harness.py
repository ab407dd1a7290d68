"""The functions of cpu/harness.cpp, through ctypes."""

import ctypes
from collections.abc import Callable
from pathlib import Path

from case import Case
from reference import Array


class Harness:
    def __init__(self, path: Path, cores: int) -> None:
        self.c, self.cores = ctypes.CDLL(str(path)), cores

    def _bound(self, name: str, *arguments: object) -> Callable[[], None]:
        """Looks the function up once, so that a call adds little to a short time."""
        function = getattr(self.c, f"harness_{name}")
        function.restype = ctypes.c_char_p

        def call() -> None:
            if failure := function(*arguments):
                raise RuntimeError(failure.decode())

        return call

    def _call(self, name: str, *arguments: object) -> None:
        self._bound(name, *arguments)()

    def version(self, library: Path) -> str:
        text = ctypes.create_string_buffer(64)
        self._call("version", bytes(library), text, ctypes.c_size_t(len(text)))
        return text.value.decode()

    def choose(self, case: Case) -> None:
        self._call("choose", case.fields.encode(), self.cores, case.threads)

    def fill(self, buffer: Array) -> None:
        self._call("fill", buffer.ctypes)

    def reducer(self, library: Path, op: int, repeats: int, buffers: tuple[Array, Array, Array]) -> Callable[[], None]:
        """Takes the input, the values and the indices, which must outlive the function that it returns."""
        addresses = (ctypes.c_void_p(buffer.ctypes.data) for buffer in buffers)
        return self._bound("reduce", bytes(library), op, repeats, *addresses)

    def floor(self, source: Array, target: Array, threads: int) -> float:
        """The microseconds that reading all of `source` and writing all of `target` take at least."""
        us = ctypes.c_double()
        sizes = [ctypes.c_size_t(array.size) for array in (source, target)]
        self._call("floor", source.ctypes, target.ctypes, *sizes, threads, ctypes.byref(us))
        return us.value

    def check(self, buffer: Array, values: Array, indices: Array) -> None:
        self._call("check", buffer.ctypes, values.ctypes, indices.ctypes)
