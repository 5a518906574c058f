"""Read a default by its declared type, into the JSON that the wire would hold."""

import base64
import contextlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.frontend.findings import Mistake
from pt2gen.frontend.literals import parse_literal
from pt2gen.frontend.nodes import Items, Node, Scalar, Table, boolean, describe, integer
from pt2gen.model import Definition, Fixed, Named, Primitive, Type, Wrapped, expand

_YAML_NONFINITE = re.compile(r"\.(?=inf$|nan$)", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_EXAMPLES = {
    "int": "0",
    "float": "0.0",
    "integer": "0",
    "number": "0",
    "bool": "false",
    "str": "''",
    "bytes": "''",
    "base64": "aGk=",
    "unit": "[]",
    "list": "[]",
    "dict": "{}",
}


@dataclass(frozen=True)
class DefaultReader:
    definitions: Mapping[str, Definition]
    defaulted: frozenset[tuple[str, str]]  # (struct, field) of each default there is

    def read(self, node: Node, type_: Type) -> object:
        match type_ := expand(type_, self.definitions):
            case Wrapped("optional", inner):
                return None if _means_none(node) else self.read(node, inner)
            case Wrapped("list", inner):
                if isinstance(items := _spelled_out(node), Items):
                    return [self.read(item, inner) for item in items.items]
            case Wrapped("dict", inner):
                if isinstance(table := _spelled_out(node), Table):
                    return {
                        key: self.read(x.value, inner)
                        for key, x in table.entries.items()
                    }
            case Fixed(types):
                items = _spelled_out(node)
                if isinstance(items, Items) and len(items.items) == len(types):
                    return list(map(self.read, items.items, types))
            case Primitive("json"):
                return _json_value(node)
            case Named(name) if name not in self.definitions:
                return None  # its own mistake is reported, and stops the run
            case Named(name) if self.definitions[name].kind == "enum":
                return _member_value(node, self.definitions[name])
            case Named(name) if self.definitions[name].untagged:
                return self._first_fit(node, self.definitions[name])
            case Named(name):
                if isinstance(table := _spelled_out(node), Table):
                    definition = self.definitions[name]
                    if definition.tag is not None:
                        return self._tagged(table, definition, definition.tag)
                    return self._fields(table, definition)
            case Primitive(name):
                if (value := _primitive(node, name)) is not None:
                    return value
        raise _mismatch(node, type_)

    def _first_fit(self, node: Node, union: Definition) -> object:
        """Text could be any type's, so a variant that reads it as JSON would goes first."""
        values = []
        for variant in union.fields:
            with contextlib.suppress(Mistake):
                values.append(self.read(node, variant.type))
        if not values:
            message = (
                f"the default fits no variant of {union.name}: found {describe(node)}"
            )
            raise Mistake(node.at, message, "write the bare value, as in JSON")
        return next((x for x in values if x == _json_value(node)), values[0])

    def _tagged(self, table: Table, union: Definition, tag: str) -> dict[str, object]:
        named = table.get(tag)
        name = named.text if isinstance(named, Scalar) else None
        if name is None or name not in union.fields_by_name:
            message = (
                f"a default for union {union.name} names a variant under {quoted(tag)}"
            )
            raise Mistake(table.at, message, f"add `{tag}: {union.fields[0].name}`")
        rest = Table({k: x for k, x in table.entries.items() if k != tag}, table.at)
        fields = self.read(rest, union.fields_by_name[name].type)
        return {tag: name, **(fields if isinstance(fields, dict) else {})}

    def _fields(self, table: Table, definition: Definition) -> dict[str, object]:
        name, fields = definition.name, definition.fields_by_name
        earlier = {key: x.name for x in definition.fields for key in x.was}
        for key, entry in table.entries.items():
            if key not in fields and (heir := earlier.get(key)):
                message = f"the default names {quoted(key)}, which is an earlier name"
                raise Mistake(entry.key.at, message, f"write {quoted(heir)}")
            if key not in fields and definition.extra is None:
                message = f"the default names {quoted(key)}, which {name} does not have"
                raise Mistake(entry.key.at, message, did_you_mean(key, fields))
        if definition.kind == "union" and len(table.entries) != 1:
            raise Mistake(
                table.at, f"a default for union {name} needs exactly one variant"
            )
        for key in fields if definition.kind == "struct" else ():
            is_given = key in table.entries or (name, key) in self.defaulted
            if not is_given and not fields[key].may_be_absent:
                raise Mistake(
                    table.at, f"the default lacks {name}'s field {quoted(key)}"
                )
        extra = definition.extra or Primitive("json")
        return {
            key: self.read(x.value, fields[key].type if key in fields else extra)
            for key, x in table.entries.items()
        }


def _json_value(node: Node) -> object:
    """For `Any`: a scalar without quotes is a number, `true`, `false` or null if it can be."""
    if isinstance(node, Items):
        return [_json_value(item) for item in node.items]
    if isinstance(node, Table):
        return {key: _json_value(x.value) for key, x in node.entries.items()}
    if node.is_quoted or node.is_string_literal:
        return node.text
    if _means_none(node):
        return None
    if node.text.lower() in ("true", "false"):
        return boolean(node)
    if (whole := integer(node)) is not None:
        return whole
    return number if isinstance(number := _float(node.text), float) else node.text


def _means_none(node: Node) -> bool:
    if not isinstance(node, Scalar):
        return False
    return node.is_null or (node.text == "None" and not node.is_string_literal)


def _spelled_out(node: Node) -> Node | None:
    """A collection is written as YAML, or as text the way that Python prints it."""
    if isinstance(node, Scalar) and not node.is_string_literal:
        return parse_literal(node)
    return node


def _primitive(node: Node, name: str) -> object:
    """None if the node is no such value."""
    if name == "unit":
        items = _spelled_out(node)
        return [] if isinstance(items, Items) and not items.items else None
    if name == "bytes" and isinstance(node, Scalar) and node.text[:2] in ("b'", 'b"'):
        node = _spelled_out(node) or Items((), node.at)
    if not isinstance(node, Scalar) or node.is_null or _SURROGATE.search(node.text):
        return None
    if name in ("str", "bytes"):
        return node.text
    if name == "base64":
        try:
            return base64.b64encode(base64.b64decode(node.text, validate=True)).decode()
        except ValueError:
            return None
    if node.is_string_literal:  # as on the wire, only these floats may be quoted
        is_nonfinite = name == "float" and node.text in ("Infinity", "-Infinity", "NaN")
        return node.text if is_nonfinite else None
    if name == "bool":
        return boolean(node)
    if name == "float":
        return _float(node.text)
    if (whole := integer(node)) is not None or name != "number":
        return whole
    return number if isinstance(number := _float(node.text), float) else None


def _float(text: str) -> float | str | None:
    try:
        number = float(_YAML_NONFINITE.sub("", text))
    except ValueError:
        return None
    return number if math.isfinite(number) else json.dumps(number)


def _member_value(node: Node, enum: Definition) -> int | str:
    """`RED`, `Color.RED`, or the value."""
    name = node.text if isinstance(node, Scalar) else ""
    if isinstance(node, Scalar) and name in enum.members_by_value:
        return name
    for spelling in (name, name.removeprefix(f"{enum.name}.")):
        if spelling in enum.members_by_name:
            return enum.members_by_name[spelling].value
    if (number := integer(node)) is not None and number in enum.members_by_value:
        return number
    if _means_none(node):
        raise _mismatch(node, Named(enum.name))
    message = f"the default {describe(node)} is not a member of {enum.name}"
    raise Mistake(node.at, message, did_you_mean(name, enum.members_by_name))


def _mismatch(node: Node, type_: Type) -> Mistake:
    if isinstance(type_, Fixed):
        message = f"the default does not fit {type_}: found {describe(node)}"
        return Mistake(node.at, message, f"write a list of {len(type_.items)} items")
    family = type_.wrapper if isinstance(type_, Wrapped) else type_.name
    if isinstance(node, Scalar) and not node.text and family in ("str", "bytes"):
        fix = "write '' for no text, and put text that starts with # in quotes"
    elif _means_none(node):
        fix = f"declare the type as Optional[{type_}]"
    elif isinstance(type_, Named):
        fix = "write a mapping of its fields"
    else:
        fix = f"write a value such as {_EXAMPLES[family]}"
    return Mistake(
        node.at, f"the default does not fit {type_}: found {describe(node)}", fix
    )
