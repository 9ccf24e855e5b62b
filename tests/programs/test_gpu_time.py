"""How long a run takes. On the virtual GPU the host's clock is virtual too."""

import json
import re
from pathlib import Path

import pytest
from planted import MIB

from harness import GEMM, column, gpu, rows

QUICK = f"quick -g 2 --check off --compute {GEMM} -o out"
GIGABIT = "data=0,link_gb_per_s=0.125"


@pytest.mark.parametrize(("gb_per_s", "divisor"), [(100, 1), (10, 4), (0.125, 256)])
def test_quick_sizes_itself_from_the_link(gb_per_s, divisor):
    result = gpu(QUICK, scenario=f"data=0,link_gb_per_s={gb_per_s}")
    assert column(result, "size_bytes") == [str(size * MIB // divisor) for size in (1, 4, 16, 64)]
    assert set(column(result, "total_bytes")) == {str(256 * MIB // divisor)}
    notes = " ".join(json.loads(Path("out/manifest.json").read_text())["notes"])
    assert (f"1/{divisor} of" in notes) == (divisor > 1)
    assert "--budget" not in result.stderr


@pytest.mark.parametrize("flags", ["--fit-link off", "--total 256M"])
def test_sizes_that_were_typed_are_kept(flags):
    result = gpu(QUICK, flags, "--rounds 1 --calls 4", scenario=GIGABIT)
    assert set(column(result, "total_bytes")) == {str(256 * MIB)}


def test_a_resumed_run_keeps_its_sizes_on_a_link_that_has_changed():
    first = gpu(QUICK, "--rounds 1", scenario=GIGABIT)
    assert rows(gpu(QUICK, "--rounds 1 --resume", scenario="data=0")) == rows(first)


def test_a_sweep_says_how_long_it_will_take_and_warns_of_the_budget():
    flags = f"-g 2 --check off --compute {GEMM} --size 32M,96M --total 96M --calls 8"
    result = gpu(flags, scenario=GIGABIT)
    # A round sends the total five times: serial once, and two arms with and without stamps.
    round_s = 5 * 96 * MIB / 125e6
    (seconds,) = re.findall(r"2 cases should take about (\d+) s", result.stderr)
    assert float(seconds) == pytest.approx(2 * 10 * round_s, rel=0.03)
    assert result.stderr.count("will run although --budget is 5.00 s") == 1
    assert "--budget" not in gpu(flags, "--budget 2m", scenario=GIGABIT).stderr


def test_setting_up_is_no_part_of_tunes_budget():
    # Timing the layers takes many steps of 10 s. The race has 150 s, and its last starts at 140.
    Path("slow.csv").write_text(
        f"name,grad_bytes,compute\nlast,1048576,{GEMM}\nfirst,1048576,{GEMM}\n"
    )
    flags = "-g 2 --check off --model slow.csv --bucket 64K..8M --budget 300s -o out"
    gpu(flags, command="tune", scenario="data=0,call_us=5000000")
    assert set(column(Path("out/summary.csv"), "status")) == {"ok"}
