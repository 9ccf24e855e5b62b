import json
from pathlib import Path

import pytest

from harness import ROOT, bench, column, rows

MODELS = ROOT / "configs/models"
REAL_DDP = ROOT.parent / "shared/data/ddp"
TIMED = "name,grad_bytes,time_us\na,300,100\nb,100,100\nc,100,1500\n"


def model(text=TIMED):
    Path("m.csv").write_text(text)
    return "buckets --model m.csv"


def ddp_bytes(path, bucket):
    result = bench("buckets --policy ddp --format csv --bucket", bucket, "--model", path)
    return [int(each) for each in column(result, "bytes")]


@pytest.mark.parametrize(
    ("cap", "formed"),
    [
        ("default", [8196000, 31502336, 26255360, 26550272, 9724160]),
        ("25MiB", [30257056, 26255360, 28366848, 17348864]),
        ("35MiB", [39698336, 37294080, 25235712]),
        ("100MiB", [102228128]),
    ],
)
def test_resnet50_gets_the_buckets_that_pytorch_forms(cap, formed):
    """As PyTorch 2.13's DDP formed them, from its second step on."""
    assert ddp_bytes(MODELS / "resnet50.csv", cap) == formed


@pytest.mark.skipif(not REAL_DDP.is_dir(), reason="no recordings of PyTorch's DDP are at hand")
def test_matches_real_ddp_byte_for_byte():
    recordings = sorted(REAL_DDP.glob("*.ddp.json"))
    assert recordings
    for recording in recordings:
        name = recording.name.replace(".ddp.json", ".csv")
        for bucket, expected in json.loads(recording.read_text())["buckets"].items():
            assert ddp_bytes(REAL_DDP / name, bucket) == expected, (name, bucket)
            if (MODELS / name).exists():
                assert ddp_bytes(MODELS / name, bucket) == expected, (name, bucket)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("small", 32 * 256 * 256),
        ("resnet50", 25_557_032),
        ("bert-large", 335_141_888),
        ("gpt-block", 12 * 4096**2 + 13 * 4096),
    ],
)
def test_shipped_models_have_their_known_sizes(name, parameters):
    assert sum(ddp_bytes(MODELS / f"{name}.csv", "default")) == 4 * parameters


def test_horovod_follows_the_models_times_and_says_so():
    result = bench(model(), "--policy horovod --format csv")
    assert column(result, "bytes") == ["400", "100"]
    assert column(result, "delay_us") == ["800.0", "300.0"]
    assert "the model's time_us" in result.stderr
    assert column(bench(model(), "--policy horovod --cycle 5ms --format csv"), "bytes") == ["500"]


def test_priority_order_follows_the_link_or_says_that_it_has_none():
    command = model() + " --policy bytescheduler --bucket 100 --credit 100 --format csv"
    at_once = bench(command)
    assert "".join(column(at_once, "first")) == "cbaaa"
    assert "ready at once, since no --bandwidth" in at_once.stderr
    assert "".join(column(bench(command, "--bandwidth 1gbit"), "first")) == "aaabc"
    assert "".join(column(bench(command, "--bandwidth 4mbit"), "first")) == "abaac"


def test_a_layers_name_stays_text():
    command = model('name,grad_bytes\n"=cmd|<b>""x""",4\n')
    name = '=cmd|<b>"x"'
    assert rows(bench(command, "--format csv"))[0]["first"] == "'" + name
    assert json.loads(bench(command, "--format json").stdout)["buckets"][0]["first"] == name
    assert r"=cmd\|\<b\>" in bench(command, "--format markdown").stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--policy dpp", "did you mean 'ddp'"),
        ("--bucket 0", "--bucket: '0' is not a size"),
        ("--policy serial --bucket 1M", "serial has no such setting"),
        ("--cycle 1ms", "ddp has no such setting"),
        ("--policy horovod --cycle 5", "with its unit"),
        ("--policy byteps --bandwidth 25G", "not a rate"),
        ("--dtype int8", "--dtype: unknown data type"),
    ],
)
def test_refuses_bad_flags(flags, cause):
    assert cause in bench(model(), flags, status=2).stderr


def test_needs_a_model_that_exists():
    assert "--model is needed" in bench("buckets", status=2).stderr
    assert "absent.csv" in bench("buckets --model absent.csv", status=2).stderr


def test_fsdp2_plans_a_model_of_30000_units():
    layers = "".join(f"w{n},1024,block{n}\nb{n},64,block{n}\n" for n in range(30_000))
    Path("m.csv").write_text("name,grad_bytes,unit\n" + layers)
    step = rows(bench("buckets --model m.csv --policy fsdp2 --step --format csv"))
    assert sum(row["collective"] == "reduce-scatter" for row in step) == 30_000
