"""Which of a module's parameters FSDP2 would shard together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

CONTAINERS = {"ModuleDict", "ModuleList", "Sequential"}
ROOT = ""


def classes_of(module: Any) -> set[str]:
    return {each.__name__ for each in type(module).__mro__}


def has_parameters(module: Any) -> bool:
    return next(module.parameters(), None) is not None


def repeated_blocks(module: Any, prefix: str = "") -> Iterator[str]:
    """The outermost modules that share a container with another of their class."""
    children = {name: each for name, each in module.named_children() if has_parameters(each)}
    counts = Counter(map(type, children.values()))
    for name, child in children.items():
        if classes_of(module) & CONTAINERS and counts[type(child)] > 1:
            yield prefix + name
        else:
            yield from repeated_blocks(child, f"{prefix}{name}.")


def blocks_of_class(module: Any, wanted: str) -> list[str]:
    modules = {name: each for name, each in module.named_modules() if has_parameters(each)}
    if blocks := [name for name, each in modules.items() if wanted in classes_of(each)]:
        return blocks
    present = ", ".join(sorted({type(each).__name__ for each in modules.values()}))
    raise ValueError(f"--unit {wanted} matches no module with parameters; there are {present}")


def units_of(module: Any, classes: Sequence[str]) -> dict[str, str]:
    """Each parameter's unit: the innermost block around it, or the root if units share it."""
    blocks = {name for each in classes for name in blocks_of_class(module, each)}
    blocks = blocks or set(repeated_blocks(module))
    users: defaultdict[int, set[str]] = defaultdict(set)
    for name, parameter in module.named_parameters(remove_duplicate=False):
        while name != ROOT and name not in blocks:
            name = name.rpartition(".")[0]
        users[id(parameter)].add(name)
    return {
        name: users[id(each)].pop() if len(users[id(each)]) == 1 else ROOT
        for name, each in module.named_parameters()
    }
