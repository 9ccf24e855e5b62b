"""What every command prints in every format, on fixed inputs, against tests/snapshots.

After a change that is meant, UPDATE_SNAPSHOTS=1 writes them anew: read their diff.
"""

import json
import os
import re
import shutil
from pathlib import Path

import made_traces as made
import pytest
from saved_runs import saved_run

from harness import GEMM, HAS_CUDA, ROOT, bench, rows, virtual

SNAPSHOTS = ROOT / "tests/snapshots"
FORMATS = ["table", "markdown", "csv", "json"]
POLICIES = [
    "ddp",
    "horovod",
    "bytescheduler",
    "byteps",
    "xla",
    "deepspeed",
    "megatron",
    "per-tensor",
    "serial",
]
COMMANDS = ["run", "explain", "tune", "buckets", "predict", "trace", "compare", "report", "doctor"]
KERNELS = f"{GEMM},bn-bwd:2x8x4x4:nhwc:fp16:relu,conv-bwd:2x8x4x4:8x3x3:1:nchw:bf16,update:1000"
MODEL = """name,grad_bytes,time_us,forward_us
head,3145728,400,200
=block,12582912,900,450
norm,4096,20,10
embedding,41943040,1500,700
"""

needs_virtual_gpu = pytest.mark.skipif(not HAS_CUDA, reason="needs the cuda back end")


def formats(*commands, kinds=FORMATS):
    return [f"{command} --format {kind}" for command in commands for kind in kinds]


def as_text(*commands):
    return formats(*commands, kinds=["table"])


SCRIPTS = {
    "help": ["--help", *(f"{command} --help" for command in COMMANDS)],
    "run-dry": formats(
        f"run --backend cuda -g 8 --dry-run --compute {GEMM} --size 1M,4M --env NCCL_ALGO=Ring -o r"
    )
    + as_text(
        f"run --backend host --dry-run --compute {KERNELS} --size 1M --collective all-gather,none",
        "run quick --backend cuda -g 2 --dry-run",
        "run cases --backend host --benchmark_list_tests",
    ),
    "explain-dry": formats(f"explain --backend cuda -g 1 --dry-run --compute {GEMM} --size 4M"),
    "tune-dry": formats("tune --backend host --dry-run --model m.csv --bucket 4M")
    + as_text("tune --backend cuda -g 4 --dry-run --model m.csv --policy all --bucket 8M..16M"),
    "report-run": formats("report format-1-virtual", "report format-1-method-1-cuda")
    + formats("report format-1", kinds=["table", "csv"]),
    "report-h100": as_text("report h100-contention", "report h100-stand-ins"),
    "report-explain": formats("report format-1-explain", "report format-1-virtual-explain"),
    "report-tune": formats("report format-1-tune", "report format-1-virtual-tune"),
    "report-several": formats("report format-1-explain format-1-virtual-explain")
    + formats("report format-1-tune unfinished", kinds=["table", "csv"]),
    "report-nccl-tests": formats("report nccl.log nccl.json"),
    "compare": formats("compare format-1-virtual slower", kinds=[*FORMATS, "junit"])
    + formats("compare nccl.log made-up-gpu")
    + as_text(
        "compare format-1 format-1-copy",
        "compare slower format-1-virtual --metric speedup,serial_us,compute_us,comm_slowdown",
        "compare format-1 unfinished",
        "compare format-1-tune format-1-tune-copy",
        "compare format-1-explain format-1-explain-copy",
    ),
    "buckets": formats(
        "buckets --model m.csv",
        "buckets --model m.csv --policy horovod --cycle 500us",
        "buckets --model m.csv --policy byteps --bucket 16M --credit 32M --bandwidth 25gbit",
    )
    + as_text(*(f"buckets --model m.csv --dtype bf16 -g 64 --policy {name}" for name in POLICIES)),
    "predict": formats(
        "predict --model m.csv --link nccl.log --bucket 4M --nominal 100gbit --bandwidth 12.5gbit"
    )
    + as_text(
        "predict --model m.csv --link nccl.log --policy all --bucket default --compress fp16",
        "predict --model m.csv --link nccl.log --profile format-1-virtual-tune -g 16",
    ),
    "trace": formats("trace ranks", "trace nsight.sqlite"),
    "trace-kernels": formats("trace contended.json --kernels"),
    "trace-model": formats("trace training.json --export-model exported.csv"),
    "trace-timelines": formats("trace horovod.json byteps.json"),
    "refusals": [
        "rnu",
        "run --sise 1M",
        "run --compute gem:8x8x8:fp32",
        "run --compute gemm:8x8:fp32",
        "run --collective all-redcue",
        "run --skew 5",
        "run --format junit",
        "run search.toml",
        "run --resume",
        "tune",
        "tune sweep.toml --model m.csv",
        "buckets --model m.csv --cycle 1ms",
        "predict --model m.csv --link nccl.log --bandwidth 25gb/s",
        "compare format-1",
        "compare format-1 slower --metric overlap",
        "report",
        "trace nccl.log",
    ],
}


def slow_down(summary):
    for name in ("overlap_us", "overlap_us_lo", "overlap_us_hi"):
        summary[-1][name] = 1.5 * float(summary[-1][name])


def change_environment(manifest):
    for rank in manifest["machine"]:
        rank["environment"]["OMP_PROC_BIND"] = "true"


def rename_gpu(manifest):
    for rank in manifest["machine"]:
        rank["device"]["name"] = "Made-up GPU"


def drop_last(summary):
    del summary[-2:]


def late_rank(rank):
    profile = made.overlapping(rank=rank)
    for i in range(12):
        profile.nccl(1000 * (i + 1) + 300 * rank, 400 - 300 * rank, group="0")
    return profile


@pytest.fixture(autouse=True)
def inputs(in_empty_folder):
    for folder in [*(ROOT / "tests/samples").iterdir(), *(ROOT / "results").glob("h100-*")]:
        shutil.copytree(folder, folder.name)
    for name in ("format-1", "format-1-tune", "format-1-explain"):
        shutil.copytree(name, f"{name}-copy")
    simulated = Path("format-1-virtual")
    saved_run("slower", cases=slow_down, manifest=change_environment, sample=simulated)
    saved_run("made-up-gpu", manifest=rename_gpu, sample=simulated)
    saved_run("unfinished", cases=drop_last)
    made.write("m.csv", MODEL)
    made.write("sweep.toml", 'size = "1M"')
    made.write("search.toml", 'model = "m.csv"\nbucket = "1M"')
    made.write("nccl.log", made.nccl_log({4**i * 1024: 12 + 4**i / 10 for i in range(9)}))
    made.write("nccl.json", json.dumps(made.nccl_json()))
    made.write("horovod.json", json.dumps(made.horovod_events()))
    made.write("byteps.json", made.byteps_text())
    made.training().write("training.json")
    launches = [([4], 50 + i + 40 * (i % 2), i % 2) for i in range(24)]
    made.contended([*launches, ([8], 20, False), ([8], 30, True)]).write("contended.json")
    made.nsight("nsight.sqlite", [(0, 90_000, 0, 1, made.NCCL), (9000, 20_000, 1, 2, "mul")])
    for rank in (0, 1):
        late_rank(rank).write(f"ranks/{rank}.json")


def transcript(command, **options):
    result = bench(command, status=None, **options)
    errors = "".join(f"stderr: {line}\n" for line in result.stderr.splitlines())
    return f"$ overlap-bench {command}\n{result.stdout}{errors}exit {result.returncode}\n"


def assert_snapshot(name, text):
    path = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text()


@pytest.mark.parametrize("name", SCRIPTS)
def test_output(name):
    assert_snapshot(name, "\n".join(map(transcript, SCRIPTS[name])))


def test_the_page_holds_the_figures_of_each_kind_of_folder():
    folders = ["format-1-method-1-cuda", "format-1-virtual-explain", "format-1-virtual-tune"]
    bench("report", *folders)
    page = Path("report.html").read_text()
    data, _ = json.JSONDecoder().raw_decode(page, page.index('{"title"'))
    swept, explained, tuned = data["runs"]
    finalists = [each for each in tuned["candidates"] if each["final"]]
    for shown, saved, key, figure in [
        (swept["cases"], f"{folders[0]}/summary.csv", "case", "overlap_us"),
        (explained["explanation"]["causes"], f"{folders[1]}/causes.csv", "cause", "real_slowdown"),
        (finalists, f"{folders[2]}/finalists.csv", "setting", "step_us"),
    ]:
        assert {row[key]: row[figure] for row in shown} == pytest.approx(
            {row[key]: float(row[figure]) for row in rows(Path(saved))}, abs=1e-3
        )
    assert all(track["bars"] for run in data["runs"] for track in run["comparisons"][0]["tracks"])


def test_the_timeline():
    bench("report format-1-method-1-cuda --timeline timeline.json")
    assert_snapshot("timeline", Path("timeline.json").read_text())


@needs_virtual_gpu
def test_doctor():
    """A check that fails first keeps it from measuring. The host's own checks are cut out."""
    env = virtual() | {"CUDA_LAUNCH_BLOCKING": "1"}
    text = "\n".join(transcript(each, env=env) for each in formats("doctor --backend cuda -g 1"))
    own = "(versions|cpu-binding|numa)"
    for entry in (
        rf"^\w+ +{own} .*\n( {{9}}.*\n)*",
        rf"^(\| )?{own}(,| \|).*\n",
        rf'^    {{\n +"check": "{own}",\n(      .*\n)+    }},\n',
    ):
        text = re.sub(entry, "", text, flags=re.M)
    assert_snapshot("doctor", text)


@needs_virtual_gpu
@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize(
    "command",
    [
        f"run --compute {GEMM} --size 4M --calls 8",
        f"explain --compute {GEMM} --size 64M --calls 8",
        "tune --model m.csv --bucket 16M",
    ],
)
def test_a_measurement_prints_what_report_prints_of_its_folder(command, kind):
    flags = f"--backend cuda -g 2 --check off --rounds 1 -o measured --format {kind}"
    measured = bench(command, flags, env=virtual("data=0"))
    assert "simulated" in measured.stdout
    assert measured.stdout == bench("report measured --format", kind).stdout
