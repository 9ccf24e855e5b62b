import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from saved_runs import HOSTILE, SAMPLE, hostile_manifest, saved_run

from harness import bench, column, rows


def with_comm_us(median, spread=1):
    def edit(summary):
        for case in summary:
            if case["status"] == "ok":
                case.update(comm_us=median, comm_us_lo=median - spread, comm_us_hi=median + spread)

    return edit


def on_gpus(manifest):
    manifest.update(backend="cuda")


@pytest.mark.parametrize(
    ("median", "spread", "flags", "verdict", "status"),
    [
        (101, 1, "", "same", 0),
        (108, 1, "", "slower", 1),
        (108, 1, "--fail-above 10%", "same", 0),
        (80, 1, "", "faster", 0),
        (110, 12, "", "inconclusive", 0),
        (110, 12, "--fail-inconclusive", "inconclusive", 1),
        (120, 30, "", "unjudged", 2),
        (120, 30, "--fail-above 30%", "same", 0),
        (249, 160, "", "unjudged", 2),
    ],
)
def test_the_gate(median, spread, flags, verdict, status):
    saved_run("base", manifest=on_gpus, cases=with_comm_us(100))
    saved_run("new", manifest=on_gpus, cases=with_comm_us(median, spread))
    result = bench("compare base new --metric comm_us --format csv", flags, status=status)
    assert column(result, "verdict") == [verdict] * 4 + ["skipped"] * 4
    assert float(rows(result)[0]["change"]) == pytest.approx(median / 100 - 1)
    assert "Absolute times drift" in result.stderr


TIMES = ("compute_us", "comm_us", "serial_us", "overlap_us")


def steady(factor, rounds=12, only=None):
    """Every time is 100 us times the factor, within 1%. `only` names the one row that changes."""

    def edit(summary):
        for number, case in enumerate(summary):
            if case["status"] != "ok":
                continue
            time = 100 * (factor if only in (None, number) else 1)
            case["rounds"] = rounds
            for name, median in ({"compute_slowdown": 1} | dict.fromkeys(TIMES, time)).items():
                ends = [median * 0.99, median * 1.01] if rounds >= 6 else ["", ""]
                case.update({name: median, f"{name}_lo": ends[0], f"{name}_hi": ends[1]})

    return edit


def last_line(result):
    return result.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("rounds", "status", "line"),
    [
        (9, 1, "FAILED at 5%: 4 slower"),
        (
            5,
            2,
            "CANNOT JUDGE at 5%: 4 unjudged (the new run has 5 rounds, and an interval needs 6)",
        ),
    ],
)
def test_few_rounds_hide_nothing(rounds, status, line):
    saved_run("base", cases=steady(1, rounds))
    saved_run("new", cases=steady(5.9, rounds))
    result = bench("compare base new", status=status)
    assert last_line(result).startswith(line)
    assert f"new has a case of only {rounds} rounds" in result.stderr


def test_on_cpus_a_time_fails_within_25_percent_only_against_three_baselines():
    for name, factor in {"a": 1, "b": 1.01, "c": 0.99, "drifted": 1.18, "slow": 1.3}.items():
        saved_run(name, cases=steady(factor))
    assert "4 inconclusive (a CPU's speed drifts too much)" in last_line(bench("compare a drifted"))
    assert last_line(bench("compare a slow", status=1)).startswith("FAILED at 5%: 4 slower")
    assert last_line(bench("compare a b c drifted", status=1)).startswith("FAILED at 5%: 4 slower")


def test_the_new_run_is_not_its_own_baseline():
    saved_run("base", cases=steady(1))
    saved_run("new", cases=steady(100))
    saved_run("copy", cases=steady(100))
    Path("latest").symlink_to("new")
    result = bench("compare base copy latest new new --format csv", status=1)
    assert float(rows(result)[0]["base"]) == 100
    assert "latest is the new run" in result.stderr
    assert "as a copy of that folder would" in result.stderr


def test_a_slow_night_is_named_and_blinds_nothing():
    for night, factor in enumerate([1, 1.02, 3.1, 0.98, 1.01]):
        saved_run(f"night-{night}", cases=steady(factor))
    saved_run("new", cases=steady(3))
    result = bench("compare", *sorted(Path().glob("night-*")), "new", status=1)
    assert last_line(result).startswith("FAILED at 5%: 4 slower")
    assert result.stderr.count("stands apart") == result.stderr.count("night-2 stands apart") == 1


def test_what_an_unfinished_baseline_lacks_is_not_new():
    saved_run("base", cases=lambda summary: (steady(1)(summary), summary.pop(0)))
    saved_run("new", cases=steady(1.01))
    flags = "--metric overlap_us --fail-above 90% --fail-inconclusive"
    result = bench("compare base new", flags, status=2)
    assert "1 unjudged (base is unfinished, and lacks it)" in last_line(result)
    assert "CANNOT JUDGE" in result.stderr
    suite = ElementTree.fromstring(bench("compare base new --format junit", status=2).stdout)[0]
    assert suite.get("errors") == "1"


def test_a_last_row_needs_no_line_break():
    def measured_last(edit):
        return lambda summary: (
            edit(summary),
            summary.sort(key=lambda case: case["status"] == "ok"),
        )

    summary = saved_run("base", cases=measured_last(steady(1))) / "summary.csv"
    summary.write_text(summary.read_text().rstrip("\n"))
    saved_run("new", cases=measured_last(steady(100, only=5)))
    assert "1 slower, 3 same" in last_line(bench("compare base new", status=1))


def test_a_finalist_that_is_now_dropped_is_slower():
    def drop(summary):
        case = next(case for case in summary if case["case"] == "ddp/bucket:16M/max-ctas:8")
        case.update(stage="dropped", overlap_us=9000, overlap_us_lo="", overlap_us_hi="")

    tune = SAMPLE.with_name("format-1-tune")
    saved_run("base", sample=tune)
    saved_run("new", sample=tune, cases=drop)
    assert "is now dropped as slower" in bench("compare base new --format csv", status=1).stdout


@pytest.mark.parametrize("cell", ["", "nan", "0"])
def test_a_run_without_figures_does_not_pass(cell):
    def blank(summary):
        for case in summary:
            figures = [name for name in case if name.startswith((*TIMES, "compute_slowdown"))]
            case.update(dict.fromkeys(figures, cell))

    saved_run("base")
    saved_run("new", cases=blank)
    assert "the new run has no figure" in bench("compare base new", status=2).stderr


def test_only_what_was_decided_has_passed():
    def one_noisy(summary):
        with_comm_us(100)(summary)
        with_comm_us(110, 12)(summary[:1])

    saved_run("base", cases=with_comm_us(100))
    saved_run("some", cases=one_noisy)
    saved_run("none", cases=with_comm_us(110, 12))
    assert last_line(bench("compare base some --metric comm_us")).startswith(
        "Passed at 5%: 3 same. Not decided: 1 inconclusive (the intervals are too wide)"
    )
    assert last_line(bench("compare base none --metric comm_us")).startswith(
        "Passed at 25%. Not decided at 5%"
    )


def test_a_run_that_may_be_far_slower_does_not_pass_in_any_format():
    saved_run("base", cases=with_comm_us(100))
    saved_run("new", cases=with_comm_us(249, 160))

    def compare(form):
        return bench("compare base new --metric comm_us --format", form, status=2).stdout

    assert json.loads(compare("json"))["passed"] is False
    assert ElementTree.fromstring(compare("junit"))[0].get("errors") == "4"
    verdict = compare("markdown").split("###")[1]
    assert verdict.startswith(" CANNOT JUDGE at 5%")
    for remark in ("to detect a regression of 183%", "To get a verdict", "times drift"):
        assert remark in verdict


def test_a_gate_on_ratios_looks_at_the_times_too():
    saved_run("base", cases=steady(1))
    for factor, status in ((1.2, 0), (3.2, 1)):
        saved_run(f"by-{factor}", cases=steady(factor))
        result = bench(
            f"compare base by-{factor} --metric compute_slowdown --format csv", status=status
        )
        assert ("overlap_us" in column(result, "metric")) == (status == 1)


def test_the_answer_names_what_changed_in_the_environment():
    saved_run("base", cases=steady(1))
    saved_run(
        "new", cases=steady(1), manifest=lambda m: m["machine"][1]["versions"].update(onednn="9.9")
    )
    text = bench("compare base new").stdout
    assert "The environment changed: onednn version from" in text
    assert text.index("onednn version") < text.index("9.9") < text.index("Passed at 5%")


def test_an_unfinished_run_fails():
    saved_run("base")
    saved_run("new", cases=lambda summary: summary.pop(0))
    assert "1 missing" in bench("compare base new", status=1).stdout


def test_names_stay_text_in_every_format():
    def fail_first(summary):
        summary[0].update(status="failed", reason=HOSTILE + "\x01")

    saved_run("base")
    new = saved_run('=<b>|"x"', manifest=hostile_manifest, cases=fail_first)

    def compare(form):
        return bench("compare base", new, "--format", form, status=1)

    assert rows(compare("csv"))[0]["reason"] == "'" + HOSTILE + "\x01"
    document = json.loads(compare("json").stdout)
    assert document["passed"] is False
    assert {"what": "$NCCL_ALGO", "base": "(unset)", "new": HOSTILE} in document["environment"]
    suite = ElementTree.fromstring(compare("junit").stdout)[0]
    assert (suite.get("name"), suite.get("failures")) == (f"{new} against base", "1")
    assert HOSTILE in suite.find("testcase/failure").get("message")
    markdown = compare("markdown").stdout
    assert r"\<script\>" in markdown
    assert not any(raw in markdown for raw in ("<script>", "<b>", ">|"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("compare base", "needs a baseline and a new run"),
        ("compare base nowhere", "nowhere is not a result folder"),
        ("compare base ./base/", "is its own only baseline"),
        ("compare base base --metric speedups", "did you mean 'speedup'"),
        ("compare base base --fail-above 5", "--fail-above: '5'"),
        ("compare base gpu", "different back ends"),
        ("compare base damaged", "summary.csv:2: 'fast' is not a number"),
        ("report", "needs a result folder"),
        ("report base -o base/summary.csv", "ending in .html"),
        ("report base --format junit", "for compare only"),
    ],
)
def test_bad_input(arguments, cause):
    saved_run("base")
    saved_run("gpu", manifest=on_gpus)
    saved_run("damaged", cases=lambda summary: summary[0].update(comm_us="fast"))
    before = sorted(Path().rglob("*"))
    assert cause in bench(arguments, status=2).stderr
    assert sorted(Path().rglob("*")) == before
