"""The codec behind `version=`, and behind data that states its own version."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterator, Mapping
from types import GenericAlias
from typing import TYPE_CHECKING, Any, NamedTuple

from ._base import Union
from ._codec import Codec, Unknown, check_unknown, validator_for
from ._collector import collector_paused
from ._errors import DecodeError, Path, describe, path_text
from ._shapes import class_of, shape_of_value
from ._stated import Version, dotted, inside, numbers_of, stamp, version_row
from ._table_format import Shape, shape_text
from ._text import Text, too_deep

if TYPE_CHECKING:
    from ._migrations import Migrations

_Numbers = tuple[int, ...]  # a version, or its major number alone


class Evolution(NamedTuple):
    """What the generator knew."""

    versions: tuple[Version, ...]  # the last is the package's own
    history: Callable[[], Any]  # imports the module
    schema_names: Mapping[str, str]  # of each class that has another name there
    version_keys: Mapping[str, tuple[str, ...]]
    """By class name: the field that states a version, with its earlier names."""
    module: str | None  # with the hand-written steps
    module_must_exist: bool


class Versions:
    """Has the methods of `Codec`, each with a version. None is the one that data states."""

    def __init__(self, codec: Codec, evolution: Evolution) -> None:
        self.codec, self.evolution = codec, evolution
        self.current = evolution.versions[-1]
        self.migrations = functools.cache(self._migrations)

    def loads(self, data: Text, hint: Any, unknown: Unknown, version: Any) -> Any:
        shape = self.codec.shape(hint, "loads(data, cls)")
        if version is None and self._keys(shape):
            check_unknown(unknown)
            # Most data is current, and then needs one pass.
            with contextlib.suppress(DecodeError):
                value = self.codec.loads(data, hint, "error")
                stated, default = self._stated_by(value, shape)
                if self._is_current(stated) and stated != default:
                    return value
        elif version is None or self._to_read(_given(version), "$") is None:
            return self.codec.loads(data, hint, unknown)
        return self.from_dict(hint, self.codec.parse(data), unknown, version)

    def from_dict(self, hint: Any, tree: Any, unknown: Unknown, version: Any) -> Any:
        shape = self.codec.shape(hint, "from_dict(cls, tree)")
        check_unknown(unknown)
        if version is None and inside(shape) and self._keys(shape):
            return self._each_by_itself(shape, tree, unknown, None)
        if version is None:
            older = self._stated_in(tree, shape)
        else:
            older = self._to_read(_given(version), "$")
        if older is None:
            return self.codec.from_dict(hint, tree, unknown)
        # An older version holds nothing newer, so there is nothing to keep.
        policy = "error" if unknown == "keep" else unknown
        migrations, root = self.migrations(self._keys(shape)), self._in_history(shape)
        with _migrating():
            tree = migrations.checked(
                tree, root, older, lambda tables: validator_for(tables, policy)
            )
            tree = migrations.upgrade(tree, root, older)
        return self.codec.from_dict(hint, tree, "error")

    def _each_by_itself(
        self, shape: Shape, tree: Any, unknown: Unknown, path: Path
    ) -> Any:
        """The items of a list or dict, each of which states its own version."""
        inner = inside(shape)
        if inner and shape[0] == "optional":
            return (
                tree
                if tree is None
                else self._each_by_itself(inner, tree, unknown, path)
            )
        if inner and type(tree).__name__ == shape[0]:
            entries = tree.items() if shape[0] == "dict" else enumerate(tree)
            read = {
                k: self._each_by_itself(inner, x, unknown, (path, k, False))
                for k, x in entries
            }
            return read if shape[0] == "dict" else list(read.values())
        if inner:
            raise DecodeError(path_text(path), shape_text(shape), describe(tree))

        def placed(below: str) -> str:
            return path_text(path) + below.removeprefix("$")

        notify = unknown
        try:
            policy = (lambda x: notify(placed(x))) if callable(notify) else unknown
            return self.from_dict(shape, tree, policy, None)
        except DecodeError as error:
            raise DecodeError(
                placed(error.path), error.expected, error.found
            ) from error.__cause__

    def dumps(
        self,
        value: object,
        hint: Any,
        indent: int | None,
        omit_defaults: bool,
        ascii: bool,
        version: Any,
    ) -> bytes:
        codec = self.codec
        if hint is None:
            shape = shape_of_value(value, codec.tables)
        else:
            shape = codec.shape(hint, "dumps(value, cls)")
        target = self.current if version is None else self._to_write(_given(version))
        if target == self.current and not self._may_state_version(shape):
            return codec.dumps(value, hint, indent, omit_defaults, ascii)
        is_stamped = self._is_current(self._stated_by(value, shape)[0])
        if target == self.current and is_stamped and not omit_defaults:
            return codec.dumps(value, hint, indent, False, ascii)
        tree = codec.parse(
            codec.dumps(
                value, hint, omit_defaults=omit_defaults and target == self.current
            )
        )
        if target == self.current:
            self._stamp_each(value, tree)
        else:
            with _migrating():
                tree = self._downgraded(tree, hint, shape, target, omit_defaults)
        return codec.dumps(tree, Any, indent, False, ascii)

    def _may_state_version(self, shape: Shape) -> bool:
        while inner := inside(shape):
            shape = inner
        if shape == "mixed" or isinstance(shape, tuple):
            return bool(self.evolution.version_keys)
        return bool(self._keys(shape))

    def _stamp_each(self, value: object, tree: Any) -> None:
        """`tree` is the value as written. Each outermost object goes by its own class."""
        tables = self.codec.tables
        if cls := class_of(value, tables):
            stamp(self._keys(cls), tree, cls, tables, self.current, self._is_current)
        elif isinstance(value, dict):
            self._stamp_each([*value.values()], [*tree.values()])
        elif isinstance(value, (list, tuple)):
            for item, written in zip(value, tree, strict=False):
                self._stamp_each(item, written)

    def _downgraded(
        self, tree: Any, hint: Any, shape: Shape, version: Version, omit_defaults: bool
    ) -> Any:
        """Exact, because the result is read back and compared."""
        from ._migrations import OmittingValidator, errors_in, require_same

        if shape == "mixed" and isinstance(tree, (list, dict)) and tree:
            raise TypeError("for this value, `version` needs `cls`, such as list[T]")
        shape = "json" if shape == "mixed" else shape
        hint = _hint_of(shape) if hint is None else hint
        keys, codec = self._keys(shape), self.codec
        migrations, root = self.migrations(keys), self._in_history(shape)
        stamp(keys, tree, shape, codec.tables, self.current)

        def as_read(values: Any) -> bytes:
            return codec.dumps(codec.from_dict(hint, values, "error"), hint)

        # This also refuses what `unknown="keep"` carried along.
        with errors_in(f"for writing version {dotted(version)}"):
            wanted = as_read(tree)
        old = migrations.downgrade(tree, root, version)
        if omit_defaults:
            tables, old_shape = migrations.tables(version), migrations.shape_in(
                version, root
            )
            old = OmittingValidator(tables).check(old, old_shape)
            stamp(keys, old, old_shape, tables, version)
        copy = codec.parse(codec.dumps(old, Any))
        read = as_read(migrations.upgrade(copy, root, version))
        if wanted != read:
            require_same(codec.parse(wanted), codec.parse(read), version)
        return old

    def _migrations(self, keys: tuple[str, ...]) -> "Migrations":
        from ._migrations import Migrations, functions_of

        module, must_exist = self.evolution.module, self.evolution.module_must_exist
        ups, downs = functions_of(module, must_exist=must_exist) if module else ({}, {})
        history = self.evolution.history()
        return Migrations(history, ups, downs, functools.partial(stamp, keys))

    def _in_history(self, shape: Shape) -> Shape:
        from ._conversion import with_references

        names = self.evolution.schema_names
        return with_references(
            shape, lambda x: ("ref", names.get(x.__name__, x.__name__))
        )

    def _to_read(self, numbers: _Numbers, path: str) -> Version | None:
        """None for this version, and for a later minor one, which only adds to it."""
        if self._is_current(numbers):
            return None
        versions = reversed(self.evolution.versions)
        if found := next((x for x in versions if x[: len(numbers)] == numbers), None):
            return found
        raise self._unknown_version(numbers, path)

    def _to_write(self, numbers: _Numbers) -> Version:
        if numbers not in self.evolution.versions:
            raise self._unknown_version(numbers, "$")
        return numbers[0], numbers[1]

    def _unknown_version(self, numbers: _Numbers, path: str) -> DecodeError:
        known = ", ".join(map(dotted, self.evolution.versions))
        return DecodeError(path, f"one of the versions {known}", dotted(numbers))

    def _is_current(self, numbers: _Numbers) -> bool:
        is_major = numbers[:1] == self.current[:1]
        return is_major and numbers >= self.current[: len(numbers)]

    def _keys(self, shape: Shape) -> tuple[str, ...]:
        while inner := inside(shape):
            shape = inner
        name = shape.__name__ if isinstance(shape, type) else ""
        return self.evolution.version_keys.get(name, ())

    def _stated_by(self, value: Any, shape: Shape) -> tuple[_Numbers, _Numbers]:
        """The version in an object's field, and in that field's default."""
        holder = getattr(value, "value", None) if isinstance(value, Union) else value
        keys, tables = self._keys(shape), self.codec.tables
        cls = class_of(holder, tables)
        for key, attribute, _, default in tables[cls][1] if cls else ():
            if key in keys:
                stated = getattr(holder, attribute, None)
                return numbers_of(stated), numbers_of(json.loads(default or "null"))
        return (), ()

    def _stated_in(self, tree: Any, shape: Shape) -> Version | None:
        keys = self._keys(shape)
        if not keys or not isinstance(tree, dict):
            return None
        if (key := next((x for x in keys if tree.get(x) is not None), None)) is None:
            row = version_row(tree, shape, self.codec.tables, keys)
            default = numbers_of(json.loads(row[3])) if row and row[3] else ()
            older = self._last_without(keys, tree, shape)
            return self._to_read(default, "$") if default and not older else older
        path = path_text((None, key, True))
        if not (numbers := numbers_of(tree[key])):
            raise DecodeError(path, "a version", describe(tree[key]))
        return self._to_read(numbers, path)

    def _last_without(
        self, keys: tuple[str, ...], tree: Any, shape: Shape
    ) -> Version | None:
        """Data that states no version is from before it could, if there was such a time."""
        migrations, root = self.migrations(keys), self._in_history(shape)
        with contextlib.suppress(DecodeError):  # the type itself came later
            for version in self.evolution.versions[-2::-1]:
                old_shape, tables = migrations.shape_in(
                    version, root
                ), migrations.tables(version)
                if version_row(tree, old_shape, tables, keys) is None:
                    return version
        return None


def _hint_of(shape: Shape) -> Any:
    """For a shape that was told from a value."""
    match shape:
        case ("list" | "dict" as wrapper, cls):
            return (
                GenericAlias(list, cls)
                if wrapper == "list"
                else GenericAlias(dict, (str, cls))
            )
    return Any if shape == "json" else shape


def _given(version: Any) -> _Numbers:
    if len(numbers := numbers_of(version)) != 2:
        raise TypeError(f"version must be such as (1, 0) or '1.0', got {version!r}")
    return numbers


@contextlib.contextmanager
def _migrating() -> Iterator[None]:
    try:
        with collector_paused():
            yield
    except RecursionError:
        raise too_deep("$") from None
