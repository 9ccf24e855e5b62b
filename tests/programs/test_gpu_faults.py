"""Each planted fault ends every rank with exit 3, names rank and call, and keeps finished cases."""

import re
from pathlib import Path

import pytest

from harness import (
    BUILD,
    GEMM,
    MPIEXEC,
    NHWC,
    PROGRAM,
    ROOT,
    column,
    execute,
    gpu,
    imported_symbols,
    stand_ins,
    virtual,
)

SWEEP = f"-g 2 --compute {NHWC},{GEMM} --size 1K --total 4K --calls 2 --rounds 1 -o out"
IN_SECOND_CASE = "rank=1,after=cublasLtMatmulAlgoGetHeuristic"

# Nothing can be done about a failed release, so those results are ignored. An algorithm whose
# workspace cannot be sized is passed over.
FALLIBLE = sorted(
    name.removesuffix("_v2")
    for name in imported_symbols(BUILD / "overlap-bench-cuda") & stand_ins()
    if re.match("cu|nccl", name) and not re.search("Free|Destroy|Abort|Convolution.*Size", name)
)


@pytest.mark.parametrize("call", FALLIBLE)
def test_any_call_can_fail(call):
    rank = 0 if call == "ncclGetUniqueId" else 1
    everything = "--collective all-reduce,all-gather,reduce-scatter,send-recv --load sm:1"
    if re.search("Priority|Config|HostFunc", call):
        everything = "--priority high --max-ctas 4 --skew 1ms"
    if "Convolution" in call:
        everything = "--compute conv-bwd:2x4x5x5:4x3x3:1:nhwc:fp16"
    if re.search("Graph|Capture|RecordWithFlags", call):
        everything = "--launch graph"
    if re.search("EventQuery|DeviceSynchronize", call):
        everything = f"--compute py:{ROOT}/tests/programs/virtual_kernels.py:good"
    result = gpu(SWEEP, everything, scenario=f"rank={rank},fail={call}", status=3)
    assert re.search(f"rank {rank} on .*{call} failed", result.stderr), result.stderr


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("fail=cudaMalloc", "rank 1 on .*cudaMalloc failed: out of memory.*setting up gemm"),
        ("fail=ncclAllReduce", "rank 1 on .*ncclAllReduce failed.*run of gemm"),
        ("async_error=1", r"rank 1 on .*\(ncclCommGetAsyncError\) failed: remote process"),
        ("async_error=1,hang=ncclCommAbort", "rank 1 on .*ncclCommGetAsyncError"),
        ("hang=ncclAllReduce", "rank 1 on .*timed out after 8 s.*inside ncclAllReduce"),
        ("hang=cudaMalloc", "rank 0 on .*timed out after 8 s.*waiting for rank 1"),
        ("gate_timeouts=3", "the start gate timed out 3 times"),
    ],
)
def test_a_fault_keeps_the_finished_case_and_resume_completes(fault, message):
    deadline = "--timeout 8s" if fault.startswith("hang") else ""
    result = gpu(SWEEP, deadline, scenario=f"{IN_SECOND_CASE},{fault}", status=3)
    assert re.search(message, result.stderr), result.stderr
    saved = Path("out/summary.csv").read_text()
    assert column(Path("out/summary.csv"), "compute") == [NHWC]
    resumed = gpu(SWEEP, "--resume")
    assert resumed.stdout.startswith(saved)
    assert column(resumed, "status") == ["ok", "ok"]


def test_a_rank_that_never_joins_the_communicator():
    result = gpu(SWEEP, "--timeout 8s", scenario="rank=1,hang=ncclCommInitRank", status=3)
    assert re.search("rank 1 on .*connecting the ranks, inside ncclCommInitRank", result.stderr)


@pytest.mark.parametrize(
    ("scenario", "statuses", "reason"),
    [
        (f"{IN_SECOND_CASE},wrong=sum", ["ok", "failed"], "wrong data on rank 1: all-reduce left"),
        ("rank=1,wrong=gemm", ["ok", "failed"], "wrong data on rank 1: GEMM's c[383]"),
        ("rank=0,wrong=batch-norm", ["failed", "ok"], "wrong data on rank 0: batch norm's dx"),
    ],
)
def test_wrong_data_fails_its_case_and_leaves_no_figure(scenario, statuses, reason):
    result = gpu(SWEEP, scenario=scenario, status=3)
    assert column(result, "status") == statuses
    assert column(result, "overlap_us")[statuses.index("failed")] == ""
    assert reason in result.stderr


@pytest.mark.parametrize("collective", ["all-gather", "reduce-scatter", "all-to-all"])
def test_one_wrong_element_in_any_collective(collective):
    result = gpu(SWEEP, "--collective", collective, scenario="rank=1,wrong=sum", status=3)
    assert f"wrong data on rank 1: {collective} left" in result.stderr


def test_a_void_run_is_repeated_by_all():
    result = gpu(SWEEP, scenario="rank=1,gate_timeouts=2")
    assert column(result, "status") == ["ok", "ok"]
    assert re.findall(r"rank (\d) on .*gate timed out in (\d) runs", result.stderr) == [("1", "2")]


@pytest.mark.parametrize(
    ("scenario", "env", "status", "message"),
    [
        ("duplicate=1", {}, 3, "ranks 0 and 1 both use GPU"),
        ("gpus=0", {}, 3, "shows no GPU"),
        ("driver=11080", {}, 3, "the NVIDIA driver supports CUDA 11.8"),
        ("gpus=1", {}, 2, "2 ranks need a GPU each"),
        ("", {"CUDA_LAUNCH_BLOCKING": "1"}, 2, "unset CUDA_LAUNCH_BLOCKING"),
    ],
)
def test_an_unfit_box_is_refused_before_anything_is_created(scenario, env, status, message):
    assert message in gpu(SWEEP, scenario=scenario, env=env, status=status).stderr
    assert list(Path().iterdir()) == []


def test_a_launcher_that_starts_more_ranks_than_gpus():
    result = execute(
        MPIEXEC, "-n", "3", PROGRAM, "run", "--backend=cuda", env=virtual("gpus=2"), status=3
    )
    assert "3 ranks are on this host, but only 2 GPUs" in result.stderr
