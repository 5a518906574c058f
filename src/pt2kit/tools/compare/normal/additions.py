"""Fields, variants and members that the schema gained, as text that owes nothing to names."""

import enum
import functools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import pt2schema as s
from pt2kit import records
from pt2kit.ir.additions import ADDITIONS, Addition, has_default, used_additions
from pt2kit.ir.arguments import Ref, python_value

_T = TypeVar("_T")
Spelling = Callable[[str], str]  # from a name or an expression in the file to our own
Parts = Iterable[tuple[str, Any]]  # objects of the schema, each after where it stands

FIELDS = [addition for addition in ADDITIONS if addition.kind == "field"]
_UNCOUNTED = {s.GraphArgument: "name", s.SymExpr: "hint"}


def without_fields(value: _T, dropped: list[Addition], *skip: type) -> _T:
    """With those fields at their defaults: a copy, unless they all are already."""

    def reset(struct: Any, name: str) -> Any:
        return type(struct)(**{k: v for k, v in _set_fields(struct) if k != name})

    for addition in dropped:
        found: Iterator[Any] = s.walk(value, addition.owner, skip=skip)
        field = addition.owner.__dataclass_fields__[addition.name]  # type: ignore[attr-defined]
        is_optional = (
            field.default is not field.default_factory
        )  # else both are MISSING
        if is_optional and not all(has_default(each, field) for each in found):
            change = functools.partial(reset, name=addition.name)
            value = s.transform(value, {addition.owner: change}, skip=skip)
    return value


def outermost_additions(parts: Parts) -> Iterator[tuple[str, Addition, Any]]:
    """Those outside subgraphs and other additions, as `Node.note` or `Device.x at self`."""
    for where, part in parts:
        outer: set[str] = set()
        for path, addition, value in used_additions(part, skip=(s.Graph,)):
            if outer.isdisjoint(path[:n] for n, c in enumerate(path) if c in ".["):
                outer.add(path)
                owner = path if addition.kind == "member" else path.rpartition(".")[0]
                place = f"{where}{owner[1:]}".lstrip(".")
                yield (
                    f"{addition} at {place}" if place else str(addition)
                ), addition, value


def value_text(value: Any, refer: Spelling, spell: Spelling) -> str:
    """Any value of the schema. A field at its default is left out: it may be a new one."""

    def text(item: Any) -> str:
        match item:
            case list() | tuple():
                return f"[{', '.join(map(text, item))}]"
            case dict():
                return (
                    f"{{{', '.join(f'{text(k)}: {text(v)}' for k, v in item.items())}}}"
                )
            case enum.Enum():
                return text(item.value)
            case bytes():
                return f"0x{item.hex()}"
            case float() if item.is_integer() and repr(item) != "-0.0":
                return str(int(item))  # as an int in its place would be
            case None | int() | float() | str():
                return json.dumps(item)
            case s.Graph():
                return "graph"
        is_name = isinstance(python_value(item), Ref)
        if not records.is_dataclass(item):
            is_name &= isinstance(item.value, str)
            return f"{item.type}({refer(item.value) if is_name else text(item.value)})"
        own = {"name": refer} if is_name else {}
        own |= {"expr_str": spell} if isinstance(item, s.SymExpr) else {}
        fields = (f for f in _set_fields(item) if f[0] != _UNCOUNTED.get(type(item)))
        return f"({', '.join(f'{k}={own.get(k, text)(v)}' for k, v in fields)})"

    return text(value)


def _set_fields(struct: Any) -> list[tuple[str, Any]]:
    fields = (f for f in records.fields(struct) if not has_default(struct, f))
    return [(field.name, getattr(struct, field.name)) for field in fields]
