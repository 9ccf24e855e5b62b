"""Each knob has the effect that the virtual GPU's model gives it, or says that it had none."""

import json
from pathlib import Path

import pytest

from harness import GEMM, MPIEXEC, NHWC, PROGRAM, bench, column, execute, gpu, rows, virtual

MESSAGE_US = 10 + 2**24 / 100_000


def measure(arguments, scenario="", compute=GEMM, **options):
    case = f"-g 2 --check off --rounds 1 --compute {compute} --size 16M --total 64M --calls 16"
    return rows(gpu(case, arguments, scenario="data=0," + scenario, **options))


def figures(cases, name):
    return pytest.approx([float(case[name]) for case in cases], rel=0.005, abs=0.01)


def test_max_ctas_stands_beside_what_was_observed():
    cases = measure("--max-ctas auto,4,32")
    assert figures(cases, "observed_ctas") == [16, 4, 16]
    assert figures(cases[:2], "comm_us") == [4 * MESSAGE_US, 4 * (2 * MESSAGE_US - 10)]
    (forced,) = measure("--max-ctas 4 -o out", env={"NCCL_MAX_CTAS": "12"})
    assert "NCCL_MAX_CTAS=12 overrides" in forced["notes"]
    assert "12 blocks (despite max-ctas 4)" in bench("report out").stdout


def test_a_carve_out_that_did_nothing_is_reported():
    assert figures(measure("--sm-carveout 0,16"), "observed_blocks") == [132, 116]
    measure("--sm-carveout 16 -o out", "unsupported=carve-out")
    assert "did not limit the grid" in bench("report out").stdout
    assert "only GEMM" in measure("--sm-carveout 16", compute=NHWC)[0]["notes"]
    assert measure("--sm-carveout 132")[0]["status"] == "skipped"


def test_spatial_mode_is_not_cooperative_and_does_not_stall():
    cases = measure("--bn-mode persistent,spatial", compute=NHWC)[:2]
    assert [case["observed_launch"] for case in cases] == ["cooperative", "regular"]
    assert figures(cases, "stall_us") == [MESSAGE_US, 0]
    assert {case["overlap_clock_mhz"] + case["throttle"] for case in cases} == {"1980.000"}


def test_an_offset_delays_the_other_lane_and_is_not_lost_time():
    cases = measure("--release at-once --order comm-first:1ms,compute-first:2ms")[:2]
    assert figures(cases, "overlap_us") == [1000 + 1600, 2000 + 4 * MESSAGE_US]
    assert figures(cases, "compute_lost_us") == [0, 0]


def test_skew_is_in_the_serial_and_overlap_arms_only():
    cases = measure("--skew none,1ms")
    assert figures(cases, "overlap_us") == [1600 + MESSAGE_US, 2600 + MESSAGE_US]
    assert figures(cases, "compute_us") == [1600, 1600]
    assert float(cases[1]["serial_us"]) - float(cases[0]["serial_us"]) == pytest.approx(1000, abs=1)


def test_live_launching_needs_no_gate():
    assert measure("--launch live", "gate_timeouts=1000")[0]["status"] == "ok"


def test_the_memory_load_reports_its_rate_with_either_victim():
    cases = measure(
        "--collective none --load memory:300,memory:max:4", "beside_memory=1.5,sm_share=0"
    )
    assert figures(cases, "load_achieved") == [300, 400]
    assert figures(cases, "compute_slowdown") == [1.5, 1.5]
    assert figures(measure("--load memory:300", compute="none"), "comm_slowdown") == [1]


def test_each_value_of_a_variable_gets_fresh_ranks():
    cases = measure(
        "--env NCCL_P2P_DISABLE=unset,1 --env NCCL_PROTO=LL -o out", env={"NCCL_PROTO": "Simple"}
    )
    assert [(case["env"], case["observed_transport"]) for case in cases] == [
        ("NCCL_P2P_DISABLE=unset;NCCL_PROTO=LL", "P2P"),
        ("NCCL_P2P_DISABLE=1;NCCL_PROTO=LL", "SHM"),
    ]
    assert (
        json.loads(Path("out/manifest.json").read_text())["machine"][0]["environment"]["NCCL_PROTO"]
        == "Simple"
    )


def test_variables_that_cannot_be_swept():
    assert "cannot be swept" in gpu("--env HF_TOKEN=a", status=2).stderr
    assert "unset CUDA_LAUNCH_BLOCKING" in gpu("--env CUDA_LAUNCH_BLOCKING=1", status=2).stderr
    launched = execute(
        MPIEXEC,
        "-n",
        "2",
        PROGRAM,
        "run",
        "--backend=cuda",
        "--env=NCCL_ALGO=Ring,Tree",
        env=virtual(),
        status=2,
    )
    assert "Launch once for each value" in launched.stderr


def test_the_staged_path_sums_exactly_and_times_each_stage():
    (case,) = rows(
        gpu(f"-g 3 --rounds 1 --compute {GEMM} --size 1000000 --total 2000000 --path staged")
    )
    assert [
        figures([case], f"{stage}_us") for stage in ("to_host", "reduce", "to_device", "comm")
    ] == [[80], [20], [80], [180]]
    assert "fp32" in measure("--path staged --dtype fp16")[0]["reason"]


def test_convolution_and_update_match_their_references():
    kernels = [
        f"conv-bwd:2x4x9x7:6x{taps}:{layout}"
        for taps in ("3x3:2", "1x2:1")
        for layout in ("nhwc:fp16", "nchw:fp32")
    ]
    sweep = "-g 1 --collective none --calls 2 --rounds 1 --compute"
    assert column(gpu(sweep, ",".join([*kernels, "update:1003"])), "status") == ["ok"] * 5
    for wrong, kernel in (("dx", kernels[1]), ("dw", kernels[1]), ("element", "update:1003")):
        assert "wrong data" in gpu(sweep, kernel, scenario=f"wrong={wrong}", status=3).stderr
    refused = gpu(
        sweep, kernels[0], scenario="unsupported=cudnnGetConvolutionBackwardDataAlgorithm_v7"
    )
    assert column(refused, "status") == ["skipped"]


def test_the_timeline_has_a_track_for_each_rank_and_stream():
    measure("--load pcie:both --timeline trace.json -o out")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    tracks = {
        event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"
    }
    assert sorted(tracks.values()) == sorted(2 * ["case", "compute", "comm", "load", "second load"])
    for track, name in tracks.items():
        slices = [event for event in events if event["ph"] == "X" and event["tid"] == track]
        assert all(
            one["ts"] + one["dur"] <= other["ts"]
            for one, other in zip(slices, slices[1:], strict=False)
        )
        if name == "comm":
            assert [event["dur"] for event in slices] == pytest.approx([MESSAGE_US] * 4, abs=0.2)
    bench("report out --timeline again.json")
    assert Path("again.json").read_text() == Path("trace.json").read_text()
    assert "not a timeline" in bench("report out --timeline out/manifest.json", status=2).stderr
