"""Plug-ins and Python kernels on the host back end, with callables that need no PyTorch."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest
from running import wait_until

from harness import (
    GEMM,
    MPIEXEC,
    PROGRAM,
    ROOT,
    bench,
    build_example_plugins,
    column,
    execute,
    host,
    python_ranks,
    rows,
    said,
)

WORK = f"--size 1K --total 4K --calls 2 --rounds 1 --python {sys.executable}"
KERNELS = """
import dataclasses, itertools, os, sys, threading, time
import numpy

RANK = int(os.environ.get("OMPI_COMM_WORLD_RANK", os.environ.get("PMI_RANK", 0)))

def product(device, n=8, label="x"):
    assert (device, type(n), type(label)) == ("cpu", int, str)
    print("printed by the kernel")
    local, a = threading.local(), numpy.ones((n, n))
    local.a = a
    return lambda: {"out": (local.a @ a, None)}

def silent(device):
    return lambda: None

def text(device):
    return lambda: numpy.array(["a", "b"])

@dataclasses.dataclass
class Output:
    mask: numpy.ndarray

def record(device):
    return lambda: Output(numpy.arange(5) > 2)

def noisy(device):
    return lambda: numpy.random.rand(100)

def drifts(device):
    count = itertools.count(10_000)
    return lambda: numpy.full(3, next(count) * 1.0)

def corrupt(device):
    # The call that is checked is one that the worker launched.
    calls = itertools.count()
    launched = lambda: sys._getframe(2).f_code.co_name == "launch"
    return lambda: numpy.full(3, 2.0 if launched() and next(calls) > 5 and RANK == 1 else 1.0)

def faulty(device, how, after=0):
    calls = itertools.count()
    def call():
        if RANK == 1 and next(calls) >= after:
            if how == "raise":
                raise ValueError("planted trouble")
            if how == "import":
                import no_such_module
            if how == "exit":
                sys.exit(0)
            time.sleep(1000)
    return call

def not_a_maker(device):
    return 3
"""
PARENT = """
import concurrent.futures, multiprocessing, os, subprocess, time

def step(device, end="well"):
    pool = concurrent.futures.ProcessPoolExecutor(1)
    pool.submit(int).result()
    multiprocessing.Process(target=time.sleep, args=(1000,)).start()
    subprocess.Popen(["sleep", "1000"])
    subprocess.Popen(["sleep", "1000"], start_new_session=True)
    subprocess.run(["sh", "-c", "trap '' TERM; sleep 1000 &"], start_new_session=True)
    if end == "raise":
        raise ValueError("planted trouble")
    if end == "kill":
        os.kill(os.getpid(), 9)
    return lambda: pool
"""
WANDERER = """
import os
os.chdir("data")

def step(device):
    os.chdir("inner")
    return lambda: os.stat("weights")
"""
PLUGIN = """
#include <overlap_bench_plugin.h>
#include <string.h>
#include <unistd.h>
static int step(struct overlap_bench_kernel* k, const char* name) {
  if (strstr(k->argument, "child") && strcmp(name, "set_up") == 0 && fork() == 0) {
    setsid();
    execlp("sleep", "sleep", "1000", NULL);
  }
  if (strncmp(k->argument, "chdir:", 6) == 0)
    return strstr(k->argument, name) && chdir("/") ? OVERLAP_BENCH_FAILED : OVERLAP_BENCH_OK;
  if (k->rank != 1 || strstr(k->argument, name) == 0) return OVERLAP_BENCH_OK;
  strcpy(k->message, k->argument);
  return strstr(k->argument, "skip") ? OVERLAP_BENCH_SKIPPED : OVERLAP_BENCH_FAILED;
}
static int set_up(struct overlap_bench_kernel* k) { return step(k, "set_up"); }
static int launch(struct overlap_bench_kernel* k) { return step(k, "launch"); }
static int check(struct overlap_bench_kernel* k) { return step(k, "check"); }
static void tear_down(struct overlap_bench_kernel* k) { step(k, "tear_down"); }
const struct overlap_bench_functions* ENTRY(void) {
  static const struct overlap_bench_functions all = {VERSION, set_up, launch, CHECK, tear_down};
  return &all;
}
"""


@pytest.fixture(autouse=True)
def kernels(in_empty_folder):
    Path("mine.py").write_text(KERNELS)


def run(kernel, *arguments, **options):
    return host(WORK, "--compute", Path(kernel), *arguments, **options)


def plugin(**changes):
    Path("p.c").write_text(PLUGIN)
    macros = {"ENTRY": "overlap_bench_plugin", "VERSION": 1, "CHECK": "check"} | changes
    defines = [f"-D{name}={value}" for name, value in macros.items()]
    execute("cc", "-shared", "-fPIC", f"-I{ROOT}/kernels/plugin", *defines, "p.c", "-o", "p.so")
    return "plugin:p.so"


def test_the_example_plugin_builds_outside_the_tree_and_is_checked():
    build_example_plugins(Path("c++"))
    (case,) = rows(run(f"plugin:c++/libtriad.so:1000+{GEMM}"))
    assert (case["status"], case["compute"]) == ("ok", f"plugin:c++/libtriad.so:1000+{GEMM}")
    assert "unchecked" not in case["flags"]


@pytest.mark.parametrize(
    ("changes", "argument", "status", "text"),
    [
        ({}, ":set_up", 3, "plugin:p.so:set_up failed: set_up"),
        ({}, ":launch", 3, "plugin:p.so:launch failed: launch"),
        ({}, ":check", 3, "wrong data on rank 1"),
        ({}, ":set_up:skip", 0, "skipped,plugin:p.so:set_up:skip: set_up:skip"),
        ({"CHECK": 0}, "", 0, "was not checked: the plug-in has no check"),
        ({"VERSION": 2}, "", 3, "is a plug-in of version 2"),
        ({"ENTRY": "other"}, "", 3, "does not define overlap_bench_plugin()"),
    ],
)
def test_what_a_plugin_answers_on_one_rank_holds_for_all(changes, argument, status, text):
    assert text in said(run(plugin(**changes) + argument, status=status))


def test_a_file_that_is_no_library_is_named():
    assert "cannot load plugin:mine.py" in run("plugin:mine.py", status=3).stderr


@pytest.mark.parametrize(
    ("kernel", "flags", "text"),
    [
        ("py:absent.py:f", "", "there is no file absent.py"),
        ("plugin:absent.so", "", "there is no file absent.so"),
        ("py:mine.py", "", "write py:FILE:FUNCTION"),
        ("py:mine.py:product:8", "", "'8' is not NAME=VALUE"),
        ("py:mine.py:product()", "", "the function's bare name"),
        ("py:mine.py:product", "--python python-0", "'python-0' is no program on PATH"),
        ("py:mine.py:product", "--python /bin/true", "need Python 3.9 or later, and /bin/true"),
        (f"{GEMM}+gem:1x1x1:fp32", "", "did you mean 'gemm'"),
        ("gemm:16x8x16:fp8", "", "multiples of 16"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(kernel, flags, text):
    assert text in run(kernel, flags, "-o out", status=2).stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("file", ["mine.py", "~/mine.py"])
def test_a_dry_run_names_the_code_and_runs_none(file, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("mine.py").write_text("open('ran', 'w')\n")
    result = run(f"py:{file}:f", "--dry-run")
    assert f"would run the code in {Path.cwd()}/mine.py" in result.stderr
    assert not Path("ran").exists()


@python_ranks
def test_a_numpy_callable_is_measured_checked_and_read_without_its_file():
    result = run("py:mine.py:product:n=4:label=a b", "-o out")
    (case,) = rows(result)
    assert (case["status"], case["notes"]) == ("ok", "")
    assert "printed by the kernel" in result.stderr
    assert '"numpy"' in Path("out/manifest.json").read_text()
    Path("mine.py").unlink()
    assert bench("report out --format csv").stdout == result.stdout
    assert sorted(path.name for path in Path().iterdir()) == ["out"]


@python_ranks
def test_outputs_that_cannot_be_checked_are_marked():
    functions = ("silent", "text", "record", "noisy", "drifts")
    cases = rows(run(",".join(f"py:mine.py:{name}" for name in functions), "--calls 2000"))
    assert {case["status"] for case in cases} == {"ok"}
    marked = {case["compute"]: case["notes"] for case in cases if "unchecked" in case["flags"]}
    assert "returns no tensor" in marked.pop("py:mine.py:silent")
    assert "not a dense array" in marked.pop("py:mine.py:text")
    assert "differs from call to call" in marked.pop("py:mine.py:noisy")
    assert marked == {}


@python_ranks
def test_an_output_that_differs_from_the_call_alone_fails_the_case():
    result = run("py:mine.py:corrupt", status=3)
    assert "wrong data on rank 1" in result.stderr
    assert "has 2, where a call alone gives 1" in result.stderr


@python_ranks
@pytest.mark.parametrize(
    ("function", "texts"),
    [
        ("faulty:how=raise", ["ValueError: planted trouble", 'mine.py", line']),
        ("faulty:how=raise:after=12", ["rank 1", "ValueError: planted trouble"]),
        ("faulty:how=import", ["No module named 'no_such_module' in", "--python"]),
        ("faulty:how=exit", ["SystemExit"]),
        ("faulty:how=hang:after=12", ["inside the kernel's own code", 'mine.py", line']),
        ("prodcut", ["no function 'prodcut'; it has product, silent"]),
        ("product:size=1", ["unexpected keyword argument 'size'"]),
        ("not_a_maker", ["must return a function", "returned int"]),
    ],
)
def test_a_fault_on_one_rank_ends_all_with_its_cause(function, texts):
    timeout = "--timeout 10s" if "hang" in function else ""
    result = run(f"py:mine.py:{function}", timeout, status=3)
    for text in texts:
        assert text in said(result)


@python_ranks
def test_it_runs_under_a_launcher():
    command = f"run --backend host --format csv {WORK} --compute py:mine.py:product -o out"
    execute(MPIEXEC, "-n", "2", PROGRAM, *command.split())
    assert column(Path("out/summary.csv"), "ranks") == ["2"]


def others_here():
    """The processes that work in this test's folder."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == Path.cwd():
                found.add(int(process.name))
    return found - {os.getpid()}


@pytest.fixture
def no_survivors(in_empty_folder):
    yield
    for process in others_here():
        os.kill(process, signal.SIGKILL)


def start(how, kernel, status):
    command = f"run --backend host --format csv {WORK} --collective none --compute {kernel}"
    launcher = [MPIEXEC, "-n", "2"] if how == "mpirun" else []
    flags = [] if launcher else how.split()
    return execute(*launcher, PROGRAM, *command.split(), *flags, status=status)


@python_ranks
@pytest.mark.usefixtures("no_survivors")
@pytest.mark.parametrize("how", ["-g 1", "-g 2", "mpirun"])
def test_a_finished_run_ends_the_processes_that_a_kernel_left(how):
    Path("mine.py").write_text(PARENT)
    assert column(start(how, "py:mine.py:step", 0), "status") == ["ok"]
    assert others_here() == set()


@python_ranks
@pytest.mark.usefixtures("no_survivors")
@pytest.mark.parametrize(
    ("how", "end", "status", "text"),
    [
        ("-g 2", "raise", 3, "planted trouble"),
        ("-g 2", "kill", 3, "was ended by signal 9"),
        ("mpirun", "raise", None, "planted trouble"),
        ("mpirun", "kill", None, "signal 9"),
    ],
)
def test_a_failed_run_ends_them_too(how, end, status, text):
    Path("mine.py").write_text(PARENT)
    result = start(how, f"py:mine.py:step:end={end}", status)
    assert result.returncode != 0
    assert text in said(result)
    wait_until(lambda: not others_here())  # a user's mpirun does not wait for that


@pytest.mark.usefixtures("no_survivors")
@pytest.mark.parametrize("how", ["-g 2", "mpirun"])
def test_a_plugins_children_are_ended(how):
    assert column(start(how, plugin() + ":child", 0), "status") == ["ok"]
    assert others_here() == set()


@python_ranks
def test_a_kernel_that_changes_folder_keeps_its_own_and_we_keep_ours():
    Path("data/inner").mkdir(parents=True)
    Path("data/inner/weights").touch()
    Path("away.py").write_text(WANDERER)
    kernels = "py:away.py:step,py:mine.py:product,py:away.py:step+py:away.py:step"
    result = run(kernels, "-o out --timeline t.json")
    assert column(Path("out/summary.csv"), "status") == ["ok"] * 3
    assert "results are in out\n" in result.stderr
    assert Path("t.json").exists()
    Path("m.csv").write_text("name,grad_bytes,compute\na,4096,py:away.py:step\n")
    bench(f"tune --backend host --python {sys.executable} --model m.csv --rounds 1 -o tuned")
    assert Path("tuned/finalists.csv").exists()


@pytest.mark.parametrize("where", ["set_up", "launch", "check", "tear_down"])
def test_a_plugin_may_change_folder(where):
    kernel = plugin(CHECK="check" if where == "check" else 0)
    run(f"{kernel}:chdir:{where}", "--size 1K,2K -o out --timeline t.json")
    assert column(Path("out/summary.csv"), "status") == ["ok", "ok"]
    assert Path("t.json").exists()


@python_ranks
def test_a_config_and_a_model_find_the_file_beside_them():
    folder = Path("a folder")
    folder.mkdir()
    Path("mine.py").rename(folder / "mine.py")
    Path("mine.py").write_text("raise SystemExit('the wrong file')\n")
    (folder / "c.toml").write_text('compute = "py:mine.py:product"\n')
    (folder / "m.csv").write_text(f"name,grad_bytes,compute\na,4096,py:mine.py:product+{GEMM}\n")
    assert column(host(folder / "c.toml", WORK, "-g 1,2 -o out"), "status")[-1] == "ok"
    tune = f"tune --backend host --python {sys.executable} --bucket default --rounds 1 -o tuned"
    bench(tune, "--model", folder / "m.csv")
    assert "py:mine.py:product" in Path("tuned/manifest.json").read_text()
    assert "the wrong file" in run("py:mine.py:product", folder / "c.toml", status=3).stderr


@pytest.mark.parametrize("progress", ["spin", "sleep"])
def test_the_host_works_in_place_and_says_what_it_lacks(progress):
    flags = f"-g 3 --in-place on --progress {progress} --launch graph --buffers registered"
    cases = rows(run("gemm:8x8x8:tf32", flags, "--collective all-reduce,all-gather,reduce-scatter"))
    assert [case["status"] for case in cases] == ["ok", "ok", "skipped"]
    for text in ("no TF32 here", "launch graph had no effect", "buffers registered had no effect"):
        assert text in cases[0]["notes"]


@python_ranks
def test_a_kernel_that_has_changed_is_not_resumed():
    Path("own.py").write_text("def step(device):\n    return lambda: None\n")
    flags = f"{WORK} --compute py:own.py:step -o out"
    host(flags)
    host(flags, "--resume")
    Path("own.py").write_text("def step(device):\n    return lambda: sum(range(99))\n")
    assert "another version of own.py" in host(flags, "--resume", status=2).stderr


@pytest.mark.parametrize(
    "flags",
    [
        "--compute py:own.py:step:hf_token=hunter2",
        "--compute py:own.py:step:n=4:access=hunter2aB3dE5gH7jK9m",
        "--compute plugin:own.py:hunter2aB3dE5gH7jK9m",
        f"--compute {GEMM},py:own.py:step:password=hunter2 --benchmark_filter gemm",
        f"--compute {GEMM} --env NCCL_SIGNED=hunter2aB3dE5gH7jK9m",
    ],
)
def test_what_may_be_a_secret_names_no_case(flags):
    Path("own.py").touch()
    result = host(WORK, flags, "-o out", status=2)
    assert "may be a secret" in result.stderr
    assert "hunter2" not in said(result)
    assert not Path("out").exists()
