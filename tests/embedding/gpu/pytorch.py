"""PyTorch's tensors, on PyTorch's streams and in its graphs, through ctypes. Takes the library's path."""

import ctypes
import sys
from ctypes import c_int32, c_size_t, c_ssize_t, c_uint32, c_uint64, c_void_p

SKIPPED = 77
try:
    import torch
except ImportError:
    print("skipped: PyTorch is not installed")
    sys.exit(SKIPPED)

MAX, F32, ASYNC, INPUT_LITERAL = 1, 1, 0x20, 0x10000


class Input(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int32),
        ("flags", c_uint32),
        ("rows_cols_channels_batch", c_size_t * 4),
        ("stride_bytes", c_ssize_t * 4),
        ("reserved", c_uint64 * 6),
    )


class Output(ctypes.Structure):
    _fields_ = (
        ("values", c_void_p),
        ("dtype", c_int32),
        ("flags", c_uint32),
        ("len", c_size_t),
        ("indices", c_void_p),
        ("row_stride_bytes", c_ssize_t),
        ("reserved", c_uint64 * 11),
    )


class Options(ctypes.Structure):
    _fields_ = (
        ("backend", c_int32),
        ("flags", c_uint32),
        ("stream", c_void_p),
        ("threads", c_uint32),
        ("reserved0", c_uint32),
        ("reserved", c_uint64 * 13),
    )


library = ctypes.CDLL(sys.argv[1])
library.matreduce_last_error.restype = ctypes.c_char_p

Maxima = tuple[torch.Tensor, torch.Tensor]


def row_max(matrix: torch.Tensor) -> Maxima:
    """Queues each row's max and its column on PyTorch's current stream."""
    rows, cols = matrix.shape
    values = torch.empty(rows, dtype=torch.float32, device="cuda")
    indices = torch.empty(rows, dtype=torch.int64, device="cuda")
    strides = (*(4 * stride for stride in matrix.stride()), 0, 0)
    status = library.matreduce_per_row(
        MAX,
        ctypes.byref(Input(matrix.data_ptr(), F32, INPUT_LITERAL, (rows, cols, 1, 1), strides)),
        ctypes.byref(Output(values.data_ptr(), F32, 0, rows, indices.data_ptr())),
        ctypes.byref(Options(0, ASYNC, torch.cuda.current_stream().cuda_stream)),
    )
    if status != 0:
        sys.exit(f"status {status} for {matrix.shape}, {matrix.stride()}: {library.matreduce_last_error().decode()}")
    return values, indices


def check(what: str, matrix: torch.Tensor, found: Maxima) -> None:
    expected = matrix.max(dim=1)  # of equal values, PyTorch too gives the first
    torch.testing.assert_close(found, tuple(expected), rtol=0, atol=0, msg=lambda text: f"{what}: {text}")


def check_views_after_a_slow_producer(stream: torch.cuda.Stream) -> None:
    with torch.cuda.stream(stream):
        # 96 MiB span several of the 20 MiB chunks of an expandable segment.
        whole = torch.zeros(6144, 4096, device="cuda")
        views = {"whole": whole, "transposed": whole.T, "region": whole[3:-5, 1:-2], "wide": whole.view(3, -1)}
        for name, view in views.items():
            row_max(view)  # or loading the kernel would outlast the delay
            torch.cuda._sleep(20_000_000)
            whole.normal_()
            check(f"{name} on {stream}", view, row_max(view))


def check_graph_replays() -> None:
    matrix = torch.zeros(3, 1 << 20, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = row_max(matrix)
    for replay in range(3):
        matrix.normal_()
        graph.replay()
        check(f"replay {replay}", matrix, found)


if not torch.cuda.is_available():
    print("skipped: PyTorch finds no GPU")
    sys.exit(SKIPPED)
torch.manual_seed(0)
check_graph_replays()
check_views_after_a_slow_producer(torch.cuda.default_stream())
check_views_after_a_slow_producer(torch.cuda.Stream())
