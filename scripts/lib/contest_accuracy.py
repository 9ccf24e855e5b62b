"""Counts the verdicts of the runs that scripts/contest-accuracy left in this folder."""

import csv
import statistics
import sys
from pathlib import Path

Run = list[dict[str, str]]


def runs_of(trial: str) -> list[Run]:
    summaries = sorted(Path().glob(f"{trial}-*/summary.csv"))
    return [list(csv.DictReader(path.read_text().splitlines())) for path in summaries]


def worst_over_best(runs: list[Run]) -> str:
    ratios = [max(float(case["over_best"]) for case in run) for run in runs]
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"


def has_loser(run: Run) -> bool:
    return any(case["verdict"] == "slower" for case in run)


def always_picks(trial: str, axis: str, winner: str) -> bool:
    runs = runs_of(trial)
    picks = sum(any(case["pick"] and case[axis] == winner for case in run) for run in runs)
    print(
        f"host, {winner}: picked in {picks} of {len(runs)} runs (all); its rival is slower in "
        f"{sum(map(has_loser, runs))}, and takes {worst_over_best(runs)} as long"
    )
    return picks == len(runs)


def main() -> int:
    picked = [
        always_picks("isa", "env", "ONEDNN_MAX_CPU_ISA=unset"),
        always_picks("progress", "progress", "sleep"),
    ]
    runs = runs_of("unread")
    alarms = sum(map(has_loser, runs))
    print(
        f"host, a variable that nothing reads: a value is slower in {alarms} of {len(runs)} runs "
        f"(at most 1); the worst takes {worst_over_best(runs)} as long as the best"
    )
    return 0 if all(picked) and alarms <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
