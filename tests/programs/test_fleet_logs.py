"""`report` of a cluster's nccl-tests logs, and what it and `compare` say of a run that died."""

import itertools
import json
import random
import re

import pytest
from made_traces import nccl_log, write

from harness import bench, rows, said

SIZES = [8 << (2 * power) for power in range(16)]
DIED = (
    "{}: Test NCCL failure all_reduce.cu:44 'remote process exited or there was a network error'\n"
)


def pair_log(first, second, times):
    hosts = iter((first, second))
    return re.sub(r"(?<= on )\s*\S+(?= device)", lambda _: next(hosts), nccl_log(times))


def sweep(noise, gb_per_s=40):
    """Small sizes jump about, as they do on a real network."""
    return {
        size: 30 * noise.choice([1, 1, 1.1, 1.3, 2.5])
        + size / gb_per_s / 1000 * noise.uniform(1, 1.04)
        for size in SIZES
    }


def test_of_200_pairs_the_first_screen_names_the_slow_and_the_dead():
    noise = random.Random(1)
    pairs = list(itertools.combinations([f"node{n:02}" for n in range(21)], 2))[:200]
    slow = dict(zip((3, 50, 77, 120, 199), (2, 10, 19, 26, 30), strict=True))
    logs = []
    for n, (first, second) in enumerate(pairs):
        text = pair_log(first, second, sweep(noise, slow.get(n, 60 if n == 9 else 40)))
        if n == 20:
            text = pair_log(first, second, {}).split("# Out")[0] + DIED.format(second)
        if n == 160:
            text = text[: text.index(f"\n{SIZES[9]} ")]
        logs.append(write(f"{first}-{second}.log", text))
    bad = {str(logs[n]) for n in [*slow, 20, 160]}

    screen = " ".join(bench("report", *logs).stdout.splitlines()[:24])
    assert set(re.findall(r"\S+\.log", screen)) == bad
    report = json.loads(bench("report --format json", *logs).stdout)
    assert report["conclusions"][0].startswith(
        "node01-node02.log (node01, node02) failed: a run died on node02: Test NCCL failure"
    )
    assert "is unfinished: it ends after the size 512K" in report["conclusions"][1]
    assert [row["file"] for row in report["ranking"][2:7]] == [str(logs[n]) for n in slow]
    table = rows(bench("report --format csv", *logs))
    assert {row["file"] for row in table if row["outlier"]} == bad
    assert {row["hosts"] for row in table if row["file"] == str(logs[20])} == {"node01 node02"}


def test_a_host_that_is_in_every_bad_pair_is_named():
    noise = random.Random(2)
    logs = [
        write(
            f"{first}{second}.log",
            pair_log(first, second, sweep(noise, 9 if second == "f" else 40)),
        )
        for first, second in itertools.combinations("abcdef", 2)
    ]
    assert re.findall(r"Look first at (\w)", said(bench("report", *logs))) == ["f"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        (
            "slurmstepd: error: *** STEP 1.0 ON a CANCELLED AT 12:00 DUE TO TIME LIMIT ***\n",
            "TIME LIMIT",
        ),
        (
            nccl_log({}).split("# Out")[0] + "a:1:2 [0] NCCL WARN Net: refused\n",
            "warning was: NCCL WARN Net",
        ),
        (nccl_log({8: 10}).replace("0 OK", "4 FAILED"), "gave wrong data"),
        (nccl_log({8: 10}, ranks=4), "it ran on 4 ranks"),
    ],
    ids=["empty", "cancelled", "warned", "wrong", "ranks"],
)
def test_one_bad_log_does_not_refuse_the_set(text, cause):
    logs = [write(f"{n}.log", nccl_log({8: 10 + n / 10})) for n in range(3)]
    report = json.loads(bench("report --format json", *logs, write("bad.log", text)).stdout)
    assert report["conclusions"][0].startswith("bad.log")
    assert cause in report["conclusions"][0]
    assert [row["file"] for row in report["ranking"] if row["outlier"]] == ["bad.log"]


def test_a_log_that_lacks_the_second_of_two_runs_is_named():
    whole = nccl_log({1 << 20: 50}) + nccl_log({1 << 20: 50}).replace("float", "int32")
    logs = [write(f"{n}.log", whole) for n in range(3)]
    report = bench("report", *logs, write("bad.log", nccl_log({1 << 20: 50})))
    assert "bad.log (box) could not be compared: it has only 1 of the 2 cases" in said(report)


def test_compare_says_why_a_run_died():
    first, second = nccl_log({8: 10}), nccl_log({1024: 20})
    dead = nccl_log({}).split("# Out")[0] + DIED.format("far")
    base = write("base.log", first + second)
    compared = rows(bench("compare --format csv", base, write("new.log", first + dead), status=1))
    assert compared[1]["reason"].startswith("a run died on far: Test NCCL failure")
    assert "died on far" in bench("compare", base, write("dead.log", dead), status=2).stderr


def test_a_collapse_at_large_sizes_is_said():
    rates = {1 << 20: 4, 1 << 28: 9.27, 1 << 30: 6, 1 << 32: 3, 1 << 34: 1.09}
    log = nccl_log({size: size / rate / 1000 for size, rate in rates.items()})
    assert (
        "under half of its peak from 4G on, and falls from 9.27 GB/s at 256M to 1.09 GB/s at 16G"
        in said(bench("report", write("a.log", log)))
    )
    assert "collapses" not in bench("report", write("b.log", nccl_log({8: 10, 1 << 20: 50}))).stdout


def test_the_library_on_the_first_line_is_a_part_of_the_environment():
    def log(code):
        first = f"# nccl-tests version 2.17.6 nccl-headers=22807 nccl-library={code}\n"
        return write(f"{code}.log", first + nccl_log({8: 10}))

    found = json.loads(bench("compare --format json", log(22807), log(22902)).stdout)
    assert found["environment"] == [{"what": "nccl version", "base": "2.28.7", "new": "2.29.2"}]


@pytest.mark.parametrize("as_list", [False, True])
def test_the_results_of_rccl_tests_are_read(as_list):
    ranks = {"ranks": 4, "gpusPerRank": 1, "wrong": "0"} if as_list else {"gpus": 4, "#wrong": "0"}
    records = [
        {"name": "AllReduce", "size": 1000000, "type": "float", "redop": "sum", "inPlace": place}
        | {"time": time, "algBw": 1000 / time, "busBw": 1500 / time}
        | ranks
        for place, time in enumerate((100, 125))
    ]
    text = json.dumps(records, indent=1) if as_list else "\n".join(map(json.dumps, records))
    [row] = rows(bench("report --format csv", write("rccl.json", text)))
    names = ["collective", "ranks", "comm_us", "in_place_us", "busbw_gb_per_s", "check"]
    assert [row[name] for name in names] == ["all-reduce", "4", "100.000", "125.000", "15.00", "on"]


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_ending_gives_the_same_rows(end):
    text = nccl_log({8: 10, 1024: 20})
    expected = bench("report --format csv", write("a.log", text)).stdout
    assert bench("report --format csv", write("a.log", text.replace("\n", end))).stdout == expected
