"""Times the peers of gpu_peers.py for gpu.py, as gpu/main.cpp does the others. A request is "contenders" and a
pattern for their names, or "time", a peer's name and a case's."""

import math
import os
import re
import statistics
import sys
import time
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np
from case import Case, size_of
from gpu_peers import PEERS, Call, Peer
from reference import Array, Tensor, check

POOL_BYTES = 2**30
MOST_INPUTS = 256
QUEUE_SECONDS = 0.01
CHECKED_RESULTS = 16
NUMPY_TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "u8": np.uint8}


@cache
def _host_pool(dtype: str) -> Array:
    random, period = np.random.default_rng(1), 2**24 + 43
    values = random.integers(256, size=period) if dtype == "u8" else random.standard_normal(period)
    return np.resize(values.astype(NUMPY_TYPES[dtype]), POOL_BYTES // size_of(dtype))


@cache
def _peer(name: str) -> Peer:
    return PEERS[name][1]()


@cache
def _device_pool(name: str, dtype: str) -> Tensor:
    return _peer(name).upload(_host_pool(dtype))


def _time(peer: Peer, call: Call, inputs: list[Tensor]) -> float:
    """Small inputs take turns, so that none is still in the L2 cache."""

    def queue(length: int) -> float:
        start = time.perf_counter()
        for i in range(length):
            result = call(inputs[i % len(inputs)])
        peer.wait(result)
        return (time.perf_counter() - start) / length

    once = queue(1)
    if once > QUEUE_SECONDS:
        return once * 1e6
    return statistics.median(queue(math.ceil(QUEUE_SECONDS / once)) for _ in range(5)) * 1e6


def _measure(name: str, case: Case) -> float | None:
    peer, shape = _peer(name), (case.batch, case.rows, case.cols, case.channels)
    if not (case.timing == "queued" and case.is_plain and case.bytes_read <= POOL_BYTES and (call := peer.call(case))):
        return None
    pool, size = _device_pool(name, case.dtype), math.prod(shape)
    inputs = [pool[i * size : (i + 1) * size].reshape(shape) for i in range(min(len(pool) // size, MOST_INPUTS))]
    check(case, _host_pool(case.dtype)[:size].reshape(shape), call(inputs[0]), CHECKED_RESULTS)
    return _time(peer, call, inputs)


def _answer(request: str) -> str:
    subject, _, rest = request.partition(" ")
    if subject == "contenders":
        installed = {name: module for name, (module, _) in PEERS.items() if re.search(rest, name) and find_spec(module)}
        return " ".join(f"{name} {import_module(module).__version__}" for name, module in installed.items())
    name, case = rest.split(" ", 1)
    return str(_measure(name, Case(case)) or "")


if __name__ == "__main__":
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the GPU's memory
    for line in sys.stdin:
        try:
            reply = f"ok {_answer(line.strip())}"
        except Exception as error:  # each framework has errors of its own
            reply = f"failed {type(error).__name__}: {str(error).partition(os.linesep)[0]}"
        print("=", reply, flush=True)
