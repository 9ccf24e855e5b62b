"""The shipped attention against a bare Python loop, and beside a thread on its core."""

import statistics
import subprocess

from lib.accuracy.bench import ROOT, Bench, keep_to_cores

KERNELS = ROOT / "configs/kernels/llama.py"
CALLS, ROUNDS, PAIRS = 16, 10, 15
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


def measure(bench: Bench, column: str, flags: str = "") -> float:
    own = ["--python", str(bench.python), "--compute", f"py:{KERNELS}:attention"]
    fixed = f"-g 1 --collective none --calls {CALLS} --rounds {ROUNDS} {flags}"
    return float(bench.measure("run", *own, *fixed.split()).rows()[0][column])


def over_bare_loop(bench: Bench, harness_first: bool) -> float:
    def bare() -> float:
        command = [str(bench.python), "-B", "-c", BARE_LOOP, str(KERNELS)]
        return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)

    if harness_first:
        return measure(bench, "compute_us") / bare()
    bare_us = bare()
    return measure(bench, "compute_us") / bare_us


def expect(bench: Bench, what: str, ratios: list[float], target: float, within: float) -> None:
    median = statistics.median(ratios)
    bench.report(
        f"{what} ({target:g}, within {within:.0%})",
        f"{median:.3f} ({min(ratios):.3f}-{max(ratios):.3f}) in {len(ratios)} runs",
        abs(median / target - 1) <= within,
    )


def run(bench: Bench) -> None:
    keep_to_cores(1)
    alone = [over_bare_loop(bench, pair % 2 == 0) for pair in range(PAIRS)]
    expect(bench, "attention alone, over a bare loop", alone, 1, 0.02)
    loaded = [measure(bench, "compute_slowdown", "--load cpu:1") for _ in range(5)]
    expect(bench, "attention beside cpu:1", loaded, 2, 0.15)
