"""Times libmatreduce beside the memory's floor and its peers, checks each result, and prints Markdown tables."""

import argparse
import json
import re
import sys
import time
from functools import cache
from pathlib import Path
from textwrap import fill
from typing import Protocol

import case as case_names
from case import Case
from gpu import Gpu
from groups import CPU_GROUPS, EVERYDAY, GROUPS, SETS, SWEEPS, names_in, part_of
from report import OTHER, OURS, Machine, Row, figures, table, worst_first
from summary import Parts, summary
from worker import Failure


class Device(Protocol):
    machine: Machine

    def measure(self, case: Case, with_peers: bool) -> Row: ...


def library_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file '{text}'")
    return Path(text).resolve()


def arguments() -> argparse.Namespace:
    lines = {name: group.__doc__ for name, group in GROUPS.items()} | {k: " ".join(v) for k, v in SETS.items()}
    groups = "\n".join(fill(f"  {name:11}{text}", 120, subsequent_indent=" " * 13) for name, text in lines.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"groups:\n{groups}\n\n{case_names.__doc__}\nWith MATREDUCE_LOG=1, the tables name the GPU kernels.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("what", nargs="*", default=["core"], help="groups, or names of cases (default: core)")
    add("--filter", type=re.compile, default="", metavar="REGEX", help="only the cases that match")
    add("--library", type=library_file, metavar="FILE", help="the libmatreduce.so to time (default: this checkout's)")
    add("--against", type=library_file, metavar="FILE", help="another build to time in turns with it, and no peers")
    add("--no-peers", action="store_true", help="only the floor and libmatreduce, as in the sweeps")
    add("--gpu-peers", type=re.compile, default="", metavar="REGEX", help="only the GPU peers whose names match")
    add("--no-python", action="store_true", help="without PyTorch, JAX and CuPy, which compile slowly")
    add("--cpu", action="store_true", help="run everything on the CPU")
    add("--seed", type=int, default=1, metavar="N", help="of the group drawn (default: 1)")
    add("--worst", type=int, default=20, metavar="N", help="rows to print of a sweep or a comparison (default: 20)")
    add("--json", type=Path, metavar="FILE", help="where to save all figures")
    # For scripts/bench:
    add("--print-needs", action="store_true", help=argparse.SUPPRESS)
    add("--built-library", type=Path, help=argparse.SUPPRESS)
    add("--program", type=Path, help=argparse.SUPPRESS)
    add("--harness", type=Path, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def select(what: list[str], pattern: re.Pattern[str], seed: int) -> dict[str, list[Case]]:
    selected: dict[str, list[Case]] = {}
    for word in dict.fromkeys(member for name in what for member in SETS.get(name, (name,))):
        group, names = (word, names_in(word, seed)) if word in GROUPS else ("named", [word])
        for case in map(Case, names):
            if pattern.search(case.name):
                selected.setdefault(group, []).append(case)
    if not selected:
        raise ValueError(f"no case matches '{pattern.pattern}'")
    return selected


def open_device(kind: str, cases: list[Case], args: argparse.Namespace) -> Device:
    libraries = {OURS: args.library or args.built_library} | ({OTHER: args.against} if args.against else {})
    if kind == "cpu":
        from cpu import Cpu  # only this needs NumPy

        return Cpu(args.harness, libraries, with_peers=args.peers)
    return Gpu(args.program, libraries, cases, args.gpu_peers.pattern, with_python=args.peers and not args.no_python)


def parts(name: str, rows: list[Row]) -> Parts:
    """The whole, and then its parts if it has several."""
    split: Parts = {}
    for row in rows:
        split.setdefault(f"{name}: {part_of(name, Case(row.case))}", []).append(row)
    return {name: rows} | (split if len(split) > 1 else {})


def main() -> int:
    args = arguments()
    selected = select(args.what, args.filter, args.seed)
    kinds = {group: "cpu" if group in CPU_GROUPS or args.cpu else "gpu" for group in selected}
    if args.print_needs:
        print(*kinds.values(), "" if args.library else "library")
        return 0

    args.peers = not (args.no_peers or args.against) and any(group not in SWEEPS for group in selected)
    on_the_gpu = [case for group, cases in selected.items() if kinds[group] == "gpu" for case in cases]
    open_once = cache(lambda kind: open_device(kind, on_the_gpu, args))
    saved, measured = {}, {}
    for group, cases in selected.items():
        device, start = open_once(kinds[group]), time.monotonic()
        rows = measured[group] = [device.measure(case, args.peers and group not in SWEEPS) for case in cases]
        shown = worst_first(rows)[: args.worst] if group in SWEEPS or args.against else rows
        count = f"{len(shown)} of {len(rows)} cases are shown. They took {time.monotonic() - start:.1f} s."
        print(
            f"## {group}", device.machine, table(shown), count, summary(parts(group, rows)), "", sep="\n\n", flush=True
        )
        saved[group] = figures(device.machine, rows)
        if args.json:  # after each group, so that a run which is cut short keeps what it has
            args.json.write_text(json.dumps(saved) + "\n")

    if len(measured) > 1:
        whole = all(group in measured for group in EVERYDAY)
        together = parts("everyday", [row for group in EVERYDAY for row in measured[group]]) if whole else {}
        print("## All groups", summary(measured | together), sep="\n\n")
    return int(any(row.failed for rows in measured.values() for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"bench: {error}")
