"""`tune` against real DistributedDataParallel on a slow link, five times for each of two jobs.

The jobs are ResNet-18 at batch 2, and a Llama of six blocks with 128 tokens and 2 micro-batches.
Real DDP runs at its default and at 1, 5, 25 and 100 MiB in 20 shuffled rounds. The model is
exported with the times of those rounds, and `tune` then picks a size.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from lib.accuracy.bench import ROOT, Bench, on_link

RUNS, LINK = 5, "3gbit"
SMALL_LLAMA = {
    "model_type": "llama",
    "hidden_size": 384,
    "intermediate_size": 1024,
    "num_hidden_layers": 6,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "vocab_size": 2048,
}
TARGETS = {
    "step": ("the step, over DDP's", 0.03),
    "gain": ("the gain over the default, less DDP's", 0.02),
    "pick": ("DDP at the pick, over its best", 0.01),
}


def misses_of(bench: Bench, job: list[str], folder: Path) -> dict[str, float]:
    if not (folder / "misses.json").exists():
        script = [str(bench.python), "-B", str(ROOT / "scripts/validate_ddp.py")]
        command = [*on_link(LINK), "env", "CUDA_VISIBLE_DEVICES=", *script, *job]
        command += ["--keep", str(folder)]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        if not (folder / "misses.json").exists():
            sys.exit(ended.stderr)
    misses: dict[str, float] = json.loads((folder / "misses.json").read_text())
    return misses


def run(bench: Bench) -> None:
    config = bench.scratch / "small-llama.json"
    config.write_text(json.dumps(SMALL_LLAMA))
    llama = [str(config), "--batch", "1", "--seq", "128", "--accumulate", "2"]
    for name, job in {"ResNet-18": [], "Llama": llama}.items():
        runs = [misses_of(bench, job, bench.scratch / f"ddp-{name}-{i}") for i in range(RUNS)]
        for key, (what, target) in TARGETS.items():
            values = [each[key] for each in runs]
            median = statistics.median(values)
            bench.report(
                f"{name}: {what}",
                f"{median:+.1%} ({min(values):+.1%} to {max(values):+.1%})",
                abs(median) <= target,
            )
