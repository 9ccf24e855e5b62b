"""What the benchmarks share: running the programs, and holding figures to their targets."""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]
ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
PROGRAM = str(BUILD / "overlap-bench")


@dataclass
class Outcome:
    folder: Path
    seconds: float
    peak_mib: float

    def rows(self, name: str = "summary.csv") -> list[Row]:
        with (self.folder / name).open() as file:
            return list(csv.DictReader(file))


def on_link(rate: str) -> list[str]:
    """What to put before a command so that its ranks talk at that rate, if there is one."""
    script = str(ROOT / "scripts/lib/slow_link.sh")
    return ["bash", "-c", 'source "$0"; on_slow_link "$@"', script, rate] if rate else []


def keep_to_cores(count: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


@dataclass
class Bench:
    backend: str
    scratch: Path
    python: str | None = None
    trace: Path | None = None
    missed: bool = False

    def measure(self, command: str, *flags: str, link: str = "", name: str = "") -> Outcome:
        """A run that has a name is made only if an earlier call has not left it."""
        folder = self.scratch / name if name else Path(tempfile.mkdtemp(dir=self.scratch))
        if (folder / "report.html").exists():
            return Outcome(folder, 0, 0)
        if link and subprocess.run([*on_link(link), "true"], check=False).returncode != 0:
            sys.exit("a slow link needs root or user namespaces, and the kernel's sch_tbf")
        shutil.rmtree(folder, ignore_errors=True)
        words = [*on_link(link), PROGRAM, command, "--backend", self.backend, *flags]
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
