"""Calibrates `predict` on a slow link of one rate, predicts three others, and measures those."""

import csv
import subprocess

from lib.accuracy.bench import PROGRAM, Bench, Outcome, Row

CALIBRATED = "2gbit"
MEASURE = ["--ranks", "2", "--progress", "sleep", "--rounds", "15"]
CANDIDATES = ["--model", "small", "--policy", "ddp", "--bucket", "256K,1M,4M"]
MOST_ERROR = 0.1


def setting_of(row: Row) -> str:
    return "serial" if row["policy"] == "serial" else f"{row['policy']} {row['bucket']}"


def run(bench: Bench) -> None:
    def tune_at(rate: str) -> Outcome:
        return bench.measure("tune", *MEASURE, *CANDIDATES, "--exhaustive", link=rate)

    curve = ["--compute", "none", "--size", "16K..8M", "--total", "8M"]
    link = bench.measure("run", *MEASURE, *curve, link=CALIBRATED).folder
    basis = [
        "--link",
        str(link),
        "--profile",
        str(tune_at(CALIBRATED).folder),
        "--nominal",
        CALIBRATED,
    ]
    for rate in ("1gbit", "4gbit", "8gbit"):
        command = [PROGRAM, "predict", *CANDIDATES, *basis, "--bandwidth", rate, "--format", "csv"]
        table = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        predicted = [
            row for row in csv.DictReader(table.splitlines()) if row["bandwidth_gbit_per_s"]
        ]
        measured = {
            setting_of(row): float(row["step_us"]) for row in tune_at(rate).rows("finalists.csv")
        }
        if not predicted:
            bench.report(rate, "nothing was predicted", False)
        for row in predicted:
            step_us = measured[setting_of(row)]
            error, without = (
                float(row[name]) / step_us - 1 for name in ("step_us", "contention_free_us")
            )
            bench.report(
                f"{rate}, {setting_of(row)}: the error of a {step_us / 1000:.1f} ms step",
                f"{error:+.1%}, and {without:+.1%} without contention",
                abs(error) <= MOST_ERROR,
            )
