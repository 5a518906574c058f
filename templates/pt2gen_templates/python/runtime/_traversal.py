"""`walk` and `transform`, for whatever the schema's types are."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ._errors import Path, path_text
from ._shapes import class_of
from ._table_format import Tables
from ._text import too_deep
from ._unknown import (
    UNKNOWN_TYPE,
    UnknownMember,
    UnknownPart,
    WithUnknownFields,
    unknown_fields,
    with_unknown_fields,
)
from ._walking import Atlas, Search

Types = type | tuple[type, ...]
Changes = Mapping[Any, Callable[[Any], Any]]
Copiers = dict[str, Callable[[Any, "Copiers"], Any]]
"""By the name of a type, what to make of its objects."""


Copier = Callable[[Any, Copiers], Any]

_LEAVES = {str, bytes, int, float, bool, UnknownMember}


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
        if UnknownPart.any_made:
            found = [each for each in found if type(each) is not UnknownMember]
        return iter(found)

    def walk_paths(self, value: Any, wanted: Types, skip: Types) -> Iterator[Any]:
        search = self._search(wanted, skip)
        try:
            found = [
                (path_text(path), each)
                for start, item, cls in self._objects(value, None)
                for path, each in search.placed(item, cls, start)
                if type(each) is not UnknownMember
            ]
        except RecursionError:
            raise too_deep("$") from None
        return iter(found)

    def transform(self, value: Any, changes: Changes, skip: Types) -> Any:
        copiers = self._copiers()
        if UnknownPart.any_made:
            copiers = copiers | {
                cls.__name__: _KEEPING[entry[0]](copiers[cls.__name__])
                for cls, entry in self._tables.items()
                if entry[0] in _KEEPING
            }
        plan, skipped = copiers.copy(), self._checked(skip)
        for cls in skipped:
            plan[cls.__name__] = shared
        for cls in self._checked(tuple(changes)):
            plan[cls.__name__] = _followed_by(plan[cls.__name__], changes[cls])
        tables = self._tables

        def copied(item: Any) -> Any:
            if (cls := type(item)) in tables and cls not in changes:
                return copiers[cls.__name__](item, plan)
            if isinstance(item, list):
                return [copied(each) for each in item]
            if isinstance(item, dict):
                return {key: copied(each) for key, each in item.items()}
            if isinstance(item, tuple):
                return tuple(map(copied, item))
            if item is not value and self._is_leaf(item):
                return item
            cls = self._class_of(item)
            twin = copiers[cls.__name__](item, plan)
            return changes[cls](twin) if cls in changes else twin

        try:
            return copied(value)
        except RecursionError:
            raise too_deep("$") from None

    @functools.cached_property
    def _atlas(self) -> Atlas:
        return Atlas(self._tables)

    def _new_search(self, wanted: Types, skip: Types) -> Search:
        return Search(self._atlas, self._checked(wanted), self._checked(skip))

    def _checked(self, types: Types) -> tuple[type, ...]:
        listed = types if isinstance(types, tuple) else (types,)
        for cls in listed:
            if cls not in self._tables:
                raise TypeError(f"expected a type of this schema, got {cls!r}")
        return listed

    def _objects(self, value: Any, path: Path) -> Iterator[tuple[Path, Any, type]]:
        if isinstance(value, (list, tuple, dict)):
            steps = value.items() if isinstance(value, dict) else enumerate(value)
            for step, item in steps:
                yield from self._objects(item, (path, step, False))
        elif path is None or not self._is_leaf(value):
            yield path, value, self._class_of(value)

    def _is_leaf(self, value: object) -> bool:
        """What the lists and dicts of an alias may hold beside objects."""
        return value is None or type(value) in _LEAVES

    def _class_of(self, value: object) -> type:
        if cls := class_of(value, self._tables):
            return cls
        raise TypeError(
            "expected an object of this schema, or a list or dict of such,"
            f" got a {type(value).__name__} object"
        )


def shared(value: Any, plan: Copiers) -> Any:
    return value


def _followed_by(copier: Copier, change: Callable[[Any], Any]) -> Copier:
    if not UnknownPart.any_made:
        return lambda value, plan: change(copier(value, plan))
    return lambda value, plan: (
        value if type(value) is UnknownMember else change(copier(value, plan))
    )


def _keeping_fields(copier: Copier) -> Copier:
    from copy import deepcopy

    def keeping(struct: Any, plan: Copiers) -> Any:
        known = copier(struct, plan)
        if not isinstance(struct, WithUnknownFields):
            return known
        out = with_unknown_fields(type(known), deepcopy(unknown_fields(struct)))
        for name in known.__dataclass_fields__:
            setattr(out, name, getattr(known, name))
        return out

    return keeping


def _keeping_variant(copier: Copier) -> Copier:
    from copy import deepcopy

    return lambda union, plan: (
        deepcopy(union) if union.type == UNKNOWN_TYPE else copier(union, plan)
    )


_KEEPING = {"struct": _keeping_fields, "union": _keeping_variant}
