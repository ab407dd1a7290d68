"""Draws docs/performance.svg from saved figures: plot.py FIGURES.json PICTURE.svg

The figures come from: scripts/bench widths sliding --json FIGURES.json
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from case import Case
from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from report import OURS, Row, saved_rows


def draw(
    axes: Axes, rows: list[Row], x: Callable[[Case], int], y: Callable[[Row, float], float], names: list[str]
) -> None:
    for number, name in enumerate(names):
        points = [(x(Case(row.case)), y(row, row.us[name])) for row in rows if name in row.us]
        style = {"color": "black", "linewidth": 2.5, "zorder": 3} if name == OURS else {"color": f"C{number - 1}"}
        if points:
            axes.plot(*zip(*points, strict=True), marker=".", label=name, **style)
    axes.set_xscale("log", base=2)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def main(figures: Path, picture: Path) -> None:
    saved = json.loads(figures.read_text())
    widths, sliding = (saved_rows(saved[group]) for group in ("widths", "sliding"))
    sliding = [row for row in sliding if "max f32 16384x16384" in row.case]
    versions: dict[str, str] = saved["widths"]["machine"]["versions"]
    names = list(versions)
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": OURS, "font.size": 9})
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    figure.suptitle(f"1 GiB of f32, {saved['widths']['machine']['name']}")

    draw(left, widths, lambda case: case.cols, lambda row, us: (row.floor_us or 0) / us, names)
    left.set(title="Row max", xlabel="row width", ylabel="share of the memory's speed", ylim=(0, 1.05))
    left.yaxis.set_major_formatter(ticker.PercentFormatter(1))

    draw(right, sliding, lambda case: case.box_rows, lambda _, us: us / 1000, names)
    right.set(title="Sliding max", xlabel="window size", ylabel="milliseconds", yscale="log")
    sizes = [Case(row.case).box_rows for row in sliding]
    right.set_xticks(sizes, map(str, sizes))
    right.yaxis.set_major_formatter("{x:g}")
    lines = {line.get_label(): line for line in (*left.lines, *right.lines)}
    figure.legend(
        lines.values(),
        [f"{name} {versions[str(name)].partition('+')[0]}" for name in lines],
        loc="outside right center",
        frameon=False,
    )
    figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
