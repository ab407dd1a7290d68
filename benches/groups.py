"""The cases that are measured, by group. case.py explains their names."""

from collections.abc import Callable
from itertools import product
from math import isqrt
from random import Random

from case import Case, size_of
from everyday import borders, colour, data, drawn, log_uniform, masks, missing, statistics, types, views, windows

GIB = "f32 16384x16384"
OPS = ("max", "mean")


def core() -> list[str]:
    """The four main jobs on 1 GiB of floats."""
    shapes = ("16384x16384", "16383x16385", "1048576x256", "16777216x16", "89478485x3", "16x16777216")
    return [
        *(f"global {op} {GIB}" for op in OPS),
        *(f"rows max f32 {shape}" for shape in shapes),
        *(f"win{size}s{size} max {GIB}" for size in (2, 4, 8)),
    ]


def more() -> list[str]:
    """Other types, columns, arg-max and other windows, on 1 GiB."""
    return [
        f"global argmax {GIB}",
        f"rows mean {GIB}",
        *(f"cols max f32 {shape}" for shape in ("16384x16384", "16777216x16", "89478485x3", "16x16777216")),
        f"cols mean {GIB}",
        *(f"{job} {GIB}" for job in ("win3s3 max", "win64s64 max", "win3s2 max", "win2s2 mean", "win8s8 mean")),
        "global max u8 32768x32768",
        "global mean u8 32768x32768 out=f32",
        "win2s2 max u8 32768x32768",
        "global max f16 16384x32768",
        "rows argmax f16 4096x128256",
        "win2s2 max f16 16384x32768",
        "global mean f64 16384x8192",
        *(f"global mean {matrix} timing=accumulated" for matrix in (GIB, "f64 16384x8192")),
    ]


def combined() -> list[str]:
    """Two statistics of 1 GiB in one call, a frame's sliding deviation, and accumulators with squares."""
    shapes = (f"global {{}} {GIB}", "rows {} f32 65536x4096", "global {} f64 16384x8192", "rows {} f64 32768x4096")
    return [
        *(shape.format(op) for shape, op in product(shapes, ("mean+stddev", "min+max"))),
        f"global mean+variance {GIB}",
        *(f"win{size}s1 stddev u8 2160x3840 out=f32" for size in (5, 25)),
        *(f"global mean+stddev {matrix} timing=accumulated" for matrix in (GIB, "f64 16384x8192")),
    ]


def sliding() -> list[str]:
    """Windows with a stride of 1 that keep the size, on aligned rows and on rows off alignment."""
    cases = product((16384, 16383), OPS, (3, 15, 63, 255, 1023))
    return [f"win{size}s1 {op} f32 16384x{cols} pad={size // 2}" for cols, op, size in cases]


def real() -> list[str]:
    """Filters on a 4K colour frame, a convolutional network's pooling, a language model's logits."""
    return [
        *(f"win{k}s1 {op} u8 2160x3840 channels=3 pad={k // 2}" for op, k in product(OPS, (3, 5, 15))),
        "win3s2 max f16 112x112 batch=256 channels=64 pad=1",
        "win3s2 max f16 112x112 batch=16384 pad=1",
        "global mean f16 7x7 batch=256 channels=2048",
        "global mean f16 7x7 batch=524288",
        *(f"rows {op} f16 {rows}x128256" for op, rows in product(("argmax", "maxabs"), (1, 8, 64, 512, 4096))),
    ]


def small() -> list[str]:
    """Calls so small that their overhead is all that counts."""
    return [
        *(f"global {op} f32 {n}x{n}{how}" for how, op, n in product(("", " timing=to-host"), OPS, (256, 1024))),
        *(f"{scope} max f32 1024x1024" for scope in ("rows", "win8s8")),
    ]


def sweep() -> list[str]:
    """Many shapes of 256 MiB, to find the cliffs between kernels."""
    widths = [1, 2, 3, 5, 12, 24, 49, 100, 1000] + [2**n + d for n in range(3, 25) for d in (-1, 0, 1)]
    windows = (2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 31, 32, 33, 48, 63, 64)
    scopes = ("global", "rows", "cols", "win2s2", "win3s3", "win8s8")
    names = []
    for dtype, op in product(("f32", "u8"), OPS):
        elements = 2**28 // size_of(dtype)
        n = isqrt(elements)
        views = (f"{n}x{n - 100} pitch={n}", f"{n}x{n} offset=1", f"{n}x{n} pitch={n + 1}")
        coloured = (f"{isqrt(elements // k)}x{isqrt(elements // k)} channels={k}" for k in (3, 64))
        shapes = [
            *product(("rows", "cols"), (f"{elements // width}x{width}" for width in sorted(widths))),
            *((f"win{size}s{size}", f"{n}x{n}") for size in windows),
            *product(scopes, (*views, *coloured)),
        ]
        for scope, shape in shapes:
            widens = dtype == "u8" and op == "mean" and not scope.startswith("win")  # a smaller picture stays u8
            names.append(f"{scope} {op} {dtype} {shape}" + " out=f32" * widens)
    return names


def untuned() -> list[str]:
    """Random shapes of 256 MiB, on which nothing was tuned. Whoever tunes on them changes the seed."""
    random = Random(2031)

    def count(least: int, most: int) -> int:
        return log_uniform(random, least, most)

    names = []
    for dtype, op, kind, _ in product(("f32", "f16", "u8"), OPS, ("rows", "cols", "win"), range(20)):
        channels = count(2, 128) if random.random() < 0.3 else 1
        pixels = 2**28 // size_of(dtype) // channels
        size = count(2, 64) if kind == "win" else 1
        cols = size * count(1, pixels // 64 if size == 1 else 512)
        rows = pixels // cols // size * size  # whole windows, or the floor would count bytes that nobody reads
        scope = f"win{size}s{size}" if kind == "win" else kind
        name = f"{scope} {op} {dtype} {rows}x{cols}" + f" channels={channels}" * (channels > 1)
        if cols >= 256 and random.random() < 0.3:
            name += f" pitch={cols * channels + count(1, 16)}"
        if random.random() < 0.3:
            name += f" offset={count(1, 15)}"
        names.append(name + " out=f32" * (dtype == "u8" and op == "mean" and kind != "win"))
    return names


def widths() -> list[str]:
    """Row maxima of 1 GiB, for the plot."""
    return [f"rows max f32 {2**28 // width}x{width}" for width in (4**n for n in range(1, 13))]


def large() -> list[str]:
    """10 GiB, to show that time grows in line with the input."""
    return [f"{job} f32 163840x16384" for job in ("global mean", "rows max", "cols max", "win8s8 max", "win15s1 max")]


def cancel() -> list[str]:
    """Means that only exact arithmetic gets right, against the same shape with ordinary data."""
    jobs = [
        *(f"{scope} mean {GIB}" for scope in ("global", "rows", "cols", "win4s4", "win8s8", "win64s64")),
        *(f"{scope} mean f32 {shape}" for shape, scope in product(("16777216x16", "16x16777216"), ("rows", "cols"))),
        *(f"{scope} mean f64 16384x8192" for scope in ("global", "rows", "cols")),
    ]
    return [f"{job} data=cancel" for job in jobs]


def host() -> list[str]:
    """Input in host memory, and the first call with an empty driver cache."""
    firsts = ("global max", "global mean", "global stddev", "win15s1 mean", "win15s1 stddev")
    return [
        *(f"global max {GIB} timing={memory}" for memory in ("pageable", "pinned")),
        *(f"{job} f32 1024x1024 timing=first-call" for job in firsts),
    ]


def cpu() -> list[str]:
    """The CPU back end on 256 MiB, which no cache holds: on one thread, and on all."""
    windows = (f"{window} max" for window in ("win2s2", "win8s8", "win3s1", "win15s1", "win63s1"))
    wholes = (f"global {op}" for op in ("max", "mean", "argmax", "mean+stddev", "min+max"))
    names = [
        *(f"{job} f32 8192x8192" for job in (*wholes, "rows max", "cols max", "rows mean", *windows, "win2s2 mean")),
        *(f"rows {op} f32 {2**26 // width}x{width}" for op, width in product(OPS, (3, 16))),
        *(f"{job} u8 16384x16384 data=photo" for job in ("global max", "win2s2 mean")),
        *(f"win15s1 mean {matrix} pad=same" for matrix in ("f32 8192x8192", "u8 16384x16384 data=photo")),
        *(f"{job} f32 {n}x{n} batch={2**26 // n**2}" for job, n in (("global mean", 7), ("win2s2 max", 28))),
        *(f"global {op} f32 8192x8192 timing=accumulated" for op in ("mean", "mean+stddev")),
    ]
    return [name + threads for threads, name in product((" threads=1", ""), names)]


def frames() -> list[str]:
    """A camera's frame, which the cache holds, on one CPU thread and on all."""
    kinds = ("u8 {} data=photo", "u8 {} channels=3 data=photo", "f32 {} data=photo", "f32 {} data=highpass", "f64 {}")
    names = []
    for frame in (kind.format("1200x1600") for kind in kinds):
        names += [f"win{size}s1 mean {frame} pad=same border=reflect" for size in (3, 15)]
        names += [f"win{size}s1 max {frame} pad=same" for size in (3, 15)]
        names += [f"win2s2 mean {frame}", *(f"global {op} {frame} out=f64" for op in ("mean", "mean+stddev"))]
        names += [f"global argmax {frame}"] * ("channels" not in frame)
    return [name + threads for threads, name in product((" threads=1", ""), names)]


def rolling() -> list[str]:
    """Windows along a signal of a million doubles, and of 16 times the area over a frame, on one CPU thread."""
    signals = (f"win1x{size}s1 {op} f64 1x1000000" for op, size in product(("mean", "stddev", "max"), (20, 1000)))
    kinds = ("u8 {} data=photo", "f32 {}", "f32 {} data=sine", "f64 {}", "f64 {} data=sentinel")
    areas = product(kinds, OPS, (16, 64))
    squares = (f"win{size}s1 {op} {kind.format('1200x1600')} pad=same" for kind, op, size in areas)
    return [f"{name} threads=1" for name in (*signals, *squares)]


def tiny() -> list[str]:
    """Calls on 16 elements, on the CPU."""
    ops = ("max", "argmax", "mean", "variance", "stddev", "norm")
    return [
        *(f"global {op} f32 4x4 timing=short-call" for op in OPS),
        *(f"global {op} {dtype} 4x4" for op, dtype in product(ops, ("u8", "i32", "i64", "f16", "f32", "f64"))),
        *(f"{scope} {op} f32 4x4" for scope, op in product(("rows", "win2s2"), OPS)),
    ]


_ON_DEVICE = (core, more, combined, sliding, real, small, sweep, untuned, widths, large, cancel)
_ON_CPU = (cpu, frames, rolling, tiny)
_EVERYDAY = (data, types, colour, windows, views)
GROUPS: dict[str, Callable[..., list[str]]] = {
    g.__name__: g for g in (*_ON_DEVICE, host, *_ON_CPU, *_EVERYDAY, drawn, statistics, missing, masks, borders)
}
CPU_GROUPS = tuple(group.__name__ for group in _ON_CPU)
EVERYDAY = tuple(group.__name__ for group in _EVERYDAY)
SETS = {"published": tuple(group.__name__ for group in _ON_DEVICE), "everyday": (*EVERYDAY, "drawn")}
# These are too long for peers, or for printing in full.
SWEEPS = ("sweep", "untuned", "statistics", "missing", "masks", "borders", *SETS["everyday"])


def names_in(group: str, seed: int) -> list[str]:
    return drawn(seed) if group == "drawn" else GROUPS[group]()


def part_of(group: str, case: Case) -> str:
    """The part of its group that a case is summed up in."""
    if group == "sweep":
        return f"{case.dtype} {case.op}"
    if group in ("cpu", "frames"):
        return "one thread" if case.threads == 1 else "all threads"
    if group == "untuned":
        return case.scope
    return ("sliding" if case.slides else "not sliding") if group in (*SWEEPS, "everyday") else ""
