"""The commands of the CI examples, on the host back end. The gate's answer depends on timings, so
any is accepted, as long as the recipe passes it on."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from harness import BUILD, GEMM, MPIEXEC, ROOT, execute


@pytest.fixture
def runner():
    """A checkout whose ci.toml is tiny, and a stand-in for srun."""
    Path("configs").mkdir()
    Path("configs/ci.toml").write_text(f'compute = "{GEMM}"\nsize = "1K"\ncalls = 4\nrounds = 10\n')
    Path("bin").mkdir()
    scripts = {
        "srun": f'while [ "$1" != overlap-bench ]; do shift; done; exec "{MPIEXEC}" -n 2 "$@"',
        "overlap-bench": f'[ "$1" = compare ] || [ "$1" = report ] || set -- "$@" --backend host\n'
        f'exec "{BUILD}/overlap-bench" "$@"',
    }
    for name, body in scripts.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{body}\n")
        Path("bin", name).chmod(0o755)
    return {"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}


def test_the_github_workflow(runner):
    job = yaml.safe_load((ROOT / "examples/github-workflow.yml").read_text())["jobs"]["gate"]
    *steps, gate = (step["run"] for step in job["steps"] if "run" in step)
    env = runner | {"BASELINES": "base lines", "GITHUB_STEP_SUMMARY": "summary.md"}
    for step in steps:
        execute("bash", "-ec", step, env=env)
    status = execute("bash", "-ec", gate, env=env, status=None).returncode
    summary = Path("summary.md").read_text()
    assert "against base lines/1, base lines/2, base lines/3" in summary
    assert status == (1 if "FAILED" in summary else 2 if "CANNOT JUDGE" in summary else 0)
    assert Path(job["steps"][-1]["with"]["path"], "report.html").exists()


def test_the_nightly_job_keeps_its_history(runner):
    job = yaml.safe_load((ROOT / "examples/github-workflow.yml").read_text())["jobs"]["nightly"]
    *steps, gate = (step["run"] for step in job["steps"] if "run" in step)
    env = runner | {"RANKS": "2,3", "HISTORY": "the nights", "GITHUB_RUN_ATTEMPT": "1"}
    for night in range(4):
        shutil.rmtree("tonight", ignore_errors=True)  # as a checkout does
        env |= {"GITHUB_RUN_ID": str(night), "GITHUB_STEP_SUMMARY": f"{night}.md"}
        for step in steps:
            execute("bash", "-ec", step, env=env)
        result = execute("bash", "-ec", gate, env=env, status=None)
        assert ("/ranks:3" in result.stdout) == (night == 3)
    assert "4 folders from 1 host" in Path("3.md").read_text()
    assert Path("tonight/trend.html").exists()


def test_the_slurm_script(runner):
    script = ROOT / "examples/slurm-job.sh"
    for _requeue in range(2):
        execute(script, env=runner | {"SLURM_JOB_ID": "1"})
    result = execute(script, "results/slurm-1", env=runner | {"SLURM_JOB_ID": "2"}, status=None)
    suite = ElementTree.parse("results/slurm-2/junit.xml").getroot()[0]
    assert suite.get("tests") == "1"
    assert result.returncode == int(suite.get("failures")) + 2 * int(suite.get("errors"))
