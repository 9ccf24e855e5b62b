"""The result folder, and what survives a run that is cut short."""

import json
import os
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import GEMM, HANG_S, PROGRAM, environment, execute, host, rows, workers_in

SWEEP = f"--compute {GEMM} --size 1K,4K --total 8K --calls 4"
COLUMNS = """case backend ranks compute collective size_bytes total_bytes calls load status reason
rounds compute_us comm_us serial_us overlap_us compute_lost_us coverage hidden algbw_gb_per_s
busbw_gb_per_s compute_slowdown compute_slowdown_lo compute_slowdown_hi comm_slowdown
comm_slowdown_lo comm_slowdown_hi speedup speedup_lo speedup_hi"""


def test_the_folder_agrees_with_itself():
    secrets = {"DEPLOY_TOKEN": "hush", "NCCL_PLUGIN_TOKEN": "hush", "NCCL_ALGO": "Ring"}
    result = host(SWEEP, "--rounds 11 -o deep/out", env=secrets)
    folder = Path("deep/out")
    files = {path.name: path.read_text() for path in folder.iterdir()}
    assert sorted(files) == [
        "benchmark.json",
        "manifest.json",
        "report.html",
        "samples.csv",
        "summary.csv",
        "timelines.csv",
    ]
    assert files["summary.csv"] == result.stdout
    assert not any("hush" in text for text in files.values())
    manifest = json.loads(files["manifest.json"])
    assert (manifest["format_version"], manifest["backend"]) == (1, "host")
    assert manifest["machine"][1]["environment"]["NCCL_ALGO"] == "Ring"

    benchmarks = json.loads(files["benchmark.json"])["benchmarks"]
    for case in rows(result):
        assert set(COLUMNS.split()) <= set(case)
        samples = [row for row in rows(folder / "samples.csv") if row["case"] == case["case"]]
        by_round = list(zip(samples[::2], samples[1::2], strict=True))
        serial, overlap = (
            [max(float(a[arm]), float(b[arm])) for a, b in by_round]
            for arm in ("serial_us", "overlap_us")
        )
        speedups = sorted(s / t for s, t in zip(serial, overlap, strict=True))
        assert float(case["overlap_us"]) == pytest.approx(statistics.median(overlap), abs=1e-3)
        assert [float(case["speedup" + end]) for end in ("_lo", "", "_hi")] == pytest.approx(
            [speedups[1], speedups[5], speedups[9]], abs=1e-4
        )
        runs = [run for run in benchmarks if run["name"] == case["case"] + "/manual_time"]
        assert [run["real_time"] for run in runs] == pytest.approx(overlap)
        assert sorted(run["speedup"] for run in runs) == pytest.approx(speedups)


def test_compare_py_pairs_runs_with_different_round_counts():
    compare = Path("/usr/share/benchmark/compare.py")
    if (
        not compare.exists()
        or execute(sys.executable, "-c", "import scipy", status=None).returncode
    ):
        pytest.skip("Google Benchmark's compare.py or SciPy is not installed")
    host(SWEEP, "--rounds 10 -o a")
    host(SWEEP, "--rounds 12 -o b")
    report = execute(sys.executable, compare, "benchmarks", "a/benchmark.json", "b/benchmark.json")
    assert report.stdout.count("U Test, Repetitions: 10 vs 12") == 2


def test_a_sweep_of_skips_still_has_readable_files():
    host(SWEEP, "-g 1 -o out")
    assert json.loads(Path("out/benchmark.json").read_text())["benchmarks"] == []


def test_resume_measures_only_what_is_missing():
    sweep = "--compute gemm:96x96x96:fp32 --size 1K --release paced,at-once --rounds 1 -o out"
    host(sweep)
    summary = Path("out/summary.csv")
    header, first, _ = summary.read_text().splitlines(keepends=True)
    summary.write_text(header + first)
    manifest = json.loads(Path("out/manifest.json").read_text())
    manifest["pilot_calls"] = dict.fromkeys(manifest["pilot_calls"], 3)
    Path("out/manifest.json").write_text(json.dumps(manifest))

    assert "already holds a run" in host(sweep, status=2).stderr
    assert "other cases" in host(sweep, "--size 2K --resume", status=2).stderr
    assert "with 2 ranks" in host(sweep, "-g 3 --resume", status=2).stderr
    assert summary.read_text() == header + first

    result = host(sweep, "--resume")
    assert result.stdout.startswith(header + first)
    assert rows(result)[1]["calls"] == "3"
    assert len(rows(Path("out/samples.csv"))) == 4
    assert host(sweep, "--resume").stdout == result.stdout


@pytest.mark.parametrize(
    ("victim", "how", "message"),
    [
        ("front", signal.SIGINT, "ended by signal 2"),
        ("front", signal.SIGTERM, "ended by signal 15"),
        ("rank", signal.SIGKILL, "results are in out"),
    ],
)
def test_an_ended_run_keeps_its_finished_cases(victim, how, message):
    # The first case is skipped at once, and the second would run for hours.
    sweep = f"--compute {GEMM} --size 1K --load sm:1,none --calls 65536 --rounds 100000 -o out"
    command = [PROGRAM, "run", "--backend=host", *sweep.split()]
    summary = Path("out/summary.csv")
    with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE, text=True) as run:
        try:
            while run.poll() is None and not (summary.exists() and rows(summary)):
                time.sleep(0.02)
            os.kill(run.pid if victim == "front" else workers_in(Path.cwd())[-1], how)
            errors = run.communicate(timeout=HANG_S)[1]
        finally:
            run.kill()
    assert run.returncode == 3
    assert message in errors
    assert "cases saved: 1 of 2" in errors
    assert "--resume" in errors
