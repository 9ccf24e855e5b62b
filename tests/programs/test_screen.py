"""What a terminal of 80 by 40 shows."""

import contextlib
import fcntl
import os
import pty
import shutil
import struct
import subprocess
import termios

import pytest
from test_snapshots import COMMANDS

from harness import PROGRAM, ROOT, bench, environment

SAMPLES = ROOT / "tests/samples"


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 80, 0, 0))
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=environment()):
        os.close(theirs)
        shown = b""
        # Reading fails once the program has closed its end.
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while True:
                shown += terminal.read(4096)
    return shown.decode().splitlines()


def test_the_stall_is_on_the_first_screen_and_stays_there():
    shutil.copytree(ROOT / "results/h100-contention", "h100")
    lines = on_a_terminal("report", "h100")
    assert len(lines) < 40
    assert max(map(len, lines)) <= 80
    text = " ".join(" ".join(lines).split())
    assert "nhwc:fp16 Stalls beside sm:8 and sm:32. At worst 8.24x" in text
    assert "nchw:fp16 Does not stall." in text
    assert "nhwc:fp16 64M 8.24! 8.22!" in text
    assert "nchw:fp16 64M 1.01 1.03" in text
    assert "overlap-bench report h100 | less" in text


@pytest.mark.parametrize(
    "command",
    [
        *(f"report {each.name}" for each in sorted(SAMPLES.glob("format-*"))),
        "report format-1 format-1-tune format-1-virtual",
        "compare format-1-virtual copy",
        "run quick --backend cuda -g 2 --dry-run",
        "buckets --model resnet50 --policy horovod",
        *(f"{each} --help" for each in COMMANDS),
    ],
)
def test_everything_fits_80_columns(command):
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    shutil.copytree("format-1-virtual", "copy")
    lines = bench(command, env={"COLUMNS": "80"}).stdout.splitlines()
    assert [line for line in lines if len(line) > 80] == []


def test_what_needs_a_gpu_offers_what_does_not():
    offer = bench("run stall --backend host", status=2).stderr
    assert "needs an NVIDIA GPU" in offer
    bench(offer.splitlines()[-1].replace("overlap-bench", ""), "--dry-run")
