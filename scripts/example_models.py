"""The transformers behind configs/models/, as factories for export_model.py."""

from typing import Any

from lib.torch_job import torch

nn = torch.nn


def attend(query: Any, key: Any, value: Any, heads: int) -> Any:
    apart = (each.unflatten(-1, (heads, -1)).transpose(1, 2) for each in (query, key, value))
    return nn.functional.scaled_dot_product_attention(*apart).transpose(1, 2).flatten(2)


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


def bert_large() -> Bert:
    return Bert(layers=24, width=1024, heads=16)


def gpt_block() -> GptBlock:
    """One of the 32 blocks of a GPT with 6.7 billion parameters."""
    return GptBlock(width=4096, heads=32)
