import json
from pathlib import Path

import pytest
from made_traces import nccl_log, write
from saved_runs import SAMPLE

from harness import BUILD, ROOT, bench, column, rows

MIB = 2**20
SHARED_CORES = ROOT / "results/host-example"


def log(collective="all_reduce", ranks=2):
    """A MiB takes a millisecond, which is 8.39 Gbit/s."""
    lines = [f"# Collective test starting: {collective}_perf", "# Using devices"]
    lines += [f"#  Rank {n} Group 0 Pid 7 on box device {n} [0x0{n}] A GPU" for n in range(ranks)]
    lines += ["# size count type redop root time algbw busbw #wrong time algbw busbw #wrong"]
    shares, passes = (1, 2) if collective == "all_reduce" else (ranks, 1)
    redop = "sum" if "reduce" in collective else "none"
    for mib in (1, 2, 4):
        half = f"{1000 * mib} 1.05 {1.05 * passes * (ranks - 1) / ranks:.2f} 0"
        lines.append(f"{mib * MIB} {mib * MIB // 4 // shares} float {redop} -1 {half} {half}")
    Path("link.log").write_text("\n".join(lines) + "\n")
    return "--link link.log"


def model(columns="time_us", cells="2000"):
    layers = "".join(f"layer{n},1M,{cells}\n" for n in range(4))
    Path("m.csv").write_text(f"name,grad_bytes,{columns}\n{layers}")
    return "predict --model m.csv"


def predicted(*arguments):
    return rows(bench(*arguments, "--format csv"))


def steps(table):
    return [float(row["step_us"]) for row in table]


def test_all_policies_are_those_of_tune():
    listed = rows(bench("tune --backend host --model small --policy all --dry-run --format csv"))
    table = predicted(model(), log(), "--policy all")
    assert {row["policy"] for row in table} == {row["policy"] for row in listed}


def test_a_step_is_backward_and_the_wait_for_the_last_collective():
    result = bench(model(), log(), "--bucket 1M..2M --format csv")
    assert [(row["policy"], row["bucket"]) for row in rows(result)] == [
        ("serial", ""),
        ("ddp", str(MIB)),
        ("ddp", str(2 * MIB)),
    ]
    assert steps(rows(result)) == [12000, 9000, 10000]
    assert {(row["source"], row["scaling"], row["extrapolated"]) for row in rows(result)} == {
        ("predicted", "", "")
    }
    assert "Contention is ignored" in result.stderr
    assert "Backward only" in result.stderr


def test_scaling_needs_the_forward_pass():
    table = predicted(model("time_us,forward_us", "2000,1000"), log(), "--bucket 1M")
    assert steps(table) == [16000, 13000]
    assert table[0]["scaling"] == "0.750"


def test_what_ifs_stand_beside_the_measured_link():
    flags = "--policy serial --nominal 10gbit --bandwidth 40gbit --compress fp16"
    table = predicted(model(), log(), flags)
    assert steps(table) == pytest.approx([12000, 9000, 10000, 8500])
    assert [row["extrapolated"] for row in table] == ["", "bandwidth", "", "bandwidth"]
    text = " ".join(bench(model(), log(), flags, "--verbose").stdout.split())
    assert text.startswith("Predicted, not measured")
    assert "8.39 Gbit/s: 84% of its nominal 10 Gbit/s" in text
    assert "the gain is an upper bound" in text
    assert "at best 25% shorter" in text


def test_more_ranks_are_an_extrapolation():
    table = predicted(model(), log(), "--policy serial --ranks 4")
    assert steps(table) == pytest.approx([12000, 14000])
    assert table[1]["extrapolated"] == "ranks"


def test_a_result_folder_gives_the_link_and_kernel_times():
    Path("m.csv").write_text("name,grad_bytes,compute\na,4096,gemm:256x256x256:fp32\n")
    [serial] = predicted("predict --model m.csv --policy serial --link", SAMPLE)
    # Two kernels ran beside this size, and each sent eight collectives an arm.
    assert float(serial["comm_us"]) == pytest.approx((53.880 + 63.740) / 2 / 8, abs=0.01)
    assert float(serial["compute_us"]) == pytest.approx((752.988 + 771.145) / 2 / 4, abs=0.01)
    assert serial["backend"] == "host"


def test_a_profile_adds_contention_beside_the_free_figure():
    result = bench(model(), log(), "--bucket 1M --format json --profile", SHARED_CORES)
    report = json.loads(result.stdout)
    serial, ddp = report["predictions"]
    assert serial["step_us"] == serial["contention_free_us"] == 12000
    assert ddp["step_us"] > ddp["contention_free_us"] == 9000
    assert any("describes no real machine" in note for note in report["notes"])


@pytest.mark.skipif(not (BUILD / "overlap-bench-host").exists(), reason="needs the host back end")
def test_a_folder_of_tune_times_the_layers_but_is_no_link():
    command = model("compute", "gemm:64x64x64:fp32")
    bench("tune --backend host --model m.csv --policy ddp --bucket 1M --rounds 2 -o tuned")
    tuned = [row for row in rows(Path("tuned/samples.csv")) if row["compute_us"]]
    passes_us = [float(row["compute_us"]) for row in tuned]
    [serial] = predicted(command, log(), "--policy serial --profile tuned")
    assert min(passes_us) - 0.01 <= float(serial["compute_us"]) <= max(passes_us) + 0.01
    assert float(serial["step_us"]) == pytest.approx(float(serial["compute_us"]) + 4000)
    assert "give its folder to --profile" in bench(command, "--link tuned", status=2).stderr
    other = model("compute", "gemm:8x8x8:fp32")
    assert "no time is known" in bench(other, log(), "--profile tuned", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--ranks 1", "one rank has no link"),
        ("--bandwidth 25", "--bandwidth: '25' is not a rate"),
        ("--compress fp16 --dtype bf16", "16 bits already"),
        ("--bucket 4M..1M", "runs backwards"),
        ("--bucket 1,5M", "could be one number or a list"),
        ("--profile absent", "absent"),
    ],
)
def test_refuses_bad_flags(flags, cause):
    assert cause in bench(model(), log(), flags, status=2).stderr


def test_a_measured_gather_or_scatter_counts_in_place_of_half_an_all_reduce():
    Path("m.csv").write_text(f"name,grad_bytes,time_us,unit\nw,{2 * MIB},2000,block\n")
    for name, ranks in [("all_reduce", 2), ("all_gather", 2), ("reduce_scatter", 4)]:
        log(name, ranks)
        Path("link.log").rename(f"{name}.log")

    def predict(*names, policy="fsdp2 --reshard off", **options):
        links = " ".join(f"--link {name}.log" for name in names)
        return bench(f"predict --model m.csv --format csv --policy {policy}", links, **options)

    # Each log takes 2 ms for these 2 MiB, and a step has one gather and one scatter.
    assert set(column(predict("all_reduce"), "comm_us")) == {"2000.000"}
    both = predict("all_gather", "all_reduce")
    assert set(column(both, "comm_us")) == {"3000.000"}
    assert "each reduce-scatter takes half as long as the all-reduce" in both.stderr
    assert "each all-gather takes" not in both.stderr
    assert set(column(predict("all_gather"), "comm_us")) == {"4000.000"}
    alone = predict("all_gather", policy="ddp")
    assert set(column(alone, "comm_us")) == {"4000.000"}
    assert "each all-reduce takes twice as long as the all-gather" in alone.stderr
    assert "another number of ranks" in predict("all_reduce", "reduce_scatter", status=2).stderr


def test_refuses_what_cannot_carry_a_prediction():
    assert "--link is needed" in bench(model(), status=2).stderr
    assert "not all-reduce" in bench(model(), log("alltoall"), status=2).stderr
    assert "one rank" in bench(model(), log(ranks=1), status=2).stderr
    assert "no backward work" in bench(model("note", "x"), log(), status=2).stderr
    untimed = model("compute", "gemm:7x7x7:fp32")
    assert "no time is known for gemm:7x7x7:fp32" in bench(untimed, log(), status=2).stderr


def test_a_rate_and_a_step_are_enough():
    """Backward is 8 ms, and a MiB takes 1 ms with two hops of 25 us."""
    flags = "--link 8388.608mbit --step 12ms --bucket 1M"
    for work in [("note", "x"), ("compute", "gemm:7x7x7:fp32"), ("time_us", "5")]:
        table = predicted(model(*work), flags)
        assert steps(table) == pytest.approx([16050, 13050])
        assert {(row["backend"], row["extrapolated"]) for row in table} == {("assumed", "")}
    assert steps(predicted(model(), flags, "-g 4")) == pytest.approx([18150, 13650])


def test_the_step_is_spread_by_the_kernels_arithmetic():
    layers = "a,1M,gemm:4096x4096x4096:fp16\nb,0,gemm:4096x4096x12288:fp16\n"
    Path("m.csv").write_text("name,grad_bytes,compute\n" + layers)
    table = predicted("predict --model m.csv --link 838.8608mbit --step 12ms --policy per-tensor")
    assert steps(table)[1] == pytest.approx(2000 + 10050 + 4000)


def test_resnet50_scales_as_a_horovod_user_measured():
    flags = "predict --model resnet50 --policy horovod --link 3gbit --step 285ms"
    assert float(predicted(flags)[1]["scaling"]) == pytest.approx(0.82, abs=0.10)
    lines = bench(flags, "--bandwidth 25gbit").stdout.splitlines()
    assert lines[2].split()[:2] == ["what", "if"]
    assert "25 Gbit/s" in lines[4]
    assert "at best" in lines[4]
    assert "upper bound" in lines[5] + lines[6]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--link 3gbit --step 285", "needs its unit"),
        ("--link 3G", "not a rate"),
        ("--link 8gpus.log", "No such file"),
        ("--link 3gbit --nominal 3gbit", "measured link"),
    ],
)
def test_refuses_an_unclear_link_or_step(flags, cause):
    assert cause in bench(model(), flags, status=2).stderr


@pytest.mark.parametrize("sizes", [[16 << 30], [8 << 30, 16 << 30], [32 << 20]])
def test_large_sizes_alone_give_no_latency(sizes):
    write("large.log", nccl_log({size: size / 1e5 for size in sizes}))
    assert "cannot give its latency" in bench(model(), "--link large.log", status=2).stderr


def test_a_faster_link_is_refused_where_it_could_uncover_a_hidden_latency():
    # Each takes its bytes at 1 GB/s, or 200 us if that is more.
    def write_log(sizes):
        write("shaped.log", nccl_log({size: max(200, size / 1000) for size in sizes}))

    job = "--link shaped.log --policy per-tensor --bandwidth 100GB/s --format csv"
    write_log([4_000_000, 16_000_000, 64_000_000])
    assert "hide its latency" in bench(model(), job, status=2).stderr
    write_log([1000, 1_000_000, 4_000_000, 16_000_000])
    faster = rows(bench(model(), job))[-1]
    assert float(faster["comm_us"]) == pytest.approx(199 * int(faster["collectives"]), rel=0.01)


def test_rows_without_a_time_are_counted():
    Path("m.csv").write_text("name,grad_bytes,time_us\na,1M,2000\nb,1M,\nc,1M,0\nd,1M,\n")
    result = bench("predict --model m.csv --link 3gbit --format csv")
    assert "m.csv:3: time_us is empty in 2 of 4 rows" in result.stderr
