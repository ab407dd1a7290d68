"""Prints the README's table, a row for each group, and the cases that a peer wins: headline.py FIGURES.json...

The figures come from: scripts/bench core sliding ... --json FIGURES.json
"""

import sys
from pathlib import Path

from report import OURS, Row, load, markdown, show_ratio, show_time
from summary import summary

JOBS = {
    "Max": "global max f32 16384x16384",
    "Mean (only ours is exact)": "global mean f32 16384x16384",
    "Row max, 16384 wide": "rows max f32 16384x16384",
    "Row max, 3 wide": "rows max f32 89478485x3",
    "Max of 2 × 2 windows": "win2s2 max f32 16384x16384",
    "Sliding 15 × 15 max": "win15s1 max f32 16384x16384 pad=7",
    "Sliding 15 × 15 mean": "win15s1 mean f32 16384x16384 pad=7",
}
FAMILIES = {
    "Best of CUB, NPP, cuDNN": ("CUB", "NPP", "cuDNN"),
    "Best of PyTorch, JAX, CuPy": ("PyTorch", "torch.compile", "JAX", "CuPy"),
}


def readme_table(rows: dict[str, Row]) -> str:
    jobs = {title: rows[case] for title, case in JOBS.items() if case in rows}

    def best(row: Row, names: tuple[str, ...]) -> str:
        times = [row.us[name] for name in names if name in row.us]
        return f"{min(times):.0f} µs" if times else ""

    columns = {
        "1 GiB of floats": list(jobs),
        "Memory's limit": [f"{row.floor_us:.0f} µs" for row in jobs.values()],
        "libmatreduce": [f"**{best(row, (OURS,))}**" for row in jobs.values()],
        **{title: [best(row, names) for row in jobs.values()] for title, names in FAMILIES.items()},
    }
    return markdown(columns, ("1 GiB of floats",))


def losses(rows: dict[str, Row]) -> str:
    lost = sorted((row for row in rows.values() if (row.to_best_peer or 0) > 1), key=lambda r: -(r.to_best_peer or 0))
    winners = [min(row.peers, key=row.peers.__getitem__) for row in lost]
    columns = {
        "Case": [row.case for row in lost],
        OURS: [show_time(row.us[OURS]) for row in lost],
        "Best peer": winners,
        "Its time": [show_time(row.us[winner]) for row, winner in zip(lost, winners, strict=True)],
        "× best peer": [show_ratio(row.to_best_peer) for row in lost],
    }
    return markdown(columns, ("Case", "Best peer")) if lost else "No peer wins a case."


def main(files: list[Path]) -> None:
    groups = {name: rows for name, (_, rows) in load(files).items()}
    rows = {row.case: row for group in groups.values() for row in group if row.peers}
    print(readme_table(rows), summary(groups), losses(rows), sep="\n\n")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(list(map(Path, sys.argv[1:])))
