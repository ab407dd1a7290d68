"""A case to time. Its name says all about it:

    SCOPE OP TYPE ROWSxCOLS [OPTION=VALUE ...]        win3s2 max f16 112x112 batch=256 channels=64 pad=1

SCOPE    global, rows, cols, or winKsS for K x K windows with the stride S
OP       max, argmax, maxabs, mean
TYPE     f32, f64, f16, u8
OPTION   batch, channels, pad; pitch and offset, in elements; out, the results' type; data=cancel;
         timing=queued, to-host, pageable, pinned, first-call, or accumulated (through an accumulator)
"""

import re
from dataclasses import dataclass

# The numbers are those of matreduce.h; the orders are those of gpu/case.h.
OPS = {"max": 1, "argmax": 1, "mean": 4, "maxabs": 5}
DTYPES = {"f32": 1, "f64": 2, "f16": 3, "u8": 5}
SCOPES = ("global", "rows", "cols", "window")
TIMINGS = ("queued", "to-host", "pageable", "pinned", "first-call", "accumulated")

_COUNT = r"[1-9]\d*"
_DTYPE = "|".join(DTYPES)
_NAME = re.compile(
    rf"(?:(?P<scope>global|rows|cols)|win(?P<size>{_COUNT})s(?P<stride>{_COUNT})) (?P<op>{'|'.join(OPS)})"
    rf" (?P<dtype>{_DTYPE}) (?P<rows>{_COUNT})x(?P<cols>{_COUNT})"
    rf"(?: batch=(?P<batch>{_COUNT})| channels=(?P<channels>{_COUNT})| pitch=(?P<pitch>{_COUNT})| pad=(?P<pad>\d+)"
    rf"| offset=(?P<offset>\d+)| out=(?P<out>{_DTYPE})| data=(?P<cancel>cancel)"
    rf"| timing=(?P<timing>{'|'.join(TIMINGS)}))*"
)


def size_of(dtype: str) -> int:
    return int(dtype[1:]) // 8


@dataclass
class Case:
    """Every scope is a grid of boxes: a row is a box of 1 x cols, and the whole matrix is a single box."""

    name: str

    def __post_init__(self) -> None:
        match = _NAME.fullmatch(self.name)
        if not match:
            raise ValueError(f"'{self.name}' is not the name of a case")
        self.scope: str = match["scope"] or "window"
        self.op: str = match["op"]
        self.dtype: str = match["dtype"]
        self.out_dtype: str = match["out"] or self.dtype
        self.timing: str = match["timing"] or "queued"
        self.cancels = bool(match["cancel"])
        self.indices = self.op == "argmax"
        self.rows, self.cols = int(match["rows"]), int(match["cols"])
        self.batch, self.channels = int(match["batch"] or 1), int(match["channels"] or 1)
        self.pitch, self.offset = int(match["pitch"] or self.cols * self.channels), int(match["offset"] or 0)
        self.stride, self.pad = int(match["stride"] or 1), int(match["pad"] or 0)
        self.box_rows = int(match["size"] or (1 if self.scope == "rows" else self.rows))
        self.box_cols = int(match["size"] or (1 if self.scope == "cols" else self.cols))
        self.out_rows = (self.rows + 2 * self.pad - self.box_rows) // self.stride + 1
        self.out_cols = (self.cols + 2 * self.pad - self.box_cols) // self.stride + 1
        self.results = self.batch * self.out_rows * self.out_cols * self.channels
        self._check()

    def _check(self) -> None:
        if self.pitch < self.cols * self.channels:
            raise ValueError(f"'{self.name}': the pitch is shorter than a row")
        if self.pad and (self.scope != "window" or self.pad >= self.box_rows):
            raise ValueError(f"'{self.name}': padding needs a window that is larger than it")
        if min(self.out_rows, self.out_cols) < 1:
            raise ValueError(f"'{self.name}': the window is larger than the matrix")
        if self.timing == "accumulated" and (self.scope != "global" or self.results > 1 or self.indices):
            raise ValueError(f"'{self.name}': an accumulator is timed for one global value")
        whole_cells = all(n % 4 == 0 or n == 1 for n in (self.box_rows, self.box_cols, self.stride, self.pad))
        if self.cancels and not (whole_cells and size_of(self.dtype) >= 4 and self.channels == 1 and not self.offset):
            raise ValueError(f"'{self.name}': data cancels only as f32 or f64, in one channel, over whole 4x4 cells")

    @property
    def bytes_read(self) -> int:
        return self.batch * self.rows * self.cols * self.channels * size_of(self.dtype)

    @property
    def bytes_written(self) -> int:
        return self.results * (size_of(self.out_dtype) + 8 * self.indices)

    @property
    def visits(self) -> int:
        """The elements that a method reads if it reduces each box by itself."""
        return self.results * self.box_rows * self.box_cols
