"""Draws docs/performance.svg from saved figures: plot.py FIGURES.json... PICTURE.svg

The figures come from: scripts/bench widths sliding everyday --json FIGURES.json
"""

import sys
from collections.abc import Callable
from pathlib import Path

from case import Case
from groups import EVERYDAY
from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from report import OURS, Row, load


def draw(
    axes: Axes, rows: list[Row], x: Callable[[Case], int], y: Callable[[Row, float], float], names: list[str]
) -> None:
    for number, name in enumerate(names):
        points = [(x(Case(row.case)), y(row, row.us[name])) for row in rows if name in row.us]
        style = {"color": "black", "linewidth": 2.5, "zorder": 3} if name == OURS else {"color": f"C{number - 1}"}
        if points:
            axes.plot(*zip(*points, strict=True), marker=".", label=name, **style)


def draw_spread(axes: Axes, rows: list[Row]) -> None:
    for slides, label, line in ((False, "that do not slide", "-"), (True, "that slide", "--")):
        ratios = [row.to_floor for row in rows if row.to_floor and Case(row.case).slides == slides]
        axes.ecdf(ratios, color="black", linestyle=line, label=f"{len(ratios)} {label}")
    axes.set(title="Everyday calls, 256 MiB", xlabel="time, × the memory's limit", ylabel="calls within that time")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    axes.legend(loc="lower right", frameon=False)


def main(figures: list[Path], picture: Path) -> None:
    saved = load(figures)
    machine, widths = saved["widths"]
    sliding = [row for row in saved["sliding"][1] if "max f32 16384x16384" in row.case]
    versions = machine.versions
    names = list(versions)
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": OURS, "font.size": 9})
    figure, (left, right, spread) = pyplot.subplots(1, 3, figsize=(11, 4), layout="constrained")
    figure.suptitle(machine.name)
    for axes in figure.axes:
        axes.set_xscale("log", base=2)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    draw_spread(spread, [row for group in EVERYDAY for row in saved[group][1]])

    draw(left, widths, lambda case: case.cols, lambda row, us: (row.floor_us or 0) / us, names)
    left.set(title="Row max, 1 GiB of f32", xlabel="row width", ylabel="share of the memory's speed", ylim=(0, 1.05))
    left.yaxis.set_major_formatter(ticker.PercentFormatter(1))

    draw(right, sliding, lambda case: case.box_rows, lambda _, us: us / 1000, names)
    right.set(title="Sliding max, 1 GiB of f32", xlabel="window size", ylabel="milliseconds", yscale="log")
    sizes = [Case(row.case).box_rows for row in sliding]
    right.set_xticks(sizes, map(str, sizes))
    right.yaxis.set_major_formatter("{x:g}")
    lines = {line.get_label(): line for line in (*left.lines, *right.lines)}
    figure.legend(
        lines.values(),
        [f"{name} {versions[str(name)].partition('+')[0]}" for name in lines],
        loc="outside lower center",
        ncols=4,
        frameon=False,
    )
    figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(list(map(Path, sys.argv[1:-1])), Path(sys.argv[-1]))
