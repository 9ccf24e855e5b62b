"""`tune --policy fsdp2` on the virtual GPU: 100 us a call, 10 us plus its bytes a collective."""

import json
from pathlib import Path

import pytest

from harness import GEMM, bench, column, gpu, rows

MIB = 2**20
COPY_US = 2e-6 * 4 * MIB  # of one block
SLOW = "link_gb_per_s=20"


def write_model(elements=MIB, forward="100"):
    """Eight blocks, and an embedding of twice their size in the root."""
    lines = ["name,grad_bytes,dtype,unit,compute,forward_us"]
    lines += [f"w{i},{4 * elements},fp32,blocks.{i},{GEMM},{forward}" for i in reversed(range(8))]
    Path("model.csv").write_text("\n".join([*lines, f"embed,{8 * elements},fp32,,,"]))


def tune(arguments="", scenario="", **options):
    flags = "-g 2 --model model.csv --policy fsdp2 --check off --max-ctas auto"
    return gpu(flags, arguments, command="tune", scenario="data=0," + scenario, **options)


def answer(arguments="", scenario=""):
    result = json.loads(tune(arguments + " --format json", scenario).stdout)
    (result["pick"],) = (row for row in result["finalists"] if row["pick"])
    return result


def by_hand(link_gb_per_s):
    block_us, root_us = (10 + size * MIB / link_gb_per_s / 1000 for size in (4, 8))
    # The root's copy in and gather lead. Its reduce-scatter ends the step, after a copy in that
    # waits for the last block's.
    root_part_us = COPY_US + root_us + 2 * COPY_US + root_us
    if block_us < 100:
        # Only the first gather and the last reduce-scatter of a block are exposed.
        return root_part_us + 2 * block_us + 8 * (100 + COPY_US) + 8 * (100 + 2 * COPY_US)
    # Two gathers and a reduce-scatter for each block. The link rests only before backward's first
    # two gathers, for a copy out and a copy in, and for the last block's copy in.
    return root_part_us + 24 * block_us + (2 * 1.5 + 1) * COPY_US


@pytest.mark.parametrize("link_gb_per_s", [100, 20])
def test_the_step_equals_one_worked_out_by_hand(link_gb_per_s):
    write_model()
    result = tune(
        "--group 1 --prefetch 0 --reshard on --rounds 1", f"link_gb_per_s={link_gb_per_s}"
    )
    (row,) = (row for row in rows(result) if row["case"] == "fsdp2")
    assert float(row["step_us"]) == pytest.approx(by_hand(link_gb_per_s), rel=0.002)


def test_a_slow_link_keeps_the_weights_unless_memory_is_tight():
    write_model()
    free = answer("-o free", SLOW)
    assert free["pick"]["reshard"] == "off"
    assert free["pick"]["gain_over_default"] > 1.2
    assert any("reshard_after_forward=False" in line for line in free["paste"])
    shown = free["finalists"] + free["eliminated"]
    assert len(shown) == len(rows(Path("free/summary.csv")))
    assert all(row["memory_bytes"] > 0 and row["step_us"] > 0 for row in shown)
    assert bench("report free --format csv").stdout == Path("free/finalists.csv").read_text()

    (default,) = (row for row in free["finalists"] if row["case"] == "fsdp2")
    limit = default["memory_bytes"] + MIB
    assert free["pick"]["memory_bytes"] > limit
    tight = json.loads(tune(f"--max-memory {limit} --format json", SLOW).stdout)
    assert [row["case"] for row in tight["finalists"]] == ["fsdp2"]
    assert tight["conclusion"].startswith("Nothing was compared")
    assert (
        "the least that one needs" in tune(f"--max-memory {limit} --reshard off", status=2).stderr
    )


def test_the_reductions_type_is_compared_only_where_it_is_listed():
    write_model()
    tune("--rounds 1 -o unasked", SLOW)
    assert set(column(Path("unasked/summary.csv"), "dtype")) == {"fp32"}
    listed = answer("--dtype fp32,bf16 --param-dtype bf16 --group 1", SLOW)
    assert listed["pick"]["dtype"] == "bf16"
    assert "reducing in bf16, not fp32, which changes numerics" in listed["conclusion"]
    assert any("reduce_dtype=torch.bfloat16" in line for line in listed["paste"])
    assert "tune takes one" in tune("--param-dtype fp32,bf16", status=2).stderr


def test_a_missing_forward_pass_is_assumed_and_said():
    write_model(forward="")
    result = tune("--group 1 --prefetch 0 --reshard off --rounds 1 -o out")
    assert "half as long as its backward pass" in bench("report out").stdout
    assert set(column(result, "scope")) == {"step"}
    assert float(rows(Path("out/summary.csv"))[0]["compute_us"]) == pytest.approx(1200, rel=0.01)


def test_gathers_and_sums_are_exact_on_three_ranks_and_a_wrong_one_fails():
    write_model(elements=1031)
    flags = "--model model.csv --policy fsdp2 --max-ctas auto --rounds 1"
    more = "-g 3 --param-dtype bf16 --update at-end,per-bucket --group 1,3 --exhaustive -o out"
    gpu(flags, more, command="tune")
    assert set(column(Path("out/summary.csv"), "status")) == {"ok"}
    wrong = gpu(flags, "-g 2", command="tune", scenario="rank=1,wrong=sum", status=3)
    assert "wrong data on rank 1" in wrong.stderr


def test_predict_follows_the_replay():
    write_model()
    found = tune("--group 1 --prefetch 0 --exhaustive --rounds 3 -o profile", SLOW)
    gpu(
        "-g 2 --compute none --size 1M..32M --rounds 1 --check off -o link",
        scenario="data=0,link_gb_per_s=10,latency_us=20",
    )
    for row in (row for row in rows(found) if row["policy"] == "fsdp2"):
        # The virtual link gives every collective of a size one time, so its all-reduce is made to
        # take twice that.
        flags = f"--policy fsdp2 --reshard {row['reshard']} --link link --profile profile"
        predicted = rows(bench("predict --model model.csv --format csv", flags))[1]
        assert float(predicted["step_us"]) == pytest.approx(float(row["step_us"]), rel=0.01)
        assert predicted["memory_bytes"] == row["memory_bytes"]


def test_predict_compares_resharding_and_names_the_best():
    write_model()
    flags = "predict --model model.csv --policy fsdp2 --link 100gbit --step 2ms"
    assert column(bench(flags, "--format csv"), "reshard") == ["", "on", "off"]
    assert "Best is fsdp2, group 2, reshard off" in bench(flags, "--group 2").stdout
