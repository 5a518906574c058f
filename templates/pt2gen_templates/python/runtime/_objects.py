"""Objects to plain JSON values, by the tables: for whatever the encoders do not take."""

import base64
import functools
import json
from typing import Any, ClassVar

from ._base import ABSENT
from ._errors import Path, describe, literal, path_text
from ._shapes import class_of
from ._table_format import Shape, Tables, shape_text
from ._unknown import UNKNOWN_TYPE, UnknownMember, UnknownVariant, unknown_fields
from ._validator import Mismatch, Validator, with_text_keys


class ObjectValidator(Validator):
    """Checks objects that were built or changed by hand, or that hold unknown parts."""

    unit_type = tuple
    usual: ClassVar = {"str": str, "bool": bool}  # an int may be too long to write

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self.checks["mixed"] = self.mixed
        self.unknown_parts: list[tuple[str, Any]] = []

    def mixed(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        """A value whose type was not named."""
        if cls := class_of(value, self.tables):
            return self.check(value, cls, path, depth - 1)
        if isinstance(value, dict):
            return self.entries(value, ("dict", shape), path, depth)
        if isinstance(value, (list, tuple)):
            return self.items(list(value), ("list", shape), path, depth)
        if value is None or isinstance(value, (str, int, float)):
            return self.check(value, "json", path, depth - 1)
        hint = "; name its type, as in dumps(value, cls)" * isinstance(value, bytes)
        place = f" at {path_text(path)}" if path else ""
        found = f"a {type(value).__name__} object{place}{hint}"
        raise TypeError(f"expected an object of this schema, got {found}")

    def mismatch(self, path: Path, shape: Shape, found: str) -> None:
        """An untagged union is bare only in JSON, so its variants' types would mislead."""
        expected = shape_text(shape)
        if shape in self.tables and "untagged" in self.options(shape):
            expected += f", built as in {expected}({self.tables[shape][1][0][1]}=...)"
        self.report(path, expected, found)

    def text_scalar(self, value: Any, name: str) -> Any:
        if name in ("bytes", "base64") and isinstance(value, bytes):
            return (value if name == "bytes" else base64.b64encode(value)).decode()
        raise Mismatch

    def member(self, value: Any, enum: Shape, path: Path, depth: int) -> Any:
        if isinstance(value, UnknownMember):
            self.unknown_parts.append((path_text(path), value))
        elif not isinstance(value, enum):
            raise Mismatch
        base = self.options(enum).get("base", "int")
        return self.scalar(value.value, base, path, depth)

    def struct(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, owner):
            raise Mismatch
        out = {}
        for name, attribute, shape, default in self.tables[owner][1]:
            item = _attribute(value, attribute)
            if item is not ABSENT or default != "":
                out[name] = self.check(item, shape, (path, name, True), depth)
        attribute, shape = self.options(owner).get("extra", (None, "json"))
        further = _attribute(value, attribute) if attribute else unknown_fields(value)
        if not isinstance(further, dict):
            raise Mismatch(f"one whose further keys are in a {type(further).__name__}")
        for name, item in with_text_keys(further).items() if further else ():
            if name in self.fields(owner) or name in self.options(owner).get("was", ()):
                raise Mismatch(f"one with its field {literal(name)} as a further key")
            out[name] = self.check(item, shape, (path, name, True), depth)
            if not attribute:
                self.unknown_parts.append((path_text((path, name, True)), item))
        return out

    def union(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, owner):
            raise Mismatch
        held, item = getattr(value, "type", None), getattr(value, "value", ABSENT)
        row = next((x for x in self.tables[owner][1] if x[1] == held), None)
        options = self.options(owner)
        tag, is_untagged = options.get("tag"), "untagged" in options
        name: Any
        if row and hasattr(value, "value"):
            name, shape = row[0], row[2]
        elif held == UNKNOWN_TYPE and isinstance(item, UnknownVariant):
            self.unknown_parts.append((path_text(path), item))
            name, item = item.name, item.value
            shape = "json" if tag is None else ("dict", "json")
            if not (is_untagged or isinstance(name, str)):
                raise Mismatch("one whose unknown variant has no name")
        else:
            raise Mismatch(f"one that holds no variant (its type is {describe(held)})")
        if tag is None and not is_untagged:
            return {name: self.check(item, shape, (path, name, True), depth)}
        tree = self.check(item, shape, path, depth - 1)
        if tag is not None and tag in tree:
            raise Mismatch(f"one with its tag {literal(tag)} as a further key")
        if is_untagged:
            return self.bare(tree, value, path, depth, owner)
        return self.holding(owner, name, tree)

    tagged = untagged = union

    def bare(self, tree: Any, union: Any, path: Path, depth: int, owner: Shape) -> Any:
        """What to write for an untagged union whose variant gave `tree`."""
        return tree


class DefaultOmitter(ObjectValidator):
    """Leaves out each field that a reader would fill in with the very same value."""

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self.in_full = ObjectValidator(tables).check
        self.default = functools.cache(self._default)

    def struct(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        out = super().struct(value, owner, path, depth)
        for name, attribute, shape, has_default in self.tables[owner][1]:
            if not has_default:
                continue
            item, default = getattr(value, attribute), self.default(owner, attribute)
            if type(item) in (list, dict) and not _is_as_long(default, item):
                continue
            # As text, since in Python 1 equals True and 0.0 equals -0.0.
            if len({json.dumps(self.in_full(x, shape)) for x in (item, default)}) == 1:
                del out[name]
        return out

    def bare(self, tree: Any, union: Any, path: Path, depth: int, owner: Shape) -> Any:
        read_as = self.chooser.choice(tree, owner, path, depth).name
        if (read_as, union.type) in (row[:2] for row in self.tables[owner][1]):
            return tree
        return self.in_full(union, owner, path, depth - 1)

    def _default(self, owner: Shape, attribute: str) -> Any:
        field = owner.__dataclass_fields__[attribute]
        make = field.default_factory
        return make() if callable(make) else field.default


def _is_as_long(default: Any, item: Any) -> bool:
    return type(default) is type(item) and len(default) == len(item)


def _attribute(struct: object, name: str) -> Any:
    try:
        return getattr(struct, name)
    except AttributeError:
        raise Mismatch(f"one with no {name}") from None
