"""`run --chain` against the same chains in plain PyTorch on a slow link, five times each.

Both have 2,048 tokens of width 1,024, and use the same GEMM. Gloo gets one thread, since two would
send two pieces at once.
"""

import json
import operator
import subprocess
from pathlib import Path
from statistics import median

from lib.accuracy.bench import Bench, keep_to_cores, on_link

RUNS, LINK = 5, "3gbit"
SCRIPT = Path(__file__).with_name("torch_chains.py")
GEMM = f"py:{SCRIPT}:product"
CHAINS = {
    "gather-gemm": f"all-gather:8M+{GEMM}",
    "moe": f"{GEMM}+all-to-all:8M+{GEMM}+all-to-all:8M",
}


def pytorch_times(bench: Bench, name: str, run: int) -> dict[str, list[float]]:
    output = bench.scratch / f"pytorch-{name}-{run}.json"
    if not output.exists():
        command = [*on_link(LINK), str(bench.python), "-B", str(SCRIPT), name, str(output)]
        subprocess.run(command, check=True)
    times: dict[str, list[float]] = json.loads(output.read_text())
    return times


def misses_of(bench: Bench, name: str, run: int) -> dict[str, float]:
    theirs = pytorch_times(bench, name, run)
    # Gloo's threads sleep while they wait for the network.
    flags = ["--chain", CHAINS[name], "--python", str(bench.python), "--progress", "sleep"]
    rows = bench.measure("run", *flags, "--rounds", "15", link=LINK, name=f"{name}-{run}").rows()
    ours = {row["pieces"]: row for row in rows}
    pick = next((pieces for pieces, row in ours.items() if row["pick"]), "1")

    def gain_missed(pieces: str) -> float:
        gain: float = median(map(operator.truediv, theirs["1"], theirs[pieces]))
        return float(ours[pieces]["gain_over_serial"]) - gain

    best_us = min(map(median, theirs.values()))
    return {
        "pick": median(theirs[pick]) / best_us - 1,
        "gain": gain_missed(pick),
        "halves": gain_missed("2"),
        "uncut": float(ours["1"]["overlap_us"]) / median(theirs["1"]) - 1,
    }


TARGETS = {
    "pick": ("PyTorch at our pick, over its best", 0.02),
    "gain": ("our gain at the pick, less PyTorch's", 0.05),
    "halves": ("our gain in two pieces, less PyTorch's", 0.05),
    "uncut": ("our uncut time, over PyTorch's", None),
}


def run(bench: Bench) -> None:
    keep_to_cores(2)
    for name in CHAINS:
        runs = [misses_of(bench, name, i) for i in range(RUNS)]
        for key, (what, target) in TARGETS.items():
            values = [each[key] for each in runs]
            bench.report(
                f"{name}: {what}",
                f"{median(values):+.1%} ({min(values):+.1%} to {max(values):+.1%})",
                None if target is None else abs(median(values)) <= target,
            )
