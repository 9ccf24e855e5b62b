"""Describes a backward pass as overlap-bench's kernels, by watching the operators that it calls."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .model_csv import Row
from .torch_attention import Product, visible_attention
from .torch_job import Job, extents, torch

MOST_KERNELS_IN_A_ROW = 256
MOST_ELEMENTS_IN_A_TENSOR = 2**31 - 1
BATCH_NORMS = {"native_batch_norm_backward", "cudnn_batch_norm_backward", "batch_norm_backward"}
# The position of the left factor among each product's arguments.
PRODUCTS = {"mm": 0, "bmm": 0, "addmm": 1, "baddbmm": 1}
NO_WORK = {"_unsafe_view", "empty", "empty_like", "empty_strided", "ones_like"}


def pieces(whole: Sequence[int], tensors: Callable[..., list[int]]) -> list[Sequence[int]]:
    """Halves a kernel's extents until overlap-bench takes its tensors, whose sizes `tensors` gives.

    Each cut is the one that shrinks them most, and of equal cuts the first.
    """
    if 0 in whole:
        return []
    if max(tensors(*whole)) <= MOST_ELEMENTS_IN_A_TENSOR:
        return [whole]
    cuts = [
        [(*whole[:axis], half, *whole[axis + 1 :]) for half in ((extent + 1) // 2, extent // 2)]
        for axis, extent in enumerate(whole)
        if extent > 1
    ]
    halves = min(cuts, key=lambda cut: sum(tensors(*cut[0])))
    return [piece for half in halves for piece in pieces(half, tensors)]


def gemms(product: Product, job: Job) -> list[str]:
    parts = pieces(product, lambda m, n, k: [m * k, k * n, m * n])
    return [f"gemm:{extents(*part)}:{job.dtype}" for part in parts]


def batch_norms(tensor: Any, job: Job) -> list[str]:
    n, c, *rest = tensor.shape
    whole = n, c, math.prod(rest[:-1]), math.prod(rest[-1:])
    parts = pieces(whole, lambda *part: [math.prod(part)])
    return [f"bn-bwd:{extents(*part)}:{job.layout}:{job.dtype}" for part in parts]


def input_extent(real: int, output: int, filter_size: int, stride: int) -> int:
    """conv-bwd pads by half the filter, so other paddings take another input size."""
    reach = filter_size % 2
    if (real - reach) // stride + 1 == output:
        return real
    return max(1, (output - 1) * stride + reach)


def convolutions(args: tuple[Any, ...], job: Job) -> list[str] | None:
    gradient, source, weight, _, strides, _, _, transposed, _, groups, wanted = args
    if transposed or source.dim() > 4 or len(set(strides)) > 1:
        return None
    batch, filters, channels = source.shape[0], weight.shape[0], weight.shape[1]
    if not (wanted[0] and wanted[1]):  # one of the two gradients is half the arithmetic
        batch = (batch + 1) // 2
    real, output, window = ((1, *each.shape[2:])[-2:] for each in (source, gradient, weight))

    def image(*part: int) -> list[int]:
        return list(map(input_extent, real, part, window, [strides[0]] * 2))

    def tensors(n: int, c: int, k: int, h: int, w: int) -> list[int]:
        return [n * c * math.prod(image(h, w)), k * c * math.prod(window), n * k * h * w]

    return [
        f"conv-bwd:{extents(n, c, *image(h, w))}:{extents(k, *window)}:"
        f"{strides[0]}:{job.layout}:{job.dtype}"
        for n, c, k, h, w in pieces((batch * groups, channels, filters // groups, *output), tensors)
    ]


def kernels_of(operator: str, args: tuple[Any, ...], job: Job) -> list[str] | None:
    if operator in PRODUCTS:
        left, right = args[PRODUCTS[operator] :][:2]
        # A batch of products becomes one taller product of the same arithmetic.
        return gemms((math.prod(left.shape[:-1]), right.shape[-1], left.shape[-1]), job)
    if operator in BATCH_NORMS:
        return batch_norms(args[0], job)
    return convolutions(args, job) if operator == "convolution_backward" else None


class Watcher(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc, unused-ignore]
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job
        self.rows: list[Row] = []
        self.ready: list[str] = []
        self.kernels: list[str] = []
        self.left_out: Counter[str] = Counter()
        self.watching = False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.watching:
            operator = func.overloadpacket.__name__
            if (kernels := kernels_of(operator, args, self.job)) is not None:
                self.add(kernels)
            elif not func.is_view and operator not in NO_WORK:
                self.left_out[operator] += 1
        return func(*args, **(kwargs or {}))

    @contextmanager
    def watch(self, watching: bool) -> Iterator[None]:
        before, self.watching = self.watching, watching
        try:
            yield
        finally:
            self.watching = before

    def count_as(self, products: list[Product]) -> AbstractContextManager[None]:
        if self.watching:
            self.add([kernel for product in products for kernel in gemms(product, self.job)])
        return self.watch(False)

    def add(self, kernels: list[str]) -> None:
        for kernel in kernels:
            if len(self.kernels) == MOST_KERNELS_IN_A_ROW:
                self.end_row({"name": "(no gradient)", "grad_bytes": "0"})
            self.kernels.append(kernel)

    def end_row(self, row: Row) -> None:
        self.rows.append(row | {"compute": "+".join(self.kernels)})
        self.kernels = []

    def gradient_ready(self, name: str) -> None:
        self.ready.append(name)
        self.end_row(self.job.gradient_row(name))


def kernel_rows(job: Job) -> tuple[list[Row], list[str]]:
    """The rows, and notes on what they leave out."""
    watcher = Watcher(job)
    with visible_attention(watcher.count_as):
        loss = job.loss()
        with job.on_gradient(watcher.gradient_ready), watcher, watcher.watch(True):
            loss.backward()
    if watcher.kernels:
        watcher.end_row({"name": "(no gradient)", "grad_bytes": "0"})
    notes = job.notes(watcher.ready)
    if watcher.left_out:
        counts = ", ".join(f"{name} x{count}" for name, count in watcher.left_out.most_common())
        notes.append(f"left out, for want of a kernel (--measure counts them): {counts}")
    return watcher.rows, notes
