"""The commands of the CI examples, on the virtual GPU, where the gate's answer is known."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from harness import BUILD, GEMM, ROOT, VIRTUAL_GPU, execute, virtual

SLOWER = {"VIRTUAL_GPU": "gpus=2,call_us=150"}


@pytest.fixture
def runner():
    """A checkout whose ci.toml is tiny, on a box with two GPUs."""
    Path("configs").mkdir()
    Path("configs/ci.toml").write_text(
        f'compute = "{GEMM}"\nsize = "1K"\ntotal = "2K"\ncalls = 4\nrounds = 12\n'
    )
    program = Path("bin/overlap-bench")
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\ncommand=$1; shift\n[ "$command" = report ] || set -- --backend cuda "$@"\n'
        f'LD_PRELOAD="{VIRTUAL_GPU}" exec "{BUILD}/overlap-bench" "$command" "$@"\n'
    )
    program.chmod(0o755)
    path = f"{program.parent.resolve()}:{os.environ['PATH']}"
    return virtual("gpus=2") | {"PATH": path, "LD_PRELOAD": ""}


def steps_of(name):
    job = yaml.safe_load((ROOT / "examples/github-workflow.yml").read_text())["jobs"][name]
    return [step["run"] for step in job["steps"] if "run" in step]


def test_the_github_workflow(runner):
    *steps, gate = steps_of("gate")
    env = runner | {"BASELINE": "base line", "GITHUB_STEP_SUMMARY": "summary.md"}
    for step in steps:
        execute("bash", "-ec", step, env=env)
    execute("bash", "-ec", gate, env=env | SLOWER, status=1)
    summary = Path("summary.md").read_text()
    assert summary.startswith("### FAILED at 5%: 1 slower")
    assert "overlap-result against base line" in summary
    assert Path("overlap-result/report.html").exists()


def test_the_nightly_job_keeps_its_history(runner):
    env = runner | {"RANKS": "2", "HISTORY": "the nights", "GITHUB_RUN_ATTEMPT": "1"}
    for night in range(3):
        shutil.rmtree("tonight", ignore_errors=True)  # as a checkout does
        env |= {"GITHUB_RUN_ID": str(night), "GITHUB_STEP_SUMMARY": f"{night}.md"}
        for step in steps_of("nightly"):
            execute("bash", "-ec", step, env=env)
        assert Path(f"{night}.md").read_text().startswith("### Passed") == (night > 0)
    assert "3 folders from 1 host" in Path("2.md").read_text()
    assert Path("tonight/trend.html").exists()


def test_the_slurm_script(runner):
    script = ROOT / "examples/slurm-job.sh"
    for _requeue in range(2):
        execute(script, env=runner | {"SLURM_JOB_ID": "1"})
    execute(script, "results/slurm-1", env=runner | {"SLURM_JOB_ID": "2"})
    suite = ElementTree.parse("slurm-2.xml").getroot()[0]
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["1", "0", "0"]
