"""`walk` and `transform`, for whatever the schema's types are."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ._errors import Path, path_text
from ._text import too_deep
from ._validator import Tables
from ._walking import Search

Types = type | tuple[type, ...]
Changes = Mapping[Any, Callable[[Any], Any]]
Copiers = dict[str, Callable[[Any, "Copiers"], Any]]
"""By the name of a type, what to make of its objects."""


class Traversal:
    def __init__(self, tables: Tables, copiers: Callable[[], Copiers]) -> None:
        self._tables = tables
        self._copiers = functools.cache(copiers)
        self._search = functools.lru_cache(maxsize=256)(self._new_search)

    def walk(self, value: Any, wanted: Types, skip: Types) -> Iterator[Any]:
        search = self._search(wanted, skip)
        found: list[Any] = []
        try:
            if visit := search.entering.get(type(value)):
                visit(found, value)
            else:
                for _, item, cls in self._objects(value, None):
                    search.entering[cls](found, item)
        except RecursionError:
            raise too_deep("$") from None
        return iter(found)

    def walk_paths(self, value: Any, wanted: Types, skip: Types) -> Iterator[Any]:
        search = self._search(wanted, skip)
        try:
            found = [
                (path_text(path), each)
                for start, item, cls in self._objects(value, None)
                for path, each in search.placed(item, cls, start)
            ]
        except RecursionError:
            raise too_deep("$") from None
        return iter(found)

    def transform(self, value: Any, changes: Changes, skip: Types) -> Any:
        copiers = self._copiers()
        plan, skipped = copiers.copy(), self._checked(skip)
        for cls in skipped:
            plan[cls.__name__] = shared
        for cls in self._checked(tuple(changes)):
            plan[cls.__name__] = _followed_by(plan[cls.__name__], changes[cls])

        def copied(item: Any) -> Any:
            if isinstance(item, list):
                return [copied(each) for each in item]
            if isinstance(item, dict):
                return {key: copied(each) for key, each in item.items()}
            cls = self._class_of(item)
            twin = copiers[cls.__name__](item, plan)
            return changes[cls](twin) if cls in changes else twin

        try:
            return copied(value)
        except RecursionError:
            raise too_deep("$") from None

    def _new_search(self, wanted: Types, skip: Types) -> Search:
        return Search(self._tables, self._checked(wanted), self._checked(skip))

    def _checked(self, types: Types) -> tuple[type, ...]:
        listed = types if isinstance(types, tuple) else (types,)
        for cls in listed:
            if cls not in self._tables:
                raise TypeError(f"expected a type of this schema, got {cls!r}")
        return listed

    def _objects(self, value: Any, path: Path) -> Iterator[tuple[Path, Any, type]]:
        if isinstance(value, (list, dict)):
            steps = value.items() if isinstance(value, dict) else enumerate(value)
            for step, item in steps:
                yield from self._objects(item, (path, step, False))
        else:
            yield path, value, self._class_of(value)

    def _class_of(self, value: object) -> type:
        for cls in type(value).__mro__:
            if cls in self._tables:
                return cls
        raise TypeError(
            "expected an object of this schema, or a list or dict of such,"
            f" got a {type(value).__name__} object"
        )


def shared(value: Any, plan: Copiers) -> Any:
    return value


def _followed_by(
    copy: Callable[[Any, Copiers], Any], change: Callable[[Any], Any]
) -> Callable[[Any, Copiers], Any]:
    return lambda value, plan: change(copy(value, plan))
