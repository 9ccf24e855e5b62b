"""Whatever kernel is registered has an example that each back end makes, runs and checks."""

import re

import pytest

from harness import HAS_CUDA, bench, column, gpu, host

ONCE = "-g 1 --collective none --calls 2 --rounds 1 --format csv --compute"


def small_examples():
    listed = re.search(r"valid: (.*), none", bench("run --compute ?", status=2).stderr)[1]
    for name in sorted(set(listed.split(", ")) - {"plugin", "py"}):
        example = bench("run --compute", name + ":" * 20, status=2).stderr.split("like ")[1]
        yield re.sub(r"(?<=[:x])\d{2,}", "8", example.strip())


@pytest.mark.parametrize("run", [host, gpu])
def test_each_back_end_runs_it(run):
    if run is gpu and not HAS_CUDA:
        pytest.skip("needs the cuda back end")
    kernels = list(small_examples())
    assert len(kernels) >= 4
    result = run(ONCE, ",".join(kernels), **({"real_cublas": True} if run is gpu else {}))
    assert column(result, "compute") == kernels
    assert column(result, "status") == ["ok"] * len(kernels)
