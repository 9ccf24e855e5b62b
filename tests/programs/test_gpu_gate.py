"""`run --baseline` on the virtual GPU, whose times are planted anew for each start of the ranks."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import MPIEXEC, PROGRAM, bench, column, execute, gpu, rows, said, virtual

WORK = "--compute gemm:64x64x64:fp32 --size 4M --total 16M --check off --rounds 12"
PINNED = f"{WORK} --calls 8 -g 2"
DRIFT = (1, 1.03, 0.97, 1.015, 0.985, 1.03, 0.97)  # 7 of them, so that sets of 6 differ


def machine(*factors, compute=1, link=1):
    """A launcher under which each start is slower by the next of the factors, in a cycle."""
    lines = [
        f"data=0,call_us={100 * each * compute},link_gb_per_s={100 / each / link}\n"
        for each in factors
    ]
    Path("starts").write_text("".join(lines * 50))
    launcher = Path("launcher").resolve()
    script = ["#!/bin/sh", "export VIRTUAL_GPU=$(head -n 1 starts)", "sed -i 1d starts"]
    launcher.write_text("\n".join([*script, f'exec {MPIEXEC} "$@"\n']))
    launcher.chmod(0o755)
    return {"OVERLAP_BENCH_MPIEXEC": str(launcher)}


def launches(folder):
    return [int(each) for each in column(Path(folder, "summary.csv"), "launches")]


def record(env, work=PINNED, **options):
    return gpu(work, "--launches auto -o base", env=env, **options)


def gate(env, flags="", status=0, work=PINNED, folder="new"):
    result = gpu(work, flags, f"--format json -o {folder} --baseline base", env=env, status=status)
    return json.loads(result.stdout)


def verdicts(document):
    return {row["metric"]: row["verdict"] for row in document["cases"]}


def test_the_page_of_a_failed_gate_opens_with_the_failure():
    record(machine(1))
    last_line = gate(machine(1, link=1.5), status=1)["result"]
    page = Path("new/report.html").read_text()
    data, _ = json.JSONDecoder().raw_decode(page, page.index('{"title"'))
    verdict, *_, last = data["report"]["answer"]
    assert (verdict["tone"], last["text"]) == ("failed", last_line)
    assert "Communication slowed most" in str(data["report"]["answer"])
    assert [run["folder"] for run in data["runs"]] == ["base", "new"]


def test_a_failed_gate_names_the_kernel_and_gives_a_ratio_as_one():
    work = "--compute gemm:64x64x64:fp32,bn-bwd:64x256x56x56:nhwc:fp16 --size 4M,8M --total 16M"
    work += " --check off --rounds 12 -g 2 --launches auto"
    for folder, beside in (("base", 1.1), ("new", 2)):
        gpu(work, "-o", folder, scenario=f"data=0,call_us=100,beside_collective={beside}")
    text = said(bench("compare base new --metric compute_slowdown", status=1))
    assert "gemm:64x64x64:fp32/size:4M" in text
    assert "bn-bwd" not in text
    assert "2 of 4 cases got slower: at worst, the compute slowdown went from 1.09x to " in text


def test_a_drift_of_3_percent_passes_and_a_regression_of_10_fails():
    told = record(machine(*DRIFT)).stderr
    assert "as a baseline, this run can show a regression of" in told
    assert "with --baseline base" in told
    assert launches("base")[0] > 6
    same = gate(machine(*DRIFT[::-1]), folder="same")
    assert same["passed"]
    assert 0.05 <= same["detectable"] < 0.1
    assert launches("same") == [6]

    slow = gate(machine(*DRIFT, compute=1.1), status=1)
    assert verdicts(slow)["compute_us"] == "slower"
    assert verdicts(slow)["comm_us"] == "same"
    assert launches("new") == [18]
    assert json.loads(bench("compare base new --format json", status=1).stdout) == slow


def test_a_slow_spell_is_measured_again_and_passes():
    record(machine(1))
    assert launches("base") == [6]
    assert gate(machine(*[1.4] * 6, *[1] * 42))["passed"]
    assert 6 < launches("new")[0] <= 18


def test_a_gate_on_ratios_fails_when_everything_is_slower():
    record(machine(1))
    slow = gate(machine(1.5), "--metric compute_slowdown,speedup", status=1)
    assert verdicts(slow)["compute_slowdown"] == "same"
    assert verdicts(slow)["overlap_us"] == "slower"


def test_a_noisy_baseline_is_called_so_and_passes_nothing():
    noisy = machine(1, 1.9, 1.3, 2.5, 1.6, 3)
    assert "too noisy to gate on" in gpu(PINNED, "--launches 6 -o base", env=noisy).stderr
    result = gpu(
        PINNED, "--launches 4 --format markdown -o new --baseline base", env=noisy, status=2
    )
    assert result.stdout.startswith("### CANNOT JUDGE at 5%: 1 unjudged (the starts differ")
    assert "To get a verdict" in result.stdout.split("###")[1]
    assert launches("new") == [8 * 4]


def test_the_baseline_chooses_the_calls_for_each_number_of_ranks():
    gpu(WORK, "-g 1,2 --collective send-recv --launches 4 -o base", scenario="data=0")
    flags = "-g 1,2 --collective send-recv --launches 4 --format junit -o new --baseline base"
    result = gpu(WORK, flags, scenario="data=0,call_us=400", status=1)
    assert ElementTree.fromstring(result.stdout)[0].get("failures") == "2"
    assert column(Path("new/summary.csv"), "calls") == column(Path("base/summary.csv"), "calls")


def test_sizes_that_were_fitted_to_a_slow_link_are_measured_again():
    work = f"{PINNED} --fit-link 1ms"
    record(machine(1, link=20), work)
    assert column(Path("base/summary.csv"), "total_bytes") == [str(4 << 20)]
    gate(machine(1, link=20, compute=2), status=1, work=work)
    assert launches("new") == [18]
    gate(machine(1, link=20, compute=2), "--resume", status=1, work=work)
    assert launches("new") == [18]


def test_wrong_data_fails_the_gate():
    work = "--compute gemm:16x24x32:fp32 --size 4K --total 8K --calls 2 -g 2 --rounds 10"
    gpu(work, "-o base")
    result = gpu(work, "-o new --baseline base", scenario="wrong=sum", status=1)
    assert column(result, "verdict") == ["failed"]


def test_a_gate_that_died_between_two_starts_is_resumed():
    record(machine(1))
    dying = machine(1.5)
    starts = Path("starts").read_text().splitlines(keepends=True)
    starts[8] = "data=0,fail=cudaSetDevice\n"
    Path("starts").write_text("".join(starts))
    result = gpu(PINNED, "-o new --baseline base", env=dying, status=3)
    assert (result.stdout, launches("new")) == ("", [8])
    assert not gate(dying, "--resume", status=1)["passed"]
    assert launches("new")[0] % 6 == 0


def test_ranks_that_an_unfinished_baseline_lacks_are_not_new():
    gpu(WORK, "--calls 8 -g 2,4 -o new", scenario="data=0")
    shutil.copytree("new", "base")
    shutil.rmtree("base/ranks-4")
    result = bench("compare base new --format csv", status=2)
    assert {row["case"][-7:]: row["case_verdict"] for row in rows(result)} == {
        "ranks:2": "same",
        "ranks:4": "unjudged",
    }
    shutil.rmtree("new/ranks-4")
    assert "new is unfinished, and lacks this many ranks" in said(
        bench("compare base new", status=2)
    )


@pytest.mark.parametrize(
    ("launcher", "flags", "cause"),
    [
        ([], "--baseline nowhere", "--baseline: nowhere is not a result folder"),
        ([], "--fail-above 10%", "--fail-above needs --baseline"),
        ([], "--format junit", "for run with --baseline"),
        ([MPIEXEC, "-n", "2"], "--baseline base", "leave the launcher out"),
    ],
)
def test_what_cannot_be_gated_is_refused_before_measuring(launcher, flags, cause):
    command = f"run --backend cuda {PINNED} -o new {flags}".split()
    assert cause in execute(*launcher, PROGRAM, *command, env=virtual(), status=2).stderr
    assert not Path("new").exists()
