"""The manual's links lead somewhere, its commands are valid, and its outputs are the program's.

After a change to what the program prints, scripts/manual.py rewrites the outputs.
"""

import functools
import re
import shlex
import sys
from pathlib import Path

import pytest
from small_job import write_model

from harness import PROGRAM, ROOT, bench, execute

sys.path.insert(0, str(ROOT / "scripts"))
import manual

PAGES = manual.PAGES
COMMANDS = ["run", "explain", "tune", "buckets", "predict", "trace", "compare", "report", "doctor"]
EXAMPLES = [example for page in PAGES for example in manual.examples_in(page)]
FLAG = r"(?<![\w-])--?[a-z][\w-]*"
# Flags of other programs that the running text names: Megatron, XLA, Slurm and the exporter.
FOREIGN_FLAGS = """--micro-batch-size --seq-length --tensor-model-parallel-size --bf16
    --expert-model-parallel-size --moe-expert-capacity-factor --grad-reduce-in-bf16
    --use-distributed-optimizer --nccl-communicator-config-path --tp-comm-overlap --ddp-bucket-size
    --overlap-param-gather --xla_gpu_all_reduce_combine_threshold_bytes --gpus-per-node
    --gpus-per-task --gpu-bind --help --config-settings --measure --device"""
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def spans_in(page):
    return re.findall(r"`([^`\n]+)`", prose_of(page))


def commands(page):
    """The words after `overlap-bench`, in blocks and in running text, but not in outputs."""
    code = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S) + spans_in(page)
    code += [command for example in manual.examples_in(page) for command in example.commands]
    text = "\n".join(code).replace("\\\n", " ")
    lines = re.findall(r"\boverlap-bench ([a-z]+\b[^;|&\n]*)", text)
    return [shlex.split(line, comments=True) for line in lines]


@functools.cache
def flags_of(command):
    return set(re.findall(FLAG, bench(command, "--help").stdout))


def with_exported_model(words):
    """Building a Hugging Face model needs PyTorch, unless Megatron's layers are asked for."""
    if "--seq" not in words or {"--tp", "--ep"} & set(words):
        return words
    write_model(blocks=4, hidden=64, vocabulary=64)
    dropped = {words.index(flag) + i for flag in ("--model", "--batch", "--seq") for i in (0, 1)}
    return [word for i, word in enumerate(words) if i not in dropped] + ["--model", "m.csv"]


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


@each_page
def test_the_scripts_and_files_that_it_names_exist(page):
    folders = "scripts|bench|harness|examples|configs|tests|.ci"
    for path in re.findall(rf"(?:^|[ `])((?:{folders})/[\w./*-]*\w)", page.read_text(), re.M):
        assert list(ROOT.glob(path)), path


def test_commands_have_only_flags_of_their_help():
    found = [words for page in PAGES for words in commands(page)]
    assert len(found) > 25
    for command, *words in found:
        assert {word for word in words if word.startswith("-")} <= flags_of(command), words


@each_page
def test_flags_in_running_text_exist(page):
    known = set(FOREIGN_FLAGS.split()).union(*map(flags_of, COMMANDS))
    spans = [span for span in spans_in(page) if span.startswith("--")]
    assert set(re.findall(FLAG, " ".join(spans))) - known == set()


@each_page
def test_commands_that_measure_pass_a_dry_run(page):
    manual.furnish(Path.cwd(), page)
    for words in commands(page):
        # A baseline must have been measured, as it is in the gate's own example.
        if words[0] in ("run", "explain", "tune") and "--baseline" not in words:
            on_host = "--progress" in words or "sweep.toml" in words
            backend = ["--backend", "host" if on_host else "cuda"] * ("--backend" not in words)
            ranks = ["-g", "2"] * ("-g" not in words)
            dry = ["--dry-run"] * ("--dry-run" not in words)
            execute(PROGRAM, *with_exported_model(words), *ranks, *backend, *dry)


@pytest.mark.parametrize(
    "example",
    [example for example in EXAMPLES if example.kind != "cpu"],
    ids=lambda example: example.page.stem,
)
def test_an_output_that_no_timing_changes_is_what_the_program_prints(example):
    if need := manual.lacking(example):
        pytest.skip(f"it needs {need}")
    assert example.text == manual.transcript(example, Path.cwd()), "run scripts/manual.py --exact"


def test_every_example_shows_an_output():
    assert [
        each.commands for each in EXAMPLES if each.text.endswith(each.commands[-1] + "\n")
    ] == []


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"last": "6"}, "a\n\nb\nc\n\nd\n"),
        ({"last": "4"}, "...\nb\nc\n\nd\n"),
        ({"last": "3"}, "...\nd\n"),
        ({"first": "1"}, "a\n...\n"),
    ],
)
def test_an_excerpt_is_marked_and_ends_with_whole_paragraphs(options, shown):
    assert manual.excerpt("a\n\nb\nc\n\nd\n", options) == shown


def test_the_script_rewrites_a_stale_output_and_nothing_else():
    page = Path("page.md")
    page.write_text("Before.\n```console saved\n$ true\n$ echo \\\n  new\nold\n```\nAfter.\n")
    execute(sys.executable, manual.__file__, page)
    fresh = "Before.\n```console saved\n$ true\n...\n$ echo \\\n  new\nnew\n```\nAfter.\n"
    assert page.read_text() == fresh


@pytest.mark.parametrize("block", ["\n$ true", " saved lats=3\n$ true", " saved\n$ false"])
def test_the_script_refuses_a_block_that_it_cannot_run(block):
    Path("page.md").write_text(f"```console{block}\n```\n")
    execute(sys.executable, manual.__file__, "page.md", status=2)
