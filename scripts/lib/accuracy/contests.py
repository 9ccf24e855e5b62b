"""Whether planted winners are picked, and how often a variable that nothing reads gets a loser."""

import statistics

from lib.accuracy.bench import Bench, Row

Run = list[Row]
RUNS = 20


def runs_of(bench: Bench, trial: str, flags: str, link: str = "") -> list[Run]:
    return [
        bench.measure(
            "run", "-g", "2", "--seed", str(seed), *flags.split(), link=link, name=f"{trial}-{seed}"
        ).rows()
        for seed in range(1, RUNS + 1)
    ]


def worst_over_best(runs: list[Run]) -> str:
    ratios = [max(float(case["over_best"]) for case in run) for run in runs]
    return (
        f"the slowest takes {statistics.median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"
    )


def expect_pick(bench: Bench, runs: list[Run], axis: str, winner: str) -> None:
    picks = sum(any(case["pick"] and case[axis] == winner for case in run) for run in runs)
    bench.report(
        f"{winner} is picked (always)", f"{picks} of {RUNS}; {worst_over_best(runs)}", picks == RUNS
    )


def run(bench: Bench) -> None:
    isa = "--compute gemm:512x512x512:fp32 --collective none --env ONEDNN_MAX_CPU_ISA=SSE41,unset"
    expect_pick(bench, runs_of(bench, "isa", isa), "env", "ONEDNN_MAX_CPU_ISA=unset")
    # With 64 calls, compute lasts as long as the link takes, which is when spinning costs most.
    progress = (
        "--compute gemm:384x384x384:fp32 --calls 64 --size 1M --total 8M --progress spin,sleep"
    )
    expect_pick(bench, runs_of(bench, "progress", progress, "2gbit"), "progress", "sleep")
    # A shared-memory all-reduce is what differs most between launches.
    unread = "--compute none --size 1M --total 4M --env NCCL_NOBODY_READS_THIS=1,2,3,unset"
    runs = runs_of(bench, "unread", unread)
    alarms = sum(any(case["verdict"] == "slower" for case in each) for each in runs)
    bench.report(
        "a variable that nothing reads has a loser (at most once)",
        f"{alarms} of {RUNS}; {worst_over_best(runs)}",
        alarms <= 1,
    )
