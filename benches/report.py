"""Measured times, and their Markdown table."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from statistics import median
from typing import Any

from case import Case

OURS = "matreduce"
OTHER = "other"  # the build that --against names
ORDINARY = "ordinary data"  # our time for the same shape, beside data that is built to cancel
UNBORDERED = "no border"  # our time for the same call, beside one with a border


@dataclass
class Row:
    case: str
    floor_us: float | None  # None where the device's memory is not the limit
    turns: dict[str, list[float]] = field(default_factory=dict)  # microseconds by contender; its result was checked
    failures: dict[str, str] = field(default_factory=dict)
    log: str = ""  # the library's line for the call, under MATREDUCE_LOG=1

    @property
    def us(self) -> dict[str, float]:
        return {name: median(times) for name, times in self.turns.items() if times and name not in self.failures}

    @property
    def peers(self) -> dict[str, float]:
        return {name: us for name, us in self.us.items() if name not in (OURS, OTHER, ORDINARY, UNBORDERED)}

    @property
    def failed(self) -> bool:
        return any(name in self.failures for name in (OURS, OTHER, UNBORDERED))

    @property
    def to_floor(self) -> float | None:
        return self.us[OURS] / self.floor_us if OURS in self.us and self.floor_us else None

    @property
    def to_best_peer(self) -> float | None:
        return self.us[OURS] / min(self.peers.values()) if OURS in self.us and self.peers else None

    def to(self, name: str) -> float | None:
        """The median ratio within a turn, from which drift cancels."""
        if OURS not in self.us or name not in self.us:
            return None
        return median(ours / theirs for ours, theirs in zip(self.turns[OURS], self.turns[name], strict=False))

    def add(self, name: str, times: list[float]) -> None:
        self.turns.setdefault(name, []).extend(times)


@dataclass
class Machine:
    name: str
    versions: dict[str, str]  # by contender
    read_gib_us: float
    copy_gib_us: float

    def floor_us(self, case: Case) -> float:
        write_gib_us = self.copy_gib_us - self.read_gib_us
        return (case.bytes_read * self.read_gib_us + case.bytes_written * write_gib_us) / 2**30

    def __str__(self) -> str:
        versions = ", ".join(f"{name} {version}" for name, version in self.versions.items())
        speed = f"1 GiB is read in {self.read_gib_us:.1f} µs and copied in {self.copy_gib_us:.1f} µs"
        return f"{self.name}; {versions}. {speed}."


def figures(machine: Machine, rows: list[Row]) -> dict[str, Any]:
    """A group, as --json saves it."""
    derived = [{"us": row.us, "to_floor": row.to_floor, "to_other": row.to(OTHER)} for row in rows]
    return {"machine": asdict(machine), "rows": [asdict(row) | more for row, more in zip(rows, derived, strict=True)]}


def load(files: list[Path]) -> dict[str, tuple[Machine, list[Row]]]:
    """The groups that --json has saved in any of the files."""
    saved = {name: group for file in files for name, group in json.loads(file.read_text()).items()}
    return {
        name: (
            Machine(**group["machine"]),
            [Row(**{f.name: row[f.name] for f in fields(Row)}) for row in group["rows"]],
        )
        for name, group in saved.items()
    }


def show_time(us: float | None) -> str:
    return "" if us is None else f"{us:.{3 if us < 1 else 1 if us < 1000 else 0}f}"


def show_ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.3f}" if ratio < 10 else f"{ratio:.0f}"


def markdown(columns: dict[str, list[str]], text_columns: tuple[str, ...]) -> str:
    """Leaves out the columns that are empty."""
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    rule = ["---" if title in text_columns else "--:" for title in columns]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (columns, rule, *zip(*columns.values(), strict=True)))


def worst_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (not row.failed, -(row.to(OTHER) or row.to_floor or 0)))


def table(rows: list[Row]) -> str:
    others = list(dict.fromkeys(name for row in rows for name in (*row.us, *row.failures) if name != OURS))

    def time(row: Row, name: str) -> str:
        return "failed" if name in row.failures else show_time(row.us.get(name))

    columns = {
        "Case": [row.case for row in rows],
        "Floor, µs": [show_time(row.floor_us) for row in rows],
        OURS: [time(row, OURS) for row in rows],
        "× floor": [show_ratio(row.to_floor) for row in rows],
        **{name: [time(row, name) for row in rows] for name in others},
        "× best peer": [show_ratio(row.to_best_peer) for row in rows],
        **{f"× {name}": [show_ratio(row.to(name)) for row in rows] for name in (ORDINARY, UNBORDERED, OTHER)},
        "Kernels": [row.log for row in rows],
    }
    failures = [f"- {row.case}, {name}: {why}" for row in rows for name, why in row.failures.items()]
    return "\n".join([markdown(columns, ("Case", "Kernels")), "", *failures]).rstrip()
