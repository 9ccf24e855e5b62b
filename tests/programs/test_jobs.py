"""Accumulation, the Trainer's units and ZeRO-3, on a model small enough to work out by hand."""

import json
from pathlib import Path

import pytest
from small_job import write_model

from harness import bench, rows

GATHER, SCATTER = "all-gather", "reduce-scatter"
EMBEDDING, BLOCK, HEAD = 4 * 64 * 32, 4 * 32 * 32, 4 * (64 * 32 + 32)


@pytest.fixture(autouse=True)
def model(in_empty_folder):
    write_model(blocks=2, hidden=32, vocabulary=64)


def sent(flags):
    result = bench("buckets --step --format csv --model m.csv", flags)
    return [(row["collective"], int(row["bytes"])) for row in rows(result)]


def total(flags, kind):
    return sum(size for each, size in sent(flags) if each == kind)


def memory(flags, name="memory_bytes"):
    return json.loads(bench("buckets --step --format json --model m.csv", flags).stdout)[name]


def refusal(flags, command="buckets"):
    return bench(command, flags, status=2).stderr


ALL = EMBEDDING + 2 * BLOCK + HEAD


@pytest.mark.parametrize(
    ("flags", "gathered", "scattered"),
    [
        ("", 8 * (ALL + 2 * BLOCK), 8 * ALL),
        ("--sync last", 8 * (ALL + 2 * BLOCK), ALL),
        ("--reshard off", 8 * ALL, 8 * ALL),
        ("--reshard never", ALL, 8 * ALL),
        ("--reshard never --sync last", ALL, ALL),
    ],
)
def test_fsdp2_in_eight_micro_batches(flags, gathered, scattered):
    flags = f"--policy fsdp2 --accumulate 8 {flags}"
    assert (total(flags, GATHER), total(flags, SCATTER)) == (gathered, scattered)


@pytest.mark.parametrize(
    ("flags", "times"),
    [("ddp", 1), ("ddp --sync each", 4), ("megatron", 1), ("horovod", 1), ("deepspeed", 4)],
)
def test_a_framework_reduces_in_the_last_micro_batch_or_in_each(flags, times):
    assert total(f"--accumulate 4 --policy {flags}", "all-reduce") // ALL == times


def test_the_trainer_wraps_the_ends_and_reduces_once_in_16_bits():
    forward = [(GATHER, EMBEDDING), (GATHER, BLOCK), (GATHER, BLOCK), (GATHER, HEAD)]
    early = [(GATHER, BLOCK), (GATHER, BLOCK), (GATHER, EMBEDDING)]
    last = [(GATHER, BLOCK), (SCATTER, HEAD), (GATHER, BLOCK), (SCATTER, BLOCK)]
    last += [(GATHER, EMBEDDING), (SCATTER, BLOCK), (SCATTER, EMBEDDING)]
    halves = [(kind, size // 2) for kind, size in forward + early + forward + last]
    assert sent("--policy trainer-fsdp2 --accumulate 2 --param-dtype bf16") == halves


def test_whole_gradients_and_activations_count_in_memory():
    write_model(blocks=16, hidden=32, vocabulary=64, activation_bytes=10**6)
    flags = "--policy fsdp2 -g 8 --accumulate 4"
    everything = EMBEDDING + 16 * BLOCK + HEAD
    assert memory(f"{flags} --sync last") > everything * 9 / 8 > memory(flags)
    with_activations = memory(flags, "memory_with_activations_bytes")
    assert 10**6 + everything / 4 < with_activations <= 10**6 + memory(flags)


@pytest.mark.parametrize("cell", ["about half", "4096"])
def test_a_column_of_the_users_own_called_activation_bytes_is_ignored(cell):
    Path("m.csv").write_text(f"name,grad_bytes,unit,Activation bytes\nw,4096,block,{cell}\n")
    answer = json.loads(bench("buckets --step --format json --model m.csv --policy fsdp2").stdout)
    assert answer["gradient_bytes"] == 4096
    assert "memory_with_activations_bytes" not in answer


def zero3(**settings):
    Path("ds.json").write_text(json.dumps({"zero_optimization": {"stage": 3, **settings}}))
    return "--policy zero3 --ds-config ds.json"


def test_zero3_with_auto_has_the_buckets_that_transformers_fills_in():
    keys = ["reduce_bucket_size", "stage3_prefetch_bucket_size"]
    flags = zero3(**dict.fromkeys([*keys, "stage3_param_persistence_threshold"], "auto"))
    # 921 elements are prefetched at each module, 1,024 are reduced together, and 320 persist.
    head, norm = EMBEDDING, 4 * 32
    gathers = [(GATHER, size) for size in (EMBEDDING, BLOCK, BLOCK, head)]
    scatters = [(SCATTER, size) for size in (head, norm, BLOCK, BLOCK, EMBEDDING)]
    update = [("all-reduce", 8), (GATHER, norm)]
    assert sent(flags + " --accumulate 2") == 2 * (gathers + scatters) + update


def test_zero3_gathers_again_what_is_not_reused_soon():
    flags = zero3(param_persistence_threshold=0, stage3_prefetch_bucket_size=0)
    assert total(flags, GATHER) == ALL
    assert total(flags + " --reuse-distance 0", GATHER) == 2 * ALL
    # 4,160 elements lie between the two uses of the last block: the norm's and the head's, twice.
    assert total(flags + " --reuse-distance 4160", GATHER) == 2 * ALL - HEAD
    assert total(flags + " --reuse-distance 4161", GATHER) == 2 * ALL - HEAD - BLOCK


def test_the_deepspeed_config_gives_the_types_and_the_micro_batches():
    config = {"bf16": {"enabled": True}, "gradient_accumulation_steps": 3}
    text = json.dumps(config | {"zero_optimization": {"stage": 3, "reduce_bucket_size": 5e8}})
    Path("ds.json").write_text(f"\ufeff// as saved on Windows\r\n{text}\r\n")
    flags = "--policy zero3 --ds-config ds.json"
    assert total(flags, SCATTER) == 3 * ALL // 2
    assert "gives 3, and --accumulate says" in refusal(f"--model m.csv {flags} --accumulate 2")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"stage": 2}, "give --policy deepspeed"),
        ({"offload_optimizer": {"device": "cpu"}}, "offload_optimizer/device is cpu"),
        ({"leaf_module": {"names": ["mlp"]}}, "leaf_module/names/0 is set"),
        ({"overlap_comm": False}, "overlap_comm is false"),
        ({"reduce_bucket_size": "big"}, "reduce_bucket_size: 'big' is not a number"),
        ({"stage3_max_reuse_distance": "auto"}, "does not fill in"),
    ],
)
def test_a_deepspeed_config_that_cannot_be_replayed_is_refused(settings, cause):
    assert cause in refusal("--model m.csv " + zero3(**settings))


@pytest.mark.parametrize(
    ("config", "flag"),
    [
        ({"bf16": {"enabled": "auto"}}, "--param-dtype bf16"),
        ({"gradient_accumulation_steps": "auto"}, "--accumulate 2"),
        ({"train_batch_size": 64}, "--accumulate 2"),
    ],
)
def test_what_a_deepspeed_config_leaves_open_is_asked_for(config, flag):
    Path("ds.json").write_text(json.dumps(config | {"zero_optimization": {"stage": 3}}))
    flags = "--policy zero3 --ds-config ds.json"
    assert f"so give {flag.split()[0]}" in refusal(f"--model m.csv {flags}")
    assert sent(f"{flags} {flag}")


def test_the_bias_of_a_head_is_not_taken_for_the_hidden_size():
    header, *lines = Path("m.csv").read_text().splitlines()
    Path("m.csv").write_text("\n".join([header, "bias,256,,,fp32,64,,9,0,head,,", *lines]))
    flags = "tune --backend cuda -g 2 --dry-run --format csv --model m.csv"
    cases = rows(bench(flags, zero3(reduce_bucket_size="auto")))
    assert {row["ds_config"] for row in cases} == {"reduce=1024"}


def test_the_trainer_is_not_raced_against_a_framework_with_other_types():
    flags = "--backend cuda -g 2 --dry-run --model m.csv --policy fsdp2,trainer-fsdp2"
    assert "give trainer-fsdp2 alone" in refusal(flags, "tune")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--model org/name", "like --batch 1 --seq 4096"),
        ("--model org/name --batch 1 --seq 8 --python no-python", "--python PATH"),
        ("--model m.csv --seq 8", "is a model file"),
        ("--model small --policy trainer-fsdp2", "needs a Hugging Face model"),
        ("--model small --policy zero3 --step", "needs the order of the model's modules"),
        ("--model m.csv --policy trainer-fsdp2 --dtype bf16", "in the type of --param-dtype"),
        ("--model m.csv --policy zero3 --sync last", "zero3 has no such setting"),
    ],
)
def test_a_job_that_cannot_be_replayed_is_refused(flags, cause):
    assert cause in refusal(flags)


def test_a_python_without_the_libraries_is_told_what_to_install():
    Path("torch.py").write_text("raise ModuleNotFoundError")
    flags = "buckets --model org/name --batch 1 --seq 8"
    assert "needs PyTorch" in bench(flags, status=2, env={"PYTHONPATH": "."}).stderr


@pytest.mark.parametrize(
    ("flags", "types"),
    [
        ("--dtype fp32,bf16", {"fp32"}),
        ("--dtype bf16", set()),
        ("--dtype bf16 --sync each,last", {"bf16"}),
    ],
)
def test_micro_batches_are_not_summed_in_16_bits_unasked(flags, types):
    job = "--backend cuda -g 2 --dry-run --format csv --model m.csv --policy fsdp2 --accumulate 4"
    assert {
        row["dtype"] for row in rows(bench("tune", job, flags)) if row["sync"] == "last"
    } == types


def test_a_prediction_covers_every_micro_batch_and_the_real_forward_pass():
    flags = "predict --model m.csv --link 1000gbit --step 4s --accumulate 4 --format csv"
    serial, *_ = rows(bench(flags))
    assert float(serial["compute_us"]) == pytest.approx(4e6)
    assert float(serial["step_us"]) == pytest.approx(4e6, rel=1e-3)
    assert serial["collectives"] == "1"
