"""Faults with real processes on the host back end. docs/usage.md says what users see."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from running import HeldRun, planted

from harness import GEMM, PROGRAM, bench, column, execute, rows, within_memory, without_privilege

WORK = f"--backend host --compute {GEMM} --size 1K --total 4K --rounds 2"
SWEEP = f"run {WORK} --calls 2,3,4"
ALONE = f"run {WORK} --calls 2,3 --collective none -g 1"
# Each command that writes a result folder, and how many cases it has saved when it is held.
COMMANDS = {
    "run": (SWEEP, 1),
    "explain": (f"explain {WORK} --calls 2", 0),
    "tune": ("tune --backend host --model model.csv --policy ddp --bucket 4K,8K --rounds 2", 0),
}


@pytest.fixture(autouse=True)
def _model(in_empty_folder):
    Path("job").mkdir()
    for folder in (Path(), Path("job")):
        (folder / "model.csv").write_text(f"name,grad_bytes,compute\na,4K,{GEMM}\nb,4K,{GEMM}\n")


def resume(arguments, folder):
    """The finished rows and every sample stay as they are, and the rest is measured once."""
    summary = folder / "summary.csv"
    saved = summary.read_text() if summary.exists() else ""
    in_part = ",partial," in saved
    earlier = (folder / "samples.csv").read_text().splitlines() if in_part else []
    bench(arguments, "--resume -o", folder)
    assert in_part or summary.read_text().startswith(saved)
    assert set(earlier) <= set((folder / "samples.csv").read_text().splitlines())
    manifest = json.loads((folder / "manifest.json").read_text())
    cases = rows(summary)
    assert len({case["case"] for case in cases}) == len(cases)
    assert len(cases) == len(manifest["cases"]) or not arguments.startswith("run")
    expected = [
        (case["case"], str(each), str(rank))
        for case in cases
        for each in range(int(case["rounds"] or 0))
        for rank in range(len(manifest["machine"]))
    ]
    samples = rows(folder / "samples.csv")
    assert expected
    found = [(row["case"], row["round"], row["rank"]) for row in samples]
    assert sorted(found) == sorted(expected) if in_part else found == expected


def test_frozen_processes_are_named_and_ended():
    stopped = r"process \d+ \({}\) has been stopped for longer than the timeout of 8 s"
    faults = [
        (ALONE, ["rank 0"], stopped.format("overlap-bench-h")),
        (SWEEP, ["rank 0", "rank 1"], stopped.format("overlap-bench-h")),
        (SWEEP, ["launcher", "rank 0", "rank 1"], stopped.format("(mpi|prte|hydra).*")),
        (SWEEP, ["launcher"], stopped.format("(mpi|prte|hydra).*")),
        (SWEEP, ["rank 0"], "rank 1 on .*timed out after 8 s while .*gemm"),
    ]
    with contextlib.ExitStack() as stack:
        runs = []
        for number, (arguments, parts, _) in enumerate(faults):  # they sit out one timeout together
            run = stack.enter_context(HeldRun(str(number), f"{arguments} --timeout 8s"))
            run.send(signal.SIGSTOP, *parts)
            runs.append(run)
        for run, (arguments, _, message) in zip(runs, faults, strict=True):
            errors = run.ends_with(3)
            assert re.search(message, errors), errors
            assert "cases saved: 1 of" in errors
            resume(arguments, run.output)


@pytest.mark.parametrize(
    ("command", "victim"),
    [("run", "rank 0"), ("run", "launcher"), *((name, "rank 1") for name in COMMANDS)],
)
def test_a_killed_process_ends_the_rest(command, victim):
    arguments, cases = COMMANDS[command]
    with HeldRun("job", arguments, cases) as run:
        run.send(signal.SIGKILL, victim)
        errors = run.ends_with(3)
    assert "ended by signal 9" in errors
    named = re.findall(r"(rank \d) was ended by signal 9", errors)
    assert named == ([] if victim == "launcher" else [victim])
    assert "--resume" in errors
    resume(arguments, run.output)


@pytest.mark.parametrize("command", COMMANDS)
def test_ctrl_c_twice_at_a_terminal(command):
    arguments, cases = COMMANDS[command]
    with HeldRun("job", arguments, cases) as run:
        for _ in range(2):
            os.killpg(run.front.pid, signal.SIGINT)
        assert "ended by signal 2" in run.ends_with(3)
    resume(arguments, run.output)


def test_ctrl_c_ends_a_later_launch_and_starts_no_other():
    arguments = f"{ALONE} --env NCCL_BUFFSIZE=1,2,unset"
    with HeldRun("job", arguments, cases=3) as run:  # in the second launch of the ranks
        run.send(signal.SIGINT, "front")
        assert "saved: 0 of 6, and 3 more in part" in run.ends_with(3)
    resume(arguments, run.output)


@pytest.mark.parametrize(
    ("frozen", "how", "status"),
    [
        (["keeper", "launcher", "rank 0", "rank 1"], signal.SIGTERM, 3),
        (["launcher", "rank 0", "rank 1"], signal.SIGKILL, -signal.SIGKILL),
        ([], signal.SIGHUP, -signal.SIGHUP),
    ],
)
def test_ending_the_front_program_ends_even_frozen_ranks(frozen, how, status):
    if signal.getsignal(how) == signal.SIG_IGN:
        pytest.skip("the tests run under nohup")
    with HeldRun("job", f"{SWEEP} --timeout 1h") as run:
        run.send(signal.SIGSTOP, *frozen)
        run.send(how, "front")
        run.ends_with(status)
    resume(SWEEP, run.output)


def test_a_pause_within_the_timeout_ends_nothing():
    with HeldRun("job", ALONE) as run:
        run.send(signal.SIGSTOP, "front", "keeper", "rank 0")
        run.release()
        run.send(signal.SIGCONT, "front", "keeper", "rank 0")
        run.ends_with(0)
    assert column(run.output / "summary.csv", "status") == ["ok", "ok"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("kill", "ended by signal 9"), ("full", "cannot write out/.*No space left on device")],
)
def test_a_fault_half_way_through_each_write(fault, message):
    folder = Path("out")
    for write in itertools.count(1):
        result = bench(ALONE, "-o out", env=planted(folder, **{fault: write}), status=None)
        if result.returncode == 0:
            break
        assert result.returncode == 3
        assert re.search(message, result.stderr), result.stderr
        if not (folder / "manifest.json").exists():
            bench(ALONE, "-o out")
        resume(ALONE, folder)
        assert list(folder.glob("*.tmp")) == []
        shutil.rmtree(folder)
    assert write > len(list(folder.iterdir()))


@pytest.fixture
def small_disk():
    """A real file system of 4 MiB, which lasts as long as the namespace that holds it."""
    place = Path("mount").absolute()
    place.mkdir()
    script = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, place]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not make a mount namespace")
        yield Path(f"/proc/{holder.pid}/root{place}")


def test_a_real_disk_fills_up(small_disk):
    with HeldRun("job", SWEEP, output=str(small_disk / "out")) as run:
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(4 << 20))
        run.release()
        errors = run.ends_with(3)
    assert re.search("rank 0 on .*cannot write .*/out/.*No space left on device", errors), errors
    (small_disk / "filler").unlink()
    resume(SWEEP, run.output)


def test_a_limit_on_file_size_names_the_file():
    limited = ("prlimit", "--fsize=16384", PROGRAM, *ALONE.split(), "-o", "out")
    assert re.search("cannot write out/.*File too large", execute(*limited, status=3).stderr)
    resume(ALONE, Path("out"))


def test_a_case_too_large_for_the_memory_limit_is_skipped():
    kernels = f"gemm:20000x20000x20000:fp32,{GEMM}"
    arguments = (
        f"run --backend host -g 1 --collective none --calls 1 --rounds 2 --compute {kernels}"
    )
    for again in ("", "--resume"):
        execute(*within_memory(1_500_000 << 10), PROGRAM, *f"{arguments} -o out {again}".split())
        large, small = rows(Path("out/summary.csv"))
        assert (large["status"], small["status"]) == ("skipped", "ok")
        assert re.search(
            r"its buffers need about \d+ MiB, and a rank has 1\d{3} MiB", large["reason"]
        )


def test_a_load_whose_threads_do_not_fit_is_skipped():
    limits = [*within_memory(1 << 30), f"--stack={64 << 20}"]
    execute(*limits, PROGRAM, *f"{ALONE} --calls 2 --load cpu:32,none -o out".split())
    reasons = {case["load"]: case["reason"] for case in rows(Path("out/summary.csv"))}
    assert "its threads do not fit" in reasons["cpu:32"]
    assert reasons["none"] == ""


@pytest.mark.parametrize("command", COMMANDS)
def test_an_unwritable_folder_is_refused_before_any_rank_starts(command):
    Path("theirs").mkdir(mode=0o555)
    arguments = [*COMMANDS[command][0].split(), "-o", "theirs/out"]
    result = execute(*without_privilege(), PROGRAM, *arguments, status=2)
    assert re.search("cannot use theirs/out.*Permission denied", result.stderr)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_second_run_cannot_touch_the_folder_of_a_live_one(command):
    arguments, cases = COMMANDS[command]
    with HeldRun("job", arguments, cases) as run:
        assert "already holds a run" in bench(arguments, "-o job/out", status=2).stderr
        assert "another run is writing" in bench(arguments, "-o job/out --resume", status=2).stderr
        run.release()
        run.ends_with(0)
    resume(arguments, run.output)


def test_resuming_by_another_method_or_on_another_machine_is_refused():
    bench(ALONE, "-o out")
    assert "another rounds" in bench(ALONE, "-o out --resume --rounds 3", status=2).stderr
    manifest = json.loads(Path("out/manifest.json").read_text())
    manifest["machine"][0]["cpu"]["model"] = "Another CPU"
    Path("out/manifest.json").write_text(json.dumps(manifest))
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert "with other CPU" in bench(ALONE, "-o out --resume", status=2).stderr
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
