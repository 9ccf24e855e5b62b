import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from saved_runs import HOSTILE, hostile_manifest, saved_run

from harness import bench, column, rows


def with_comm_us(median, spread=1):
    def edit(summary):
        for case in summary:
            if case["status"] == "ok":
                case.update(comm_us=median, comm_us_lo=median - spread, comm_us_hi=median + spread)

    return edit


@pytest.mark.parametrize(
    ("median", "spread", "flags", "verdict", "status"),
    [
        (101, 1, "", "same", 0),
        (108, 1, "", "slower", 1),
        (108, 1, "--fail-above 10%", "same", 0),
        (80, 1, "", "faster", 0),
        (120, 30, "", "inconclusive", 0),
        (120, 30, "--fail-inconclusive", "inconclusive", 1),
    ],
)
def test_the_gate(median, spread, flags, verdict, status):
    saved_run("base", cases=with_comm_us(100))
    saved_run("new", cases=with_comm_us(median, spread))
    result = bench("compare base new --metric comm_us --format csv", flags, status=status)
    assert column(result, "verdict") == [verdict] * 4 + ["skipped"] * 4
    assert float(rows(result)[0]["change"]) == pytest.approx(median / 100 - 1)
    assert "Absolute times drift" in result.stderr


def test_the_environment_comes_first():
    saved_run("base")
    saved_run("new", manifest=lambda m: m["machine"][1]["versions"].update(onednn="9.9"))
    text = bench("compare base base new").stdout
    assert (
        text.index("onednn version")
        < text.index("9.9")
        < text.index("Cases")
        < text.index("Passed")
    )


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
    saved_run("gpu", manifest=lambda manifest: manifest.update(backend="cuda"))
    saved_run("damaged", cases=lambda summary: summary[0].update(comm_us="fast"))
    before = sorted(Path().rglob("*"))
    assert cause in bench(arguments, status=2).stderr
    assert sorted(Path().rglob("*")) == before
