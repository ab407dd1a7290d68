"""Times cases on the GPU, through the program in gpu/ and gpu_peer_worker.py. Each is a process of its own, so that a
contender which crashes, hangs or spoils the CUDA context costs one figure and not the run."""

import math
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from random import Random

from case import Case
from report import ORDINARY, OURS, UNBORDERED, Machine, Row
from worker import Failure, Worker

# These peers read every window in full, which takes seconds beyond so many elements.
MAX_VISITS = {"cuDNN": 1e11, "PyTorch": 1e11, "torch.compile": 1e11, "JAX": 2e12, "CuPy": 2e13}
# Up to this size, a call's time is the host's, which drifts. So the contenders in C and C++ take several rounds.
SMALL_BYTES = 4 << 20
SMALL_ROUNDS = 5
# A process takes about as long to start as a few kernels take to compile, and has buffers of its own.
CALLS_FOR_A_COMPILER, MOST_COMPILERS, LARGEST_TO_COMPILE = 40, 16, 2**30


def _contenders(worker: Worker, pattern: str = "") -> dict[str, str]:
    words = worker.ask(f"contenders {pattern}").split()
    return dict(zip(words[::2], words[1::2], strict=True))


def _fill_the_drivers_cache(command: tuple[str | Path, ...], libraries: list[str], cases: list[Case]) -> None:
    """The driver compiles a kernel on its first use, on one core, and keeps it on disk for every later process."""
    fitting = (case for case in cases if case.timing == "queued" and case.bytes_read <= LARGEST_TO_COMPILE)
    requests = [f"compile {library} {case.fields}" for case in fitting for library in libraries]
    Random(0).shuffle(requests)  # neighbours have the same kernels
    count = min(len(os.sched_getaffinity(0)), len(requests) // CALLS_FOR_A_COMPILER, MOST_COMPILERS)
    waiting = iter(requests)

    def work(worker: Worker) -> None:
        for request in waiting:
            with suppress(Failure):  # what fails here for more than lack of memory fails again when it is timed
                worker.ask(request)
        worker.stop()

    if count > 1:
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(work, [Worker(*command) for _ in range(count)]))


class Gpu:
    def __init__(
        self, program: Path, libraries: dict[str, Path], cases: list[Case], peers: str, with_python: bool
    ) -> None:
        """`peers` is a pattern for their names."""
        self.libraries = list(libraries)
        self.worker = Worker(program, *(word for name, path in libraries.items() for word in (name, path)))
        name = self.worker.ask("device")
        _fill_the_drivers_cache(self.worker.command, self.libraries, cases)
        self.python = Worker(sys.executable, "-B", Path(__file__).with_name("gpu_peer_worker.py"))
        self.python_peers = _contenders(self.python, peers) if with_python and find_spec("numpy") else {}
        read, copy = map(float, self.worker.ask("floor").split())
        versions = {k: v for k, v in _contenders(self.worker).items() if k in libraries or re.search(peers, k)}
        self.machine = Machine(name, versions | self.python_peers, read, copy)

    def measure(self, case: Case, with_peers: bool) -> Row:
        row = Row(case.name, self.machine.floor_us(case) if case.timing in ("queued", "accumulated") else None)
        if case.timing in ("first-call", "warm-up"):
            for library in self.libraries:
                fresh = Worker(*self.worker.command, CUDA_CACHE_DISABLE="1")
                self._time(fresh, row, library, library, case)
                fresh.stop()
            return row

        for _ in range(SMALL_ROUNDS if case.bytes_read <= SMALL_BYTES and not self.python_peers else 1):
            self._time_libraries(row, case)
            if case.border:
                self._time(self.worker, row, UNBORDERED, OURS, case.without_border)
            elif case.data == "cancel" and len(self.libraries) == 1:  # no peer gets these right
                self._time(self.worker, row, ORDINARY, OURS, Case(case.name.replace(" data=cancel", "")))
            elif with_peers and case.has_peers and case.timing != "accumulated":
                self._time_peers(row, case)
        return row

    def _time_libraries(self, row: Row, case: Case) -> None:
        try:
            reply = self.worker.ask(f"time {','.join(self.libraries)} {case.fields}")
            for library, times in zip(self.libraries, reply.split(","), strict=True):
                row.add(library, list(map(float, times.split())))
        except Failure as failure:
            if len(self.libraries) > 1:  # to find out which one is at fault
                for library in self.libraries:
                    self._time(self.worker, row, library, library, case)
            if not row.failed:
                row.failures[OURS] = str(failure)
        row.log = self.worker.log

    def _time_peers(self, row: Row, case: Case) -> None:
        for peer in self.machine.versions:
            if peer not in self.libraries and case.visits <= MAX_VISITS.get(peer, math.inf):
                self._time(self.python if peer in self.python_peers else self.worker, row, peer, peer, case)

    def _time(self, worker: Worker, row: Row, column: str, contender: str, case: Case) -> None:
        try:
            reply = worker.ask(f"time {contender} {case.name if worker is self.python else case.fields}")
            row.add(column, list(map(float, reply.split())))
        except Failure as failure:
            row.failures[column] = str(failure)
