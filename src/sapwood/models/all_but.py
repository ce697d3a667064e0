"""All of a feature's categories but a few, without a list of them."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class AllBut(Sequence[Item]):
    """The `items` without those at the ascending places `absent`."""

    items: Sequence[Item] = field(repr=False)
    absent: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.items) - len(self.absent)

    def __iter__(self) -> Iterator[Item]:
        for before, after in itertools.pairwise([-1, *self.absent, len(self.items)]):
            yield from self.items[before + 1 : after]

    def __contains__(self, item: object) -> bool:
        if item not in self.items:
            return False
        place = self.items.index(item)
        return bisect.bisect_left(self.absent, place) == bisect.bisect_right(self.absent, place)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        place = range(len(self))[index]
        for skipped in self.absent:
            if skipped > place:
                break
            place += 1
        return self.items[place]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, AllBut):
            return NotImplemented
        return (self.absent, self.items) == (other.absent, other.items)

    def __hash__(self) -> int:
        return hash((len(self), self.absent))
