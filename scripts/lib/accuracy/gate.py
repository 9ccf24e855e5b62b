"""Trials of the gate, which follow the recipe of docs/gate.md with default flags.

There are two cases of a GEMM beside shared-memory all-reduces. The load is a process on each core
that spins for a third of the time. The regressions are in compute, in the link or in both, and are
gated on times or on ratios, against one baseline or three. Under load, half have baselines that
were recorded under it too.
"""

import contextlib
import csv
import itertools
import json
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from lib.accuracy.bench import PROGRAM, Bench

CONFIG = """backend = "host"
launches = "auto"
rounds = 12
compute = "gemm:384x384x384:fp32"
size = ["1M", "4M"]
total = "8M"
calls = 8
"""
RATIOS = ["--metric", "compute_slowdown,speedup"]


@dataclass
class Trial:
    status: int
    seconds: float
    launches: int
    output: str


def spin_on_and_off(cpu: int) -> None:
    os.sched_setaffinity(0, {cpu})
    lengths = random.Random()
    while True:
        end = time.monotonic() + lengths.uniform(0.5, 8)
        while time.monotonic() < end:
            pass
        time.sleep(lengths.uniform(0.5, 8) * 2)


@contextlib.contextmanager
def load(wanted: bool) -> Iterator[None]:
    """A process on each core spins for a third of the time, in spells of up to 8 s."""
    cpus = os.sched_getaffinity(0) if wanted else set()
    spinners = [multiprocessing.Process(target=spin_on_and_off, args=(cpu,)) for cpu in cpus]
    for spinner in spinners:
        spinner.start()
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()


def trial(name: str, flags: list[str], slow: str = "") -> Trial:
    record = Path(f"{name}.json")
    if not record.exists():
        shutil.rmtree(name, ignore_errors=True)
        planted = {"LD_PRELOAD": str(Path("slow_down.so").resolve()), "SLOW_DOWN": slow}
        started = time.monotonic()
        done = subprocess.run(
            [PROGRAM, "run", "gate.toml", "-o", name, *flags],
            env=os.environ | (planted if slow else {}),
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in (0, 1, 2):
            sys.exit(done.stderr)
        seconds = time.monotonic() - started
        cases = csv.DictReader(Path(name, "summary.csv").read_text().splitlines())
        launches = max(int(case["launches"]) for case in cases)
        found = Trial(done.returncode, seconds, launches, done.stderr + done.stdout)
        record.write_text(json.dumps(asdict(found)))
    return Trial(**json.loads(record.read_text()))


def gate(name: str, baselines: list[str], flags: list[str], slow: str = "") -> Trial:
    for baseline in baselines:
        trial(baseline, [])
    return trial(name, [*flags, "--format", "json", "--baseline", *baselines], slow)


def exits(trials: list[Trial], status: int) -> int:
    return sum(each.status == status for each in trials)


def tally(trials: list[Trial]) -> str:
    seconds = [each.seconds for each in trials]
    return (
        f"exit 0, 1, 2 in {exits(trials, 0)}, {exits(trials, 1)}, {exits(trials, 2)}; "
        f"{statistics.median(seconds):.0f} s ({min(seconds):.0f}-{max(seconds):.0f})"
    )


def unchanged(loaded: bool) -> list[Trial]:
    """Each of four baselines, recorded on the idle machine, serves ten trials."""
    with load(loaded):
        return [
            gate(f"same-{'loaded' if loaded else 'idle'}-{n}", [f"base-{n // 10}"], [])
            for n in range(40)
        ]


def regressions(loaded: bool) -> list[Trial]:
    """Under load, half of the trials have baselines that were recorded under it too."""
    kinds = itertools.product(("compute", "link", "compute,link"), (1, 3), ([], RATIOS), (0, 1))
    trials = []
    with load(loaded):
        for n, (slow, count, flags, repeat) in enumerate(kinds):
            pool = [f"base-loaded-{i}" for i in range(3)]
            if not (loaded and repeat):
                pool = [f"base-{i}" for i in range(4)]
            baselines = random.Random(n).sample(pool, count)
            name = f"slow-{'loaded' if loaded else 'idle'}-{n}"
            trials.append(gate(name, baselines, flags, slow))
    return trials


def run(bench: Bench) -> None:
    before = Path.cwd()
    os.chdir(bench.scratch)
    source = Path(__file__).with_name("slow_down.c")
    flags = ["-O2", "-shared", "-fPIC", "-Wl,--as-needed", "-o", "slow_down.so"]
    subprocess.run(["mpicc", str(source), *flags], check=True)
    run_trials(bench)
    os.chdir(before)


def run_trials(bench: Bench) -> None:
    Path("gate.toml").write_text(CONFIG)
    idle = unchanged(loaded=False)
    holds = exits(idle, 0) >= 37 and exits(idle, 1) <= 1
    bench.report("unchanged, idle (37 or more pass, 1 or none fails)", tally(idle), holds)
    idle = regressions(loaded=False)
    holds = exits(idle, 0) == 0 and exits(idle, 1) >= 0.95 * len(idle)
    bench.report("1.5 times slower, idle (none passes, 95% fail)", tally(idle), holds)
    busy = unchanged(loaded=True)
    bench.report("unchanged, loaded (2 or fewer fail)", tally(busy), exits(busy, 1) <= 2)
    busy = regressions(loaded=True)
    bench.report("1.5 times slower, loaded (none passes)", tally(busy), exits(busy, 0) == 0)
    minutes = sum(json.loads(each.read_text())["seconds"] for each in Path().glob("*.json")) / 60
    bench.report("all trials and baselines (under an hour)", f"{minutes:.0f} min", minutes < 60)
