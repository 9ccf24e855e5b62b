"""Configs as people save them give the clean file's cases, or a message that names the cause."""

import functools
import os
from pathlib import Path

import pytest

from harness import PROGRAM, bench, execute, rows

CLEAN = {
    "toml": """budget = "1.5s"

[[sweep]]
compute = "gemm:64x64x64:fp16"
size = ["1.5M", "4096"]
total = "25M"
calls = 1024
""",
    "csv": """compute,size,total,calls
gemm:64x64x64:fp16,1.5M,25M,1024
gemm:64x64x64:fp16,4096,25M,1024
""",
}
LISTING = "run --backend host --dry-run --format csv"


def swap(old, new):
    return lambda text: text.replace(old, new)


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def with_comment(cell):
    return lambda text: text.replace("calls", "calls,comment").replace("1024", f"1024,{cell}")


def semicolons(old, new):
    return lambda text: text.replace(",", ";").replace(old, new)


ANY_FILE = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": swap("\n", "\r\n"),
    "CR": swap("\n", "\r"),
    "no last line break": str.rstrip,
    "capitals": str.upper,
    "stray spaces": each_line(lambda line: f"  {line.replace(',', ' , ')} "),
    "empty rows": swap("\n", "\n\n"),
    "25MB": swap("25M", "25MB"),
    "25 MiB": swap("25M", "25 MiB"),
    "float16": swap("fp16", "float16"),
    "half": swap("fp16", "half"),
    "1024.0": swap("1024", "1024.0"),
    "exponent": swap("1024", "1.024E+03"),
}
SAME = {
    "toml": ANY_FILE | {"decimal comma in a time": swap("1.5s", "1,5s")},
    "csv": ANY_FILE
    | {
        "semicolons": swap(",", ";"),
        "tabs": swap(",", "\t"),
        "title": lambda text: "Cases for Monday,,,\n,,,\n" + text,
        "Excel's sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
        "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
        "reordered": each_line(lambda line: ",".join(reversed(line.split(",")))),
        "extra column": with_comment('"a, ""b"""'),
        "line break in a cell": with_comment('"one\n# two, ""three""\n"'),
        "decimal comma": semicolons("1.5M", "1,5M"),
    },
}


def save(kind, text):
    path = Path(f"saved.{kind}")
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@functools.cache
def clean_listing():
    result = bench(LISTING, save("csv", CLEAN["csv"]))
    assert [(row["size_bytes"], row["total_bytes"], row["calls"]) for row in rows(result)] == [
        ("1572864", "26214400", "1024"),
        ("4096", "26214400", "1024"),
    ]
    return result.stdout


@pytest.mark.parametrize(("kind", "form"), [(kind, form) for kind in SAME for form in SAME[kind]])
def test_the_same_cases(kind, form):
    text = SAME[kind][form](CLEAN[kind])
    assert text != CLEAN[kind]
    assert bench(LISTING, save(kind, text)).stdout == clean_listing()


@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("toml", swap("1.5M", "1,5M"), ":5: size: '1,5M' could be one number or a list"),
        ("toml", swap("4096", "16,384"), ":5: size: '16,384' could be one number or a list"),
        ("toml", swap("1024", '"1,024"'), ":7: calls: '1,024' could be one number or a list"),
        ("toml", swap("4096", "4.000"), "'4.000' is not a whole number, unless it means 4000"),
        ("toml", swap("1.5s", "1,500s"), "could mean 1500 or 1.500"),
        ("toml", swap('"25M"', "25M"), ":6: not valid TOML (text needs quotes"),
        ("toml", swap('"25M"', "\u201c25M\u201d"), ":6: not valid TOML (it has curly quotes"),
        ("toml", swap("calls = ", "calls =\u00a0"), ":7: not valid TOML (it has a no-break space"),
        ("toml", lambda text: "Cases for Monday\n" + text, "start a title or comment with #"),
        ("toml", lambda text: text.encode("utf-16"), "UTF-16 or binary; save it as UTF-8"),
        ("csv", lambda text: text.encode("utf-16"), "UTF-16 or binary; save it as UTF-8"),
        ("csv", swap("1024", "1024.5"), ":2: calls: '1024.5' is not a whole number"),
        ("csv", swap("1.5M", "1,5M"), ":2: "),
        ("csv", swap("calls", "cals"), "unknown column 'cals'; did you mean 'calls'"),
        ("csv", with_comment('12" wide'), ":2: a quote is not closed"),
    ],
)
def test_an_unclear_file_names_the_cause(kind, change, cause):
    assert cause in bench(LISTING, save(kind, change(CLEAN[kind])), status=2).stderr


def test_a_list_with_commas_is_still_a_list():
    config = save("toml", 'compute = "gemm:8x8x8:fp32"\nsize = "256, 512,1K"\ncalls = "64,128"')
    assert "could be one number" in bench(LISTING, config, status=2).stderr
    config = save("toml", 'compute = "gemm:8x8x8:fp32"\nsize = "256, 1K,2048,4K"\ncalls = "64,128"')
    assert len(rows(bench(LISTING, config))) == 8


def in_little_memory(*arguments):
    """A limit that was met only after allocating would end in another way here."""
    sanitized = "ASAN_OPTIONS" in os.environ  # ASan reserves terabytes of addresses
    limits = ["--cpu=60"] if sanitized else ["--cpu=10", f"--as={256 << 20}"]
    return execute("prlimit", *limits, PROGRAM, *LISTING.split(), *arguments, status=2).stderr


def numbers(count):
    return ", ".join(str(number) for number in range(1, count + 1))


TOO_MUCH = {
    "cases": ("toml", f'size = "4..1G"\ncalls = [{numbers(4000)}]', "more than 10000 cases"),
    "sweeps": ("toml", f'[[sweep]]\nsize = "1K..1M"\ncalls = [{numbers(99)}]\n' * 3000, "10000"),
    "messages": ("toml", 'size = 4\ntotal = "1G"', "more than 65536 messages"),
    "calls": ("toml", "calls = 65537", "from 1 to 65536"),
    "total": ("toml", 'total = "65G"', "over the limit of 64G"),
    "tensor": ("toml", 'compute = "gemm:65536x65536x8:fp16"', "fewer than 2^31 elements"),
    "line": ("toml", "a." * 500_000 + "a = 1", "over the limit of 32K"),
    "longest key": ("toml", "a." * 16_000 + "a = 1", "unknown key 'a'"),
    "rows": ("csv", "size\n" + "4\n" * 7_000_000, "more than"),
    "cells": ("csv", "size\n4" + "," * 15_000_000, "more than 16384 cells"),
}


@pytest.mark.parametrize("limit", TOO_MUCH)
def test_a_limit_is_met_before_memory_is(limit):
    kind, text, cause = TOO_MUCH[limit]
    assert cause in in_little_memory(save(kind, text))


def test_a_huge_file_is_refused_unread():
    os.truncate(save("toml", ""), 8 << 30)
    assert "over the limit of 16M" in in_little_memory("saved.toml")
