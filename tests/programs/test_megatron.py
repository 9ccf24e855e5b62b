"""The replay and the paste, held against the real Megatron on CPUs."""

import json
import shlex
import subprocess

import pytest
from small_transformer import LLAMA, MIXTRAL, write_config

from harness import ROOT, TORCH_PYTHON, bench, execute, gpu, needs_pytorch, rows

pytestmark = needs_pytorch
QWEN = MIXTRAL | {"model_type": "qwen3_moe", "num_local_experts": 6, "moe_intermediate_size": 56}
BATCH = "--batch 3 --seq 20"


def megatron(*arguments, **options):
    if execute(TORCH_PYTHON, "-c", "import megatron", status=None).returncode != 0:
        pytest.skip(f"{TORCH_PYTHON} has no megatron-core")
    result = execute(TORCH_PYTHON, ROOT / "tests/programs/real_megatron.py", *arguments, **options)
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    ("config", "flags"),
    [
        (LLAMA | {"tie_word_embeddings": True}, "--policy megatron --tp 2 --checkpointing on"),
        (
            LLAMA | {"model_type": "qwen3"},
            "--policy megatron-sharded --tp 2 --sequence-parallel on --prefetch 1 --accumulate 2",
        ),
        (
            QWEN,
            "--policy megatron-sharded --tp 2 --sequence-parallel on --ep 2 --capacity 1.3 "
            "--accumulate 3 --moe-overlap on",
        ),
        (MIXTRAL, "--policy megatron --ep 4 --capacity 1.1 --checkpointing on"),
    ],
    ids=["tied", "qwen3", "paired", "recomputed"],
)
def test_the_step_sends_what_megatron_sends(config, flags):
    model = write_config(config)
    sizes = f"{BATCH} {flags} --bucket-elements 70000"
    recorded = megatron("record", "config.json", 4, *sizes.split())
    real = [(each["collective"], each["bytes"]) for each in recorded if each["bytes"] > 4]
    job = f"{model} {BATCH} {flags} -g 4 --bucket 280000 --param-dtype bf16"
    ours = rows(bench("buckets --step --format csv", job))
    assert [(row["collective"], int(row["bytes"])) for row in ours] == real


def test_megatron_accepts_the_flags_and_reads_every_key_of_the_file():
    flags = f"{write_config(MIXTRAL)} {BATCH} -g 8 --policy megatron-sharded --param-dtype bf16"
    flags += " --tp 2 --ep 2 --capacity 1.25 --accumulate 8 --moe-overlap on --prefetch 1"
    flags += " --bucket 256K --priority high --max-ctas 9 --tp-ctas 10 --ep-ctas 8"
    flags += " --env CUDA_DEVICE_MAX_CONNECTIONS=1 --check off --format json"
    result = gpu(flags, command="tune", scenario="data=0,call_us=200,latency_us=300")
    paste = json.loads(result.stdout)["paste"]
    (writes_the_file,) = (line for line in paste if line.startswith("echo "))
    subprocess.run(["sh", "-c", writes_the_file], check=True)
    exported = dict(line.split()[1].split("=") for line in paste if line.startswith("export "))
    pasted = [word for line in paste if line.startswith("--") for word in shlex.split(line)]
    model = "--num-layers 3 --hidden-size 96 --num-attention-heads 8 --seq-length 20"
    model += " --max-position-embeddings 20 --micro-batch-size 3 --num-experts 4"
    found = megatron("accept", 8, *model.split(), "--disable-bias-linear", *pasted, env=exported)
    assert "--overlap-moe-expert-parallel-comm" in pasted
    assert set(found["groups"]) <= set(found["looked_up"])
    limits = {"dp": 9, "dp_cp": 9, "ep_dp": 9, "tp": 10, "ep_tp": 10, "tp_ep_mp": 10, "ep": 8}
    assert {name: group["max_ctas"] for name, group in found["groups"].items()} == limits
    raised = {name for name, group in found["groups"].items() if group["priority"] == "high"}
    assert raised == {"dp_cp", "ep_dp", "tp", "ep"}
