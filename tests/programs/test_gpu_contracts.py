"""The virtual GPU itself: it catches each broken rule, and nothing slips past it."""

import re

import pytest

from harness import (
    BROKEN_CONTRACT,
    BUILD,
    MPIEXEC,
    ROOT,
    execute,
    imported_symbols,
    stand_ins,
    virtual,
)

MISTAKES = """alignment allocation-behind-gate blocking-stream duplicate-device first-launch
freed-memory full-queue leak:event leak:memory matrix-shape mismatched-collectives:count
mismatched-collectives:kind mismatched-collectives:type no-device no-forward-pass no-stream
out-of-bounds shared-memory short-workspace:cublas short-workspace:cudnn stale-handle
unfinished-event ungrouped-transfer unique-id unrecorded-event untimed-event wait-behind-gate
capture:external-wait capture:global capture:priority capture:stamp capture:unjoined capture:wait
fp8-layout hosts-meet in-place registration:communicator registration:free registration:memory
too-new"""

# These work without a device, so the real libraries check their arguments.
REAL = """cublasLtGetStatusName cublasLtGetVersion cublasLtMatmulDescCreate
cublasLtMatmulDescDestroy
cublasLtMatmulPreferenceCreate cublasLtMatmulPreferenceDestroy cublasLtMatmulPreferenceSetAttribute
cublasLtMatrixLayoutCreate cublasLtMatrixLayoutDestroy cudaGetErrorName cudaGetErrorString
cudaRuntimeGetVersion cudnnCreateActivationDescriptor cudnnCreateTensorDescriptor
cudnnDeriveBNTensorDescriptor cudnnDestroyActivationDescriptor cudnnDestroyTensorDescriptor
cudnnGetErrorString cudnnGetVersion cudnnSetActivationDescriptor cudnnSetTensor4dDescriptor
cublasLtMatmulDescSetAttribute cudnnCreateConvolutionDescriptor cudnnCreateFilterDescriptor
cudnnDestroyConvolutionDescriptor cudnnDestroyFilterDescriptor cudnnSetConvolution2dDescriptor
cudnnSetConvolutionMathType cudnnSetFilter4dDescriptor
ncclGetErrorString ncclGetLastError"""


def make(mistake, status):
    program = BUILD / "tests/virtual_gpu/break-rule"
    env = virtual("nccl=21801" if mistake == "too-new" else "nccl=22809,nvls=1", real_cublas=True)
    return execute(MPIEXEC, "-n", "2", program, mistake, env=env, status=status)


def test_correct_calls_pass():
    assert BROKEN_CONTRACT not in make("nothing", 0).stderr


@pytest.mark.parametrize("mistake", MISTAKES.split())
def test_a_broken_rule_is_caught(mistake):
    result = make(mistake, None)
    assert result.returncode != 0
    assert f"{BROKEN_CONTRACT} [{mistake.split(':')[0]}]" in result.stderr


def test_every_rule_is_broken_here_and_documented():
    folder = ROOT / "tests/virtual_gpu"
    source = "".join(path.read_text() for path in folder.glob("*.cpp"))
    rules = set(re.findall(r'(?:broken|require_no_closed_gate)\(\s*"([a-z0-9-]+)"', source))
    rules -= {"scenario", "unmodelled"}
    assert rules == {mistake.split(":")[0] for mistake in MISTAKES.split()}
    assert all(f"`{rule}`" in (folder / "README.md").read_text() for rule in rules)


@pytest.mark.parametrize(
    "program", ["overlap-bench-cuda", "overlap-bench-bare-cuda", "python/overlap-bench-cuda.so"]
)
def test_no_imported_symbol_falls_through_by_accident(program):
    nvidia = {
        name for name in imported_symbols(BUILD / program) if re.match(r"_*(cu|nccl|nvml)", name)
    }
    assert "cudaMalloc" in nvidia  # a static runtime would bypass the virtual GPU altogether
    assert nvidia - stand_ins() <= set(REAL.split())
