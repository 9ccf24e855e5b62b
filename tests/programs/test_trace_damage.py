"""Traces that a profiler or a merge has damaged."""

import json

import pytest
from made_traces import NCCL, Profile, nsight, write
from test_trace import figures, prose, trace

from harness import column, rows

NOW = 1_700_000_000_000_000


def pair(**options):
    return Profile(**options).on(7, 0, 100).on(20, 60, 100, NCCL)


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "damage",
    [
        '"name": "{"mode": "fast"}(7): step"',
        '"name": "5" disk"',
        '"name": "a"}b"',
        '"name": "a"{b"c"',
        '"name": "C:\\"',
        '"name": "x", "args": {"Inputs": ["a"b"], "id": 1}',
        '"name": "x", "args": {"Description": , "id": }',
    ],
)
def test_a_damaged_event_costs_no_other(damage, place):
    events = [json.dumps(event) for event in pair().events]
    events.insert(place, '{"ph": "X", "cat": "python_function", ' + damage + ', "ts": 0, "dur": 1}')
    members = '"distributedInfo": {"rank": 3}'
    result = trace(write("t.json", '{"traceEvents": [' + ",\n".join(events) + f"], {members}}}"))
    assert figures(rows(result)[0], "rank kernels both_us pure_comm_us") == [3, 2, 40, 60]
    assert "damaged" in result.stderr


def test_damage_in_every_block_of_a_large_file_is_counted():
    profile = Profile()
    for i in range(30_000):
        profile.on(7, 10 * i, 3, "bad" if i % 100 == 99 else "good")
    result = trace(write("t.json", profile.text().replace("bad", 'b"d')))
    assert column(result, "kernels") == ["29700"]
    assert "300 events left out as damaged JSON, with 300 kernels" in result.stderr


def test_a_kernel_or_header_that_only_lacks_a_value_is_read():
    text = pair(rank=1).text().replace('"stream": 20', '"stream": 20, "Description": , "n": 1')
    text = text.replace('"rank": 1', '"desc": , "rank": 1')
    assert figures(rows(trace(write("t.json", text)))[0], "rank comm_us") == [1, 100]


@pytest.mark.parametrize(("ts", "dur"), [(0, 0), (0, 30), (0, NOW + 50), (-NOW, 0), (1, 0)])
def test_a_lost_time_does_not_stretch_the_span(ts, dur):
    result = trace(pair(origin=NOW).on(7, ts - NOW, dur).write())
    assert figures(rows(result)[0], "span_us exposed_comm_pct") == [160, 37.5]
    assert "1 kernel left out" in result.stderr


def test_nsight_loses_times_too():
    kernels = [(5 * 10**9, 5 * 10**9 + 4000, 0, 1, NCCL), (0, 0, 0, 1, "gemm")]
    assert column(trace(nsight("a.sqlite", kernels)), "span_us") == ["4.000"]


def test_a_kernel_that_overruns_its_stream_is_clipped():
    profile = Profile().on(7, 0, 1_600_000).on(7, 100, 100).on(20, 200, 1000, NCCL)
    result = trace(profile.write())
    assert figures(rows(result)[0], "compute_us pure_comm_us span_us") == [200, 1000, 1200]
    assert "1 kernel clipped" in result.stderr


def test_dependent_launches_and_branches_of_a_graph_stay():
    profile = Profile().on(7, 0, 100).on(7, 90, 8).on(7, 95, 55)
    profile.on(7, 1000, 900, correlation=5).on(7, 1010, 10, correlation=5)
    result = trace(profile.write())
    assert column(result, "compute_us") == ["1050.000"]
    assert "clipped" not in result.stderr


def merged(relabel):
    """Rank 1 computes while rank 0 waits for it, so neither overlaps anything."""
    profile = Profile(rank=0)
    for rank, compute in enumerate([100, 900]):
        own = Profile()
        for at in range(0, 20_000, 1000):
            own.on(7, at, compute).on(7, at + compute, 1000 - compute, NCCL)
        for event in own.events:
            relabel(event, rank)
        profile.events += own.events
    return profile.write()


@pytest.mark.parametrize(
    ("relabel", "late"),
    [
        (lambda event, rank: event["args"].update(rank=8 * rank), "rank 8 (GPU 0)"),
        (lambda event, rank: event.update(pid=100 * rank), "GPU 0 (pid 100)"),
        (lambda event, rank: event.update(pid=f"[TP0{rank}] 0"), "GPU 0 (pid [TP01] 0)"),
        (lambda event, rank: event.update(pid=rank, args={"device": rank}), "GPU 1"),
    ],
)
def test_merged_ranks_are_kept_apart(relabel, late):
    path = merged(relabel)
    assert column(trace(path), "both_us") == ["0.000"] * 2
    assert f"Look first at {late}" in prose(path)


def test_ranks_that_nothing_tells_apart_are_refused():
    profile = Profile()
    for at in range(0, 20_000, 1000):
        profile.on(7, at, 900).on(7, at + 10, 100)
    assert "merge several processes" in trace(profile.write(), status=2).stderr
    profile = pair()
    for pid in [71, 72]:
        profile.add("cuda_runtime", "cudaLaunchKernel", 0, 1, pid, pid, {"correlation": 1})
    assert "merges several processes" in trace(profile.write(), status=2).stderr


@pytest.mark.parametrize(
    "others",
    [
        [(7, 100, 1_600_000), (7, 200, 100)],
        [(7, 0, 100), (7, 100, 200)],
        [(7, 100, 10, "Memset", "gpu_memset")],
    ],
    ids=["two-in-a-row", "same-start", "only-a-memset-follows"],
)
def test_no_overlong_kernel_is_left_to_hide_communication(others):
    profile = Profile(origin=NOW).on(7, 0, 1_600_000).on(20, 300, 1000, NCCL)
    for other in others:
        profile.on(*other)
    result = trace(profile.write())
    assert figures(rows(result)[0], "span_us both_us") == [1300, 0]
    assert "clipped" in result.stderr


def test_ranks_whose_kernels_end_in_order_get_a_warning():
    profile = Profile()
    for start in range(0, 30_000, 1000):
        profile.on(7, start, 600).on(7, start + 5, 800).on(20, start + 600, 400, NCCL)
    assert "merges several ranks and these figures are wrong" in trace(profile.write()).stderr


@pytest.mark.parametrize(("offset", "is_merged"), [(1, False), (1000, True)])
def test_dependent_launches_in_their_order_get_no_warning(offset, is_merged):
    profile = Profile()
    for start in range(0, 30_000, 1000):
        profile.on(7, start, 600, "norm", correlation=start // 100)
        profile.on(7, start + 5, 800, "gemm", correlation=start // 100 + offset)
    warning = trace(profile.write()).stderr
    assert ("figures are wrong" in warning) == is_merged
    assert ("the SQLite export" in warning) == is_merged
