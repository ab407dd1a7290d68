"""PyTorch's tensors, on PyTorch's streams and in its graphs, through ctypes. Takes the library's path."""

import sys

import matreduce  # the binding in c-examples/python

SKIPPED = 77
try:
    import torch
except ImportError:
    print("skipped: PyTorch is not installed")
    sys.exit(SKIPPED)

library = matreduce.Library(sys.argv[1])

Maxima = tuple[torch.Tensor, torch.Tensor]


def row_max(matrix: torch.Tensor) -> Maxima:
    """Queues each row's max and its column on PyTorch's current stream."""
    values = torch.empty(len(matrix), dtype=torch.float32, device="cuda")
    indices = torch.empty(len(matrix), dtype=torch.int64, device="cuda")
    library.per_row(matreduce.MAX, matrix, values, indices, stream=torch.cuda.current_stream().cuda_stream)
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
