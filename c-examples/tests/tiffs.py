"""Usage: tiffs.py depths|oddities PROGRAM

Runs the OpenCV example on small TIFFs: of every depth, or with NaNs, infinities, huge values and damage. They are
written here, since OpenCV reads kinds that it cannot write.
"""

import math
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROWS, COLS = 20, 24
SIGNED, FLOATING = 2, 3  # TIFF's sample formats


def tiff(code: str, channels: int, values: list[float], size: tuple[int, int] = (ROWS, COLS)) -> bytes:
    """One strip without compression. `code` is the struct module's, for a signed or floating-point type."""
    is_float = code in "fd"
    pixels = struct.pack(f"<{len(values)}{code}", *(value if is_float else int(value) for value in values))
    tags = {
        256: size[1],
        257: size[0],
        258: 8 * struct.calcsize(code),
        259: 1,  # no compression
        262: 2 if channels > 2 else 1,  # colour or grey
        273: 8,  # where the pixels start
        277: channels,
        279: len(pixels),
        **({338: 2} if channels == 4 else {}),  # alpha
        339: FLOATING if is_float else SIGNED,
    }
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(pixels)) + pixels + struct.pack("<H", len(tags)) + entries + bytes(4)


def pattern(code: str, channels: int, scale: float = 1, spots: float | None = None) -> bytes:
    """Whole numbers from -100 to 100, times the scale. The spots are in the first pixel and near the centre."""
    values = [((row * 37 + at * at * 11) % 201 - 100) * scale for row in range(ROWS) for at in range(COLS * channels)]
    if spots is not None:
        for pixel in (0, 9 * COLS + 11, 9 * COLS + 12):
            values[pixel * channels] = spots
    return tiff(code, channels, values)


FILES = {
    "depths": {
        "i8": pattern("b", 1),
        "i8-colour": pattern("b", 3),
        "i16": pattern("h", 1, 300),
        "i16-colour": pattern("h", 3, 300),
        "i16-alpha": pattern("h", 4, 300),
        "i32": pattern("i", 1, 2e7),
        "f32-colour": pattern("f", 3),
        "f64": pattern("d", 1),
    },
    "oddities": {
        "nan": pattern("f", 1, spots=math.nan),
        "nan-colour": pattern("f", 3, spots=math.nan),
        "infinity": pattern("f", 1, spots=math.inf),
        "lowest-double": pattern("d", 1, spots=-sys.float_info.max),
        "only-nan": tiff("f", 1, [math.nan] * 2, (1, 2)),
        "cut": tiff("f", 1, [0]),
        "vast": tiff("f", 1, [0], (60000, 60000)),
    },
}

kind, program = sys.argv[1], Path(sys.argv[2]).absolute()
with tempfile.TemporaryDirectory() as folder:
    for name, content in FILES[kind].items():
        Path(folder, f"{name}.tif").write_bytes(content)
        run = subprocess.run([program, f"{name}.tif"], cwd=folder, capture_output=True, text=True)
        print(f"--- {name}.tif\n{run.stdout}{run.stderr}exit status {run.returncode}")
