"""Measured times, and their Markdown table."""

from dataclasses import dataclass, field
from statistics import geometric_mean

from case import Case

OURS = "matreduce"


@dataclass
class Row:
    case: str
    floor_us: float | None  # None where the device's memory is not the limit
    us: dict[str, float] = field(default_factory=dict)  # by contender; each result was checked
    failures: dict[str, str] = field(default_factory=dict)
    log: str = ""  # the library's line for the call, under MATREDUCE_LOG=1

    @property
    def to_floor(self) -> float | None:
        return self.us[OURS] / self.floor_us if OURS in self.us and self.floor_us else None

    @property
    def to_best_peer(self) -> float | None:
        peers = [us for name, us in self.us.items() if name != OURS]
        return self.us[OURS] / min(peers) if OURS in self.us and peers else None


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


def _time(us: float | None) -> str:
    return "" if us is None else f"{us:.1f}" if us < 1000 else f"{us:.0f}"


def _ratio(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.3f}" if ratio < 10 else f"{ratio:.0f}"


def worst_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (OURS in row.us, -(row.to_floor or 0)))


def table(rows: list[Row], limit: int | None = None) -> str:
    """The first `limit` rows, a summary of all, and the shown rows' failures."""
    shown = rows[:limit]
    peers = list(dict.fromkeys(name for row in shown for name in (*row.us, *row.failures) if name != OURS))

    def time(row: Row, name: str) -> str:
        return "failed" if name in row.failures else _time(row.us.get(name))

    columns = {
        "Case": [row.case for row in shown],
        "Floor, µs": [_time(row.floor_us) for row in shown],
        OURS: [time(row, OURS) for row in shown],
        "× floor": [_ratio(row.to_floor) for row in shown],
        **{peer: [time(row, peer) for row in shown] for peer in peers},
        "× best peer": [_ratio(row.to_best_peer) for row in shown],
        "Kernels": [row.log for row in shown],
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    rule = ["---" if title in ("Case", "Kernels") else "--:" for title in columns]
    lines = [f"| {' | '.join(cells)} |" for cells in (columns, rule, *zip(*columns.values(), strict=True))]

    failed = sum(OURS in row.failures for row in rows)
    summary = f"{len(rows)} cases, {len(shown)} shown, {failed} failed."
    if ratios := [row.to_floor for row in rows if row.to_floor]:
        summary += f" Against the floor: geometric mean {geometric_mean(ratios):.3f}, worst {max(ratios):.3f}."
    failures = [f"- {row.case}, {name}: {why}" for row in shown for name, why in row.failures.items()]
    return "\n".join([*lines, "", summary, *failures])
