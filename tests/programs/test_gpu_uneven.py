"""Ranks that differ in speed or start late, and a host that takes time to launch."""

import json
import shutil
from pathlib import Path

import pytest
from planted import MIB, assert_figures, collective_us, measure

from harness import (
    GEMM,
    MPIEXEC,
    NCHW,
    NHWC,
    PROGRAM,
    ROOT,
    bench,
    execute,
    gpu,
    rows,
    said,
    virtual,
)

each_box = pytest.mark.parametrize("ranks", [2, 8])
EVERYTHING = "speed_spread=0.03,rank=1,late_us=200,enqueue_us=10,cross_stream_us=3"


@each_box
@pytest.mark.parametrize(
    ("scenario", "flags"),
    [
        ("speed_spread=0.03", "--size 4M,16M"),
        ("rank=1,late_us=200", "--size 4M,16M"),
        ("", "--size 4M,16M --skew 500us"),
        ("enqueue_us=10", "--size 256K --total 128M --calls 32"),
    ],
)
def test_with_nothing_planted_nothing_slows_down(scenario, flags, ranks):
    cases = measure(f"--compute {GEMM} {flags}", scenario, ranks)
    assert cases
    for case in cases:
        assert_figures(case, compute_slowdown=1, comm_slowdown=1)
        assert case["compute_slowdown_verdict"] == case["comm_slowdown_verdict"] == "tied"


@each_box
def test_planted_slowdowns_are_recovered_on_an_uneven_box(ranks):
    (case,) = measure(
        f"--compute {GEMM} --calls 256 --size 256M --total 1G --release at-once --skew 500us",
        f"{EVERYTHING},beside_collective=1.5,beside_kernel=1.25",
        ranks,
    )
    assert_figures(case, compute_slowdown=1.5, comm_slowdown=1.25)
    assert case["compute_slowdown_verdict"] == case["comm_slowdown_verdict"] == "slower"


@pytest.mark.parametrize(
    ("scenario", "flags", "slowdown"),
    [
        ("early_us=20", "", 1),
        ("early_us=20", "--collective send-recv", 1),
        ("early_us=20,speed_spread=0.001", "", 1),
        ("early_us=20", "--release at-once", 1),
        ("tiny_early_us=20", "", 1),
        ("tiny_early_us=20", "--skew 500us", 1),
        ("early_us=20,tiny_early_us=8", "", 1),
        ("early_us=8,tiny_early_us=20", "", 1),
        ("early_us=20,beside_kernel=1.25", "", 1.25),
    ],
)
def test_a_rank_that_ends_early_makes_no_collective_look_faster(scenario, flags, slowdown):
    work = f"--compute {GEMM} --size 4M --total 32M --calls 64 {flags}"
    (case,) = measure(work, f"rank=0,latency_us=30,{scenario}", ranks=4, rounds=2)
    assert_figures(case, comm_slowdown=slowdown)
    if scenario == "early_us=20":
        assert_figures(case, rank_wait_us=0)


def test_a_rank_that_ends_early_is_not_called_late():
    work = f"--compute {GEMM} --size 4M --total 32M --calls 16"
    causes = measure(work, "rank=0,latency_us=30,early_us=20", command="explain")
    assert {row["cause"]: row["verdict"] for row in causes}["late-rank"] == "no"


@each_box
def test_a_late_gate_is_no_part_of_any_time(ranks):
    (case,) = measure("--compute none --size 16M --total 64M", "rank=1,late_us=500", ranks)
    assert_figures(
        case,
        comm_us=4 * collective_us(16 * MIB),
        serial_us=collective_us(64 * MIB),
        comm_slowdown=1,
    )


def test_live_ranks_start_as_their_hosts_do():
    measure(f"--compute {GEMM} --size 16M --launch gated,live -o out", rounds=1)
    waits = {
        row["case"].endswith("live"): row["start_wait_us"] for row in rows(Path("out/samples.csv"))
    }
    assert waits[True] == "" != waits[False]


@each_box
def test_the_wait_for_a_late_rank_is_reported(ranks):
    (case,) = measure(f"--compute {GEMM} --size 64M --calls 64 --skew 500us -o out", ranks=ranks)
    assert_figures(case, rank_wait_us=4 * 500)
    waits = [float(row["rank_wait_us"]) for row in rows(Path("out/samples.csv"))[:ranks]]
    assert waits == pytest.approx([2000] * (ranks - 1) + [0], abs=1)
    assert "rank wait" in bench("report out --verbose").stdout


def test_tune_does_not_take_waiting_for_contention():
    layers = "".join(f"layer{i},{25 * MIB},{'+'.join([GEMM] * 20)}\n" for i in range(4))
    Path("model.csv").write_text("name,grad_bytes,compute\n" + layers)
    flags = "-g 2 --check off --model model.csv --bucket default --rounds 3 -o out"
    gpu(flags, command="tune", scenario="data=0,speed_spread=0.1")
    ddp = next(row for row in rows(Path("out/summary.csv")) if row["policy"] == "ddp")
    assert_figures(ddp, comm_slowdown=1)
    assert float(ddp["rank_wait_us"]) > 500


@pytest.mark.parametrize("release", ["paced", "at-once"])
def test_small_messages_that_fall_behind_do_not_starve_compute(release):
    (case,) = measure(
        f"--compute {GEMM} --size 256K --total 512M --release {release}",
        "enqueue_us=10,latency_us=30",
        rounds=1,
    )
    assert float(case["compute_lost_us"]) == pytest.approx(0, abs=1)
    assert "launch-bound" not in case["flags"]


SLOW_HOST = f"--compute {GEMM} --size 256K,64M --total 128M --calls 32"


def test_where_the_host_is_the_limit_there_is_no_lost_time_and_no_verdict():
    small, large = measure(f"{SLOW_HOST} -o out", "enqueue_us=30")
    assert "launch-bound" in small["flags"]
    assert small["compute_lost_us"] == ""
    ratios = ("compute_slowdown", "comm_slowdown", "speedup")
    assert {small[f"{ratio}_verdict"] for ratio in ratios} == {"inconclusive"}
    assert (large["compute_slowdown_verdict"], "launch-bound" in large["flags"]) == ("tied", False)
    (series,) = json.loads(bench("report out --format json").stdout)["conclusions"]
    assert "could not launch the work fast enough at 256 KiB" in series["text"]


def test_explain_passes_over_a_case_that_the_host_limits():
    # The small messages cost compute far more, as they are in flight for all of it.
    causes = measure(SLOW_HOST, "enqueue_us=20,beside_sms=1.5,sm_share=0", command="explain")
    assert "size:64M" in causes[0]["case"]


def test_explain_blames_and_clears_nothing_where_the_host_is_the_limit():
    flags = f"--compute {GEMM} --size 256K --total 64M --calls 16"
    causes = measure(flags, "enqueue_us=30,beside_sms=1.5", command="explain")
    assert {row["verdict"] for row in causes} == {"skipped"}


def test_comm_first_wins_the_race_that_compute_would():
    first, second = measure(
        f"--compute {NHWC} --calls 8 --size 64M --total 64M --release at-once "
        "--order comm-first,compute-first",
        "cross_stream_us=5",
    )
    comm = collective_us(64 * MIB)
    assert_figures(first, comm_slowdown=1, observed_start_delay_us=0)
    assert_figures(second, comm_slowdown=(100 + comm) / comm, observed_start_delay_us=95)


def test_what_the_streams_themselves_add_gets_no_verdict():
    small, large = measure(f"--compute {GEMM} --size 2M,64M --calls 128", "cross_stream_us=3")
    assert float(small["comm_slowdown"]) > 1.05
    assert [case["comm_slowdown_verdict"] for case in (small, large)] == ["inconclusive", "tied"]
    (held,) = measure(f"--compute {GEMM} --calls 1 --size 256K --total 256K --release at-once")
    assert float(held["speedup"]) < 0.95
    assert held["speedup_verdict"] == "inconclusive"


def test_ranks_with_other_hardware_queues_still_agree():
    run = [PROGRAM, *f"run --backend cuda --compute {GEMM} --size 1K --total 64K".split()]
    run += ["--calls", "4", "--rounds", "1", "--timeout", "20s", "-o", "out"]
    one_queue = ["env", "CUDA_DEVICE_MAX_CONNECTIONS=1"]
    execute(MPIEXEC, "-n", "1", *one_queue, *run, ":", "-n", "1", *run, env=virtual())
    assert [case["status"] for case in rows(Path("out/summary.csv"))] == ["ok"]


@pytest.mark.parametrize(
    ("scenario", "flags"),
    [("", "--skew 500us"), ("speed_spread=0.5", "--load sm:8 --release at-once")],
)
def test_ranks_with_other_steps_hold_as_many_registered_collectives(scenario, flags):
    work = f"--compute {GEMM} --buffers registered --size 16M --total 256M --calls 16,64"
    for case in measure(f"{work} {flags}", f"nvls=1,{scenario}", ranks=3, rounds=1):
        assert (case["status"], case["observed_path"]) == ("ok", "registered")


def test_a_call_that_the_collective_waited_for_did_not_overlap():
    (case,) = measure(f"--compute {NHWC} --calls 64 --size 64M", "cross_stream_us=5")
    assert_figures(case, compute_slowdown=(100 + collective_us(64 * MIB)) / 100)


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_reported_batch_norm_has_collectives_in_flight_throughout(ranks):
    cases = measure("batch-norm-nccl", "call_us=500,link_gb_per_s=170", ranks)
    message = 10 + 50 * MIB / 170_000
    assert len(cases) == 6
    for case in cases:
        stalls = "nhwc" in case["compute"]
        assert ("blocked" in case["flags"]) == stalls
        assert_figures(
            case,
            compute_slowdown=1 + stalls * message / 500,
            coverage=1,
            comm_us=int(case["repeats"]) * message,
        )


def test_repeated_messages_are_checked_and_counted():
    flags = (
        f"-g 2 --compute {NCHW} --calls 8 --size 2K,5K --total 8K --release throughout --rounds 1"
    )
    for case in rows(gpu(flags)):
        assert (case["status"], case["repeats"]) == ("ok", "128")
        assert_figures(case, algbw_gb_per_s=128 * 8192 / float(case["comm_us"]) / 1000)
    assert "wrong data" in gpu(flags, scenario="wrong=sum", status=3).stderr


def test_explain_repeats_its_loads_as_often():
    flags = f"--compute {GEMM} --calls 32 --size 64M --total 64M --release throughout"
    sm, *_ = measure(flags, "beside_sms=1.5,sm_share=0", command="explain")
    assert sm["verdict"] == "reproduces"
    assert_figures(sm, compute_lost_us=float(sm["real_lost_us"]))


def test_compare_allows_for_other_repeats():
    flags = f"--compute {GEMM} --calls 32 --size 64M --total 64M --release throughout"
    measure(f"{flags} -o base")
    measure(f"{flags} -o new", "link_gb_per_s=400")
    result = bench("compare base new --format csv")
    assert {row["metric"]: row["verdict"] for row in rows(result)} == {
        "compute_us": "same",
        "comm_us": "faster",
        "compute_slowdown": "same",
    }
    bench("compare new base", status=1)
    assert "8 times in a baseline and 32 now" in result.stderr


@pytest.mark.parametrize("output", ["table", "markdown", "csv", "json", "junit"])
def test_compare_says_that_a_definition_differs(output):
    old = ROOT / "tests/samples/format-1-method-1-cuda"
    measure(f"--compute {GEMM} --size 4M --calls 64 -o new", "rank=1,late_us=200")
    flags = f"--metric comm_slowdown --format {output}"
    differing = bench("compare", old, "new", flags)
    assert "definition" in (differing.stderr if output == "table" else differing.stdout)
    shutil.copytree("new", "again")
    assert "definition" not in said(bench("compare again new", flags))
