"""`tune` on the virtual GPU, where a call takes 100 us and a collective 10 us plus its bytes."""

import json
from pathlib import Path

import pytest

from harness import GEMM, bench, column, gpu, rows

MIB = 2**20
COPY_US = 2e-6 * 4 * MIB  # of one layer's gradient


def write_model(layer_bytes=4 * MIB, layers=32, columns="compute", cells=GEMM):
    lines = [f"name,grad_bytes,{columns}"] + [
        f"layer{i},{layer_bytes},{cells}" for i in range(layers)
    ]
    Path("model.csv").write_text("\n".join(lines))


def tune(arguments="", scenario="", **options):
    flags = "-g 2 --model model.csv --check off"
    return gpu(flags, arguments, command="tune", scenario="data=0," + scenario, **options)


def steps(result):
    return {row["case"]: float(row["step_us"]) for row in rows(result)}


def answer(arguments="", scenario=""):
    return json.loads(tune(arguments + " --format json", scenario).stdout)


def collective_us(size):
    return 10 + size / 100_000


def test_each_bucket_starts_when_its_last_gradient_is_ready():
    write_model()
    found = steps(tune("--bucket 4M,64M --exhaustive --rounds 1"))
    backward_us = 3200 + 32 * COPY_US
    # A bucket is copied out beside the all-reduces of those after it.
    for case, last_bucket, rest_us in [
        ("serial", 128, collective_us(128 * MIB)),
        ("ddp/bucket:64M", 64, collective_us(64 * MIB)),
        ("ddp/bucket:4M", 4, 31 * COPY_US),
    ]:
        copy_out_us = last_bucket / 4 * COPY_US
        assert found[case] == pytest.approx(backward_us + rest_us + copy_out_us, abs=1)


def test_copies_count_neither_as_communication_nor_as_a_slowdown():
    write_model()
    found = {row["case"]: row for row in rows(tune("--bucket 4M --exhaustive --rounds 3"))}
    row = found["ddp/bucket:4M"]
    assert float(row["copy_us"]) == pytest.approx(64 * COPY_US, abs=1)
    assert float(row["exposed_comm_us"]) == pytest.approx(0, abs=1)
    assert float(row["compute_slowdown"]) == pytest.approx(1, abs=1e-3)


def test_sharded_optimizers_gather_after_the_update():
    write_model()
    flags = "--bucket 64M --update at-end --exhaustive --rounds 1 --policy"
    half_us, whole_us = collective_us(64 * MIB), collective_us(128 * MIB)
    update_us = 2e-6 * 32 * MIB / 2
    megatron = steps(tune(f"{flags} megatron-sharded"))
    assert megatron["megatron-sharded/bucket:64M/update:at-end"] == pytest.approx(
        3200 + half_us + update_us + 2 * half_us, abs=1
    )
    # DeepSpeed sends its first bucket a layer late, and its norm before the update.
    assert steps(tune(f"{flags} deepspeed"))["deepspeed/bucket:64M/update:at-end"] == pytest.approx(
        3200 + half_us + collective_us(4) + update_us + whole_us, abs=1
    )


def test_xlas_advice_says_that_it_reorders():
    write_model()
    assert "XLA also reorders" in answer("--policy xla --bucket 8M")["conclusion"]


def test_the_race_finds_what_measuring_everything_does_with_fewer_steps():
    write_model(MIB, 64)
    scenario = "latency_us=300,link_gb_per_s=20,beside_sms=1.2"
    raced = answer("-o raced", scenario)
    everything = answer("--exhaustive -o all", scenario)
    assert raced["finalists"][0]["step_us"] == pytest.approx(
        everything["finalists"][0]["step_us"], rel=1e-3
    )
    assert {"serial", "ddp"} <= {row["case"] for row in raced["finalists"]}
    assert 2 * len(rows(Path("raced/samples.csv"))) < len(rows(Path("all/samples.csv")))
    best = raced["finalists"][0]
    assert best["max_ctas"] != "auto"
    assert f"export NCCL_MAX_CTAS={best['max_ctas']}" in raced["paste"]
    assert any(f"bucket_cap_mb={int(best['bucket']) // MIB}" in line for line in raced["paste"])
    assert "HOROVOD" not in str(raced["paste"])
    assert bench("report raced --format csv").stdout == Path("raced/finalists.csv").read_text()


def test_do_not_overlap():
    write_model()
    result = answer("--bucket 4M..128M", "beside_collective=50,latency_us=100")
    assert result["conclusion"].startswith("Do not overlap")
    assert "backward only" in result["conclusion"]


def test_it_does_not_matter_here():
    write_model(4096)
    result = answer("--max-ctas auto", "latency_us=1")
    assert result["conclusion"].startswith(
        "Keep the default of ddp: no setting is measurably better than another."
    )
    assert [row["case"] for row in result["finalists"] if row["pick"]] == ["ddp"]


@pytest.mark.parametrize(
    ("layer_bytes", "scenario", "bound"),
    [
        (MIB // 4, "", "compute"),
        (4 * MIB, "link_gb_per_s=10", "link"),
        (MIB // 4, "latency_us=130", "latency"),
        (2 * MIB, "beside_collective=2.5", "contention"),
        (4 * MIB, "", "copies"),
    ],
)
def test_what_bounds_the_step(layer_bytes, scenario, bound):
    write_model(layer_bytes)
    (pick,) = (row for row in rows(tune("--policy per-tensor", scenario)) if row["pick"])
    assert pick["bound"] == bound


def test_priority_scheduling_overlaps_the_next_forward_pass():
    write_model(columns="time_us,forward_us", cells="100,100")
    result = tune(
        "--policy per-tensor,bytescheduler --bucket 4M --credit 4M --exhaustive", "link_gb_per_s=25"
    )
    found = steps(result)
    sent_us = 32 * (10 + 4 * MIB / 25_000)
    assert found["per-tensor"] == pytest.approx(100 + sent_us + 2 * COPY_US + 3200, abs=2)
    assert found["bytescheduler/bucket:4M/credit:4M"] < 0.85 * found["per-tensor"]
    best = rows(result)[0]
    assert float(best["scaling_efficiency"]) == pytest.approx(
        6400 / float(best["step_us"]), rel=1e-3
    )


def test_horovod_waits_for_its_cycle():
    write_model()
    found = steps(tune("--policy horovod --bucket default --cycle 10ms --rounds 1"))
    copies_us = 2 * 2e-6 * 128 * MIB
    assert found["horovod/cycle:10ms"] == pytest.approx(
        10_000 + collective_us(128 * MIB) + copies_us, abs=2
    )


def test_casts_and_updates_are_timed():
    write_model()
    found = steps(
        tune(
            "--policy megatron --bucket 4M --compress none,fp16 --update at-end,per-bucket"
            " --exhaustive --rounds 1"
        )
    )
    pass_us = 2e-6 * MIB  # over one bucket's elements
    assert found["megatron/bucket:4M/update:at-end"] == pytest.approx(
        3200 + collective_us(4 * MIB) + 32 * pass_us, abs=0.5
    )
    assert found["megatron/bucket:4M/compress:fp16/update:per-bucket"] == pytest.approx(
        3200 + collective_us(2 * MIB) + 3 * pass_us, abs=0.5
    )


def test_every_policy_sums_exactly_on_three_ranks_and_a_wrong_sum_fails():
    write_model(1028, 9, "compute,forward_us", f"{GEMM}+conv-bwd:2x4x5x5:4x3x3:1:nhwc:fp16,50")
    flags = (
        "-g 3 --model model.csv --policy all --bucket 2K --compress none,fp16 --update per-bucket"
    )
    gpu(flags, "--exhaustive --rounds 1 -o out", command="tune")
    assert set(column(Path("out/summary.csv"), "status")) == {"ok"}
    wrong = gpu(
        "-g 2 --model model.csv --rounds 1", command="tune", scenario="rank=1,wrong=sum", status=3
    )
    assert "wrong data on rank 1" in wrong.stderr


def test_a_budget_that_runs_out_gives_no_verdict_and_nothing_to_paste():
    write_model()
    result = answer("--budget 0.001ms")
    assert result["conclusion"].startswith("No verdict")
    assert "The budget did not reach" in result["conclusion"]
    assert result["paste"] == []
    assert [row["case"] for row in result["finalists"]] == ["ddp", "serial"]


def test_the_default_has_as_many_rounds_as_the_pick_that_must_beat_it():
    write_model()
    finalists = answer("--bucket 4M,8M,16M", "noise=0.1,link_gb_per_s=50")["finalists"]
    rounds = {row["case"]: row["rounds"] for row in finalists}
    (pick,) = (row for row in finalists if row["pick"])
    assert pick["case"] != "ddp"
    assert rounds["ddp"] == pick["rounds"] > rounds["serial"]


@pytest.mark.parametrize("model", ["resnet50", "bert-large", "gpt-block"])
def test_the_shipped_models(model):
    assert len(rows(tune(f"--model {model} --bucket 100M --rounds 1"))) == 3


def test_compare_gates_the_finalists_and_refuses_another_model():
    write_model()
    tune("--max-ctas auto -o base")
    tune("--max-ctas auto -o same")
    tune("--max-ctas auto -o slow", "link_gb_per_s=20")
    bench("compare base same --fail-inconclusive")
    bench("compare base slow", status=1)
    write_model(layers=31)
    tune("--max-ctas auto -o other")
    assert "different models" in bench("compare base other", status=2).stderr
    assert "another model" in tune("--max-ctas auto -o base --resume", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--update none,at-end", "would always win"),
        ("--dtype fp32,bf16", "takes one"),
        ("--dtype bf16 --compress fp16", "need fp32"),
        ("--policy fsdp2", "give it a unit column"),
        ("--max-memory 1G", "goes with FSDP2 and ZeRO-3"),
        ("--size 4M", "unknown flag '--size'"),
        ("-g 1", "needs 2 or more ranks"),
    ],
)
def test_refusals(arguments, message):
    write_model()
    assert message in tune(arguments, status=2).stderr


def test_a_model_without_work_is_refused():
    write_model(cells="")
    assert "no backward work" in tune(status=2).stderr
