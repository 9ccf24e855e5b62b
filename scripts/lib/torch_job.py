"""A user's PyTorch module with a batch for it, built from the command line."""

import argparse
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from . import torch_hugging_face as hugging_face
from .model_csv import Row
from .torch_import import torch
from .torch_units import units_of

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def shape(text: str) -> list[int]:
    return [positive(extent) for extent in text.lower().replace(",", "x").split("x")]


def extents(*numbers: int) -> str:
    return "x".join(map(str, numbers))


def add_job_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--input",
        type=shape,
        action="append",
        default=[],
        help="an input's shape, like 64x3x224x224; not needed if the factory returns "
        "(module, inputs)",
    )
    parser.add_argument(
        "--tokens", type=positive, metavar="N", help="the inputs are integers below N"
    )
    parser.add_argument("--batch", type=positive, help="of a Hugging Face model: the sequences")
    parser.add_argument("--seq", type=positive, help="and the tokens in each")
    parser.add_argument(
        "--checkpointing", choices=["on", "off"], default="off", help="of its blocks"
    )
    parser.add_argument("--dtype", choices=DTYPES, default="fp32", help="of the compute")
    parser.add_argument("--layout", choices=["nchw", "nhwc"], default="nchw")


def find_factory(name: str) -> Any:
    module, _, function = name.partition(":")
    if not module or not function:
        raise ValueError(
            f"'{name}' is not MODULE:FUNCTION, like torchvision.models:resnet50. "
            "For a Hugging Face model, add --batch and --seq"
        )
    sys.path.append(os.getcwd())
    try:
        return getattr(importlib.import_module(module), function)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"cannot load {name}: {error}") from error


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(each)


class Job:
    def __init__(
        self, options: argparse.Namespace, device: str | None, unit_classes: Sequence[str] = ()
    ) -> None:
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.dtype: str = options.dtype
        self.layout: str = options.layout
        self.source_notes: list[str] = []
        self.trainer_units: dict[int, str] = {}
        # Such a model is built in its compute's type, and stands for one with fp32 master weights.
        self.is_hugging_face = options.batch is not None or options.seq is not None
        with self.device:
            made = (
                self.from_config(options)
                if self.is_hugging_face
                else find_factory(options.factory)()
            )
        self.module, inputs = made if isinstance(made, tuple) else (made, None)
        if not isinstance(self.module, torch.nn.Module):
            raise ValueError(f"{options.factory} did not return a torch.nn.Module")
        self.module.to(self.device).train()
        self.parameters = {n: p for n, p in self.module.named_parameters() if p.requires_grad}
        if not self.parameters:
            raise ValueError("the module has no parameter that needs a gradient")
        if self.is_hugging_face:
            unit_classes = unit_classes or hugging_face.block_classes(self.module)
        self.units = units_of(self.module, unit_classes)
        self.positions = {name: i for i, (name, _) in enumerate(self.module.named_parameters())}
        if inputs is None:
            inputs = [self.random_input(each, options.tokens) for each in options.input]
            if not inputs:
                raise ValueError("give --input, or return (module, inputs) from the factory")
        self.inputs = [inputs] if isinstance(inputs, torch.Tensor) else inputs
        if self.layout == "nhwc":
            for tensor in [*self.module.parameters(), *tensors_in(self.inputs)]:
                if tensor.dim() == 4:
                    tensor.data = tensor.data.contiguous(memory_format=torch.channels_last)

    def from_config(self, options: argparse.Namespace) -> tuple[Any, Any]:
        if options.batch is None or options.seq is None:
            raise ValueError("a Hugging Face model needs both --batch and --seq")
        model, inputs, self.source_notes = hugging_face.build(
            options.factory,
            options.batch,
            options.seq,
            DTYPES[self.dtype],
            options.checkpointing == "on",
        )
        self.trainer_units = hugging_face.trainer_units(model)
        return model, inputs

    def has_true_activations(self) -> bool:
        """The meta device has no autocast, so a module's own tensors there stay in fp32."""
        return self.is_hugging_face or self.dtype == "fp32" or self.device.type != "meta"

    def random_input(self, size: list[int], tokens: int | None) -> Any:
        if tokens:
            return torch.randint(tokens, size, device=self.device)
        first = next(iter(self.parameters.values()))
        return torch.randn(size, device=self.device, dtype=first.dtype)

    def loss(self, module: Any = None) -> Any:
        """A forward pass of the module, or of a wrapper around it."""
        module = self.module if module is None else module
        args, named = ((), self.inputs) if isinstance(self.inputs, Mapping) else (self.inputs, {})
        if self.dtype == "fp32" or self.device.type == "meta" or self.is_hugging_face:
            output = module(*args, **named)
        else:
            with torch.autocast(self.device.type, DTYPES[self.dtype]):
                output = module(*args, **named)
        if isinstance(getattr(output, "loss", None), torch.Tensor):
            return output.loss
        parts = [each.float().mean() for each in tensors_in(output) if each.requires_grad]
        if not parts:
            raise ValueError("the module returns no tensor that depends on its parameters")
        return sum(parts)

    @contextmanager
    def on_gradient(self, ready: Callable[[str], None]) -> Iterator[None]:
        """Calls `ready` at the moment at which DDP would learn of each gradient."""
        hooks = [
            parameter.register_post_accumulate_grad_hook(lambda _, name=name: ready(name))
            for name, parameter in self.parameters.items()
        ]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()

    def gradient_row(self, name: str) -> Row:
        parameter = self.parameters[name]
        if parameter.grad.is_sparse:
            raise ValueError(f"{name} has a sparse gradient, which no all-reduce of a bucket sends")
        size = parameter.numel() * self.stored_type(parameter).itemsize
        return self.parameter_row(name, parameter) | {"grad_bytes": str(size)}

    def with_frozen_rows(self, rows: list[Row]) -> list[Row]:
        """FSDP2 gathers them too. Each goes after its unit's rows, or where its unit would be."""
        rows = list(rows)
        for name, parameter in reversed(list(self.module.named_parameters())):
            if parameter.requires_grad:
                continue
            row = self.parameter_row(name, parameter)
            blocks = [(i, each) for i, each in enumerate(rows) if each.get("unit") and row["unit"]]
            own = [i + 1 for i, each in blocks if each["unit"] == row["unit"]]
            earlier = [i for i, each in blocks if int(each["position"]) < self.positions[name]]
            rows.insert(max(own) if own else min(earlier, default=len(rows)), row)
        return rows

    def stored_type(self, parameter: Any) -> Any:
        return torch.float32 if self.is_hugging_face else parameter.dtype

    def parameter_row(self, name: str, parameter: Any) -> Row:
        stored = self.stored_type(parameter)
        unit = self.trainer_units.get(id(parameter))
        return ({"trainer_unit": unit} if unit else {}) | {
            "name": name,
            "grad_bytes": "0",
            "dtype": next((word for word, each in DTYPES.items() if each == stored), ""),
            "shape": extents(*parameter.shape or [1]) if parameter.numel() else "",
            "unit": self.units[name],
            "position": str(self.positions[name]),
        }

    def notes(self, ready: list[str]) -> list[str]:
        """What the rows of these gradients do not show."""
        if len(set(ready)) != len(ready):
            raise ValueError("a gradient became ready twice; use checkpoint(use_reentrant=False)")
        notes = list(self.source_notes)
        if unused := sorted(self.parameters.keys() - set(ready)):
            notes.append(f"left out, since they got no gradient: {', '.join(unused)}")
        types = {self.stored_type(self.parameters[name]) for name in ready}
        if types != {torch.float32}:
            names = " and ".join(sorted(str(each).removeprefix("torch.") for each in types))
            notes.append(f"the gradients are {names}; overlap-bench takes one --dtype for all")
        return notes
