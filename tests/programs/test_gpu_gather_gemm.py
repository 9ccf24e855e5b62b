"""A gather that feeds a GEMM, against times worked out by hand. Any GEMM takes `call_us`."""

import pytest
from planted import MIB, assert_figures, collective_us

from harness import column, gpu, rows

PAIR = "--release gather-gemm --collective all-gather --compute gemm:30x24x32:fp32"


def measure(flags, scenario="", ranks=2):
    work = f"-g {ranks} {PAIR} --total 64M --check off --rounds 10"
    return rows(gpu(work, flags, scenario="data=0," + scenario))


@pytest.mark.parametrize("ranks", [2, 4])
def test_each_piece_waits_for_its_gather_and_serial_is_the_uncut_pair(ranks):
    whole, cut = measure("--size 64M,16M", "speed_spread=0.03", ranks)
    uncut = collective_us(64 * MIB) + 103
    assert_figures(whole, serial_us=uncut, overlap_us=uncut, speedup=1)
    # The gathers are longer than the pieces, so only the last piece is not hidden.
    assert_figures(
        cut,
        serial_us=uncut,
        compute_us=4 * 103,
        overlap_us=4 * collective_us(16 * MIB) + 103,
        compute_slowdown=1,
    )
    assert float(cut["compute_lost_us"]) == pytest.approx(0, abs=1)


def test_contention_is_told_from_waiting():
    (cut,) = measure("--size 16M", "beside_collective=1.5")
    assert_figures(cut, compute_slowdown=1.5, compute_lost_us=3 * 50)


def test_pieces_that_cost_more_than_they_hide_are_not_advised():
    cases = measure("--size 4M,16M", "call_us=1000")
    assert {case["gain_over_serial_verdict"] for case in cases} == {"slower"}
    assert not any(case["pick"] for case in cases)


def test_uneven_pieces_are_computed_and_checked():
    small = f"-g 2 {PAIR} --size 1K --total 4K --rounds 1"
    assert column(gpu(small), "status") == ["ok"]
    (wrong,) = rows(gpu(small, scenario="rank=1,wrong=gemm", status=3))
    assert "gemm:7x24x32:fp32" in wrong["reason"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--size 1M", "30 rows cannot be cut into 64 pieces"),
        ("--size 24M", "a size that divides the total"),
        ("--size 16M --calls 8", "leave out --calls"),
        ("--size 16M --compute update:64 --benchmark_filter update", "needs one gemm"),
        ("--size 16M --collective all-reduce --benchmark_filter all-reduce", "all-gather"),
    ],
)
def test_what_it_cannot_run_is_skipped_with_the_cause(flags, cause):
    (case,) = measure(flags)
    assert case["status"] == "skipped"
    assert cause in case["reason"]
