"""Llama 3 8B's kernels, forward and backward: --compute py:kernels/llama.py:attention

They need PyTorch 2.4 or later. On the CPU, the shapes are small. Keyword arguments follow the name:
py:kernels/llama.py:block:tokens=8192:backward=false
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
from torch.nn import functional  # type: ignore[import-not-found, unused-ignore]

Call = Callable[[], Any]
HEAD = 128
HEADS_PER_KEY = 4


def _sizes(device: str, tokens: int, width: int) -> tuple[int, int]:
    return (tokens or 256, width or 512) if device == "cpu" else (tokens or 4096, width or 4096)


def _tensor(device: str, *shape: int, scale: float = 1) -> Any:
    dtype = torch.float32 if device == "cpu" else torch.bfloat16
    return (scale * torch.randn(shape, device=device, dtype=dtype)).requires_grad_()


def _call(forward: Call, inputs: list[Any], backward: bool) -> Call:
    """It returns the gradients and accumulates none, so that every call can be checked."""
    if not backward:
        return forward
    gradient = torch.randn_like(forward())
    return lambda: torch.autograd.grad(forward(), inputs, gradient)


def _attend(query: Any, key: Any, value: Any) -> Any:
    key, value = (each.repeat_interleave(HEADS_PER_KEY, dim=1) for each in (key, value))
    return functional.scaled_dot_product_attention(query, key, value, is_causal=True)


def attention(device: str, tokens: int = 0, width: int = 0, backward: bool = True) -> Call:
    tokens, width = _sizes(device, tokens, width)
    heads = width // HEAD
    inputs = [_tensor(device, 1, n, tokens, HEAD) for n in (heads, *[heads // HEADS_PER_KEY] * 2)]
    return _call(lambda: _attend(*inputs), inputs, backward)


def rms_norm(device: str, tokens: int = 0, width: int = 0, backward: bool = True) -> Call:
    tokens, width = _sizes(device, tokens, width)
    x, weight = _tensor(device, tokens, width), _tensor(device, width)
    return _call(lambda: functional.rms_norm(x, (width,), weight), [x, weight], backward)


def block(device: str, tokens: int = 0, width: int = 0, backward: bool = True) -> Call:
    tokens, width = _sizes(device, tokens, width)
    keys, hidden = width // HEADS_PER_KEY, width * 7 // 2
    x, norm, mlp_norm = _tensor(device, 1, tokens, width), *(_tensor(device, width) for _ in "12")
    shapes = [(width + 2 * keys, width), (width, width), (2 * hidden, width), (width, hidden)]
    qkv, out, gate_up, down = (_tensor(device, *shape, scale=shape[1] ** -0.5) for shape in shapes)
    frequencies = 500_000 ** -(torch.arange(0, HEAD, 2, device=device) / HEAD)
    angles = torch.outer(torch.arange(tokens, device=device), frequencies).repeat(1, 2)
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)

    def rotate(heads: Any) -> Any:
        first, second = heads.chunk(2, dim=-1)
        return heads * cos + torch.cat((-second, first), dim=-1) * sin

    def forward() -> Any:
        projected = functional.linear(functional.rms_norm(x, (width,), norm), qkv)
        query, key, value = (
            each.unflatten(-1, (-1, HEAD)).transpose(1, 2)
            for each in projected.split((width, keys, keys), dim=-1)
        )
        attended = _attend(rotate(query), rotate(key), value).transpose(1, 2).flatten(2)
        h = x + functional.linear(attended, out)
        gate, up = functional.linear(functional.rms_norm(h, (width,), mlp_norm), gate_up).chunk(
            2, -1
        )
        return h + functional.linear(functional.silu(gate) * up, down)

    return _call(forward, [x, norm, mlp_norm, qkv, out, gate_up, down], backward)
