"""The work of scripts/python-accuracy: PROGRAM KERNELS PAIRS. Everything runs on one core."""

import csv
import os
import statistics
import subprocess
import sys
import tempfile

CALLS, ROUNDS = 16, 10
BARE_LOOP = f"""
import runpy, statistics, sys, time
call = runpy.run_path(sys.argv[1])["attention"]("cpu")
times = []
for _ in range({4 * ROUNDS}):
    call()
    began = time.perf_counter()
    for _ in range({CALLS}):
        call()
    times.append(time.perf_counter() - began)
print(1e6 * statistics.median(times))
"""


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def measure(program: str, kernels: str, column: str, flags: str = "") -> float:
    fixed = f"--backend host -g 1 --collective none --calls {CALLS} --rounds {ROUNDS} --format csv"
    with tempfile.TemporaryDirectory() as folder:
        own = ("--python", sys.executable, "--compute", f"py:{kernels}:attention", "-o", folder)
        table = output_of(program, "run", *own, *fixed.split(), *flags.split())
    return float(next(csv.DictReader(table.splitlines()))[column])


def over_bare_loop(program: str, kernels: str, harness_first: bool) -> float:
    def bare() -> float:
        return float(output_of(sys.executable, "-B", "-c", BARE_LOOP, kernels))

    if harness_first:
        return measure(program, kernels, "compute_us") / bare()
    bare_us = bare()
    return measure(program, kernels, "compute_us") / bare_us


def holds(label: str, ratios: list[float], target: float, within: float) -> bool:
    median = statistics.median(ratios)
    met = abs(median / target - 1) <= within
    print(
        f"host  {label:<26} {median:.3f} ({min(ratios):.3f}-{max(ratios):.3f})"
        f" in {len(ratios)} runs; target {target:g} within {within:.0%}{'' if met else '  MISSED'}"
    )
    return met


def main(program: str, kernels: str, pairs: str) -> int:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    alone = [over_bare_loop(program, kernels, pair % 2 == 0) for pair in range(int(pairs))]
    loaded = [measure(program, kernels, "compute_slowdown", "--load cpu:1") for _ in range(5)]
    met = [holds("alone, over a bare loop", alone, 1, 0.02), holds("beside cpu:1", loaded, 2, 0.15)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
