"""What a terminal of 80 by 24 shows."""

import contextlib
import fcntl
import os
import pty
import shutil
import struct
import subprocess
import termios

import pytest
from small_job import write_model
from small_transformer import MIXTRAL, write_config
from test_snapshots import COMMANDS

from harness import HAS_CUDA, PROGRAM, ROOT, bench, environment, virtual

SAMPLES = ROOT / "tests/samples"


def on_a_terminal(*arguments, env=None):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    env = environment(TERM="xterm", **(env or {}))
    with subprocess.Popen([PROGRAM, *arguments], stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        # Reading fails once the program has closed its end.
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while True:
                shown += terminal.read(4096)
    # A line of progress is written over.
    lines = shown.decode().removesuffix("\r\n").split("\r\n")
    return [line.rpartition("\r")[2].rpartition("\x1b[K")[2] for line in lines]


def in_view(*arguments, env=None):
    """The last 24 lines of a terminal, as one, of at most 40 in all; and the very last."""
    lines = on_a_terminal(*arguments, env=env)
    heights = [max(1, -(-len(line) // 80)) for line in lines]
    assert sum(heights) <= 40, "\n".join(lines)
    while sum(heights[-len(lines) :]) > 24:
        del lines[0]
    return " ".join(" ".join(lines).split()), lines[-1]


def test_the_stall_is_in_view():
    shutil.copytree(ROOT / "results/h100-contention", "h100")
    text, last = in_view("report", "h100")
    assert "8.24x (8.22-8.24), for bn-bwd:64x256x56x56:nhwc:fp16 beside a load on 8 SMs" in text
    assert "nhwc:fp16 64M 8.24! 8.22!" in text
    assert "nchw:fp16 64M 1.01 1.03" in text
    assert "overlap-bench report h100 --verbose" in text
    assert last == "Page: h100/report.html"


TUNE = "tune --model m.csv --accumulate 4 --param-dtype bf16 --policy"


@pytest.mark.skipif(not HAS_CUDA, reason="it needs the virtual GPU")
@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("run quick --rounds 10", "Overlap pays for 2 of the 3 workloads."),
        (
            "explain --compute bn-bwd:64x256x56x56:nhwc:fp16 --size 32M --rounds 10",
            "This kernel needs every SM at once, so it waits until NCCL's kernel has finished.",
        ),
        ("run --chain all-gather:128M+gemm:8192x7168x8192:bf16", "Cutting pays: in "),
        (f"{TUNE} trainer-fsdp2", "Change your settings: "),
        (f"{TUNE} fsdp2 --group 1,2 --prefetch 0,2 --max-ctas auto,8", "Change your settings: "),
        ("tune --model resnet50 --bucket 4M,16M --max-ctas auto,8", "Keep the default of ddp"),
    ],
)
def test_a_measurement_ends_with_its_answer(command, verdict):
    write_model(blocks=4, hidden=2048, vocabulary=4096)
    words = [*command.split(), "-g", "2", "--backend", "cuda", "--check", "off", "-o", "out"]
    text, last = in_view(*words, env=virtual("data=0,link_gb_per_s=40,call_us=5,tflops=220"))
    assert verdict in text
    assert "These figures are simulated." in text
    assert ("Not modelled: " in text) >= ("To paste:" in text)
    assert last == "Page: out/report.html"
    piped = bench("report out --verbose").stdout
    assert max(map(len, piped.splitlines())) <= 120
    assert piped.count("how many times as fast as no overlap") <= 1


@pytest.mark.skipif(not HAS_CUDA, reason="it needs the virtual GPU")
def test_megatrons_long_paste_is_in_view():
    job = f"tune {write_config(MIXTRAL, num_hidden_layers=2)} --batch 2 --seq 24 --param-dtype bf16"
    job += " -g 4 --policy megatron-sharded --tp 2 --ep 2 --accumulate 4"
    job += " --env CUDA_DEVICE_MAX_CONNECTIONS=1 --dtype bf16"
    box = "data=0,call_us=200,latency_us=0,link_gb_per_s=0.05,beside_sms=3"
    env = virtual(box) | {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}
    text, _ = in_view(*f"{job} --backend cuda --check off -o out".split(), env=env)
    assert "Change your settings: " in text
    assert "--overlap-moe-expert-parallel-comm" in text
    assert "tp: {max_ctas: 8}" in text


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
