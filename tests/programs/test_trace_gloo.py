"""The operators of real Gloo jobs on CPUs, which real_profile.py recorded."""

import gzip
import json
from pathlib import Path

import pytest
from made_traces import ENGINE, NCCL, Profile, message
from test_trace import prose, trace

from harness import PROGRAM, ROOT, bench, column, execute, rows

GLOO = ROOT / "tests/samples/traces/gloo"


def command_for(path):
    return json.loads(bench("trace --format json", path).stdout)["command"]


@pytest.mark.parametrize(
    ("job", "slow"),
    [
        ("ddp-2-slow-1", [1]),
        ("ddp-2", []),
        ("experts-4-slow-3", [3]),
        ("experts-4", []),
        ("pipeline-4-slow-2", [2]),
        ("pipeline-4", []),
    ],
)
def test_the_slow_rank_is_named_only_where_there_is_one(job, slow):
    assert [int(row["rank"]) for row in rows(trace(GLOO / job)) if row["slow"]] == slow
    text = prose(GLOO / job)
    assert ("look at its input" in text) == bool(slow)
    assert ("waiting for other stages" in text) == job.startswith("pipeline")


@pytest.mark.parametrize("view", ["", "--collectives", "--steps", "--kernels", "--export-model m"])
def test_every_view_says_that_it_is_of_cpus(view):
    assert "say nothing about GPUs" in trace(GLOO / "ddp-2", view).stderr


def test_a_reduce_scatter_is_not_taken_for_gloos_all_reduce():
    found = rows(trace(GLOO / "fsdp2-2", "--collectives"))
    block, root = 4 * (2 * 750 * 250 + 750), 4 * (251 * 250 + 251 * 12)
    assert {(row["collective"], int(row["bytes"]), row["count_per_step"]) for row in found} == {
        ("all-gather", block, "8"),
        ("all-gather", root, "2"),
        ("reduce-scatter", block, "4"),
        ("reduce-scatter", root, "1"),
    }


@pytest.mark.parametrize("job", ["pipeline-4-slow-2", "pipeline-4", "tensor-2", "ddp-2-slow-1"])
def test_no_rank_waits_for_longer_than_it_communicates(job):
    for row in rows(trace(GLOO / job)):
        waited_us = sum(float(row[name] or 0) for name in ["waited_us", "stage_wait_us"])
        assert waited_us <= float(row["comm_us"])


def test_a_gather_lasts_as_long_as_gloo_says():
    path = GLOO / "fsdp2-2/rank0.json.gz"
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    recorded_us = sum(each["dur"] for each in events if each["name"] == "gloo:all_gather")
    gathers = [row for row in rows(trace(path, "--collectives")) if "gather" in row["collective"]]
    assert sum(float(row["time_us"]) for row in gathers) == pytest.approx(recorded_us, abs=0.1)


def test_a_baseline_says_that_the_new_time_is_waiting():
    text = prose(GLOO / "ddp-2-slow-1", "--baseline", GLOO / "ddp-2")
    assert (
        "Waiting for other ranks went from 4.0% to 34.5% of the time. Look first at rank 1" in text
    )


def test_two_profiles_get_two_model_files():
    models = {command_for(GLOO / job).split()[4] for job in ["ddp-2", "ddp-2-slow-1"]}
    assert len(models) == 2


def test_a_pipe_cannot_be_read_twice():
    piped = 'cat "$1" | "$0" trace /dev/stdin'
    refusal = execute("sh", "-c", piped, PROGRAM, GLOO / "ddp-2/rank0.json.gz", status=2).stderr
    assert "give it as a file" in refusal


def test_a_gpu_job_that_was_profiled_without_its_kernels_is_refused():
    profile = Profile().op("aten::mm", 0, 1).op("gloo:barrier", 2, 1).op("nccl:all_reduce", 4, 1)
    assert "ProfilerActivity.CUDA" in trace(profile.write(), status=2).stderr


@pytest.mark.parametrize(
    ("job", "flags"),
    [
        ("ddp-2", "--policy ddp -g 2"),
        ("ddp-2-slow-1", "--policy ddp --current bucket:2M -g 2"),
        ("fsdp2-2", "--policy fsdp2 --accumulate 2 --current reshard:off/sync:last -g 2"),
        ("hsdp-4", "--policy fsdp2 --param-dtype bf16 --dtype fp32 --replicas 2 -g 4"),
        ("tensor-2", "run --chain all-gather:192000+gemm:192x400x250:fp32 -g 2"),
    ],
)
def test_the_framework_and_its_settings_are_recognised(job, flags):
    assert flags in command_for(GLOO / job)


def ddp_on_gpus(buckets, world):
    """Six gradients of 10 MiB, and an all-reduce after so many of them."""
    profile, elements = Profile(rank=0, world=world), 10 << 18
    for at in range(0, 30_000, 10_000):
        profile.op("DistributedDataParallel.forward", at, 50).launch(at + 1, at + 5, 90)
        for count in buckets:
            for _ in range(count):
                at += 500
                profile.launch(at, at + 50, 100, tid=ENGINE)
                gradient = {"dims": [[elements]], "types": ["float"]}
                profile.op("torch::autograd::AccumulateGrad", at + 10, 5, ENGINE, **gradient)
            profile.launch(at + 20, at + 200, 200, NCCL, ENGINE)
            sent = message("allreduce", count * elements, ranks=world, dtype="Float")
            profile.events[-1]["args"] |= sent
        profile.launch(at + 30, at + 420, 9, NCCL)  # the loss, for the log
        profile.events[-1]["args"] |= message("allreduce", 1, ranks=world, dtype="Float")
        profile.op("Optimizer.step#SGD.step", at + 100, 50)
    return profile.write("it's a trace.json")


@pytest.mark.parametrize(
    ("buckets", "world", "ending", "words"),
    [
        ([1, 3, 2], 8, "--policy ddp -g 8", "with the default buckets"),
        ([3, 3], 4, "--current bucket:25M -g 4", "a bucket cap of 25 MiB"),
        ([5, 1], 16, "--current bucket:50M", "start tune on 16 ranks with mpirun or srun"),
        ([2, 1, 3], 2, "--policy ddp -g 2", "its messages match no setting that tune knows"),
    ],
)
def test_ddps_cap_comes_from_its_buckets(buckets, world, ending, words):
    path = ddp_on_gpus(buckets, world)
    command = command_for(path)
    assert command.endswith(ending)
    assert words in prose(path)
    execute("/bin/sh", "-c", command.partition(" && ")[0], env={"PATH": str(Path(PROGRAM).parent)})
    (model,) = Path().glob("model-*.csv")
    assert column(model, "grad_bytes") == [str(10 << 20)] * 6
