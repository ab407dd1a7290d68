"""Compares the ABI of matreduce.h with abi.txt: constants, types, the layout of structs, and functions.

After an addition, `python3 tests/package/abi.py --record` rewrites abi.txt. It refuses to drop or change a line, other
than that of a reserved field, since that would break the programs that were built with an earlier header.
"""

import difflib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

RECORD = Path(__file__).with_name("abi.txt")
HEADER = Path(__file__).parents[2] / "include/matreduce.h"
DECLARATION = r"(.+?) ?(\w+)(\[\d+\])?"  # a type, a name and perhaps a length


def printf_arguments(header: str) -> Iterator[str]:
    """One for each line of the record. The header is cbindgen's, and so regular enough for patterns."""
    header = re.sub(r"/\*.*?\*/|//[^\n]*", "", header, flags=re.DOTALL)
    for name in re.findall(r"#define (\w+) \S", header):
        yield f'"constant {name}: %lld\\n", (long long){name}'
    code = " ".join(re.sub(r"#.*", "", header).split())
    for kind, name in re.findall(r"typedef (\w+) (\w+);", code):
        yield f'"type {name}: {kind}\\n"'
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code):
        yield f'"struct {name}: %zu bytes, aligned to %zu\\n", sizeof({name}), _Alignof({name})'
        for kind, field, length in re.findall(f" {DECLARATION};", body):
            yield f'"field {name}.{field}: {kind}{length} at %zu\\n", offsetof({name}, {field})'
    for result, name, parameters in re.findall(r"(\w[\w *]*?) ?(matreduce_\w+)\((.*?)\);", code):
        kinds = [re.sub(r"^struct |(?<=[ *])\w+$", "", parameter).strip() for parameter in parameters.split(", ")]
        yield f'"function {name}: {result} ({", ".join(kinds).replace("struct ", "")})\\n"'


def describe() -> list[str]:
    calls = "".join(f"printf({arguments});\n" for arguments in printf_arguments(HEADER.read_text()))
    source = f'#include "{HEADER}"\n#include <stdio.h>\nint main(void) {{\n{calls}}}\n'
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "abi")
        subprocess.run([os.environ.get("CC", "cc"), "-xc", "-", "-o", program], input=source, text=True, check=True)
        return subprocess.check_output([program], text=True).splitlines(keepends=True)


def main() -> None:
    recorded, found = RECORD.read_text().splitlines(keepends=True), describe()
    sys.stdout.writelines(difflib.unified_diff(recorded, found, RECORD.name, HEADER.name, n=0))
    if any(line not in found and ".reserved" not in line for line in recorded):
        sys.exit("The lines marked - are gone: this change breaks the ABI.")
    if sys.argv[1:] == ["--record"]:
        RECORD.write_text("".join(found))
    elif found != recorded:
        sys.exit("The ABI has grown. If that is meant, run: python3 tests/package/abi.py --record")


main()
