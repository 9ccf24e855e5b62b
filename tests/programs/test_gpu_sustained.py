"""At a planted power cap, gains are those of a job that keeps overlapping."""

import json
from pathlib import Path

import pytest
from planted import MIB, collective_us, measure

from harness import GEMM, bench, gpu, rows

WORK = f"--compute {GEMM} --size 16M --total 256M --calls 64 --release at-once"
COMPUTE_US, COMM_US, HEAD_START_US = 6400, 16 * collective_us(16 * MIB), 20


def sustained_us(cap, slowness=1):
    """The clock is down by cap * COMM_US / T throughout, so T * (1 - that) is the compute time."""
    return COMPUTE_US * slowness + cap * COMM_US + HEAD_START_US


@pytest.mark.parametrize(
    ("cap", "more", "slowness"),
    [(0.1, "", 1), (0.3, ",speed_spread=0.2", 1.2), (0.2, ",power_cap_us=800000,noise=0.01", 1)],
)
def test_the_gain_over_serial_is_the_sustained_one(cap, more, slowness):
    (case,) = measure(f"{WORK} -o out", f"power_cap={cap}{more}", ranks=3)
    truth = (COMPUTE_US * slowness + collective_us(256 * MIB)) / sustained_us(cap, slowness)
    assert float(case["gain_over_serial"]) == pytest.approx(truth, abs=0.02)
    assert float(case["speedup"]) > truth + 0.03
    assert float(case["sustained_clock_mhz"]) < 1980 * (1 - cap / 4)
    assert rows(bench("report out --format csv")) == [case]


def test_a_gpu_that_holds_its_clock_keeps_the_figures_of_the_rounds():
    (case,) = measure(WORK)
    assert (case["sustained_slowdown"], case["gain_over_serial"]) == ("", case["speedup"])


def test_without_nvml_the_times_tell():
    (case,) = measure(WORK, "power_cap=0.3,fail=nvmlInit_v2")
    held_us = float(case["overlap_us"]) * float(case["sustained_slowdown"])
    assert held_us == pytest.approx(sustained_us(0.3), rel=0.015)


@pytest.mark.parametrize("limit", ["--max-ctas auto,4", "--env NCCL_MAX_CTAS=unset,4 --launches 4"])
def test_a_setting_that_wins_only_in_short_runs_is_not_advised(limit):
    # Half the CTAs harm the GEMM less, but overlap it for twice as long.
    def contest(cap):
        flags = f"-g 2 --check off {WORK} {limit} --format json"
        result = gpu(flags, scenario=f"data=0,beside_sms=1.3,power_cap={cap}")
        return json.loads(result.stdout)["contests"][0]

    assert contest(0)["paste"] == ["export NCCL_MAX_CTAS=4"]
    assert (contest(0.2)["advice"], contest(0.2)["paste"]) == ("keep-default", [])


def test_tune_reports_the_sustained_gain():
    layer = "+".join([GEMM] * 4)
    lines = [f"w{i},16M,{layer}" for i in range(16)]
    Path("m.csv").write_text("\n".join(["name,grad_bytes,compute", *lines]))
    flags = "-g 2 --check off --model m.csv --policy megatron --bucket 16M"
    found = rows(gpu(flags, command="tune", scenario="data=0,power_cap=0.3"))
    (pick,) = (row for row in found if row["pick"])
    # The last bucket comes after compute, which so has less of the step to make up its loss in.
    overlapped_us, last_us = COMM_US * 15 / 16, COMM_US / 16
    step_us = COMPUTE_US + last_us
    for _ in range(10):
        step_us = COMPUTE_US / (1 - 0.3 * overlapped_us / step_us) + last_us
    truth = (COMPUTE_US + collective_us(256 * MIB)) / step_us
    assert float(pick["gain_over_serial"]) == pytest.approx(truth, abs=0.02)
    assert float(pick["sustained_slowdown"]) > 1.03


def test_explain_reports_the_sustained_gain_of_its_remedy():
    scenario = "data=0,channels=32,beside_sms=1.5,power_cap=0.3"
    flags = f"-g 2 --check off {WORK} --format json"
    answer = json.loads(gpu(flags, command="explain", scenario=scenario).stdout)
    (pick,) = (row for row in answer["remedies"] if row["pick"])
    assert pick["remedy"] == "max-ctas 8"

    def held_us(slowdown):
        # While a collective runs, compute gets through only 1 / slowdown of its work.
        time_us = COMPUTE_US
        for _ in range(10):
            time_us = COMPUTE_US / (1 - 0.3 * COMM_US / time_us) + COMM_US * (1 - 1 / slowdown)
        return time_us

    assert pick["gain"] == pytest.approx(held_us(2) / held_us(1.25), abs=0.02)
