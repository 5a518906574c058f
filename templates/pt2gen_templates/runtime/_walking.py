"""Finds objects by their type, and enters only the fields that can lead to one."""

from collections.abc import Callable, Iterator
from typing import Any

from ._errors import Path
from ._validator import Row, Shape, Tables

Visitor = Callable[[list[Any], Any], None]
"""Appends to the list what it finds in the value."""


def _innermost(shape: Shape) -> Shape:
    return _innermost(shape[1]) if isinstance(shape, tuple) else shape


class Search:
    """The routes to the `wanted` types that pass through none of `skip`."""

    def __init__(
        self, tables: Tables, wanted: tuple[type, ...], skip: tuple[type, ...]
    ) -> None:
        self.tables, self.wanted, self.skip = tables, set(wanted), set(skip)
        self.leading = self._leading_types()
        self.routes = {
            cls: [field for field in fields if _innermost(field[2]) in self.leading]
            for cls, (_, fields) in tables.items()
        }
        # Types refer to each other in circles, so the visitors exist before their parts.
        parts: dict[type, dict[str, Visitor]] = {cls: {} for cls in tables}
        self.entering = {cls: self._entering(cls, parts[cls]) for cls in tables}
        for cls, fields in self.routes.items():
            parts[cls].update((field[1], self._visitor(field[2])) for field in fields)

    def _leading_types(self) -> set[type]:
        holders: dict[Shape, list[type]] = {}
        for cls, (_, fields) in self.tables.items():
            for field in fields if cls not in self.skip else ():
                holders.setdefault(_innermost(field[2]), []).append(cls)
        leading, pending = set(self.wanted), list(self.wanted)
        while pending:
            fresh = set(holders.get(pending.pop(), ())) - leading
            leading |= fresh
            pending += fresh
        return leading

    def _entering(self, cls: type, parts: dict[str, Visitor]) -> Visitor:
        is_wanted, fields, variant = cls in self.wanted, parts.items(), parts.get

        def struct(found: list[Any], value: Any) -> None:
            if is_wanted:
                found.append(value)
            for attribute, visit in fields:
                visit(found, getattr(value, attribute))

        def union(found: list[Any], value: Any) -> None:
            if is_wanted:
                found.append(value)
            if visit := variant(value.type):
                visit(found, value.value)

        if is_wanted and not self.routes[cls]:
            return list.append
        return union if self.tables[cls][0] == "union" else struct

    def _visitor(self, shape: Shape) -> Visitor:
        if not isinstance(shape, tuple):
            return list.append if shape in self.skip else self.entering[shape]
        visit = self._visitor(shape[1])

        def each(found: list[Any], items: Any) -> None:
            for item in items:
                visit(found, item)

        if shape[0] == "optional":
            return lambda found, value: None if value is None else visit(found, value)
        if shape[0] == "dict":
            return lambda found, entries: each(found, entries.values())
        return list.extend if visit is list.append else each

    def placed(self, value: Any, cls: type, path: Path) -> Iterator[tuple[Path, Any]]:
        """What `entering` finds, each with its path."""
        if cls in self.wanted:
            yield path, value
        fields: list[Row] = self.routes[cls]
        if self.tables[cls][0] == "union":
            fields = [field for field in fields if field[1] == value.type]
        for key, attribute, shape, *_ in fields:
            yield from self._placed(getattr(value, attribute), shape, (path, key, True))

    def _placed(
        self, value: Any, shape: Shape, path: Path
    ) -> Iterator[tuple[Path, Any]]:
        if shape in self.skip:
            yield path, value
        elif not isinstance(shape, tuple):
            yield from self.placed(value, shape, path)
        elif shape[0] != "optional":
            for step, item in value.items() if shape[0] == "dict" else enumerate(value):
                yield from self._placed(item, shape[1], (path, step, False))
        elif value is not None:
            yield from self._placed(value, shape[1], path)
