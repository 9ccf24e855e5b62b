"""scripts/gpu-check and its bare loop, on the virtual GPU."""

import json
import tarfile
from pathlib import Path

import pytest

from harness import BUILD, GEMM, ROOT, execute, virtual


def gpu_check(*checks, scenario, status):
    return execute(
        ROOT / "scripts/gpu-check",
        "--bin",
        BUILD,
        "-o",
        "report.tar.gz",
        *checks,
        env=virtual(scenario),
        status=status,
    )


def test_it_leaves_one_archive_and_says_it_is_simulated():
    result = gpu_check("solo", "nccl", scenario="gpus=1,data=0", status=0)
    assert result.stdout.count(" 1.000 (100.0 / 100.0 us a call)") == 4
    assert "NCCL needs two GPUs" in result.stdout
    assert [path.name for path in Path().iterdir()] == ["report.tar.gz"]
    with tarfile.open("report.tar.gz") as archive:
        assert b"simulated" in archive.extractfile("gpu-check/summary.txt").read()


def test_wrong_outputs_fail_it():
    result = gpu_check("kernels", scenario="gpus=1,data=0", status=1)
    assert "FAILED   kernels" in result.stdout
    assert "wrong data" in result.stdout


def test_no_gpu_is_a_visible_skip():
    assert "skipped" in gpu_check(scenario="gpus=0", status=77).stdout
    assert list(Path().iterdir()) == []


def test_an_unknown_check_is_refused():
    assert "unknown check 'kernel'" in gpu_check("kernel", scenario="", status=2).stderr


def test_the_bare_loop_times_its_calls():
    bare = BUILD / "overlap-bench-bare-cuda"
    result = execute(bare, GEMM, "7", "--benchmark_format=json", env=virtual())
    assert json.loads(result.stdout)["benchmarks"][0]["real_time"] == pytest.approx(700)
    assert "usage" in execute(bare, env=virtual(), status=2).stderr
    assert "cudaMalloc" in execute(bare, GEMM, "7", env=virtual("fail=cudaMalloc"), status=3).stderr
