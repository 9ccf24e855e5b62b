"""report.html, opened in a real browser with no network."""

import html
import json
import math
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from made_traces import stepped, write
from saved_runs import HOSTILE, SAMPLE, hostile_manifest, saved_run

from harness import ROOT, bench, execute, rows


def open_page(page):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None or '"vega-view":' not in page.read_text():
        pytest.skip("Chromium is not installed, or this build has no Vega")
    probe = (Path(__file__).parent / "page_probe.js").read_text()
    probed = Path("probed.html").resolve()
    probed.write_text(page.read_text().replace("</body>", f"<script>{probe}</script></body>"))
    flags = """--headless --no-sandbox --disable-gpu --enable-logging=stderr --user-data-dir=profile
        --disable-background-networking --disable-component-update --virtual-time-budget=5000
        --window-size=1280,800"""
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    result = execute(browser, *flags.split(), offline, "--dump-dom", probed.as_uri())
    assert "CONSOLE" not in result.stderr, result.stderr
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", result.stdout, re.DOTALL)[1]))


def assert_keeps(result, saved, **corrected):
    """Every saved cell is printed again. There may be more columns."""
    for now, then in zip(rows(result), rows(saved), strict=True):
        assert now | then | corrected == now


def recorded(description):
    """The value in summary.csv that a point says it shows."""
    figure, kernel, kibibytes = re.match(r"(\w+) of (\S+) at (\d+)K", description).groups()
    (case,) = (
        case
        for case in rows(SAMPLE / "summary.csv")
        if (case["compute"], case["size_bytes"], case["status"])
        == (kernel, str(int(kibibytes) * 1024), "ok")
    )
    return float(case[figure]) / (1000 if figure.endswith("_us") else 1)


def test_the_page_plots_what_the_summary_holds():
    saved_run("run")
    assert_keeps(bench("report run --format csv"), SAMPLE / "summary.csv")
    seen = open_page(Path("run/report.html"))

    assert (
        seen["text"].index("host back end")
        < seen["text"].index("Conclusions")
        < seen["text"].index("Against message size")
    )
    *sweeps, timeline = seen["charts"]
    assert [len(chart["points"]) for chart in sweeps] == [4, 4, 4, 4]
    assert "Overlapped time" in sweeps[1]["title"]
    assert "Bus bandwidth" in sweeps[3]["title"]
    for chart in sweeps:
        scale = math.log if chart["log"] else float
        (low, low_y), *_, (high, high_y) = (tick for tick in chart["ticks"] if tick[0] is not None)
        pixels = (high_y - low_y) / (scale(high) - scale(low))
        for description, y in chart["points"]:
            assert y == pytest.approx(
                low_y + (scale(recorded(description)) - scale(low)) * pixels, abs=2
            )
    assert timeline["lanes"][:4] == ["compute alone", "comm alone", "serial", "overlapped: compute"]
    lanes = rows(SAMPLE / "timelines.csv")
    launches = [len(lane["end_us"].split()) for lane in lanes]
    assert timeline["bars"] - 3 in map(sum, zip(launches[::2], launches[1::2], strict=True))
    assert seen["rising"] == ["4K"] * 4 + ["16K"] * 4 == seen["falling"][::-1]
    assert "host back end" in "".join(ElementTree.fromstring(seen["saved"]).itertext())


def test_the_stall_is_on_the_first_screen():
    bench("report", ROOT / "results/h100-contention", "-o page.html")
    seen = open_page(Path("page.html"))
    assert seen["matrixEnd"] < 700
    assert seen["matrix"][0][:4] == ["kernel", "size", "sm:8", "sm:32"]
    assert seen["matrix"][3][:3] == ["bn-bwd:64x256x56x56:nhwc:fp16", "64M", "8.24!"]
    against_load, _, against_size, *_ = seen["charts"]
    assert "at sm:8: 8.2" in str(against_load["points"])
    assert against_load["ticks"] == against_size["ticks"]
    assert seen["matrix"][6][:3] == ["bn-bwd:64x256x56x56:nchw:fp16", "64M", "1.01"]


@pytest.mark.parametrize(
    ("folder", "picks"),
    [(ROOT / "tests/samples/format-1", [1, 1]), (ROOT / "results/host-example", [0, 0, 0])],
    ids=["picks", "serial-is-faster"],
)
def test_only_picks_are_marked(folder, picks):
    bench("report", folder, "-o page.html")
    seen = open_page(Path("page.html"))
    assert [sum("*" in cell for cell in row) for row in seen["matrix"][1:]] == picks
    assert seen["charts"][0]["rings"] == sum(picks)


def test_folders_overlay_and_names_stay_text():
    saved_run("base")
    other = saved_run('=<img src=x onerror=alert(1)>|"y"', manifest=hostile_manifest)
    assert len(rows(bench("report base", other, "--format csv"))) == 16
    seen = open_page(Path("report.html"))
    assert len(seen["charts"][0]["points"]) == 8
    assert seen["text"].count(HOSTILE) >= 4
    assert str(other) in "".join(ElementTree.fromstring(seen["saved"]).itertext())


def test_the_causes_and_the_steps_are_plotted():
    samples = SAMPLE.parent
    bench("report", samples / "format-1-explain", samples / "format-1-tune", "-o page.html")
    seen = open_page(Path("page.html"))
    causes, steps, _ = seen["charts"]
    expected = {
        f"{row['cause']} ({row['verdict']}): {float(row['compute_slowdown']):.10g}"
        for row in rows(samples / "format-1-explain/causes.csv")
        if row["compute_slowdown"]
    }
    assert {description for description, _ in causes["points"][1:]} == expected
    sized = [
        row for row in rows(samples / "format-1-tune/summary.csv") if row["bucket"] != "default"
    ]
    plotted = [(float(text.split()[-1]), y) for text, y in steps["points"]]
    assert sorted(step for step, _ in plotted) == pytest.approx(
        sorted(float(row["overlap_us"]) for row in sized), abs=1e-3
    )
    (low, low_y), *_, (high, high_y) = steps["ticks"]
    for step, y in plotted:
        assert y == pytest.approx(
            low_y + (step / 1000 - low) * (high_y - low_y) / (high - low), abs=2
        )
    assert "bucket_cap_mb" in seen["text"]


@pytest.mark.parametrize(("kind", "table"), [("explain", "causes.csv"), ("tune", "finalists.csv")])
def test_saved_answers_read_back_the_same(kind, table):
    folder = SAMPLE.parent / f"format-1-{kind}"
    result = bench("report", folder, "--format csv -o page.html")
    assert_keeps(result, folder / table, backend="simulated")


def test_the_page_loads_nothing_and_says_when_a_run_is_unfinished():
    saved_run("run", cases=lambda summary: summary.pop())
    assert "it has 7 of 8 cases" in bench("report run -o page.html").stdout
    assert not re.search(
        r"<(script|img|link)[^>]* (src|href)=\"(?!data:)", Path("page.html").read_text()
    )


def test_a_profile_has_its_timeline():
    profile = write("t.json", stepped().text().replace('"Made-up GPU"', json.dumps(HOSTILE)))
    assert "ending in .html" in bench("trace -o", profile, profile, status=2).stderr
    bench("trace -o page.html", profile)
    seen = open_page(Path("page.html"))
    assert seen["text"].index("is exposed") < seen["text"].index("Timeline")
    assert HOSTILE in seen["text"]
    [chart] = seen["charts"]
    assert [lane.split(": ")[1] for lane in chart["lanes"]] == ["compute", "comm", "exposed"]
    assert 3 <= chart["bars"] <= 9
