"""Boxes unlike this one. These only configure, most of them beside a faked NVIDIA driver."""

import json
import re
import sys
from pathlib import Path

import pytest

from harness import HAS_CUDA, ROOT, execute

DRIVER_FILES = re.findall(
    r'"/(.*?)"',
    re.search(r"kDriverFiles\[\] = \{[^}]*", (ROOT / "bench/session/workers.cpp").read_text())[0],
)
NO_TOOLKIT = "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"


def configure(*options, driver=DRIVER_FILES[0], status=1):
    """CMake looks below its root path first, so a file there passes for the driver's."""
    box = Path("box").absolute()
    if driver:
        (box / driver).parent.mkdir(parents=True)
        (box / driver).touch()
    cmake = ("cmake", "-S", ROOT, "-B", "my build", f"-DCMAKE_FIND_ROOT_PATH={box}")
    return execute(*cmake, *options, status=status)


def missing(result):
    return re.findall(r"^ +- (\w+)", result.stderr, re.M)


def last_line(result):
    return re.findall(r"^ {4}(\S.*)", result.stderr, re.M)[-1]


@pytest.mark.parametrize("driver", DRIVER_FILES)
def test_it_stops_wherever_the_program_would_choose_cuda(driver):
    assert "nvcc" in missing(configure(NO_TOOLKIT, driver=driver))


def test_the_command_that_it_gives_builds_without_cuda():
    pasted = execute("sh", "-c", last_line(configure(NO_TOOLKIT)))
    assert "Back ends: cuda OFF" in pasted.stdout


def test_under_pip_it_gives_pips_setting():
    result = configure(NO_TOOLKIT, "-DSKBUILD=2", f"-DPython_EXECUTABLE={sys.executable}")
    assert last_line(result) == "--config-settings=cmake.define.OVERLAP_CUDA=OFF"


def test_all_that_is_missing_is_named_at_once():
    hidden = [f"-D{name}_LIBRARY=OFF" for name in ("HWLOC", "CUDNN", "NCCL")]
    result = configure(NO_TOOLKIT, "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON", *hidden)
    assert missing(result) == ["MPI", "hwloc", "nvcc", "cuDNN", "NCCL"]


@pytest.mark.skipif(not HAS_CUDA, reason="this build has no cuda back end")
def test_nothing_else_is_named():
    result = configure("-DNCCL_LIBRARY=OFF")
    assert missing(result) == ["NCCL"]
    assert re.search(r"pip install nvidia-nccl-cu1\d,", result.stderr)


def test_an_old_toolkit_is_named_with_its_version():
    for name in ("bin/nvcc", "include/cuda_runtime.h", "lib64/libcudart.so"):
        Path("old", name).parent.mkdir(parents=True)
        Path("old", name).touch(0o755)
    Path("old/bin/nvcc").write_text("#!/bin/sh\necho 'release 11.8, V11.8.89'\n")
    result = configure(f"-DCUDAToolkit_ROOT={Path('old').absolute()}")
    assert "old/bin/nvcc is 11.8.89" in result.stderr


@pytest.mark.skipif(
    any(Path("/", name).exists() for name in DRIVER_FILES), reason="this box has a driver"
)
def test_without_a_driver_it_stops_only_if_cuda_was_asked_for():
    left_out = configure(NO_TOOLKIT, driver=None, status=0).stdout
    assert re.search("Leaving out the cuda back end: it needs .*nvcc", left_out)
    assert "nvcc" in missing(configure("-DOVERLAP_CUDA=ON", driver=None))


def test_whatever_includes_onednn_is_told_where_it_is():
    """The wheels have it outside /usr/include, where a forgotten dependency goes unnoticed."""
    folder = Path("onednn").absolute()
    folder.mkdir()
    onednn = (f"-DONEDNN_INCLUDE_DIR={folder}", f"-DONEDNN_LIBRARY={folder}/libdnnl.so")
    configure(*onednn, "-DOVERLAP_CUDA=OFF", "-DOVERLAP_UNITY=OFF", status=0)
    steps = json.loads(Path("my build/compile_commands.json").read_text())
    users = [s for s in steps if re.search(r"(dnnl|on_host)\.hpp", Path(s["file"]).read_text())]
    assert users
    assert [step["file"] for step in users if str(folder) not in step["command"]] == []
