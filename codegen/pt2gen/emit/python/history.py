"""The emitter of history tables: each version's types as data, for code that migrates."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pt2gen.emit.python.diff_rules import python_names
from pt2gen.emit.python.literals import literal
from pt2gen.emit.python.modules import HEADER, render_modules
from pt2gen.emit.python.names import Names
from pt2gen.emit.python.table_rows import shape, table_options, table_rows
from pt2gen.evolution.plans import Plan, plans_between
from pt2gen.model import Definition
from pt2gen.plugin import Files, Request, Schema


@dataclass(frozen=True)
class VersionEntry:
    """What one version brought."""

    version: str
    types: list[str]
    changes: list[str]
    plan: str


def emit(request: Request) -> Files:
    return {"__init__.py": history_module(request), "py.typed": HEADER}


def history_module(request: Request) -> str:
    schemas = request.versions
    tables = list(_tables(schemas))
    plans = [None, *plans_between(schemas, [python_names])]
    versions = list(map(_entry, schemas, [{}, *tables], tables, plans))
    contexts = {"__init__.py": {"versions": versions}}
    return render_modules(request, "python/history", contexts)["__init__.py"]


def _entry(
    schema: Schema, before: dict[str, str], now: dict[str, str], plan: Plan | None
) -> VersionEntry:
    after = dict.fromkeys(before, "None") | now
    changes = sorted(plan.changes if plan else (), key=lambda change: -change.bump)
    return VersionEntry(
        literal(tuple(schema.version)),
        [
            f"{_key(name)}: {text}"
            for name, text in after.items()
            if before.get(name) != text
        ],
        [f"Change{literal((x.rule, x.path, str(x.bump)))}" for x in changes if x.bump],
        _plan_arguments(plan) if plan else "",
    )


def _plan_arguments(plan: Plan) -> str:
    aliases = ", ".join(
        f"{literal(name)}: ({shape(was, _key)}, {shape(now, _key)})"
        for name, (was, now) in plan.aliases.items()
    )
    arguments = {
        "types": plan.types and literal(plan.types),
        "parts": plan.parts and literal(plan.parts),
        "aliases": aliases and f"{{{aliases}}}",
        "by_hand": plan.by_hand and literal(tuple(plan.by_hand)),
    }
    return ", ".join(f"{name}={text}" for name, text in arguments.items() if text)


def _tables(schemas: Sequence[Schema]) -> Iterator[dict[str, str]]:
    """Each version's entries. Most types stay as they are, and are written out once."""
    entry = functools.cache(_table)
    for schema in schemas:
        classes, types = Names(schema).types, schema.without_aliases.definitions
        yield {each.name: entry(each, classes[each.name]) for each in types}


def _table(definition: Definition, class_name: str) -> str:
    """A row a line, which leaves the formatter little to split."""
    rows = [f"    {row}," for row in table_rows(definition, class_name, _key)]
    lines = [f'"{definition.kind}",', *(["(", *rows, "),"] if rows else ["(),"])]
    lines += [f"{x}," for x in [table_options(definition, _key)] if x]
    return "(" + "".join(f"\n            {line}" for line in lines) + "\n        )"


def _key(name: str) -> str:
    return literal(("ref", name))
