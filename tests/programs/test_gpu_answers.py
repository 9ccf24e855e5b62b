"""Planted answers, on ranks that are all alike."""

import pytest
from planted import MIB, assert_figures, collective_us, measure

from harness import GEMM, NCHW, NHWC, column, gpu, rows


@pytest.mark.parametrize("ranks", [2, 8])
def test_a_gemm_that_runs_half_again_as_long_beside_a_collective(ranks):
    (case,) = measure(
        f"--compute {GEMM} --calls 128 --size 1G --total 1G --release at-once",
        "beside_collective=1.5",
        ranks,
    )
    comm = collective_us(1024 * MIB)
    overlap = 12800 + comm / 3  # in the collective's time, compute does two thirds as much
    algbw = 1024 * MIB / comm / 1000
    assert_figures(
        case,
        compute_slowdown=1.5,
        comm_slowdown=1,
        compute_us=12800,
        comm_us=comm,
        serial_us=12800 + comm,
        overlap_us=overlap,
        compute_lost_us=comm / 3,
        coverage=comm / overlap,
        hidden=2 / 3,
        speedup=(12800 + comm) / overlap,
        ideal_speedup=(12800 + comm) / 12800,
        algbw_gb_per_s=algbw,
        busbw_gb_per_s=algbw * 2 * (ranks - 1) / ranks,
        call_max_us=150,
    )
    assert (case["compute_slowdown_verdict"], case["speedup_verdict"]) == ("slower", "faster")
    assert "blocked" not in case["flags"]


@pytest.mark.parametrize("ranks", [2, 8])
def test_a_kernel_that_waits_for_the_collective_to_end(ranks):
    stalled, free = measure(
        f"--compute {NHWC},{NCHW} --calls 32 --size 256M --total 256M --release at-once",
        ranks=ranks,
    )
    comm = collective_us(256 * MIB)
    assert_figures(stalled, compute_lost_us=comm, call_max_us=100 + comm, speedup=1, hidden=0)
    assert "blocked" in stalled["flags"]
    assert_figures(free, compute_lost_us=0, compute_slowdown=1, hidden=1)
    assert "blocked" not in free["flags"]


def test_the_best_size_is_between_latency_and_tail():
    sweep = f"--compute {GEMM} --calls 64 --size 512K,16M,128M --total 256M"
    small, middle, large = measure(sweep)
    assert_figures(small, overlap_us=100 + 512 * collective_us(MIB / 2))
    assert_figures(middle, overlap_us=6400 + collective_us(16 * MIB))
    assert_figures(large, overlap_us=6400 + collective_us(128 * MIB))
    assert {case["serial_us"] for case in (small, middle, large)} == {small["serial_us"]}
    assert "diluted" in middle["flags"]
    report = gpu("-g 2 --check off --format table", sweep, scenario="data=0").stdout
    assert "Overlap pays" in report
    assert "The best message size is 16 MiB." in " ".join(report.split())
    assert "cuda back end (simulated)" in report


def test_nothing_planted_is_a_tie_after_ten_rounds():
    (case,) = rows(gpu(f"-g 2 --compute {GEMM} --collective none"))
    assert_figures(case, compute_slowdown=1, speedup=1, rounds=10, calls=32)
    assert case["compute_slowdown_verdict"] == "tied"


def test_the_pilot_makes_compute_twice_the_collective():
    (case,) = measure(f"--compute {GEMM} --size 256M --total 1G")
    assert case["calls"] == "256"  # 2 x 10,747 us is 215 calls


def test_loads_report_what_they_achieved():
    held, one_way, both_ways = measure(
        f"--compute {GEMM} --collective none --load sm:33,pcie:d2h,pcie:both",
        "beside_copy=1.25",
        ranks=1,
    )
    assert_figures(held, load_achieved=33, compute_slowdown=132 / 99, coverage=1)
    assert "held SMs 0-32 at once" in held["notes"]
    assert_figures(one_way, load_achieved=25, compute_slowdown=1.25, coverage=1)
    assert_figures(both_ways, load_achieved=50, compute_slowdown=1.25)


def test_a_load_longer_than_the_launch_queue_does_not_hold_up_the_work():
    sweep = f"--compute {GEMM} --collective none --load sm:33 --size 4M --calls 4096 --rounds 1"
    (case,) = measure(sweep, ranks=1)
    assert_figures(case, overlap_us=409600 * 132 / 99, compute_slowdown=132 / 99, coverage=1)


def test_a_cooperative_kernel_waits_for_each_pulse():
    (case,) = measure(f"--compute {NHWC} --collective none --load sm:1 --size 64M", ranks=1)
    assert_figures(case, call_max_us=100 + 64 * MIB / 50_000, coverage=1)
    assert "blocked" in case["flags"]


def test_stamps_stay_out_of_the_arms_times_and_are_reported():
    (case,) = measure(f"--compute {GEMM} --collective none --calls 64", "stamp_us=10", ranks=1)
    assert_figures(case, compute_us=6400, overlap_us=6400, stamp_ratio=1.1)
    assert "stamp-sensitive" in case["flags"]


def test_settings_without_effect_are_reported():
    result = gpu(
        "-g 1 --compute gemm:1024x1024x8:fp32 --collective none --check off --rounds 1",
        "--cache cold --progress sleep --load pcie:h2d --size 1K",
        scenario="data=0",
    )
    (notes,) = column(result, "notes")
    assert all(
        f"{setting} had no effect" in notes for setting in ("cache cold", "progress sleep", "size")
    )
