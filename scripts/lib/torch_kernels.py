"""Describes a step as overlap-bench's kernels, by watching the operators that it calls."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from .model_csv import Row
from .torch_activations import Activations
from .torch_attention import Product, visible_attention
from .torch_import import torch
from .torch_job import Job, extents, tensors_in
from .torch_modules import on_entering, own_parameters, spelling_of

MOST_KERNELS_IN_A_ROW = 256
MOST_ELEMENTS_IN_A_TENSOR = 2**31 - 1
BATCH_NORMS = {"native_batch_norm_backward", "cudnn_batch_norm_backward", "batch_norm_backward"}
# The position of the left factor among each product's arguments.
PRODUCTS = {"mm": 0, "bmm": 0, "addmm": 1, "baddbmm": 1, "_grouped_mm": 0, "_scaled_mm": 0}
MOST_OPERATORS_NAMED = 6
NO_GRADIENT = {"name": "(no gradient)", "grad_bytes": "0"}
ARITHMETIC = import_module("torch.utils.flop_counter").flop_registry
NO_WORK = {"detach", "_unsafe_view", "empty", "empty_like", "empty_strided", "ones_like"}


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


def same_arithmetic(flops: float, job: Job) -> list[str]:
    side = max(1, round((flops / 2) ** (1 / 3) / 8)) * 8
    return gemms((side, side, math.ceil(flops / 2 / side**2)), job)


def kernels_of(
    func: Any, args: tuple[Any, ...], kwargs: Any, output: Any, job: Job
) -> list[str] | None:
    operator = func.overloadpacket.__name__
    if operator in PRODUCTS:
        left, right = args[PRODUCTS[operator] :][:2]
        # A batch of products becomes one taller product of the same arithmetic. The groups of a
        # grouped one share the columns of a right factor that has two dimensions.
        rows = left.shape[-2] if right.dim() == 2 else math.prod(left.shape[:-1])
        return gemms((rows, right.shape[-1], left.shape[-1]), job)
    if operator in BATCH_NORMS:
        return batch_norms(args[0], job)
    if operator in {"convolution", "convolution_backward"}:
        # Forward has the arithmetic of one of the two gradients.
        backward = (output, *args, (True, False)) if operator == "convolution" else args
        if (kernels := convolutions(backward, job)) is not None:
            return kernels
    count = ARITHMETIC.get(func.overloadpacket)
    return same_arithmetic(count(*args, **kwargs, out_val=output), job) if count else None


@dataclass
class Stretch:
    """Work of the forward pass, from where it enters a module with parameters."""

    parameters: list[Any]
    modules: list[str]  # that one, after those without parameters that came before it
    kernels: list[str] = field(default_factory=list)


class Watcher(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc, unused-ignore]
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job = job
        self.names = {id(each): name for name, each in job.module.named_parameters()}
        self.matrices = {
            each.untyped_storage() for each in job.module.parameters() if each.dim() > 1
        }
        self.activations = Activations([*job.module.parameters(), *job.module.buffers()])
        self.forward = [Stretch([], [])]
        self.in_backward = False
        self.rows: list[Row] = []
        self.ready: list[str] = []
        self.kernels: list[str] = []
        self.modules: list[str] = []
        self.left_out: Counter[str] = Counter()
        self.watching = True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        output = func(*args, **(kwargs or {}))
        if not self.watching or func.is_view:
            return output
        for tensor in dense_tensors_in(output):
            self.activations.note(tensor)
        operator = func.overloadpacket.__name__
        if (kernels := kernels_of(func, args, kwargs or {}, output, self.job)) is not None:
            self.add(kernels)
        elif func.namespace != "aten" and any(
            each.untyped_storage() in self.matrices for each in dense_tensors_in(args)
        ):
            raise ValueError(
                f"the arithmetic of {func} is unknown, and it uses a weight; try --measure"
            )
        elif operator not in NO_WORK:
            self.left_out[operator] += 1
        return output

    @contextmanager
    def count_as(self, products: list[Product]) -> Iterator[None]:
        if self.watching:
            self.add([kernel for product in products for kernel in gemms(product, self.job)])
        before, self.watching = self.watching, False
        try:
            yield
        finally:
            self.watching = before

    def add(self, kernels: list[str]) -> None:
        if not self.in_backward:
            return self.forward[-1].kernels.extend(kernels)
        for kernel in kernels:
            if len(self.kernels) == MOST_KERNELS_IN_A_ROW:
                self.end_row(NO_GRADIENT)
            self.kernels.append(kernel)

    def entered(self, module: Any) -> None:
        names = [self.names[id(each)] for each in own_parameters(module)]
        self.modules.append(
            spelling_of(module, lambda each: self.job.positions[self.names[id(each)]])
        )
        if names and not self.in_backward:
            self.forward.append(Stretch(names, self.modules))
            self.modules = []

    def start_backward(self) -> None:
        self.forward[-1].modules += self.modules
        self.modules, self.in_backward = [], True

    def end_row(self, row: Row) -> None:
        self.rows.append(
            row | {"compute": "+".join(self.kernels), "backward_modules": " ".join(self.modules)}
        )
        self.kernels, self.modules = [], []
        self.activations.end_row()

    def gradient_ready(self, name: str) -> None:
        self.ready.append(name)
        row = self.job.gradient_row(name)
        self.activations.leave_out(self.job.parameters[name].grad)
        self.end_row(row)


def dense_tensors_in(value: Any) -> Iterator[Any]:
    return (each for each in tensors_in(value) if each.layout == torch.strided)


def with_forward_work(rows: list[Row], stretches: list[Stretch]) -> list[Row]:
    """Forward runs the rows from last to first, so a tied head's work stays where it happens."""
    places = {row["name"]: i for i, row in enumerate(rows)}
    work = [Stretch([], []) for _ in rows]
    place = len(rows) - 1
    for stretch in stretches:
        own = [places[name] for name in stretch.parameters if name in places]
        place = min(place, max(own, default=place))
        work[place].modules += stretch.modules
        work[place].kernels += stretch.kernels
    result = []
    for row, own_work in zip(rows, work, strict=True):
        kernels = own_work.kernels
        first, *more = [
            kernels[i : i + MOST_KERNELS_IN_A_ROW]
            for i in range(0, len(kernels) or 1, MOST_KERNELS_IN_A_ROW)
        ]
        result += [NO_GRADIENT | {"forward_compute": "+".join(each)} for each in reversed(more)]
        result.append(
            row
            | {"forward_compute": "+".join(first), "forward_modules": " ".join(own_work.modules)}
        )
    return result


def kernel_rows(job: Job) -> tuple[list[Row], list[str]]:
    """The rows, and notes on what they leave out."""
    watcher = Watcher(job)
    with visible_attention(watcher.count_as), on_entering(job.module, watcher.entered), watcher:
        loss = job.loss()
        watcher.start_backward()
        with job.on_gradient(watcher.gradient_ready):
            loss.backward()
    if watcher.kernels or watcher.modules:
        watcher.end_row(NO_GRADIENT)
    if job.has_true_activations():
        for row, peak in zip(watcher.rows, watcher.activations.peaks(), strict=False):
            row["activation_bytes"] = str(peak)
    notes = job.notes(watcher.ready)
    if watcher.left_out:
        named = [name for name, _ in watcher.left_out.most_common(MOST_OPERATORS_NAMED)]
        notes.append(
            f"{watcher.left_out.total()} element-wise and indexing calls are left out, "
            f"such as {', '.join(named)}"
        )
    return with_forward_work(watcher.rows, watcher.forward), notes
