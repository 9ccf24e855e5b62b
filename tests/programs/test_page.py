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

from harness import HAS_CUDA, ROOT, bench, execute, gpu, rows


def open_page(page, width=1280):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None or '"vega-view":' not in page.read_text():
        pytest.skip("Chromium is not installed, or this build has no Vega")
    probe = (Path(__file__).parent / "page_probe.js").read_text()
    probed = Path("probed.html").resolve()
    probed.write_text(page.read_text().replace("</body>", f"<script>{probe}</script></body>"))
    flags = f"""--headless --no-sandbox --disable-gpu --enable-logging=stderr
        --user-data-dir=profile --disable-background-networking --disable-component-update
        --virtual-time-budget=20000 --window-size={width},800"""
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
    figure, kernel, kibibytes = re.match(r"(\w+) of (\S+) at (\d+) KiB", description).groups()
    (case,) = (
        case
        for case in rows(SAMPLE / "summary.csv")
        if (case["compute"], case["size_bytes"], case["status"])
        == (kernel, str(int(kibibytes) * 1024), "ok")
    )
    return float(case[figure]) / (1000 if figure.endswith("_us") else 1)


def assert_at_their_height(chart, value_of):
    scale = math.log if chart["log"] else float
    (low, low_y), *_, (high, high_y) = (tick for tick in chart["ticks"] if tick[0] is not None)
    pixels = (high_y - low_y) / (scale(high) - scale(low))
    assert chart["points"]
    for description, y in chart["points"]:
        assert y == pytest.approx(
            low_y + (scale(value_of(description)) - scale(low)) * pixels, abs=2
        )


def page_of(folder, width=1280):
    bench("report", folder, "-o page.html")
    return open_page(Path("page.html"), width)


def test_the_page_plots_what_the_summary_holds():
    saved_run("run")
    assert_keeps(bench("report run --format csv"), SAMPLE / "summary.csv")
    seen = open_page(Path("run/report.html"))
    sweeps = [chart for chart in seen["charts"] if "by message size" in chart["title"]]
    assert len(sweeps) > 1
    for chart in sweeps:
        assert len(chart["points"]) == 4
        assert_at_their_height(chart, recorded)
    assert seen["rising"] == ["gemm:256x256x256:fp32", "gemm:320x320x320:fp32"]
    assert seen["falling"] == seen["rising"][::-1]
    assert "host back end" in "".join(ElementTree.fromstring(seen["saved"]).itertext())


def test_the_stall_is_on_the_first_screen():
    seen = page_of(ROOT / "results/h100-contention")
    assert re.search("3 kernels .* 1 rank on NVIDIA H100 80GB HBM3, 2026-12-25", seen["title"])
    assert seen["verdict"].startswith("The largest slowdown is 8.24x")
    assert seen["matrixEnd"] < 700
    assert seen["matrix"][0][:4] == ["kernel", "size", "sm:8", "sm:32"]
    assert seen["matrix"][3][:3] == ["bn-bwd:64x256x56x56:nhwc:fp16", "64M", "8.24!"]
    assert seen["matrix"][6][:3] == ["bn-bwd:64x256x56x56:nchw:fp16", "64M", "1.01"]
    assert "at sm:8: 8.2" in str(seen["proof"][0]["points"])
    assert "These figures are not NCCL's" not in seen["open"]
    assert "These figures are not NCCL's" in seen["text"]


def test_each_kernel_of_a_sweep_has_its_own_line():
    seen = page_of(ROOT / "results/host-example")
    gains, timeline = seen["proof"]
    assert gains["title"] == "Speed-up from overlap, by message size"
    assert len({description.split()[2] for description, _ in gains["points"]}) == 3
    assert gains["rings"] == 0  # since no overlap is faster than any of them
    assert timeline["lanes"] == ["serial", "compute", "comm"]


def test_only_picks_are_marked():
    seen = page_of(SAMPLE)
    assert [sum("*" in cell for cell in row) for row in seen["matrix"][1:]] == [1, 1]
    assert seen["proof"][0]["rings"] == 2


def test_a_flat_chart_is_left_out():
    seen = page_of(SAMPLE.parent / "format-1-method-1-cuda")
    assert [chart["title"] for chart in seen["charts"]] == ["One run, from start to end"]


@pytest.mark.parametrize("kind", ["virtual", "virtual-explain", "virtual-tune"])
@pytest.mark.parametrize("width", [500, 1280])
def test_the_answer_and_its_proof_start_the_page_and_nothing_sticks_out(kind, width):
    seen = page_of(SAMPLE.parent / f"format-1-{kind}", width)
    assert seen["open"].index("are simulated") < seen["open"].index(seen["verdict"])
    assert max(seen["answerEnd"], seen["proof"][0]["top"]) < 700
    assert seen["overflow"] == 0


def test_folders_overlay_and_names_stay_text():
    saved_run("base")
    other = saved_run('=<img src=x onerror=alert(1)>|"y"', manifest=hostile_manifest)
    assert len(rows(bench("report base", other, "--format csv"))) == 16
    seen = open_page(Path("report.html"))
    assert len(seen["proof"][0]["points"]) == 8
    assert seen["text"].count(HOSTILE) >= 4
    assert str(other) in "".join(ElementTree.fromstring(seen["saved"]).itertext())


def test_each_cause_is_a_bar_beside_the_real_slowdown():
    folder = SAMPLE.parent / "format-1-explain"
    saved = [row for row in rows(folder / "causes.csv") if row["compute_slowdown"]]
    slowdowns = [float(saved[0]["real_slowdown"])] + [
        float(row["compute_slowdown"]) for row in saved
    ]
    bars = page_of(folder)["proof"][0]["bars"]
    assert [float(description.split()[-1]) for description, _ in bars] == slowdowns
    per_unit = bars[0][1] / (slowdowns[0] - 1)
    assert [width for _, width in bars] == pytest.approx(
        [abs(each - 1) * per_unit for each in slowdowns], abs=1
    )


def test_a_tuning_shows_the_default_against_the_pick_and_copies_its_paste():
    folder = SAMPLE.parent / "format-1-tune"
    seen = page_of(folder)
    timelines, steps = seen["proof"]
    assert timelines["tracks"][::2] == ["Default: 3.24 ms", "Recommended: 3.01 ms"]
    sized = [row for row in rows(folder / "summary.csv") if row["bucket"] != "default"]
    assert sorted(float(text.split()[-2]) for text, _ in steps["points"]) == pytest.approx(
        sorted(float(row["overlap_us"]) for row in sized), abs=1e-3
    )
    assert_at_their_height(steps, lambda text: float(text.split()[-2]) / 1000)
    paste = json.loads(bench("report", folder, "--format json -o page.html").stdout)["paste"]
    assert [text.splitlines() for text in seen["copied"]] == [paste[:2], paste[2:]]
    assert paste[1].startswith("export ")
    assert "eliminated" not in seen["open"]
    assert "eliminated" in seen["text"]


@pytest.mark.skipif(not HAS_CUDA, reason="it needs the virtual GPU")
def test_a_chain_shows_its_pieces_against_the_uncut_run():
    chain = "--chain all-gather:128M+gemm:8192x7168x8192:bf16 --pieces 1,4 --check off"
    gpu(chain, "-g 2 -o cut", scenario="data=0,call_us=5,tflops=500")
    timelines = open_page(Path("cut/report.html"))["proof"][0]
    assert [track.split(":")[0] for track in timelines["tracks"]] == ["Uncut", "In 4 pieces"]
    assert len(timelines["bars"]) == 2 + 2 * 4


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
    assert HOSTILE in seen["text"]
    _, chart = seen["proof"]
    assert chart["lanes"] == ["compute", "comm", "exposed"]
    assert 3 <= len(chart["bars"]) <= 9


def test_a_profile_has_a_stacked_bar_for_each_rank_and_one_step_of_them_all():
    traces = ROOT / "tests/samples/traces/gloo/ddp-2-slow-1"
    spans = [float(row["span_us"]) for row in rows(bench("trace --format csv -o t.html", traces))]
    split, step = open_page(Path("t.html"))["proof"]
    widths = [
        sum(width for text, width in split["bars"] if text.startswith(f"rank {rank}"))
        for rank in (0, 1)
    ]
    assert widths[1] / widths[0] == pytest.approx(spans[1] / spans[0], abs=0.01)
    assert step["tracks"] == ["rank 0, step 3", "rank 1, step 3"]
