"""Each view of `trace` fits a terminal of 80 by 24, however many ranks and notes it has."""

import json
from pathlib import Path

import pytest
from made_traces import ENGINE, NCCL, Profile, byteps_text, message, stepped, write
from test_trace import prose

from harness import ROOT, bench, said

SAMPLES = ROOT / "tests/samples/traces"
SLOW = 5


def on_screen(*arguments):
    """The answer, which is all that follows the last empty line."""
    result = bench("trace", *arguments, env={"COLUMNS": "80"})
    lines = (result.stderr + result.stdout).splitlines()
    answer = result.stdout.rpartition("\n\n")[2].splitlines()
    assert len(lines) <= 40, result.stdout
    assert len(answer) < 24, result.stdout
    # A command breaks only before a flag.
    assert [line for line in lines if len(line) > 80 and not line.startswith("    ")] == []
    return " ".join(" ".join(answer).split())


def add_step(profile, rank, world, step):
    """DDP with twelve buckets, each beside a kernel that it slows, and a slow input on one rank."""
    start = 50_000 * step
    profile.op(f"ProfilerStep#{step}", start, 49_000, cat="user_annotation")
    profile.op("DistributedDataParallel.forward", start + 1, 50).launch(start + 2, start + 5, 90)
    for i in range(12):
        at = start + 9000 + 3000 * i
        dims = [[4096, 1024 + i], [1024 + i, 14336]]
        for begin, length in [(at, 400), (at + 1500, 700)]:
            profile.op("aten::mm", begin - 20, 10, ENGINE, dims, ["c10::BFloat16"] * 2)
            profile.launch(begin - 15, begin, length, "long_" * 30, ENGINE)
        gradient = {"dims": [[(10 + i) << 18]], "types": ["float"]}
        profile.op("torch::autograd::AccumulateGrad", at + 10, 5, ENGINE, **gradient)
        late = 900 if rank == SLOW else 0
        profile.launch(at + 20, at + 500 + late, 2200 - late, NCCL, ENGINE)
        sent = message("allreduce", (10 + i) << 18, ranks=world, dtype="Float")
        profile.events[-1]["args"] |= sent
    profile.op("Optimizer.step#SGD.step", start + 48_000, 100)


def large_job(world, steps):
    """Every rank's file also has kernels without a time, and so a note."""
    for rank in range(world):
        profile = Profile(rank, world, origin=10**15)
        for step in range(steps):
            add_step(profile, rank, world, step)
        for _ in range(2 + rank):
            profile.on(7, -(10**15), 0)
        profile.write(f"job/trainer-{rank}.pt.trace.json")
    return "job"


@pytest.mark.parametrize(("world", "steps"), [(8, 12), (64, 2)])
def test_a_large_job(world, steps):
    job = large_job(world, steps)
    answer = on_screen(job)
    assert answer.startswith("The largest loss is ")
    assert f"Look first at rank {SLOW}" in answer
    assert "overlap-bench tune" in answer
    assert "overlap-bench explain --compute gemm:" in on_screen(job, "--kernels")
    assert "overlap-bench run --compute none" in on_screen(job, "--collectives")
    assert "median step" in on_screen(job, "--steps")
    assert "than the baseline's" in on_screen(job, "--baseline", stepped().write())
    assert on_screen(job, "--export-model m.csv").startswith("Wrote m.csv: 12 gradient tensors")


def test_verbose_has_every_rank_and_note():
    job = large_job(8, 2)
    short, whole = prose(job), prose(job, "--verbose")
    assert f"rank {SLOW} (GPU 0) 9" in short
    assert "mean of 8" in short
    assert short.count("left out for lack") == 1
    assert "7 more like this" in short
    assert whole.count("left out for lack") == 8
    assert all(f"rank {rank} (GPU 0)" in whole for rank in range(8))
    assert len(json.loads(bench("trace --format json", job).stdout)["notes"]) == 8


@pytest.mark.parametrize("view", ["", "--kernels", "--collectives"])
@pytest.mark.parametrize("job", ["four-stages", "gloo/experts-4-slow-3", "gloo/hsdp-4"])
def test_the_samples(job, view):
    assert on_screen(SAMPLES / job, view)


def test_many_timelines():
    for rank in range(16):
        write(f"host/{rank}/comm.json", byteps_text())
    assert on_screen("host").startswith("Sending 1 tensor takes 110 us of the timeline's 200 us")


@pytest.mark.parametrize("view", ["", "--kernels", "--collectives"])
def test_a_doubt_about_the_figures_is_part_of_the_answer(view):
    profile = Profile().on(7, 0, 999).on(21, 999, 1, NCCL).on(20, 1000, 1000, "my_allreduce")
    assert "these figures are wrong; add --comm" in on_screen(profile.write(), view)


def test_the_last_line_is_the_page():
    path = stepped().write()
    assert on_screen(path).endswith("-o FILE.html draws this as a page.")
    result = bench("trace -o t.html", path)
    assert result.stdout.endswith("\nPage: t.html\n")
    assert "wrote" not in said(result)
    assert "Page: t.html" not in Path("t.html").read_text()
    assert "wrote t.html" in bench("trace -o t.html --format csv", path).stderr


def test_the_longest_step_is_named_with_its_cause():
    profile = stepped(steps=5)
    for event in profile.events:
        event["ts"] += 500 if event["cat"] == "kernel" and event["ts"] >= 630 else 0
    answer = on_screen(profile.write(), "--steps")
    assert answer.startswith("Step 8 is the longest: it takes 710 us, and the median step 210 us.")
    assert "500 us more of idle time" in answer
