"""`report` of many folders, and `compare --across`, on copies of one run with other times."""

import csv
import json
import random
from pathlib import Path

import pytest
from saved_runs import SAMPLE, saved_run

from harness import ROOT, bench, rows, said

TIMES = ["compute_us", "comm_us", "serial_us", "overlap_us"]


def node(name, factor, host="box", day=1, calls_share=1, mpi=None, sample=SAMPLE, times=TIMES):
    def place(manifest):
        manifest["created"] = f"2026-03-{day:02}T02:00:00Z"
        for rank in manifest["machine"]:
            rank["host"] = host
            if mpi:
                rank["versions"]["mpi"] = mpi

    def scale(table, columns):
        for row in table:
            for each in columns:
                share = 1 if each.startswith("comm") else calls_share
                row[each] = row[each] and float(row[each]) * factor * share
            if row.get("calls"):
                row["calls"] = int(int(row["calls"]) * calls_share)

    ends = [time + end for time in times for end in ("", "_lo", "_hi")]
    folder = saved_run(
        name, manifest=place, cases=lambda summary: scale(summary, ends), sample=sample
    )
    samples = rows(folder / "samples.csv")
    scale(samples, times)
    with (folder / "samples.csv").open("w") as file:
        writer = csv.DictWriter(file, samples[0].keys(), lineterminator="\n")
        writer.writeheader()
        writer.writerows(samples)
    return folder


def fleet(slow_factor, **slow):
    drift = random.Random(1)
    return [
        node(f"n{i}", slow_factor, f"node-{i}", **slow)
        if i == 11
        else node(f"n{i}", drift.uniform(0.91, 1.09), f"node-{i}")
        for i in range(16)
    ]


@pytest.mark.parametrize("calls_share", [1, 0.5], ids=["same calls", "its pilot chose fewer"])
def test_the_slow_node_is_named_and_no_other(calls_share):
    folders = fleet(3, calls_share=calls_share)
    table = rows(bench("report --format csv", *folders))
    assert {(row["folder"], row["host"]) for row in table if row["outlier"]} == {("n11", "node-11")}
    assert {row["created"] for row in table} == {"2026-03-01T02:00:00Z"}

    report = json.loads(bench("report --format json", *folders).stdout)
    (conclusion,) = report["conclusions"]
    assert conclusion.startswith("Outlier: n11 (node-11, ")
    times = [row["relative_time"] for row in report["ranking"]]
    assert times == sorted(times, reverse=True)
    assert times[0] == pytest.approx(3, rel=0.05)
    assert [each["folder"] for each in report["folders"] if each["outlier"]] == ["n11"]
    for kind in ("table", "markdown"):
        assert conclusion in said(bench("report --format", kind, *folders))


def test_a_healthy_fleet_has_no_outlier():
    assert "No one folder stands apart" in bench("report", *fleet(1.1)).stdout


def test_the_night_on_which_things_changed_is_named_with_what_changed():
    nights = [node(f"a{9 - day}", 1 + day / 200, day=day) for day in range(1, 6)]
    nights += [node(f"a{9 - day}", 1.5, day=day, mpi="newer") for day in range(6, 9)]
    report = json.loads(bench("report --format json", *sorted(nights)).stdout)
    (conclusion,) = report["conclusions"]
    assert conclusion.startswith("Things changed with a3 (box, 2026-03-06")
    assert "takes 1.48x as long" in conclusion
    assert conclusion.endswith("to newer.")
    assert [Path(row["folder"]) for row in report["ranking"]] == nights


def test_runs_made_apart_need_more_than_drift_or_several_baselines():
    sample = ROOT / "results/host-example"
    bases = [node(f"a{i}", 1 + i / 500, sample=sample) for i in range(3)]
    near, far = node("near", 0.9, sample=sample), node("far", 0.5, sample=sample)
    assert "Choose" not in bench("compare --across env", bases[0], near).stdout
    assert "Choose far" in bench("compare --across env", bases[0], far).stdout
    thresholds = [
        json.loads(bench("compare --across env --format json", *some, near).stdout)["fail_above"]
        for some in (bases[:1], bases)
    ]
    assert thresholds == [0.2, 0.05]


def test_a_side_with_several_values_is_refused():
    refusal = bench("compare --across size", node("a", 1), node("b", 2), status=2)
    assert "several values of size (4K, 16K)" in refusal.stderr


def test_a_node_with_other_calls_does_not_hide_one_that_suffers_only_in_overlap():
    folders = [*fleet(1), node("fewer", 1, calls_share=0.5)]
    table = rows(bench("report --format csv", *folders, node("contended", 3, times=["overlap_us"])))
    assert {row["folder"] for row in table if row["outlier"]} == {"contended"}


def test_a_fleet_in_two_halves_is_not_called_even():
    halves = [node(f"n{i}", 1 + i % 2, f"node-{i}") for i in range(4)]
    assert "slowest takes 2.00x as long" in said(bench("report", *halves))


def sound(count=3):
    return [node(f"n{i}", 1 + i / 100, f"node-{i}") for i in range(count)]


def edit_summary(folder, edit):
    summary = rows(folder / "summary.csv")
    names = summary[0].keys()
    with (folder / "summary.csv").open("w") as file:
        writer = csv.DictWriter(file, names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(edit(summary))


def wrong_data(folder):
    edit_summary(
        folder, lambda old: [old[0] | {"status": "failed", "reason": "a wrong sum"}, *old[1:]]
    )


def no_room(folder):
    edit_summary(
        folder, lambda old: [old[0] | {"status": "skipped", "reason": "no room"}, *old[1:]]
    )


def other_sizes(folder):
    """As fit-link leaves a node whose link is slow."""
    for path in folder.iterdir():
        text = path.read_text().replace("total:32K", "total:16K")
        path.write_text(text.replace('"total": "32K"', '"total": "16K"'))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (wrong_data, "failed in 1 case: a wrong sum"),
        (lambda folder: edit_summary(folder, lambda old: []), "is unfinished: it has 0 of 8 cases"),
        (lambda folder: (folder / "manifest.json").unlink(), "could not be read"),
        (no_room, "could not be compared: it skipped a case that most others measured: no room"),
        (other_sizes, "could not be compared: it has other cases"),
    ],
    ids=["wrong data", "hung", "never began", "skipped", "other sizes"],
)
def test_a_broken_node_is_named_first(damage, words):
    folders = [*sound(), node("bad", 1, "node-bad"), node("slow", 3, "node-slow")]
    damage(folders[3])
    first, second = json.loads(bench("report --format json", *folders).stdout)["conclusions"]
    assert first.startswith("bad ")
    assert words in first
    assert second.startswith("Outlier: slow")
    table = rows(bench("report --format csv", *folders))
    assert {row["folder"] for row in table if row["outlier"]} == {"bad", "slow"}
    assert "No one folder" not in bench("report", *folders[:4]).stdout


def test_a_slow_link_is_named_where_compute_hides_it():
    folders = [*sound(), node("bad", 1.8, "node-bad", times=["comm_us"])]
    report = json.loads(bench("report --format json", *folders).stdout)
    (conclusion,) = report["conclusions"]
    assert conclusion.startswith("Outlier: bad (node-bad, ")
    assert "has a link that takes 1.77x as long" in conclusion


def test_a_fleet_of_which_half_has_other_cases_is_not_called_even():
    folders = sound(4)
    for folder in folders[2:]:
        other_sizes(folder)
    assert "4 of 4 folders need a look" in said(bench("report", *folders))
    conclusions = json.loads(bench("report --format json", *folders).stdout)["conclusions"]
    assert sum("no case was measured by most of them" in each for each in conclusions) == 4
