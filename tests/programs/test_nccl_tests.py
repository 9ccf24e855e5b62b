"""nccl-tests output in `report` and `compare`. log_test.cpp holds the text's vintages."""

import json
from itertools import zip_longest
from xml.etree import ElementTree

import pytest
from made_traces import nccl_json, nccl_log, overlapping, write
from saved_runs import saved_run

from harness import bench, column, rows

TIMES = {4096: 10, 16384: 20}


def our_run(backend="cuda", gpu="Made-up GPU", factor=1.0):
    """Each collective takes what it takes in TIMES, times `factor`."""

    def manifest(parsed):
        parsed["backend"] = backend
        for rank in parsed["machine"]:
            rank["device"] |= {"name": gpu, "bus_id": str(rank["rank"])}

    def cases(summary):
        for row in summary:
            size = int(row["size_bytes"])
            arm = TIMES[size] * factor * int(row["total_bytes"]) / size
            row |= {"comm_us": arm, "comm_us_lo": 0.99 * arm, "comm_us_hi": 1.01 * arm}

    return saved_run("ours", manifest=manifest, cases=cases)


def test_report_has_every_format():
    log = write("a.log", nccl_log({1024: 10, 1048576: 100, 4194304: 380}))
    last = rows(bench("report --format csv", log))[-1]
    names = ["collective", "size_bytes", "comm_us", "busbw_gb_per_s", "ranks"]
    assert [last[name] for name in names] == ["all-reduce", "4194304", "380.000", "11.04", "2"]
    assert "peaks at 11.04 GB/s, at 4M" in bench("report", log).stdout
    assert "| 4M | float | 380 us |" in bench("report --format markdown", log).stdout
    [table] = json.loads(bench("report --format json", log).stdout)["tables"]
    assert (table["gpus"], table["rows"][0]["comm_us"]) == (["Made-up GPU"], 10)
    assert len(rows(bench("report --format csv", log, log))) == 6


def test_json_is_read_without_its_environment():
    result = bench("report --format json", write("out", json.dumps(nccl_json())))
    [table] = json.loads(result.stdout)["tables"]
    assert (table["collective"], table["ranks"], table["nccl_version"]) == (
        "all-reduce",
        4,
        "2.28.9",
    )
    assert [row["busbw_gb_per_s"] for row in table["rows"]] == [15.73]
    assert "1 row" in table["notes"][0]
    assert "not-for-reports" not in result.stdout


def test_wrong_data_is_said_first():
    log = write("a.log", nccl_log(TIMES).replace("0 OK", "4 FAILED"))
    assert "gave wrong data" in bench("report", log).stdout.split("\n\n")[-1].splitlines()[0]
    assert "wrong data" in bench("report --format csv", log).stderr
    assert "wrong data" in bench("compare", log, our_run(), status=2).stderr


REFUSED = {
    "not nccl-tests output": "hello\n",
    "no whole row": nccl_log({}),
    "over the limit": "8 2 float\n" * 200_100,
    "cut short": json.dumps(nccl_json())[:-30],
    "no nccl-tests results": '{"results": []}',
    "overlap-bench trace": overlapping().text(),
    "without -C": nccl_log(TIMES).replace(" time", " cputime"),
    "-C 1": json.dumps(nccl_json()).replace('"time"', '"cpu_time"'),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_log_is_refused_with_its_cause(cause):
    assert cause in bench("report", write("bad", REFUSED[cause]), status=2).stderr


def test_compare_divides_our_arm_into_collectives():
    result = bench("compare --format csv", write("a.log", nccl_log(TIMES)), our_run())
    compared = [row for row in rows(result) if row["metric"]]
    assert {(row["base"], row["new"], row["verdict"]) for row in compared} == {
        ("10.0000", "10.0000", "same"),
        ("20.0000", "20.0000", "same"),
    }


def test_compare_gates_whichever_comes_last():
    log, ours = write("a.log", nccl_log(TIMES)), our_run(factor=1.2)
    assert "FAILED at 5%" in bench("compare", log, ours, status=1).stdout
    assert "Passed at 30%" in bench("compare --fail-above 30% --format markdown", log, ours).stdout
    assert "faster" in column(bench("compare --format csv", ours, log), "verdict")
    junit = ElementTree.fromstring(bench("compare --format junit", log, ours, status=1).stdout)
    assert "+20.0%" in junit.find(".//failure").get("message")
    assert not json.loads(bench("compare --format json", log, ours, status=1).stdout)["passed"]


def test_the_spread_of_several_logs_counts():
    logs = [write(f"{i}.log", nccl_log({4096: time})) for i, time in enumerate([9, 10, 13])]
    result = bench("compare --format csv", *logs, our_run(factor=1.2))
    assert set(column(result, "verdict")) == {"inconclusive", "skipped"}


def test_a_log_that_lost_a_row_cannot_pass():
    ours = our_run()
    crashed = write("crashed.log", nccl_log(TIMES).split("16384")[0])
    garbled = write("garbled.log", nccl_log(TIMES).replace(" 20.00 ", " 2000.00 "))
    for pair in ([ours, crashed], [crashed, ours], [ours, garbled]):
        assert "is cut short or garbled, and lacks it" in bench("compare", *pair, status=2).stderr
    assert "The run did not end" in bench("report", crashed).stdout


def test_a_size_that_the_new_run_skipped_is_missing():
    summary = our_run() / "summary.csv"
    lines = summary.read_text().splitlines(keepends=True)
    summary.write_text(
        "".join(x.replace(",ok,", ",skipped,") if "size:4K" in x else x for x in lines)
    )
    assert "4 missing" in bench("compare", write("a.log", nccl_log(TIMES)), "ours", status=1).stdout


def test_a_slow_log_is_left_out_of_the_baselines_only():
    logs = [write(f"{i}.log", nccl_log({4096: time})) for i, time in enumerate([10, 10.1, 100])]
    ours = our_run(factor=1.2)
    assert "2.log stands apart" in bench("compare", *logs, ours, status=1).stderr
    assert "Not decided at 5%" in bench("compare", ours, *logs).stdout


def test_another_gpu_is_pointed_out():
    result = bench("compare", write("a.log", nccl_log(TIMES, gpu="Other")), our_run())
    assert "another model of GPU" in result.stderr


@pytest.mark.parametrize(
    ("log", "run", "cause"),
    [
        (nccl_log(TIMES), {"backend": "host"}, "host back end"),
        (nccl_log(TIMES), {"gpu": "Virtual GPU"}, "simulated"),
        (nccl_log(TIMES, ranks=4), {}, "4 in the log, 2 in ours"),
        (nccl_log({8: 10}), {}, "different work"),
        (nccl_log(TIMES).replace("float", "int32"), {}, "different work"),
        ("4096 1024 float sum -1 10.0 0.41 0.41 N/A\n", {}, "does not name"),
    ],
    ids=["host", "simulated", "ranks", "size", "type", "collective"],
)
def test_unlike_things_are_not_compared(log, run, cause):
    assert cause in bench("compare", write("a.log", log), our_run(**run), status=2).stderr


def test_flags_and_paths_that_make_no_sense_for_a_log():
    log, ours = write("a.log", nccl_log(TIMES)), our_run()
    assert "only comm_us" in bench("compare --metric speedup", log, ours, status=2).stderr
    assert "its own only baseline" in bench("compare", log, log, status=2).stderr
    assert "use compare" in bench("report", log, ours, status=2).stderr
    assert "no page" in bench("report -o page.html", log, status=2).stderr


def test_two_logs_are_compared():
    before = write("before.log", nccl_log({1024: 20, 2**20: 100}))
    after = write("after.log", nccl_log({1024: 20, 2**20: 150}))
    compared = rows(bench("compare --format csv", before, after, status=1))
    assert [(row["case"], row["verdict"], row["change"]) for row in compared] == [
        ("all-reduce/size:1K/float", "same", "0.0000"),
        ("all-reduce/size:1M/float", "slower", "0.5000"),
    ]
    chosen = bench("compare --across env", before, after).stdout
    assert chosen.endswith("Choose before.log: it is 1.50x as fast in 1 of 2 cases.\n")

    wider = write("wider.log", nccl_log({1024: 20, 2**20: 100}, ranks=8))
    assert "--across ranks" in bench("compare", before, wider, status=2).stderr
    assert "No difference" in bench("compare --across ranks", before, wider).stdout


SWEEP = {1 << 20: 50, 4 << 20: 90}


@pytest.mark.parametrize("kept", [0, 15])
def test_one_listed_rank_does_not_outweigh_the_figures(kept):
    lines = nccl_log(SWEEP, ranks=16).splitlines()[1:]
    lines = [line for line in lines if "Rank" not in line or f"Rank {kept} " in line]
    found = rows(bench("report --format csv", write("a.log", "\n".join(lines))))
    assert {(row["collective"], row["ranks"]) for row in found} == {("all-reduce", "16")}


def test_in_place_times_are_called_so():
    lines = [
        "# all_reduce_perf",
        "#   in-place",
        "# size count type redop root time algbw busbw #wrong",
    ]
    text = write("a.log", "\n".join([*lines, "1048576 262144 float sum -1 100.00 10.49 15.73 0"]))
    results = nccl_json()
    del results["results"][0]
    for path in [text, write("a.json", json.dumps(results))]:
        [row] = rows(bench("report --format csv", path))
        assert row["in_place_us"] == row["comm_us"] == "100.000"
        assert "timed only in-place collectives" in bench("report", path).stdout


@pytest.mark.parametrize("lead", [0, 3, 5])
def test_mixed_copies_keep_their_name_and_their_one_rank(lead):
    lines = nccl_log(SWEEP, ranks=1).splitlines()
    mixed = [line for pair in zip_longest(lines[lead:], lines, fillvalue="") for line in pair]
    result = bench("report --format csv", write("a.log", "\n".join(lines[:lead] + mixed)))
    assert [(row["collective"], row["ranks"]) for row in rows(result)] == [("all-reduce", "1")] * 4
    assert "several one-rank copies: nccl-tests was built without MPI" in result.stderr


def test_a_run_after_a_crash_is_no_copy():
    whole = nccl_log(SWEEP)
    result = bench("report --format csv", write("a.log", whole[: whole.index("# Out")] + whole))
    assert [row["table"] for row in rows(result)] == ["1", "1", "2", "2"]
    assert "copies" not in result.stderr
