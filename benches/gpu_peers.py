"""The GPU peers in Python. Each makes its best call for a case, or None. A call takes an array of the shape
(batch, rows, cols, channels), and returns the values, or for an arg-max the indices. For several ops it returns
a tuple."""

from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from math import prod
from typing import Protocol

from case import Case
from reference import METHODS, Array, Tensor

Call = Callable[[Tensor], Tensor]
AXES = {"global": (1, 2), "rows": (2,), "cols": (1,)}


class Peer(Protocol):
    def upload(self, array: Array) -> Tensor: ...
    def call(self, case: Case) -> Call | None: ...
    def wait(self, result: Tensor) -> None: ...


def _arg_max(case: Case) -> Call | None:
    if case.scope == "global":
        return lambda x: x.reshape(case.batch, -1, case.channels).argmax(1)
    return None if case.scope == "window" else lambda x: x.argmax(AXES[case.scope][0])


def _around(case: Case) -> tuple[int, ...]:
    """The elements before the reduced axes, along them, and after them."""
    counts, axes = (case.batch, case.rows, case.cols, case.channels), AXES[case.scope]
    return tuple(prod(counts[i:j]) for i, j in pairwise((0, axes[0], axes[-1] + 1, 4)))


def _by_methods(case: Case, call_method: Callable[[Tensor, str], Tensor]) -> Call | None:
    """For arrays with NumPy's methods, one for each op."""
    if not all(op in METHODS for op in case.ops):
        return None
    if len(case.ops) == 1:
        return lambda x: call_method(x, METHODS[case.op])
    return lambda x: tuple(call_method(x, METHODS[op]) for op in case.ops)


class Torch:
    def __init__(self) -> None:
        self.torch = import_module("torch")

    def upload(self, array: Array) -> Tensor:
        return self.torch.from_numpy(array).cuda()

    def wait(self, _: Tensor) -> None:
        self.torch.cuda.synchronize()

    def call(self, case: Case) -> Call | None:
        if case.indices:
            return _arg_max(case)
        if case.scope == "window":
            return self._pool(case)
        torch, axes, lines = self.torch, AXES[case.scope], _around(case)
        calls: dict[str, Call] = {
            "max": lambda x: x.amax(axes),
            "maxabs": lambda x: torch.linalg.vector_norm(x, torch.inf, axes),
            "mean": lambda x: x.mean(axes, dtype=torch.float32 if case.dtype == "u8" else None),
            "mean+variance": lambda x: torch.var_mean(x, axes, correction=0)[::-1],
            "mean+stddev": lambda x: torch.std_mean(x, axes, correction=0)[::-1],  # var_mean's kernel, with a root
            "min+max": lambda x: tuple(x.aminmax() if case.results == 1 else x.view(lines).aminmax(dim=1)),
        }
        return calls.get(case.op)

    def _pool(self, case: Case) -> Call | None:
        layers, geometry = self.torch.nn, (case.box_rows, case.stride, case.pad)
        pool = {"max": layers.MaxPool2d(*geometry), "mean": layers.AvgPool2d(*geometry, count_include_pad=False)}
        if not (layer := pool.get(case.op)):
            return None

        def pooled(x: Tensor) -> Tensor:
            if case.channels == 1:  # or it takes the slower kernel for interleaved channels
                return layer(x.view(case.batch, 1, case.rows, case.cols))
            return layer(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

        return (lambda x: pooled(x.half()).round().byte()) if case.dtype == "u8" else pooled  # it refuses bytes


class CompiledTorch(Torch):
    def call(self, case: Case) -> Call | None:
        self.torch.compiler.reset()
        eager = super().call(case)
        return self.torch.compile(eager, dynamic=False) if eager else None


class Jax:
    def __init__(self) -> None:
        self.jax = import_module("jax")
        self.jax.config.update("jax_enable_x64", True)

    def upload(self, array: Array) -> Tensor:
        return self.jax.device_put(array)

    def wait(self, result: Tensor) -> None:
        self.jax.block_until_ready(result)

    def call(self, case: Case) -> Call | None:
        call = _arg_max(case) if case.indices else self._pool(case) if case.scope == "window" else self._reduce(case)
        return self.jax.jit(call) if call else None

    def _reduce(self, case: Case) -> Call | None:
        axes = AXES[case.scope]
        if case.op == "mean":
            return lambda x: x.mean(axes, dtype="float32" if case.dtype == "u8" else None)
        if case.op == "maxabs":
            return lambda x: abs(x).max(axes)
        return _by_methods(case, lambda x, method: getattr(x, method)(axes))

    def _pool(self, case: Case) -> Call | None:
        lax, k, s, pads = self.jax.lax, case.box_rows, case.stride, (case.pad, case.pad)
        geometry = (1, k, k, 1), (1, s, s, 1), ((0, 0), pads, pads, (0, 0))
        lowest = 0 if case.dtype == "u8" else float("-inf")

        def maximum(x: Tensor) -> Tensor:
            return lax.reduce_window(x, x.dtype.type(lowest), lax.max, *geometry)

        def mean(x: Tensor) -> Tensor:
            wide = x if case.dtype == "f64" else x.astype("float32")
            return (lax.reduce_window(wide, wide.dtype.type(0), lax.add, *geometry) / k**2).astype(x.dtype)

        return {"max": maximum, "mean": mean}.get(case.op)


class Cupy:
    def __init__(self) -> None:
        self.cupy, self.filters = import_module("cupy"), import_module("cupyx.scipy.ndimage")

    def upload(self, array: Array) -> Tensor:
        return self.cupy.asarray(array)

    def wait(self, _: Tensor) -> None:
        self.cupy.cuda.get_current_stream().synchronize()

    def call(self, case: Case) -> Call | None:
        if case.scope != "window":
            return self._reduce(case)
        k, rows, cols = case.box_rows, case.out_rows, case.out_cols
        if case.stride == 1 and case.op in ("max", "mean"):
            sliding = self.filters.maximum_filter if case.op == "max" else self.filters.uniform_filter
            edge = k // 2 - case.pad
            if case.batch == case.channels == 1:
                return lambda x: sliding(x[0, :, :, 0], k)[edge : edge + rows, edge : edge + cols]
            return lambda x: sliding(x, (1, k, k, 1))[:, edge : edge + rows, edge : edge + cols]
        if case.stride == k and (rows * k, cols * k) == (case.rows, case.cols):
            tiles = (case.batch, rows, k, cols, k, case.channels)
            return _by_methods(case, lambda x, method: getattr(x.reshape(tiles), method)((2, 4)))
        return None

    def _reduce(self, case: Case) -> Call | None:
        """Its quick reductions need an array without axes of length 1, and no `axis` for a single result."""
        before, along, after = _around(case)
        shape = [n for n in (before, along, after) if n > 1]
        axis = int(before > 1) if len(shape) > 1 else None
        if case.op == "maxabs":
            return lambda x: abs(x.reshape(shape)).max(axis)
        return _by_methods(case, lambda x, method: getattr(x.reshape(shape), method)(axis))


# By name: the module that must be installed, and the peer.
PEERS: dict[str, tuple[str, Callable[[], Peer]]] = {
    "PyTorch": ("torch", Torch),
    "torch.compile": ("torch", CompiledTorch),
    "JAX": ("jax", Jax),
    "CuPy": ("cupy", Cupy),
}
