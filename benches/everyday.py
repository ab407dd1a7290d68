"""Calls as people make them, each on 256 MiB. Windows that overlap are padded. case.py explains the names."""

from itertools import product
from math import isqrt
from random import Random

from case import FLOATS, VIEWS, Case, size_of

BYTES = 2**28
OPS = ("max", "mean")
FLOAT_DATA = (
    *("normal", "uniform", "photo", "counts", "relu", "lognormal", "softmax", "highpass", "sine"),
    *("sentinel", "holes"),
)
DRAWS = 100


def log_uniform(random: Random, least: int, most: int) -> int:
    """Each order of magnitude is as likely as the others."""
    return int(least * ((most + 1) / least) ** random.random())


def _elements(dtype: str) -> int:
    return BYTES // size_of(dtype)


def _call(scope: str, op: str, dtype: str, *options: str, cols: int = 0, channels: int = 1, side: int = 0) -> str:
    """On a matrix that is as good as square, or is `cols` wide, or on a batch of squares of `side`."""
    pixels = _elements(dtype) // channels
    cols = side or cols or (16384 if size_of(dtype) <= 2 else 8192)
    words = [scope, op, dtype, f"{side or pixels // cols}x{cols}"]
    words += [f"channels={channels}"] * (channels > 1) + ([f"batch={pixels // side**2}"] if side else [])
    words += (option for option in options if option not in ("", "data=normal"))
    if dtype not in FLOATS and not any(option.startswith("data=") for option in options):
        words.append("data=uniform")
    name = " ".join(words)
    return name + " pad=same" * Case(name).slides


def data() -> list[str]:
    """Means of each kind of data."""
    scopes = ("global", "rows", "cols", "win2s2", "win8s8", "win3s1", "win15s1", "win63s1")
    return [
        *(_call(scope, "mean", "f32", f"data={kind}") for kind, scope in product(FLOAT_DATA, scopes)),
        *(_call(scope, "mean", "f32", "data=holes", "skip") for scope in scopes),
        *(
            _call(scope, "mean", "f64", f"data={kind}")
            for kind, scope in product(("photo", "highpass", "sine"), scopes)
        ),
    ]


def types() -> list[str]:
    """The types other than f32, and means with a wider output."""
    squares = ("win2s2", "win5s5", "win3s2", "win3s1", "win7s1", "win31s1")
    shapes = (("rows", 6), ("rows", 100), ("cols", 100), *((scope, 0) for scope in squares))
    dtypes = ("f64", "f16", "bf16", "u8", "u16", "i16", "i32", "i64")
    widened = (("u8", "f32"), ("u16", "f32"), ("f16", "f32"), ("f32", "f64"))
    return [
        *(_call(scope, op, dtype, cols=cols) for dtype, (scope, cols), op in product(dtypes, shapes, OPS)),
        *(
            _call(scope, "mean", dtype, f"out={out}")
            for (dtype, out), scope in product(widened, ("rows", "cols", "win2s2", "win3s1", "win15s1"))
        ),
    ]


def colour() -> list[str]:
    """Photographs of 3 and 4 channels, as wide as a 4K frame."""
    scopes = ("global", "rows", "cols", "win2s2", "win8s8", "win3s1", "win7s1", "win31s1")
    cases = product(("u8", "u16", "f32"), (3, 4), scopes, OPS)
    return [_call(scope, op, dtype, "data=photo", cols=3840, channels=k) for dtype, k, scope, op in cases]


def windows() -> list[str]:
    """Oblong, large and dilated windows; signals, narrow matrices and small maps; indices."""
    on_a_square = ("win1x9s1", "win9x1s1", "win1x101s1", "win101x1s1", "win5x41s1", "win5s2", "win8s4", "win32s16")
    names = []
    for op in OPS:
        names += [_call(scope, op, "f32") for scope in (*on_a_square, "win127s1", "win501s1")]
        for dtype in ("f32", "f64"):
            names += [_call(f"win1x{width}s1", op, dtype, cols=_elements(dtype)) for width in (20, 1000, 100000)]
            names += [_call("win250x1s1", op, dtype, cols=8), _call("win20x1s1", op, dtype, cols=500)]
        names += [_call("win3s1", op, "f32", "dilation=2"), _call("win9s1", op, "f32", "dilation=4")]
        maps = (("win2s2", 28), ("win3s1", 28), ("win5s1", 20), ("win13s1", 19))
        names += [_call(scope, op, "f32", side=side) for scope, side in maps]
        names.append(_call("win5s1", op, "f16", side=20, channels=256))
    for dtype in ("f32", "f16", "u8"):
        names += [
            _call(scope, "argmax", dtype) for scope in ("global", "cols", "win2s2", "win3s2", "win3s1", "win15s1")
        ]
        names.append(_call("rows", "argmax", dtype, cols=21))
    return names


def views() -> list[str]:
    """Cropped, strided, flipped and column-major views."""
    jobs = (("global", "mean"), ("rows", "max"), ("cols", "mean"), ("win2s2", "mean"), ("win7s1", "max"))
    return [_call(*job, dtype, f"view={view}") for dtype, view, job in product(("f32", "u8"), VIEWS, jobs)]


def statistics() -> list[str]:
    """Variances, means with deviations, and minima with maxima."""
    spreads = (("global", 0), ("rows", 4096), ("rows", 64), ("cols", 512), ("win8s8", 0), ("win5s1", 0), ("win25s1", 0))
    ranges = (("global", 0), ("rows", 32), ("win8s8", 0))
    names = []
    for dtype in ("f32", "f16", "f64", "u8", "u16"):
        out = "out=f32" * (dtype not in FLOATS)
        jobs = product(spreads, ("variance", "mean+stddev"))
        names += [_call(scope, op, dtype, out, cols=cols) for (scope, cols), op in jobs]
        names += [_call(scope, "min+max", dtype, cols=cols) for scope, cols in ranges]
    kinds = product(("photo", "level", "lognormal", "sine"), ("cols", "win15s1"))
    names += [_call(scope, "variance", "f32", f"data={kind}") for kind, scope in kinds]
    return [*names, _call("win1x250s1", "stddev", "f64", cols=_elements("f64"))]


def missing() -> list[str]:
    """No-data values and masks, which leave out a quarter of the elements."""
    holes = (("i16", "nodata"), ("u8", "nodata"), ("f32", "data=sentinel nodata"), ("u8", "mask"), ("f32", "mask"))
    cases = product(holes, ("global", "cols", "win2s2", "win15s1"), OPS)
    return [_call(scope, op, dtype, words) for (dtype, words), scope, op in cases]


def masks() -> list[str]:
    """Masks that are not laid out like their input: one under a photograph's 3 channels, and one with a pitch."""
    jobs = (("global", "mean"), ("cols", "max"), ("win2s2", "mean"), ("win7s1", "mean"))
    cases = list(product(("u8", "f32"), jobs))
    return [
        *(_call(*job, dtype, "data=photo", "mask=shared", cols=3840, channels=3) for dtype, job in cases),
        *(_call(*job, dtype, "mask=pitched") for dtype, job in cases),
    ]


def borders() -> list[str]:
    """Box filters with a border, each against the same call without."""
    cases = product(("f32", "u8"), ("win3s1", "win25s1"), ("reflect", "wrap", "constant"))
    return [_call(scope, "mean", dtype, f"border={border}") for dtype, scope, border in cases]


def _draw_scope(random: Random) -> str:
    size, other = log_uniform(random, 2, 64), log_uniform(random, 2, 64)
    side_by_side, strided = f"win{size}s{size}", f"win{size + 1}s{size // 2 + 1}"
    oblong = random.choice((f"win{size}x{other}s1", f"win1x{size}s1", f"win{size}x1s1"))
    return random.choice(("global", "rows", "cols", side_by_side, side_by_side, strided, f"win{size | 1}s1", oblong))


def _draw(random: Random) -> str:
    def sometimes(chance: float, option: str) -> str:
        return option if random.random() < chance else ""

    scope, op = _draw_scope(random), random.choice(("max", "max", "argmax", "mean", "mean", "mean"))
    dtype = random.choice(("f32", "f32", "f32", "f64", "f16", "bf16", "u8", "u8", "u16", "i16", "i32", "i64"))
    kind = random.choice((*FLOAT_DATA, "level") if dtype in FLOATS else ("uniform", "photo"))
    channels = random.choice((1, 1, 1, 1, 1, 3, 3, 4))
    options = (
        f"data={kind}",
        sometimes(0.5 * (kind == "holes"), "skip"),
        sometimes(0.25 * (op == "mean"), "out=f32" if size_of(dtype) < 4 else "out=f64" * (dtype != "f64")),
        sometimes(0.25, f"view={random.choice(VIEWS)}"),
        sometimes(0.1 * scope.endswith("s1"), f"dilation={random.randint(2, 4)}"),
    )
    # Room for the widest dilated window in the narrowest view, and for several of any other.
    least = 768 if scope.startswith("win") else 6
    cols = log_uniform(random, least, 8 * isqrt(_elements(dtype) // channels))
    return _call(scope, op, dtype, *options, cols=cols, channels=channels)


def drawn(seed: int) -> list[str]:
    """Random mixes of the everyday calls' words. Tune on the named groups, and judge by a new --seed."""
    random = Random(seed)
    return [_draw(random) for _ in range(DRAWS)]
