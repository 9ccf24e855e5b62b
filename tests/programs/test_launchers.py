"""Runs in the places where people start them: under other launchers, and in bare containers."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import GEMM, MPIEXEC, bench, column, host, said

WORK = f"--compute {GEMM} --size 1K --total 4K --calls 2 --rounds 2 -o out"
TORCHRUN = {"RANK": "3", "WORLD_SIZE": "16", "LOCAL_WORLD_SIZE": "8", "TORCHELASTIC_RUN_ID": "x"}


@pytest.mark.parametrize(
    ("variables", "ranks"),
    [(TORCHRUN, 8), ({"RANK": "0", "LOCAL_RANK": "0", "WORLD_SIZE": "4"}, 4)],
)
def test_torchrun_and_its_like_are_refused_with_the_command_to_use(variables, ranks):
    assert f"{WORK} -g {ranks}\n" in host(WORK, env=variables, status=2).stderr
    assert "torchrun" in bench("doctor --backend host", env=variables, status=2).stderr
    assert not Path("out").exists()


def test_a_lone_process_of_torchrun_may_start_the_job():
    alone = TORCHRUN | {"RANK": "0", "WORLD_SIZE": "1", "LOCAL_WORLD_SIZE": "1"}
    assert column(host(WORK, env=alone), "status") == ["ok"]


def test_one_host_needs_no_ssh():
    Path("bin").mkdir()
    for name in ("sh", MPIEXEC):
        program = Path(shutil.which(name))
        (Path("bin") / program.name).symlink_to(program)
    assert column(host(WORK, env={"PATH": os.path.abspath("bin")}), "status") == ["ok"]


@pytest.mark.parametrize("status", [0, 1, 243])
def test_a_launcher_that_starts_nothing_is_named(status):
    launcher = Path("launcher").absolute()
    launcher.write_text(f"#!/bin/sh\nexit {status}\n")
    launcher.chmod(0o755)
    errors = host(WORK, env={"OVERLAP_BENCH_MPIEXEC": str(launcher)}, status=3).stderr
    assert f"the launcher {launcher} ended with status {status} before any rank started" in errors
    assert "signal" not in errors


def test_secrets_stay_out_of_the_folder():
    secrets = {
        "NCCL_my_token": "hunter2",
        "NCCL_OFI_URL": "https://h/hook/hunter2",
        "NCCL_CFG": '{"token":"hunter2"}',
        "UCX_HEADERS": "x-team=hunter2",
    }
    host(WORK, env=secrets)
    recorded = json.loads(Path("out/manifest.json").read_text())["machine"][0]["environment"]
    assert recorded["NCCL_OFI_URL"] == "***"
    assert not [path for path in Path("out").iterdir() if "hunter2" in path.read_text()]


def test_a_variable_that_changes_nothing_is_named_and_its_commas_are_saved():
    result = host(WORK, r"--env OMP_NUM_THREADS=1,8 --env NCCL_IB_HCA=a\,b")
    assert "OMP_NUM_THREADS=8 had no effect" in column(result, "notes")[1]
    assert "NCCL_IB_HCA=a,b had no effect" in said(result)
    assert bench("report out --format csv").stdout == result.stdout
