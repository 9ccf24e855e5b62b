"""The measurements of scripts/trace-speed. Arguments: program, trace, a scratch folder, rounds."""

import csv
import gzip
import json
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PEER = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
overlap = analysis.get_comm_comp_overlap(visualize=False)
print(overlap["comp_comm_overlap_pctg"].iloc[0])
"""
LEAST_SPEEDUP = 10
MOST_MEMORY = 3
MOST_GROWTH = 1.25  # of the time for a byte, from the smallest copy to the largest


@dataclass
class Timing:
    seconds: float
    megabytes: float
    output: str


def run_once(command: list[str], work: Path) -> Timing:
    # A child of this large process would inherit its peak memory, so GNU time is the parent.
    peak = work / "peak"
    start = time.perf_counter()
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", "-o", str(peak), *command], capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{result.stderr}")
    return Timing(seconds, int(peak.read_text()) * 1024 / 1e6, result.stdout)


def interleaved(commands: list[list[str]], rounds: int, work: Path) -> list[Timing]:
    """Each command's median time and greatest memory, after one round to warm up."""
    runs = [[run_once(command, work) for command in commands] for _ in range(rounds + 1)][1:]
    return [
        Timing(
            statistics.median(run.seconds for run in each),
            max(run.megabytes for run in each),
            each[0].output,
        )
        for each in zip(*runs, strict=True)
    ]


def repeat(text: bytes, copies: int, path: Path) -> float:
    """Writes the events again and again, later and with fresh ids. Returns the megabytes."""
    trace = json.loads(text)
    events = trace.pop("traceEvents")
    times = [event["ts"] for event in events if event["ph"] == "X"]
    period = 2 * (max(times) - min(times))
    with gzip.open(path, "wb", compresslevel=6) as file:
        file.write(json.dumps(trace)[:-1].encode() + b', "traceEvents": [')
        for copy in range(copies):
            for event in events:
                event["ts"] = event.get("ts", 0) + period
                for key in event.get("args", {}).keys() & {"correlation", "External id"}:
                    event["args"][key] += 10**8
            dense = json.dumps(events, separators=(",\n", ": "))[1:-1]
            # Indented as far as it takes to be as long as the original.
            indent = " " * round((len(text) - len(dense)) / dense.count("\n"))
            file.write((("," if copy else "") + dense.replace("\n", "\n" + indent)).encode())
        file.write(b"]}")
        return file.tell() / 1e6


def first_row(timing: Timing) -> dict[str, str]:
    return next(csv.DictReader(timing.output.splitlines()))


def judged(label: str, met: bool) -> bool:
    print(label + ("" if met else "  MISSED"))
    return met


def main() -> int:
    program, trace, work, rounds = sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4])
    text = gzip.decompress(Path(trace).read_bytes())
    (work / "peer").mkdir()
    shutil.copy(trace, work / "peer/trace.json.gz")
    ours = [program, "trace", "--format", "csv"]
    commands = [[sys.executable, "-c", PEER, str(work / "peer")], [*ours, trace]]
    peer, summary, kernels = interleaved([*commands, [*ours, trace, "--kernels"]], rounds, work)

    print(f"{len(text) / 1e6:.0f} MB unpacked; medians of {rounds} rounds")
    for name, each in [("HolisticTraceAnalysis", peer), ("trace", summary), ("--kernels", kernels)]:
        print(f"{name:22} {each.seconds:6.3f} s {each.megabytes:5.0f} MB", end="")
        print(f" {peer.seconds / each.seconds:5.1f}x")
    theirs, mine = float(peer.output.split()[-1]), float(first_row(summary)["overlap_pct"])
    met = [
        judged(f"overlap {mine}% against {theirs}%", abs(mine - theirs) < 0.015),
        judged(f"{LEAST_SPEEDUP}x faster", peer.seconds >= LEAST_SPEEDUP * summary.seconds),
    ]

    copies = [2, 5, 10]
    files = [work / f"{count}.json.gz" for count in copies]
    sizes = [repeat(text, count, file) for count, file in zip(copies, files, strict=True)]
    for flags in ([], ["--kernels"]):
        name = " ".join(["trace", *flags])
        timings = interleaved([[*ours, str(file), *flags] for file in files], rounds, work)
        for size, each in zip(sizes, timings, strict=True):
            print(
                f"{name:15} {size:4.0f} MB unpacked {each.seconds:6.3f} s {each.megabytes:5.0f} MB"
            )
        growth = timings[-1].seconds / sizes[-1] / (timings[0].seconds / sizes[0])
        memory = timings[-1].megabytes / sizes[-1]
        met.append(judged(f"time for a byte grows {growth:.2f}x", growth <= MOST_GROWTH))
        met.append(judged(f"memory is {memory:.2f}x the unpacked size", memory < MOST_MEMORY))
        if not flags:
            expected = copies[-1] * int(first_row(summary)["kernels"])
            met.append(
                judged("every kernel read", int(first_row(timings[-1])["kernels"]) == expected)
            )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
