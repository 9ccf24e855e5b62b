"""The host back end through the real binary. No assertion depends on a time."""

import json
import os
from pathlib import Path

import pytest

from harness import GEMM, MPIEXEC, PROGRAM, bench, column, execute, host, rows, said

SMALL = f"--compute {GEMM} --size 1K,3K --total 8K --calls 4 --rounds 2"
COLLECTIVES = "all-reduce,all-gather,reduce-scatter,all-to-all"


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_every_collective_is_exact(ranks):
    cases = rows(host(SMALL, f"-g {ranks} --collective {COLLECTIVES} --progress spin,sleep"))
    assert [case["status"] for case in cases] == ["ok"] * 16
    for case in cases:
        assert (case["backend"], case["ranks"], case["check"]) == ("host", str(ranks), "on")
        factor = (ranks - 1) / ranks * (2 if case["collective"] == "all-reduce" else 1)
        assert float(case["busbw_gb_per_s"]) == pytest.approx(
            factor * float(case["algbw_gb_per_s"]), abs=2e-6
        )


@pytest.mark.parametrize("ranks", [2, 5])
def test_a_sleeping_all_reduce_is_exact_from_one_element_to_many_slices(ranks):
    flags = f"--compute none -g {ranks} --progress sleep --in-place off,on --rounds 1"
    for size in (4, 245_764, 6_000_004):
        cases = rows(host(flags, f"--size {size} --total {2 * size}"))
        assert [(case["status"], case["check"]) for case in cases] == [("ok", "on")] * 2


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_send_recv_is_exact_and_has_a_bandwidth_only_between_ranks(ranks):
    cases = rows(host(SMALL, f"-g {ranks} --collective send-recv --progress spin,sleep"))
    assert [case["status"] for case in cases] == ["ok"] * 4
    for case in cases:
        assert case["busbw_gb_per_s"] == case["algbw_gb_per_s"]
        assert ("loopback" in case["flags"]) == (case["busbw_gb_per_s"] == "") == (ranks == 1)


def test_kernels_match_the_reference_or_are_skipped_visibly():
    kernels = [
        kernel
        for dtype in ("fp32", "bf16", "fp16")
        for kernel in (
            f"gemm:33x65x129:{dtype}",
            *(
                f"bn-bwd:3x20x7x9:{layout}:{dtype}{relu}"
                for layout in ("nhwc", "nchw")
                for relu in ("", ":relu")
            ),
        )
    ]
    cases = rows(host("-g 1 --collective none --calls 2 --rounds 1 --compute", ",".join(kernels)))
    assert [case["compute"] for case in cases] == kernels
    for case in cases:
        lacking = "fp32" not in case["compute"] and "for this CPU" in case["reason"]
        assert case["status"] == ("skipped" if lacking else "ok")


def test_what_the_host_cannot_do_is_a_visible_skip():
    cases = rows(host(SMALL, "--size 1K --dtype fp32,fp16 --load none,sm:4,pcie:both,cpu:2"))
    reasons = {(case["dtype"], case["load"]): case["reason"] for case in cases}
    assert reasons["fp32", "none"] == reasons["fp32", "cpu:2"] == ""
    assert reasons["fp32", "sm:4"] == "the sm load needs a GPU"
    assert reasons["fp32", "pcie:both"] == "the pcie load needs a GPU"
    assert reasons["fp16", "none"] == "MPI has no fp16 sum on the CPU"
    loaded = next(case for case in cases if case["load"] == "cpu:2" and case["status"] == "ok")
    assert (loaded["load_unit"], loaded["coverage"]) == ("cores", "1.0000")
    assert loaded["load_achieved"] != ""


def test_one_rank_needs_no_launcher_and_skips_collectives():
    result = host(
        SMALL, "-g 1 --collective all-reduce,none", env={"OVERLAP_BENCH_MPIEXEC": "/none"}
    )
    assert column(result, "status") == ["skipped", "skipped", "ok", "ok"]
    assert "one-rank collective launches no kernel" in rows(result)[0]["reason"]
    control = rows(result)[2]
    assert control["compute_slowdown"] != ""
    assert control["comm_us"] == control["hidden"] == control["comm_slowdown"] == ""


def test_a_missing_launcher_is_named():
    assert (
        "cannot start /none" in host(SMALL, env={"OVERLAP_BENCH_MPIEXEC": "/none"}, status=3).stderr
    )


def test_under_mpirun_one_rank_prints():
    result = execute(
        MPIEXEC, "-n", "2", PROGRAM, "run", "--backend=host", "--format=csv", *SMALL.split()
    )
    assert column(result, "ranks") == ["2", "2"]


def test_a_long_report_does_not_pass_through_the_launcher():
    launcher = Path("drops-output")
    launcher.write_text(f'#!/bin/sh\nexec "{MPIEXEC}" "$@" >/dev/null\n')
    launcher.chmod(0o755)
    result = host(SMALL, "-o out", env={"OVERLAP_BENCH_MPIEXEC": "./drops-output"})
    assert result.stdout == Path("out/summary.csv").read_text()


def test_ranks_get_disjoint_cores_or_are_flagged():
    result = host(SMALL, "-o out")
    first, second = (
        rank["cpu"] for rank in json.loads(Path("out/manifest.json").read_text())["machine"]
    )
    shared = bool(set(first["cpus"]) & set(second["cpus"]))
    assert ("oversubscribed" in column(result, "flags")[0]) == shared
    assert not shared or first["cpus"] == sorted(os.sched_getaffinity(0))

    one_cpu = str(min(os.sched_getaffinity(0)))
    result = execute(
        "taskset", "-c", one_cpu, PROGRAM, "run", "--backend=host", "--format=csv", *SMALL.split()
    )
    assert all("oversubscribed" in flags for flags in column(result, "flags"))


def test_one_pilot_serves_a_kernel_and_adaptive_runs_have_ten_rounds():
    cases = rows(
        host(
            "--compute gemm:128x128x128:fp32 --size 4K --release paced,at-once --budget 1ms -o out"
        )
    )
    (calls,) = json.loads(Path("out/manifest.json").read_text())["pilot_calls"].values()
    assert calls.bit_count() == 1
    assert [(case["calls"], case["rounds"]) for case in cases] == [(str(calls), "10")] * 2
    for case in cases:
        assert float(case["speedup_lo"]) <= float(case["speedup"]) <= float(case["speedup_hi"])


def test_settings_without_effect_are_reported():
    result = host(SMALL, "--collective none --dtype fp16", env={"OMP_NUM_THREADS": "7"})
    assert "dtype fp16 had no effect" in column(result, "notes")[0]
    assert "OMP_NUM_THREADS=7 has no effect" in result.stderr


def test_what_libraries_print_stays_out_of_the_results():
    result = host(SMALL, env={"ONEDNN_VERBOSE": "1"})
    assert column(result, "status") == ["ok", "ok"]
    assert "_verbose," in result.stderr


def test_piped_output_is_plain_and_concludes():
    result = bench("run --backend host", SMALL)
    assert result.stdout.startswith("host back end, 2 ranks")
    assert "These are CPU figures." in said(result)
    assert not any(code in result.stdout + result.stderr for code in "\033\r")
    document = json.loads(bench("run --backend host --format json", SMALL).stdout)
    assert [case["size_bytes"] for case in document["cases"]] == [1024, 3072]
    assert "overlap" in document["conclusions"][0]["text"]


def test_doctor_checks_the_host():
    checks = {row["check"]: row for row in rows(bench("doctor --backend host --format csv"))}
    assert list(checks) == [
        "versions",
        "cpu-binding",
        "numa",
        "environment",
        "all-reduce",
        "noise",
        "time-stamps",
    ]
    assert checks["all-reduce"]["status"] == "ok"
    assert "onednn" in checks["versions"]["detail"]
