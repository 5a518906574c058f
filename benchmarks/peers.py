"""Each codec that the `codec` suite compares, as a decoder and an encoder of programs.

The libraries get types that are built from pt2schema's own tables, so all check the
same things. None of them has a union that is tagged by its only key, so there a union
is a struct whose every field may be absent.
"""

import dataclasses
import json
import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import pt2schema
from pt2schema._table_format import Shape
from pt2schema._tables import TABLES

Float = float | Literal["Infinity", "-Infinity", "NaN"]
_Fields = list[tuple[str, str, Any]]  # name, annotation, default or MISSING


class Peer(NamedTuple):
    decode: Callable[[bytes], Any]
    encode: Callable[[Any], bytes] | None = None


def annotation(shape: Shape, of_class: Callable[[type], str], of_float: str) -> str:
    if isinstance(shape, type):
        return of_class(shape)
    if isinstance(shape, str):
        return {"float": of_float, "json": "Any", "base64": "bytes"}.get(shape, shape)
    wrapper, inner = shape
    items = inner if wrapper == "tuple" else [inner]
    form = {"dict": "dict[str, {}]", "optional": "{} | None"}.get(
        wrapper, wrapper + "[{}]"
    )
    return form.format(", ".join(annotation(x, of_class, of_float) for x in items))


def _program_type(record: Callable[[str, bool, _Fields], type]) -> Any:
    """Defines every type in this module, where the libraries look up annotations."""
    for cls, (kind, rows) in TABLES.items():
        fields: _Fields = []
        for name, _, shape, default in rows if kind != "enum" else ():
            value = dataclasses.MISSING if default is None else json.loads(default)
            fields.append(
                (name, annotation(shape, lambda x: x.__name__, "Float"), value)
            )
        made = cls if kind == "enum" else record(cls.__name__, kind == "union", fields)
        setattr(sys.modules[__name__], cls.__name__, made)
    return globals()["ExportedProgram"]


def _dataclass(name: str, is_union: bool, fields: _Fields) -> type:
    def field(default: Any) -> Any:
        if isinstance(default, (list, dict)):
            return dataclasses.field(default_factory=type(default))
        return dataclasses.field(default=None if is_union else default)

    rows = [(key, annotation, field(default)) for key, annotation, default in fields]
    cls = dataclasses.make_dataclass(name, rows, slots=True, kw_only=True)
    cls.__module__ = __name__
    return cls


def _generated(engine: str) -> Peer:
    if engine != pt2schema.ENGINE:
        raise RuntimeError(f"wanted the engine {engine}, got {pt2schema.ENGINE}")
    return Peer(
        lambda data: pt2schema.loads(data, pt2schema.ExportedProgram), pt2schema.dumps
    )


def _torch() -> Peer:
    from torch._export.serde import schema, serialize

    return Peer(
        lambda data: serialize._bytes_to_dataclass(schema.ExportedProgram, data),
        serialize._to_json_bytes,
    )


def _msgspec() -> Peer:
    import msgspec

    def struct(name: str, is_union: bool, fields: _Fields) -> type:
        rows = [
            (key, annotation, msgspec.UNSET if is_union else default)
            for key, annotation, default in fields
        ]
        return msgspec.defstruct(
            name,
            [row[:2] if row[2] is dataclasses.MISSING else row for row in rows],
            module=__name__,
            kw_only=True,
            forbid_unknown_fields=True,
            gc=False,
        )

    decoder = msgspec.json.Decoder(_program_type(struct))
    return Peer(decoder.decode, msgspec.json.Encoder().encode)


def _pydantic() -> Peer:
    import pydantic

    return Peer(pydantic.TypeAdapter(_program_type(_dataclass)).validate_json)


def _cattrs() -> Peer:
    import cattrs

    program = _program_type(_dataclass)
    converter = cattrs.Converter(detailed_validation=False)
    converter.register_structure_hook_func(lambda x: x == Float, lambda x, _: float(x))
    return Peer(lambda data: converter.structure(json.loads(data), program))


PEERS: dict[str, Callable[[], Peer]] = {
    "c": lambda: _generated("c"),
    "python": lambda: _generated("python"),
    "torch": _torch,
    "msgspec": _msgspec,
    "pydantic": _pydantic,
    "cattrs": _cattrs,
    "json.loads": lambda: Peer(json.loads),
}
