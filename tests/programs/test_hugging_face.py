"""Hugging Face models, built by the real transformers and held against the real frameworks."""

import functools
import json
import math
import socket
from pathlib import Path

import pytest

from harness import ROOT, TORCH_PYTHON, bench, execute, gpu, needs_pytorch, rows

pytestmark = needs_pytorch

SHARED = ROOT.parent / "shared/data/jobs"
SHAPE = {"hidden_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 40}
SHAPE |= {"intermediate_size": 211, "num_hidden_layers": 4, "vocab_size": 509, "pad_token_id": 0}
EXPERTS = {"num_experts": 6, "num_experts_per_tok": 2, "moe_intermediate_size": 56}
CONFIGS = {
    "llama": {"model_type": "llama", **SHAPE},
    "tied": {"model_type": "qwen2", **SHAPE, "tie_word_embeddings": True},
    "gpt2": {"model_type": "gpt2", "n_embd": 96, "n_head": 4, "n_layer": 3, "vocab_size": 509},
    "moe": {"model_type": "qwen3_moe", **SHAPE, **EXPERTS},
    "nested": {"model_type": "gemma3", "text_config": {**SHAPE, "sliding_window": 8}},
}
BATCH, SEQ = 2, 25
SLOW_LINK = "data=0,call_us=200,link_gb_per_s=0.1"


@functools.cache
def has(package):
    check = f"import importlib.util as u, sys; sys.exit(not u.find_spec('{package}'))"
    return execute(TORCH_PYTHON, "-c", check, status=None).returncode == 0


def need(*packages):
    for package in packages:
        if not has(package):
            pytest.skip(f"{TORCH_PYTHON} has no {package}")


def folder_of(config):
    need("transformers")
    Path("net").mkdir(exist_ok=True)
    Path("net/config.json").write_text(json.dumps(config))
    return Path("net")


def export(source, flags=f"--batch {BATCH} --seq {SEQ}", **options):
    need("transformers")
    Path("m.csv").unlink(missing_ok=True)
    script = ROOT / "scripts/export_model.py"
    return execute(TORCH_PYTHON, script, source, "-om.csv", *flags.split(), **options)


def over_4k(sent):
    return [[kind, int(size)] for kind, size, *_ in sent if int(size) > 4096]


def listed(flags):
    result = bench("buckets --step --format csv --model m.csv", flags)
    return over_4k((row["collective"], row["bytes"]) for row in rows(result))


def real_job(policy, paste, launcher=(), **job):
    job = {"model": "net", "ranks": 2, "batch": BATCH, "seq": SEQ, "accumulate": 3} | job
    Path("job.json").write_text(json.dumps(job | {"policy": policy, "paste": paste}))
    script = Path(__file__).with_name("real_job.py")
    env = {"GLOO_SOCKET_IFNAME": "lo", "DS_ACCELERATOR": "cpu"}
    execute(TORCH_PYTHON, *launcher, script, "job.json", env=env)
    return json.loads(Path("sent.json").read_text())


def tuned(flags, scenario=SLOW_LINK, ranks=2):
    """The lines to paste, and the flags of the setting that they stand for."""
    fixed = f"--model m.csv -g {ranks} --check off --max-ctas auto --format json"
    answer = json.loads(gpu(fixed, flags, command="tune", scenario=scenario).stdout)
    (pick,) = (row for row in answer["finalists"] if row["pick"])
    axes = [part.split(":") for part in pick["case"].split("/")[1:]]
    chosen = " ".join(f"--{name} {value}" for name, value in axes if name != "ds-config")
    return answer["paste"], f"--policy {pick['policy']} -g {ranks} {chosen}"


def assert_peak_is_near(tracked, label):
    (folder,) = Path("results").iterdir()
    (peak,) = (row["peak_bytes"] for row in rows(folder / "finalists.csv") if row["pick"])
    print(f"{label}: {int(peak) / tracked:.3f} of the tracker's peak")
    assert int(peak) == pytest.approx(tracked, rel=0.1)


def products(column):
    kernels = [each for row in rows(Path("m.csv")) for each in row[column].split("+") if each]
    return sum(math.prod(map(int, each.split(":")[1].split("x"))) for each in kernels)


@pytest.mark.parametrize("name", ["llama", "tied", "moe"])
def test_the_arithmetic_is_that_of_the_formula(name):
    export(folder_of(CONFIGS[name]))
    tokens, hidden, width, layers = BATCH * SEQ, 96, 4 * 40, 4
    mlp = 6 * hidden + 2 * 3 * hidden * 56 if name == "moe" else 3 * hidden * 211
    weights = layers * (hidden * 3 * width + mlp) + hidden * 509
    attention = layers * tokens * width * math.ceil(SEQ / 2)
    rotary = 20 * SEQ
    assert products("forward_compute") == pytest.approx(
        tokens * weights + 2 * attention, abs=2 * rotary
    )
    assert products("compute") == 2 * tokens * weights + 5 * attention


def test_checkpointing_trades_activations_for_a_second_forward_pass():
    def most_activations():
        return max(int(row["activation_bytes"]) for row in rows(Path("m.csv")))

    export(folder_of(CONFIGS["llama"] | {"num_hidden_layers": 12}))
    plain, forward, held = products("compute"), products("forward_compute"), most_activations()
    export("net", f"--batch {BATCH} --seq {SEQ} --checkpointing on")
    # Backward needs neither the head's output nor that of a block's last product.
    spared = BATCH * SEQ * 96 * (509 + 12 * 211)
    assert products("compute") - plain == pytest.approx(forward - spared, rel=1e-4)
    assert most_activations() < held / 4


def test_a_command_builds_the_model_itself_and_says_what_it_left_out():
    config = folder_of(CONFIGS["nested"]) / "config.json"
    flags = f"--batch 1 --seq 16 --python {TORCH_PYTHON} --param-dtype bf16 --format json"
    answer = json.loads(bench("buckets --model", config, flags).stdout)
    block = 96 * 3 * 160 + 3 * 96 * 211 + 4 * 96 + 2 * 40
    assert answer["gradient_bytes"] == 4 * (4 * block + 509 * 96 + 96)
    assert any("only its text model" in note for note in answer["notes"])


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"zero_optimization": {}}, "has no model_type"),
        ({"model_type": "t5"}, "no causal language model"),
        ({"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}, "is never run"),
    ],
)
def test_a_config_that_cannot_be_built_is_refused_with_its_cause(config, cause):
    folder = folder_of(config)
    (folder / "mine.py").write_text("open('ran', 'w')")
    flags = f"--batch 1 --seq 8 --python {TORCH_PYTHON}"
    assert cause in bench("buckets --model", folder, flags, status=2).stderr
    assert not Path("ran").exists()


def python_and_yaml(paste):
    text = "\n".join(paste)
    python, _, yaml = text.partition("# If accelerate's")
    return python, yaml.partition("\n")[2]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("llama", "--param-dtype bf16"),
        ("tied", "--reshard off --sync each"),
        ("gpt2", "--reshard off"),
    ],
)
def test_the_trainer_sends_what_was_tuned(name, flags):
    need("accelerate")
    export(folder_of(CONFIGS[name]))
    paste, setting = tuned(f"--policy trainer-fsdp2 --accumulate 3 {flags}")
    sent = real_job("trainer-fsdp2", python_and_yaml(paste)[0])["sent"]
    assert over_4k(sent) == listed(setting)


def test_the_trainer_can_be_told_not_to_overlap():
    need("accelerate")
    export(folder_of(CONFIGS["llama"]))
    paste, _ = tuned("--policy trainer-fsdp2", "data=0,call_us=200,latency_us=20000")
    assert "NO_WRAP" in "".join(paste)
    sent = real_job("trainer-fsdp2", python_and_yaml(paste)[0], accumulate=1)["sent"]
    sizes = [size for _, size in over_4k(sent)]
    ends, blocks = 4 * 510 * 96, 4 * 4 * (96 * 3 * 160 + 96 * (2 * 212 + 211) + 2 * 96)
    assert sorted(set(sizes)) == [ends, ends + 4 * 96, blocks]
    assert sizes.count(blocks) == 2


@pytest.mark.parametrize("replicas", [1, 2])
def test_accelerate_sends_what_was_tuned_with_its_yaml_file(replicas):
    need("accelerate")
    export(folder_of(CONFIGS["moe"]), f"--batch {BATCH} --seq {SEQ} --checkpointing on")
    ranks = 2 * replicas
    job = f"--policy trainer-fsdp2 --accumulate 3 --reshard off --replicas {replicas}"
    paste, setting = tuned(job, ranks=ranks)
    python, yaml = python_and_yaml(paste)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    rest = f"main_process_ip: 127.0.0.1\nmain_process_port: {port}\nnum_processes: {ranks}\n"
    Path("fsdp.yaml").write_text(f"distributed_type: FSDP\n{rest}{yaml}\n")
    launcher = ["-m", "accelerate.commands.launch", "--config_file", "fsdp.yaml"]
    sent = real_job("trainer-fsdp2", python, launcher, ranks=ranks, checkpointing=True)["sent"]
    assert over_4k(sent) == listed(setting)


def test_ddp_sends_what_was_tuned():
    export(folder_of(CONFIGS["gpt2"]))
    paste, setting = tuned("--policy ddp --accumulate 3")
    assert "--bucket" in setting
    assert over_4k(real_job("ddp", "\n".join(paste))["sent"]) == listed(setting)


@pytest.mark.parametrize(
    ("flags", "checkpointing"),
    [
        ("--accumulate 1 --group 1 --prefetch 0 --reshard on", "off"),
        ("--accumulate 3 --group 1 --prefetch 0 --reshard never --sync last", "off"),
        ("--accumulate 3 --group 2 --prefetch 2 --reshard never --sync each", "on"),
        ("--accumulate 3 --group 1 --prefetch 0 --reshard on --sync last --param-dtype bf16", "on"),
    ],
)
def test_fsdp2_sends_what_was_tuned_in_the_memory_that_was_counted(flags, checkpointing):
    shape = {"hidden_size": 192, "intermediate_size": 512, "num_hidden_layers": 6}
    dtype = "bf16" if "bf16" in flags else "fp32"
    batch = f"--batch 2 --seq 64 --checkpointing {checkpointing} --dtype {dtype}"
    export(folder_of(CONFIGS["llama"] | shape), batch)
    # The default must beat serial, and each of the others the default.
    link = "" if "--accumulate 3" in flags else ",link_gb_per_s=1"
    paste, setting = tuned(f"--policy fsdp2 {flags}", SLOW_LINK + link)
    job = {"accumulate": int(flags.split()[1]), "checkpointing": checkpointing == "on"}
    real = real_job("fsdp2", "\n".join(paste), seq=64, memory=True, **job)
    assert listed(setting) == listed(f"--policy fsdp2 {flags}") == over_4k(real["sent"])
    assert_peak_is_near(real["peak"], flags)


@pytest.mark.parametrize(
    ("job", "replicas", "shards"),
    [
        ("fsdp2 --group 1 --prefetch 0 --sync shard --param-dtype bf16", 2, 3),
        ("fsdp2 --group 1 --prefetch 0 --sync each", 3, 2),
        ("fsdp2 --group 1 --prefetch 0 --sync last", 2, 1),
        ("trainer-fsdp2", 2, 2),
    ],
)
def test_hsdp_sends_what_was_tuned_in_the_groups_that_were_listed(job, replicas, shards):
    need("accelerate")
    dtype = "bf16" if "bf16" in job else "fp32"
    export(folder_of(CONFIGS["llama"]), f"--batch {BATCH} --seq {SEQ} --dtype {dtype}")
    policy, ranks = job.split()[0], replicas * shards
    flags = f"--policy {job} --accumulate 3 --reshard on --replicas {replicas}"
    paste, setting = tuned(flags, f"data=0,hosts={replicas},network_gb_per_s=0.05", ranks)
    real = real_job(policy, python_and_yaml(paste)[0], ranks=ranks, memory=True)
    listing = bench("buckets --step --format json --model m.csv", setting)
    groups = {"shard": list(range(shards)), "replicate": list(range(0, ranks, shards))}
    ours = [
        [row["collective"], row["bytes"], groups[row["communicator"]]]
        for row in json.loads(listing.stdout)["collectives"]
    ]
    assert listed(setting) == listed(f"{flags} -g {ranks}")
    assert [each for each in real["sent"] if each[1] > 4096] == ours
    if "peak" in real:
        assert_peak_is_near(real["peak"], flags)


@pytest.mark.parametrize(
    ("name", "checkpointing", "live"),
    [("tied", "off", 1e9), ("moe", "off", 1e5), ("gpt2", "on", 1e5)],
)
def test_zero3_sends_what_was_tuned(name, checkpointing, live):
    need("deepspeed")
    export(folder_of(CONFIGS[name]), f"--batch {BATCH} --seq {SEQ} --checkpointing {checkpointing}")
    own = {"stage": 3, "reduce_bucket_size": 9216, "stage3_prefetch_bucket_size": 8294}
    own |= {"stage3_param_persistence_threshold": 960, "stage3_max_reuse_distance": 1e5}
    config = {"zero_optimization": own | {"stage3_max_live_parameters": live}}
    Path("ds.json").write_text(json.dumps(config))
    job = "--policy zero3 --accumulate 3 --ds-config ds.json"
    paste, setting = tuned(job, "data=0,call_us=20,latency_us=100,link_gb_per_s=2")
    for lines, flags in [("", job), (paste[-1], f"{setting} --ds-config ds.json")]:
        real = real_job("zero3", lines, ds_config=config, checkpointing=checkpointing == "on")
        assert over_4k(real["sent"]) == listed(flags)


def flags_of_recording(recording):
    settings = recording["settings"]
    if "zero_optimization" in settings:
        Path("ds.json").write_text(json.dumps(settings))
        return "--ds-config ds.json"
    text = json.dumps(settings)
    flags = [f"--accumulate {settings['accumulation']}"]
    flags += ["--sync each"] * ("sync_each_batch" in text)
    flags += ["--sync last"] * ("set_requires_gradient_sync" in text)
    flags += ["--sync shard"] * ("set_requires_all_reduce" in text)
    flags += [f"--replicas {settings.get('replicate', 1)}"]
    flags += ["--param-dtype bf16"] * ("bf16" in text)
    flags += ["--bucket 2M"] * (settings.get("bucket_cap_mb") == 2)
    return " ".join(flags)


@pytest.mark.skipif(not SHARED.is_dir(), reason="the recordings are not here")
@pytest.mark.parametrize("policy", ["trainer-fsdp2", "fsdp2", "ddp", "zero3"])
def test_the_recordings_of_a_step(policy):
    export(SHARED / "configs/tiny-llama", "--batch 2 --seq 40")
    files = sorted((SHARED / policy).iterdir())
    assert files
    for file in files:
        recording = json.loads(file.read_text())
        large = [each for each in recording["events"] if each.get("bytes", 0) > 4096]
        sent = [[each["event"].replace("_", "-"), each["bytes"], each["group"]] for each in large]
        flags = f"--policy {policy} -g {recording['world_size']} {flags_of_recording(recording)}"
        ours = rows(bench("buckets --step --format csv --model m.csv", flags))
        ours = [[row["collective"], int(row["bytes"]), row["communicator"]] for row in ours]
        assert [each for each in ours if each[1] > 4096] == sent, file.name
