"""Input is read rightly or its doubt is named, and users' text stays text."""

import gzip
import json
import zipfile
from pathlib import Path

import pytest
from made_traces import write
from saved_runs import saved_run

from harness import GEMM, ROOT, bench, column, rows, said

LISTING = f"run --backend host --dry-run --compute {GEMM} --size 1K"


def model_bytes(*arguments):
    result = bench("buckets --policy serial --format csv --model", *arguments)
    return int(rows(result)[0]["bytes"]), result.stderr


def test_rows_that_are_numbered_with_a_hash_are_read():
    cases = write("c.csv", f"name,compute,size\n#1 baseline,{GEMM},1K\n#2,{GEMM},2K\nc,{GEMM},4K\n")
    result = bench("run --backend host --dry-run --format csv", cases)
    assert column(result, "size_bytes") == ["1024", "2048", "4096"]
    assert "c.csv:2-3: read as rows" in result.stderr
    assert model_bytes(write("m.csv", "name,grad_bytes\n#1 conv,4096\nfc,4096\n"))[0] == 8192


def test_a_row_that_was_commented_out_is_named():
    cases = write("c.csv", f"compute,size\n#{GEMM},1K\n{GEMM},2K\n")
    result = bench("run --backend host --dry-run --format csv", cases)
    assert column(result, "size_bytes") == ["2048"]
    assert "c.csv:2: left out as comments" in result.stderr


@pytest.mark.parametrize("last", ["Summe,7000", "Total,5000"])
def test_a_row_that_may_be_a_sum_is_named(last):
    _, notes = model_bytes(write("m.csv", f"name,grad_bytes\na,1000\nb,4000\nc,2000\n{last}\n"))
    assert f"m.csv:5: '{last.split(',')[0]}' could be a sum" in notes


@pytest.mark.parametrize("model", [path.stem for path in ROOT.glob("configs/models/*.csv")])
def test_a_shipped_model_raises_no_doubt_and_is_half_the_size_in_bf16(model):
    size, notes = model_bytes(model)
    assert model_bytes(model, "--dtype bf16") == (size // 2, "")
    assert notes == ""


def test_a_comma_can_be_part_of_a_variable():
    one = bench(LISTING, r"--format csv --env NCCL_IB_HCA=mlx5_0\,mlx5_1")
    assert "It would set NCCL_IB_HCA=mlx5_0,mlx5_1\n" in one.stderr
    assert len(rows(one)) == 1
    two = bench(LISTING, "--format csv --env NCCL_IB_HCA=mlx5_0,mlx5_1")
    assert r"'NCCL_IB_HCA=mlx5_0\,mlx5_1'" in two.stderr
    assert column(two, "env") == [f"NCCL_IB_HCA={each}" for each in ("mlx5_0", "mlx5_1", "unset")]
    for value in ("UCX_TLS=rc,sm,self", "NCCL_PROTO=^LL,LL128"):
        assert value.replace(",", r"\,") in said(bench(LISTING, "--env", value))
    assert len(rows(bench(LISTING, r"--format csv --env OMP_PLACES={0\,1}\,{2\,3}"))) == 1


def test_the_fabrics_variables_can_be_swept():
    result = bench(
        LISTING, "--format csv --env FI_EFA_USE_DEVICE_RDMA=0,1 --env UCX_RNDV_THRESH=8K"
    )
    assert column(result, "env") == [
        f"FI_EFA_USE_DEVICE_RDMA={value};UCX_RNDV_THRESH=8K" for value in (0, 1, "unset")
    ]


@pytest.mark.parametrize("form", ["table", "markdown", "csv", "json"])
def test_no_escape_reaches_the_terminal(form):
    config = write("c.toml", '[[sweep]]\nnote = "mine\\u001b]0;x\\u0007\\u009b2J"\n')
    model = write("m.csv", "name,grad_bytes\nmine\x1b[2J\x07,4096\n")
    for result in (
        bench(LISTING, config, "--format", form),
        bench("buckets --model", model, "--format", form),
        bench("buckets --model", Path("mine\x1b[2J"), status=2),
    ):
        assert "mine" in said(result)
        assert not set("\x1b\x07\x9b") & set(said(result))


def test_a_secret_in_a_folder_does_not_reach_its_page():
    secrets = {"NCCL_my_token": "hunter2", "NCCL_OFI_URL": "https://u:hunter2@h/"}
    saved_run("a", manifest=lambda each: each["machine"][0]["environment"].update(secrets))
    bench("report a")
    page = Path("a/report.html").read_text()
    assert "NCCL_OFI_URL" in page
    assert "hunter2" not in page


def test_a_packed_file_is_called_what_it_is():
    Path("t.json.gz").write_bytes(gzip.compress(json.dumps({"traceEvents": []}).encode()))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("t.json", "{}")
    assert "give it to overlap-bench trace" in bench("report t.json.gz", status=2).stderr
    for command in ("report", "trace", "buckets --model"):
        assert "it is a zip archive" in bench(command, "a.zip", status=2).stderr


def test_only_a_near_word_is_suggested():
    for far in ("--dtype fp8", "--register"):
        assert "did you mean" not in bench(LISTING, far, status=2).stderr
    assert "did you mean 'send-recv'" in bench(LISTING, "--collective sendrcv", status=2).stderr


def test_the_help_of_tune_offers_no_list_that_it_refuses():
    lines = bench("tune --help").stdout.splitlines()
    for flag in ("--param-dtype", "--launch", "--progress"):
        assert "LIST" not in next(line for line in lines if line.lstrip().startswith(flag))


def test_no_name_reverses_the_text_after_it():
    saved_run("a", manifest=lambda each: each.update(notes=["left\u202eright\u2067"]))
    for form in ("table", "markdown"):
        assert "left?right?" in bench("report a --format", form).stdout
    assert "left?right?" in Path("a/report.html").read_text()
