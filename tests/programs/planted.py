"""Measuring on the virtual GPU, whose clock makes no result depend on this machine's speed.

Unless a scenario says otherwise, a call takes 100 us, and a collective 10 us plus its bytes at
100 GB/s.
"""

import pytest

from harness import gpu, rows

MIB = 2**20


def collective_us(size):
    return 10 + size / 100_000


def measure(arguments, scenario="", ranks=2, rounds=10, **options):
    fixed = f"-g {ranks} --check off --rounds {rounds}"
    return rows(gpu(fixed, arguments, scenario="data=0," + scenario, **options))


def assert_figures(case, **expected):
    assert {name: float(case[name]) for name in expected} == pytest.approx(
        expected, rel=0.02, abs=1e-3
    )
