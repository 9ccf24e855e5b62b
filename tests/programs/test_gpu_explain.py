"""`explain` against planted causes. The clock is virtual, so nothing here depends on a timing."""

import json
import shlex
from pathlib import Path

import pytest
from planted import measure

from harness import GEMM, NHWC, PROGRAM, bench, execute, gpu, rows, said, virtual

CASE = "-g 2 --check off --size 64M --total 256M --calls 64"
OVER_PCIE = "link_gb_per_s=25,transport=SHM/direct"


def explain(scenario, arguments=f"--compute {GEMM}", case=CASE):
    result = gpu(case, arguments, command="explain", scenario="data=0,sm_share=0," + scenario)
    return {row["cause"]: row for row in rows(result)}


def named(causes):
    return {
        cause: row["verdict"]
        for cause, row in causes.items()
        if row["verdict"] in ("reproduces", "partly")
    }


@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        ("beside_sms=1.5", "sm"),
        ("beside_memory=1.5", "memory"),
        (f"beside_pcie=1.5,{OVER_PCIE}", "pcie"),
    ],
)
def test_it_names_the_planted_cause_alone_and_its_remedy_runs(scenario, cause):
    causes = explain(scenario)
    assert named(causes) == {cause: "reproduces"}
    row = causes[cause]
    assert float(row["compute_slowdown"]) == pytest.approx(float(row["real_slowdown"]), rel=0.02)
    assert float(row["unexplained"]) == pytest.approx(1, abs=0.02)
    _, *remedy = shlex.split(row["command"])
    tested = execute(
        PROGRAM,
        *remedy,
        *["--check", "off", "--rounds", "1", "--format", "csv"],
        env=virtual("data=0"),
    )
    assert len(rows(tested)) > 1


def test_two_causes_are_both_named_in_part():
    causes = explain("beside_sms=1.3,beside_memory=1.3")
    assert named(causes) == {"sm": "partly", "memory": "partly"}
    assert float(causes["memory"]["compute_slowdown"]) == pytest.approx(1.3, rel=0.06)


def test_nothing_is_named_when_nothing_is_planted():
    assert named(explain("")) == {}


def test_no_load_is_cleared_where_nothing_overlapped():
    causes = explain("beside_sms=1.5", f"--compute {GEMM} --benchmark_filter=size:256M --size 256M")
    assert causes["sm"]["verdict"] == "skipped"


def test_a_load_that_harms_is_no_cause_where_the_collective_does_none():
    assert named(explain("sm_share=1")) == {}


def test_what_no_load_reproduces_stays_unexplained():
    causes = explain("beside_collective=1.5", f"--compute {GEMM} -o out")
    assert named(causes) == {}
    assert float(causes["sm"]["unexplained"]) > 1.1
    assert "stays unexplained" in " ".join(bench("report out").stdout.split())


@pytest.mark.parametrize(("scenario", "reason"), [("nvlink=1", "NVLink"), ("", "another path")])
def test_pcie_is_not_blamed_for_a_collective_that_does_not_use_it(scenario, reason):
    pcie = explain(f"beside_sms=1.5,beside_copy=1.5,{scenario}")["pcie"]
    assert pcie["verdict"] == "skipped"
    assert reason in pcie["detail"]


@pytest.mark.parametrize(("scenario", "skew"), [("rank=1,late_us=500", "none"), ("", "500us")])
def test_a_late_rank(scenario, skew):
    causes = explain(scenario, f"--compute {GEMM} --skew {skew}")
    assert named(causes) == {"late-rank": "reproduces"}
    assert "rank 1 is last" in causes["late-rank"]["detail"]


def test_a_slow_rank():
    causes = explain("speed_spread=0.05")
    assert named(causes) == {"late-rank": "reproduces"}
    assert "rank 1 is last" in causes["late-rank"]["detail"]


def test_a_memory_load_that_falls_short_clears_nothing():
    # 16 SMs stream 1,600 GB/s at most, and three times this link is 2,700.
    flags = f"--compute {GEMM} --size 1G --total 4G"
    _, memory, *_ = measure(flags, "beside_sms=1.5,sm_share=0,link_gb_per_s=900", command="explain")
    assert memory["verdict"] == "skipped"
    assert "reached only 1600 of" in memory["detail"]


def test_a_stall_and_a_late_start():
    causes = explain("", f"--compute {NHWC}")
    assert named(causes) == dict.fromkeys(["sm", "stall", "late-start"], "reproduces")
    assert (
        "681 us for a collective of 681 us, and 1.35 ms for one of 1.35 ms"
        in causes["stall"]["detail"]
    )
    assert "starts 100 us late" in causes["late-start"]["detail"]
    assert "late-start" not in named(explain("", f"--compute {NHWC} --priority high"))


def test_the_loads_follow_the_observed_footprint_or_say_where_it_came_from():
    causes = explain("beside_sms=2", f"--compute {GEMM} --max-ctas 8")
    assert (causes["sm"]["load"], causes["memory"]["load"]) == (
        "sm:8 for 681us",
        "memory:296:8 for 681us",
    )
    assert float(causes["memory"]["load_achieved"]) == pytest.approx(296, rel=0.01)
    blind = explain("beside_sms=2,fail=cuptiActivityRegisterCallbacks", f"--compute {GEMM} -o out")
    assert (blind["sm"]["verdict"], blind["late-start"]["verdict"]) == ("reproduces", "skipped")
    assert "16 SMs (the channels in NCCL's log)" in bench("report out").stdout


def test_the_staged_path_is_traced_to_pcie():
    small = "-g 2 --check off --size 8M --total 16M --calls 8"  # this path really moves its bytes
    causes = explain("beside_copy=1.5", f"--compute {GEMM} --path staged", small)
    assert list(named(causes)) == ["pcie"]


def test_of_several_cases_it_takes_the_worst_and_the_folder_holds_the_answer():
    causes = explain("", f"--compute {GEMM},{NHWC} -o out")
    assert causes["sm"]["case"].startswith(NHWC)
    assert bench("report out --format csv").stdout == Path("out/causes.csv").read_text()
    story = json.loads(bench("report out --format json").stdout)["conclusion"]
    assert story.startswith("This kernel needs every SM at once, so it waits until NCCL's kernel")
    shown = " ".join(bench("report out").stdout.split())
    assert f"Of the 2 kernels, only {NHWC} was explained" in shown
    assert explain("fail=cublasLtMatmul", f"--compute {GEMM},{NHWC} -o out --resume") == causes


def test_compare_gates_the_real_case_and_lists_a_changed_cause():
    explain("beside_sms=1.2", f"--compute {GEMM} -o base")
    explain("beside_memory=2", f"--compute {GEMM} -o new")
    result = json.loads(bench("compare base new --format json", status=1).stdout)
    assert "memory" in json.dumps(result["environment"])
    assert "missing" not in json.dumps(result["cases"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-g 1 --collective all-reduce", "needs 2 or more ranks"),
        ("--load sm:4", "chooses the loads itself"),
        ("--env NCCL_ALGO=Ring,Tree", "one value of each"),
    ],
)
def test_refusals(arguments, message):
    assert message in gpu(arguments, command="explain", status=2).stderr


def test_of_a_model_it_explains_the_layer_that_loses_most_time():
    """Every kernel is slowed alike, so the layer with the most of them loses most."""
    layers = [
        f"one,4096,{GEMM}",
        f"three,4096,{GEMM}+{GEMM}+{GEMM}",
        "idle,4096,",
        f"two,4096,{GEMM}+{GEMM}",
    ]
    Path("m.csv").write_text("\n".join(["name,grad_bytes,compute", *layers]))
    causes = explain("beside_sms=1.5", "--model m.csv -o out")
    assert named(causes) == {"sm": "reproduces"}
    assert causes["sm"]["case"].startswith(f"{GEMM}+{GEMM}+{GEMM}/")
    assert "Of the model's layers, three lost the most time" in said(bench("report out"))
    both = bench(f"explain --model m.csv --compute {GEMM} --backend cuda --dry-run", status=2)
    assert "the model gives the kernels" in both.stderr
    Path("m.csv").write_text("name,grad_bytes,time_us\na,4,100\n")
    assert "only times" in bench("explain --model m.csv --backend cuda --dry-run", status=2).stderr
