"""Runs clang-tidy on the files that a build compiles, but not again on those that have not changed.

What has passed is kept in the user's cache folder, so every checkout shares it.
Usage: tidy.py BUILD_DIR [FILE...]
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "overlap-bench/tidy"
TIDY = [
    "clang-tidy-22",
    "--quiet",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-missing-designated-field-initializers",
]


@functools.cache
def text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def with_headers(source: Path, build: Path) -> list[Path]:
    """The project's own, which are always included by their path from the root or the build."""
    found = [source]
    for path in found:
        for name in re.findall(r'^#include "(.+?)"', text_of(path), re.MULTILINE):
            header = ROOT / name if (ROOT / name).exists() else build / "generated" / name
            if header not in found:
                found.append(header)
    return found


def sources_in(compiled: Path) -> list[Path]:
    """A layer is compiled as one file. Checked alone, each of its own must have its includes."""
    if compiled.parent.name != "Unity":
        return [compiled.resolve()]
    names = re.findall(r'^#include "(.+?)"', text_of(compiled), re.MULTILINE)
    return [Path(name).resolve() for name in names]


def flags_of(command: str) -> list[str]:
    """Without GCC's precompiled header, which clang cannot read and which hides a lost include."""
    return shlex.split(
        re.sub(r"^\S+| -Winvalid-pch| -include .*?cmake_pch.hxx\S*| -o .*", "", command)
    )


def passes(build: Path, settings: str, source: Path, command: str) -> bool:
    flags = flags_of(command)
    placeless = [flag.replace(str(ROOT), "") for flag in flags]
    inputs = [settings, *placeless, *map(text_of, with_headers(source, build))]
    stamp = PASSED / hashlib.sha256("\0".join(inputs).encode()).hexdigest()
    if not stamp.exists() and subprocess.call([*TIDY, source, "--", *flags]) == 0:
        PASSED.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    return stamp.exists()


def main() -> int:
    build, *chosen = (Path(argument).resolve() for argument in sys.argv[1:])
    version = subprocess.check_output([TIDY[0], "--version"], text=True)
    settings = "\0".join([*TIDY, version, text_of(ROOT / ".clang-tidy")])
    commands = {
        source: entry["command"]
        for entry in json.loads(text_of(build / "compile_commands.json"))
        for source in sources_in(Path(entry["file"]))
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
