"""`explain`, `tune` and their kernels on real cores. Only what no timing can change is asserted."""

import json
import os
from pathlib import Path

import pytest

from harness import GEMM, PROGRAM, bench, column, execute, host, rows


def test_explain_runs_the_loads_that_a_cpu_has():
    flags = f"--compute {GEMM} --size 64K --total 256K --calls 8 --rounds 2 --format csv -o out"
    causes = {row["cause"]: row for row in rows(bench("explain --backend host", flags))}
    assert all("needs a GPU" in causes[cause]["detail"] for cause in ("sm", "pcie"))
    assert all(float(causes[cause]["load_achieved"]) > 0 for cause in ("cpu", "memory"))
    assert causes["cpu"]["detail"] == "a verdict needs 10 rounds"
    assert '"explanation":{' in Path("out/report.html").read_text()


def test_every_policy_replays_with_exact_sums():
    Path("model.csv").write_text(
        f"name,grad_bytes,compute,time_us,forward_us\na,40004,{GEMM},,300\nb,0,,500,\nc,4,,,\nd,70000,update:99,,200\n"
    )
    flags = "--policy all --bucket 32K --compress none,fp16 --update at-end,per-bucket"
    flags += " --progress sleep"
    result = bench(
        "tune --backend host --model model.csv --exhaustive --rounds 1 --format csv -o out", flags
    )
    assert set(column(Path("out/summary.csv"), "status")) == {"ok"}
    assert min(map(float, column(result, "over_best"))) == 1
    assert len(json.loads(Path("out/manifest.json").read_text())["layer_us"]) == 4


def test_fsdp2_replays_with_exact_gathers_and_sums():
    layers = [f"w{i},40004,fp32,{GEMM},block{i // 2}" for i in range(8)]
    Path("model.csv").write_text(
        "\n".join(["name,grad_bytes,dtype,compute,unit", *layers, "e,12,fp32,,"])
    )
    flags = "--policy fsdp2 --param-dtype bf16 --update per-bucket --progress sleep"
    bench("tune --backend host --model model.csv --exhaustive --rounds 1 -o out", flags)
    assert column(Path("out/summary.csv"), "status") == ["ok"] * 10


def test_convolution_and_update_match_their_references():
    kernels = [
        f"conv-bwd:2x{shape}:{layout}:fp32"
        for shape in ("16x9x7:32x3x3:2", "3x8x8:5x2x1:1")
        for layout in ("nhwc", "nchw")
    ]
    result = host(
        "-g 1 --collective none --calls 2 --rounds 1 --compute", ",".join([*kernels, "update:1003"])
    )
    assert column(result, "status") == ["ok"] * 5


def test_knobs_that_need_a_gpu_say_so():
    sweep = f"--compute {GEMM} --size 4K --total 8K --calls 2 --rounds 1"
    (case,) = rows(
        host(sweep, "--max-ctas 4 --priority high --skew 1ms --launch live --load memory:1")
    )
    assert case["notes"].count("cuda back end only") == 2
    assert float(case["overlap_us"]) >= 1000  # a sleep is never short
    assert column(host(sweep, "--path staged"), "reason") == ["the staged path needs a GPU"]


def test_the_cpu_load_can_run_on_cores_that_no_rank_has():
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("one CPU has no others")
    flags = f"run --backend host -g 1 --compute {GEMM} --collective none --load cpu:1:other"
    flags += " --rounds 1 --format csv"
    (case,) = rows(execute("taskset", "-c", cpus[0], PROGRAM, *flags.split()))
    assert case["notes"].startswith("the load ran on CPUs")
    assert str(cpus[0]) not in case["notes"].split()[-1].replace("-", ",").split(",")
