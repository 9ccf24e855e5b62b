"""The transformers behind configs/models/, as factories for export_model.py."""

from collections import OrderedDict
from typing import Any

from lib.torch_import import torch

nn = torch.nn


def attend(query: Any, key: Any, value: Any, heads: int, causal: bool = False) -> Any:
    apart = (each.unflatten(-1, (heads, -1)).transpose(1, 2) for each in (query, key, value))
    attended = nn.functional.scaled_dot_product_attention(*apart, is_causal=causal)
    return attended.transpose(1, 2).flatten(2)


def feed_forward(width: int) -> Any:
    return nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))


class BertLayer(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.mlp = feed_forward(width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Any) -> Any:
        attended = attend(self.query(x), self.key(x), self.value(x), self.heads)
        x = self.norm1(x + self.output(attended))
        return self.norm2(x + self.mlp(x))


class Bert(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    """The encoder and pooler, without a task's head."""

    def __init__(self, layers: int, width: int, heads: int) -> None:
        super().__init__()
        self.words = nn.Embedding(30522, width)
        self.positions = nn.Embedding(512, width)
        self.segments = nn.Embedding(2, width)
        self.norm = nn.LayerNorm(width)
        self.layers = nn.Sequential(*(BertLayer(width, heads) for _ in range(layers)))
        self.pooler = nn.Linear(width, width)

    def forward(self, tokens: Any) -> Any:
        places = torch.arange(tokens.shape[1], device=tokens.device)
        x = self.words(tokens) + self.segments(torch.zeros_like(tokens)) + self.positions(places)
        return self.pooler(self.layers(self.norm(x))[:, 0]).tanh()


class GptBlock(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = feed_forward(width)

    def forward(self, x: Any) -> Any:
        query, key, value = self.qkv(self.norm1(x)).chunk(3, dim=-1)
        x = x + self.output(attend(query, key, value, self.heads))
        return x + self.mlp(self.norm2(x))


class RmsNorm(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    """nn.RMSNorm needs PyTorch 2.4."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Any) -> Any:
        return self.weight * (x * (x.square().mean(-1, keepdim=True) + 1e-5).rsqrt())


def rotate(x: Any, heads: int) -> Any:
    """Rotary position embedding, with Llama 3's base."""
    first, second = x.unflatten(-1, (heads, -1)).chunk(2, dim=-1)
    places, pairs = (torch.arange(first.shape[axis], device=x.device) for axis in (1, -1))
    angles = places[:, None, None] * 500_000 ** (-pairs / len(pairs))
    cos, sin = angles.cos(), angles.sin()
    return torch.cat((first * cos - second * sin, second * cos + first * sin), -1).flatten(2)


class LlamaAttention(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    def __init__(self, width: int, heads: int, kv_heads: int) -> None:
        super().__init__()
        self.heads, self.kv_heads = heads, kv_heads
        kv_width = width // heads * kv_heads
        self.q_proj, self.k_proj, self.v_proj, self.o_proj = (
            nn.Linear(width, each, bias=False) for each in (width, kv_width, kv_width, width)
        )

    def for_each_head(self, x: Any) -> Any:
        groups = x.unflatten(-1, (self.kv_heads, -1))
        return groups.repeat_interleave(self.heads // self.kv_heads, dim=2).flatten(2)

    def forward(self, x: Any) -> Any:
        query = rotate(self.q_proj(x), self.heads)
        key = self.for_each_head(rotate(self.k_proj(x), self.kv_heads))
        value = self.for_each_head(self.v_proj(x))
        return self.o_proj(attend(query, key, value, self.heads, causal=True))


class LlamaMlp(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.gate_proj, self.up_proj = (nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down_proj = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Any) -> Any:
        return self.down_proj(nn.functional.silu(self.gate_proj(x)) * self.up_proj(x))


class LlamaLayer(nn.Module):  # type: ignore[misc, name-defined, unused-ignore]
    def __init__(self, width: int, hidden: int, heads: int, kv_heads: int) -> None:
        super().__init__()
        self.self_attn = LlamaAttention(width, heads, kv_heads)
        self.mlp = LlamaMlp(width, hidden)
        self.input_layernorm, self.post_attention_layernorm = RmsNorm(width), RmsNorm(width)

    def forward(self, x: Any) -> Any:
        x = x + self.self_attn(self.input_layernorm(x))
        return x + self.mlp(self.post_attention_layernorm(x))


def bert_large() -> Bert:
    return Bert(layers=24, width=1024, heads=16)


def gpt_block() -> GptBlock:
    """One of the 32 blocks of a GPT with 6.7 billion parameters."""
    return GptBlock(width=4096, heads=32)


def llama_8b() -> Any:
    """Llama 3 8B, with the names and the registration order of Hugging Face's LlamaForCausalLM."""
    words, width = 128256, 4096
    layers = (LlamaLayer(width, hidden=14336, heads=32, kv_heads=8) for _ in range(32))
    model = OrderedDict(
        embed_tokens=nn.Embedding(words, width), layers=nn.Sequential(*layers), norm=RmsNorm(width)
    )
    head = nn.Linear(width, words, bias=False)
    return nn.Sequential(OrderedDict(model=nn.Sequential(model), lm_head=head))
