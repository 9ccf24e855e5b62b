"""What the benchmarks share: running the programs, and holding figures to their targets."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]


@dataclass
class Outcome:
    folder: Path
    seconds: float
    peak_mib: float

    def rows(self, name: str = "summary.csv") -> list[Row]:
        with (self.folder / name).open() as file:
            return list(csv.DictReader(file))


class Bench:
    def __init__(self, build: Path, backend: str) -> None:
        self.build = build
        self.backend = backend
        self.missed = False
        self._scratch = tempfile.TemporaryDirectory()
        self.scratch = Path(self._scratch.name)

    def measure(self, command: str, *flags: str) -> Outcome:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        words = [str(self.build / "overlap-bench"), command, "--backend", self.backend, *flags]
        started = time.monotonic()
        with tempfile.TemporaryFile("w+") as log:
            process = subprocess.Popen([*words, "-o", str(folder)], stdout=log, stderr=log)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode != 0:
                log.seek(0)
                sys.exit(log.read())
        return Outcome(folder, time.monotonic() - started, usage.ru_maxrss / 1024)

    def report(self, what: str, figure: str, holds: bool | None = None) -> None:
        """`holds` is None for a figure that has no target."""
        self.missed |= holds is False
        verdict = "" if holds is None else "holds" if holds else "MISSED"
        print(f"{self.backend}  {what:<58} {figure}  {verdict}", flush=True)


def median_and_interval(values: list[float]) -> tuple[float, float, float]:
    """The interval is 95%, from order statistics."""
    ordered = sorted(values)
    count = len(ordered)
    rank = max(0, int((count - 1.96 * count**0.5) / 2) - 1)
    return (ordered[(count - 1) // 2] + ordered[count // 2]) / 2, ordered[rank], ordered[-1 - rank]


def format_ratio(values: list[float]) -> str:
    return "{:.3f} ({:.3f}-{:.3f})".format(*median_and_interval(values))
