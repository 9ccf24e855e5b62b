"""Jobs and files of today, after public reports. Each kind of fault is tried in several formats."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from made_traces import NCCL, NSYS_CSV, Profile, contended, message, nsight, write, xla_text
from test_trace import figures, prose, trace

from harness import PROGRAM, ROOT, bench, column, execute, rows, said

SAMPLES = ROOT / "tests/samples/traces"
SEND_RECV = "ncclDevKernel_SendRecv"


def report(*arguments):
    return json.loads(bench("trace --format json", *arguments).stdout)


def losses(*arguments):
    return {loss["cause"]: loss["time_us"] for loss in report(*arguments)["losses"]}


def in_format(form, kernels):
    """One GPU's kernels, each as its stream, start, length and name."""
    if form == "pytorch":
        profile = Profile()
        for number, kernel in enumerate(kernels):
            profile.on(*kernel, correlation=number % 20)
        return profile.write()
    if form == "csv":
        lines = [
            f"{1000 * start},{1000 * length},{number % 20},{stream},{name}\n"
            for number, (stream, start, length, name) in enumerate(kernels)
        ]
        return write("t.csv", "Start (ns),Duration (ns),CorrId,Strm,Name\n" + "".join(lines))
    if form == "sqlite":
        path = nsight("t.sqlite", [(1000 * t, 1000 * (t + n), 0, 1, k) for _, t, n, k in kernels])
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD streamId")
            db.executemany(
                "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET streamId = ?, correlationId = ? "
                "WHERE demangledName = ?",
                [(kernel[0], number % 20, number) for number, kernel in enumerate(kernels)],
            )
        return path
    events = json.loads(xla_text())["traceEvents"][:4]
    for number, (stream, start, length, name) in enumerate(kernels):
        events.append({"ph": "X", "pid": 3, "tid": stream, "ts": start, "dur": length})
        events[-1] |= {"name": name, "args": {"correlation_id": number % 20}}
    return write("t.trace.json", json.dumps({"traceEvents": events}))


each_format = pytest.mark.parametrize("form", ["pytorch", "csv", "sqlite", "xla"])


def test_a_gpu_that_is_read_twice_counts_once():
    folder = SAMPLES / "csv-beside-sqlite"
    result = trace(folder)
    assert column(result, "arrived_last") == ["0", "4"]
    assert figures(rows(result)[1], "held_up_us pid") == [800, 701]
    assert column(result, "slow") == ["", "yes"]
    assert "count once" in result.stderr
    shutil.copytree(SAMPLES / "uneven-all-to-all", "job")
    write("job/rank2.json.gz", Path("job/rank2.json").read_bytes())
    assert column(trace("job"), "slow") == ["", "", "yes", ""]


def test_communication_on_the_host_is_not_blamed_on_input():
    [row] = rows(trace(SAMPLES / "gloo.json"))
    assert figures(row, "span_us pure_comm_us idle_us") == [100_000, 76_000, 0]
    text = prose(SAMPLES / "gloo.json")
    assert "Gloo runs with no compute beside it for 76.0%" in text
    assert "idle for" not in text
    assert "try the nccl back end" in text


@pytest.mark.parametrize("table", ["NVTX_EVENTS", "MPI_COLLECTIVES_EVENTS"])
def test_nsight_has_communication_on_the_host_too(table):
    path = nsight("a.sqlite", [(0, 1000, 0, 7, "gemm"), (9000, 10_000, 0, 7, "gemm")])
    name = "gloo:all_reduce, op_id = 1" if table == "NVTX_EVENTS" else "MPI_Allreduce"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} (start, end, globalTid, text, textId)")
        db.execute("INSERT INTO StringIds VALUES (9, ?)", (name,))
        db.execute(f"INSERT INTO {table} VALUES (1000, 8000, ?, NULL, 9)", (7 << 24 | 3,))
    assert figures(rows(trace(path))[0], "pure_comm_us idle_us") == [7, 1]
    assert column(trace(path, "--collectives"), "collective") == ["all-reduce"]
    # A CUDA-aware MPI sends straight from the GPU.
    assert ("the host's memory" in prose(path)) == (table == "NVTX_EVENTS")


def test_a_barrier_on_the_host_sends_no_tensor():
    path = Profile().on(7, 0, 100).op("gloo:barrier", 100, 800).on(7, 900, 100).write()
    assert column(trace(path), "pure_comm_us") == ["800.000"]
    assert "nccl back end" not in prose(path)


def test_an_uneven_all_to_all_is_one_row():
    folder = SAMPLES / "uneven-all-to-all"
    [row] = rows(trace(folder, "--collectives"))
    assert figures(row, "count_per_step exposed_us median_us gpus") == [1, 7500, 1000, 4]
    assert figures(row, "least_bytes most_bytes") == [20_000_000, 32_016_000]
    assert float(row["busbw_gb_per_s"]) == pytest.approx(18, abs=0.02)  # 15 and 24 at those two
    assert "7.50 ms in all, or 100.0%" in prose(folder, "--collectives")
    assert "routing" not in prose(folder)  # the late rank is not the one that receives most


def test_older_traces_show_uneven_sizes_only_by_their_change():
    profile = Profile(rank=0, world=4)
    for step in range(5):
        at = 1000 * step
        profile.op(f"ProfilerStep#{step}", at, 1000, cat="user_annotation")
        for start, elements in [(at + 10, 100 + step), (at + 500, 7)]:
            profile.op("nccl:all_to_all", start, 9, dims=[[elements]], types=["float"])
            profile.launch(start + 1, start + 20, elements, SEND_RECV)
    found = rows(trace(profile.write(), "--collectives"))
    assert [figures(row, "count least_bytes most_bytes") for row in found] == [
        [5, 400, 416],
        [5, 28, 28],
    ]


def test_the_most_exposed_collective_is_that_of_the_whole_job():
    for rank in range(4):
        profile = Profile(rank, 4).on(20, 0, 100, NCCL, **message("allreduce", 8))
        if rank == 0:
            profile.on(20, 200, 150, NCCL, **message("broadcast", 8))
        profile.write(f"job/{rank}.json")
    assert column(trace("job --collectives"), "collective") == ["all-reduce", "broadcast"]


def test_a_busy_expert_is_named_with_its_reason():
    for rank, load in enumerate([1, 1, 2, 1]):
        profile = Profile(rank, 4)
        for at in range(0, 40_000, 5000):
            sizes = message("all_to_allv", 1000, 1000 * load) | {"Process Group Name": "ep"}
            profile.on(20, at, 400 * load, SEND_RECV, **sizes).on(7, at + 400 * load, 1500 * load)
            back = at + 1900 * load
            profile.on(20, back, at + 3800 + 400 * load - back, SEND_RECV, **sizes)
        profile.write(f"job/{rank}.json")
    assert column(trace("job"), "waited_us") == ["15200.000"] * 2 + ["0.000", "15200.000"]
    assert "its all-to-alls are 2.00x as large, so look at the routing" in prose("job")


def without_metadata(folder):
    """As Nsight Systems shows the same job."""
    kernels = [
        (1000 * each["ts"], 1000 * (each["ts"] + each["dur"]), each["pid"], 1, each["name"])
        for path in folder.iterdir()
        for each in json.loads(path.read_text())["traceEvents"]
        if each["cat"] == "kernel"
    ]
    return nsight("job.sqlite", kernels)


@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_buffered_send_keeps_nobody_waiting(has_metadata):
    folder = SAMPLES / "buffered-send"
    path = folder if has_metadata else without_metadata(folder)
    assert losses(path)["waiting"] == 0
    assert column(trace(path), "slow") == ["", ""]


@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_pipeline_waits_for_its_slow_stage(has_metadata):
    folder = SAMPLES / "four-stages"
    path = folder if has_metadata else without_metadata(folder)
    result = trace(path)
    assert column(result, "arrived_last") == list("00000202")
    assert [figures(rows(result)[rank], "held_up_us") for rank in (5, 7)] == [[8000]] * 2
    assert [rank for rank, slow in enumerate(column(result, "slow")) if slow] == [5]
    assert sum(map(float, column(result, "comm_us"))) == 83_600
    assert 8 * losses(path)["waiting"] == 73_200
    assert report(path)["conclusions"][0].startswith("The largest loss is waiting for other stages")
    assert "must shrink" not in prose(path)


def test_one_stage_alone_is_not_told_to_shrink_its_waiting():
    text = prose(SAMPLES / "four-stages/rank7.json")
    assert "may be waiting" in text
    assert "must shrink" not in text


def test_the_sample_of_dependent_launches():
    [row] = rows(trace(SAMPLES / "early-launch.json"))
    assert figures(row, "overlap_pct pure_comm_us exposed_comm_pct") == [0, 200, 33.33]


@each_format
def test_a_dependent_launch_is_no_overlap(form):
    path = in_format(form, [(1, 10, 40, "gemm"), (1, 40, 30, NCCL), (1, 62, 48, "gemm")])
    assert figures(rows(trace(path))[0], "both_us pure_comm_us compute_us") == [0, 20, 80]


def test_the_sample_of_rocms_copies():
    [row] = rows(trace(SAMPLES / "rocm-copy-kernels.trace.json"))
    assert figures(row, "compute_us both_us pure_comm_us overlap_pct") == [200, 0, 500, 0]


@each_format
@pytest.mark.parametrize("name", ["__amd_rocclr_copyBuffer", "memcpy32_post"])
def test_a_copy_kernel_is_no_compute(form, name):
    path = in_format(form, [(1, 10, 40, "gemm"), (1, 50, 50, name), (2, 60, 90, NCCL)])
    assert figures(rows(trace(path))[0], "both_us pure_comm_us copy_us") == [0, 90, 10]


def test_an_older_nsight_export():
    result = trace(SAMPLES / "old-gpu-table.sqlite")
    assert [figures(row, "span_us comm_us compute_us arrived_last") for row in rows(result)] == [
        [4000, 1600, 2400, 0],
        [4000, 800, 3200, 4],
    ]
    assert column(result, "gpu") == ["A100-PCIE-40GB"] * 2


@pytest.mark.parametrize("command", ["trace", "report"])
def test_nccl_inspector_is_refused_under_its_own_name(command):
    refusal = bench(command, SAMPLES / "inspector.log", status=2).stderr
    assert "it is output of NCCL Inspector" in refusal
    assert "read it with" not in refusal


def test_the_sample_of_merged_ranks():
    assert "merges several processes" in trace(SAMPLES / "two-ranks-merged.json", status=2).stderr


@each_format
def test_ranks_whose_kernels_never_meet_show_by_their_launches(form):
    own = [(1, 10 + 1000 * i, 100, f"kernel{i}") for i in range(20)]
    both = own + [(stream, start + 400, *rest) for stream, start, *rest in own]
    assert "merges several processes" in trace(in_format(form, both), status=2).stderr


def test_a_graph_launches_many_kernels_at_once():
    graphs = [(1, 10 + 200 * i, 100, f"kernel{i // 20}") for i in range(60)]
    assert column(trace(in_format("csv", graphs)), "kernels") == ["60"]
    xla = json.loads(in_format("xla", graphs).read_text())
    launch = {"ph": "X", "pid": 701, "tid": 1, "ts": 1, "dur": 1, "name": "command_buffer"}
    xla["traceEvents"] += [launch | {"args": {"correlation_id": i}} for i in range(20)]
    assert column(trace(write("xla.json", json.dumps(xla))), "kernels") == ["60"]
    profile = Profile()
    for i in range(20):
        profile.launch(i, 100 + 100 * i, 10, call="cudaGraphLaunch")
        profile.kernel(150 + 100 * i, 10, correlation=i + 1)
    assert column(trace(profile.write()), "kernels") == ["40"]


def test_copies_can_be_the_largest_loss():
    profile = Profile().on(7, 0, 100).on(7, 100, 700, "Memcpy HtoD", "gpu_memcpy")
    assert next(iter(losses(profile.on(20, 800, 200, NCCL).write()).items())) == ("copies", 700)


def test_a_meeting_on_the_host_long_before_the_kernels_is_left_out():
    profile = Profile().op("gloo:barrier", 0, 50).on(7, 9000, 100)
    assert column(trace(profile.write()), "span_us") == ["100.000"]


def test_slowed_kernels_can_be_the_largest_loss():
    launches = [([64], 300, False)] * 10 + [([64], 850, True)] * 30
    assert list(losses(contended(launches).write()).items())[0] == ("slowed-kernels", 30 * 550)
    assert "kernels that run slower beside NCCL" in prose("trace.json")
    unknown = contended(launches, shapes=False).write()
    assert "slowed-kernels" not in losses(unknown)
    assert "could cost more than any other loss. This trace cannot show" in prose(unknown)


def test_a_piped_trace_is_not_said_to_lack_what_was_not_read():
    path = contended([([64], 300, False)] * 10 + [([64], 850, True)] * 30).write()
    piped = 'cat "$1" | "$0" trace /dev/stdin $2'
    text = said(execute("sh", "-c", piped, PROGRAM, path))
    assert "cannot show" not in text
    assert "To measure them, add --kernels" in text
    assert "NCCL slows 1 kernel" in said(execute("sh", "-c", piped, PROGRAM, path, "--kernels"))


def test_a_slow_rank_that_costs_little_is_not_called_the_largest_loss():
    for rank in range(2):
        profile = Profile(rank)
        for at in range(0, 1_200_000, 100_000):
            ready = at + 95_500 + 2500 * rank
            profile.on(7, at, ready - at).on(20, ready, at + 98_200 - ready, NCCL)
        profile.write(f"job/{rank}.json")
    found = report("job")
    assert [loss["cause"] for loss in found["losses"][:2]] == ["host", "waiting"]
    assert found["losses"][0]["pct"] < 2
    assert "largest loss" not in prose("job")
    assert found["conclusions"][0].startswith("So little communication is exposed")
    assert "Look first at rank 1" in found["conclusions"][1]


@pytest.mark.parametrize(("events", "steps"), [(1_000_000, 1), (999_999, 2)])
def test_an_xla_trace_that_was_cut_gives_its_whole_steps(events, steps):
    text = xla_text().replace('"dur": 100, "name": "own_kernel"', '"dur": 90, "name": "x"')
    filling = '{"ph":"i","pid":701},' * (events - text.count('"ph": "X"'))
    result = trace(write("cut.json", text.replace("{}]", filling + "{}]")))
    assert figures(rows(result)[0], "steps pure_comm_us") == [steps, 50 * steps]
    assert ("cut it off" in result.stderr) == (steps == 1)


CONVERTER = """
import os, pathlib
def xspace_to_tool_data(paths, tool, options):
    assert tool == "trace_viewer" and int(os.environ["TF_PROFILER_TRACE_VIEWER_MAX_EVENTS"]) > 1e9
    return pathlib.Path(paths[0]).read_text()[::-1] or None, "application/json"
"""


def test_an_xplane_goes_through_xprof_or_gets_the_command():
    write("logs/box.xplane.pb", xla_text()[::-1])
    write("site/xprof/convert/raw_to_tool_data.py", CONVERTER)
    write("xprof/__init__.py", "raise SystemExit('imported from the current folder')")
    python = {"PYTHONPATH": str(Path("site").absolute())}
    assert column(trace("logs --python", sys.executable, env=python), "both_us") == ["80.000"]
    write("logs/other.trace.json.gz", xla_text().replace("GPU:2", "GPU:3"))
    assert column(trace("logs --python", sys.executable, env=python), "device") == ["2", "3"]
    Path("logs/other.trace.json.gz").unlink()
    write("empty.xplane.pb", "")
    damaged = trace("empty.xplane.pb --python", sys.executable, env=python, status=2)
    assert "XProf cannot convert it" in damaged.stderr
    refusal = said(trace("logs --python absent", status=2))
    assert "pip install xprof && python3 -c" in refusal


def test_the_same_csv_twice():
    assert len(rows(trace(write("a.csv", NSYS_CSV), write("b.csv", NSYS_CSV)))) == 1
