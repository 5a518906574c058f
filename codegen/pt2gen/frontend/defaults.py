"""Read a default by its declared type, into the JSON that the wire would hold."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.frontend.findings import Mistake
from pt2gen.frontend.literals import parse_literal
from pt2gen.frontend.nodes import Items, Node, Scalar, Table, describe, integer
from pt2gen.model import Definition, Named, Primitive, Type, Wrapped

_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
    ("false", "no", "off"), False
)
_YAML_NONFINITE = re.compile(r"\.(?=inf$|nan$)", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_EXAMPLES = {
    "int": "0",
    "float": "0.0",
    "bool": "false",
    "str": "''",
    "bytes": "''",
    "unit": "[]",
    "list": "[]",
    "dict": "{}",
}


@dataclass(frozen=True)
class DefaultReader:
    definitions: Mapping[str, Definition]
    defaulted: frozenset[tuple[str, str]]  # (struct, field) of each default there is

    def read(self, node: Node, type_: Type) -> object:
        match type_:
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
            case Named(name) if name not in self.definitions:
                return None  # its own mistake is reported, and stops the run
            case Named(name) if self.definitions[name].kind == "enum":
                return _member_number(node, self.definitions[name])
            case Named(name):
                if isinstance(table := _spelled_out(node), Table):
                    return self._fields(table, self.definitions[name])
            case Primitive(name):
                if (value := _primitive(node, name)) is not None:
                    return value
        raise _mismatch(node, type_)

    def _fields(self, table: Table, definition: Definition) -> dict[str, object]:
        name, fields = definition.name, definition.fields_by_name
        for key, entry in table.entries.items():
            if key not in fields:
                message = f"the default names {quoted(key)}, which {name} does not have"
                raise Mistake(entry.key.at, message, did_you_mean(key, fields))
        if definition.kind == "union" and len(table.entries) != 1:
            raise Mistake(
                table.at, f"a default for union {name} needs exactly one variant"
            )
        for key in fields if definition.kind == "struct" else ():
            if key not in table.entries and (name, key) not in self.defaulted:
                raise Mistake(
                    table.at, f"the default lacks {name}'s field {quoted(key)}"
                )
        return {
            key: self.read(x.value, fields[key].type)
            for key, x in table.entries.items()
        }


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
    if node.is_string_literal:  # as on the wire, only these floats may be quoted
        is_nonfinite = name == "float" and node.text in ("Infinity", "-Infinity", "NaN")
        return node.text if is_nonfinite else None
    if name == "bool":
        return _BOOLEANS.get(node.text.lower())
    return integer(node) if name == "int" else _float(node.text)


def _float(text: str) -> float | str | None:
    try:
        number = float(_YAML_NONFINITE.sub("", text))
    except ValueError:
        return None
    return number if math.isfinite(number) else json.dumps(number)


def _member_number(node: Node, enum: Definition) -> int:
    """`RED`, `Color.RED`, or the number."""
    name = node.text if isinstance(node, Scalar) else ""
    for spelling in (name, name.removeprefix(f"{enum.name}.")):
        if spelling in enum.members_by_name:
            return enum.members_by_name[spelling].number
    if (number := integer(node)) is not None and number in enum.members_by_number:
        return number
    if _means_none(node):
        raise _mismatch(node, Named(enum.name))
    message = f"the default {describe(node)} is not a member of {enum.name}"
    raise Mistake(node.at, message, did_you_mean(name, enum.members_by_name))


def _mismatch(node: Node, type_: Type) -> Mistake:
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
