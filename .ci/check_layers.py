"""Keeps what the link graph cannot: where a library's headers appear, and who prints.

Takes the source files.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

NVIDIA_HEADER = re.compile(r"^(cuda|cudnn|cublas|nccl|nvtx)|/cuda[/.]")
MPI_HEADER = re.compile(r"^mpi\.h$|/mpi_check\.hpp$")
PRINTING = re.compile(r"\b(std::(cout|cerr|clog)|stdout|stderr)\b|\b(fmt::print|f?printf|puts)\(")


def problems(path: str) -> Iterator[str]:
    text = Path(path).read_text(encoding="utf-8")
    for header in re.findall(r'^#include [<"](.+?)[>"]', text, re.MULTILINE):
        if NVIDIA_HEADER.search(header) and not re.search(r"/cuda[/.]", path):
            yield f"{header} belongs in a cuda.cpp or a cuda/ folder"
        if MPI_HEADER.search(header) and not re.match("harness/(ranks|backend/host)/", path):
            yield f"{header} belongs in ranks/ or backend/host/"
    if PRINTING.search(text) and not path.startswith(("bench/", "harness/output/")):
        yield "only output/ and bench/ print"


def main() -> int:
    found = [f"{path}: {problem}" for path in sys.argv[1:] for problem in problems(path)]
    print(*found or ["The layers hold."], sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
