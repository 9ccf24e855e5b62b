"""How much memory a step's activations and temporaries hold, from the storages that it makes."""

import weakref
from collections.abc import Iterable
from typing import Any


class Activations:
    def __init__(self, lasting: Iterable[Any]) -> None:
        self.numbers: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self.sizes = [0]  # of each storage that counts, by its number
        self.numbers.update((each.untyped_storage(), 0) for each in lasting)
        # For each row: a storage's number, with 1 where it was made and -1 where it was freed.
        self.changes: list[list[tuple[int, int]]] = [[]]

    def note(self, tensor: Any) -> None:
        storage = tensor.untyped_storage()
        if storage in self.numbers:
            return
        number = self.numbers[storage] = len(self.sizes)
        self.sizes.append(storage.nbytes())
        self.changes[-1].append((number, 1))
        weakref.finalize(storage, lambda: self.changes[-1].append((number, -1)))

    def leave_out(self, gradient: Any) -> None:
        """The framework's own count has it."""
        self.sizes[self.numbers.get(gradient.untyped_storage(), 0)] = 0

    def end_row(self) -> None:
        self.changes.append([])

    def peaks(self) -> list[int]:
        """In bytes, for each row. The first one's covers the forward pass too."""
        held, peaks = 0, []
        for changes in self.changes:
            peaks.append(held)
            for number, sign in changes:
                held += sign * self.sizes[number]
                peaks[-1] = max(peaks[-1], held)
        return peaks
