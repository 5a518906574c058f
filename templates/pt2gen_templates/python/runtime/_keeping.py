"""Reads data that the strict decoders have refused, above all for `unknown="keep"`."""

from typing import Any

from ._errors import Path
from ._primitives import NONFINITE, binary
from ._table_format import Shape, Tables
from ._unknown import (
    UNKNOWN_TYPE,
    UnknownMember,
    UnknownVariant,
    with_unknown_fields,
)
from ._validator import Validator, with_text_keys


class KeepingReader(Validator):
    """Gives objects in place of plain values, since no decoder could take these."""

    tolerated = frozenset({"field", "variant", "member"})

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self.plain = Validator(tables).check

    def scalar(self, value: Any, name: Shape, path: Path, depth: int) -> Any:
        usual = super().scalar(value, name, path, depth)
        if name in ("bytes", "base64"):
            return usual.encode() if name == "bytes" else binary(usual)
        return NONFINITE.get(usual, usual) if name == "float" else usual

    def any_json(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        return self.plain(value, "json", path, depth - 1)

    def unit(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        return tuple(super().unit(value, shape, path, depth))

    def fixed(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        return tuple(super().fixed(value, shape, path, depth))

    def unknown_key(self, tree: Any, name: str, owner: Shape, path: Path) -> None:
        """`struct` and `union` pick these up."""

    def unknown_number(self, number: Any, enum: Shape, path: Path) -> None:
        """`member` picks these up."""

    def member(self, value: Any, enum: Shape, path: Path, depth: int) -> Any:
        value = super().member(value, enum, path, depth)
        return (
            enum(value) if value in self.numbers(enum) else UnknownMember(value=value)
        )

    def struct(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        parts = super().struct(value, owner, path, depth)
        options = self.options(owner)
        unknown = self.kept_fields(
            value, {*parts, *options.get("was", ())}, path, depth
        )
        out = with_unknown_fields(owner, unknown) if unknown else object.__new__(owner)
        rows = self.tables[owner][1]
        state = {row[1]: parts.pop(row[0]) for row in rows if row[0] in parts}
        if "extra" in options:
            state[options["extra"][0]] = parts
        if unknown:
            state[out.__unknown__] = unknown
        out.__setstate__(state)  # which fills in the defaults
        return out

    def kept_fields(
        self, value: Any, known: set[str], path: Path, depth: int
    ) -> dict[str, Any]:
        return {
            key: self.plain(item, "json", (path, key, True), depth)
            for key, item in with_text_keys(value).items()
            if key not in known
        }

    def union(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        if len(tree := with_text_keys(value)) != 1:
            self.not_one_variant(tree, len(tree), owner, path)
        for name, item in super().union(tree, owner, path, depth).items():
            return self.holding(owner, name, item)
        [(name, item)] = tree.items()
        return self.unknown_variant(name, item, owner, (path, name, True), depth + 1)

    def holding(self, union: Shape, name: str, item: Any) -> Any:
        return union(
            **{next(x[1] for x in self.tables[union][1] if x[0] == name): item}
        )

    def unknown_variant(
        self, name: str | None, item: Any, union: Shape, path: Path, depth: int
    ) -> Any:
        out = object.__new__(union)
        item = self.plain(item, "json", path, depth - 1)
        out.type, out.value = UNKNOWN_TYPE, UnknownVariant(name=name, value=item)
        return out


class CheckedReader(KeepingReader):
    """Reads what a validator has passed, and drops what that one would."""

    def __init__(self, validator: Validator) -> None:
        super().__init__(validator.tables)
        self.tolerated, self.chooser = validator.tolerated, validator.chooser

    def kept_fields(
        self, value: Any, known: set[str], path: Path, depth: int
    ) -> dict[str, Any]:
        return {}

    def union(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        [(name, item)] = Validator.union(self, value, owner, path, depth).items()
        return self.holding(owner, name, item)
