"""Lets a module on the meta device branch on its masks and positions."""

from typing import Any
from weakref import WeakKeyDictionary

from .torch_import import torch
from .torch_job import tensors_in

# Enough for the mask of 4,096 x 4,096 tokens. The point of meta is to need no memory.
MOST_KNOWN_ELEMENTS = 2**24
QUESTIONS = {"_local_scalar_dense", "equal"}
CONSTANTS = {"arange", "full", "ones", "zeros"}


def meta_tensors_in(value: Any) -> list[Any]:
    return [each for each in tensors_in(value) if each.is_meta and each.layout == torch.strided]


def is_cheap(operator: str, results: list[Any]) -> bool:
    return "empty" not in operator and all(
        each.untyped_storage().nbytes() <= MOST_KNOWN_ELEMENTS * each.element_size()
        and (operator in CONSTANTS or not (each.is_floating_point() or each.is_complex()))
        for each in results
    )


class KnownValues(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc, unused-ignore]
    """Computes on the CPU as well those integers and booleans that depend on no weight.

    Hugging Face's models ask whether a batch is padded or packed, and choose their attention by
    the answer. A question about any other value still fails: a guess could take the wrong branch.
    """

    def __init__(self) -> None:
        super().__init__()
        # By storage, so that a write through one view reaches the others.
        self.storages: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def on_cpu(self, value: Any) -> Any:
        if isinstance(value, torch.device):
            return torch.device("cpu")
        if not (isinstance(value, torch.Tensor) and value.is_meta):
            return value
        storage = self.storages[value.untyped_storage()]
        twin = torch.empty(0, dtype=value.dtype, device="cpu")
        return twin.set_(storage, value.storage_offset(), value.shape, value.stride())

    def compute(self, func: Any, args: Any, kwargs: Any) -> Any:
        args, kwargs = torch.utils._pytree.tree_map(self.on_cpu, (args, kwargs))
        return func(*args, **kwargs)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        operator, kwargs = func.overloadpacket.__name__, kwargs or {}
        known = all(
            not each.is_meta
            or (each.layout == torch.strided and each.untyped_storage() in self.storages)
            for each in tensors_in((args, kwargs))
        )
        if known and operator in QUESTIONS:
            return self.compute(func, args, kwargs)
        output = func(*args, **kwargs)
        results = [] if func.is_view else meta_tensors_in(output)
        if results and known and is_cheap(operator, results):
            values = tensors_in(self.compute(func, args, kwargs))
            for result, value in zip(results, values, strict=True):
                storage = result.untyped_storage()
                self.storages.setdefault(storage, torch.UntypedStorage(storage.nbytes()))
                self.on_cpu(result).copy_(value)
        else:
            for result in results:
                self.storages.pop(result.untyped_storage(), None)
        return output
