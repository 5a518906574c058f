"""A type's text, such as `Dict[str, List[Node]]`, to the model. Nothing is evaluated."""

import re
from collections.abc import Collection
from typing import NoReturn

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.frontend.findings import Mistake
from pt2gen.frontend.nodes import Scalar
from pt2gen.model import Fixed, Named, Primitive, Type, Wrapped, optional

MAX_TYPE_NESTING = 16
PRIMITIVES = {
    "int": Primitive("int"),
    "float": Primitive("float"),
    "bool": Primitive("bool"),
    "str": Primitive("str"),
    "bytes": Primitive("bytes"),
}

# A schema's own type of such a name wins, as these came later.
_LATER_PRIMITIVES = {
    "Any": Primitive("json"),
    "base64": Primitive("base64"),
    "integer": Primitive("integer"),
    "number": Primitive("number"),
}
_TOKEN = re.compile(r"[\[\](),|]|[^\s\[\](),|]+")
_FORMS = {
    "list": "List[T]",
    "dict": "Dict[str, T]",
    "optional": "Optional[T]",
    "tuple": "Tuple[A, B]",
}
_FOREIGN_NAMES = {
    "string": "str",
    "integer": "int",
    "int32": "int",
    "int64": "int",
    "long": "int",
    "double": "float",
    "number": "float",
    "boolean": "bool",
    **dict.fromkeys(("any", "json", "object"), "Any"),
} | _FORMS
# What to write for a type that the language lacks.
_STAND_INS = {
    **dict.fromkeys(
        ("set", "frozenset", "sequence", "array", "iterable"), "write List[T]"
    ),
    **dict.fromkeys(("mapping", "map"), "write Dict[str, T]"),
    **dict.fromkeys(
        ("datetime", "date", "time", "uuid", "decimal", "path"),
        "define it, or write str: JSON holds it as text",
    ),
    "literal": "declare an enum, and use its name: `Mode: {kind: enum, base: str, fields: {A: a, B: b}}`",
    "true": "write Any for values of every kind",
    "false": "write a type, or leave the key out",
}


def parse_type(node: Scalar, names: Collection[str]) -> Type:
    return _TypeParser(node, names).whole()


class _TypeParser:
    def __init__(self, node: Scalar, names: Collection[str]) -> None:
        self.node, self.names = node, names
        self.tokens = _TOKEN.findall(node.text)[::-1]

    def whole(self) -> Type:
        parsed = self.alternatives(0)
        if self.tokens:
            self.malformed(f"unexpected {quoted(self.tokens[-1])}")
        return parsed

    def alternatives(self, depth: int) -> Type:
        """`T`, `T | None` or `None | T`."""
        if depth > MAX_TYPE_NESTING:
            self.malformed(f"nesting is deeper than the limit of {MAX_TYPE_NESTING}")
        parts = [None if self.take("None") else self.single(depth)]
        while self.take("|"):
            parts.append(None if self.take("None") else self.single(depth))
        types = [part for part in parts if part is not None]
        if not types:
            self.malformed("None is not a type by itself", "write Optional[T]")
        if len(types) > 1:
            self.malformed("`|` can only add None", _untagged_hint(types))
        return optional(types[0]) if None in parts else types[0]

    def single(self, depth: int) -> Type:
        name = self.tokens.pop().removeprefix("typing.") if self.tokens else ""
        if not name.isidentifier():
            self.malformed(
                f"expected a type, found {quoted(name) if name else 'the end'}"
            )
        if not self.take("["):
            return self.named(name)
        generic = name[0].lower() + name[1:]
        if generic == "union":
            self.malformed(
                "a union is a type of its own", _untagged_hint(self.items(depth + 1))
            )
        if generic not in _FORMS:
            fix = _STAND_INS.get(name.lower()) or did_you_mean(
                name, map(str.capitalize, _FORMS)
            )
            self.malformed(f"{quoted(name)} takes no brackets", fix)
        parsed = self.arguments(generic, depth + 1)
        self.expect("]", generic)
        return parsed

    def arguments(self, generic: str, depth: int) -> Type:
        if generic == "tuple":
            return self.tuple_items(depth)
        if generic == "dict":
            self.expect("str", generic)
            self.expect(",", generic)
            return Wrapped("dict", self.alternatives(depth))
        inner = self.alternatives(depth)
        return Wrapped("list", inner) if generic == "list" else optional(inner)

    def tuple_items(self, depth: int) -> Type:
        if self.take("("):
            self.expect(")", "tuple")
            return Primitive("unit")
        return Fixed(tuple(self.items(depth)))

    def items(self, depth: int) -> list[Type]:
        items = [self.alternatives(depth)]
        while self.take(","):
            if self.take("..."):
                self.malformed("a tuple has a fixed length", f"write List[{items[0]}]")
            items.append(self.alternatives(depth))
        return items

    def named(self, name: str) -> Type:
        if name in PRIMITIVES:
            return PRIMITIVES[name]
        if name in self.names:
            return Named(name)
        if name in _LATER_PRIMITIVES:
            return _LATER_PRIMITIVES[name]
        built_in = [*PRIMITIVES, *_LATER_PRIMITIVES]
        known = _FOREIGN_NAMES.get(name.lower())
        fix = did_you_mean(
            known or name, [known] if known else [*built_in, *self.names]
        )
        fix = (
            fix
            or _STAND_INS.get(name.lower())
            or f"define it, or use one of {', '.join(built_in)}"
        )
        raise Mistake(self.node.at, f"unknown type {quoted(name)}", fix)

    def take(self, token: str) -> bool:
        return self.tokens[-1:] == [token] and bool(self.tokens.pop())

    def expect(self, token: str, generic: str) -> None:
        if not self.take(token):
            found = quoted(self.tokens[-1]) if self.tokens else "the end"
            self.malformed(
                f"expected '{token}', found {found}", f"the form is {_FORMS[generic]}"
            )

    def malformed(self, problem: str, fix: str = "") -> NoReturn:
        message = f"malformed type {quoted(self.node.text)}: {problem}"
        forms = f"write a type's name, or one of {', '.join(_FORMS.values())}"
        raise Mistake(self.node.at, message, fix or forms)


def _untagged_hint(types: list[Type]) -> str:
    variants = ", ".join(
        f'{str(each).partition("[")[0].lower()}: {{type: "{each}"}}' for each in types
    )
    union = f"{{kind: union, untagged: true, fields: {{{variants}}}}}"
    return f"declare an untagged union, and use its name: `OneOf: {union}`"
