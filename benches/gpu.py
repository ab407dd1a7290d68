"""Times cases on the GPU, through the program in gpu/ and gpu_peer_worker.py. Each is a process of its own, so that a
contender which crashes, hangs or spoils the CUDA context costs one figure and not the run."""

import math
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from case import DTYPES, OPS, SCOPES, TIMINGS, Case
from report import OURS, Machine, Row

# These peers read every window in full, which takes seconds beyond so many elements.
MAX_VISITS = {"NPP": 2e12, "cuDNN": 1e11, "PyTorch": 1e11, "torch.compile": 1e11, "JAX": 2e12, "CuPy": 2e13}
# Up to this size, a call's time is the host's, which drifts. So the contenders in C and C++ take turns.
SMALL_BYTES = 4 << 20
SMALL_TURNS = 5


class Failure(Exception):
    pass


class Worker:
    def __init__(self, *command: str | Path, **environment: str) -> None:
        self.command, self.environment = command, os.environ | environment
        self.process: subprocess.Popen[str] | None = None
        self.log = ""

    def ask(self, request: str) -> str:
        if not self.process:
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(
                self.command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=self.environment, text=True
            )
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        self.log = ""
        for line in self.process.stdout:
            if line.startswith("= "):
                outcome, _, text = line[2:].strip().partition(" ")
                if outcome == "lost":
                    self.stop()
                if outcome != "ok":
                    raise Failure(text)
                return text
            if line.startswith("matreduce: "):
                self.log = line.split()[2]
            else:
                sys.stderr.write(line)
        status = self.stop()
        raise Failure("ran out of time" if status == -signal.SIGALRM else f"the process ended with status {status}")

    def stop(self) -> int | None:
        process, self.process = self.process, None
        if not process:
            return None
        process.communicate()
        return process.returncode


def _fields(c: Case) -> str:
    kind = (SCOPES.index(c.scope), TIMINGS.index(c.timing), OPS[c.op], DTYPES[c.dtype], DTYPES[c.out_dtype])
    layout = (c.batch, c.rows, c.cols, c.channels, c.pitch, c.offset)
    boxes = (c.box_rows, c.box_cols, c.stride, c.pad, c.out_rows, c.out_cols)
    return " ".join(str(int(number)) for number in (*kind, c.indices, c.cancels, *layout, *boxes))


def _contenders(worker: Worker) -> dict[str, str]:
    words = worker.ask("contenders").split()
    return dict(zip(words[::2], words[1::2], strict=True))


class Gpu:
    def __init__(self, program: Path, with_python: bool) -> None:
        self.worker = Worker(program)
        self.python = Worker(sys.executable, "-B", Path(__file__).with_name("gpu_peer_worker.py"))
        self.python_peers = _contenders(self.python) if with_python and find_spec("numpy") else {}
        read, copy = map(float, self.worker.ask("floor").split())
        self.machine = Machine(self.worker.ask("device"), _contenders(self.worker) | self.python_peers, read, copy)

    def measure(self, case: Case, with_peers: bool) -> Row:
        row = Row(case.name, self.machine.floor_us(case) if case.timing in ("queued", "accumulated") else None)
        if case.timing == "first-call":
            fresh = Worker(*self.worker.command, CUDA_CACHE_DISABLE="1")
            self._time(fresh, row, OURS, OURS, case)
            fresh.stop()
            return row

        if case.bytes_read > SMALL_BYTES or self.python_peers:
            return self._side_by_side(row, case, with_peers)
        turns = [self._side_by_side(Row(row.case, row.floor_us), case, with_peers) for _ in range(SMALL_TURNS)]
        row.log = turns[0].log
        row.failures = {column: why for turn in turns for column, why in turn.failures.items()}
        timed = (column for column in turns[0].us if column not in row.failures)
        row.us = {column: median(turn.us[column] for turn in turns) for column in timed}
        return row

    def _side_by_side(self, row: Row, case: Case, with_peers: bool) -> Row:
        self._time(self.worker, row, OURS, OURS, case)
        row.log = self.worker.log
        if case.cancels:  # no peer gets these right
            self._time(self.worker, row, "ordinary data", OURS, Case(case.name.replace(" data=cancel", "")))
        elif with_peers and case.timing != "accumulated":
            for peer in self.machine.versions:
                if peer != OURS and case.visits <= MAX_VISITS.get(peer, math.inf):
                    self._time(self.python if peer in self.python_peers else self.worker, row, peer, peer, case)
        return row

    def _time(self, worker: Worker, row: Row, column: str, contender: str, case: Case) -> None:
        try:
            us = float(worker.ask(f"{contender} {case.name if worker is self.python else _fields(case)}"))
        except Failure as failure:
            row.failures[column] = str(failure)
            return
        if math.isfinite(us):
            row.us[column] = us
