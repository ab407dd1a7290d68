"""The CPU peers. Each makes its best call for a case, or None, from data of the shape (batch, rows, cols, channels) and
a number of threads. A call returns the values, or for an arg-max the indices, or for several ops a tuple."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from types import ModuleType

import numpy as np
from case import Case
from ipp import Ipp
from reference import METHODS, Array

Call = Callable[[], object]
AXES = {"global": (1, 2), "rows": (2,), "cols": (1,)}


@dataclass
class Peer:
    version: str
    make: Callable[[Case, Array, int], Call | None]


def _numpy(_: ModuleType, case: Case, data: Array, __: int) -> Call | None:
    if case.op == "argmax":
        return data.argmax if case.scope == "global" and case.results == 1 else None
    if case.scope != "window" and all(op in METHODS for op in case.ops):
        calls = [partial(getattr(data, METHODS[op]), AXES[case.scope]) for op in case.ops]
        return calls[0] if len(calls) == 1 else lambda: tuple(call() for call in calls)
    k = case.box_rows
    if case.op != "max" or case.stride != k or case.box_cols != k:
        return None
    whole = data[:, : case.out_rows * k, : case.out_cols * k]

    def tiles() -> object:
        bands = whole.reshape(case.batch, case.out_rows, k, -1, case.channels).max(2)
        return reduce(np.maximum, (bands[:, :, i::k] for i in range(k)))

    return tiles


def _bottleneck(bottleneck: ModuleType, case: Case, data: Array, _: int) -> Call | None:
    """Its `nan` functions are its only ones for whole rows and matrices."""
    name = {"max": "max", "mean": "mean", "stddev": "std", "variance": "var", "argmax": "argmax"}.get(case.op)
    if not name or case.batch > 1 or case.channels > 1 or case.dtype not in ("f32", "f64"):
        return None
    matrix = data[0, :, :, 0]
    if case.scope != "window":
        return partial(getattr(bottleneck, f"nan{name}"), matrix, {"global": None, "rows": 1, "cols": 0}[case.scope])
    if case.box_rows > 1 or case.stride > 1 or case.out_cols == case.cols or case.indices:
        return None
    return lambda: getattr(bottleneck, f"move_{name}")(matrix, case.box_cols)[:, case.box_cols - 1 :]


def _opencv(cv2: ModuleType, case: Case, data: Array, threads: int) -> Call | None:
    if case.batch > 1:
        return None
    cv2.setNumThreads(threads)
    image = data[0]

    def arg_max() -> int:
        col, row = cv2.minMaxLoc(image)[3]
        return int(row * case.cols + col)

    if case.scope == "global":
        calls: dict[str, Call] = {
            "mean": lambda: cv2.mean(image)[: case.channels],
            "mean+stddev": lambda: cv2.meanStdDev(image),
        }
        if case.channels == 1:
            calls |= {
                "max": lambda: cv2.minMaxLoc(image)[1],
                "argmax": arg_max,
                "min+max": lambda: cv2.minMaxLoc(image)[:2],
            }
        return calls.get(case.op)
    if case.op not in ("max", "mean"):
        return None
    if case.scope != "window":
        axis = AXES[case.scope][0] - 1
        return lambda: cv2.reduce(image, axis, cv2.REDUCE_MAX if case.op == "max" else cv2.REDUCE_AVG)
    if case.op == "mean" and case.stride == case.box_rows == case.box_cols:
        small = np.empty((case.out_rows, case.out_cols, case.channels), image.dtype)
        return lambda: cv2.resize(image, (case.out_cols, case.out_rows), small, interpolation=cv2.INTER_AREA)
    if case.stride > 1:
        return None
    out, size = np.empty_like(image), (case.box_cols, case.box_rows)
    anchor, element = (case.pads[1][0], case.pads[0][0]), np.ones(size[::-1], np.uint8)
    call = partial(cv2.dilate, image, element) if case.op == "max" else partial(cv2.blur, image, size)
    return lambda: call(out, anchor)[: case.out_rows, : case.out_cols]


def _torch(torch: ModuleType, case: Case, data: Array, threads: int) -> Call | None:
    if case.dtype not in ("f32", "f64"):
        return None
    torch.set_num_threads(threads)
    tensor = torch.from_numpy(data)
    if case.scope != "window":
        dim = AXES[case.scope]
        calls: dict[str, Call] = {
            "max": lambda: tensor.amax(dim),
            "mean": lambda: tensor.mean(dim),
            "mean+stddev": lambda: torch.std_mean(tensor, dim, correction=0)[::-1],
        }
        if case.results == 1:
            calls |= {"argmax": tensor.argmax, "min+max": lambda: tuple(tensor.aminmax())}
        return calls.get(case.op)
    if case.op not in ("max", "mean") or not case.stride == case.box_rows == case.box_cols:
        return None  # overlapping windows would take it many seconds
    pool = torch.nn.functional.max_pool2d if case.op == "max" else torch.nn.functional.avg_pool2d
    maps = tensor.permute(0, 3, 1, 2)
    return lambda: pool(maps, case.box_rows).permute(0, 2, 3, 1)


_MODULES = {
    "NumPy": ("numpy", _numpy),
    "bottleneck": ("bottleneck", _bottleneck),
    "OpenCV": ("cv2", _opencv),
    "PyTorch": ("torch", _torch),
}


def installed_peers() -> dict[str, Peer]:
    peers = {}
    for name, (module_name, make) in _MODULES.items():
        if find_spec(module_name):
            module = import_module(module_name)
            peers[name] = Peer(module.__version__, partial(make, module))
    try:
        return peers | {"IPP": Peer(version("ipp"), Ipp().make)}
    except PackageNotFoundError:
        return peers
