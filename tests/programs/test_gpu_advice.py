"""Advice that would have done harm, on the virtual GPU."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from planted import MIB, measure

from harness import GEMM, NHWC, bench, column, gpu, python_ranks, rows, said

WORK = f"--compute {GEMM} --calls 32 --size 32M"
SLOW = "link_gb_per_s=5"


def answer(command, flags, scenario="", **options):
    fixed = "-g 2 --check off --format json"
    result = gpu(fixed, flags, command=command, scenario="data=0," + scenario, **options)
    return json.loads(result.stdout)


def contest(flags, scenario="", **options):
    (only,) = answer("run", flags, scenario, **options)["contests"]
    return only


def listed(flags, name, command="run", **options):
    return column(gpu("-g 2 --dry-run", flags, command=command, **options), name)


def write_model(dtype="fp32", block="4M"):
    lines = [f"w{i},{block},{dtype},blocks.{i},{GEMM},100" for i in reversed(range(8))]
    Path("m.csv").write_text("\n".join(["name,grad_bytes,dtype,unit,compute,forward_us", *lines]))


def test_a_bucket_size_is_pasted_only_if_it_suits_every_kernel():
    def screen(*kernels):
        flags = f"--compute {','.join(kernels)} --size 4M,16M,64M --total 256M --calls 32"
        flags += " -g 2 --check off --format table"
        return said(gpu(flags, scenario="data=0,link_gb_per_s=100"))

    large = "gemm:4096x4096x4096:fp16"
    assert "bucket_cap_mb=16" in screen(large)
    both = screen(large, "bn-bwd:64x256x56x56:nhwc:fp16")
    assert "bucket_cap_mb" not in both
    assert "No single bucket size suits every workload" in both


def test_the_gain_is_over_the_jobs_current_setting():
    write_model()
    flags = "--model m.csv --policy ddp --max-ctas auto --current bucket:"
    found = answer("tune", flags + "32M", "call_us=1000,link_gb_per_s=8")
    (own,) = (row for row in found["finalists"] if row["setting"] == "ddp, bucket 32M, current")
    (pick,) = (row for row in found["finalists"] if row["pick"])
    assert pick["gain_over_default"] == pytest.approx(own["step_us"] / pick["step_us"], rel=1e-3)
    assert pick["gain_over_default"] > 1.2
    assert "as fast as with your current settings" in found["conclusion"]
    assert "Keep it" in answer("tune", flags + "4M", "call_us=1000,link_gb_per_s=8")["conclusion"]
    assert "ddp/current:bucket:32M" in listed(flags + "32M", "case", command="tune")  # DDP's own


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--current max-ctas:4", "no setting of a framework"),
        ("--current bucket", "no setting of a framework"),
        ("--current reshard:off", "ddp has no such setting"),
        ("--current bucket:1M,bucket:2M", "takes one value"),
        ("--current bucket:1M --policy ddp,horovod", "one policy"),
    ],
)
def test_a_current_setting_must_fit_the_job(flags, cause):
    assert cause in said(gpu("-g 2 --dry-run --model small", flags, command="tune", status=2))


def test_the_default_joins_a_list_but_not_a_single_value():
    assert listed(f"{WORK} --max-ctas 1,2", "max_ctas") == ["1", "2", "auto"]
    assert listed(f"{WORK} --max-ctas 2", "max_ctas") == ["2"]
    assert len(listed(f"{WORK} --max-ctas 1,2 --sm-carveout 8,16", "case")) == 9
    assert len(listed(f"--compute {GEMM} --size 1M,2M", "case")) == 2
    assert listed(f"{WORK} --launch live,graph", "launch") == ["live", "graph"]
    write_model()
    updates = listed("--model m.csv --bucket 4M --update at-end,per-bucket", "update", "tune")
    assert set(updates) == {"at-end", "per-bucket"}


def test_the_default_joins_the_rows_of_a_csv():
    lines = ["compute,size,max-ctas,priority", f"{GEMM},1M,4,normal", f"{GEMM},1M,auto,high"]
    Path("c.csv").write_text("\n".join(lines))
    cases = zip(listed("c.csv", "max_ctas"), listed("c.csv", "priority"), strict=True)
    assert list(cases) == [("4", "normal"), ("auto", "high"), ("auto", "normal")]


def test_settings_that_change_together_get_their_defaults_together():
    lines = ["compute,size,min-ctas,max-ctas", f"{GEMM},1M,4,4", f"{GEMM},1M,8,8"]
    Path("c.csv").write_text("\n".join(lines))
    assert listed("c.csv", "min_ctas") == listed("c.csv", "max_ctas") == ["4", "8", "auto"]


@pytest.mark.parametrize(
    ("shell", "default"),
    [(None, ["NCCL_ALGO=unset"]), ("NVLS", ["NCCL_ALGO=NVLS"]), ("Tree", []), ("a b", ["none"])],
)
def test_a_variables_default_is_the_shells_value(shell, default):
    env = {"NCCL_ALGO": shell} if shell else {}
    values = listed(f"{WORK} --env NCCL_ALGO=Ring,Tree", "env", env=env)
    assert values == ["NCCL_ALGO=Ring", "NCCL_ALGO=Tree", *default]


@pytest.mark.parametrize("limits", ["--max-ctas 1,2", "--env NCCL_MAX_CTAS=1,2 --launches 4"])
def test_a_list_of_harmful_values_keeps_the_default(limits):
    found = contest(f"{WORK} {limits}")
    assert (found["advice"], found["paste"], found["gain_over_default"]) == ("keep-default", [], 1)


def test_unsetting_a_variable_is_a_change_where_the_shell_sets_it():
    flags = f"{WORK} --env NCCL_MAX_CTAS=unset,1 --launches 4"
    found = contest(flags, env={"NCCL_MAX_CTAS": "2"})
    assert found["paste"] == ["unset NCCL_MAX_CTAS"]
    assert found["gain_over_default"] > 2


def test_a_filter_that_leaves_the_default_out_leaves_no_pick():
    found = contest(f"{WORK} --max-ctas 1,2 --benchmark_filter max-ctas")
    assert (found["advice"], found["pick"], found["paste"]) == ("none", None, [])


@pytest.mark.parametrize("values", ["NCCL_MAX_CTAS=1,2", "NCCL_ALGO=Ring,Tree"])
def test_tune_exports_no_variable_that_does_not_beat_the_default(values):
    found = answer("tune", f"--model small --bucket 1M --env {values} --launches 4", SLOW)
    (pick,) = (row for row in found["finalists"] if row["pick"])
    assert pick["env"].endswith("=unset")
    assert [line for line in found["paste"] if line.startswith("export")] == []
    assert max(row["gain_over_serial"] for row in found["finalists"]) <= pick["gain_over_serial"]


def test_a_setting_that_slows_its_own_serial_run_gains_nothing_by_that():
    default, throttled = measure(f"{WORK} --max-ctas auto,2 -o out")
    assert float(throttled["speedup"]) > 1
    for case in (default, throttled):
        gain = float(default["serial_us"]) / float(case["overlap_us"])
        assert float(case["gain_over_serial"]) == pytest.approx(gain, rel=0.001)
    assert throttled["gain_over_serial_verdict"] == "slower"
    assert "speed-up" not in bench("report out").stdout


def test_where_serial_is_faster_no_format_has_a_pick():
    scenario = "beside_collective=8,beside_kernel=8,channels=32,beside_sms=1.5"
    found = contest(f"{WORK} --max-ctas auto,8 -o out", scenario)
    assert (found["advice"], found["pick"], found["paste"]) == ("do-not-overlap", None, [])
    assert set(column(Path("out/summary.csv"), "pick")) == {""}
    assert "pick" not in bench("report out --format markdown").stdout


def test_where_overlap_does_not_pay_no_size_is_pasted():
    flags = f"--compute {NHWC} --size 1M,64M --total 256M"
    found = contest(flags, "link_gb_per_s=20")
    assert "Overlap does not pay" in found["text"]
    assert (found["advice"], found["pick"], found["paste"]) == ("do-not-overlap", None, [])


@pytest.mark.parametrize(("shell", "queues"), [({}, 8), ({"CUDA_DEVICE_MAX_CONNECTIONS": "1"}, 1)])
@pytest.mark.parametrize(
    ("command", "flags"),
    [("run", f"{WORK} --max-ctas 4,8"), ("explain", WORK), ("tune", "--model small")],
)
def test_ranks_have_the_hardware_queues_that_the_job_will(command, flags, shell, queues):
    found = answer(command, f"{flags} --rounds 1", f"queues={queues}", env=shell)
    assert not any("was 32" in note for note in found["notes"])


def test_megatron_gets_a_limit_for_its_gradients_communicator_alone():
    write_model(block="32M")
    flags = "--model m.csv --policy megatron --bucket 32M --max-ctas 4,8"
    found = answer("tune", flags, "call_us=1000,channels=32,beside_sms=2")
    assert "--nccl-communicator-config-path nccl-ctas.yaml" in found["paste"]
    assert "dp_cp: {max_ctas: 8}" in "".join(found["paste"])
    assert "NCCL_MAX_CTAS" not in "".join(found["paste"])
    assert "give --tp and --ep" in found["not_modelled"]


def test_batch_norm_gets_no_paste_that_was_not_measured():
    found = answer("explain", f"--compute {NHWC} --size 16M --total 64M --calls 16 -o out")
    assert found["paste"] == []
    assert not any("bn-mode" in row["remedy"] for row in found["remedies"])
    # Smaller messages were tried for the stall, and were worse.
    assert min(row["gain"] for row in found["remedies"] if "size" in row["remedy"]) < 0.98
    assert [row["remedy"] for row in found["causes"] if row["cause"] == "stall"] == [""]
    shown = said(bench("report out"))
    assert "No remedy was shown to help (tried: smaller messages" in shown
    assert "Send smaller messages" not in shown

    asked = contest(f"--compute {NHWC} --size 16M --bn-mode persistent,spatial")
    assert asked["paste"] == []
    assert "PyTorch has no switch" in asked["text"]


def test_explain_measures_the_listed_settings_against_the_default():
    found = answer("explain", f"{WORK} --max-ctas 1,2", "beside_sms=1.05")
    assert {"as it was", "max-ctas 1", "max-ctas 2"} <= {row["remedy"] for row in found["remedies"]}
    assert "max-ctas" not in next(
        r["case"] for r in found["remedies"] if r["remedy"] == "as it was"
    )
    assert "NCCL_MAX_CTAS=2" not in "".join(found["paste"])


@pytest.mark.parametrize("policy", ["fsdp2", "megatron", "megatron-sharded"])
def test_a_model_stored_in_bf16_does_not_change_the_jobs_numerics(policy):
    write_model("bf16")
    found = answer("tune", f"--model m.csv --policy {policy} --max-ctas auto", SLOW)
    code = [line for line in found["paste"] if not line.startswith("#")]
    assert code
    assert [line for line in code if "bf16" in line or "bfloat16" in line] == []
    (pick,) = (row for row in found["finalists"] if row["pick"])
    assert pick["dtype"] == ("bf16" if policy == "fsdp2" else "fp32")


def test_megatron_reduces_in_bf16_where_that_is_asked_for():
    write_model("bf16")
    found = answer("tune", "--model m.csv --policy megatron --dtype bf16 --bucket 4M", SLOW)
    assert "--grad-reduce-in-bf16" in "".join(found["paste"])


FSDP2 = "--model m.csv --policy fsdp2 --max-ctas auto --group 1 --prefetch 0 --reshard on,off"


def test_a_setting_must_fit_the_gpu_with_the_optimizers_state():
    write_model(block="256M")
    by_case = {row["case"]: row for row in answer("tune", FSDP2, SLOW)["finalists"]}
    default, kept = by_case["fsdp2"], by_case["fsdp2/reshard:off"]
    assert kept["pick"] == "yes"
    assert kept["peak_bytes"] - kept["memory_bytes"] == 2 * 8 * 256 * MIB / 2

    tight = f"{SLOW},memory_mib={kept['peak_bytes'] // MIB - 1}"
    found = answer("tune", FSDP2, tight)
    assert [row["case"] for row in found["finalists"]] == ["fsdp2"]
    assert "reshard_after_forward=False" not in "".join(found["paste"])
    assert any("optimizer's state" in line and "reshard off" in line for line in found["remarks"])
    assert "reshard_after_forward=False" in "".join(
        answer("tune", f"{FSDP2} --optimizer-bytes 4", tight)["paste"]
    )

    # It would fit only with nothing to spare.
    barely = answer("tune", FSDP2, f"{SLOW},memory_mib={int(1.05 * kept['peak_bytes']) // MIB}")
    assert "fsdp2/reshard:off" not in [row["case"] for row in barely["finalists"]]
    assert any("over 90% of" in line for line in barely["remarks"])
    assert "more memory than the GPUs can spare" in barely["conclusion"]

    too_small = f"data=0,memory_mib={default['peak_bytes'] // MIB - 1}"
    refused = gpu("-g 2 --format table", FSDP2, command="tune", scenario=too_small, status=3)
    assert "cannot run here: with the optimizer's state" in refused.stderr
    needed = f"It needs at least {default['peak_bytes'] / 2**30:.2f} GiB on each GPU"
    assert needed in said(refused)


def test_where_the_default_does_not_fit_the_fastest_that_does_is_advised():
    # DeepSpeed's default bucket would hold all 1024 MiB of the gradients.
    write_model(block="128M")
    flags = "--model m.csv --policy deepspeed --bucket 128M,256M --optimizer-bytes 32"
    found = answer("tune", flags, "memory_mib=6400")
    assert found["conclusion"].startswith("The default does not fit in memory. Best setting that")
    (pick,) = (row for row in found["finalists"] if row["pick"])
    assert pick["peak_bytes"] <= 6400 * MIB
    assert "reduce_bucket_size" in "".join(found["paste"])


def test_finalists_get_their_ten_rounds_whatever_the_budget():
    Path("m.csv").write_text(f"name,grad_bytes,compute\nlast,8M,{GEMM}\nfirst,8M,{GEMM}\n")
    found = answer("tune", "--model m.csv --bucket 4M,8M", "call_us=4000000")
    assert min(row["rounds"] for row in found["finalists"]) >= 10
    assert [row["pick"] for row in found["finalists"]].count("yes") == 1
    assert found["paste"]


def test_without_a_verdict_tune_has_no_pick_in_any_format():
    found = answer("tune", "--model small --bucket 1M --rounds 3 -o out")
    assert found["paste"] == []
    for row in rows(Path("out/finalists.csv")):
        assert (row["pick"], row["verdict"]) == ("", "")
    assert "recommended" not in bench("report out").stdout


@python_ranks
def test_explains_command_names_the_interpreter():
    Path("k.py").write_text("def step(device):\n    return lambda: None\n")
    flags = f"--compute py:k.py:step --python {sys.executable} --size 1M --total 4M --calls 8"
    found = json.loads(
        bench("explain --backend host --rounds 1 --format json -o out", flags).stdout
    )
    manifest = json.loads(Path("out/manifest.json").read_text())
    assert found["case"].startswith("py:k.py")
    assert manifest["python"] == sys.executable

    # A saved folder with a cause to remedy, as if that interpreter had measured it.
    answer("explain", f"{WORK} -o planted", "channels=32,beside_sms=1.5")
    path = Path("planted/manifest.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"python": "/my env/python"}))
    command = next(filter(None, column(bench("report planted --format csv"), "command")))
    words = shlex.split(command)
    assert words[words.index("--python") + 1] == "/my env/python"
