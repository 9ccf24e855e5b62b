"""The front program alone: nothing here starts a rank."""

import json
import shutil
from pathlib import Path

import pytest

from harness import BUILD, GEMM, PROGRAM, ROOT, bench, column, execute, rows


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no command given"),
        ("rnu", "did you mean 'run'"),
        ("run --colective none", "did you mean '--collective'"),
        ("run --compute gemm:8x8:fp32", "not MxNxK"),
        ("run --size 4X", "--size: '4X' is not a size"),
        ("run --size", "--size"),
        ("run a.toml b.toml", "unexpected argument 'b.toml'"),
        ("run missing.toml", "cannot read missing.toml: No such file"),
        ("run .", "Is a directory"),
        ("run -g 0", "--ranks: '0'"),
        ("run --backend gpu", "unknown back end"),
        ("run --backend host --compute none --collective none", "nothing to measure"),
        ("run --resume -o out", "holds no run to resume"),
        ("run -o /dev/null/out", "is not a folder"),
        ("run --backend host --benchmark_filter=nothing", "selects no case"),
        ("run --backend host --benchmark_filter=(", "selects no case"),
        ("run --benchmark_min_time=1", "would hang the ranks"),
        ("run --benchmark_repetitions=3", "would hang the ranks"),
        ("run --benchmark_enable_random_interleaving=true", "would hang the ranks"),
        ("run --benchmark_out=x.json", "benchmark.json"),
        ("doctor --size 1M", "unknown flag '--size'"),
    ],
)
def test_bad_input_names_the_cause_and_creates_nothing(arguments, cause):
    result = bench(arguments, status=2)
    assert cause in result.stderr
    assert result.stdout == ""
    assert list(Path().iterdir()) == []


def test_a_folder_that_holds_anything_is_left_alone():
    Path("out").mkdir()
    Path("out/mine").write_text("keep")
    assert "not empty" in bench("run -o out", status=2).stderr
    assert [path.name for path in Path("out").iterdir()] == ["mine"]


def test_cuda_without_a_gpu_says_what_is_missing():
    result = bench("run --backend cuda", status=3, env={"CUDA_VISIBLE_DEVICES": ""})
    causes = ("no NVIDIA driver", "shows no GPU", "has no cuda back end")
    assert any(cause in result.stderr for cause in causes), result.stderr
    assert list(Path().iterdir()) == []


def test_dry_run_needs_no_worker_gpu_or_launcher():
    shutil.copy(PROGRAM, "alone")
    for config in (ROOT / "configs").glob("*.*"):
        command = (
            ["tune", "--model", ROOT / "configs/models/small.csv"]
            if config.name.startswith("tune-")
            else ["run"]
        )
        result = execute("./alone", *command, config, "--backend=cuda", "--dry-run", "--format=csv")
        assert set(column(result, "backend")) == {"cuda"}
    assert "has no host back end" in execute("./alone", "run", "--backend=host", status=3).stderr
    assert [path.name for path in Path().iterdir()] == ["alone"]


def test_the_front_program_links_neither_cuda_nor_mpi():
    libraries = execute("ldd", BUILD / "overlap-bench").stdout
    assert "libc.so" in libraries
    assert not any(name in libraries for name in ("libcu", "libnccl", "libmpi", "libdnnl"))


def test_flags_override_the_config():
    result = bench(
        "run --backend host --dry-run --format json -b 1K -e 2K --total 8K",
        ROOT / "configs/quick.toml",
    )
    cases = json.loads(result.stdout)["cases"]
    assert [case["size_bytes"] for case in cases] == [1024, 2048] * 3


def test_quick_sends_to_itself_on_one_gpu():
    quick = ("run --backend cuda -g 1 --dry-run", ROOT / "configs/quick.toml")
    assert "One GPU cannot run a collective" in bench(*quick).stdout
    cases = rows(bench(*quick, "--format csv"))
    assert {(row["collective"], row["load"]) for row in cases} == {("send-recv", "none")}


def test_google_benchmark_lists_and_filters():
    sweep = f"run --backend host --compute {GEMM} --size 1K,2K --benchmark_list_tests"
    first, second = (f"{GEMM}/all-reduce/size:{size}/total:8K\n" for size in ("1K", "2K"))
    assert bench(sweep).stdout == first + second
    assert bench(sweep, "--benchmark_filter=size:2K/total:8K$").stdout == second
    assert bench(sweep, "--benchmark_filter=-size:2K").stdout == first


def test_under_srun_only_the_first_task_prints_and_g_must_agree():
    job = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    listing = "run --backend host --dry-run"
    assert "with 4 ranks" in bench(listing, env=job).stdout
    assert bench(listing, env=job | {"SLURM_PROCID": "3"}).stdout == ""
    assert "disagrees" in bench(listing, "-g 2", env=job, status=2).stderr
    assert "with 2 ranks" in bench(listing, env=job | {"SLURM_PTY_PORT": "1"}).stdout


def test_help_and_version():
    assert "--release" in bench("run --help").stdout
    assert bench("--version").stdout.startswith("overlap-bench 0.")
