"""send-recv, and one rank that sends to itself."""

import json
import shlex

import pytest
from planted import MIB, assert_figures, collective_us, measure

from harness import GEMM, NCHW, NHWC, PROGRAM, bench, column, execute, gpu, rows, virtual

SMALL = f"--compute {GEMM} --collective send-recv --size 1002 --total 2500 --dtype fp16 --rounds 1"


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_each_rank_gets_the_data_of_the_one_before(ranks):
    (case,) = rows(gpu(f"-g {ranks}", SMALL))
    assert (case["status"], case["check"]) == ("ok", "on")
    assert ("loopback" in case["flags"]) == (ranks == 1)
    assert "send-recv left" in gpu(f"-g {ranks}", SMALL, scenario="wrong=sum", status=3).stderr


def test_the_staged_path_is_a_skip_and_costs_no_other_case():
    assert column(gpu("-g 1 --path staged,direct", SMALL), "status") == ["skipped", "ok"]


def test_a_long_ring_names_no_late_rank():
    flags = f"--compute {GEMM} --collective send-recv --size 64M --calls 16 --skew 500us"
    causes = {row["cause"]: row for row in measure(flags, ranks=4, command="explain")}
    assert causes["late-rank"]["verdict"] == "skipped"


def test_between_ranks_bus_bandwidth_is_what_one_sends():
    (case,) = measure("--compute none --collective sendrecv --size 64M", ranks=3)
    rate = 64 * MIB / collective_us(64 * MIB) / 1000
    assert_figures(case, algbw_gb_per_s=rate, busbw_gb_per_s=rate)


def test_loopback_shows_the_fight_for_sms_and_gives_no_bandwidth_or_advice():
    flags = f"--compute {NHWC},{NCHW} --collective send-recv --size 16M,64M --observe on -o out"
    cases = measure(flags, ranks=1)
    assert ["blocked" in case["flags"] for case in cases] == [True, True, False, False]
    for case in cases:
        assert case["algbw_gb_per_s"] == case["busbw_gb_per_s"] == case["observed_algorithm"] == ""
        assert_figures(case, observed_ctas=16)
    stalled, free = json.loads(bench("report out --format json").stdout)["conclusions"]
    assert "stall" in stalled["text"]
    assert "does not slow down" in free["text"]
    page = bench("report out").stdout
    assert not any(words in page for words in ("GB/s", "Best size", "Overlap pays", "could gain"))


def test_a_limit_on_ctas_is_rounded_up_and_says_so():
    (case,) = measure(f"--compute {GEMM} --collective send-recv --size 64M --max-ctas 6", ranks=1)
    assert_figures(case, observed_ctas=8)
    assert "max-ctas 6 allows 8" in case["notes"]


def test_explain_on_one_gpu_sets_the_kernel_against_a_load_of_its_footprint():
    found = measure(
        f"--compute {GEMM} --size 64M", "beside_sms=1.5,sm_share=0", ranks=1, command="explain"
    )
    causes = {row["cause"]: row for row in found}
    sm = causes["sm"]
    assert (sm["verdict"], sm["load"]) == ("reproduces", "sm:16 for 681us")
    assert causes["memory"]["load"] == "memory:197 for 681us"
    assert causes["pcie"]["verdict"] == causes["late-rank"]["verdict"] == "skipped"
    assert "two or more ranks" in sm["remedy"]
    _, *remedy = shlex.split(sm["command"])
    execute(PROGRAM, *remedy, "--check", "off", "--rounds", "1", env=virtual("data=0"))


def test_quick_on_one_gpu_uses_it():
    # A copy within the GPU's memory takes 5 us for 1M, which is less than the host needs.
    scenario = "data=0,gpus=1,link_gb_per_s=300,latency_us=2,enqueue_us=10"
    result = gpu("quick --check off --rounds 1", scenario=scenario)
    assert not any("launch-bound" in flags for flags in column(result, "flags"))
    assert column(result, "collective") == ["send-recv"] * 12
    assert set(column(result, "status")) == {"ok"}
