"""Which of two nodes comes first, in constant time, while nodes come and go."""

import bisect
from typing import Generic, TypeVar

_T = TypeVar("_T")
_GAP = 1 << 32


class Order(Generic[_T]):
    """Edits a list in place, and gives its items ranks that rise along it."""

    def __init__(self, items: list[_T]) -> None:
        self.items = items
        self._ranks = {id(item): place * _GAP for place, item in enumerate(items)}

    def __contains__(self, item: object) -> bool:
        return id(item) in self._ranks

    def rank(self, item: _T) -> int:
        return self._ranks[id(item)]

    def index(self, item: _T) -> int:
        return bisect.bisect_left(self.items, self.rank(item), key=self.rank)

    def remove(self, item: _T) -> None:
        del self.items[self.index(item)], self._ranks[id(item)]

    def insert(self, index: int, item: _T) -> None:
        items = self.items
        after = self.rank(items[index]) if index < len(items) else 0
        low = self.rank(items[index - 1]) if index else after - _GAP
        items.insert(index, item)
        # Dietz and Sleator's rule: spread the shortest run that has room to spare.
        end = index + 1
        while (
            end < len(items) and self.rank(items[end]) - low <= (end - index + 1) ** 2
        ):
            end += 1
        has_end = end < len(items)
        step = (self.rank(items[end]) - low) // (end - index + 1) if has_end else _GAP
        for count, each in enumerate(items[index:end], 1):
            self._ranks[id(each)] = low + count * step
