import time

import pytest

from harness import HANG_S, workers_in


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """Also holds every test to leaving no rank behind."""
    monkeypatch.chdir(tmp_path)
    yield
    deadline = time.monotonic() + HANG_S / 10
    while workers_in(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert workers_in(tmp_path) == []
