"""scripts/export_model.py on a real PyTorch: OVERLAP_TORCH_PYTHON, or this Python if it has one."""

from pathlib import Path

from harness import ROOT, TORCH_PYTHON, bench, column, execute, needs_pytorch, rows

pytestmark = needs_pytorch

NETS = """from torch import nn

def small():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1, bias=False),
        nn.BatchNorm2d(4),
        nn.Conv2d(4, 6, 3, stride=2, padding=1, bias=False),
        nn.Flatten(),
        nn.Linear(96, 10, bias=False),
    )
"""
ELEMENTS = {"4.weight": 960, "2.weight": 216, "1.weight": 4, "1.bias": 4, "0.weight": 108}


def export(flags, **options):
    Path("nets.py").write_text(NETS)
    return execute(TORCH_PYTHON, ROOT / "scripts/export_model.py", *flags.split(), **options)


def gradients(layers):
    return {row["name"]: int(row["grad_bytes"]) // 4 for row in layers if row["grad_bytes"] != "0"}


def test_kernels_and_gradients_come_in_the_order_of_the_backward_pass():
    export("nets:small --input 2x3x8x8 -o m.csv")
    layers = rows(Path("m.csv"))
    assert gradients(layers) == ELEMENTS
    assert [layers[i]["name"] for i in (0, 1, -1)] == ["4.weight", "2.weight", "0.weight"]
    kernels = [kernel for row in layers for kernel in row["compute"].split("+") if kernel]
    assert sorted(kernels[:2]) == ["gemm:10x96x2:fp32", "gemm:2x96x10:fp32"]
    assert kernels[2:] == [
        "conv-bwd:2x4x8x8:6x3x3:2:nchw:fp32",
        "bn-bwd:2x4x8x8:nchw:fp32",
        "conv-bwd:1x3x8x8:4x3x3:1:nchw:fp32",  # the input needs no gradient: half the work
    ]
    sent = column(bench("buckets --model m.csv --policy serial --format csv"), "bytes")
    assert sent == [str(4 * sum(ELEMENTS.values()))]


def test_a_measured_model_has_times_in_place_of_kernels():
    layers = rows(export("nets:small --input 2x3x8x8 --measure --device cpu --repeats 1"))
    assert gradients(layers) == ELEMENTS
    assert list(layers[0]) == ["name", "grad_bytes", "time_us", "forward_us", "dtype"]


def test_a_model_written_by_hand_is_not_replaced():
    mine = "name,grad_bytes,time_us\nhead,4M,100\n"
    Path("m.csv").write_text(mine)
    refusal = export("nets:small --input 2x3x8x8 -o m.csv", status=2)
    assert "is not an exported model" in refusal.stderr
    assert Path("m.csv").read_text() == mine


def test_a_mistyped_factory_is_named():
    assert "cannot load nets:smal" in export("nets:smal --input 2x3", status=2).stderr
