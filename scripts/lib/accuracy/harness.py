"""How truly the harness times, and how often its verdicts are wrong.

The bare loops are Google Benchmark programs, in which each repetition times the loop and the
harness on the same tensors, in alternating order. An unchanged case is 20 calls of a small
GEMM, with `--budget 500ms`. For `detection`, one of them runs twice in the overlapped run.
The known answers use `--cache cold`: a warm cache is lost in each wait for the core, and NHWC batch
norm then read 5.0-5.5 beside three spinning threads, where 4 is expected.
"""

import json
import os
import subprocess
import sys

from lib.accuracy.bench import (
    BUILD,
    Bench,
    Outcome,
    format_ratio,
    keep_to_cores,
    median_and_interval,
)

KERNELS = {
    "host": ["bn-bwd:8x64x56x56:nhwc:fp32", "bn-bwd:8x64x56x56:nchw:fp32", "gemm:384x384x384:fp32"],
    "cuda": [
        "bn-bwd:64x256x56x56:nhwc:fp16",
        "bn-bwd:64x256x56x56:nchw:fp16",
        "gemm:4096x4096x4096:fp16",
    ],
}
SMALL_GEMM = {"host": "gemm:256x256x256:fp32", "cuda": "gemm:2048x2048x4096:fp16"}
NEIGHBOUR = """
import random, time
while True:
    end = time.monotonic() + random.uniform(0.05, 0.5)
    while time.monotonic() < end: pass
    time.sleep(random.uniform(0.05, 0.5))
"""


def bare_runs(bench: Bench, words: str, repetitions: int, ranks: int = 1) -> list[dict[str, float]]:
    program = str(BUILD / f"overlap-bench-bare-{bench.backend}")
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    flags = [f"--benchmark_repetitions={repetitions}", "--benchmark_format=json"]
    as_root = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_plm_rsh_agent": "false",
    }
    unbound = {
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    output = subprocess.check_output(
        [*launcher, program, *words.split(), *flags], env=os.environ | as_root | unbound
    )
    return [run for run in json.loads(output)["benchmarks"] if run["run_type"] == "iteration"]


def against_bare_loop(bench: Bench, words: str, ranks: int, limit: float | None) -> None:
    ratios = [run["ratio"] for run in bare_runs(bench, words, 100, ranks)]
    holds = None if limit is None else abs(median_and_interval(ratios)[0] - 1) <= limit
    bench.report(f"{words}, over a bare loop", format_ratio(ratios), holds)


def solo(bench: Bench) -> None:
    for kernel in KERNELS[bench.backend]:
        against_bare_loop(bench, f"solo {kernel} 32", 1, 0.02)


def all_reduce(bench: Bench) -> None:
    probe = bench.measure("run", "--compute", "none", "--size", "1M", "--rounds", "1").rows()[0]
    if probe["status"] != "ok":
        bench.report("all-reduce", "skipped: " + probe["reason"])
        return
    for size in ("1M", "4M", "16M"):
        against_bare_loop(bench, f"all-reduce {size} spin", int(probe["ranks"]), 0.05)
        if bench.backend == "host":
            against_bare_loop(bench, f"all-reduce {size} sleep", int(probe["ranks"]), None)


def controls(bench: Bench, count: int, *flags: str) -> Outcome:
    """Each case is a series of its own, and so stops by itself."""
    totals = ",".join(f"{kibibytes}K" for kibibytes in range(1024, 1024 + count))
    kernel = SMALL_GEMM[bench.backend]
    return bench.measure(
        "run",
        "--compute",
        kernel,
        "--collective",
        "none",
        "--size",
        "1K",
        "--total",
        totals,
        *flags,
    )


def count_alarms(bench: Bench, what: str) -> None:
    rows = controls(bench, 200, "--calls", "20", "--budget", "500ms").rows()
    for figure in ("compute_slowdown", "speedup"):
        alarms = sum(row[f"{figure}_verdict"] in ("slower", "faster") for row in rows)
        bench.report(
            f"A/A cases whose {figure} is called, {what}",
            f"{alarms} of {len(rows)}",
            alarms <= 0.04 * len(rows),
        )


def alarms(bench: Bench) -> None:
    count_alarms(bench, "idle")
    neighbours = [
        subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) for _ in os.sched_getaffinity(0)
    ]
    try:
        count_alarms(bench, "loaded on and off")
    finally:
        for process in neighbours:
            process.kill()


def detection(bench: Bench) -> None:
    cases = bare_runs(
        bench,
        f"more-work {SMALL_GEMM[bench.backend]} 5s",
        60,
        2 if bench.backend == "host" else 1,
    )
    found = sum(case["detected"] for case in cases)
    ratio = format_ratio([case["ratio"] for case in cases])
    figure = f"{found:.0f} of {len(cases)}, measured as {ratio}"
    bench.report("cases in which 5% more work is called slower", figure, found >= 0.95 * len(cases))


def efficiency(bench: Bench) -> None:
    outcome = bench.measure("run", "quick")
    longest: dict[tuple[str, str], float] = {}
    for row in outcome.rows("samples.csv"):
        arms = ["compute_us", "comm_us", "serial_us", "overlap_us"]
        if row["stamped_overlap_us"]:  # these three ran a second time, with stamps
            arms += ["compute_us", "comm_us", "stamped_overlap_us"]
        key = row["case"], row["round"]
        longest[key] = max(longest.get(key, 0), sum(float(row[arm] or 0) for arm in arms))
    share = sum(longest.values()) / 1e6 / outcome.seconds
    bench.report(
        "wall time of quick.toml in measured arms",
        f"{share:.0%} of {outcome.seconds:.0f} s",
        share >= 0.8,
    )


def scaling(bench: Bench) -> None:
    one, few, many = (
        controls(bench, count, "--calls", "1", "--rounds", "10") for count in (1, 100, 1000)
    )
    costs = [(each.seconds - one.seconds) / (len(each.rows()) - 1) * 1000 for each in (few, many)]
    bench.report(
        "time a case, at 100 and 1,000 cases",
        "{:.1f} and {:.1f} ms".format(*costs),
        costs[1] <= 1.25 * costs[0],
    )
    sizes = [(each.peak_mib - one.peak_mib) / (len(each.rows()) - 1) * 1024 for each in (few, many)]
    bench.report(
        "memory a case, at 100 and 1,000 cases",
        "{:.0f} and {:.0f} KiB".format(*sizes),
        sizes[1] <= 1.25 * sizes[0],
    )


def explain(bench: Bench) -> None:
    if bench.backend != "host":
        return
    keep_to_cores(2)  # a core for each rank, and none to spare
    flags = [
        "--compute",
        "gemm:192x192x192:fp32",
        "--size",
        "4M",
        "--total",
        "32M",
        "--budget",
        "1s",
    ]
    runs = [
        {
            row["cause"]: row["verdict"]
            for row in bench.measure("explain", *flags).rows("causes.csv")
        }
        for _ in range(10)
    ]
    for cause in ("cpu", "memory", "control"):
        whole, part = (
            sum(run[cause] == verdict for run in runs) for verdict in ("reproduces", "partly")
        )
        bench.report(
            f"runs of explain that blame {cause}",
            f"{whole} of 10, and {part} in part",
            whole >= 9 if cause == "cpu" else None,
        )


def known_answers(bench: Bench) -> None:
    def expect(beside: str, flags: str, least: float, most: float) -> None:
        kernels = ",".join(KERNELS["host"])
        for case in bench.measure(
            "run", "--rounds", "20", "--compute", kernels, *flags.split()
        ).rows():
            median, low, high = (
                float(case["compute_slowdown" + end]) for end in ("", "_lo", "_hi")
            )
            bench.report(
                f"{case['compute']} beside {beside}",
                f"{median:.2f} ({low:.2f}-{high:.2f}), expected {least} to {most}",
                least <= median <= most,
            )

    expect("nothing", "-g 2 --collective none", 0.95, 1.05)
    expect("an all-reduce", "-g 2 --size 4M", 1.1, 100)
    # A cold cache, since the known answer is a share of the core alone. Warm tensors also lose
    # their place in a shared last-level cache while the thread waits its turn.
    keep_to_cores(1)
    expect("cpu:1", "-g 1 --collective none --cache cold --load cpu:1", 1.7, 2.3)
    expect("cpu:3", "-g 1 --collective none --cache cold --load cpu:3", 3.4, 4.6)
