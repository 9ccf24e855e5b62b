"""Choosing between settings, on the virtual GPU, where the winner is planted."""

import json
from pathlib import Path

import pytest
from planted import measure

from harness import GEMM, bench, column, gpu, rows, said

WORK = f"--compute {GEMM} --size 16M --calls 64"
# Fewer than 8 CTAs slow the link, and each one that is held slows the GEMM.
CROWDED = "channels=32,beside_sms=1.5"


def picked(cases, axis):
    return [case[axis] for case in cases if case["pick"] == "yes"]


def run(*arguments, scenario=CROWDED, **options):
    return gpu("--check off", *arguments, scenario=f"data=0,{scenario}", **options)


@pytest.mark.parametrize("drift", [0, 0.1, -0.1])
def test_the_best_number_of_ctas_is_picked_while_the_kernels_drift(drift):
    scenario = f"{CROWDED},drift={drift},drift_us=3000000"
    cases = measure(f"{WORK} --max-ctas 2,4,8,16,32 -o out", scenario)
    assert picked(cases, "max_ctas") == ["8"]
    assert [case["verdict"] for case in cases] == ["slower"] * 2 + ["best"] + ["slower"] * 3
    alone = [float(sample["compute_us"]) for sample in rows(Path("out/samples.csv"))]
    assert max(alone) / min(alone) == pytest.approx(1 + abs(drift), abs=0.025)


def test_the_answer_has_gains_and_lines_to_paste():
    result = run(f"-g 2 {WORK} --max-ctas auto,8 --priority normal,high -o out")
    assert result.stdout == Path("out/summary.csv").read_text()
    default, _, pick, _ = rows(result)
    (contest,) = json.loads(bench("report out --format json").stdout)["contests"]
    assert (contest["pick"], contest["paste"]) == (pick["case"], ["export NCCL_MAX_CTAS=8"])
    assert (contest["mattered"], contest["did_not_matter"]) == (["max-ctas"], ["priority"])
    gain = float(default["overlap_us"]) / float(pick["overlap_us"])
    assert contest["gain_over_default"] == pytest.approx(gain, rel=0.001)


def test_contenders_share_their_memory():
    cases = measure(f"{WORK} --max-ctas 2,4,8 --priority normal,high", "memory_mib=700")
    assert {case["status"] for case in cases} == {"ok"}


def test_a_kernel_that_has_no_room_beside_its_rival_is_measured_alone():
    work = "--compute gemm:8192x8192x8192:fp32 --collective none --calls 4 --sm-carveout 0,8"
    cases = measure(work, "memory_mib=1200", ranks=1)
    assert [(case["status"], case["verdict"]) for case in cases] == [("ok", "")] * 2
    cases = measure(f"{work} --env NCCL_ALGO=Ring,unset", "memory_mib=1200", ranks=1)
    assert [case["status"] for case in cases] == ["ok"] * 4


def test_clear_losers_leave_a_large_contest_and_can_still_be_gated():
    # The drift keeps the intervals from narrowing, so that there are rounds to save.
    sweep = f"-g 2 {WORK} --max-ctas 1,2,7,8,9,10,11 --precision 0.01% --budget 1s -o out"
    cases = rows(run(sweep, scenario=f"{CROWDED},drift=0.1,drift_us=9000000"))
    assert [case["stage"] for case in cases] == ["dropped"] * 2 + ["final"] * 6
    assert [case["rounds"] for case in cases[:2]] == ["10", "10"]
    assert int(cases[2]["rounds"]) > 10
    Path("out").rename("before")
    run(sweep, scenario=f"{CROWDED},drift=0.1,drift_us=9000000")
    assert set(column(bench("compare before out --format csv"), "verdict")) == {"same"}


def test_values_of_a_variable_take_turns():
    result = run(f"-g 2 {WORK} --max-ctas 32 --env NCCL_MAX_CTAS=unset,8 --rounds 12 -o out")
    turns = [line.split()[3] for line in result.stderr.splitlines() if " start " in line]
    assert turns == [f"{launch}/6" for launch in range(1, 7) for _ in range(2)]
    cases = rows(result)
    assert picked(cases, "env") == ["NCCL_MAX_CTAS=8"]
    assert {(case["rounds"], case["launches"], case["stage"]) for case in cases} == {
        ("12", "6", "final")
    }
    assert bench("report out --format csv").stdout == result.stdout


def test_a_crash_between_the_samples_and_the_summary_loses_only_that_launch():
    sweep = (
        f"-g 1 {WORK} --collective none --env NCCL_ALGO=Ring,unset --rounds 4 --launches 2 -o out"
    )
    whole = run(sweep).stdout
    summary = Path("out/summary.csv")
    summary.write_text(whole.replace(",ok,,4,", ",ok,,2,").replace(",2,final,", ",1,partial,"))
    assert "unfinished: it has 0 of 2" in said(bench("report out"))
    assert run(sweep, "--resume").stdout == whole


def test_tune_chooses_between_values_of_a_variable():
    Path("m.csv").write_text("name,grad_bytes,time_us\na,16M,400\nb,32M,900\nc,32M,1500\n")
    search = "-g 2 --model m.csv --bucket 16M --launches 4 --format json"
    answers = [
        json.loads(run(search, f"--env {variable}", command="tune", scenario=scenario).stdout)
        for variable, scenario in [
            ("NCCL_MAX_CTAS=2,unset", CROWDED),
            ("NCCL_BUFFSIZE=1024,unset", CROWDED),
        ]
    ]
    assert "slower with NCCL_MAX_CTAS=2" in answers[0]["conclusion"]
    assert "unset NCCL_MAX_CTAS" in answers[0]["paste"]
    assert "unset NCCL_BUFFSIZE" in answers[1]["paste"]


def test_explain_ends_with_the_remedy_that_helped_most():
    result = run(f"-g 2 {WORK} --format table -o out", command="explain")
    answer, _ = result.stdout.rsplit("Not modelled: ", 1)
    assert answer.split()[-2:] == ["export", "NCCL_MAX_CTAS=8"]
    assert "The best remedy is max-ctas 8" in said(result)
    assert picked(rows(Path("out/remedies/summary.csv")), "max_ctas") == ["8"]
    assert bench("report out").stdout == result.stdout

    Path("out/remedies/summary.csv").unlink()
    assert "its remedies were not measured" in bench("report out").stdout
    resumed = run(f"-g 2 {WORK} --format table -o out --resume", command="explain")
    assert resumed.stdout == result.stdout


def test_a_setting_that_a_variable_overrides_is_not_said_not_to_matter_without_the_reason():
    result = run(f"-g 2 {WORK} --max-ctas auto,8 --format json", env={"NCCL_MAX_CTAS": "32"})
    assert "NCCL_MAX_CTAS" in json.loads(result.stdout)["contests"][0]["text"]


def test_compare_across_an_axis():
    for ctas in (2, 8, 9):
        run(f"-g 2 {WORK} --max-ctas {ctas} -o {ctas}")
    refusal = said(bench("compare 2 8", status=2))
    assert "max-ctas (2 against 8)" in refusal
    assert "--across max-ctas" in refusal
    for sides in ("2 8", "8 2"):
        last = bench("compare --across max-ctas", sides).stdout.splitlines()[-1]
        assert last.startswith("Choose 8 (max-ctas 8): it is 1.")
    assert bench("compare 8 9 --across max-ctas").stdout.endswith("No difference of 5% or more.\n")
    bench("compare 8 2 --across max-ctas --fail-above 5%", status=1)
    assert "did you mean 'max-ctas'" in bench("compare 2 8 --across maxctas", status=2).stderr


def test_several_numbers_of_ranks_go_into_one_folder():
    Path("c.toml").write_text(f'ranks = [2, 3]\ncompute = "{GEMM}"\nsize = "16M"\nrounds = 10\n')
    result = run("c.toml -o out")
    assert column(result, "ranks") == ["2", "3"]
    assert result.stdout == Path("out/summary.csv").read_text()
    scaling = json.loads(bench("report out --format json").stdout)["scaling"]
    assert scaling[1]["busbw_gb_per_s"] / scaling[0]["busbw_gb_per_s"] == pytest.approx(4 / 3)

    # The pilot of the first count holds for all, even on a slower link.
    Path("out/ranks-3").rename("three")
    assert "unfinished" in bench("report out").stdout
    slow = run("c.toml -o out --resume", scenario=f"{CROWDED},link_gb_per_s=20")
    assert len(set(column(slow, "calls"))) == 1
    gate = rows(bench("compare three out --format csv --metric overlap_us", status=1))
    assert [(row["case"][-7:], row["verdict"]) for row in gate] == [
        ("ranks:2", "new"),
        ("ranks:3", "slower"),
    ]
    assert "--across ranks" in bench("compare out/ranks-2 three", status=2).stderr
    assert "No difference" in bench("compare out/ranks-2 three --across ranks").stdout


def test_every_number_of_ranks_is_checked_before_any_runs():
    assert "16 ranks need a GPU each" in run(f"-g 2,16 {WORK} -o out", status=2).stderr
    assert not Path("out").exists()
    assert "takes one number" in run("-g 2,4", command="explain", status=2).stderr
    assert column(run(f"-g 2,4 {WORK} --dry-run"), "ranks") == ["2", "4"]


def test_predict_takes_the_link_that_no_setting_throttled_or_names_the_setting():
    Path("m.csv").write_text("name,grad_bytes,time_us\na,4M,100\nb,4M,100\n")
    work = "-g 2 --compute none --size 1M,8M --total 8M --rounds 3 --check off"

    def predicted(limits):
        gpu(work, f"--max-ctas {limits} -o {limits}", scenario="data=0")
        return bench(f"predict --model m.csv --link {limits} --format csv")

    assert predicted("1,2").stdout == predicted("auto").stdout
    assert "measured with max-ctas 1" in predicted("1").stderr
