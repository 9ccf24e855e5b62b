"""Real files from multi-GPU machines, where ../shared/data lies beside the repository."""

import gzip
import json
from pathlib import Path

import pytest

from harness import ROOT, bench, column, rows

DATA = ROOT.parent / "shared/data"
PRESENT = (DATA / "expected.json").exists()
EXPECTED = json.loads((DATA / "expected.json").read_text()) if PRESENT else {}
pytestmark = pytest.mark.skipif(not PRESENT, reason="there is no ../shared/data")

ONE_GPU = DATA / "kineto/old_dialect_resnet50_v100_no_nccl.json.gz"
TWO_GPUS = DATA / "kineto/resnet50_ddp_a100_rank0.json.gz"


def numbers(row, names):
    return {name: float(row[name]) if row[name] else None for name in names}


def test_devices():
    for name, devices in EXPECTED["traces"].items():
        found = rows(bench("trace --format csv", DATA / name))
        assert [numbers(row, devices[0]) for row in found] == devices, name


def test_kernel_slowdowns():
    for expected in EXPECTED["kernel_slowdowns"]:
        found = rows(bench("trace --kernels --format csv", DATA / expected["file"]))
        names = ["alone_count", "overlapped_count", "slowdown"]
        key = (expected["operator"], expected["input_dims"])
        alike = [numbers(r, names) for r in found if (r["operator"], r["input_dims"]) == key]
        assert {name: expected[name] for name in names} in alike


def test_kernels_of_unknown_shape_are_not_compared():
    """Launches of this sort have one grid whatever their input, so their times differ 36-fold."""
    trace = DATA / "kineto/recsys_v100_2rank_rank1.json.gz"
    sort = "DeviceRadixSortHistogramKernel"
    assert sort.encode() in gzip.decompress(trace.read_bytes())
    compared = column(bench("trace --kernels --format csv", trace), "kernel")
    assert len(compared) == 91
    assert not [kernel for kernel in compared if sort in kernel]


def test_the_late_rank():
    result = bench("trace --format csv", DATA / "kineto/dlrm_v100_8rank")
    assert column(result, "collectives") == ["8"] * 8
    assert max(rows(result), key=lambda row: float(row["held_up_us"]))["rank"] == "7"


def test_a_model_from_one_gpu_gives_the_all_reduces_of_two():
    bench("trace --export-model model.csv", ONE_GPU)
    sizes = [int(size) for size in column(Path("model.csv"), "grad_bytes")]
    assert (len(sizes), sum(sizes)) == (161, 102_228_128)
    events = json.loads(gzip.decompress(TWO_GPUS.read_bytes()))["traceEvents"]
    recorded = sorted(
        (event["ts"], 4 * event["args"]["In msg nelems"])
        for event in events
        if event.get("cat") == "kernel" and "AllReduce" in event["name"]
    )
    buckets = bench("buckets --model model.csv --policy ddp --bucket default --format csv")
    assert [int(size) for size in column(buckets, "bytes")] * 3 == [size for _, size in recorded]
    assert len(recorded) == 15
    assert "record_shapes=True" in bench("trace --export-model m.csv", TWO_GPUS, status=2).stderr


def test_nccl_tests():
    for name, expected in EXPECTED["nccl_tests"].items():
        found = rows(bench("report --format csv", DATA / name))
        assert len(found) == expected["rows"], name
        assert numbers(found[-1], expected["last_row"]) == expected["last_row"], name
        if not name.startswith("nccl-tests/five"):
            assert found[0]["collective"].replace("-", "") in name


def test_horovod():
    for name, expected in EXPECTED["horovod"].items():
        [timeline] = json.loads(bench("trace --format json", DATA / name).stdout)["timelines"]
        stages = {stage["stage"]: stage for stage in timeline["stages"]}
        assert expected == {
            "negotiations": stages["NEGOTIATE_ALLREDUCE"]["count"],
            "allreduced_tensors": stages["NCCL_ALLREDUCE"]["count"],
            "nccl_allreduce_union_us": timeline["communication_us"],
        }


def test_every_other_file_is_read_or_refused_with_a_cause():
    known = {*EXPECTED["traces"], *EXPECTED["nccl_tests"]}
    for path in DATA.rglob("*"):
        if not path.is_file() or str(path.relative_to(DATA)) in known:
            continue
        for command in ["trace", "report"]:
            result = bench(command, path, status=None)
            refused = result.returncode == 2 and f"cannot read {path}: " in result.stderr
            assert refused or (result.returncode == 0 and result.stdout), result.stderr


def test_the_one_gpu_model_keeps_its_batch_norms():
    layers = rows(bench("trace --format csv --export-model model.csv", ONE_GPU))
    assert sum(layer["compute"].count("bn-bwd") for layer in layers) == 53


def test_the_collectives_add_up_to_the_summary():
    found = rows(bench("trace --collectives --format csv", TWO_GPUS))
    buckets = {int(row["bytes"]) // 4 for row in found if row["collective"] == "all-reduce"}
    assert buckets == {2049000, 7875584, 6563840, 6637568, 2431040}
    exposed_us = sum(float(row["exposed_us"]) for row in found)
    assert exposed_us == pytest.approx(46876.493 - 7317.025, abs=0.01)


def test_the_real_straggler():
    def said_of(name):
        return bench("trace", DATA / f"horovod/straggler-{name}.json").stdout

    assert "Rank 0 is the last to be ready in 144 of 161" in said_of("nocache")
    assert "is the last" not in said_of("rank0-after-step1")


def test_the_odd_traces():
    folder = DATA / "odd-inputs"
    checked = 0
    for case in json.loads((folder / "expected.json").read_text()):
        _, command, name, *flags = case["command"].split()
        if command != "trace" or flags != ["--format", "csv"] or isinstance(case["right"], str):
            continue
        right = case["right"].get("each", case["right"])
        right = {key: value for key, value in right.items() if not isinstance(value, str)}
        for row in rows(bench("trace --format csv", folder / name)):
            assert numbers(row, right) == right, name
            checked += bool(right)
    assert checked == 14
