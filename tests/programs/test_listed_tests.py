"""A test file that CMake's lists lack stops the build."""

import re
from pathlib import Path

import pytest

from harness import ROOT, execute, said


@pytest.mark.parametrize("new", ["programs/test_new.py", "new/deep/new_test.cpp", "bench/new.cpp"])
def test_a_new_file_stops_the_next_build(new):
    (call,) = re.findall(
        r"^require_listed_tests\(.*?\)", (ROOT / "tests/CMakeLists.txt").read_text(), re.M | re.S
    )
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(tests NONE)
        include("{ROOT}/cmake/ListedTests.cmake")
        add_custom_target(unit-tests SOURCES old_test.cpp)
        set(program_tests "${{CMAKE_CURRENT_SOURCE_DIR}}/test_old.py")
        {call}""")
    for name in ("old_test.cpp", "test_old.py", "helper.py"):
        Path(name).touch()
    execute("cmake", "-S", ".", "-B", "build")
    execute("cmake", "--build", "build")
    Path(new).parent.mkdir(parents=True)
    Path(new).touch()
    result = execute("cmake", "--build", "build", status=None)
    assert result.returncode != 0
    assert re.search(f"would never run.*{new}", said(result))
    assert "old" not in said(result).replace(str(Path.cwd()), "").replace(str(ROOT), "")
