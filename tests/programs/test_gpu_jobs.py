"""`tune` and `explain` on whole jobs, where a GEMM's time follows its size."""

import json
from pathlib import Path

import pytest
from small_job import write_model

from harness import bench, gpu, rows

BOX = "data=0,call_us=5,tflops=100,beside_sms=1.2,speed_spread=0.05"
GIB = 2**30


def tune(flags, link=100, more="", **options):
    scenario = f"{BOX},link_gb_per_s={link}{more}"
    fixed = "--model m.csv -g 2 --check off --max-ctas auto --format json"
    return json.loads(gpu(fixed, flags, command="tune", scenario=scenario, **options).stdout)


def steps(answer):
    return {row["case"]: row["step_us"] for row in answer["finalists"]}


def pick_of(answer):
    (pick,) = (row for row in answer["finalists"] if row["pick"])
    return pick


def test_a_step_has_every_micro_batch_with_its_forward_pass_and_its_sum():
    write_model(blocks=3, hidden=1000, vocabulary=1000, tokens=5000)
    flags = "--model m.csv -g 2 --check off --max-ctas auto --policy serial --accumulate 5"
    (row,) = rows(gpu(flags, command="tune", scenario="data=0,call_us=0,tflops=100"))
    # Twelve GEMMs of 100 us, a sum of 5,001,000 elements at 2 us a million, and one all-reduce.
    assert float(row["step_us"]) == pytest.approx(5 * 1200 + 4 * 10 + 210, rel=0.002)


@pytest.mark.parametrize("link", [10, 100])
@pytest.mark.parametrize(
    "job",
    [
        "fsdp2 --group 2 --prefetch 2 --reshard never --sync last",
        "trainer-fsdp2 --reshard off --sync each",
        "ddp --bucket 256M --sync each",
        "zero3 --bucket 256M --prefetch-bucket 3e7 --persistence 0 --reuse-distance 0",
    ],
)
def test_a_long_step_is_extrapolated_to_what_its_whole_replay_takes(job, link):
    write_model(blocks=24, hidden=4096, vocabulary=8192, tokens=8192)
    flags = f"--accumulate 6 --rounds 1 --policy {job}"
    short, whole = tune(flags, link), tune(flags + " --exhaustive", link)
    assert "extrapolated" in short["conclusion"]
    assert "extrapolated" not in whole["conclusion"]
    assert steps(short) == pytest.approx(steps(whole), rel=0.01)


def test_on_a_slow_link_fsdp2_is_told_to_send_once_in_a_step():
    write_model(blocks=4, hidden=2048, vocabulary=2048, tokens=1024)
    answer = tune("--policy fsdp2 --accumulate 4 --group 1 --prefetch 0", link=10)
    assert (pick_of(answer)["sync"], pick_of(answer)["reshard"]) == ("last", "never")
    assert answer["paste"][-2:] == [
        "    model.set_requires_gradient_sync(is_last)",
        "    model.set_reshard_after_backward(is_last)",
    ]
    assert "accumulation" not in answer["not_modelled"]


def test_the_trainer_gets_only_what_it_can_set_and_hears_of_the_rest():
    write_model(blocks=4, hidden=2048, vocabulary=2048, tokens=1024)
    answer = tune("--policy trainer-fsdp2 --accumulate 4 --param-dtype bf16 -o out", link=10)
    assert {row["reshard"] for row in answer["finalists"]} == {"on", "off"}
    assert '"reshard_after_forward": False' in "".join(answer["paste"])
    times = {row["case"]: float(row["overlap_us"]) for row in rows(Path("out/summary.csv"))}
    (loop,) = (time for case, time in times.items() if "never" in case)
    gain = pick_of(answer)["step_us"] / loop
    assert gain > 1.2
    assert f"reshard never, which the Trainer cannot set, is {gain:.2f}x" in answer["conclusion"]
    assert json.loads(bench("report out --format json").stdout) == answer


def test_activations_and_whole_gradients_rule_out_the_trainers_default():
    # Of 2 GiB of weights, a rank's shards and Adam take 1 GiB, and no_sync takes 2 GiB more.
    write_model(blocks=30, hidden=4096, vocabulary=4096, activation_bytes=2 * GIB)
    answer = tune("--policy trainer-fsdp2 --accumulate 2 -g 8", more=",memory_mib=4200")
    assert answer["conclusion"].startswith("The default does not fit")
    assert pick_of(answer)["sync"] == "each"
    assert 3 * GIB < pick_of(answer)["peak_bytes"] < 4 * GIB
    assert "sync_each_batch" in "".join(answer["paste"])


def test_zero3_is_given_only_the_keys_that_change():
    write_model(blocks=8, hidden=1024, vocabulary=1024, tokens=4096)
    own = {"stage": 3, "reduce_bucket_size": "auto", "stage3_prefetch_bucket_size": 0}
    Path("ds.json").write_text(json.dumps({"zero_optimization": own}))
    pinned = "--bucket default --persistence default --reuse-distance default"
    answer = tune(f"--policy zero3 --ds-config ds.json --accumulate 2 {pinned} -o out")
    size = int(pick_of(answer)["prefetch_bucket"])
    assert json.loads(answer["paste"][-1]) == {
        "zero_optimization": {"stage3_prefetch_bucket_size": size}
    }
    Path("ds.json").unlink()
    assert json.loads(bench("report out --format json").stdout) == answer


@pytest.mark.parametrize("policy", ["ddp --sync each", "fsdp2", "trainer-fsdp2", "zero3", "byteps"])
def test_the_sums_of_every_micro_batch_are_checked_on_three_ranks(policy):
    write_model(blocks=2, hidden=40, vocabulary=50)
    flags = f"--model m.csv -g 3 --accumulate 3 --rounds 1 --max-ctas auto --policy {policy}"
    flags += " --bucket 4K" * (policy in {"ddp --sync each", "byteps"})
    gpu(flags, "-o right", command="tune")
    assert {row["status"] for row in rows(Path("right/summary.csv"))} == {"ok"}
    wrong = gpu(flags, command="tune", scenario="wrong=sum", status=3)
    assert "wrong data" in wrong.stderr + wrong.stdout


def test_a_step_with_micro_batches_can_be_explained():
    write_model(blocks=3, hidden=2048, vocabulary=2048, tokens=4096)
    flags = "--model m.csv -g 2 --check off --rounds 10 --policy fsdp2 --accumulate 2"
    causes = rows(gpu(flags, command="explain", scenario="data=0,tflops=100,beside_sms=1.5"))
    assert {row["cause"]: row["verdict"] for row in causes}["sm"] == "reproduces"
