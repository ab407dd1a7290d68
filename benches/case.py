"""A case to time. Its name says all about it:

    SCOPE OP TYPE ROWSxCOLS [OPTION ...]        win3s2 max f16 112x112 batch=256 channels=64 pad=1

SCOPE    global, rows, cols, or winKsS and winHxWsS for K x K and H x W windows with the stride S
OP       argmax, or up to four of max, min, maxabs, mean, variance, stddev, norm and rms, joined by + for one call
TYPE     f16, bf16, f32, f64, and u8 to i64
OPTION   batch=, channels=, dilation=; pitch= and offset=, in elements; out=, the results' type; skip, for NaNs
         pad=N, or pad=same for as many results as strides fit
         border=constant (of 1), replicate, symmetric, reflect (which does not repeat the edge), or wrap
         threads=N, the most for the CPU, its floor and its peers (default: all cores)
         nodata, with a quarter of the elements in ragged blobs of the sentinel, which is the no-data value
         mask, a byte for each element, laid out alike, with such blobs of 0; mask=pitched, with longer rows of its
             own; or mask=shared, one packed matrix for all channels and matrices
         view=crop (from column 1), step2 and one_of_3 (every second or third column), flipped (bottom-up), or
             transposed (column-major). ROWSxCOLS is then the shape of the buffer.
         timing=queued, to-host, pageable, pinned, first-call, accumulated (through an accumulator), short-call
             (through matreduce_global_max or _mean), or warm-up (matreduce_warm_up and a first call, which runs out
             of time without machine code)
         data=normal      the default; in integers, around the middle of their range
              uniform     in [0, 1), or any integer
              photo       a made-up 8-bit photograph / 255, or over the whole range of an integer
              counts      the photograph as whole numbers
              highpass    the difference of its neighbouring pixels / 255
              relu        max(normal, 0)
              lognormal   exp(2 normal)
              softmax     of 8 normal, over each row or each 8192 elements of it
              level       30000 + 5 normal
              sine        sin(2 pi (row + col) / 15)
              holes       500 + normal, with a quarter in ragged blobs of NaN
              sentinel    the same with -FLT_MAX, or the type's lowest value above it, or 0 in integers
              cancel      sums that need over 100 bits on the way
"""

import re
from dataclasses import dataclass

# The numbers are those of matreduce.h; the orders are those of common/case.h.
OPS = {"max": 1, "argmax": 1, "min": 2, "mean": 4, "maxabs": 5, "variance": 7, "stddev": 8, "norm": 12, "rms": 13}
MOST_OPS = 4
FLOATS = ("f32", "f64", "f16", "bf16")
INTEGERS = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64")
DTYPES = {name: number for number, name in enumerate(FLOATS + INTEGERS, 1)}
SCOPES = ("global", "rows", "cols", "window")
TIMINGS = ("queued", "to-host", "pageable", "pinned", "first-call", "warm-up", "accumulated", "short-call")
DATA = (
    *("normal", "uniform", "photo", "counts", "highpass", "relu", "lognormal", "softmax", "level", "sine"),
    *("holes", "sentinel", "cancel"),
)
INTEGER_DATA = ("normal", "uniform", "photo", "counts", "level", "sentinel")
VIEWS = ("crop", "step2", "transposed", "flipped", "one_of_3")
BORDERS = ("none", "constant", "replicate", "symmetric", "reflect", "wrap")

_COUNT = r"[1-9]\d*"
_DTYPE = "|".join(DTYPES)
_OP = "|".join(op for op in OPS if op != "argmax")
_NAME = re.compile(
    rf"(?:(?P<scope>global|rows|cols)|win(?P<height>{_COUNT})(?:x(?P<width>{_COUNT}))?s(?P<stride>{_COUNT}))"
    rf" (?P<op>argmax|(?:{_OP})(?:\+(?:{_OP})){{,{MOST_OPS - 1}}})"
    rf" (?P<dtype>{_DTYPE}) (?P<rows>{_COUNT})x(?P<cols>{_COUNT})"
    rf"(?: batch=(?P<batch>{_COUNT})| channels=(?P<channels>{_COUNT})| pitch=(?P<pitch>{_COUNT})| pad=(?P<pad>\d+|same)"
    rf"| dilation=(?P<dilation>{_COUNT})| offset=(?P<offset>\d+)| out=(?P<out>{_DTYPE})| (?P<skip>skip)"
    rf"| threads=(?P<threads>{_COUNT})"
    rf"| (?P<nodata>nodata)| (?P<mask>mask(?:=pitched|=shared)?)| border=(?P<border>{'|'.join(BORDERS[1:])})"
    rf"| data=(?P<data>{'|'.join(DATA)})| view=(?P<view>{'|'.join(VIEWS)})| timing=(?P<timing>{'|'.join(TIMINGS)}))*"
)


def size_of(dtype: str) -> int:
    return int(dtype.lstrip("bfiu")) // 8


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
        self.ops = self.op.split("+")
        self.dtype: str = match["dtype"]
        self.out_dtype: str = match["out"] or self.dtype
        self.timing: str = match["timing"] or "queued"
        self.data: str = match["data"] or "normal"
        self.view: str | None = match["view"]
        self.skips_nan = bool(match["skip"])
        self.has_nodata = bool(match["nodata"])
        self.mask: str | None = match["mask"]
        self.border: str | None = match["border"]
        self.threads = int(match["threads"] or 0)
        self.indices = self.op == "argmax"
        self._lay_out(match)
        self._place_boxes(match)
        self._check()

    def _lay_out(self, match: re.Match[str]) -> None:
        """The buffer, and the view of it that is reduced. Strides count elements."""
        rows, cols = int(match["rows"]), int(match["cols"])
        self.batch, self.channels = int(match["batch"] or 1), int(match["channels"] or 1)
        self.pitch, self.offset = int(match["pitch"] or cols * self.channels), int(match["offset"] or 0)
        if self.pitch < cols * self.channels:
            raise ValueError(f"'{self.name}': the pitch is shorter than a row")
        self.batch_stride = rows * self.pitch
        self.elements = self.offset + self.batch * self.batch_stride
        self.bytes_read = self.batch * rows * cols * self.channels * size_of(self.dtype)
        down, across = self.pitch, self.channels
        self.rows, self.cols, self.row_stride, self.col_stride, start = {
            None: (rows, cols, down, across, 0),
            "crop": (rows, cols - 1, down, across, across),
            "step2": (rows, cols // 2, down, 2 * across, 0),
            "one_of_3": (rows, cols // 3, down, 3 * across, 0),
            "flipped": (rows, cols, -down, across, (rows - 1) * down),
            "transposed": (cols, rows, across, down, 0),
        }[self.view]
        self.offset += start
        self._lay_out_mask()

    def _lay_out_mask(self) -> None:
        """What `Mask` of common/case.h holds. The floor counts its bytes, but for the gaps between rows."""
        row = self.cols * self.channels
        if self.mask == "mask":
            strides = (self.batch_stride, self.row_stride, self.col_stride)
            self.mask_layout = (self.elements, self.pitch, self.offset, self.batch, self.channels, *strides)
            self.bytes_read += self.bytes_read // size_of(self.dtype)
        elif self.mask:
            is_shared = self.mask == "mask=shared"
            batch, channels, pitch = (
                (1, 1, self.cols) if is_shared else (self.batch, self.channels, row // 512 * 512 + 512)
            )
            strides = (self.rows * pitch, pitch, channels)
            self.mask_layout = (batch * self.rows * pitch, pitch, 0, batch, channels, *strides)
            self.bytes_read += batch * self.rows * self.cols * channels
        else:
            self.mask_layout = (0, 0, 0, 0, 0, 0, 0, 0)

    def _place_boxes(self, match: re.Match[str]) -> None:
        self.stride, self.dilation = int(match["stride"] or 1), int(match["dilation"] or 1)
        self.box_rows = int(match["height"] or (1 if self.scope == "rows" else self.rows))
        self.box_cols = int(match["width"] or match["height"] or (1 if self.scope == "cols" else self.cols))
        self.spans = [(size - 1) * self.dilation + 1 for size in (self.box_rows, self.box_cols)]
        pad = match["pad"] or 0
        self.pads = [((span - 1) // 2, span // 2) if pad == "same" else (int(pad), int(pad)) for span in self.spans]
        self.pad = self.pads[0][0]
        self.out_rows, self.out_cols = (
            (length + sum(pads) - span) // self.stride + 1
            for length, pads, span in zip((self.rows, self.cols), self.pads, self.spans, strict=True)
        )
        self.results = self.batch * self.out_rows * self.out_cols * self.channels

    def _check(self) -> None:
        if self.scope != "window" and (self.dilation > 1 or self.pads != [(0, 0), (0, 0)]):
            raise ValueError(f"'{self.name}': padding and dilation need a window")
        if self.border and (self.scope != "window" or self.indices):
            raise ValueError(f"'{self.name}': a border needs a window, and gives no indices")
        if any(max(pads) >= span for pads, span in zip(self.pads, self.spans, strict=True)):
            raise ValueError(f"'{self.name}': padding needs a window that is larger than it")
        if min(self.rows, self.cols, self.out_rows, self.out_cols) < 1:
            raise ValueError(f"'{self.name}': the matrix is too small for the view or the window")
        if self.timing == "accumulated" and (self.scope != "global" or self.results > 1 or self.indices):
            raise ValueError(f"'{self.name}': an accumulator is timed for the global values of one matrix")
        if self.timing == "short-call" and not re.fullmatch(r"global (max|mean) f32 \S+ timing=\S+", self.name):
            raise ValueError(f"'{self.name}': a short call is the global max or mean of f32, without options")
        if self.dtype in INTEGERS and self.data not in INTEGER_DATA:
            raise ValueError(f"'{self.name}': the data of integers is one of {', '.join(INTEGER_DATA)}")
        whole_cells = all(n % 4 == 0 or n == 1 for n in (self.box_rows, self.box_cols, self.stride, self.pad))
        in_place = self.channels == self.dilation == 1 and not self.offset and not self.view
        if self.data == "cancel" and not (whole_cells and size_of(self.dtype) >= 4 and in_place):
            raise ValueError(f"'{self.name}': data cancels only as f32 or f64, in one channel, over whole 4x4 cells")

    @property
    def fields(self) -> str:
        """What `read_case` of common/case.h reads."""
        kind = (SCOPES.index(self.scope), TIMINGS.index(self.timing), DATA.index(self.data), len(self.ops))
        ops = [OPS[op] for op in self.ops] + [0] * (MOST_OPS - len(self.ops))
        types = (DTYPES[self.dtype], DTYPES[self.out_dtype], self.indices, self.skips_nan)
        shape = (self.elements, self.pitch, self.offset, self.batch, self.rows, self.cols, self.channels)
        strides = (self.batch_stride, self.row_stride, self.col_stride)
        boxes = (self.box_rows, self.box_cols, self.stride, self.dilation, *self.pads[0], *self.pads[1])
        holes_and_border = (self.has_nodata, *self.mask_layout, BORDERS.index(self.border or "none"))
        numbers = (*kind, *ops, *types, *shape, *strides, *boxes, self.out_rows, self.out_cols, *holes_and_border)
        return " ".join(str(int(n)) for n in numbers)

    @property
    def slides(self) -> bool:
        """Whether windows overlap."""
        return self.scope == "window" and self.stride < max(self.spans)

    @property
    def without_border(self) -> "Case":
        return Case(self.name.replace(f" border={self.border}", ""))

    @property
    def buffer_bytes(self) -> int:
        """Room for the elements and any mask, which `Case::mask_start` of common/case.h aligns."""
        return -(-self.elements * size_of(self.dtype) // 512) * 512 + self.mask_layout[0]

    @property
    def is_plain(self) -> bool:
        """Whether the input is packed, has no holes, and lies under windows without gaps."""
        is_packed = not self.view and not self.offset and self.pitch == self.cols * self.channels
        return is_packed and self.dilation == 1 and not (self.skips_nan or self.has_nodata or self.mask)

    @property
    def has_peers(self) -> bool:
        """Whether the case keeps to what the GPU's peers are set up for."""
        square = self.scope != "window" or (self.box_rows == self.box_cols and self.pads[0] == (self.pad, self.pad))
        plain = self.data == "normal" and self.dilation == 1 and not self.view and not self.skips_nan
        plain = plain and not (self.has_nodata or self.mask or self.border)
        return square and plain and self.dtype in ("f32", "f64", "f16", "u8")

    @property
    def bytes_written(self) -> int:
        return self.results * (len(self.ops) * size_of(self.out_dtype) + 8 * self.indices)

    @property
    def values_bytes(self) -> int:
        """Room for each op's values, which `Case::start_of` of common/case.h aligns."""
        return len(self.ops) * -(-self.results * size_of(self.out_dtype) // 256) * 256

    @property
    def visits(self) -> int:
        """The elements that a method reads if it reduces each box by itself."""
        return self.results * self.box_rows * self.box_cols
