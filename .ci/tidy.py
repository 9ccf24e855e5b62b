"""Runs clang-tidy on the files that a build compiles, but not again on those that have not changed.

Usage: tidy.py BUILD_DIR [FILE...]
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = [
    "clang-tidy-22",
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-missing-designated-field-initializers",
]


@functools.cache
def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def with_headers(source: Path) -> list[Path]:
    """The project's own, which are always included by their path from the root."""
    found = [source]
    for path in found:
        for name in re.findall(r'^#include "(.+?)"', text_of(path), re.MULTILINE):
            if ROOT / name not in found:
                found.append(ROOT / name)
    return found


def passes(build: Path, settings: str, source: Path, command: str) -> bool:
    inputs = [settings, command, *map(text_of, with_headers(source))]
    stamp = build / "tidy-passed" / hashlib.sha256("\0".join(inputs).encode()).hexdigest()
    if not stamp.exists() and subprocess.call([*TIDY, "-p", build, source]) == 0:
        stamp.parent.mkdir(exist_ok=True)
        stamp.touch()
    return stamp.exists()


def main() -> int:
    build, *chosen = (Path(argument).resolve() for argument in sys.argv[1:])
    version = subprocess.check_output([TIDY[0], "--version"], text=True)
    settings = "\0".join([*TIDY, version, text_of(ROOT / ".clang-tidy")])
    commands = {
        Path(entry["file"]).resolve(): entry["command"]
        for entry in json.loads(text_of(build / "compile_commands.json"))
    }
    # nvcc's files are beyond clang, and hold only the kernels.
    sources = chosen or [
        path for path in commands if path.suffix == ".cpp" and build not in path.parents
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(
            pool.map(lambda path: passes(build, settings, path, commands[path]), sources)
        )
    print(f"clang-tidy passed {sum(results)} of {len(results)} files.")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
