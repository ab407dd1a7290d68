"""Intel's Integrated Performance Primitives as a CPU peer, from the Python package `ipp`. They use one thread."""

import ctypes
from collections.abc import Callable
from importlib.metadata import files, version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from case import Case
from reference import Array

# The numbers are those of ipptypes.h.
TYPES = {"u8": ("8u", 1), "f32": ("32f", 13)}
REPLICATE, MIRROR, FAST = 1, 3, 1


class Size(ctypes.Structure):
    _fields_ = (("width", ctypes.c_int), ("height", ctypes.c_int))


class Ipp:
    def __init__(self) -> None:
        # Each library looks beside itself for its code for this processor, under a longer name than the package gives.
        self.folder = TemporaryDirectory()
        links = {}
        for file in (file for file in files("ipp") or () if file.name.startswith("libipp")):
            for ending in (f".{version('ipp').split('.')[1]}", ""):
                link = links[file.name.split(".")[0]] = Path(self.folder.name, file.name + ending)
                link.symlink_to(Path(str(file.locate())).resolve())
        names = ("libippcore", "libippvm", "libipps", "libippi", "libippcv")  # each needs those before it
        self.libraries = [ctypes.CDLL(str(links[name]), ctypes.RTLD_GLOBAL) for name in names]

    def _call(self, name: str, *arguments: object) -> None:
        function = next(getattr(library, name) for library in self.libraries if hasattr(library, name))
        if (status := function(*arguments)) < 0:
            raise RuntimeError(f"{name} gave the status {status}")

    def make(self, case: Case, data: Array, _: int) -> Callable[[], object] | None:
        if case.dtype not in TYPES or case.batch > 1 or case.channels not in (1, 3):
            return None
        suffix = f"{TYPES[case.dtype][0]}_C{case.channels}R"
        if case.scope == "global":
            return self._whole(case, data, suffix)
        is_centred = case.scope == "window" and all(before == after > 0 for before, after in case.pads)
        return self._filter(case, data, suffix) if is_centred and case.stride == 1 else None

    def _whole(self, case: Case, data: Array, suffix: str) -> Callable[[], object] | None:
        image = (data.ctypes, data.strides[1], Size(case.cols, case.rows))
        (means, deviations), greatest = np.empty((2, case.channels)), np.empty(case.channels, data.dtype)
        col, row = ctypes.c_int(), ctypes.c_int()
        calls: dict[str, tuple[str, tuple[object, ...], Callable[[], object]]] = {
            "max": ("Max", (greatest.ctypes,), lambda: greatest),
            "mean": ("Mean", (means.ctypes, FAST), lambda: means),
        }
        if case.channels == 1:
            places = (greatest.ctypes, ctypes.byref(col), ctypes.byref(row))
            calls["argmax"] = ("MaxIndx", places, lambda: row.value * case.cols + col.value)
            calls["mean+stddev"] = ("Mean_StdDev", (means.ctypes, deviations.ctypes), lambda: (means, deviations))
        if case.op not in calls:
            return None
        name, outputs, results = calls[case.op]

        def call() -> object:
            self._call(f"ippi{name}_{suffix}", *image, *outputs)
            return results()

        return call

    def _filter(self, case: Case, data: Array, suffix: str) -> Callable[[], object] | None:
        if case.op not in ("max", "mean"):
            return None
        name, border = ("ippiFilterMaxBorder", REPLICATE) if case.op == "max" else ("ippiFilterBoxBorder", MIRROR)
        sizes, space_bytes = (Size(case.cols, case.rows), Size(case.box_cols, case.box_rows)), ctypes.c_int()
        self._call(f"{name}GetBufferSize", *sizes, TYPES[case.dtype][1], case.channels, ctypes.byref(space_bytes))
        out, space, zeros = np.empty_like(data), np.empty(space_bytes.value + 1, np.uint8), np.zeros(3, data.dtype)
        # The constant of a border, which neither kind reads. One channel of a max takes it by value.
        by_value = ctypes.c_float() if case.dtype == "f32" else ctypes.c_uint8()
        constant = by_value if case.op == "max" and case.channels == 1 else zeros.ctypes
        images = (data.ctypes, data.strides[1], out.ctypes, out.strides[1])

        def call() -> object:
            self._call(f"{name}_{suffix}", *images, *sizes, border, constant, space.ctypes)
            return out

        return call
