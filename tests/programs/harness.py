"""Runs the real programs, each test in its own empty folder."""

import csv
import importlib.util
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OVERLAP_BUILD", ROOT / "build"))
PROGRAM = BUILD / "overlap-bench"
MPIEXEC = os.environ.get("OVERLAP_MPIEXEC", "mpirun")
VIRTUAL_GPU = BUILD / "tests/virtual_gpu/libvirtual_gpu.so"
HAS_CUDA = (BUILD / "overlap-bench-cuda").exists()
BROKEN_CONTRACT = "virtual GPU: broken contract"
TORCH_PYTHON = os.environ.get("OVERLAP_TORCH_PYTHON") or (
    importlib.util.find_spec("torch") and sys.executable
)
needs_pytorch = pytest.mark.skipif(not TORCH_PYTHON, reason="no Python here has PyTorch")
python_ranks = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="Python cannot load ASan late"
)

GEMM = "gemm:16x24x32:fp32"
NHWC = "bn-bwd:2x8x4x4:nhwc:fp16"
NCHW = "bn-bwd:2x8x4x4:nchw:fp16"

# The other shipped configs each ask one question, with knobs of their own.
GENERAL_CONFIGS = {"aggregation", "batch-norm-nccl", "cases", "ci", "contention", "quick"}

# Not a speed requirement: it only turns a hang into a failure.
HANG_S = 300


def environment(**extra):
    """Without the caller's own tuning or batch job, and with Open MPI allowed to run anywhere."""
    foreign = ("NCCL_", "CUDA_LAUNCH", "CUDA_DEVICE", "OMP_", "SLURM_", "COLUMNS")
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(foreign)},
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        "PRTE_MCA_plm_ssh_agent": "false",
        # Several tests share the cores, so a rank that spun would hold up the one it waits for.
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "MPIR_CVAR_POLLS_BEFORE_YIELD": "1",
        **extra,
    }


def execute(*command, status=0, env=None):
    result = subprocess.run(
        [str(word) for word in command],
        env=environment(**(env or {})),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=HANG_S,
        check=False,
    )
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def needs(*programs):
    for program in programs:
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")


def without_privilege():
    """What to put before a command, so that files' permissions hold for it."""
    prefix = ["unshare", "--user"] if os.geteuid() == 0 else []
    if execute(*prefix, "true", status=None).returncode != 0:
        pytest.skip("root may write anywhere, and cannot leave its namespace here")
    return prefix


def within_memory(limit):
    """What to put before a command, as `ulimit -v` does."""
    if "ASAN_OPTIONS" in os.environ:
        pytest.skip("ASan reserves terabytes of addresses")
    return ["prlimit", f"--as={limit}"]


def build_example_plugins(folder, prefix=ROOT / "kernels/plugin"):
    """Outside the tree, as a user would."""
    shutil.copytree(ROOT / "examples/plugin", folder / "source")
    execute("cmake", "-S", folder / "source", "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    execute("cmake", "--build", folder)
    return folder


def said(result):
    """Both outputs as one line, since pages are wrapped."""
    return " ".join((result.stdout + result.stderr).split())


def words(arguments):
    """Splits text at spaces, and keeps a path whole."""
    return [w for each in arguments for w in ([each] if isinstance(each, Path) else each.split())]


def bench(*arguments, **options):
    return execute(PROGRAM, *words(arguments), **options)


def host(*arguments, **options):
    return bench("run --backend host --format csv", *arguments, **options)


def virtual(scenario="", real_cublas=False):
    """Most of a short run is its start, so this leaves out cuBLASLt and MPI's unused plug-ins."""
    light = [] if real_cublas else [str(VIRTUAL_GPU.parent / "light")]
    return {
        "LD_PRELOAD": str(VIRTUAL_GPU),
        "LD_LIBRARY_PATH": ":".join(light + os.environ.get("LD_LIBRARY_PATH", "").split()),
        "VIRTUAL_GPU": scenario,
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_coll": "basic,tuned,self,libnbc",
        "PMIX_MCA_gds": "hash",
        "HWLOC_COMPONENTS": "-linuxio",
        "HWLOC_PLUGINS_PATH": "/nonexistent",
        # Freed memory stays with the process, which would otherwise fault it in again.
        "MALLOC_MMAP_THRESHOLD_": str(2**25),
        "MALLOC_TRIM_THRESHOLD_": str(2**28),
    }


def gpu(*arguments, scenario="", command="run", env=None, real_cublas=False, **options):
    env = virtual(scenario, real_cublas) | (env or {})
    result = bench(command, "--backend cuda --format csv", *arguments, env=env, **options)
    assert BROKEN_CONTRACT not in result.stderr, result.stderr
    return result


def rows(source):
    text = source.read_text() if isinstance(source, Path) else source.stdout
    return list(csv.DictReader(io.StringIO(text)))


def column(source, name):
    return [row[name] for row in rows(source)]


def imported_symbols(program):
    listing = execute("nm", "-D", "--undefined-only", program).stdout
    return {line.split()[-1].split("@")[0] for line in listing.splitlines()}


def stand_ins():
    listing = execute("nm", "-D", "--defined-only", VIRTUAL_GPU).stdout
    return {line.split()[-1] for line in listing.splitlines()}


def workers_in(folder):
    """The live worker processes that were started in a test's folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            name = (process / "exe").readlink().name
            is_rank = (
                name.startswith("overlap-bench-")
                or b"python_rank.py" in (process / "cmdline").read_bytes()
            )
            if is_rank and (process / "cwd").readlink() == folder:
                found.append(int(process.name))
        except OSError:
            continue
    return found
