"""Chains, against times worked out by hand. A GEMM takes 20 us plus its arithmetic at 100 TFLOP/s,
and the last rank's takes 5% longer."""

import json
from pathlib import Path

import pytest
from planted import MIB, assert_figures, collective_us, measure

from harness import ROOT, bench, column, gpu, python_ranks, rows, said

BOX = "call_us=20,tflops=100,speed_spread=0.05"
WIDTH = 4096
SMALL_MOE = "gemm:30x8x8:fp32+all-to-all:6K+gemm:61x8x8:fp32+all-to-all:6K"
both_sizes = pytest.mark.parametrize("ranks", [2, 8])


def gemm(tokens):
    return f"gemm:{tokens}x{WIDTH}x{WIDTH}:bf16"


def gemm_us(tokens, slowness=1.05):
    return slowness * (20 + 2 * tokens * WIDTH**2 / 1e8)


def moe(tokens, mib):
    return f"{gemm(tokens)}+all-to-all:{mib}M+{gemm(2 * tokens)}+all-to-all:{mib}M"


def answer(flags, scenario=BOX, ranks=2, command="run"):
    fixed = f"-g {ranks} --check off --rounds 10 --format json"
    return json.loads(gpu(fixed, flags, scenario="data=0," + scenario, command=command).stdout)


@both_sizes
@pytest.mark.parametrize(
    "chain", [f"all-gather:64M+{gemm(4096)}", f"{gemm(4096)}+reduce-scatter:64M"]
)
def test_two_stages_are_a_pipeline(chain, ranks):
    cases = measure(f"--chain {chain}", BOX, ranks)
    uncut_us = collective_us(64 * MIB) + gemm_us(4096)
    for pieces, case in zip([1, 2, 4, 8], cases, strict=True):
        # The GEMM's pieces are the longer ones, so only one message is not hidden.
        cut_us = collective_us(64 * MIB / pieces) + pieces * gemm_us(4096 / pieces)
        assert case["pieces"] == str(pieces)
        assert_figures(case, serial_us=uncut_us, overlap_us=cut_us, speedup=uncut_us / cut_us)
    assert cases[0]["speedup"] == cases[0]["gain_over_serial"] == "1.0000"


def test_a_piece_passes_through_neighbouring_kernels_at_once():
    two = f"{gemm(2048)}+{gemm(2048)}"
    chain = f"{two}+all-to-all:32M+{two}+all-to-all:32M"
    (case,) = measure(f"--chain {chain} --pieces 2 --timeline t.json", BOX, 2)
    assert_figures(case, overlap_us=8 * gemm_us(1024) + collective_us(16 * MIB))
    # The link is the limit here, and starts after a piece's two GEMMs, not after three.
    (case,) = measure(f"--chain {two}+reduce-scatter:512M --pieces 2 --timeline t.json", BOX, 2)
    assert_figures(case, overlap_us=2 * gemm_us(1024) + 2 * collective_us(256 * MIB))
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    pieces = [event["name"][-1] for event in events if ", piece " in event["name"]]
    assert pieces[:4] == list("1122")


@both_sizes
def test_two_micro_batches_hide_all_but_the_last_combine(ranks):
    (case,) = measure(f"--chain {moe(2048, 32)} --pieces 2", BOX, ranks)
    assert_figures(
        case,
        serial_us=gemm_us(2048) + gemm_us(4096) + 2 * collective_us(32 * MIB),
        overlap_us=2 * gemm_us(1024) + 2 * gemm_us(2048) + collective_us(16 * MIB),
    )


@both_sizes
def test_on_a_slow_link_two_micro_batches_hide_all_but_the_first_attention(ranks):
    (case,) = measure(f"--chain {moe(2048, 256)} --pieces 2", BOX, ranks)
    assert_figures(case, overlap_us=gemm_us(1024) + 4 * collective_us(128 * MIB))


@both_sizes
@pytest.mark.parametrize("nccl", [21801, 22809])
def test_the_busiest_rank_receives_and_computes_as_much_more(ranks, nccl):
    flags = f"--chain {moe(2048, 32)} --pieces 1,2 --imbalance 1.5"
    uncut, cut = measure(flags, f"{BOX},nccl={nccl}", ranks)
    # Rank 0 is the busiest, and its kernels are not the slow ones.
    whole_us = gemm_us(2048) + gemm_us(6144, 1) + 2 * collective_us(48 * MIB)
    assert_figures(uncut, overlap_us=whole_us)
    halves_us = 2 * gemm_us(1024, 1) + 2 * gemm_us(3072, 1) + collective_us(24 * MIB)
    assert_figures(cut, serial_us=whole_us, overlap_us=halves_us)


def test_the_time_is_split_into_cutting_overlap_and_contention():
    (case,) = measure(
        f"--chain all-gather:64M+{gemm(4096)} --pieces 4", BOX + ",beside_collective=1.25"
    )
    hidden_us = 3 * collective_us(16 * MIB)
    assert_figures(
        case,
        cutting_cost_us=3 * (10 + 1.05 * 20),
        overlap_saving_us=hidden_us,
        contention_us=hidden_us * (1 - 1 / 1.25),
    )


def test_a_planted_best_of_four_pieces_is_picked():
    (contest,) = answer(f"--chain all-gather:64M+{gemm(4096)}", BOX + ",call_us=50")["contests"]
    assert contest["pick"].endswith("/pieces:4")
    assert contest["text"].startswith("Cutting pays: in 4 pieces")
    assert contest["paste"][0].startswith("# cut the tensors into 4 pieces by rows")


def test_where_cutting_loses_the_uncut_chain_is_the_pick():
    found = answer(f"--chain all-gather:4M+{gemm(256)} --pieces 2,4", BOX + ",call_us=50")
    (contest,) = found["contests"]
    assert [case["pick"] for case in found["cases"] if case["pieces"] == "1"] == ["yes"]
    assert contest["text"].startswith("Do not cut")
    assert contest["paste"] == []


def test_pieces_are_ranked_with_the_other_settings():
    flags = f"--chain all-gather:64M+{gemm(4096)} --max-ctas 2,8"
    found = answer(flags, BOX + ",call_us=50,beside_sms=1.6")
    (contest,) = found["contests"]
    assert contest["pick"].endswith("/pieces:4/max-ctas:8")
    assert "export NCCL_MAX_CTAS=8" in contest["paste"]
    assert "only an estimate" in found["estimate"]
    assert "num_sm" not in json.dumps(found)


def test_a_sweep_of_shapes_names_the_size_from_which_it_pays():
    chains = ",".join(moe(tokens, tokens // 128) for tokens in (8192, 128, 2048, 512))
    found = answer(f"--chain {chains} --dtype bf16")
    (sentence,) = found["thresholds"]
    # Two pieces add 42 us of launches. They save 26 us of all-to-alls at 128 rows, and 73 at 512.
    assert "pays from 512 rows on, and does not at 128 rows" in sentence
    assert "dual-batch overlap" in sentence
    assert "dense, not grouped, and the tokens travel as bf16" in found["estimate"]


@pytest.mark.parametrize("imbalance", ["1", "1.5"])
@pytest.mark.parametrize("flags", ["", "--buffers symmetric --cta-policy zero", "--launch graph"])
def test_uneven_pieces_move_and_compute_right_data(imbalance, flags):
    result = gpu(f"-g 3 --chain {SMALL_MOE} --imbalance {imbalance} --rounds 1", flags)
    assert column(result, "status") == ["ok"] * 4


@pytest.mark.parametrize(("fault", "cause"), [("sum", "all-to-all left"), ("gemm", "gemm:")])
def test_wrong_data_in_an_uneven_chain_fails_it(fault, cause):
    flags = f"-g 3 --chain {SMALL_MOE} --imbalance 1.5 --pieces 2 --rounds 1"
    (case,) = rows(gpu(flags, scenario=f"rank=0,wrong={fault}", status=3))
    assert cause in case["reason"]


def test_a_chain_that_cannot_be_cut_evenly_keeps_its_work():
    flags = "--chain all-reduce:1000004+gemm:1001x4096x4096:bf16 --pieces 1,7"
    uncut, cut = measure(flags, "call_us=0,tflops=100,latency_us=0,link_gb_per_s=1")
    assert (cut["compute_us"], cut["comm_us"]) == (uncut["compute_us"], uncut["comm_us"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("all-gather:1M+gemm:7x8x8:fp32 --pieces 8", "7 rows on some ranks"),
        ("all-gather:64+gemm:64x8x8:fp32 --pieces 4", "less than 16 bytes"),
        ("all-reduce:1M+bn-bwd:2x8x1x1:nchw:fp32 --pieces 2", "more than one value per channel"),
    ],
)
def test_what_cannot_be_cut_is_skipped_with_the_cause(flags, cause):
    (case,) = measure(f"--chain {flags}")
    assert case["status"] == "skipped"
    assert cause in case["reason"]


def test_an_impossible_imbalance_beside_a_possible_one_is_skipped():
    even, uneven = measure(f"--chain {SMALL_MOE} --pieces 1 --imbalance 1,2")
    assert (even["status"], uneven["status"]) == ("ok", "skipped")
    assert "less than the number of ranks" in uneven["reason"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (f"--chain {SMALL_MOE} --size 4M", "--size: does not go with a chain"),
        (f"quick --chain {SMALL_MOE}", "does not go with a chain (--chain)"),
        ("--pieces 2", "--pieces: needs a chain"),
        (f"--chain all-gather:4M+{gemm(8)} --imbalance 1.5", "needs a chain with an all-to-all"),
        ("--release chain", "unknown release"),
        (f"--chain {gemm(8)}", "needs both a kernel and a collective"),
        (f"--chain all-gahter:4M+{gemm(8)}", "did you mean 'all-gather'"),
        (f"--chain all-gather+{gemm(8)}", "write COLLECTIVE:SIZE"),
        (f"--chain all-reduce:1001+{gemm(8)}", "not a whole number of fp32"),
        (f"--chain {SMALL_MOE} --imbalance 0.5", "not a number from 1"),
    ],
)
def test_bad_chains_are_refused(flags, cause):
    assert cause in said(bench("run --backend cuda -g 2 --dry-run", flags, status=2))


@python_ranks
def test_a_python_kernel_is_cut_only_if_it_says_how():
    kernels = f"py:{ROOT}/tests/programs/virtual_kernels.py"
    chains = ",".join(f"all-gather:64M+{kernels}:{name}" for name in ("in_pieces", "good"))
    uncut, cut, whole, refused = measure(f"--chain {chains} --pieces 1,4")
    assert_figures(cut, compute_us=800, overlap_us=collective_us(16 * MIB) + 800)
    assert_figures(uncut, compute_us=800)
    assert whole["status"] == "ok"
    assert "needs a parameter 'pieces'" in refused["reason"]


def test_one_gpu_sends_to_itself_and_gives_no_advice():
    cases = rows(gpu(f"-g 1 --chain {SMALL_MOE}+all-reduce:1K --pieces 1,2 --rounds 10"))
    assert [(case["status"], case["pick"]) for case in cases] == [("ok", "")] * 2
    assert all("loopback" in case["flags"] and not case["gain_over_serial"] for case in cases)


def verdicts_of(found):
    return {cause["cause"]: cause["verdict"] for cause in found["causes"]}


def test_explain_finds_the_cause_and_measures_remedies():
    flags = f"--chain all-gather:64M+{gemm(4096)} --pieces 4"
    found = answer(flags, "call_us=20,tflops=100,sm_share=0,beside_sms=1.6", command="explain")
    assert verdicts_of(found)["sm"] == "reproduces"
    assert verdicts_of(found)["memory"] == verdicts_of(found)["control"] == "no"
    assert "export NCCL_MAX_CTAS=8" in found["paste"]
    assert "pieces 1" in [remedy["remedy"] for remedy in found["remedies"]]


def test_explain_says_when_the_link_is_the_limit():
    for mib, is_limit in [(512, True), (8, False)]:
        flags = f"--chain {moe(1024, mib)} --pieces 2"
        found = answer(flags, BOX + ",beside_sms=1.3", command="explain")
        assert ("The link is the limit" in found["conclusion"]) == is_limit


def test_a_busy_expert_is_no_late_rank_but_a_slow_gpu_is():
    flags = f"--chain {moe(2048, 32)} --pieces 2 --imbalance"
    busy = answer(f"{flags} 1.5", ranks=4, command="explain")
    (late,) = (cause for cause in busy["causes"] if cause["cause"] == "late-rank")
    assert (late["verdict"], "busy" in late["detail"]) == ("no", True)
    slow = answer(f"{flags} 1.1", BOX + ",speed_spread=0.6", ranks=4, command="explain")
    assert "rank 3 is last" in slow["conclusion"]


@pytest.mark.parametrize(
    ("config", "copy_engines"),
    [("moe", [True, True]), ("tensor-parallel", [True, True, False, False])],
)
def test_each_shipped_config_ends_in_a_decision(config, copy_engines):
    found = answer(config, "call_us=5,tflops=600,link_gb_per_s=100,channels=32,beside_sms=1.5")
    assert {case["status"] for case in found["cases"]} == {"ok"}
    pastes = ["\n".join(contest["paste"]) for contest in found["contests"]]
    assert all("cut the tensors into" in paste for paste in pastes)
    # They are free here, but cannot sum.
    assert ["NCCL_CTA_POLICY=2" in paste for paste in pastes] == copy_engines


def test_a_config_of_chains_is_saved_and_compared():
    chain = f"all-gather:64M+{gemm(4096)}"
    Path("c.csv").write_text(f"chain,pieces,compute,calls\n{chain},4,,\n,,{gemm(512)},8\n")
    for folder, link in [("base", 100), ("slow", 50)]:
        measure(f"c.csv -o {folder} --timeline {folder}.json", f"{BOX},link_gb_per_s={link}")
    changes = rows(bench("compare base slow --format csv", status=1))
    assert {row["verdict"] for row in changes if row["case"] == f"{chain}/pieces:4"} >= {"slower"}
    assert "Cutting pays" in bench("report base").stdout
    assert f"{gemm(4096)}, piece 4" in Path("base.json").read_text()
