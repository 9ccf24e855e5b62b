"""scripts/export_model.py on a real PyTorch: OVERLAP_TORCH_PYTHON, or this Python if it has one."""

import math
from pathlib import Path

import pytest

from harness import ROOT, TORCH_PYTHON, bench, column, execute, needs_pytorch, rows

pytestmark = needs_pytorch

NETS = """import torch
from torch import nn
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

def small():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1, bias=False),
        nn.BatchNorm2d(4),
        nn.Conv2d(4, 6, 3, stride=2, padding=1, bias=False),
        nn.Flatten(),
        nn.Linear(96, 10, bias=False),
    )

class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(4, 4, bias=False), nn.Linear(4, 4, bias=False))
        self.scale = nn.Parameter(torch.tensor(1.0))

    def forward(self, x):
        return self.scale * self.mlp(x)

def blocks():
    net = nn.Sequential(nn.Linear(3, 4), nn.Sequential(Block(), Block()))
    net[0].bias.requires_grad = False
    net[1][1].mlp[0].weight = net[1][0].mlp[0].weight
    return net

class Attention(nn.Module):
    def __init__(self, causal, reentrant=None, keys=None):
        super().__init__()
        self.causal, self.reentrant, self.keys = causal, reentrant, keys
        self.scale = nn.Parameter(torch.ones(1))

    def attend(self, x):
        key = x[:, :, : self.keys]
        return scaled_dot_product_attention(x, key, key, is_causal=self.causal).sin()

    def forward(self, x):
        if self.reentrant is None:
            return self.attend(self.scale * x)
        return checkpoint(self.attend, self.scale * x, use_reentrant=self.reentrant)

class Branching(nn.Linear):
    def __init__(self, question):
        super().__init__(4, 4, bias=False)
        self.question = question

    def forward(self, x):
        return super().forward(x if self.question(x) else x[:1])

class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(4, 32, 16))

    def forward(self, x):
        ends = torch.empty(4, dtype=torch.int32, device=x.device)
        return torch._grouped_mm(x, self.weight.transpose(1, 2), offs=ends)

def with_own_operator():
    global library
    library = torch.library.Library("mine", "DEF")
    library.define("scan(Tensor x, Tensor weight) -> Tensor")
    library.impl("scan", lambda x, weight: x.clone(), "Meta")
    net = nn.Linear(4, 4)
    net.forward = lambda x: torch.ops.mine.scan(x, net.weight)
    return net

def padded(x):
    mask = torch.ones(x.shape, dtype=torch.long, device=x.device)
    mask[1, 2:] = 0
    return mask.cumsum(-1)[1, -1] == 2

def overwritten(x):
    mask = torch.ones(x.shape, dtype=torch.bool, device=x.device)
    mask[0] = x[0] > 0
    return mask.any()

def failing(message):
    raise RuntimeError(message)
"""
ELEMENTS = {"4.weight": 960, "2.weight": 216, "1.weight": 4, "1.bias": 4, "0.weight": 108}
LAST_COLUMNS = ["dtype", "shape", "unit", "position"]


def export(flags, **options):
    Path("nets.py").write_text(NETS)
    return execute(TORCH_PYTHON, ROOT / "scripts/export_model.py", *flags.split(), **options)


def export_made(expression, flags, **options):
    Path("made.py").write_text(f"from nets import *\ndef net(): return {expression}\n")
    return export(f"made:net {flags}", **options)


def kernels_in(layers):
    return [kernel for row in layers for kernel in row["compute"].split("+") if kernel]


def gradients(layers):
    return {row["name"]: int(row["grad_bytes"]) // 4 for row in layers if row["grad_bytes"] != "0"}


def test_kernels_and_gradients_come_in_the_order_of_the_backward_pass():
    export("nets:small --input 2x3x8x8 -o m.csv")
    layers = rows(Path("m.csv"))
    assert gradients(layers) == ELEMENTS
    assert [layers[i]["name"] for i in (0, 1, -1)] == ["4.weight", "2.weight", "0.weight"]
    kernels = kernels_in(layers)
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
    assert list(layers[0]) == ["name", "grad_bytes", "time_us", "forward_us", *LAST_COLUMNS]


def test_a_gradient_has_its_shape_unit_and_position():
    layers = rows(export("nets:blocks --input 2x3"))
    assert {row["name"]: [row[name] for name in LAST_COLUMNS] for row in layers} == {
        "0.weight": ["fp32", "4x3", "", "0"],
        "0.bias": ["fp32", "4", "", "1"],  # frozen
        "1.0.scale": ["fp32", "1", "1.0", "2"],
        "1.0.mlp.0.weight": ["fp32", "4x4", "", "3"],  # tied across the two blocks
        "1.0.mlp.1.weight": ["fp32", "4x4", "1.0", "4"],
        "1.1.scale": ["fp32", "1", "1.1", "5"],
        "1.1.mlp.1.weight": ["fp32", "4x4", "1.1", "6"],
    }


def test_of_the_classes_named_as_units_the_innermost_takes_a_parameter():
    layers = rows(export("nets:blocks --input 2x3 --unit Block --unit Linear"))
    units = [row["unit"] for row in sorted(layers, key=lambda row: row["position"])]
    assert units == ["0", "0", "1.0", "", "1.0.mlp.1", "1.1", "1.1.mlp.1"]


def test_a_mistyped_unit_is_named_with_the_classes_that_there_are():
    refusal = export("nets:blocks --input 2x3 --unit Block --unit Blok", status=2).stderr
    assert "--unit Blok matches no module" in refusal
    assert "there are Block, Linear, Sequential" in refusal


@pytest.mark.parametrize(
    ("keys", "kernel"), [(None, "gemm:32x24x8:fp32"), (8, "gemm:32x24x6:fp32")]
)
def test_causal_attention_is_five_products_with_the_keys_that_a_query_sees(keys, kernel):
    result = export_made(f"Attention(True, keys={keys})", "--input 2x3x16x8")
    assert kernels_in(rows(result)) == [kernel] * 5


@pytest.mark.parametrize("device", ["meta", "cpu"])
@pytest.mark.parametrize("reentrant", [False, True])
@pytest.mark.parametrize(("causal", "products"), [(False, 2 + 4), (True, 1 + 2.5)])
def test_checkpointed_attention_runs_forward_again(device, reentrant, causal, products):
    result = export_made(f"Attention({causal}, {reentrant})", f"--input 2x3x16x8 --device {device}")
    shapes = [kernel.split(":")[1].split("x") for kernel in kernels_in(rows(result))]
    assert sum(math.prod(map(int, each)) for each in shapes) == products * 2 * 3 * 16 * 16 * 8


@pytest.mark.parametrize(
    ("module", "size", "kernels"),
    [
        (
            "Attention(False)",
            "1x32x8192x128",
            ["gemm:131072x128x8192:fp32"] * 4
            + ["gemm:131072x8192x128:fp32"] * 2
            + ["gemm:4096x8192x8192:fp32"],
        ),
        ("nn.Linear(65536, 32768)", "2x65536", ["gemm:32768x32768x2:fp32"] * 2),
        ("nn.BatchNorm2d(64)", "512x64x256x256", ["bn-bwd:256x64x256x256:nchw:fp32"] * 2),
        (
            "nn.Conv2d(8, 8, 3, padding=1)",
            "1x8x16384x16384",
            ["conv-bwd:1x8x8192x16384:8x3x3:1:nchw:fp32"] * 2,
        ),
    ],
)
def test_a_tensor_of_2_to_the_31_elements_is_split(module, size, kernels):
    export_made(module, f"--input {size} -o m.csv")
    assert sorted(kernels_in(rows(Path("m.csv")))) == kernels
    bench("buckets --model m.csv")


def test_forward_has_its_own_kernels_and_keeps_activations_for_backward():
    layers = rows(
        export_made("nn.Sequential(nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 2))", "--input 100x8")
    )
    forward = [row["forward_compute"] for row in reversed(layers) if row["forward_compute"]]
    assert forward == ["gemm:100x64x8:fp32", "gemm:100x2x64:fp32"]
    # Tanh's output and the gradients on both sides of it, beside a few scalars.
    most = max(int(row["activation_bytes"]) for row in layers)
    assert most == pytest.approx(3 * 100 * 64 * 4, abs=64)


def test_arithmetic_without_a_kernel_of_its_own_gets_a_gemm():
    layers = rows(export_made("nn.Conv3d(4, 8, 3, bias=False)", "--input 2x4x10x10x10"))
    for name in ("compute", "forward_compute"):
        (kernel,) = (row[name] for row in layers if row[name])
        products = math.prod(map(int, kernel.split(":")[1].split("x")))
        assert products == pytest.approx(2 * 8**3 * 8 * 4 * 27, rel=0.02)


def test_grouped_products_of_experts_are_kept():
    result = export_made("Experts().bfloat16()", "--input 64x16 --dtype bf16", status=None)
    if "_grouped_mm" in result.stderr:
        pytest.skip("this PyTorch has no grouped product on the meta device")
    assert kernels_in(rows(result)) == ["gemm:32x16x64:bf16"]


def test_an_operator_of_unknown_arithmetic_is_not_dropped():
    refusal = export_made("with_own_operator()", "--input 2x4", status=2)
    assert "the arithmetic of mine.scan" in refusal.stderr


def test_an_empty_product_is_no_kernel():
    result = export_made("nn.Linear(4, 4), torch.ones(0, 4)", "")
    assert kernels_in(rows(result)) == []


@pytest.mark.parametrize(("question", "batch"), [("padded", 3), ("lambda x: ~padded(x)", 1)])
def test_a_module_on_meta_can_branch_on_a_mask(question, batch):
    result = export_made(f"Branching({question})", "--input 3x4")
    assert kernels_in(rows(result)) == [f"gemm:4x4x{batch}:fp32"]


def test_a_branch_on_data_is_not_guessed_and_its_hint_works():
    refusal = export_made("Branching(overwritten)", "--input 3x4", status=2)
    assert refusal.stderr.endswith("; try --device cpu\n")
    export_made("Branching(overwritten)", "--input 3x4 --device cpu")


def test_the_failure_of_an_old_checkpoint_on_meta_has_the_hint():
    assert export_made("torch.meta", "", status=2).stderr.endswith("; try --device cpu\n")
    assert "AttributeError" in export_made("nn.meta", "", status=1).stderr


@pytest.mark.parametrize(("message", "device"), [("other metadata", "meta"), ("on meta", "cpu")])
def test_the_cpu_is_suggested_only_where_meta_is_at_fault(message, device):
    refusal = export_made(f"failing('{message}')", f"--device {device}", status=2)
    assert refusal.stderr.endswith(f": {message}\n")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("bert-large", "bert_large --input 16x512 --tokens 30522 --dtype fp16"),
        ("gpt-block", "gpt_block --input 4x2048x4096 --dtype fp16 --unit GptBlock"),
        ("llama-8b", "llama_8b --input 1x4096 --tokens 128256 --dtype bf16"),
    ],
)
def test_a_shipped_model_is_what_its_command_writes(name, flags):
    shipped = rows(ROOT / f"configs/models/{name}.csv")
    written = rows(export(f"example_models:{flags}"))
    assert [{key: row[key] for key in shipped[0]} for row in written] == shipped


def test_the_shipped_llama_has_the_parameters_of_llama_3_8b():
    assert sum(gradients(rows(ROOT / "configs/models/llama-8b.csv")).values()) == 8_030_261_248


def test_a_model_written_by_hand_is_not_replaced():
    mine = "name,grad_bytes,compute\nhead,4096,gemm:4x8x8:fp32\n"
    Path("m.csv").write_text(mine)
    refusal = export("nets:small --input 2x3x8x8 -o m.csv", status=2)
    assert "may have been edited" in refusal.stderr
    assert Path("m.csv").read_text() == mine


def test_a_mistyped_factory_is_named():
    assert "cannot load nets:smal" in export("nets:smal --input 2x3", status=2).stderr
