"""Folders, traces and logs are data: reading one harms no file, and needs no right to write."""

import importlib.util
import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from made_traces import nsight, training
from saved_runs import saved_run

from harness import (
    HANG_S,
    PROGRAM,
    ROOT,
    bench,
    execute,
    rows,
    said,
    within_memory,
    without_privilege,
)

THEIRS = "<html>my own</html>\n"


@pytest.fixture
def victim(in_empty_folder):
    path = Path("victim.txt").absolute()
    path.write_text(THEIRS)
    yield path
    assert path.read_text() == THEIRS


def test_a_link_in_the_place_of_a_draft_is_not_followed(victim):
    folder = saved_run("theirs")
    for draft in (folder / "report.html.tmp", Path("model.csv.tmp"), Path("t.json.tmp")):
        draft.symlink_to(victim)
    bench("report theirs --timeline t.json")
    bench("trace --export-model model.csv", training().write())
    assert "overlap-bench report" in (folder / "report.html").read_text()
    assert len(rows(Path("model.csv"))) == 2


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("report a", "a/report.html"),
        ("report a b", "report.html"),
        ("report a -o index.html", "index.html"),
        ("report a --timeline t.json", "t.json"),
        ("trace trace.json --export-model m.csv", "m.csv"),
        ("run --backend host --resume -o a", "a/report.html"),
        ("run --backend host --resume -o a", "a/benchmark.json"),
        ("run --backend host --resume -o a", "a/timelines.csv"),
    ],
)
def test_only_a_file_of_ours_is_replaced(arguments, name, victim):
    saved_run("a")
    saved_run("b")
    training().write()
    path = Path(name)
    path.unlink(missing_ok=True)
    path.symlink_to(victim)
    assert f"{name} is a link" in bench(arguments, status=2).stderr
    path.unlink()
    path.write_text(THEIRS)
    assert "that overlap-bench wrote" in bench(arguments, status=2).stderr
    assert path.read_text() == THEIRS


def test_resuming_appends_through_no_link():
    samples = saved_run("a") / "samples.csv"
    samples.symlink_to(samples.rename("elsewhere.csv").absolute())
    assert "is a link" in bench("run --backend host --resume -o a", status=2).stderr


def test_our_own_page_is_replaced():
    saved_run("a")
    saved_run("other")
    bench("report a -o index.html")
    first = Path("index.html").read_text()
    bench("report a other -o index.html")
    assert Path("index.html").read_text() != first


def test_the_exporter_replaces_no_model_but_the_same(victim):
    spec = importlib.util.spec_from_file_location("model_csv", ROOT / "scripts/lib/model_csv.py")
    exporter = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(exporter)
    for _again in range(2):
        layers = [{"name": "#a", "grad_bytes": "8", "dtype": "fp32", "compute": ""}]
        exporter.write_model(Path("m.csv"), layers)
    assert rows(bench("buckets --model m.csv --dtype bf16 --format csv"))[0]["bytes"] == "4"
    Path("link.csv").symlink_to("m.csv")
    Path("edited.csv").write_text(Path("m.csv").read_text().replace("#a", "b"))
    for path in (victim, Path("link.csv"), Path("edited.csv"), Path()):
        with pytest.raises(ValueError, match="choose another name"):
            exporter.write_model(path, layers)


def test_a_read_only_folder_can_be_read():
    saved_run("base")
    saved_run("new").chmod(0o555)
    result = execute(*without_privilege(), PROGRAM, "report", "new")
    assert "These are CPU figures." in result.stdout
    assert "wrote no page" in result.stderr
    compared = execute(*without_privilege(), PROGRAM, "compare", "base", "new", status=2)
    assert "the intervals are too wide" in compared.stdout


def test_reading_a_database_leaves_nothing_beside_it():
    path = nsight("export.sqlite", [(0, 5, 0, 1, "gemm")])
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode=WAL")
    bench("trace", path)
    assert os.listdir() == ["export.sqlite"]


@pytest.mark.parametrize(("arguments", "status"), [("report new", 0), ("compare base new", 1)])
def test_a_closed_pipe_changes_neither_files_nor_status(arguments, status):
    saved_run("base")
    page = saved_run("new", cases=lambda summary: summary.pop(0)) / "report.html"
    page.unlink(missing_ok=True)
    reader, writer = os.pipe()
    os.close(reader)
    command = [PROGRAM, *arguments.split()]
    result = subprocess.run(command, stdout=writer, stderr=writer, timeout=HANG_S, check=False)
    os.close(writer)
    assert result.returncode == status
    assert page.exists() == arguments.startswith("report")


def test_a_timeline_that_is_the_folder_is_refused_before_measuring():
    result = bench("run --backend host -o out --timeline out", status=2)
    assert "that is a folder" in result.stderr
    assert not Path("out").exists()


def test_an_endless_input_is_refused():
    script = 'yes 2>/dev/null | "$0" report /dev/stdin'
    result = execute(*within_memory(256 << 20), "sh", "-c", script, PROGRAM, status=2)
    assert "too much for the memory" in result.stderr
    summary = saved_run("a") / "summary.csv"
    summary.unlink()
    os.mkfifo(summary)
    assert "not a plain file" in bench("report a", status=2).stderr


def test_samples_larger_than_the_memory_are_read():
    samples = saved_run("a") / "samples.csv"
    expected = bench("report a --format csv").stdout
    with samples.open("a") as file:
        for _ in range(3000):
            file.write("# " + "x" * 100_000 + "\n")
    result = execute(*within_memory(256 << 20), PROGRAM, "report", "a", "--format", "csv")
    samples.unlink()
    assert result.stdout == expected


def test_a_dry_run_shows_what_a_config_would_set():
    Path("theirs.toml").write_text('env = "NCCL_TUNER_PLUGIN=/opt/x.so"\noutput = "far/away"\n')
    for form in ("table", "csv", "json"):
        text = said(bench("run theirs.toml --backend host --dry-run --format", form))
        assert "It would set NCCL_TUNER_PLUGIN=/opt/x.so" in text
        assert "It would write its results to far/away" in text
        assert "trust a config like a script" in text
    assert os.listdir() == ["theirs.toml"]
