"""Find types and defaults that would never end."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from pt2gen.frontend.findings import Findings
from pt2gen.model import Definition, Named, Type, Wrapped
from pt2gen.ordering import bottom_up, cycles

MAX_DEFAULT_CHARACTERS = 100_000
MAX_DEFAULT_CHAIN = 8

Definitions = Mapping[str, Definition]
FieldKey = tuple[str, str]


def check_types_end(definitions: Definitions, findings: Findings) -> None:
    """A struct needs a finite value of each field, a union of any one variant."""
    needs: dict[str, list[str]] = {}
    for name, each in definitions.items():
        types = [field.type for field in each.fields]
        named = [
            t.name for t in types if isinstance(t, Named) and t.name in definitions
        ]
        has_way_out = each.kind == "union" and len(named) < len(types)
        needs[name] = [] if has_way_out else named
    unions = {name for name, each in definitions.items() if each.kind == "union"}
    for cycle in cycles(needs, set(bottom_up(needs, unions))):
        first, route = definitions[cycle[0]], [*cycle, cycle[0]]
        field = next(x for x in first.fields if x.type == Named(route[1]))
        shown = route if len(route) <= 8 else [*route[:6], "...", route[-1]]
        findings.error(
            field.at,
            f"{first.kind} {first.name} must contain itself ({' -> '.join(shown)}), so no value of it can end",
            f"write Optional[{field.type}] or List[{field.type}]",
        )


def check_defaults_end(definitions: Definitions, findings: Findings) -> None:
    """A default that leaves out a struct's field takes that field's default in turn."""
    fields = {
        (name, x.name): x for name, each in definitions.items() for x in each.fields
    }
    needs = {
        key: (
            list(_left_out(json.loads(x.default), x.type, definitions))
            if x.default
            else []
        )
        for key, x in fields.items()
    }
    size: dict[FieldKey, int] = {}
    chain: dict[FieldKey, int] = {}
    for key in bottom_up(needs):
        size[key] = len(fields[key].default or "") + sum(size[x] for x in needs[key])
        chain[key] = 1 + max((chain[x] for x in needs[key]), default=0)
        if size[key] > MAX_DEFAULT_CHARACTERS or chain[key] > MAX_DEFAULT_CHAIN:
            limit = f"{MAX_DEFAULT_CHARACTERS:,} characters or {MAX_DEFAULT_CHAIN} defaults deep"
            findings.error(
                fields[key].at, f"written out, this default passes the limit of {limit}"
            )
            size[key] = chain[key] = 0
    for cycle in cycles(needs, size):
        message = f"the default of {'.'.join(cycle[0])} contains itself"
        findings.error(fields[cycle[0]].at, message, "give the inner field a value")


def _left_out(value: Any, type_: Type, definitions: Definitions) -> Iterator[FieldKey]:
    match type_:
        case _ if value is None:
            pass
        case Wrapped("optional", inner):
            yield from _left_out(value, inner, definitions)
        case Wrapped(wrapper, inner):
            for item in value.values() if wrapper == "dict" else value:
                yield from _left_out(item, inner, definitions)
        case Named(name):
            for field in definitions[name].fields:
                if field.name in value:
                    yield from _left_out(value[field.name], field.type, definitions)
                elif definitions[name].kind == "struct":
                    yield name, field.name
