"""Times cases on the CPU. The floor and the peers that are installed get as many threads as libmatreduce."""

import os
import re
import time
import zlib
from pathlib import Path

import numpy as np
from case import OPS, Case
from cpu_peers import Call, installed_peers
from harness import Harness
from reference import Array, check
from report import OURS, UNBORDERED, Machine, Row

CORES = len(os.sched_getaffinity(0))
PROBE_BYTES = 2**28  # for the speed of memory that heads a table; each case measures its own floor
CHECKED_RESULTS = 1024
NUMPY_TYPES = {"u8": np.uint8, "i16": np.int16, "u16": np.uint16, "f32": np.float32, "f64": np.float64}
MAX, MIN, MEAN = 1, 2, 4
POISON = 0x5A  # fills the outputs beforehand, so that a result left unwritten is wrong
# The most turns, and the microseconds after which no more begin; the first three may take three times as long.
# A CPU's times scatter, so a ratio needs many.
TURNS_ALONE, TURNS_COMPARED = (41, 100_000), (200, 1_000_000)


def _time(calls: dict[str, Call]) -> dict[str, list[float]]:
    """Microseconds in each turn. The order is AB BA AB..., so that drift touches each call alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    most_turns, enough_us = TURNS_COMPARED if len(calls) > 1 else TURNS_ALONE
    for turn in range(most_turns):
        for name in list(calls)[:: -1 if turn % 2 else 1]:
            start = time.perf_counter()
            calls[name]()
            times[name].append((time.perf_counter() - start) * 1e6)
        if sum(map(sum, times.values())) > enough_us * (1 if turn >= 2 else 3):
            break
    return times


def _repeats(case: Case) -> int:
    """A call on a small input is too quick to time from Python, so the harness makes many."""
    return max(2**18 // max(case.bytes_read, 64), 1)


class Cpu:
    def __init__(self, harness: Path, libraries: dict[str, Path], with_peers: bool) -> None:
        self.harness, self.libraries = Harness(harness, CORES), libraries
        self.peers = installed_peers() if with_peers else {}
        self.arenas: dict[str, Array] = {}
        self.buffer = self._reserve("input", 0)
        self.filled_with: object = None
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        versions = {name: self.harness.version(path) for name, path in libraries.items()}
        versions |= {name: peer.version for name, peer in self.peers.items()}
        source, target = np.ones((2, PROBE_BYTES), np.uint8)
        read, copy = (self.harness.floor(source, to, CORES) * 2**30 / PROBE_BYTES for to in (target[:0], target))
        self.machine = Machine(f"{model[1] if model else 'CPU'}, {CORES} cores", versions, read, copy)

    def measure(self, case: Case, with_peers: bool) -> Row:
        row = Row(case.name, None)
        if case.timing not in ("queued", "accumulated", "short-call"):
            row.failures[OURS] = f"timing={case.timing} is for the GPU"
            return row
        self._prepare(case)
        values = self._reserve("values", case.values_bytes)
        indices = self._reserve("indices", case.results * case.indices * 8)

        self._time_floor(row, case)

        def reducer(library: Path, op: int = 0) -> Call:
            return self.harness.reducer(library, op, _repeats(case), (self.buffer, values, indices))

        peers = self._peers(row, case) if with_peers and case.timing == "queued" else {}
        ours: dict[str, Call] = {name: reducer(path) for name, path in self.libraries.items()}
        self._time_ours(row, ours, values, indices)
        self._time_floor(row, case)
        for name, call in peers.items():
            row.turns |= _time({name: call})
        if case.border and not peers:
            self.harness.choose(case.without_border)
            self._time_ours(row, {UNBORDERED: reducer(self.libraries[OURS])}, values, indices)
        elif with_peers and case.timing == "accumulated" and case.op in ("max", "min", "mean"):
            ops = sorted((MAX, MIN, MEAN), key=lambda op: op == OPS[case.op])
            calls = [reducer(self.libraries[OURS], op) for op in ops]
            self._time_ours(row, {"max, min and mean": lambda: [call() for call in calls]}, values, indices)
        return row

    def _time_floor(self, row: Row, case: Case) -> None:
        """It runs before our calls and after them, since other work on the machine may slow either."""
        if _repeats(case) == 1:
            source, target = self.buffer[: case.bytes_read], self._reserve("floor", case.bytes_written)
            us = self.harness.floor(source, target, case.threads or CORES)
            row.floor_us = min(us, row.floor_us or us)

    def _reserve(self, purpose: str, size: int) -> Array:
        """Bytes that serve case after case, since touching fresh pages takes longer than most cases do."""
        if purpose not in self.arenas or self.arenas[purpose].size < size:
            self.arenas[purpose] = np.empty(size, np.uint8)
        return self.arenas[purpose][:size]

    def _prepare(self, case: Case) -> None:
        self.harness.choose(case)
        shape = (case.has_nodata or case.data not in ("normal", "uniform")) and (case.pitch, case.channels)
        if (
            wanted := (case.dtype, case.data, case.elements, shape, case.has_nodata, case.mask_layout)
        ) != self.filled_with:
            self.buffer = self._reserve("input", case.buffer_bytes)
            self.harness.fill(self.buffer)
            self.filled_with = wanted

    def _time_ours(self, row: Row, calls: dict[str, Call], values: Array, indices: Array) -> None:
        """A first call is checked. Those that are right take turns, and must agree in every result."""
        digests, repeats = {}, _repeats(Case(row.case))
        for name, call in calls.items():
            values.fill(POISON)
            indices.fill(POISON)
            try:
                call()
                self.harness.check(self.buffer, values, indices)
                digests[name] = zlib.crc32(indices.data, zlib.crc32(values.data)) if len(calls) > 1 else 0
            except RuntimeError as failure:
                row.failures[name] = str(failure)
        if len(set(digests.values())) > 1:
            row.failures[OURS] = "the two libraries' results differ"
        for name, times in _time({name: calls[name] for name in digests}).items():
            row.add(name, [us / repeats for us in times])

    def _peers(self, row: Row, case: Case) -> dict[str, Call]:
        """The calls of those that have one, and whose results are right. Their filters reflect at an edge."""
        if (
            case.dtype not in NUMPY_TYPES
            or not case.is_plain
            or case.border not in (None, "reflect")
            or _repeats(case) > 1
        ):
            return {}
        data = self.buffer.view(NUMPY_TYPES[case.dtype])[: case.elements]
        data = data.reshape(case.batch, case.rows, case.cols, case.channels)
        calls = {}
        for name, peer in self.peers.items():
            try:
                if call := peer.make(case, data, case.threads or CORES):
                    check(case, data, call(), CHECKED_RESULTS)
                    calls[name] = call
            except RuntimeError as failure:
                row.failures[name] = str(failure)
        return calls
