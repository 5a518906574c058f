"""The emitter of history tables: each version's types as data, for code that migrates."""

from collections.abc import Sequence
from dataclasses import dataclass

from pt2gen.compat.diff import diff
from pt2gen.compat.rules import Bump
from pt2gen.emit.literals import literal, string
from pt2gen.emit.render import HEADER, render_modules
from pt2gen.model import Definition, Named, Schema, Type, Wrapped


@dataclass(frozen=True)
class VersionEntry:
    """What one version brought."""

    version: str
    types: list[str]
    changes: list[str]


def emit(schema: Schema, history: Sequence[Schema]) -> dict[str, str]:
    # The current schema counts once its version is its own, so that freezing it changes nothing here.
    schemas = [*history]
    if not history or schema.version > history[-1].version:
        schemas.append(schema)
    versions = [
        _entry(old, new) for old, new in zip([None, *schemas], schemas, strict=False)
    ]
    return render_modules("history", {"__init__.py": {"versions": versions}}) | {
        "py.typed": HEADER
    }


def _entry(old: Schema | None, new: Schema) -> VersionEntry:
    before = {x.name: _definition(x) for x in old.definitions} if old else {}
    after = dict.fromkeys(before, "None") | {
        x.name: _definition(x) for x in new.definitions
    }
    changes = [x for x in diff(old, new) if x.bump > Bump.NONE] if old else []
    return VersionEntry(
        literal(tuple(new.version)),
        [
            f"{string(name)}: {text}"
            for name, text in after.items()
            if before.get(name) != text
        ],
        [f"Change{literal((x.rule, x.path, str(x.bump)))}" for x in changes],
    )


def _definition(definition: Definition) -> str:
    if definition.kind == "enum":
        return f'TypeDef("enum", {{}}, {literal({x.name: x.number for x in definition.members})})'
    fields = ", ".join(
        f"{string(x.name)}: Field({literal(_type(x.type))}{f', {string(x.default)}' if x.default else ''})"
        for x in definition.fields
    )
    return f'TypeDef("{definition.kind}", {{{fields}}})'


def _type(type_: Type) -> tuple[object, ...]:
    if isinstance(type_, Wrapped):
        return type_.wrapper, _type(type_.inner)
    return ("ref", type_.name) if isinstance(type_, Named) else (type_.name,)
