"""What a result says of NCCL and of the box, and what is caught before NCCL starts."""

import json
import os
from pathlib import Path

import pytest
from planted import assert_figures, measure

from harness import GEMM, MPIEXEC, NHWC, PROGRAM, bench, column, execute, gpu, rows, virtual

ONE_CASE = f"--compute {GEMM} --size 1K --total 4K --calls 2 --rounds 1"


def manifest():
    return json.loads(Path("out/manifest.json").read_text())


@pytest.mark.parametrize("env", [{}, {"NCCL_DEBUG": "WARN"}])
def test_the_algorithm_and_protocol_of_each_size(env):
    flags = f"--compute {GEMM} --size 64K,4M --total 4M -o out"
    cases = measure(flags, "nvls=1,transport=none,channels=24", rounds=1, env=env)
    names = ("observed_algorithm", "observed_protocol", "observed_nvls")
    assert [[case[name] for name in names] for case in cases] == [
        ["RING", "LL", "available"],
        ["NVLS", "SIMPLE", "used"],
    ]
    assert_figures(cases[1], observed_channels=24)
    assert manifest()["transports"] == ["NVLS"]
    assert (
        "NCCL chose NVLS with protocol SIMPLE on 24 channels (at 4M)"
        in bench("report out --verbose").stdout
    )


def test_a_log_that_the_user_asked_for_is_left_alone():
    log = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT", "NCCL_DEBUG_FILE": "nccl.log"}
    assert column(gpu("-g 2", ONE_CASE, env=log), "observed_algorithm") == [""]
    assert "coll channels" in Path("nccl.log").read_text()


@pytest.mark.parametrize("fault", ["fail=ncclCommInitRank", "hang=ncclAllReduce"])
def test_any_failure_shows_nccls_warnings(fault):
    result = gpu("-g 2 --timeout 3s", ONE_CASE, scenario=f"rank=1,{fault}", status=3)
    assert f"NCCL WARN planted trouble in {fault.split('=')[1]}" in result.stderr


def test_nccl_conf_is_recorded_judged_and_compared():
    conf = {"NCCL_CONF_FILE": "nccl.conf"}
    Path("nccl.conf").write_text("# NCCL_PROTO=LL\nNCCL_NVLS_ENABLE=0\nNCCL_NET_TOKEN=secret\n")
    with Path("nccl.conf").open("a") as file:  # the run's own variable overrides these
        file.write("NCCL_DEBUG=INFO\nNCCL_DEBUG_SUBSYS=ALL\n")
    result = gpu("-g 2 -o out", ONE_CASE, env=conf)
    assert "take NCCL_NVLS_ENABLE out of nccl.conf" in result.stderr
    assert "NCCL_DEBUG" not in result.stderr
    assert "NCCL_PROTO" not in result.stderr
    recorded = manifest()["machine"][1]["nccl_conf"]
    assert recorded["NCCL_NVLS_ENABLE"] == "0"
    assert "secret" not in Path("out/manifest.json").read_text()

    Path("nccl.conf").write_text("NCCL_COMM_BLOCKING=0\n")
    assert "NCCL_COMM_BLOCKING=0" in gpu("-g 2", ONE_CASE, env=conf, status=2).stderr
    conf["NCCL_COMM_BLOCKING"] = "1"  # the environment wins
    gpu("-g 2 -o new", ONE_CASE, env=conf)
    assert "NCCL_NVLS_ENABLE=0" in bench("compare out new --verbose", status=2).stdout


def test_a_changed_nccl_conf_is_not_resumed():
    conf = {"NCCL_CONF_FILE": "nccl.conf"}
    gpu("-g 2 -o out", ONE_CASE, env=conf)
    Path("nccl.conf").write_text("NCCL_BUFFSIZE=1048576\n")
    assert "another nccl.conf" in gpu("-g 2 -o out --resume", ONE_CASE, env=conf, status=2).stderr


def under_launcher(scenario, status, **env):
    command = [MPIEXEC, "-n", "2", PROGRAM, "run", "--backend", "cuda"]
    return execute(
        *command, *ONE_CASE.split(), "-o", "out", env=virtual(scenario) | env, status=status
    )


def test_gpus_that_a_scheduler_isolates_are_caught_before_nccl():
    result = under_launcher("visible=isolated,nvlink=1", 3)
    assert "--gpus-per-node" in result.stderr
    assert "NCCL WARN" not in result.stderr
    assert not Path("out").exists()


def test_isolated_gpus_behind_a_pcie_switch_fail_with_the_remedy():
    assert "cannot open: set NCCL_P2P_DISABLE=1" in under_launcher("visible=isolated", 3).stderr


@pytest.mark.parametrize(
    ("scenario", "env"),
    [
        ("visible=own", {}),
        ("visible=isolated,transport=SHM/direct/direct", {}),
        ("visible=isolated", {"NCCL_P2P_DISABLE": "1"}),
    ],
)
def test_one_visible_gpu_a_rank_is_fine_where_nccl_can_work(scenario, env):
    assert "unset NCCL_P2P_DISABLE" not in under_launcher(scenario, 0, **env).stderr
    assert column(Path("out/summary.csv"), "status") == ["ok"]


@pytest.mark.parametrize(
    ("nvlink", "ranks", "cleared"), [("1", 4, True), ("pairs", 2, True), ("pairs", 3, False)]
)
def test_pcie_is_cleared_only_where_nvlink_joins_every_pair(nvlink, ranks, cleared):
    scenario = f"nvlink={nvlink},beside_pcie=1.5,link_gb_per_s=10,sm_share=0"
    causes = measure(f"--compute {GEMM} --size 16M --total 64M", scenario, ranks, command="explain")
    (pcie,) = (row for row in causes if row["cause"] == "pcie")
    assert pcie["verdict"] in (["skipped"] if cleared else ["reproduces", "partly"])


def test_a_poor_binding_is_printed_and_saved():
    cpu = min(os.sched_getaffinity(0))
    command = ["taskset", "-c", cpu, PROGRAM, "run", "--backend", "cuda", "-g", "1", "-o", "out"]
    command += ["--collective", "send-recv", "--env", "NCCL_BUFFSIZE=1048576,2097152"]
    result = execute(*command, *ONE_CASE.split(), "--launches", "1", env=virtual())
    assert result.stderr.count("warning: one CPU each for rank 0") == 1
    assert any("one CPU each" in note for note in manifest()["notes"])


def tuned_limits(scenario, flags="", **options):
    flags = f"-g 2 --check off --model small --rounds 1 -o out {flags}"
    gpu(flags, command="tune", scenario=f"data=0,{scenario}", **options)
    return set(column(Path("out/summary.csv"), "max_ctas"))


def test_tune_drops_limits_that_cannot_bite():
    assert tuned_limits("channels=8") == {"auto", "4"}
    notes = " ".join(manifest()["notes"])
    assert "max-ctas 8, 16 would limit nothing" in notes
    assert tuned_limits("channels=8", "--resume") == {"auto", "4"}


def test_tune_keeps_the_bucket_sizes_of_a_dropped_limit():
    assert tuned_limits("", "--bucket 64K,1M --max-ctas 4", env={"NCCL_MAX_CTAS": "8"}) == {"auto"}
    assert {"65536", "1048576"} <= set(column(Path("out/summary.csv"), "bucket"))


def test_a_cudnn_that_has_dropped_the_gpu_costs_only_its_kernels():
    gpu("-g 1 -o out", ONE_CASE, "--collective none")
    cudnn = manifest()["machine"][0]["versions"]["cudnn"]
    if tuple(map(int, cudnn.split("."))) < (9, 11):
        pytest.skip("this cuDNN still runs on Volta")
    flags = f"-g 1 --collective none --rounds 1 --compute {NHWC},gemm:16x24x32:bf16"
    batch_norm, gemm = rows(gpu(flags, scenario="capability=7,fail=cudnnCreate"))
    assert batch_norm["status"] == "skipped"
    assert "before 9.11" in batch_norm["reason"]
    assert gemm["status"] == "ok"
    assert "no bf16" in gemm["notes"]


@pytest.mark.parametrize(("transport", "last"), [("SHM/direct/direct", "skipped"), ("P2P", "ok")])
def test_a_communicator_that_dev_shm_has_no_room_for_is_a_skip(transport, last):
    flags = f"--compute {GEMM} --size 16M --calls 16 --max-ctas auto,8,4"
    cases = measure(flags, f"shm_mib=64,transport={transport}", ranks=3, rounds=1)
    assert [case["status"] for case in cases] == ["ok", "ok", last]
    assert ("--shm-size" in cases[-1]["reason"]) == (last == "skipped")


def test_a_workspace_that_does_not_fit_is_a_skip():
    flags = "-g 1 --collective none --rounds 1 --compute conv-bwd:2x8x9x9:8x3x3:1:nhwc:fp16"
    (case,) = rows(gpu(flags, scenario="memory_mib=400,workspace_mib=500"))
    assert case["status"] == "skipped"
    assert "need about 500 MiB" in case["reason"]


@pytest.mark.parametrize(("ranks", "figure", "cases"), [(8, "2.96 ms", 1), (4, "1.194 ms", 11)])
def test_the_published_cases_come_with_their_figures(ranks, figure, cases):
    plan = json.loads(bench(f"run published -g {ranks} --dry-run --format json").stdout)
    assert figure in " ".join(plan["notes"])
    assert len(plan["cases"]) == cases
