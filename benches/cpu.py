"""Times cases on the CPU, with all cores: the floor, libmatreduce, and the peers that are installed."""

import ctypes
import os
import re
import statistics
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from case import OPS, Case
from cpu_peers import PEERS, Call
from harness import Harness
from reference import Array, check
from report import OURS, UNBORDERED, Machine, Row

CORES = len(os.sched_getaffinity(0))
FLOOR_BYTES = 2**28  # the size of the cases, so that a large cache helps the floor as much as it helps them
CHECKED_RESULTS = 4096
MAX, MIN, MEAN = 1, 2, 4
POISON = 0x5A  # fills the outputs beforehand, so that a result left unwritten is wrong
# The most turns, and the microseconds after which no more begin; the first three may take three times as long.
# A CPU's times scatter, so a ratio needs many.
TURNS_ALONE, TURNS_COMPARED = (21, 100_000), (200, 1_000_000)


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


def _memory_speed() -> tuple[float, float]:
    """Microseconds for each GiB read, and copied. ctypes and NumPy release the interpreter's lock meanwhile."""
    sources = np.array_split(np.full(FLOOR_BYTES, 1, np.uint8), CORES)
    targets = [np.full_like(source, 2) for source in sources]
    memchr = ctypes.CDLL(None).memchr
    memchr.argtypes = (ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t)
    with ThreadPoolExecutor(CORES) as pool:

        def on_all_cores(job: Callable[[Array, Array], object]) -> float:
            rounds = (_time({"": lambda: list(pool.map(job, targets, sources))})[""] for _ in range(3))
            return min(map(statistics.median, rounds)) * 2**30 / FLOOR_BYTES

        read = min(on_all_cores(lambda _, s: memchr(s.ctypes.data, 0, s.size)), on_all_cores(lambda _, s: s.max()))
        return read, on_all_cores(np.copyto)


class Cpu:
    def __init__(self, harness: Path, libraries: dict[str, Path], with_peers: bool) -> None:
        self.harness, self.libraries = Harness(harness, CORES), libraries
        installed = {name: peer for name, peer in PEERS.items() if with_peers and find_spec(peer[0])}
        self.peers = {name: (import_module(module), make) for name, (module, make) in installed.items()}
        self.arenas: dict[str, Array] = {}
        self.buffer = self._reserve("input", 0)
        self.filled_with: object = None
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        versions = {name: self.harness.version(path) for name, path in libraries.items()}
        versions |= {name: module.__version__ for name, (module, _) in self.peers.items()}
        self.machine = Machine(f"{model[1] if model else 'CPU'}, {CORES} cores", versions, *_memory_speed())

    def measure(self, case: Case, with_peers: bool) -> Row:
        row = Row(case.name, self.machine.floor_us(case) if _repeats(case) == 1 else None)
        if case.timing not in ("queued", "accumulated", "short-call"):
            row.failures[OURS] = f"timing={case.timing} is for the GPU"
            return row
        self._prepare(case)
        values = self._reserve("values", case.values_bytes)
        indices = self._reserve("indices", case.results * case.indices * 8)

        def reduce(library: Path, *ops: int) -> None:
            for op in ops or (0,):
                self.harness.reduce(library, op, _repeats(case), self.buffer, values, indices)

        self._time_ours(row, {name: partial(reduce, path) for name, path in self.libraries.items()}, values, indices)
        if case.border:
            self.harness.choose(case.without_border)
            self._time_ours(row, {UNBORDERED: partial(reduce, self.libraries[OURS])}, values, indices)
        elif with_peers and case.timing == "accumulated" and case.op in ("max", "min", "mean"):
            ops = sorted((MAX, MIN, MEAN), key=lambda op: op == OPS[case.op])
            self._time_ours(row, {"max, min and mean": partial(reduce, self.libraries[OURS], *ops)}, values, indices)
        elif with_peers and case.dtype == "f32" and case.has_peers and "=" not in case.name:
            self._time_peers(row, case)
        return row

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

    def _time_peers(self, row: Row, case: Case) -> None:
        matrix = self.buffer.view(np.float32)[: case.elements].reshape(case.rows, case.cols)
        for name, (module, make) in self.peers.items():
            try:
                if call := make(module, case, matrix):
                    check(case, matrix[None, :, :, None], call(), CHECKED_RESULTS)
                    row.turns |= _time({name: call})
            except RuntimeError as failure:
                row.failures[name] = str(failure)
