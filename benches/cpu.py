"""Times cases on the CPU, with all cores: the floor, libmatreduce, and the peers that are installed."""

import ctypes
import os
import re
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from binding import Array, Library
from case import OPS, Case
from cpu_peers import PEERS, Call
from reference import check
from report import OURS, Machine, Row

CORES = len(os.sched_getaffinity(0))
FLOOR_BYTES = 2**28  # the size of the cases, so that a large cache helps the floor as much as it helps them
CHECKED_RESULTS = 4096
MAX, MIN, MEAN = 1, 2, 4


def _time(call: Call) -> tuple[float, Any]:
    """The median in microseconds, and the last result."""
    call()
    times: list[float] = []
    while len(times) < 3 or (len(times) < 21 and sum(times) < 0.2):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6, result


def _memory_speed() -> tuple[float, float]:
    """Microseconds for each GiB read, and copied. ctypes and NumPy release the interpreter's lock meanwhile."""
    sources = np.array_split(np.full(FLOOR_BYTES, 1, np.uint8), CORES)
    targets = [np.full_like(source, 2) for source in sources]
    memchr = ctypes.CDLL(None).memchr
    memchr.argtypes = (ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t)
    with ThreadPoolExecutor(CORES) as pool:

        def on_all_cores(job: Callable[[Array, Array], object]) -> float:
            return _time(lambda: list(pool.map(job, targets, sources)))[0] * 2**30 / FLOOR_BYTES

        read = min(on_all_cores(lambda _, s: memchr(s.ctypes.data, 0, s.size)), on_all_cores(lambda _, s: s.max()))
        return read, on_all_cores(np.copyto)


class Cpu:
    def __init__(self, library: Path) -> None:
        self.library = Library(library)
        self.peers = {
            name: (import_module(module), make) for name, (module, make) in PEERS.items() if find_spec(module)
        }
        self.data: Array = np.empty(0, np.float32)
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        versions = {OURS: self.library.version} | {name: module.__version__ for name, (module, _) in self.peers.items()}
        self.machine = Machine(f"{model[1] if model else 'CPU'}, {CORES} cores", versions, *_memory_speed())

    def measure(self, case: Case, with_peers: bool) -> Row:
        row = Row(case.name, self.machine.floor_us(case))
        if case.dtype != "f32" or case.op == "maxabs" or "=" in case.name.removesuffix(" timing=accumulated"):
            row.failures[OURS] = "the CPU benchmark takes the max, argmax and mean of f32, without options"
            return row
        if self.data.size != case.rows * case.cols:
            self.data = np.random.default_rng(1).standard_normal(case.rows * case.cols, dtype=np.float32)
        matrix = self.data.reshape(case.rows, case.cols)
        values, indices = np.full(case.results, np.nan, np.float32), np.full(case.results * case.indices, -1)

        def ours() -> Array:
            self.library.reduce(case, matrix, values, indices)
            return indices if case.indices else values

        def separate_calls() -> Array:
            for op in sorted((MAX, MIN, MEAN), key=lambda op: op == OPS[case.op]):
                self.library.reduce(case, matrix, values, indices, op)
            return values

        calls = {name: make(module, case, matrix) for name, (module, make) in self.peers.items() if with_peers}
        if case.timing == "accumulated":
            calls = {"max, min and mean": separate_calls}
        for name, call in {OURS: ours, **calls}.items():
            try:
                if call:
                    us, results = _time(call)
                    flat = np.asarray(results).reshape(case.results)
                    check(case, matrix[None, :, :, None], flat.item, CHECKED_RESULTS, exact=name == OURS)
                    row.us[name] = us
            except RuntimeError as failure:
                row.failures[name] = str(failure)
        return row
