"""Registered buffers, CTA policies, in-place collectives and graphs, on the virtual GPU."""

import csv
import json
from pathlib import Path

import pytest
from planted import assert_figures, measure

from harness import GEMM, NHWC, bench, column, gpu, rows, said

WORK = f"--compute {GEMM} --size 16M --calls 64"
CROWDED = "beside_sms=1.5,nvls=1"  # each SM that a collective holds slows the GEMM
ZERO = "--collective all-gather --buffers symmetric --cta-policy"


def contests(folder="out"):
    return json.loads(bench("report --format json", folder).stdout)["contests"]


def seen(cases):
    return [(case["observed_path"], float(case["observed_ctas"])) for case in cases]


@pytest.mark.parametrize("ranks", [2, 3])
def test_every_remedy_gives_exact_outputs(ranks):
    result = gpu(
        f"-g {ranks} --compute {GEMM} --calls 2 --size 1000 --total 2500 --rounds 1 --dtype fp16",
        "--collective all-reduce,all-gather,reduce-scatter,all-to-all --in-place off,on",
        "--buffers plain,registered,symmetric --cta-policy default,zero --launch gated,graph",
    )
    for case in rows(result):
        is_impossible = (case["collective"], case["in_place"]) == ("all-to-all", "on")
        assert case["status"] == ("skipped" if is_impossible else "ok")


def test_in_place_is_checked_after_repeats_and_a_void_run_and_can_fail():
    work = f"-g 2 --compute {GEMM} --calls 8 --size 1K --total 2K --rounds 1 --in-place on"
    (case,) = rows(gpu(work, "--release throughout", scenario="gate_timeouts=2"))
    assert (case["status"], int(case["repeats"]) > 1) == ("ok", True)
    assert "wrong data" in gpu(work, scenario="wrong=sum", status=3).stderr


def test_registered_buffers_win_where_they_free_sms():
    cases = measure(f"{WORK} --buffers plain,registered,symmetric -o out", CROWDED)
    assert seen(cases) == [("plain", 16), ("registered", 4), ("symmetric", 8)]
    (contest,) = contests()
    assert contest["text"].startswith("Set buffers registered")
    assert "nccl.register_mem_pool(pool)" in contest["paste"]


@pytest.mark.parametrize("collective", ["all-gather", "all-to-all"])
@pytest.mark.parametrize("scenario", ["nccl=22809", "nccl=23207"])
@pytest.mark.parametrize("observe", ["on", "off"])
def test_copy_engines_are_seen_with_and_without_cupti(collective, scenario, observe):
    zero = ZERO.replace("all-gather", collective)
    cases = measure(
        f"{WORK} {zero} default,zero --observe {observe} -o out", f"{CROWDED},{scenario}"
    )
    assert cases[0]["observed_path"] != "copy-engine"
    assert seen(cases[1:]) == [("copy-engine", 0)]
    assert_figures(cases[1], compute_slowdown=1)
    assert "export NCCL_CTA_POLICY=2  # zero" in contests()[0]["paste"]


@pytest.mark.parametrize("scenario", ["fallback=1", "peer_access=0"])
def test_a_silent_fallback_is_reported_and_never_advised(scenario):
    cases = measure(f"{WORK} {ZERO} default,zero --max-ctas auto,8 -o out", f"{CROWDED},{scenario}")
    assert {case["observed_path"] for case in cases} == {"plain"}
    (contest,) = contests()
    assert contest["paste"] == ["export NCCL_MAX_CTAS=8"]
    assert "cta-policy zero had no effect: NCCL ran a kernel all the same" in contest["text"]
    assert "buffers symmetric had no effect" in said(bench("report out"))


def test_a_setting_that_did_nothing_is_not_picked_even_where_it_seems_to_win():
    measure(f"{WORK} --buffers plain,registered -o out", CROWDED)
    summary = Path("out/summary.csv")
    cases = [case | {"observed_path": "plain"} for case in rows(summary)]
    with summary.open("w") as file:
        writer = csv.DictWriter(file, cases[0])
        writer.writeheader()
        writer.writerows(cases)
    (contest,) = contests()
    assert contest["paste"] == []
    assert "buffers" not in contest["pick"]
    assert contest["text"].startswith("Keep the default")


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ("--buffers symmetric --cta-policy zero", "has no all-reduce on copy engines"),
        ("--collective all-gather --cta-policy zero", "copy engines need --buffers symmetric"),
        ("--buffers registered --in-place on", "buffers registered had no effect"),
        ("--buffers registered --cta-policy efficiency", "cta-policy efficiency had no effect"),
        ("--collective all-to-all --buffers symmetric", "used them as merely registered"),
        (f"{ZERO} zero --max-ctas 4", "max-ctas 4 had no effect: copy engines use no blocks"),
    ],
)
def test_what_nccl_passes_over_is_noted(arguments, note):
    (case,) = measure(f"{WORK} {arguments}", rounds=1)
    assert note in case["notes"]


def test_the_efficiency_policy_counts_where_it_acts():
    policy = "--collective all-gather --buffers registered --cta-policy default,efficiency"
    cases = measure(f"{WORK} {policy}", CROWDED)
    assert seen(cases) == [("registered", 16), ("registered", 4)]
    assert [case["pick"] for case in cases] == ["", "yes"]


def test_with_the_users_own_log_only_the_profiler_tells_the_path():
    work = f"{WORK} --collective all-gather --buffers registered,symmetric --cta-policy zero"
    registered, symmetric, _ = measure(work, rounds=1, env={"NCCL_DEBUG": "INFO"})
    assert (registered["observed_path"], symmetric["observed_path"]) == ("", "copy-engine")
    assert "is unknown" in registered["notes"]


def test_min_ctas_raises_the_count_and_is_named_where_it_does_not():
    cases = measure(f"{WORK} --min-ctas auto,2,8 --max-ctas auto,4 -o out", "channels=4")
    assert [case["observed_ctas"][:1] for case in cases] == ["4", "4", "8", "4", "4", ""]
    assert cases[-1]["reason"] == "min-ctas 8 is above max-ctas 4"
    (contest,) = contests()
    assert contest["paste"] == ["export NCCL_MIN_CTAS=8"]
    assert "min-ctas 2 had no effect: NCCL used 4 blocks without it too" in contest["text"]


@pytest.mark.parametrize(
    ("scenario", "arguments", "reason"),
    [
        ("nccl=21801", "--buffers plain,registered", "needs NCCL 2.19.0, and this is 2.18.1"),
        ("nccl=22605", "--buffers registered,symmetric", "symmetric needs NCCL 2.27.0"),
        ("nccl=22707", "--cta-policy efficiency,zero", "zero needs NCCL 2.28.0"),
        ("rank=1,fail=ncclMemAlloc", "--buffers plain,symmetric", "ncclMemAlloc failed"),
        ("rank=1,fail=ncclCommRegister", "--buffers plain,registered", "ncclCommRegister failed"),
        (
            "rank=0,fail=ncclCommWindowRegister",
            "--buffers plain,symmetric",
            "WindowRegister failed",
        ),
    ],
)
def test_what_a_library_or_box_lacks_is_skipped(scenario, arguments, reason):
    kept, skipped, *_ = measure(f"{WORK} {arguments}", scenario, rounds=1)
    assert (kept["status"], skipped["status"]) == ("ok", "skipped")
    assert reason in skipped["reason"]


@pytest.mark.parametrize(
    "setting", ["NCCL_P2P_DISABLE=1", "NCCL_P2P_LEVEL=LOC", "NCCL_P2P_LEVEL=NVL"]
)
def test_windows_are_skipped_where_nccl_is_kept_from_peer_access(setting):
    flags = f"{WORK} --buffers plain,registered,symmetric --timeout 20s"
    env = dict([setting.split("=")])
    cases = measure(flags, "peer_access=broken,nccl=22809", rounds=1, env=env)
    assert [case["status"] for case in cases] == ["ok", "ok", "skipped"]
    assert setting in cases[-1]["reason"]


@pytest.mark.parametrize(("scenario", "level"), [("nvlink=1", "NVL"), ("", "SYS")])
def test_a_level_that_allows_every_pair_keeps_the_windows(scenario, level):
    env = {"NCCL_P2P_LEVEL": level}
    (case,) = measure(f"{WORK} --buffers symmetric", scenario, rounds=1, env=env)
    assert case["observed_path"] == "symmetric"


def test_copies_do_not_fill_the_queue_behind_the_gate():
    (case,) = measure(f"--compute none --size 1M --total 128M {ZERO} zero", rounds=1)
    assert case["observed_path"] == "copy-engine"


def test_a_graph_measures_what_the_gate_does_on_uneven_ranks():
    work = f"--compute {NHWC},{GEMM} --size 16M --calls 16 --priority high --load none,sm:8"
    cases = measure(f"{work} --launch gated,graph", "speed_spread=0.1,beside_collective=1.5", 3)
    names = ("compute_us", "comm_us", "serial_us", "overlap_us", "compute_slowdown")
    for gated, graph in zip(cases[::2], cases[1::2], strict=True):
        assert graph["launch"] == "graph"
        assert_figures(graph, **{name: float(gated[name]) for name in names})


@pytest.mark.parametrize(("ranks", "collective"), [(3, "all-gather"), (1, "send-recv")])
def test_an_old_nccl_frees_no_graph_behind_a_gate(ranks, collective):
    flags = f"{WORK} --collective {collective} --launch gated,graph --max-ctas auto,4"
    cases = measure(flags, "nccl=22105,speed_spread=0.1", ranks, rounds=3)
    assert [float(case["observed_ctas"]) for case in cases] == [16, 16, 4, 4]


@pytest.mark.parametrize(
    ("scenario", "launch", "env", "recorded"),
    [
        ("nccl=22705,nvlink=1,nvls=1", "gated,graph", {}, "0"),
        ("nccl=22807,nvlink=1,nvls=1", "graph", {}, None),
        ("nccl=22705,nvlink=1,nvls=1", "gated", {}, None),
        ("nccl=22705,nvlink=1,capability=8", "graph", {}, None),
        ("nccl=22705,nvlink=1", "graph", {"NCCL_GRAPH_REGISTER": "1"}, "1"),
    ],
)
def test_graphs_register_no_buffers_where_nccl_would_leak(scenario, launch, env, recorded):
    measure(f"{WORK} --launch {launch} -o out", scenario, rounds=1, env=env)
    for rank in json.loads(Path("out/manifest.json").read_text())["machine"]:
        assert rank["environment"].get("NCCL_GRAPH_REGISTER") == recorded


@pytest.mark.parametrize(("nccl", "exports"), [(22705, 1), (22807, 0)])
def test_a_graphs_paste_has_the_variable_that_the_ranks_set(nccl, exports):
    measure(f"{WORK} --launch live,graph -o out", f"enqueue_us=200,nccl={nccl},nvlink=1,nvls=1")
    (contest,) = json.loads(bench("report out --format json").stdout)["contests"]
    assert any("torch.cuda.graph" in line for line in contest["paste"])
    assert sum("export NCCL_GRAPH_REGISTER=0" in line for line in contest["paste"]) == exports


@pytest.mark.parametrize(
    "flags", ["--max-ctas 4", "--max-ctas 4 --collective all-reduce,all-gather", "--observe on"]
)
def test_cupti_does_not_slow_the_launches_that_are_timed(flags):
    work = f"{WORK} --launch live {flags}"
    free, costly = (measure(work, f"enqueue_us=200,cupti_us={cost}") for cost in (0, 40))
    assert [case["overlap_us"] for case in costly] == [case["overlap_us"] for case in free]


def test_a_graph_wins_where_the_host_is_slow():
    cases = measure(f"{WORK} --launch live,graph -o out", "enqueue_us=200")
    assert [case["pick"] for case in cases] == ["", "yes"]
    assert "torch.cuda.graph" in contests()[0]["paste"][-1]


@pytest.mark.parametrize(("planted", "causes"), [("beside_sms", []), ("beside_memory", ["memory"])])
def test_explain_blames_no_sms_for_a_collective_that_holds_none(planted, causes):
    case = f"-g 2 --check off --compute {GEMM} --size 64M --calls 64 {ZERO} zero -o out"
    found = rows(gpu(case, command="explain", scenario=f"data=0,nvlink=1,{planted}=1.5"))
    assert [row["cause"] for row in found if row["verdict"] in ("reproduces", "partly")] == causes
    assert (found[0]["cause"], found[0]["verdict"], found[0]["load"]) == ("sm", "no", "")
    assert "Each message holds no SM" in said(bench("report out"))
    for row in found[1:2] if causes else []:
        assert float(row["unexplained"]) == pytest.approx(1, abs=0.05)
        assert "max-ctas" not in row["command"]


def test_the_config_of_remedies_ends_in_a_decision():
    flags = "remedies -g 2 --check off --rounds 10 --calls 64 -o out"
    assert set(column(gpu(flags, scenario=f"data=0,{CROWDED}"), "status")) == {"ok"}
    picks = ["buffers:registered", "buffers:symmetric/cta-policy:zero"]
    for contest, pick in zip(contests(), picks, strict=True):
        assert contest["pick"].endswith(pick)
        assert contest["paste"]
    assert "buffers registered, in-place on " in bench("report out --verbose").stdout
