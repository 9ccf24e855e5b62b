"""`trace` on made-up profiles: the summary, arrivals, --kernels and --export-model."""

import json
from pathlib import Path

import pytest
from made_traces import ENGINE, NCCL, Profile, contended, nsight, overlapping, training, write
from saved_runs import HOSTILE

from harness import bench, column, rows


def trace(*arguments, **options):
    return bench("trace --format csv", *arguments, **options)


def prose(*arguments):
    return " ".join(bench("trace", *arguments).stdout.split())


def figures(row, names):
    return [float(row[name]) for name in names.split()]


def test_time_is_divided_by_unions():
    [row] = rows(trace(overlapping(rank=1).write()))
    assert figures(row, "rank device kernels nccl_kernels") == [1, 0, 5, 2]
    assert figures(row, "comm_us compute_us both_us overlap_pct") == [140, 200, 40, 28.57]
    assert figures(row, "pure_compute_us pure_comm_us copy_us idle_us") == [160, 100, 20, 80]
    assert figures(row, "span_us exposed_comm_pct max_gain_us") == [400, 25, 100]


def test_the_gain_is_limited_by_the_compute_to_hide_behind():
    path = Profile().kernel(0, 10).nccl(10, 90).write()
    assert column(trace(path), "max_gain_us") == ["10.000"]
    assert "at most 10.0% of the time (10.0 us)" in prose(path)
    assert "must shrink" not in prose(path)  # one rank cannot tell how much of it is waiting
    for rank in range(2):
        Profile(rank).kernel(0, 10).nccl(10, 90).write(f"job/{rank}.json")
    assert "too little compute to hide the rest, so NCCL's own time must shrink" in prose("job")


def test_every_format_has_the_conclusion():
    path = overlapping().write()
    conclusion = "The largest loss is exposed communication: 25.0% of the time"
    assert conclusion in prose(path)
    assert conclusion in bench("trace --format markdown", path).stdout
    report = json.loads(bench("trace --format json", path).stdout)
    assert conclusion in report["conclusions"][0]
    assert report["devices"][0]["both_us"] == 40
    assert report["devices"][0]["rank"] is None


def test_without_nccl_no_overlap_is_claimed():
    path = Profile().kernel(0, 10).write()
    assert column(trace(path), "overlap_pct") == [""]
    assert "no NCCL kernel" in prose(path)
    assert "no NCCL kernel" in prose(path, "--kernels")


def ranks_with_clocks(offsets, late):
    for rank, offset in enumerate(offsets):
        profile = Profile(rank, len(offsets), origin=offset)
        for step in range(4):
            wait = 0 if rank == late else 300
            profile.nccl(5000 * step + 300 - wait, 100 + wait).kernel(5000 * step + 400, 100)
        profile.write(f"job/worker{len(offsets) - rank}.json.gz")


def test_the_late_rank_is_found_whatever_the_clocks_say():
    ranks_with_clocks([0, 7_000_000, 900], late=1)
    write("job/notes.txt", "not a trace")
    result = trace("job")
    assert column(result, "rank") == ["0", "1", "2"]
    assert column(result, "arrived_last") == ["0", "4", "0"]
    assert column(result, "waited_us") == ["1200.000", "0.000", "1200.000"]
    assert "as not traces: notes.txt" in result.stderr
    assert "Look first at rank 1" in prose("job")


def test_arrivals_keep_to_process_groups():
    for rank, (group, length) in enumerate([("a", 500), ("a", 500), ("b", 100), ("b", 100)]):
        Profile(rank, 4).nccl(1000 - length, length, group).write(f"job/{rank}.json")
    assert column(trace("job"), "waited_us") == ["0.000"] * 4


def test_unrelated_traces_blame_no_rank():
    for rank, period in enumerate([1000, 3700]):
        profile = Profile(rank)
        for step in range(9):
            profile.nccl(period * step, 50 + 100 * rank)
        profile.write(f"job/{rank}.json")
    result = trace("job")
    assert column(result, "arrived_last") == ["", ""]
    assert "No search was made for a slow rank" in result.stderr


def test_two_traces_of_one_rank_are_not_compared():
    ranks_with_clocks([0, 0], late=1)
    overlapping(rank=0).write("job/again.json")
    assert "a rank has several traces" in trace("job").stderr


def test_nsight_keeps_processes_apart_that_all_say_device_0():
    kernels = [(0, 4000, 0, 71, NCCL), (1000, 2000, 0, 71, "gemm"), (3000, 4000, 0, 72, NCCL)]
    result = trace(nsight("any-name", kernels))
    assert column(result, "pid") == ["71", "72"]
    assert column(result, "both_us") == ["1.000", "0.000"]
    assert column(result, "arrived_last") == ["0", "1"]


SMALL_ALONE_LARGE_BESIDE = [([4], 5, False)] * 12 + [([4096], 185, True)] * 12


def test_kernels_of_different_shapes_are_not_compared():
    launches = SMALL_ALONE_LARGE_BESIDE + [([64], 20, False)] * 10 + [([64], 50, True)] * 11
    result = trace(contended(launches).write(), "--kernels")
    [row] = rows(result)
    assert figures(row, "alone_count overlapped_count slowdown lost_us") == [10, 11, 2.5, 330]
    assert figures(row, "slowdown_lo slowdown_hi") == pytest.approx(
        [49.5 / 20.5, 50.5 / 19.5], 1e-3
    )
    assert (row["operator"], row["input_dims"]) == ("aten::mul", "[[64]]")
    assert (row["shapes_matched"], row["verdict"]) == ("true", "slower")
    assert "never ran alone" in result.stderr


def test_without_shapes_a_slowdown_is_set_apart():
    path = contended(SMALL_ALONE_LARGE_BESIDE, shapes=False).write()
    [row] = rows(trace(path, "--kernels"))
    assert (row["shapes_matched"], row["verdict"]) == ("false", "inconclusive")
    details = prose(path, "--kernels --verbose")
    assert details.index("Without shapes") < details.index("37")
    text = prose(path, "--kernels")
    assert "cannot show what NCCL slows" in text
    assert "37" not in text
    assert "record_shapes=True" in text


def test_few_samples_rank_below_sound_ones_that_lost_less():
    launches = [([1], 10, False), ([1], 800, True)] + [([2], 10, False), ([2], 20, True)] * 10
    launches += [([3], 10, False), ([3], 30, True)] * 10
    result = trace(contended(launches).write(), "--kernels")
    assert column(result, "input_dims") == ["[[3]]", "[[2]]", "[[1]]"]
    assert column(result, "evidence") == ["sound", "sound", "few-samples"]


def test_one_tick_of_a_coarse_clock_is_no_slowdown():
    path = contended([([1], 2, False), ([1], 3, True)] * 20).write()
    assert column(trace(path, "--kernels"), "verdict") == ["inconclusive"]


def test_kernels_that_graze_nccl_or_predate_the_profile_do_not_count():
    profile = contended([([1], 10, False), ([1], 20, True)])
    profile.op("aten::mul", 5000, 10, dims=[[1]]).launch(5001, 5100, 100, "mul").nccl(5151, 100)
    profile.kernel(7000, 5, "mul").kernel(8000, 200, "mul").nccl(8000, 200)
    result = trace(profile.write(), "--kernels")
    assert [figures(row, "alone_count overlapped_count") for row in rows(result)] == [[1, 1]]
    assert "before the profile began: 2 kernels" in result.stderr


def test_a_graph_does_not_lend_its_shapes_to_its_kernels():
    text = contended(SMALL_ALONE_LARGE_BESIDE).text().replace("cudaLaunchKernel", "cudaGraphLaunch")
    assert column(trace(write("graph.json", text), "--kernels"), "shapes_matched") == ["false"]


def test_launches_with_another_thread_number_find_their_operator():
    profile = contended([([1], 10, False), ([1], 20, True)])
    for event in profile.events:
        event["tid"] = -19360192 if event["cat"] == "cuda_runtime" else event["tid"]
        event["args"]["External id"] = 900 + event["ts"] // 1000
    assert column(trace(profile.write(), "--kernels"), "operator") == ["aten::mul"]


def test_nsight_takes_shapes_from_nvtx():
    kernels = [(0, 100, 0, 1, "mul"), (1000, 1300, 0, 1, "mul"), (1400, 1900, 0, 1, "mul")]
    sizes = ["[[4], []]", "[[4], []]", "[[999], []]"]
    ranges = [f"aten::mul, seq = 1, op_id = 2, sizes = {s}, input_op_ids = [(0,0)]" for s in sizes]
    [row] = rows(
        trace(nsight("a.sqlite", [*kernels, (900, 2000, 0, 1, NCCL)], ranges), "--kernels")
    )
    assert (row["slowdown"], row["input_dims"]) == ("3.000", "[[4], []]")


def test_names_stay_text():
    text = contended([([1], 10, False), ([1], 20, True)]).text()
    path = write("t.json", text.replace('"mul"', json.dumps(HOSTILE + "\x1b[2J")))
    assert column(trace(path, "--kernels"), "kernel") == ["'" + HOSTILE + "?[2J"]
    assert "</script>" not in bench("trace --kernels --format markdown", path).stdout
    report = json.loads(bench("trace --kernels --format json", path).stdout)
    assert report["kernels"][0]["shapes_matched"] is True


def exported(profile):
    result = bench("trace --export-model model.csv", profile.write())
    layers = rows(Path("model.csv"))
    return [figures(row, "grad_bytes time_us forward_us") for row in layers], result.stdout


def test_the_model_has_gpu_time_without_nccl_or_the_optimizer():
    layers, text = exported(training())
    assert layers == [[40, 30, 5], [80, 40, 6]]
    assert column(Path("model.csv"), "name") == ["0:MmBackward0:10", "1:MmBackward0:10x4"]
    assert "3 passes" in text
    assert column(bench("buckets --model model.csv --format csv"), "bytes") == ["120"]


def test_passes_are_told_apart_without_steps_even_where_layers_repeat():
    profile = training(gradients=[([8], "float")] * 4)
    profile.events = [event for event in profile.events if event["cat"] != "user_annotation"]
    assert [layer[:2] for layer in exported(profile)[0]] == [[32, 30], [32, 40], [32, 50], [32, 60]]


def test_a_pass_cut_by_the_start_of_the_profile_is_left_out():
    profile = training()
    profile.op("torch::autograd::AccumulateGrad", -50, 5, ENGINE, dims=[[7]], types=["float"])
    layers, text = exported(profile)
    assert len(layers) == 2
    assert "1 of 4 backward passes" in text


def test_scalar_gradients_count_and_undefined_ones_do_not():
    layers, text = exported(training(gradients=[([], "double"), ([], ""), ([3], "float")]))
    assert [layer[:2] for layer in layers] == [[8, 30], [12, 90]]
    assert "1 undefined gradient" in text


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        (training(shapes=False), "record_shapes=True"),
        (training(gradients=[([2], "c10::quint4x2")]), "quint4x2"),
        (training(gradients=[([2**40, 2**40], "float")]), "size of a gradient"),
        (training().kernel(0, 1, device=1), "several GPUs"),
        (overlapping(), "no gradients"),
    ],
)
def test_a_model_is_not_made_up(profile, cause):
    assert cause in bench("trace --export-model m.csv", profile.write(), status=2).stderr
    assert not Path("m.csv").exists()


def test_no_model_is_replaced_but_by_the_same():
    path = training().write()
    own = write("own.csv", "name,grad_bytes,compute\nfc,4,\n")
    Path("link.csv").symlink_to("nowhere")
    for target in [path, own, Path("link.csv"), Path("no/folder.csv"), Path(".")]:
        assert "--export-model" in bench("trace --export-model", target, path, status=2).stderr
    assert path.read_text() == training().text()
    assert own.read_text().endswith("fc,4,\n")
    bench("trace --export-model m.csv", path)
    header, first, *rest = Path("m.csv").read_text().splitlines(keepends=True)
    edited = write("edited.csv", "".join([header, "my." + first, *rest]))
    assert "remove it" in bench("trace --export-model", edited, path, status=2).stderr
    assert "my." in edited.read_text()
    assert trace("--export-model m.csv", path).stdout == Path("m.csv").read_text()
    assert json.loads(bench("trace --format json --export-model m.csv", path).stdout)["passes"] == 3
