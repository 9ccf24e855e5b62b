"""`explain` of a whole training step, against planted causes."""

import shlex
from pathlib import Path

import pytest

from harness import GEMM, NHWC, PROGRAM, bench, execute, gpu, rows, virtual

KERNELS = "+".join([GEMM] * 6)
MODEL = "name,grad_bytes,compute,unit\n" + "".join(
    f"layer{i},{mib}M,{KERNELS},block{i}\n" for i, mib in enumerate([8, 48, 4, 32, 40, 16])
)


@pytest.fixture(autouse=True)
def model(in_empty_folder):
    Path("my model.csv").write_text(MODEL)


def explain(scenario, flags, **options):
    work = ("-g 2 --check off --rounds 10 -o out --model", Path("my model.csv"), flags)
    result = gpu(*work, command="explain", scenario="data=0,sm_share=0," + scenario, **options)
    return {row["cause"]: row for row in rows(result)}


def named(causes):
    return [cause for cause, row in causes.items() if row["verdict"] in ("reproduces", "partly")]


@pytest.mark.parametrize(
    ("scenario", "cause", "flags"),
    [
        ("beside_sms=1.5", "sm", "--policy ddp --bucket 16M"),
        ("beside_memory=1.5", "memory", "--policy fsdp2"),
        ("beside_pcie=1.5,link_gb_per_s=25,transport=SHM/direct", "pcie", "--policy horovod"),
    ],
)
def test_it_names_the_planted_cause_and_tune_takes_its_remedy(scenario, cause, flags):
    causes = explain(scenario, flags)
    assert named(causes) == [cause]
    row = causes[cause]
    assert (row["verdict"], float(row["real_slowdown"]) > 1.2) == ("reproduces", True)
    assert float(row["unexplained"]) == pytest.approx(1, abs=0.05)
    assert rows(bench("report out --format csv")) == list(causes.values())
    _, *remedy = shlex.split(row["command"])
    assert remedy[0] == "tune"
    execute(PROGRAM, *remedy, "--dry-run", env=virtual())


@pytest.mark.parametrize("flags", ["--policy fsdp2", "--policy ddp --update per-bucket"])
def test_waiting_for_a_slow_link_is_no_slowdown(flags):
    causes = explain("link_gb_per_s=5", flags)
    assert named(causes) == []
    assert float(causes["sm"]["real_slowdown"]) == pytest.approx(1, abs=0.01)
    assert float(causes["sm"]["real_lost_us"]) == pytest.approx(0, abs=5)


def test_a_step_that_stalls_is_not_told_to_use_fewer_ctas():
    kernels = "+".join([NHWC] * 6)
    Path("my model.csv").write_text(MODEL.replace(KERNELS, kernels))
    causes = explain("", "--policy ddp --bucket 16M --fit-link 20ms")
    assert "sm" in named(causes)
    assert not {"--max-ctas", "--bucket"} & set(causes["sm"]["command"].split())


def test_a_step_may_send_more_than_any_total():
    layers = "".join(f"layer{i},4G,{GEMM},block{i}\n" for i in range(12))
    Path("my model.csv").write_text("name,grad_bytes,compute,unit\n" + layers)
    assert named(explain("", "--policy fsdp2")) == []


def test_a_step_and_its_loads_compute_the_right_data():
    Path("small.csv").write_text(f"name,grad_bytes,compute\na,4096,{GEMM}\nb,8192,{NHWC}\n")
    step = "-g 2 --rounds 1 --model small.csv --policy ddp --bucket 1K --compress fp16"
    gpu(step, "-o right", command="explain")
    assert "failed" not in {case["status"] for case in rows(Path("right/summary.csv"))}
    wrong = gpu(step, "-o wrong", command="explain", scenario="rank=1,wrong=sum", status=3)
    assert "wrong data on rank 1" in wrong.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--policy ddp", "--policy needs a model"),
        ("--model small --policy ddp -g 1", "2 or more ranks"),
        ("--model small --policy ddp --bucket 1M,4M", "one value"),
        ("--model small --policy ddp --cycle 5ms", "ddp has no such setting"),
        ("--model small --policy ddp --size 4M", "--size: is an axis of one kernel's case"),
        ("--model small --bucket 4M", "--bucket: is an axis of a training step"),
    ],
)
def test_what_is_no_single_step_is_refused(flags, cause):
    assert cause in bench("explain --backend host --dry-run", flags, status=2).stderr
