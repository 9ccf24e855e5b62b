"""A Triton kernel: --compute py:kernels/triton_softmax.py:softmax

It needs PyTorch, Triton and a GPU. Keyword arguments follow the name:
py:kernels/triton_softmax.py:softmax:rows=4096:width=1000
"""

from collections.abc import Callable
from typing import Any

import torch  # type: ignore[import-not-found, unused-ignore]
import triton  # type: ignore[import-not-found, unused-ignore]
import triton.language as tl  # type: ignore[import-not-found, unused-ignore]


@triton.jit  # type: ignore[misc, unused-ignore]
def _softmax_of_row(source: tl.tensor, target: tl.tensor, width: tl.tensor, block: tl.constexpr):  # type: ignore[no-untyped-def]
    columns = tl.arange(0, block)
    inside = columns < width
    places = tl.program_id(0).to(tl.int64) * width + columns
    row = tl.load(source + places, mask=inside, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(target + places, powers / tl.sum(powers, axis=0), mask=inside)


def softmax(device: str, rows: int = 16384, width: int = 4096) -> Callable[[], Any]:
    source = torch.randn((rows, width), device=device, dtype=torch.float16)
    target = torch.empty_like(source)

    def call() -> Any:
        _softmax_of_row[(rows,)](source, target, width, triton.next_power_of_2(width))
        return target

    # overlap-bench only checks a call against itself, which a wrong kernel would pass.
    torch.testing.assert_close(call(), torch.softmax(source, dim=1), rtol=5e-3, atol=1e-6)
    return call
