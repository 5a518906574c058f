"""The dataclasses and enums of a Python module to a schema. This imports the module."""

import collections.abc
import dataclasses
import enum
import json
import types
import typing
from dataclasses import replace
from typing import Any, Literal

from pt2gen.acceptance import fits
from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.frontend import SchemaFile
from pt2gen.importers.naming import Namer, member_names, type_name, variant_names
from pt2gen.importers.reflection import (
    as_json,
    belongs_to,
    class_doc,
    field_docs,
    import_module,
    is_described,
    is_required_key,
    is_union_class,
    qualifier_of,
)
from pt2gen.importers.writer import NOWHERE, Imported, annotations_text, stamped_schema
from pt2gen.model import (
    Definition,
    Field,
    Fixed,
    Member,
    Named,
    Primitive,
    Type,
    Wrapped,
    optional,
)

_ANY, _STR = Primitive("json"), Primitive("str")
_PRIMITIVES = {
    bool: Primitive("bool"),
    int: Primitive("int"),
    float: Primitive("float"),
    str: _STR,
    bytes: Primitive("bytes"),
}
_TEXT_MODULES = ("datetime", "decimal", "ipaddress", "pathlib", "uuid")


def import_python(name: str) -> Imported:
    module = import_module(name)
    reader = _ClassReader(name)
    definitions = reader.read(
        x
        for key, x in vars(module).items()
        if is_described(x) and not key.startswith("_") and belongs_to(x, module)
    )
    if not definitions:
        fix = "for other classes, such as pydantic's, save their JSON Schema and import that"
        message = "the module has no dataclass and no enum"
        raise Refusal(Diagnostic(message, name, fix=fix))
    versions = {
        k: x for k, x in vars(module).items() if k.isupper() and k.endswith("_VERSION")
    }
    version = versions.pop("SCHEMA_VERSION", None)
    constants: dict[str, Any] = {
        "SCHEMA_VERSION": (
            list(version) if isinstance(version, (tuple, list)) else [1, 0]
        )
    }
    constants |= {key: x for key, x in versions.items() if type(x) in (int, str)}
    schema = stamped_schema(name, definitions, constants)
    if misread := _misread_defaults(definitions, schema):
        definitions = [reader.without_defaults(x, misread) for x in definitions]
        schema = stamped_schema(name, definitions, constants)
    if not any(x.id for each in definitions for x in each.fields):
        return Imported(schema, reader.notices)
    # Ids are torch's convention. Its checksum is of sorted types, with no notes, and
    # with defaults as Python prints them.
    definitions.sort(key=lambda each: each.name)
    schema = stamped_schema(name, map(_without_notes, definitions), constants, str)
    if _misread_defaults(definitions, schema):
        schema = stamped_schema(name, map(_without_notes, definitions), constants)
    return Imported(schema, reader.notices, annotations=annotations_text(definitions))


def _without_notes(definition: Definition) -> Definition:
    fields = tuple(replace(x, doc="", id=None) for x in definition.fields)
    return replace(definition, doc="", fields=fields)


def _misread_defaults(
    definitions: list[Definition], written: SchemaFile
) -> set[tuple[str, str]]:
    """The fields whose default the text cannot say, as an optional string "None"."""

    def value(field: Field) -> Any:
        return json.loads(field.default or "null", parse_constant=str)

    return {
        (each.name, x.name)
        for each in definitions
        for x in each.fields
        if value(x) != value(written.schema.by_name[each.name].fields_by_name[x.name])
    }


class _ClassReader:
    def __init__(self, module: str) -> None:
        self.notices: list[Diagnostic] = []
        self._module, self._place = module, ""
        self._namer = Namer(["Any"])
        self._names: dict[Any, Named] = {}
        self._classes: list[type] = []
        self._definitions: dict[str, Definition] = {}
        self._aliases: list[Any] = []  # and named tuples: those being written out

    def read(self, classes: typing.Iterable[type]) -> list[Definition]:
        for cls in classes:
            self._class_name(cls)
        for cls in self._classes:  # grows by those that their fields hold
            name = self._names[cls].name
            read = self._enum if issubclass(cls, enum.Enum) else self._struct
            self._definitions[name] = replace(read(cls, name), doc=class_doc(cls))
        return [self._with_fitting_defaults(x) for x in self._definitions.values()]

    def without_defaults(
        self, definition: Definition, places: set[tuple[str, str]]
    ) -> Definition:
        fields = []
        for field in definition.fields:
            if (definition.name, field.name) in places:
                self._place = f"{definition.name}.{field.name}"
                self._widened(
                    "a schema cannot spell its default, so it may be absent instead"
                )
                field = replace(field, default=None, may_be_absent=True)
            fields.append(field)
        return replace(definition, fields=tuple(fields))

    def _widened(self, message: str) -> None:
        text = f"{self._place}: {message}"
        self.notices.append(Diagnostic(text, self._module, severity="notice"))

    def _class_name(self, cls: type) -> Named:
        if cls not in self._names:
            longer = (
                cls.__qualname__,
                f"{cls.__module__.rpartition('.')[2]} {cls.__name__}",
            )
            self._names[cls] = Named(
                self._namer.take(cls.__name__, *map(type_name, longer))
            )
            self._classes.append(cls)
        return self._names[cls]

    def _enum(self, cls: Any, name: str) -> Definition:
        return _enum(name, {x.name: x.value for x in cls})

    def _hints(self, cls: type) -> dict[str, Any]:
        try:
            return typing.get_type_hints(cls, include_extras=True)
        except Exception as error:
            message = f"{cls.__name__}: cannot read its annotations: {error}"
            fix = "import each name that they use when the module runs"
            raise Refusal(Diagnostic(message, self._module, fix=fix)) from None

    def _struct(self, cls: Any, name: str) -> Definition:
        hints = self._hints(cls)
        docs = {k: x for base in cls.__mro__[::-1] for k, x in field_docs(base).items()}
        is_dict, is_union = typing.is_typeddict(cls), is_union_class(cls)
        declared = {} if is_dict else {x.name: x for x in dataclasses.fields(cls)}
        fields = []
        for key in hints if is_dict else declared:
            self._place = f"{name}.{key}"
            notes = getattr(hints[key], "__metadata__", ())
            field = Field(
                key,
                self._type(hints[key]),
                NOWHERE,
                may_be_absent=is_dict and not is_required_key(cls, key, hints[key]),
                id=next((x for x in notes if type(x) is int), None),
                doc=next((x for x in notes if type(x) is str), docs.get(key, "")),
            )
            fields.append(
                field
                if is_dict or is_union
                else self._with_default(field, declared[key])
            )
        return Definition(
            name, "union" if is_union else "struct", NOWHERE, tuple(fields)
        )

    def _with_default(self, field: Field, declared: dataclasses.Field[Any]) -> Field:
        make = declared.default_factory
        if make is dataclasses.MISSING and declared.default is dataclasses.MISSING:
            return field
        try:
            values = (
                [declared.default] if make is dataclasses.MISSING else [make(), make()]
            )
            [text] = {json.dumps(x, default=as_json) for x in values}
        except Exception:
            self._widened(
                "its default is no fixed JSON value, so it may be absent instead"
            )
            return replace(field, may_be_absent=True)
        return replace(field, default=text)

    def _with_fitting_defaults(self, definition: Definition) -> Definition:
        fields = []
        for field in definition.fields:
            self._place = f"{definition.name}.{field.name}"
            if field.default and not fits(
                json.loads(field.default), field.type, self._definitions
            ):
                if field.default == "null":
                    self._widened("null reads too, since that is its default")
                    field = replace(field, type=optional(field.type))
                else:
                    self._widened(
                        "its default does not fit its type, so it may be absent instead"
                    )
                    field = replace(field, default=None, may_be_absent=True)
            fields.append(field)
        return replace(definition, fields=tuple(fields))

    def _type(self, hint: Any) -> Type:
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if qualifier_of(hint):
            return self._type(arguments[0]) if arguments else _ANY
        if origin in (typing.Union, types.UnionType):
            held = [self._type(x) for x in arguments if x is not type(None)]
            return self._union(held, type(None) in arguments)
        if origin is Literal:
            return self._literal([getattr(x, "value", x) for x in arguments])
        if isinstance(hint, typing.NewType):
            return self._type(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType" and hint not in self._aliases:
            self._aliases.append(hint)
            type_ = self._type(hint.__value__)
            self._aliases.pop()
            return type_
        if is_described(origin):
            return self._class_name(origin)
        if hint in (Any, object):
            return _ANY
        if isinstance(origin, type) and (built_in := self._built_in(origin, hint)):
            return built_in
        self._widened(
            f"no type stands for {getattr(hint, '__name__', hint)}, so any value reads"
        )
        return _ANY

    def _built_in(self, cls: type, hint: Any) -> Type | None:
        arguments = typing.get_args(hint)
        if issubclass(cls, enum.Flag):
            return _PRIMITIVES[int]
        if primitive := next(
            (x for k, x in _PRIMITIVES.items() if issubclass(cls, k)), None
        ):
            return primitive
        if cls.__module__.partition(".")[0] in _TEXT_MODULES:
            self._widened(f"any string reads for {cls.__name__}")
            return _STR
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return self._named_tuple(cls)
        if cls is tuple and ... not in arguments and str(hint).endswith("]"):
            items = tuple(self._type(x) for x in arguments if x != ())
            return Fixed(items) if items else Primitive("unit")
        if issubclass(cls, collections.abc.Mapping):
            if arguments and arguments[0] is not str:
                self._widened("any string reads as a key")
            return Wrapped("dict", self._type(arguments[1]) if arguments[1:] else _ANY)
        if issubclass(cls, collections.abc.Iterable) and (
            arguments or issubclass(cls, collections.abc.Collection)
        ):
            if issubclass(cls, collections.abc.Set):
                self._widened("an item may repeat")
            return Wrapped("list", self._type(arguments[0]) if arguments else _ANY)
        return None

    def _named_tuple(self, cls: Any) -> Type | None:
        """An array, as `json` writes it. None inside itself."""
        if cls in self._aliases:
            return None
        hints = self._hints(cls)
        self._aliases.append(cls)
        items = tuple(self._type(hints.get(key, Any)) for key in cls._fields)
        self._aliases.pop()
        return Fixed(items) if items else Primitive("unit")

    def _literal(self, values: list[Any]) -> Type:
        held: list[Type] = []
        for kind in dict.fromkeys(type(x) for x in values if x is not None):
            own = [x for x in values if type(x) is kind]
            if kind not in (int, str):
                held.append(self._type(kind))
                continue
            if (key := frozenset(own)) not in self._names:
                owner, _, field = self._place.partition(".")
                name = self._namer.take(owner + type_name(field))
                members = dict(zip(member_names(map(str, own)), own, strict=True))
                self._names[key], self._definitions[name] = Named(name), _enum(
                    name, members
                )
            held.append(self._names[key])
        return self._union(held or [_ANY], None in values)

    def _union(self, held: list[Type], takes_null: bool) -> Type:
        if (numbers := {_PRIMITIVES[int], _PRIMITIVES[float]}) <= set(held):
            held = [Primitive("number") if x in numbers else x for x in held]
        # A float also reads "NaN", so it goes last.
        variants = tuple(
            sorted(dict.fromkeys(held), key=lambda x: x == _PRIMITIVES[float])
        )
        if _ANY in variants:
            return _ANY
        if len(variants) > 1 and variants not in self._names:
            names = variant_names(variants)
            words = "Or".join(type_name(str(x).partition("[")[0]) for x in variants)
            by_place = type_name(self._place)
            name = self._namer.take(*[words] * (len(variants) == 2), by_place)
            fields = tuple(
                Field(*x, NOWHERE) for x in zip(names, variants, strict=True)
            )
            self._names[variants] = Named(name)
            self._definitions[name] = Definition(
                name, "union", NOWHERE, fields, untagged=True
            )
        type_ = self._names.get(variants, variants[0])
        return optional(type_) if takes_null else type_


def _enum(name: str, values: dict[str, Any]) -> Definition:
    members = tuple(Member(key, x, NOWHERE) for key, x in values.items())
    base: Literal["int", "str"] = "str" if type(members[0].value) is str else "int"
    return Definition(name, "enum", NOWHERE, members=members, base=base)
