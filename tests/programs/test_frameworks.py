"""`buckets --step` against what the real frameworks sent for one small Llama."""

import json
from pathlib import Path

import pytest

from harness import ROOT, bench, rows

RECORDINGS = ROOT.parent / "shared/data/frameworks"
COLLECTIVES = ("all_gather", "reduce_scatter", "all_reduce")
BLOCK = {
    "q": (384, 384),
    "k": (128, 384),
    "v": (128, 384),
    "o": (384, 384),
    "gate": (1021, 384),
    "up": (1021, 384),
    "down": (384, 1021),
    "norm1": (384, 1),
    "norm2": (384, 1),
}
AS_READY = ["down", "up", "gate", "norm2", "o", "v", "k", "q", "norm1"]


@pytest.fixture
def llama():
    """Six blocks, whose norms are registered last and used first."""
    lines = ["name,grad_bytes,dtype,shape,unit,position"]

    def add(name, shape, unit, position):
        size = 4 * shape[0] * shape[1]
        lines.append(f"{name}.weight,{size},fp32,{shape[0]}x{shape[1]},{unit},{position}")

    add("head", (8003, 384), "", 56)
    add("norm", (384, 1), "", 55)
    for block in reversed(range(6)):
        for part in AS_READY:
            position = 1 + 9 * block + list(BLOCK).index(part)
            add(f"blocks.{block}.{part}", BLOCK[part], f"blocks.{block}", position)
    add("embed", (8003, 384), "", 0)
    Path("llama.csv").write_text("\n".join(lines) + "\n")
    return "llama.csv"


def step(model, flags):
    result = bench(f"buckets --step --format csv {flags} --model", model)
    return [(row["phase"], row["collective"], int(row["bytes"])) for row in rows(result)]


def each(phase, collective, *sizes):
    return [(phase, collective, size) for size in sizes]


def test_fsdp2_sends_what_pytorch_sent(llama):
    root, block = 24589824, 6283776
    forward = each("forward", "all-gather", root, *[block] * 6)
    gather, scatter = ("backward", "all-gather", block), ("backward", "reduce-scatter", block)
    last = ("backward", "reduce-scatter", root)
    assert step(llama, "--policy fsdp2") == [
        *forward,
        gather,
        *[gather, scatter] * 5,
        scatter,
        last,
    ]
    assert step(llama, "--policy fsdp2 --reshard off") == [*forward, *[scatter] * 6, last]
    assert step(llama, "--policy fsdp2 --prefetch 2")[7:12] == [*[gather] * 3, scatter, gather]
    mixed = step(llama, "--policy fsdp2 --ranks 4 --group 2 --param-dtype bf16")
    assert mixed[1] == ("forward", "all-gather", 6289920)
    assert mixed[-2] == ("backward", "reduce-scatter", 12579840)


def test_the_others_send_what_their_frameworks_sent(llama):
    sizes = (17001984, 17273856, 27995136)
    scatters = each("backward", "reduce-scatter", *sizes)
    sharded = "--policy megatron-sharded --bucket 16000000"
    assert step(llama, sharded) == scatters + each("update", "all-gather", *sizes)
    assert step(llama, "--policy ddp-unused") == each(
        "backward", "all-reduce", 23282688, 26695680, 12292608, 228
    )
    assert {size for *_, size in step(llama, "--policy xla")} == {30867456, 31403520}
    assert step(llama, "--policy deepspeed")[1:] == [
        ("update", "all-reduce", 4),
        ("update", "all-gather", 62270976),
    ]


def test_xla_says_what_cannot_be_replayed(llama):
    assert "XLA also reorders" in bench("buckets --policy xla --model", llama).stdout


def mib(cap):
    return int(cap * 2**20)


def fsdp2_flags(settings):
    if settings["root_reshard_after_forward"]:
        return None
    return (
        "--policy fsdp2 --group {blocks_a_unit} --prefetch {prefetch} --param-dtype {param_dtype}"
        " --dtype {reduce_dtype} --reshard {}"
    ).format("on" if settings["reshard_after_forward"] else "off", **settings)


def ddp_flags(settings):
    if settings.get("bf16") == "all but norms":
        return None
    flags = "--policy " + ("ddp-unused" if "find_unused_parameters" in settings else "ddp")
    if "bucket_cap_mb" in settings:
        flags += f" --bucket {mib(settings['bucket_cap_mb'])}"
    if "bucket_cap_mb_list" in settings:
        *firsts, rest = (str(mib(cap)) for cap in settings["bucket_cap_mb_list"])
        flags += f" --first-bucket {'+'.join(firsts)} --bucket {rest}"
    return (
        flags + " --dtype bf16" * ("bf16" in settings) + " --compress fp16" * ("hook" in settings)
    )


def megatron_flags(settings):
    if "pad_buckets_for_high_nccl_busbw" in settings or not settings["overlap_grad_reduce"]:
        return None
    halved = "bf16" in settings and "grad_reduce_in_fp32" not in settings
    flags = "--policy megatron"
    if "use_distributed_optimizer" in settings:
        flags += "-sharded" + " --param-dtype bf16" * ("bf16" in settings)
    if "bucket_size" in settings:
        flags += f" --bucket {settings['bucket_size'] * (2 if halved else 4)}"
    return flags + " --dtype bf16" * halved + " --prefetch 1" * ("overlap_param_gather" in settings)


def horovod_flags(settings):
    if settings.get("HOROVOD_CYCLE_TIME") != "1500":
        return None  # what a short cycle fuses depends on timing
    halved = "COMPRESS" in settings
    size = int(settings.get("HOROVOD_FUSION_THRESHOLD", 0)) * (2 if halved else 1)
    return f"--policy horovod --bucket {size or 'default'}" + " --compress fp16" * halved


def zero2_flags(settings):
    zero = settings["zero_optimization"]
    size = zero.get("reduce_bucket_size")
    # Below 392,064 a gradient can be cut between two ranks' shares, which is not replayed.
    if len(settings) > 2 or len(zero) > 3 or (size or 10**9) < 392064:
        return None
    return f"--policy deepspeed --bucket {4 * size if size else 'default'}"


def xla_flags(settings):
    return f"--policy xla --bucket {settings['threshold_bytes'] or 'default'}"


def recorded(events):
    phase, sent = "backward", []
    for event in events:
        if event["event"] in ("forward", "backward", "update"):
            phase = event["event"]
        elif event["event"] in COLLECTIVES:
            sent.append((phase, event["event"].replace("_", "-"), event["bytes"]))
    return sent


@pytest.mark.skipif(not RECORDINGS.is_dir(), reason="no recordings of the frameworks are at hand")
@pytest.mark.parametrize(
    ("folder", "flags_for", "least"),
    [
        ("fsdp2", fsdp2_flags, 22),
        ("ddp", ddp_flags, 13),
        ("megatron", megatron_flags, 14),
        ("horovod", horovod_flags, 5),
        ("zero2", zero2_flags, 7),
        ("xla", xla_flags, 6),
    ],
)
def test_every_recording_of_a_setting_that_we_offer(folder, flags_for, least):
    compared = 0
    for path in sorted((RECORDINGS / folder).glob("llama-*.json")):
        recording = json.loads(path.read_text())
        flags = flags_for(recording["settings"])
        if flags is None:
            continue
        ours = step(RECORDINGS / "llama.csv", f"{flags} --ranks {recording['world_size']}")
        in_order = sorted if folder == "xla" else list
        assert in_order(ours) == in_order(recorded(recording["events"])), path.name
        compared += 1
    assert compared >= least
