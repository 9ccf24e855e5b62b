"""From a profile to the other commands: times alone, commands to paste, and exported kernels."""

import json
from pathlib import Path

import pytest
from made_traces import NCCL, Profile, backward_of, contended, message, write
from test_trace import figures, prose, trace

from harness import BUILD, bench, column, rows

IMAGES = [8, 16, 14, 14]
NORM = ("aten::cudnn_batch_norm_backward", [IMAGES, IMAGES, [16]], "bn_bwtr_nhwc_semiPersist", {})
STRIDED = [[8, 32, 7, 7], IMAGES, [32, 16, 3, 3]]
PRODUCT = ("aten::addmm", [[6], [4, 5], [5, 6]], "gemm", {})


def test_a_baseline_gives_the_times_alone():
    job = contended([([64], 50, True)] * 12 + [([8], 5, False)]).write()
    assert rows(trace(job, "--kernels")) == []
    alone = contended([([64], 20, False)] * 10 + [([64], 99, True), ([8], 4, False)])
    result = trace(job, "--kernels --baseline", alone.write("alone.json"))
    [row] = rows(result)
    assert figures(row, "alone_count overlapped_count slowdown") == [10, 12, 2.5]
    assert (row["verdict"], row["alone_from"]) == ("slower", "baseline")
    assert "1.25x as long here as in the baseline" in result.stderr
    other = write("other.json", alone.text().replace("Made-up", "Another"))
    assert "ran on Another GPU" in trace(job, "--kernels --baseline", other, status=2).stderr


def slowed(name, dims, kernel, args):
    profile = Profile()
    for i in range(20):
        at = 1000 * i
        profile.op(name, at, 10, dims=dims, types=["c10::Half"] * len(dims))
        profile.events[-1]["args"] |= args
        profile.launch(at + 2, at + 100, 400 if i % 2 else 50, kernel)
        if i % 2:
            profile.on(20, at + 90, 20, NCCL, **message("allreduce", 4))
            profile.on(20, at + 110, 500, NCCL, **message("_allgather_base", 1 << 20, 4 << 20))
    return profile.write()


@pytest.mark.parametrize(
    ("operator", "kernel"),
    [
        (NORM, "bn-bwd:8x16x14x14:nhwc:fp16"),
        (PRODUCT, "gemm:4x6x5:fp16"),
        (("aten::mul", [[64, 8], [64, 8]], "elementwise", {}), "update:256"),
    ],
)
def test_a_slowed_kernel_comes_with_a_command_that_runs(operator, kernel):
    path = slowed(*operator)
    flags = f"explain --compute {kernel} --collective all-gather --size 8M --dtype bf16"
    assert column(trace(path, "--kernels"), "command") == [f"overlap-bench {flags}"]
    text = prose(path, "--kernels")
    assert flags in text
    assert ("not exact" in text) == kernel.startswith("update")
    assert kernel in bench(flags, "--backend host --dry-run").stdout


def test_no_command_is_made_up_for_attention():
    path = slowed("aten::_flash_attention_backward", [IMAGES], "flash_bwd", {})
    assert column(trace(path, "--kernels"), "command") == [""]
    assert "No built-in kernel is like it" in prose(path, "--kernels")


def test_a_command_is_only_for_a_kernel_that_is_shown():
    """The large ones lose most, but are hardly slower."""
    launches = [([size], 700, False) for size in range(1, 7)]
    launches += [([size], 750, True) for size in range(1, 7)] + [([77], 9, False), ([77], 18, True)]
    text = bench("trace --kernels", contended(launches).write()).stdout
    assert "--compute update:77" in text
    assert [line for line in text.splitlines() if "[[77]]" in line and "9.00 us" in line]


def routed(received):
    """Each rank sends 600 tokens of width 64 to the experts, and gets them back."""
    for rank, tokens in enumerate(received):
        profile = Profile(rank, len(received))
        for at in range(0, 20_000, 5000):
            for start, sizes in [(at + 200, (600, tokens)), (at + 2000, (tokens, 600))]:
                dims = [[sizes[0], 64], [64, 64]]
                profile.op("aten::mm", start - 150, 20, dims=dims, types=["c10::BFloat16"] * 2)
                profile.launch(start - 145, start - 120, 100)
                profile.launch(start - 5, start, 900, "ncclDevKernel_SendRecv")
                sent = message("all_to_allv", 64 * sizes[0], 64 * sizes[1], len(received))
                profile.events[-1]["args"] |= sent | {"Process Group Name": "ep"}
        profile.write(f"job/{rank}.json")


@pytest.mark.parametrize(
    ("received", "flag"),
    [
        ([900, 500, 500, 500], " --imbalance 1.50"),
        ([500, 500, 900, 500], " --imbalance 1.50"),
        ([600] * 4, ""),
    ],
)
def test_the_experts_chain_has_the_mean_sizes_and_the_imbalance(received, flag):
    routed(received)
    product, sent = "gemm:600x64x64:bf16", "all-to-all:75K"
    flags = f"run --chain {product}+{sent}+{product}+{sent} --dtype bf16 -g 4{flag}"
    command = json.loads(bench("trace job --format json").stdout)["command"]
    assert command == f"overlap-bench {flags}"
    bench(flags, "--backend host --dry-run")
    assert ("add your own --imbalance" in prose("job/0.json")) == bool(flag)


def test_the_most_exposed_collective_comes_with_a_command_that_runs():
    flags = "run --compute none --collective all-gather --size 8M --dtype bf16 -g 4"
    text = prose(slowed(*PRODUCT), "--collectives")
    assert "The all-gather of 8 MiB is the most exposed" in text
    assert flags in text
    assert "all-gather" in bench(flags, "--backend host --dry-run").stdout


def convolution(dims=STRIDED, kernel="dgrad", transposed=False, wanted="[True, True, False]"):
    values = ["", "", "", "[0]", "[2, 2]", "[1, 1]", "[1, 1]", str(transposed), "[0, 0]", wanted]
    return ("aten::convolution_backward", dims, kernel, {"Concrete Inputs": values})


@pytest.mark.parametrize(
    ("operator", "kernel"),
    [
        (NORM, "bn-bwd:8x16x14x14:nhwc:bf16"),
        ((*NORM[:3], {"Input Strides": [[3136, 196, 14, 1]]}), "bn-bwd:8x16x14x14:nchw:bf16"),
        (PRODUCT, "gemm:4x6x5:bf16"),
        ((*PRODUCT[:2], "sm90_gemm_tf32", {"Input type": ["float"] * 3}), "gemm:4x6x5:tf32"),
        (convolution(), "conv-bwd:8x16x14x14:32x3x3:2:nchw:bf16"),
        (convolution(kernel="nchwToNhwcKernel"), "conv-bwd:8x16x14x14:32x3x3:2:nchw:bf16"),
        (convolution(wanted="[False, True, False]"), ""),
        (convolution(transposed=True), ""),
        (convolution([*STRIDED[:2], [32, 4, 3, 3]]), ""),
        (convolution([[8, 32, 12, 12], *STRIDED[1:]]), ""),
    ],
)
def test_the_model_has_our_kernel_only_where_it_is_the_same_work(operator, kernel):
    [layer] = rows(trace("--export-model m.csv", backward_of(operator).write()))
    assert (layer.get("compute", ""), layer["time_us"]) == (kernel, "25.000")
    assert layer.get("kernels_us") == ("20.000" if kernel else None)


def test_every_command_takes_the_models_type_and_times():
    path = backward_of(NORM, PRODUCT).write()
    bench("trace --export-model m.csv", path)
    assert "2048 B of bf16" in bench("buckets --model m.csv").stdout
    assert "4096 B of fp32" in bench("buckets --model m.csv --dtype fp32").stdout
    predicted = bench("predict --model m.csv --link 3gbit --format csv")
    assert set(column(predicted, "compute_us")) == {"50.000"}
    assert "dtype:bf16" in bench("tune --model m.csv --backend host --dry-run --format csv").stdout


@pytest.mark.skipif(not (BUILD / "overlap-bench-host").exists(), reason="needs the host back end")
def test_tune_replays_the_kernels_and_the_rest_of_the_time():
    header = "name,grad_bytes,time_us,compute,kernels_us\n"
    write("m.csv", header + "a,4096,30000,gemm:8x8x8:fp32,10000\n")
    tuned = "tune --backend host --model m.csv --policy ddp --bucket 1M --rounds 2 -o"
    bench(tuned, "rest")
    manifest = Path("rest/manifest.json").read_text()
    assert "gives as 20.0 ms of time" in manifest
    assert "gemm:8x8x8:fp32" in manifest
    write("m.csv", header + "a,4096,10.001,gemm:8x8x8:fp32,10\n")
    bench(tuned, "none")
    assert "ran as GEMMs" not in Path("none/manifest.json").read_text()
