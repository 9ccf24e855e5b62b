"""Makes the work of scaled_dot_product_attention visible as matrix products."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .torch_job import torch

Product = tuple[int, int, int]
# Records these products in place of the operators that run inside it.
CountAs = Callable[[list[Product]], AbstractContextManager[None]]

ATTENTION = torch.ops.aten.scaled_dot_product_attention.default
IS_CAUSAL = 2  # its place among the arguments that follow query, key and value


def causal_product(query: Any, factor: Any) -> Product:
    """The MxNxK of one product with the unmasked scores, where `factor` is the key or the value.

    Flash attention never stores the scores, so the heads go side by side and no matrix has their
    size: 32 heads of 128 over 4,096 tokens, each seeing 2,048 on average, are 4096x4096x2048.
    """
    queries, keys = query.shape[-2], factor.shape[-2]
    heads = math.prod(query.shape[-3:-2])
    seen = queries / 2 if queries <= keys else keys - keys**2 / (2 * queries)
    return math.prod(query.shape[:-3]) * queries, heads * factor.shape[-1], math.ceil(seen)


class CausalAttention(torch.autograd.Function):  # type: ignore[misc, name-defined, unused-ignore]
    @staticmethod
    def forward(
        ctx: Any, count_as: CountAs, attend: Callable[[], Any], query: Any, key: Any, value: Any
    ) -> Any:
        ctx.count_as = count_as
        ctx.save_for_backward(query, key, value)
        with count_as([causal_product(query, each) for each in (key, value)]):
            return attend()

    @staticmethod
    def backward(ctx: Any, _: Any) -> Any:
        query, key, value = ctx.saved_tensors
        # The scores again, then the gradients of the value, the scores, the query and the key.
        factors = key, value, value, key, key
        with ctx.count_as([causal_product(query, each) for each in factors]):
            return None, None, *map(torch.zeros_like, (query, key, value))


@contextmanager
def visible_attention(count_as: CountAs) -> Iterator[None]:
    """Must span backward too, where checkpointing runs the forward pass again."""

    def attention(query: Any, key: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
        def attend() -> Any:
            return ATTENTION.decompose(query, key, value, *args, **kwargs)

        if len(args) > IS_CAUSAL and args[IS_CAUSAL]:
            return CausalAttention.apply(count_as, attend, query, key, value)
        return attend()

    # In the dispatcher, so that it does not matter how or when the caller imported the function.
    library = torch.library.Library("aten", "IMPL")
    for device in ("CPU", "CUDA", "Meta"):
        library.impl(ATTENTION, attention, f"Autograd{device}")
    try:
        # The fused kernels would hide the products of any other attention.
        with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            yield
    finally:
        library._destroy()
