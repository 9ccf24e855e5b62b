"""Describes a backward pass as overlap-bench's kernels, by watching the operators that it calls."""

import math
from collections import Counter
from typing import Any

from .model_csv import Row
from .torch_job import Job, torch

MOST_KERNELS_IN_A_ROW = 256
BATCH_NORMS = {"native_batch_norm_backward", "cudnn_batch_norm_backward", "batch_norm_backward"}
# The position of the left factor among each product's arguments.
PRODUCTS = {"mm": 0, "bmm": 0, "addmm": 1, "baddbmm": 1}
NO_WORK = {"_unsafe_view", "empty", "empty_like", "empty_strided", "ones_like"}


def extents(*numbers: int) -> str:
    return "x".join(map(str, numbers))


def product(left: Any, right: Any, job: Job) -> str:
    """A batch of products becomes one taller product of the same arithmetic."""
    rows = math.prod(left.shape[:-1])
    return f"gemm:{extents(rows, right.shape[-1], left.shape[-1])}:{job.dtype}"


def batch_norm(tensor: Any, job: Job) -> str:
    n, c, *rest = tensor.shape
    height, width = math.prod(rest[:-1]), math.prod(rest[-1:])
    return f"bn-bwd:{extents(n, c, height, width)}:{job.layout}:{job.dtype}"


def input_extent(real: int, output: int, filter_size: int, stride: int) -> int:
    """conv-bwd pads by half the filter, so other paddings take another input size."""
    reach = filter_size % 2
    if (real - reach) // stride + 1 == output:
        return real
    return max(1, (output - 1) * stride + reach)


def convolution(args: tuple[Any, ...], job: Job) -> str | None:
    gradient, source, weight, _, strides, _, _, transposed, _, groups, wanted = args
    if transposed or source.dim() > 4 or len(set(strides)) > 1:
        return None
    batch, filters, channels = source.shape[0], weight.shape[0], weight.shape[1]
    if not (wanted[0] and wanted[1]):  # one of the two gradients is half the arithmetic
        batch = (batch + 1) // 2
    real, output, window = ((1, *each.shape[2:])[-2:] for each in (source, gradient, weight))
    image = map(input_extent, real, output, window, [strides[0]] * 2)
    return (
        f"conv-bwd:{extents(batch * groups, channels, *image)}:"
        f"{extents(filters // groups, *window)}:{strides[0]}:{job.layout}:{job.dtype}"
    )


def kernel_of(operator: str, args: tuple[Any, ...], job: Job) -> str | None:
    if operator in PRODUCTS:
        return product(args[PRODUCTS[operator]], args[PRODUCTS[operator] + 1], job)
    if operator in BATCH_NORMS:
        return batch_norm(args[0], job)
    return convolution(args, job) if operator == "convolution_backward" else None


class Watcher(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc, unused-ignore]
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job
        self.rows: list[Row] = []
        self.ready: list[str] = []
        self.kernels: list[str] = []
        self.left_out: Counter[str] = Counter()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        operator = func.overloadpacket.__name__
        if kernel := kernel_of(operator, args, self.job):
            if len(self.kernels) == MOST_KERNELS_IN_A_ROW:
                self.end_row({"name": "(no gradient)", "grad_bytes": "0"})
            self.kernels.append(kernel)
        elif not func.is_view and operator not in NO_WORK:
            self.left_out[operator] += 1
        return func(*args, **(kwargs or {}))

    def end_row(self, row: Row) -> None:
        self.rows.append(row | {"compute": "+".join(self.kernels)})
        self.kernels = []

    def gradient_ready(self, name: str) -> None:
        self.ready.append(name)
        self.end_row(self.job.gradient_row(name))


def kernel_rows(job: Job) -> tuple[list[Row], list[str]]:
    """The rows, and notes on what they leave out."""
    # The fused attention kernels would hide their products.
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        loss = job.loss()
    watcher = Watcher(job)
    with job.on_gradient(watcher.gradient_ready), watcher:
        loss.backward()
    if watcher.kernels:
        watcher.end_row({"name": "(no gradient)", "grad_bytes": "0"})
    notes = job.notes(watcher.ready)
    if watcher.left_out:
        counts = ", ".join(f"{name} x{count}" for name, count in watcher.left_out.most_common())
        notes.append(f"left out, for want of a kernel (--measure counts them): {counts}")
    return watcher.rows, notes
