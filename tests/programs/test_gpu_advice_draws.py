"""Draws boxes and lists of settings, and runs each paste as a job would.

The advice comes from a noisy box, and the truth from the same box without its noise.
OVERLAP_DRAWS sets how many are drawn for each command.
"""

import json
import os
import random
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import GEMM, gpu, rows

DRAWS = int(os.environ.get("OVERLAP_DRAWS", "12"))
MIB = 2**20
BLOCKS, BLOCK_MIB = 8, 64


@dataclass
class Box:
    ranks: int
    scenario: str
    shell: dict
    is_capped: bool

    def run(self, command, flags, more="", exports=None):
        return gpu(
            f"-g {self.ranks} --check off {flags}",
            command=command,
            scenario=self.scenario + more,
            env=self.shell | (exports or {}),
        )

    def advice(self, command, flags, more=""):
        return json.loads(self.run(command, flags + " --format json", ",noise=0.02" + more).stdout)

    def truth(self, command, flags, exports=None):
        rounds = 10 if self.is_capped else 1
        return rows(self.run(command, f"{flags} --rounds {rounds}", exports=exports))


@dataclass
class Outcome:
    """Times are true ones. The default's is None where it does not fit."""

    has_verdict: bool
    has_pick: bool
    default_us: float | None
    best_us: float
    pasted_us: float | None
    overlap_loses: bool = False


def draw_box(draw):
    is_capped = draw.random() < 0.2
    keys = {
        "data": 0,
        "call_us": 1000,
        "channels": draw.choice([16, 32, 32]),
        "link_gb_per_s": draw.choice([10, 20, 40]),
        "beside_sms": draw.choice([1, 1.6, 2, 2.5]),
        "beside_kernel": draw.choice([1, 1, 1.3, 4]),
        "speed_spread": draw.choice([0, 0.1]),
        "power_cap": 0.1 if is_capped else 0,
    }
    scenario = ",".join(f"{key}={value}" for key, value in keys.items())
    return Box(draw.choice([2, 2, 3]), scenario, {}, is_capped)


def draw_limits(draw, box, may_use_variable=True):
    """A list that never names the default, as a flag or as a variable."""
    limits = ",".join(str(each) for each in draw.sample([1, 2, 4, 8, 12], draw.choice([2, 3])))
    if may_use_variable and draw.random() < 0.15:
        box.shell = draw.choice([{}, {"NCCL_MAX_CTAS": "24"}])
        return f"--env NCCL_MAX_CTAS={limits} --launches 4", limits.split(",")
    return f"--max-ctas {limits}", limits.split(",")


def draw_rounds(draw):
    return "--rounds 6" if draw.random() < 0.12 else ""


def time_of(row, column, slowdown="sustained_slowdown"):
    return float(row[column]) * float(row[slowdown] or 1)


def exports_of(paste):
    return dict(re.findall(r"^export (\w+)=(\S+)", "\n".join(paste), re.M))


def number_after(pattern, paste):
    found = re.search(pattern + r"([\d.]+)", "\n".join(paste))
    return found and float(found[1])


def bucket_of(paste):
    mib = number_after("bucket_cap_mb=", paste)
    return mib and int(mib * MIB)


def outcome_of_a_case(draw, command):
    box = draw_box(draw)
    work = f"--compute {GEMM} --calls 16 --total 128M"
    listed, limits = draw_limits(draw, box, may_use_variable=command == "run")
    if command == "explain" and draw.random() < 0.5:
        listed, limits = "", ["4", "8"]  # which it is to find by itself
    rounds = draw_rounds(draw)
    answer = box.advice(command, f"{work} --size 16M {listed} {rounds}")
    if command == "run":
        (answer,) = answer["contests"]
    has_pick = answer["pick"] if command == "run" else any(r["pick"] for r in answer["remedies"])

    (default,) = box.truth("run", f"{work} --size 16M")
    unlimited = Box(box.ranks, box.scenario, {}, box.is_capped)
    others = unlimited.truth("run", f"{work} --size 16M --max-ctas {','.join(limits)}")
    others = [row for row in others if row["max_ctas"] in limits]
    best_us = min(time_of(row, "overlap_us") for row in others)
    serial_us = min(float(row["serial_us"]) for row in [default, *others])
    pasted_us = None
    if paste := answer["paste"]:
        assert answer["not_modelled"].startswith("Not modelled: ")
        carveout = int(number_after(r"_set_sm_carveout_experimental\(", paste) or 0)
        flags = f"{work} --size {bucket_of(paste) or '16M'} --sm-carveout {carveout}"
        (applied,) = box.truth("run", flags, exports_of(paste))
        pasted_us = time_of(applied, "overlap_us")
        assert pasted_us <= 1.03 * serial_us
    return Outcome(
        not rounds,
        bool(has_pick),
        time_of(default, "overlap_us"),
        best_us,
        pasted_us,
        overlap_loses=best_us > serial_us,
    )


def write_model():
    lines = ["name,grad_bytes,dtype,unit,compute,forward_us"]
    lines += [
        f"w{i},{BLOCK_MIB}M,fp32,blocks.{i},{'+'.join([GEMM] * 6)},3000"
        for i in reversed(range(BLOCKS))
    ]
    Path("m.csv").write_text("\n".join(lines))


def outcome_of_ddp(draw):
    box = draw_box(draw)
    listed, limits = draw_limits(draw, box)
    buckets = ",".join(draw.sample(["32M", "128M", "256M"], draw.choice([1, 2])))
    rounds = draw_rounds(draw)
    answer = box.advice("tune", f"--model m.csv --bucket {buckets} {listed} {rounds}")

    (default,) = (
        row for row in box.truth("tune", "--model m.csv --bucket default") if row["case"] == "ddp"
    )
    unlimited = Box(box.ranks, box.scenario, {}, box.is_capped)
    flags = f"--model m.csv --exhaustive --bucket {buckets} --max-ctas {','.join(limits)}"
    others = [row for row in unlimited.truth("tune", flags) if row["max_ctas"] in limits]
    pasted_us = None
    if paste := answer["paste"]:
        bucket = str(bucket_of(paste) or "default")
        applied = box.truth("tune", f"--model m.csv --bucket {bucket}", exports_of(paste))
        (row,) = (row for row in applied if (row["policy"], row["bucket"]) == ("ddp", bucket))
        pasted_us = time_of(row, "step_us")
    return Outcome(
        not rounds,
        any(row["pick"] for row in answer["finalists"]),
        time_of(default, "step_us"),
        min(time_of(row, "step_us") for row in others),
        pasted_us,
    )


def fsdp2_row_for(paste, box):
    group = number_after(r"blocks\[i:i \+ ", paste)
    reshard = "on" if "reshard_after_forward=True" in "".join(paste) else "off"
    flags = f"--group {int(group or 1)} --reshard {reshard} --prefetch 0 --max-ctas auto"
    applied = box.truth("tune", f"--model m.csv --policy fsdp2 {flags}", exports_of(paste))
    wanted = ("fsdp2", str(int(group)), reshard) if group else ("serial", "1", "on")
    (row,) = (row for row in applied if (row["policy"], row["group"], row["reshard"]) == wanted)
    return row


def outcome_of_fsdp2(draw):
    box = draw_box(draw)
    groups = ",".join(draw.sample(["1", "2", "4"], 2))
    search = f"--model m.csv --policy fsdp2 --group {groups} --prefetch 0 --reshard on,off"
    search += f" --max-ctas {draw.choice(['auto', '4,8'])}"
    # With only Adam's state, so small a job can need less than its replay, which then cannot run.
    search += " --optimizer-bytes 16"
    every = box.truth("tune", f"{search} --exhaustive")

    def needs(row):
        return int(row["memory_bytes"]) + 4 * BLOCKS * BLOCK_MIB * MIB / box.ranks

    # The GPU holds some of them, and the tool's own buffers take a little of it.
    room = draw.choice(sorted({needs(row) for row in every})) / 0.9 + 48 * MIB
    rounds = draw_rounds(draw)
    answer = box.advice("tune", f"{search} {rounds}", f",memory_mib={int(room / MIB)}")
    # What needs more than the default must leave a tenth free.
    free = room - 44 * MIB
    (usual,) = (needs(row) for row in every if row["case"] == "fsdp2")
    fitting = [row for row in every if needs(row) <= min(free, max(usual, 0.9 * free))]
    pasted_us = None
    if paste := answer["paste"]:
        row = fsdp2_row_for(paste, box)
        assert needs(row) <= room
        pasted_us = time_of(row, "step_us")
    default_us = [time_of(row, "step_us") for row in fitting if row["case"] == "fsdp2"]
    return Outcome(
        not rounds and len(fitting) > len(default_us),
        any(row["pick"] for row in answer["finalists"]),
        min(default_us, default=None),
        min(time_of(row, "step_us") for row in fitting),
        pasted_us,
    )


def outcome_of(command, draw):
    if command != "tune":
        return outcome_of_a_case(draw, command)
    write_model()
    return draw.choice([outcome_of_ddp, outcome_of_fsdp2])(draw)


@pytest.mark.parametrize("command", ["run", "explain", "tune"])
def test_a_paste_does_no_harm_and_finds_a_planted_gain(command):
    seen = Counter()
    for seed in range(DRAWS):
        outcome = outcome_of(command, random.Random(f"{command} {seed}"))
        about = f"draw {seed}: {outcome}"
        if not outcome.has_verdict:
            assert (outcome.has_pick, outcome.pasted_us) == (False, None), about
            seen["without a verdict"] += 1
            continue
        if outcome.pasted_us and outcome.default_us:
            assert outcome.pasted_us <= 1.02 * outcome.default_us, about
        if outcome.default_us and outcome.default_us < 1.1 * outcome.best_us:
            seen["with little to gain"] += 1
        elif outcome.overlap_loses:
            seen["where serial wins"] += 1
        else:
            seen["planted"] += 1
            seen["found"] += (outcome.pasted_us or float("inf")) <= 1.03 * outcome.best_us
    print(command, dict(seen))
    assert min(seen["planted"], seen["with little to gain"], seen["without a verdict"]) > 0, seen
    assert seen["found"] >= 0.95 * seen["planted"], seen
