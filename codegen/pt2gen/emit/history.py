"""The emitter of history tables: each version's types as data, for code that migrates."""

from dataclasses import dataclass

from pt2gen.compat.diff import diff
from pt2gen.compat.rules import Bump
from pt2gen.emit.literals import literal
from pt2gen.emit.python.modules import HEADER, render_modules
from pt2gen.emit.table_rows import table_options, table_rows
from pt2gen.names import Names
from pt2gen.plugin import Files, Request, Schema


@dataclass(frozen=True)
class VersionEntry:
    """What one version brought."""

    version: str
    types: list[str]
    changes: list[str]


def emit(request: Request) -> Files:
    schemas = request.versions
    versions = [
        _entry(old, new) for old, new in zip([None, *schemas], schemas, strict=False)
    ]
    return render_modules(
        request, "history", {"__init__.py": {"versions": versions}}
    ) | {"py.typed": HEADER}


def _entry(old: Schema | None, new: Schema) -> VersionEntry:
    before = _tables(old) if old else {}
    after = dict.fromkeys(before, "None") | _tables(new)
    changes = [x for x in diff(old, new) if x.bump > Bump.NONE] if old else []
    return VersionEntry(
        literal(tuple(new.version)),
        [
            f"{_key(name)}: {text}"
            for name, text in after.items()
            if before.get(name) != text
        ],
        [f"Change{literal((x.rule, x.path, str(x.bump)))}" for x in changes],
    )


def _tables(schema: Schema) -> dict[str, str]:
    classes, tables = Names(schema).types, {}
    for each in schema.without_aliases.definitions:
        rows = "".join(f"{x}," for x in table_rows(each, classes[each.name], _key))
        parts = f'"{each.kind}"', f"({rows})", table_options(each, _key)
        tables[each.name] = f"({', '.join(filter(None, parts))})"
    return tables


def _key(name: str) -> str:
    return literal(("ref", name))
