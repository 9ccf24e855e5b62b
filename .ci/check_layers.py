"""Keeps includes pointing one way, as docs/architecture.md describes. Takes the source files."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MAY_INCLUDE: dict[str, set[str]] = {
    "core": set(),
    "config": {"core", "fusion"},
    "analysis": {"core"},
    "ranks": {"core"},
    "backend": {"core", "ranks"},
    "fusion": {"core", "analysis"},
    "import": {"core", "analysis"},
    "measure": {"core", "analysis", "fusion", "ranks", "backend"},
    "results": {"core", "analysis", "fusion"},
    "report": {"core", "analysis", "fusion", "import", "results"},
    "kernels": {"core", "backend"},
}
NVIDIA_HEADER = re.compile(r"^(cuda|cudnn|cublas|nccl|nvtx)|/cuda/")
MPI_HEADER = re.compile(r"^mpi\.h$|/mpi_check\.hpp$")
PRINTING = re.compile(r"\b(std::(cout|cerr|clog)|stdout|stderr)\b|\b(fmt::print|f?printf|puts)\(")


def layer_of(path: str) -> str:
    first, second = Path(path).parts[:2]
    return second if first == "harness" else first


def problems(path: str) -> Iterator[str]:
    text = Path(path).read_text(encoding="utf-8")
    layer = layer_of(path)
    for quote, header in re.findall(r'^#include ([<"])(.+?)[>"]', text, re.MULTILINE):
        if (
            quote == '"'
            and layer != "bench"
            and layer_of(header) not in {layer, *MAY_INCLUDE[layer]}
        ):
            yield f"{layer} may not include {header}"
        if NVIDIA_HEADER.search(header) and "/cuda/" not in path:
            yield f"{header} belongs in a cuda/ folder"
        if MPI_HEADER.search(header) and layer != "ranks" and "/backend/host/" not in path:
            yield f"{header} belongs in ranks/ or backend/host/"
    if layer not in {"bench", "report"} and PRINTING.search(text):
        yield "only report/ and bench/ print"


def main() -> int:
    found = [f"{path}: {problem}" for path in sys.argv[1:] for problem in problems(path)]
    print(*found or ["The layers hold."], sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
