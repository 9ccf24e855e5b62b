"""How long --dry-run says a run takes, and what it and a real run say of variables."""

import json

import pytest

from harness import GEMM, bench, said

HOST = "--backend host --dry-run"
CUDA = "--backend cuda -g 2 --dry-run"
ONE_CASE = f"--compute {GEMM} --size 1M"


def listing(*arguments, **options):
    return json.loads(bench(*arguments, "--format json", **options).stdout)


def seconds(*arguments):
    return listing(*arguments)["estimated_seconds"]


def test_each_case_adds_its_budget():
    four = f"run {HOST} --compute {GEMM} --size 1M..8M --budget"
    assert seconds(four, "70s") - seconds(four, "10s") == 4 * 60
    assert "This would measure 4 cases in about 5 min." in said(bench(four, "70s"))
    assert "8 cases in about 9 min." in said(bench(four, "70s -g 2,4"))


def test_a_search_has_one_budget_for_all_its_cases():
    tune = f"tune {HOST} --model small --budget"
    assert seconds(tune, "10m") - seconds(tune, "2m") == 8 * 60


def test_explain_counts_its_loads_and_fixes():
    explain = f"explain {HOST} {ONE_CASE} --budget"
    assert seconds(explain, "11s") - seconds(explain, "1s") == 10 * 10


def test_each_start_of_the_ranks_counts():
    swept = f"run {CUDA} {ONE_CASE} --env NCCL_ALGO=unset,Tree"
    assert "starting the ranks 12 times" in said(bench(swept))
    assert seconds(swept) > seconds(swept, "--launches 4") + 30
    assert "up to 8 times as long" in said(bench("run ci", HOST))


@pytest.mark.parametrize("command", [f"run {ONE_CASE}", "tune --model small"])
def test_no_time_is_promised_where_no_budget_sets_it(command):
    assert seconds(command, HOST, "--rounds 20") is None
    assert "only a run can show how long a round takes" in said(bench(command, HOST, "--rounds 20"))


@pytest.mark.parametrize(
    ("backend", "setting", "warning"),
    [
        (CUDA, "NCCL_PORTO=Simple", "did you mean 'NCCL_PROTO'?"),
        (HOST, "NCCL_PORTO=Simple", "did you mean 'NCCL_PROTO'?"),
        (CUDA, "NCCL_MAX_CHANNELS=4", "did you mean 'NCCL_MAX_NCHANNELS'?"),
        (CUDA, "NCCL_NET_MY_PLUGIN=1", "unless a plug-in or a newer NCCL reads it"),
        (HOST, "NCCL_PROTO=Simple", "it applies to the cuda back end only"),
        (CUDA, "ONEDNN_VERBOSE=1", "it applies to the host back end only"),
    ],
)
def test_a_variable_that_would_do_nothing_is_a_warning(backend, setting, warning):
    command = ("run", backend, ONE_CASE, "--env", setting)
    (given,) = listing(*command)["warnings"]
    assert setting.split("=")[0] in given
    assert given.endswith(warning)
    assert said(bench(*command)).endswith(warning)
    assert warning in bench(*command, "--format csv").stderr


def test_of_the_shells_variables_only_likely_slips_are_named():
    others = "VERSION HOME ROOT DIR ASYNC_ERROR_HANDLING BLOCKING_WAIT NET_OFI_LOG IB_HCA ALGO"
    shell = {f"NCCL_{name}": "1" for name in others.split()}
    assert listing("run quick", CUDA, env=shell)["warnings"] == []
    assert listing("run quick", CUDA, env=shell | {"NCCL_IB_DISABLED": "1"})["warnings"] == [
        "NCCL_IB_DISABLED is not a known NCCL variable; did you mean 'NCCL_IB_DISABLE'?"
    ]


@pytest.mark.parametrize("ranks", ["2", "2,3"])
def test_a_real_run_warns_before_it_starts_any_rank(ranks):
    command = f"run --backend host -g {ranks} {ONE_CASE} --env NCCL_PORTO=LL;NCCL_ALGO=Ring"
    lines = bench(command, env={"OVERLAP_BENCH_MPIEXEC": "false"}, status=3).stderr.splitlines()
    assert lines[0].endswith("did you mean 'NCCL_PROTO'?")
    assert "NCCL_ALGO will have no effect" in lines[1]


def test_an_imbalance_that_the_ranks_cannot_have():
    chain = f"run {CUDA} --chain all-to-all:1M+{GEMM} --imbalance"
    fault = "--imbalance 2 must be less than the number of ranks, 2"
    assert fault in bench(chain, "2", status=2).stderr
    assert f"{fault}, so its cases are skipped" in said(bench(chain, "1.5,2"))
