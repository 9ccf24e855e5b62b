"""Times the forward and backward pass of a job, gradient by gradient."""

import time
from collections import Counter
from itertools import pairwise
from statistics import median
from typing import Any

from .model_csv import Row
from .torch_import import torch
from .torch_job import Job

WARM_UP_STEPS = 3

# Microseconds before each gradient and after each layer's forward call, and the gradients' order.
Step = tuple[dict[str, float], Counter[str], list[str]]


class Stamps:
    """Named moments on the device's own clock, taken without waiting for it."""

    def __init__(self, device: Any) -> None:
        if device.type not in {"cpu", "cuda"}:
            raise ValueError(f"only cpu and cuda can be timed, not {device.type}")
        self.device = device
        self.names: list[str] = []
        self.moments: list[Any] = []

    def add(self, name: str) -> None:
        self.names.append(name)
        if self.device.type == "cpu":
            self.moments.append(time.perf_counter())
        else:
            self.moments.append(torch.cuda.Event(enable_timing=True))
            self.moments[-1].record(torch.cuda.current_stream(self.device))

    def gaps_us(self) -> list[float]:
        if self.device.type == "cpu":
            return [1e6 * (end - start) for start, end in pairwise(self.moments)]
        torch.cuda.synchronize(self.device)
        return [1e3 * start.elapsed_time(end) for start, end in pairwise(self.moments)]


def timed_step(job: Job) -> Step:
    job.module.zero_grad()
    forward, backward = Stamps(job.device), Stamps(job.device)
    hooks = [
        module.register_forward_pre_hook(lambda *_, name=name: forward.add(name))
        for name, module in job.module.named_modules()
        if any(each.requires_grad for each in module.parameters(recurse=False))
    ]
    forward.add("")
    loss = job.loss()
    forward.add("")
    for hook in hooks:
        hook.remove()
    with job.on_gradient(backward.add):
        backward.add("")
        loss.backward()

    order = backward.names[1:]
    # Forward runs the rows from last to first, so a layer's work goes on the first of its rows.
    first_rows = {name.rpartition(".")[0]: name for name in reversed(order)}
    forward_us: Counter[str] = Counter()
    row = order[-1]
    for layer, gap_us in zip(forward.names[:-1], forward.gaps_us(), strict=True):
        row = first_rows.get(layer, row)
        forward_us[row] += round(gap_us)
    return dict(zip(order, backward.gaps_us(), strict=True)), forward_us, order


def timed_rows(job: Job, repeats: int) -> tuple[list[Row], list[str]]:
    steps = [timed_step(job) for _ in range(WARM_UP_STEPS + repeats)]
    return median_rows(job, steps[WARM_UP_STEPS:])


def median_rows(job: Job, steps: list[Step]) -> tuple[list[Row], list[str]]:
    """The rows, with the median of each time, and notes on them."""
    backwards, forwards, orders = zip(*steps, strict=True)
    if any(order != orders[0] for order in orders):
        raise ValueError("the gradients come in another order from step to step")
    rows = [
        job.gradient_row(name)
        | {
            "time_us": f"{median(step[name] for step in backwards):.1f}",
            "forward_us": f"{median(step[name] for step in forwards):.1f}",
        }
        for name in orders[0]
    ]
    return rows, [*job.notes(orders[0]), f"the times are those of this machine's {job.device}"]
