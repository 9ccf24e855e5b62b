"""Makes the work of scaled_dot_product_attention visible as matrix products."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .torch_import import torch

Product = tuple[int, int, int]
Passes = tuple[list[Product], list[Product]]  # forward and backward
# Records these products in place of the operators that run inside it.
CountAs = Callable[[list[Product]], AbstractContextManager[None]]

ATTENTION = torch.ops.aten.scaled_dot_product_attention.default
MASK, IS_CAUSAL = 0, 2  # their places among the arguments that follow query, key and value


def causal_product(query: Any, factor: Any) -> Product:
    """The MxNxK of one product with the unmasked scores, where `factor` is the key or the value.

    Flash attention never stores the scores, so the heads go side by side and no matrix has their
    size: 32 heads of 128 over 4,096 tokens, each seeing 2,048 on average, are 4096x4096x2048.
    """
    queries, keys = query.shape[-2], factor.shape[-2]
    heads = math.prod(query.shape[-3:-2])
    seen = queries / 2 if queries <= keys else keys - keys**2 / (2 * queries)
    return math.prod(query.shape[:-3]) * queries, heads * factor.shape[-1], math.ceil(seen)


def causal_products(query: Any, key: Any, value: Any) -> Passes:
    # The scores again, then the gradients of the value, the scores, the query and the key.
    forward, backward = (key, value), (key, value, value, key, key)
    return [causal_product(query, each) for each in forward], [
        causal_product(query, each) for each in backward
    ]


def full_products(query: Any, key: Any, value: Any) -> Passes:
    heads, (queries, depth) = math.prod(query.shape[:-2]), query.shape[-2:]
    keys, width = value.shape[-2:]
    rows = heads * queries
    forward = [(rows, keys, depth), (rows, width, keys)]
    # The gradients of the value, the scores, the key and the query.
    backward = [
        (heads * keys, width, queries),
        (rows, keys, width),
        (heads * depth, keys, queries),
        (rows, depth, keys),
    ]
    return forward, backward


class FusedAttention(torch.autograd.Function):  # type: ignore[misc, name-defined, unused-ignore]
    """Keeps only its inputs for backward, as the fused kernels do."""

    @staticmethod
    def forward(
        ctx: Any, count_as: CountAs, attend: Callable[[], Any], passes: Passes, *inputs: Any
    ) -> Any:
        ctx.count_as, ctx.products = count_as, passes[1]
        ctx.save_for_backward(*inputs)
        query, _, value = inputs
        with count_as(passes[0]):
            # On meta, the masks of the decomposition would really be computed.
            return (
                query.new_empty(*query.shape[:-1], value.shape[-1]) if query.is_meta else attend()
            )

    @staticmethod
    def backward(ctx: Any, _: Any) -> Any:
        inputs = ctx.saved_tensors  # which a checkpoint may have to compute first
        with ctx.count_as(ctx.products):
            return None, None, None, *map(torch.zeros_like, inputs)


@contextmanager
def visible_attention(count_as: CountAs) -> Iterator[None]:
    """Must span backward too, where checkpointing runs the forward pass again."""

    def attention(query: Any, key: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
        def attend() -> Any:
            return ATTENTION.decompose(query, key, value, *args, **kwargs)

        if len(args) > MASK and args[MASK] is not None and args[MASK].requires_grad:
            return attend()
        products = causal_products if len(args) > IS_CAUSAL and args[IS_CAUSAL] else full_products
        return FusedAttention.apply(
            count_as, attend, products(query, key, value), query, key, value
        )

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
