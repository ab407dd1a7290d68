"""Sums up sets of rows, each in one line: against the floor, the best peer, no border and the other build."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

from report import OTHER, UNBORDERED, Row, markdown, show_ratio

Parts = dict[str, list[Row]]


def _columns(parts: Parts, title: str, ratio_of: Callable[[Row], float | None], limit: float) -> dict[str, list[str]]:
    def cells(rows: list[Row]) -> list[str]:
        ratios = {row.case: ratio for row in rows if (ratio := ratio_of(row))}
        if not ratios:
            return [""] * 4
        worst = max(ratios, key=ratios.__getitem__)
        over = sum(ratio > limit for ratio in ratios.values())
        return [show_ratio(geometric_mean(ratios.values())), str(over), show_ratio(ratios[worst]), worst]

    titles = (f"Geometric mean, × {title}", f"Over {limit}", "Worst", "The worst case")
    lines = [cells(rows) for rows in parts.values()]
    return {
        "Group": list(parts),
        "Cases": [str(len(rows)) for rows in parts.values()],
        "Failed": [str(sum(row.failed for row in rows) or "") for rows in parts.values()],
        **{title: [line[i] for line in lines] for i, title in enumerate(titles)},
    }


def summary(parts: Parts) -> str:
    tables = [_columns(parts, "floor", lambda row: row.to_floor, 1.5)]
    if any(row.to_best_peer for rows in parts.values() for row in rows):
        tables.append(_columns(parts, "best peer", lambda row: row.to_best_peer, 1))
    for name, limit in ((UNBORDERED, 1.15), (OTHER, 1.02)):
        if any(row.to(name) for rows in parts.values() for row in rows):
            tables.append(_columns(parts, name, partial(Row.to, name=name), limit))
    return "\n\n".join(markdown(columns, ("Group", "The worst case")) for columns in tables)
