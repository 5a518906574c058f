"""Finds objects by their type, and enters only the fields that can lead to one."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from ._base import ABSENT
from ._errors import Path
from ._table_format import Shape, Tables, options_of

Visitor = Callable[[list[Any], Any], None]
"""Appends to the list what it finds in the value."""


Route = tuple[str | None, str, Shape]
"""The key that it adds to a path, if any; the attribute; the shape."""


def _leaves(shape: Shape) -> list[Shape]:
    if not isinstance(shape, tuple):
        return [shape]
    inner = shape[1] if shape[0] == "tuple" else shape[1:]
    return [leaf for each in inner for leaf in _leaves(each)]


def _routes(entry: tuple[Any, ...]) -> list[Route]:
    options = options_of(entry)
    is_bare = "tag" in options or "untagged" in options
    routes: list[Route] = [
        (None if is_bare else key, name, ("absent", shape) if default == "" else shape)
        for key, name, shape, default in (entry[1] if entry[0] != "enum" else ())
    ]
    if "extra" in options:
        routes.append((None, options["extra"][0], ("extra", options["extra"][1])))
    return routes


def _finds_nothing(found: list[Any], value: Any) -> None:
    pass


class Atlas:
    """Each type's routes, and the types that hold each. All searches share it."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.routes = {cls: _routes(entry) for cls, entry in tables.items()}
        self.holders: dict[Shape, set[type]] = {}
        for cls, routes in self.routes.items():
            for route in routes:
                for leaf in _leaves(route[2]):
                    self.holders.setdefault(leaf, set()).add(cls)

    def leading_to(self, wanted: set[type], skip: set[type]) -> set[type]:
        leading, pending = set(wanted), list(wanted)
        while pending:
            fresh = self.holders.get(pending.pop(), set()) - skip - leading
            leading |= fresh
            pending += fresh
        return leading


class Search:
    """The routes to the `wanted` types that pass through none of `skip`."""

    def __init__(
        self, atlas: Atlas, wanted: tuple[type, ...], skip: tuple[type, ...]
    ) -> None:
        self.tables, self.wanted, self.skip = atlas.tables, set(wanted), set(skip)
        self.leading = atlas.leading_to(self.wanted, self.skip)
        # A walk may start at a skipped type, and then enters it.
        entered = self.leading | self.skip
        self.routes: dict[type, list[Route]] = {cls: [] for cls in self.tables}
        for cls in entered:
            self.routes[cls] += (x for x in atlas.routes[cls] if self._leads(x[2]))
        # Types refer to each other in circles, so the visitors exist before their parts.
        parts: dict[type, dict[str, Visitor]] = {cls: {} for cls in entered}
        self._parts = parts
        self.entering: dict[type, Visitor] = dict.fromkeys(self.tables, _finds_nothing)
        self.entering.update((cls, self._entering(cls, parts[cls])) for cls in entered)
        for cls in entered:
            parts[cls].update((x[1], self._visitor(x[2])) for x in self.routes[cls])

    def _leads(self, shape: Shape) -> bool:
        return not self.leading.isdisjoint(_leaves(shape))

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
        if shape[0] == "tuple":
            return self._tuple_visitor(shape[1])
        visit = self._visitor(shape[1])

        def each(found: list[Any], items: Any) -> None:
            for item in items:
                visit(found, item)

        if shape[0] in ("optional", "absent"):
            nothing = None if shape[0] == "optional" else ABSENT
            return lambda found, x: None if x is nothing else visit(found, x)
        if shape[0] in ("dict", "extra"):
            return lambda found, entries: each(found, entries.values())
        if visit is list.append:
            return list.extend
        return self._unions_visitor(shape[1]) or each

    def _unions_visitor(self, item: Shape) -> Visitor | None:
        """For a list of unions, or of structs around one, whose items mostly lead nowhere.

        It makes no call for those, which is most of the time that a walk takes.
        """
        if not self._is_passed_through(item):
            return None
        unwrap = None
        if self.tables[item][0] == "struct" and len(self.routes[item]) == 1:
            [(_, attribute, item)] = self.routes[item]
            unwrap = attrgetter(attribute)
        if not self._is_passed_through(item) or self.tables[item][0] != "union":
            return None
        variants = self._parts[item]

        def unions(found: list[Any], items: Any) -> None:
            for union in map(unwrap, items) if unwrap else items:
                if union.type in variants:
                    variants[union.type](found, union.value)

        return unions

    def _is_passed_through(self, shape: Shape) -> bool:
        return shape in self.tables and shape not in self.wanted | self.skip

    def _tuple_visitor(self, shapes: tuple[Shape, ...]) -> Visitor:
        parts = [(i, self._visitor(x)) for i, x in enumerate(shapes) if self._leads(x)]

        def fixed(found: list[Any], items: Any) -> None:
            for i, visit in parts:
                visit(found, items[i])

        return fixed

    def placed(self, value: Any, cls: type, path: Path) -> Iterator[tuple[Path, Any]]:
        """What `entering` finds, each with its path."""
        if cls in self.wanted:
            yield path, value
        fields = self.routes[cls]
        if self.tables[cls][0] == "union":
            fields = [field for field in fields if field[1] == value.type]
        for key, attribute, shape in fields:
            inner = path if key is None else (path, key, True)
            yield from self._placed(getattr(value, attribute), shape, inner)

    def _placed(
        self, value: Any, shape: Shape, path: Path
    ) -> Iterator[tuple[Path, Any]]:
        if shape in self.skip:
            yield path, value
        elif not isinstance(shape, tuple):
            yield from self.placed(value, shape, path)
        elif shape[0] in ("optional", "absent"):
            if value is not (None if shape[0] == "optional" else ABSENT):
                yield from self._placed(value, shape[1], path)
        else:
            is_keyed = shape[0] in ("dict", "extra")
            for step, item in value.items() if is_keyed else enumerate(value):
                inner = shape[1][step] if shape[0] == "tuple" else shape[1]
                if shape[0] != "tuple" or self._leads(inner):
                    place = path, step, shape[0] == "extra"
                    yield from self._placed(item, inner, place)
