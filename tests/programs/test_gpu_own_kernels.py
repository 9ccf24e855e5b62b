"""Users' kernels on the virtual GPU, where one takes 100 us."""

import shutil
from pathlib import Path

import pytest
from planted import assert_figures, measure

from harness import GEMM, ROOT, build_example_plugins, gpu, rows, said

KERNELS = f"py:{ROOT}/tests/programs/virtual_kernels.py"
WORK = "--size 64M --total 256M --calls 16 --release at-once --compute"


def refusal(function, scenario=""):
    arguments = f"-g 2 --size 1K --total 4K --compute {KERNELS}:{function}"
    return said(gpu(arguments, scenario=scenario, status=3))


def test_a_python_kernel_is_timed_like_a_built_in_one():
    scenario = "beside_collective=1.5,speed_spread=0.1,late_us=300,rank=1"
    own, built_in = measure(f"{WORK} {KERNELS}:good,{GEMM}", scenario)
    figures = {name: float(built_in[name]) for name in ("compute_us", "overlap_us")}
    assert_figures(own, compute_slowdown=1.5, **figures)
    assert ("unchecked" in own["flags"], "unchecked" in built_in["flags"]) == (True, False)


def test_a_call_of_many_kernels_does_not_fill_the_queue_behind_the_gate():
    (case,) = measure(f"{WORK} {KERNELS}:good:kernels=200", rounds=1)
    assert_figures(case, compute_us=16 * 200 * 100)


def test_a_call_that_fills_the_queue_is_not_accused_of_waiting():
    call = f"--collective none --calls 1 --launch live --compute {KERNELS}:good:kernels=1500"
    (case,) = measure(call, ranks=1, rounds=1)
    assert "too many kernels to tell" in case["notes"]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("waits", "it waits for the GPU"),
        ("waits:on=stream", "it waits for the GPU"),
        ("idle", "it puts no work on the stream"),
        ("beside:own=0", "2 of its 2 kernels ran outside the stream"),
        ("beside", "2 of its 3 kernels ran outside the stream"),
        ("beside:joins=true", "2 of its 3 kernels ran outside the stream"),
        ("beside:forks=true", "1 of its 3 kernels ran outside the stream"),
    ],
)
def test_a_call_that_events_would_mistime_ends_the_run(function, cause):
    assert f"cannot be timed: {cause}" in refusal(function)


def test_a_side_stream_that_forks_and_joins_is_timed():
    (case,) = measure(f"{WORK} {KERNELS}:beside:forks=true:joins=true", rounds=1)
    assert_figures(case, compute_us=16 * 200)


def test_without_cupti_a_foreign_stream_is_caught_or_doubted():
    no_cupti = "fail=cuptiActivityRegisterCallbacks"
    assert "it puts no work on the stream" in refusal("beside:own=0", no_cupti)
    (case,) = measure(f"{WORK} {KERNELS}:beside:joins=true", no_cupti, rounds=1)
    assert "other streams goes unseen" in case["notes"]


def test_a_captured_call_leaves_python_out_of_the_timing():
    shutil.copy(ROOT / "tests/programs/stand_in_torch.py", "torch.py")
    Path("mine.py").write_text("from torch import layer\n")
    kernels = "py:mine.py:layer,py:mine.py:layer:capturable=false"
    captured, eager = measure(f"{WORK} {kernels} --launch live", "enqueue_us=200", rounds=1)
    assert float(captured["compute_us"]) < 1.05 * 16 * 1000
    assert float(eager["compute_us"]) > 16 * 2000
    assert "no CUDA graph: operation not permitted" in eager["notes"]
    assert "no CUDA graph" not in captured["notes"]


def test_a_failed_capture_harms_no_graph_before_or_after_it():
    shutil.copy(ROOT / "tests/programs/stand_in_torch.py", "torch.py")
    Path("mine.py").write_text("from torch import layer\n")
    good, bad = "py:mine.py:layer", "py:mine.py:layer:capturable=false"
    both, later = measure(f"--collective send-recv {WORK} {good}+{bad},{good}", ranks=1, rounds=1)
    assert (both["status"], later["status"]) == ("ok", "ok")
    assert "no CUDA graph: operation not permitted" in both["notes"]
    assert "no CUDA graph" not in later["notes"]


def test_a_python_call_is_kept_out_of_a_graph_of_the_whole_run():
    cases = measure(f"{WORK} {KERNELS}:good --launch gated,graph", rounds=1)
    assert [case["status"] for case in cases] == ["ok", "skipped"]


def test_explain_and_tune_take_one():
    case = f"-g 2 --check off {WORK} {KERNELS}:good"
    causes = rows(gpu(case, command="explain", scenario="data=0,sm_share=0,beside_memory=1.5"))
    assert [row["cause"] for row in causes if row["verdict"] == "reproduces"] == ["memory"]
    Path("m.csv").write_text(f"name,grad_bytes,compute\na,4096,{KERNELS}:good:kernels=3+{GEMM}\n")
    gpu("-g 2 --model m.csv --bucket default --rounds 1 -o out", command="tune")
    assert rows(Path("out/summary.csv"))[0]["compute_us"] == "400.000"


def test_the_example_plugin_runs_gated_and_in_a_graph_and_is_checked():
    library = build_example_plugins(Path("plugin")) / "libtriad-cuda.so"
    if not library.exists():
        pytest.skip("nvcc is not on PATH")
    for case in measure(f"{WORK} plugin:{library}:1000 --launch gated,graph", rounds=1):
        assert_figures(case, compute_us=1600)
        assert "unchecked" not in case["flags"]
    # The virtual GPU does not run its code, so its check must object.
    wrong = gpu(f"-g 1 --collective none --compute plugin:{library}:1000", status=3)
    assert "a is not b + 3c" in wrong.stderr
