"""Megatron's tensor and expert parallelism on the virtual GPU."""

import json
from pathlib import Path

import pytest
from small_transformer import LLAMA, MIXTRAL, write_config

from harness import ROOT, bench, column, gpu, rows, said

RECORDINGS = ROOT.parent / "shared/data/jobs"
JOB = "--batch 2 --seq 24 --param-dtype bf16"
PINNED = "--bucket default --max-ctas auto --tp-ctas auto --ep-ctas auto --priority normal"
QUEUES = "CUDA_DEVICE_MAX_CONNECTIONS"
# Every GEMM takes 200 us, and every collective 50.
EVEN = "data=0,call_us=200,latency_us=50,link_gb_per_s=1e6"


def tune(flags, scenario, **options):
    result = gpu(
        JOB, flags, "--check off --format json", command="tune", scenario=scenario, **options
    )
    return json.loads(result.stdout)


def exposed_us(answer, setting):
    (row,) = (row for row in answer["finalists"] if row["setting"].startswith(setting))
    return row["exposed_comm_us"]


def listed(flags):
    result = bench("buckets --step --format csv --policy megatron", flags)
    return [(row["collective"], int(row["bytes"]), row["communicator"]) for row in rows(result)]


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings are not here")
def test_the_step_is_that_of_the_recordings():
    paths = [path for path in RECORDINGS.glob("megatron/*.json") if "uneven" not in path.name]
    assert len(paths) == 9
    for path in paths:
        recording = json.loads(path.read_text())
        settings = recording["settings"]
        flags = f"--model {RECORDINGS}/configs/{recording['model']} --batch 2 --seq 40"
        flags += f" --param-dtype bf16 --tp {settings['tp']} --ep {settings['ep']}"
        flags += f" --accumulate {settings['accumulation']}"
        flags += " --sequence-parallel on" * ("-sp" in path.name)
        flags += " --capacity 1.13" * ("even" in path.name)
        flags += " --moe-overlap on" * ("paired" in path.name)
        sent = [event for event in recording["events"] if event.get("bytes", 0) > 4]
        real = [(e["event"].replace("_", "-"), e["bytes"], e["group"]) for e in sent]
        assert listed(flags) == real, path.name


@pytest.mark.parametrize(("sequence", "waits"), [("off", 2 * 3 + 1 + 3), ("on", 6 * 3 + 3 + 4)])
def test_tensor_parallelism_hides_only_what_runs_beside_a_gradient(sequence, waits):
    flags = f"{write_config(LLAMA)} -g 4 --policy megatron --tp 4 --sequence-parallel {sequence}"
    answer = tune(f"{flags} {PINNED}", EVEN)
    assert exposed_us(answer, "megatron") == pytest.approx(50 * waits, rel=0.02)
    assert f"export {QUEUES}=1" in answer["paste"]


def test_paired_micro_batches_hide_all_but_the_first_and_the_last_pass():
    flags = f"{write_config(MIXTRAL)} -g 4 --policy megatron --ep 4 --capacity 1 --accumulate 4"
    answer = tune(f"{flags} {PINNED} --env {QUEUES}=8", EVEN)
    # Three all-to-alls in each pass of a block, and at the end one bucket.
    assert exposed_us(answer, "megatron, default") == pytest.approx(50 * (72 + 1), rel=0.02)
    assert exposed_us(answer, "megatron, moe-overlap") == pytest.approx(50 * (18 + 1), rel=0.02)
    assert "--overlap-moe-expert-parallel-comm" in answer["paste"]
    assert "context parallelism, grouped GEMMs and DeepEP." in answer["not_modelled"]
    assert "Tokens were dispatched in bf16" in answer["conclusion"]


def test_each_communicator_gets_its_own_limit_and_the_rest_is_not_tried():
    flags = f"{write_config(MIXTRAL)} -g 4 --policy megatron-sharded --ep 2 --accumulate 8"
    box = "data=0,call_us=200,latency_us=0,link_gb_per_s=0.05,beside_sms=1.5,speed_spread=0.03"
    answer = tune(f"{flags} --env {QUEUES}=8 -o out", box)
    (line,) = (line for line in answer["paste"] if line.startswith("echo "))
    # Fewer than 8 CTAs slow the link, and more slow compute.
    assert "ep: {max_ctas: 8}" in line
    assert "NCCL_MAX_CTAS" not in str(answer["paste"])
    statuses = column(Path("out/summary.csv"), "status")
    assert statuses.count("ok") < 40 < statuses.count("skipped")


def test_an_extrapolated_step_is_as_long_as_a_whole_one():
    flags = f"{write_config(MIXTRAL, num_hidden_layers=7)} -g 4 --policy megatron-sharded --tp 2"
    flags += f" --ep 2 --accumulate 5 --moe-overlap off,on --prefetch 1 {PINNED} --env {QUEUES}=1"
    box = "data=0,call_us=2000,latency_us=900,speed_spread=0.05,beside_collective=1.2"
    short, whole = (tune(f"{flags} {more}", box) for more in ("", "--exhaustive --rounds 10"))
    assert ("extrapolated" in short["conclusion"], "extrap" in whole["conclusion"]) == (True, False)
    steps = [{row["case"]: row["step_us"] for row in each["finalists"]} for each in (short, whole)]
    assert steps[0] == pytest.approx(steps[1], rel=0.01)


def test_more_hardware_queues_are_raced_and_pasted_where_they_pay():
    flags = f"{write_config(MIXTRAL)} -g 2 --policy megatron --ep 2 --accumulate 4 {PINNED}"
    box = "data=0,call_us=200,latency_us=300,beside_few_queues=1.3"
    assert f"export {QUEUES}=32" in tune(f"{flags} --launches 4", box)["paste"]


def planned(flags, scenario, **env):
    job = f"{JOB} -g 4 --policy megatron {PINNED} --dry-run"
    cases = rows(gpu(job, flags, command="tune", scenario=scenario, env=env))
    return {(case["moe_overlap"], case["env"].rpartition("=")[2]) for case in cases}


def test_megatrons_rule_for_the_hardware_queues():
    moe = f"{write_config(MIXTRAL)} --tp 2 --ep 2"
    assert planned(moe, "", **{QUEUES: "32"}) == {("off", "none")}
    assert planned(f"{moe} --accumulate 2", "") == {("off", "1"), ("on", "1"), ("on", "32")}
    assert planned(moe, "capability=10") == {("off", value) for value in ("unset", "1", "32")}
    refused = gpu(JOB, moe, f"-g 4 --policy megatron --env {QUEUES}=8", command="tune", status=2)
    assert f"Megatron demands {QUEUES}=1" in said(refused)


def test_tune_says_what_it_leaves_out():
    job = f"{write_config(MIXTRAL)} --batch 2 --seq 24 -g 4 --policy megatron --dry-run"
    text = said(gpu(job, "--ep 2 --accumulate 2", command="tune"))
    assert "computes in fp32" in text
    assert "was not tried. It needs --param-dtype bf16" in text
    assert "takes one value" in said(gpu(job, "--tp 2,4", command="tune", status=2))


def test_an_answer_that_rests_on_checkpointing_says_so():
    job = f"{write_config(LLAMA)} -g 2 --policy megatron --tp 2 {PINNED} --checkpointing"
    said_so = [
        "with activation checkpointing on" in tune(f"{job} {state}", EVEN)["conclusion"]
        for state in ("on", "off")
    ]
    assert said_so == [True, False]


def test_four_communicators_at_once_give_right_outputs():
    flags = f"{write_config(MIXTRAL, num_hidden_layers=2)} -g 8 --policy megatron-sharded --tp 2"
    flags += " --ep 2 --accumulate 2 --moe-overlap on --prefetch 1 --bucket 64K --priority high"
    flags += f" --max-ctas 4 --tp-ctas 8 --ep-ctas 2 --env {QUEUES}=1 --rounds 1 -o out"
    gpu("--batch 1 --seq 8 --param-dtype bf16", flags, command="tune", scenario="speed_spread=0.1")
    assert column(Path("out/summary.csv"), "status") == ["ok"] * 3
    assert "tp:2" in bench("report out --format csv").stdout


def test_the_host_back_end_runs_the_same_step():
    flags = (
        f"{write_config(MIXTRAL)} --batch 1 --seq 8 -g 4 --policy megatron-sharded --tp 2 --ep 2"
    )
    bench("tune --backend host", flags, "--bucket 64K --prefetch 1 --rounds 1 -o out")
    assert column(Path("out/summary.csv"), "status") == ["ok"] * 3


def test_the_optimizer_of_experts_is_shared_among_their_replicas_only():
    def peak(ranks):
        flags = f"{write_config(MIXTRAL)} -g {ranks} --policy megatron-sharded --ep 2 --prefetch 0"
        return tune(f"{flags} {PINNED} --rounds 1", EVEN)["finalists"][0]["peak_bytes"]

    experts = 3 * 2 * 3 * 96 * 212
    others = 2 * 512 * 96 + 96 + 3 * 96 * (2 + 320 + 160 + 4)
    for ranks in (2, 4):
        assert peak(ranks) == (6 + 24 / ranks) * experts + (6 + 12 / ranks) * others


@pytest.mark.parametrize(
    ("config", "flags", "cause"),
    [
        (LLAMA, "--tp 3", "--tp 3 does not divide the 8 attention heads"),
        (LLAMA | {"num_key_value_heads": 6}, "--tp 2", "does not divide num_attention_heads"),
        (LLAMA | {"dtype": "bf16"}, "--tp 2", "dtype: 'bf16' is not bfloat16"),
        (LLAMA, "--tp 2 --sequence-parallel --accumulate 2", "needs a value before --accumulate"),
        (LLAMA, "--ep 2", "need a model with experts"),
        (LLAMA, "--tp 4 -g 6", "a multiple of 4 ranks"),
        (LLAMA, "--tp 2 --policy ddp", "ddp has no such setting"),
        (LLAMA | {"model_type": "gemma3"}, "--tp 2", "and this is 'gemma3'"),
        (LLAMA | {"hidden_size": "wide"}, "--tp 2", "hidden_size: 'wide'"),
        (MIXTRAL | {"num_local_experts": None}, "--ep 2", "has no num_local_experts"),
        (MIXTRAL, "--ep 3", "--ep 3 does not divide the 4 experts"),
        (MIXTRAL, "--tp 2 --sequence-parallel off", "needs --sequence-parallel on"),
        (MIXTRAL, "--ep 2 --moe-overlap on", "needs --accumulate 2"),
        (MIXTRAL, "--ep 2 --accumulate 2 --moe-overlap on", "needs --param-dtype bf16"),
    ],
)
def test_what_megatron_would_refuse_is_refused(config, flags, cause):
    job = f"{write_config(config)} --batch 2 --seq 24"
    policy = "" if "--policy" in flags else "--policy megatron"
    assert cause in said(bench("buckets --step", job, policy, flags, status=2))


def test_deepseeks_layers_have_its_parameters():
    shape = {"model_type": "deepseek_v3", "hidden_size": 7168, "intermediate_size": 18432}
    shape |= {"num_hidden_layers": 61, "num_attention_heads": 128, "num_key_value_heads": 128}
    shape |= {"vocab_size": 129280, "n_routed_experts": 256, "num_experts_per_tok": 8}
    shape |= {"moe_intermediate_size": 2048, "n_shared_experts": 1, "first_k_dense_replace": 3}
    shape |= {"q_lora_rank": 1536, "kv_lora_rank": 512, "qk_rope_head_dim": 64}
    shape |= {"qk_nope_head_dim": 128, "v_head_dim": 128}
    flags = f"{write_config(shape)} --batch 1 --seq 64 --policy megatron --ep 1 --format json"
    parameters = json.loads(bench("buckets", flags).stdout)["gradient_bytes"] / 4
    assert parameters == pytest.approx(671.03e9, rel=1e-4)
