"""Usage: programs.py PAGE.md PREFIX

Builds each C and C++ program of a page against the installed package, and runs it. A program is a block that has a
main function. If a block of text comes next, the program must print that.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
COMPILERS = {"c": [os.environ.get("CC", "cc"), "-std=c99"], "cpp": [os.environ.get("CXX", "c++"), "-std=c++17"]}
PACKAGES = {
    "matreduce": "matreduce",
    "matreduce_opencv": "opencv4",
    "matreduce_eigen": "eigen3",
    "matreduce_mpi": "mpi",
}


def flags_for(source: str) -> list[str]:
    packages = [package for header, package in PACKAGES.items() if f"#include <{header}" in source]
    found = subprocess.run(["pkg-config", "--cflags", "--libs", *packages], stdout=subprocess.PIPE, text=True)
    if found.returncode:
        sys.exit(SKIPPED if len(packages) > 1 else found.returncode)
    return re.sub(r"(^| )-I", " -isystem", found.stdout).split()


def output_of(language: str, source: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"program.{language}").write_text(source)
        build = [*COMPILERS[language], "-Wall", "-Wextra", "-Werror", f"program.{language}", *flags_for(source), "-lm"]
        subprocess.run(build, cwd=folder, check=True)
        return subprocess.check_output(["./a.out"], cwd=folder, text=True)


def main() -> None:
    page, prefix = map(Path, sys.argv[1:])
    libdir = next(prefix.glob("**/libmatreduce.so")).parent
    for variable, folder in {"PKG_CONFIG_PATH": libdir / "pkgconfig", "LD_LIBRARY_PATH": libdir}.items():
        os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))

    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    pairs = zip(blocks, [*blocks[1:], ("", "")], strict=True)
    programs = [(block, following) for block, following in pairs if "int main(" in block[1]]
    if not programs:
        sys.exit(f"{page} has no block with a program")
    for number, ((language, source), (following, expected)) in enumerate(programs, start=1):
        printed = output_of(language, source)
        if following == "text" and printed != expected:
            sys.exit(f"Program {number} of {page} printed\n{printed}instead of\n{expected}")


main()
