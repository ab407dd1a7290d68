"""Times libmatreduce beside the memory's floor and its peers, checks each result, and prints Markdown tables."""

import argparse
import json
import re
import sys
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Protocol

import case as case_names
from case import Case
from gpu import Failure, Gpu
from groups import GROUPS, SWEEPS
from report import OURS, Machine, Row, table, worst_first


class Device(Protocol):
    machine: Machine

    def measure(self, case: Case, with_peers: bool) -> Row: ...


def arguments() -> argparse.Namespace:
    groups = "\n".join(f"  {name:9}{group.__doc__}" for name, group in GROUPS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"groups:\n{groups}\n\n{case_names.__doc__}\nWith MATREDUCE_LOG=1, the tables name the GPU kernels.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("what", nargs="*", default=["core"], help="groups, or names of cases (default: core)")
    parser.add_argument("--filter", type=re.compile, default="", metavar="REGEX", help="only the cases that match")
    parser.add_argument("--no-peers", action="store_true", help="only the floor and libmatreduce, as in the sweeps")
    parser.add_argument("--no-python", action="store_true", help="without PyTorch, JAX and CuPy, which compile slowly")
    parser.add_argument("--cpu", action="store_true", help="run the cases that are named on the CPU")
    parser.add_argument("--worst", type=int, default=40, metavar="N", help="rows of a sweep to print (default: 40)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="where to save all figures")
    # For scripts/bench:
    parser.add_argument("--print-needs", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--library", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--program", type=Path, help=argparse.SUPPRESS)
    return parser.parse_intermixed_args()


def select(what: list[str], pattern: re.Pattern[str]) -> dict[str, list[Case]]:
    selected: dict[str, list[Case]] = {}
    for word in what:
        group, names = (word, GROUPS[word]()) if word in GROUPS else ("named", [word])
        for case in map(Case, names):
            if pattern.search(case.name):
                selected.setdefault(group, []).append(case)
    if not selected:
        raise ValueError(f"no case matches '{pattern.pattern}'")
    return selected


def open_device(kind: str, args: argparse.Namespace) -> Device:
    if kind == "cpu":
        from cpu import Cpu  # only this needs NumPy

        return Cpu(args.library)
    return Gpu(args.program, with_python=not (args.no_peers or args.no_python))


def main() -> int:
    args = arguments()
    selected = select(args.what, args.filter)
    kinds = {group: "cpu" if group == "cpu" or (group == "named" and args.cpu) else "gpu" for group in selected}
    if args.print_needs:
        print(*kinds.values())
        return 0

    open_once = cache(lambda kind: open_device(kind, args))
    saved, failed = {}, False
    for group, cases in selected.items():
        device = open_once(kinds[group])
        rows = [device.measure(case, with_peers=not args.no_peers and group not in SWEEPS) for case in cases]
        text = table(worst_first(rows), args.worst) if group in SWEEPS else table(rows)
        print(f"## {group}\n\n{device.machine}\n\n{text}\n", flush=True)
        failed |= any(OURS in row.failures for row in rows)
        saved[group] = {"machine": asdict(device.machine), "rows": [asdict(row) for row in rows]}
        if args.json:  # after each group, so that a run which is cut short keeps what it has
            args.json.write_text(json.dumps(saved, indent=1) + "\n")
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Failure, OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
