"""What --help lists, and in which order. tests/snapshots/help.txt has its words."""

import re

import pytest
from test_snapshots import COMMANDS

from harness import bench


def flags_in(text):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M)


@pytest.mark.parametrize("command", ["run", "explain", "tune", "predict", "buckets"])
def test_the_short_help_has_the_examples_and_the_first_flags(command):
    brief, full = (bench(command, flag).stdout for flag in ("-h", "--help"))
    assert "Examples:" in brief
    assert 5 < len(flags_in(brief)) < 15 < len(flags_in(full))
    assert full.startswith(brief.rpartition("\n\n")[0])


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_has_a_topic_and_is_listed_once(command):
    text = bench(command, "--help").stdout
    assert "Other flags" not in text
    assert len(flags_in(text)) == len(set(flags_in(text))) > 0


def test_the_frameworks_of_today_come_first():
    text = bench("tune --help").stdout
    places = [text.index(name) for name in ("ddp:", "zero3:", "megatron:", "horovod", "--cycle")]
    assert places == sorted(places)
    assert "deepspeed: DeepSpeed ZeRO-2" in text


@pytest.mark.parametrize("command", ["explain", "predict"])
def test_what_a_command_refuses_is_not_offered(command):
    for offered in (
        flags_in(bench(command, "--help").stdout),
        bench("--complete", command, "-").stdout.split(),
    ):
        assert "--model" in offered
        assert not {"--tp", "--ep", "--current", "--replicas"} & set(offered)


def test_a_flag_of_another_command_is_named_as_that():
    assert "it is a flag of tune and buckets" in bench("predict --tp 2", status=2).stderr


def test_pipelines_are_said_not_to_be_replayed():
    refusal = bench("tune --model small --pp 2", status=2).stderr
    assert "pipeline parallelism is not replayed" in refusal
    assert "--tp" not in refusal
