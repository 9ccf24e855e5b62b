#!/usr/bin/env python3
"""Holds the bucket size that `overlap-bench tune` picks against real DistributedDataParallel.

It runs DDP at every size, exports the model with the times of those same rounds, and tunes it: on
NCCL where there are GPUs, else on Gloo. Run it on an idle machine. Exits 1 if the pick misses DDP's
best, or its step or its gain over the default misses DDP's, by more than the tolerance.
"""

import argparse
import contextlib
import csv
import io
import json
import operator
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from lib.model_csv import csv_text
from lib.torch_import import torch
from lib.torch_job import Job, add_job_arguments, positive
from lib.torch_times import median_rows, timed_step

MIB = 2**20
WARM_UP_STEPS = 3  # DDP forms its real buckets after the first step


def bucket_list(text: str) -> list[str]:
    """As `tune` prints them: bytes, or default."""
    sizes = [str(positive(str(int(float(each) * MIB)))) for each in text.split(",")]
    return ["default", *dict.fromkeys(sizes)]


def label(bucket: str) -> str:
    return bucket if bucket == "default" else f"{int(bucket) / MIB:g}"


def own_program() -> Path:
    """That of this checkout, bundle or installation."""
    root = Path(__file__).resolve().parents[1]
    places = [root / folder / "overlap-bench" for folder in ("build", "bin", "../../bin")]
    return next((each for each in places if each.is_file()), places[0])


def join_job(rank: int, options: argparse.Namespace, store: Path) -> str:
    """Gives the rank its own GPU or cores, as overlap-bench does, and returns its device."""
    on_gpu = torch.cuda.is_available()
    if on_gpu:
        torch.cuda.set_device(rank)
    else:
        cores = sorted(os.sched_getaffinity(0))
        share = max(1, len(cores) // options.ranks)
        os.sched_setaffinity(0, cores[rank * share % len(cores) :][:share])
        torch.set_num_threads(share)
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group(
        "nccl" if on_gpu else "gloo", store.as_uri(), rank=rank, world_size=options.ranks
    )
    return f"cuda:{rank}" if on_gpu else "cpu"


def step_us(job: Job, wrapped: Any, micro_batches: int) -> float:
    """Forward and backward of each micro-batch, on the slowest rank."""
    wait = torch.cuda.synchronize if job.device.type == "cuda" else lambda: None
    wrapped.zero_grad()
    torch.distributed.barrier()
    wait()
    start = time.perf_counter()
    for left in reversed(range(micro_batches)):
        with wrapped.no_sync() if left else contextlib.nullcontext():
            job.loss(wrapped).backward()
    wait()
    took = torch.tensor(1e6 * (time.perf_counter() - start), device=job.device)
    torch.distributed.all_reduce(took, torch.distributed.ReduceOp.MAX)
    return float(took)


def race_ddp(options: argparse.Namespace, device: str) -> tuple[str, dict[str, list[float]]]:
    """The model file, and DDP's steps at each size.

    Every round has one step of each, so that the machine's drift falls on all of them alike.
    """
    alone = Job(options, device)
    jobs = {}
    for bucket in options.bucket_mb:
        job = Job(options, device)
        cap = {} if bucket == "default" else {"bucket_cap_mb": int(bucket) / MIB}
        jobs[bucket] = job, torch.nn.parallel.DistributedDataParallel(job.module, **cap)
    steps_alone = []
    steps: dict[str, list[float]] = {bucket: [] for bucket in jobs}
    for repeat in range(WARM_UP_STEPS + options.repeats):
        # On all ranks at once, since they share caches and memory in the real job too.
        torch.distributed.barrier()
        steps_alone.append(timed_step(alone))
        for bucket in random.Random(repeat).sample(list(jobs), len(jobs)):
            steps[bucket].append(step_us(*jobs[bucket], options.accumulate))
    model = csv_text(median_rows(alone, steps_alone[WARM_UP_STEPS:])[0])
    return model, {bucket: times[WARM_UP_STEPS:] for bucket, times in steps.items()}


def rank_main(rank: int, options: argparse.Namespace, folder: Path) -> None:
    model, steps = race_ddp(options, join_job(rank, options, folder / "store"))
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    if rank == 0:
        (folder / "model.csv").write_text(model, encoding="utf-8")
        (folder / "ddp.json").write_text(json.dumps(steps))


def tune(options: argparse.Namespace, model: Path) -> dict[str, dict[str, str]]:
    """The row of each bucket size, and of serial."""
    # Gloo's threads sleep while they wait for the network.
    backend = ["cuda"] if torch.cuda.is_available() else ["host", "--progress", "sleep"]
    command = [options.program, "tune", "--model", model, "--backend", *backend]
    command += ["--ranks", str(options.ranks), "--budget", options.budget, "--format", "csv"]
    command += ["--policy", "ddp", "--bucket", ",".join(options.bucket_mb)]
    command += ["--accumulate", str(options.accumulate), "-o", model.with_name("tune")]
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["step_us"]]
    # Of two rows for one size, the first is the better ranked.
    return {row["bucket"] if row["policy"] == "ddp" else "serial": row for row in reversed(rows)}


def report(tuned: dict[str, dict[str, str]], steps: dict[str, list[float]]) -> dict[str, float]:
    """Prints both tools' figures, and returns by what share tune missed each."""
    print(f"{'bucket_cap_mb':>13}  {'tune ms':>8}  {'verdict':<8}  {'DDP ms':>8}  quartiles")
    for bucket, times in steps.items():
        ours = f"{float(tuned[bucket]['step_us']) / 1e3:.1f}" if bucket in tuned else ""
        verdict = tuned[bucket]["verdict"] if bucket in tuned else ""
        low, middle, high = (each / 1e3 for each in quantiles(times))
        print(f"{label(bucket):>13}  {ours:>8}  {verdict:<8}  {middle:8.1f}  {low:.1f}-{high:.1f}")
    if tuned.get("serial", {}).get("verdict") == "best":
        print("tune advises against overlap; its best DDP size is judged instead.")
    verdicts = ["best", "tied"]
    pick = min(
        steps.keys() & tuned.keys(),
        key=lambda each: (
            [tuned[each]["verdict"] != verdict for verdict in verdicts],
            float(tuned[each]["step_us"]),
        ),
    )
    best = min(steps, key=lambda each: median(steps[each]))
    miss = median(steps[pick]) / median(steps[best]) - 1
    print(f"tune picks {label(pick)}, DDP's best is {label(best)}: the pick is {miss:.1%} slower.")
    error = float(tuned[pick]["step_us"]) / median(steps[pick]) - 1
    print(f"At that size, tune's step is {error:+.1%} from DDP's.")
    gain = float(tuned[pick]["gain_over_default"]) - 1
    true_gain = median(map(operator.truediv, steps["default"], steps[pick])) - 1
    print(f"It gains {gain:.1%} over the default in tune, and {true_gain:.1%} in DDP.")
    return {"pick": miss, "step": error, "gain": gain - true_gain}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "factory",
        nargs="?",
        help="MODULE:FUNCTION, or a Hugging Face model (default: ResNet-18 at a batch of 2)",
    )
    add_job_arguments(parser)
    parser.add_argument("--ranks", type=positive, default=torch.cuda.device_count() or 2)
    parser.add_argument(
        "--bucket-mb", type=bucket_list, default="1,5,25,100", help="beside DDP's own default"
    )
    parser.add_argument(
        "--repeats", type=positive, default=20, help="steps timed alone, and at each size"
    )
    parser.add_argument("--accumulate", type=positive, default=1, help="micro-batches in a step")
    parser.add_argument("--keep", type=Path, help="a new folder for the model and all the times")
    parser.add_argument("--budget", default="90s", help="for tune")
    parser.add_argument("--tolerance", type=float, default=5, help="in percent")
    parser.add_argument("--program", type=Path, default=own_program())
    options = parser.parse_args()
    if not options.factory:
        options.factory = "torchvision.models:resnet18"
        options.input = options.input or [[2, 3, 224, 224]]
    if options.ranks < 2 or 0 < torch.cuda.device_count() < options.ranks:
        parser.error("needs two or more ranks, and a GPU each; CUDA_VISIBLE_DEVICES= selects Gloo")
    if options.repeats < 2:
        parser.error("--repeats must be 2 or more")
    if not options.program.is_file():
        parser.error(f"{options.program} is not built; give --program")

    failures = (
        OSError,
        subprocess.CalledProcessError,
        torch.multiprocessing.ProcessRaisedException,
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch, "kept")).absolute()
        try:
            folder.mkdir(parents=True)
            torch.multiprocessing.spawn(rank_main, (options, folder), nprocs=options.ranks)
            steps = Path(folder, "ddp.json").read_text()
            tuned = tune(options, Path(folder, "model.csv"))
        except failures as error:
            parser.exit(3, f"{parser.prog}: {error}\n")
        library = "NCCL" if torch.cuda.is_available() else "Gloo, on CPUs"
        print(
            f"{options.factory}, {options.ranks} ranks, PyTorch {torch.__version__} with {library}"
        )
        misses = report(tuned, json.loads(steps))
        (folder / "misses.json").write_text(json.dumps(misses))
    return int(100 * max(map(abs, misses.values())) > options.tolerance)


if __name__ == "__main__":
    sys.exit(main())
