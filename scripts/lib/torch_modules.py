"""The order in which a step enters a model's modules, which is what ZeRO-3 acts on."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .torch_import import torch
from .torch_job import tensors_in

# DeepSpeed takes each of these as one module, with all the parameters inside it.
LEAVES = {"MixtralSparseMoeBlock", "Qwen2MoeSparseMoeBlock", "Qwen3MoeSparseMoeBlock"}


def hooked_modules(module: Any) -> Iterator[Any]:
    yield module
    if type(module).__name__ not in LEAVES:
        for child in module.children():
            yield from hooked_modules(child)


def own_parameters(module: Any) -> list[Any]:
    return list(module.parameters(recurse=type(module).__name__ in LEAVES))


def spelling_of(module: Any, position_of: Callable[[Any], int]) -> str:
    """As docs/models.md describes it."""
    own = [str(position_of(each)) for each in own_parameters(module)]
    inside = list(map(position_of, module.parameters()))
    # DeepSpeed has its own linear layer, which makes both gradients at once.
    is_leaf = type(module).__name__ in LEAVES
    text = ("&" if is_leaf or isinstance(module, torch.nn.Linear) else "+").join(own) or "."
    return f"{text}/{min(inside)}:{max(inside)}" if is_leaf or len(inside) > len(own) else text


@contextmanager
def on_entering(model: Any, entered: Callable[[Any], None]) -> Iterator[None]:
    """Backward enters a module when the first gradient of its outputs is ready."""

    def after_forward(module: Any, _: Any, output: Any) -> None:
        pending = [module]

        def before_backward(_: Any) -> None:
            if pending:
                entered(pending.pop())

        for tensor in tensors_in(output):
            if tensor.grad_fn is None:
                continue
            # Modules that return one tensor are entered from the outermost to the innermost.
            hooks = tensor.grad_fn.metadata.setdefault(f"entries of {tensor.output_nr}", [])
            if not hooks:
                tensor.register_hook(lambda gradient, hooks=hooks: run(hooks, gradient))
            hooks.insert(0, before_backward)

    def run(hooks: list[Callable[[Any], None]], gradient: Any) -> None:
        for hook in hooks:
            hook(gradient)

    with ExitStack() as hooked:
        for module in dict.fromkeys(hooked_modules(model)):
            hooked.enter_context(module.register_forward_pre_hook(lambda each, _: entered(each)))
            hooked.enter_context(module.register_forward_hook(after_forward))
        yield
