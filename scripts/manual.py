#!/usr/bin/env python3
"""Runs the commands of the manual's console blocks at 80 columns, and rewrites their output.

Usage: scripts/manual.py [--exact] [PAGE...]     $OVERLAP_BUILD names another build than build/.

A block's opening line says how it is run, as in "```console simulated last=12":

  saved       It only reads files.
  simulated   It measures on the virtual GPU. `gpu=KEY=VALUE,...` plants more for its last command.
  cpu         It measures on this machine's CPUs, which should be idle. `link=2gbit` slows the link.
  last=N      Show the whole paragraphs that fit in the last N lines; `first=N` shows N lines.
  exit=N      The exit code of the last command.
  torch       It needs $OVERLAP_TORCH_PYTHON, a Python with PyTorch and transformers.

Only a block's last command shows its output, and "..." marks what was left out.
tests/programs/test_manual.py compares the first two kinds exactly, and --exact rewrites only those.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("OVERLAP_BUILD", ROOT / "build")).resolve()
VIRTUAL_GPU = BUILD / "tests/virtual_gpu/libvirtual_gpu.so"
TORCH_PYTHON = os.environ.get("OVERLAP_TORCH_PYTHON")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

BLOCK = re.compile(r"^```console(.*?)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)
# A block of Python or TOML whose first line names a file is that file, for its page's commands.
FILE = re.compile(r"^```(?:python|toml)\n(# ([\w-]+\.(?:py|toml))\n.*?)^```$", re.M | re.S)
KINDS = {"saved", "simulated", "cpu"}
OPTIONS = {"gpu", "link", "first", "last", "exit", "torch"}
LEFT_OUT = "...\n"
# Full-size shapes move no data, and a kernel takes 1.2 times as long while NCCL holds 16 SMs.
BOX = "data=0,beside_sms=1.2"
# Most of a simulated run is its start, so this leaves out cuBLASLt and MPI's unused plug-ins.
QUICK_START = (
    'LD_LIBRARY_PATH="${MANUAL_PRELOAD%/*}/light${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" '
    "OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1 "
    "HWLOC_COMPONENTS=-linuxio HWLOC_PLUGINS_PATH=/nonexistent"
)
HANG_S = 600

# The sizes of the models that the manual names, so that no command needs the hub.
DECODER = {"hidden_size": 4096, "num_attention_heads": 32, "num_key_value_heads": 8}
DECODER |= {"head_dim": 128}
MODELS = {
    "Qwen/Qwen3-8B": {"model_type": "qwen3", "num_hidden_layers": 36, "vocab_size": 151936}
    | {"intermediate_size": 12288},
    "mixtral-8x7b": {"model_type": "mixtral", "num_hidden_layers": 32, "vocab_size": 32000}
    | {"intermediate_size": 14336, "num_local_experts": 8, "num_experts_per_tok": 2},
}


@dataclass(frozen=True)
class Example:
    page: Path
    kind: str
    options: dict[str, str]
    commands: list[str]
    text: str
    span: tuple[int, int]


def examples_in(page: Path) -> list[Example]:
    found = []
    for block in BLOCK.finditer(page.read_text()):
        kind, *rest = block[1].split() or [""]
        options = {name: value for name, _, value in (each.partition("=") for each in rest)}
        commands = COMMAND.findall(block[2])
        if kind not in KINDS or not OPTIONS.issuperset(options) or not commands:
            raise ValueError(f"{page}: scripts/manual.py cannot run the block 'console{block[1]}'")
        found.append(Example(page, kind, options, commands, block[2], block.span(2)))
    return found


def lacking(example: Example) -> str | None:
    """What this machine would need to run the example."""
    if example.kind == "simulated" and not VIRTUAL_GPU.exists():
        return "the virtual GPU"
    if "torch" in example.options and not TORCH_PYTHON:
        return "OVERLAP_TORCH_PYTHON"
    return None


def furnish(folder: Path, page: Path) -> None:
    """Gives an empty folder the files that the page's commands name."""
    for saved in [*ROOT.glob("results/h100-*"), ROOT / "results/host-example"]:
        shutil.copytree(saved, folder / "results" / saved.name)
    shutil.copytree(ROOT / "tests/samples", folder / "tests/samples")
    for name, sizes in MODELS.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "config.json").write_text(json.dumps({**DECODER, **sizes}))
    for text, name in FILE.findall(page.read_text()):
        (folder / name).write_text(text)
    # The virtual GPU would bring the system's libstdc++ into a Python that may need a newer one.
    python = folder / "python"
    python.write_text('#!/bin/sh\nunset LD_PRELOAD\nexec "$OVERLAP_TORCH_PYTHON" "$@"\n')
    python.chmod(0o755)


def environment(planted: str) -> dict[str, str]:
    foreign = ("NCCL_", "CUDA_LAUNCH", "CUDA_DEVICE", "OMP_", "SLURM_")
    return {name: value for name, value in os.environ.items() if not name.startswith(foreign)} | {
        "COLUMNS": "80",
        "LC_ALL": "C",
        "MANUAL_PROGRAM": str(BUILD / "overlap-bench"),
        "MANUAL_PRELOAD": str(VIRTUAL_GPU),
        "MANUAL_SLOW_LINK": str(ROOT / "scripts/lib/slow_link.sh"),
        "VIRTUAL_GPU": planted,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }


def program(example: Example) -> str:
    """The shell function that stands for overlap-bench, with what a reader need not type."""
    call = '"$MANUAL_PROGRAM" "$@"' + " --python ./python" * ("torch" in example.options)
    if example.kind == "simulated":
        call = f'LD_PRELOAD="$MANUAL_PRELOAD" {call} --backend cuda --check off'
        call = f"{QUICK_START} {call}"
    elif example.kind == "cpu":
        call += " --backend host"
    if "link" in example.options:
        call = f'source "$MANUAL_SLOW_LINK"; on_slow_link {example.options["link"]} {call}'
    return f"overlap-bench() {{ {call}; }}"


def excerpt(output: str, options: dict[str, str]) -> str:
    lines = output.splitlines(keepends=True)
    if len(lines) > int(options.get("first", len(lines))):
        return "".join(lines[: int(options["first"])]) + LEFT_OUT
    earliest = len(lines) - int(options.get("last", len(lines)))
    if earliest <= 0:
        return output
    starts = [i for i in range(earliest, len(lines)) if lines[i - 1] == "\n"]
    return LEFT_OUT + "".join(lines[min(starts, default=earliest) :])


def transcript(example: Example, folder: Path) -> str:
    """What the block should hold. `folder` is empty."""
    furnish(folder, example.page)
    text = ""
    for number, command in enumerate(example.commands, 1):
        is_last = number == len(example.commands)
        options = example.options if is_last else {}
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"{program(example)}\n{command}"],
            cwd=folder,
            env=environment(",".join(filter(None, [BOX, options.get("gpu")]))),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=HANG_S,
            check=False,
        )
        if result.returncode != int(options.get("exit", 0)):
            said = result.stdout + result.stderr
            raise RuntimeError(f"{command}\nexited {result.returncode}:\n{said}")
        text += f"$ {command}\n" + (excerpt(result.stdout, options) if is_last else LEFT_OUT)
    return text


def rewrite(page: Path, exact_only: bool) -> bool:
    """Whether every block that was asked for could be run."""
    is_whole = True
    # From the end, so that the earlier blocks stay where they were found.
    for example in reversed(examples_in(page)):
        if exact_only and example.kind == "cpu":
            continue
        print(f"{page.name}: {example.commands[-1].splitlines()[0]}", file=sys.stderr)
        if need := lacking(example):
            print(f"  left as it was, since it needs {need}", file=sys.stderr)
            is_whole = False
            continue
        with tempfile.TemporaryDirectory() as folder:
            fresh = transcript(example, Path(folder))
        text, (begin, end) = page.read_text(), example.span
        page.write_text(text[:begin] + fresh + text[end:])
    return is_whole


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, metavar="PAGE")
    parser.add_argument("--exact", action="store_true", help="leave the blocks of kind cpu alone")
    arguments = parser.parse_args()
    try:
        done = [rewrite(page, arguments.exact) for page in arguments.pages]
    except (OSError, RuntimeError, ValueError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0 if all(done) else 1


if __name__ == "__main__":
    sys.exit(main())
