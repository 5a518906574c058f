"""Find types and defaults that would never end."""

import itertools
import json
from collections.abc import Iterator, Mapping
from typing import Any

from pt2gen.acceptance import fits
from pt2gen.frontend.findings import Findings
from pt2gen.frontend.type_text import MAX_TYPE_NESTING
from pt2gen.model import (
    Definition,
    Fixed,
    Named,
    Primitive,
    Type,
    Wrapped,
    expand,
    is_optional,
    leaves,
)
from pt2gen.ordering import bottom_up, cycles

MAX_DEFAULT_CHARACTERS = 100_000
MAX_DEFAULT_CHAIN = 8
MAX_CHAIN = 32  # of aliases, or of untagged unions, that hold each other directly
MAX_TYPE_PARTS = 256

Definitions = Mapping[str, Definition]
FieldKey = tuple[str, str]


def without_endless_types(
    definitions: Definitions, findings: Findings
) -> dict[str, Definition]:
    """Report and drop what later checks could not follow to an end."""
    aliases = {
        name: [x for x in each.references if x in definitions and definitions[x].target]
        for name, each in definitions.items()
        if each.target
    }
    fix = "only a struct or a union, untagged ones too, can refer back"
    sound = _short_chains(
        aliases, definitions, "alias {} refers to itself", fix, findings
    )
    kept = {k: x for k, x in definitions.items() if k not in aliases}
    for name in sound:
        if _is_small(definitions[name], kept, findings):
            kept[name] = definitions[name]
    kept = {
        k: x
        for k, x in definitions.items()
        if k in kept and (x.target or _is_small(x, kept, findings))
    }

    def bare(union: Definition) -> list[str]:
        types = (expand(x.type, kept) for x in union.fields)
        inner = (
            x.inner if isinstance(x, Wrapped) and is_optional(x) else x for x in types
        )
        return [x.name for x in inner if isinstance(x, Named) and x.name in untagged]

    untagged = {name: each for name, each in kept.items() if each.untagged}
    message = (
        "untagged union {} is one of its own variants, so reading it would never end"
    )
    needs = {name: bare(each) for name, each in untagged.items()}
    ending = set(
        _short_chains(needs, kept, message, "put it in a List or a struct", findings)
    )
    return {k: x for k, x in kept.items() if k not in untagged or k in ending}


def _short_chains(
    needs: Mapping[str, list[str]],
    definitions: Definitions,
    message: str,
    fix: str,
    findings: Findings,
) -> list[str]:
    """The names that lead to no cycle and down no long chain, each after its needs."""
    lengths: dict[str, int] = {}
    for name in bottom_up(needs):
        lengths[name] = 1 + max((lengths[x] for x in needs[name]), default=0)
        if lengths[name] == MAX_CHAIN + 1:
            problem = (
                f"{name} starts a chain of more than {MAX_CHAIN} types of its kind"
            )
            findings.error(definitions[name].at, problem, "name the last one directly")
    for first, *_ in cycles(needs, lengths):
        findings.error(definitions[first].at, message.format(first), fix)
    return [name for name, length in lengths.items() if length <= MAX_CHAIN]


def _is_small(definition: Definition, known: Definitions, findings: Findings) -> bool:
    for type_ in definition.types:
        if not isinstance(type_, Primitive) and not is_within_limits(
            expand(type_, known)
        ):
            limit = f"{MAX_TYPE_NESTING} levels or {MAX_TYPE_PARTS} parts"
            message = f"with its aliases written out, a type of {definition.name} passes the limit of {limit}"
            findings.error(definition.at, message, "make a part of it a struct")
            return False
    return True


def is_within_limits(type_: Type, room: int = 0) -> bool:
    """With `room`, it also fits that many times in a tuple, that many levels down."""
    is_narrow = len(leaves(type_)) * max(room, 1) <= MAX_TYPE_PARTS
    return is_narrow and _nesting(type_) + room <= MAX_TYPE_NESTING


def _nesting(type_: Type) -> int:
    """`T | None` has no brackets, so it does not count."""
    if isinstance(type_, Fixed):
        return 1 + max(map(_nesting, type_.items))
    return (
        _nesting(type_.inner) + (not is_optional(type_))
        if isinstance(type_, Wrapped)
        else 0
    )


def _always_held(type_: Type, definitions: Definitions) -> list[str]:
    if isinstance(type_, Fixed):
        return [x for item in type_.items for x in _always_held(item, definitions)]
    if not isinstance(type_, Named) or type_.name not in definitions:
        return []
    target = definitions[type_.name].target
    return [type_.name] if target is None else _always_held(target, definitions)


def endless_cycles(definitions: Definitions) -> list[list[str | FieldKey]]:
    """A struct needs a finite value of each field, a union of any one variant."""
    needs: dict[str | FieldKey, list[Any]] = {}
    for name, each in definitions.items():
        held = {
            (name, x.name): _always_held(x.type, definitions)
            for x in each.fields
            if not x.may_be_absent
        }
        # Most fields hold no other type, and need no place in the graph.
        holding = {key: names for key, names in held.items() if names}
        is_met = each.kind == "union" and len(holding) < len(held)
        needs[name] = [] if is_met else list(holding)
        needs.update(holding.items())
    unions = {name for name, each in definitions.items() if each.kind == "union"}
    return cycles(needs, set(bottom_up(needs, unions)))


def check_types_end(definitions: Definitions, findings: Findings) -> None:
    for cycle in endless_cycles(definitions):
        steps = [key for key in cycle if isinstance(key, tuple)]
        first, route = definitions[steps[0][0]], [x for x, _ in (*steps, steps[0])]
        field = first.fields_by_name[steps[0][1]]
        shown = route if len(route) <= 8 else [*route[:6], "...", route[-1]]
        findings.error(
            field.at,
            f"{first.kind} {first.name} must contain itself ({' -> '.join(shown)}), so no value of it can end",
            f"write Optional[{field.type}] or List[{field.type}]",
        )


def check_defaults_end(definitions: Definitions, findings: Findings) -> None:
    """A default that leaves out a struct's field takes that field's default in turn."""
    fields = {
        (name, x.name): x
        for name, each in definitions.items()
        for x in each.fields
        if x.default
    }
    needs = {}
    for key, field in fields.items():
        left_out = _left_out(json.loads(field.default or ""), field.type, definitions)
        needs[key] = [x for x in left_out if x in fields]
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
    match expand(type_, definitions):
        case _ if value is None:
            pass
        case Wrapped("optional", inner):
            yield from _left_out(value, inner, definitions)
        case Wrapped(wrapper, inner):
            for item in value.values() if wrapper == "dict" else value:
                yield from _left_out(item, inner, definitions)
        case Fixed(types):
            for item, inner in zip(value, types, strict=True):
                yield from _left_out(item, inner, definitions)
        case Named(name) if (union := definitions[name]).untagged:
            fitting = (x.type for x in union.fields if fits(value, x.type, definitions))
            for inner in itertools.islice(fitting, 1):
                yield from _left_out(value, inner, definitions)
        case Named(name) if (tag := definitions[name].tag) is not None:
            inner = definitions[name].fields_by_name[value[tag]].type
            rest = {key: item for key, item in value.items() if key != tag}
            yield from _left_out(rest, inner, definitions)
        case Named(name) if isinstance(value, dict):
            each = definitions[name]
            for field in each.fields:
                if field.name in value:
                    yield from _left_out(value[field.name], field.type, definitions)
                elif each.kind == "struct" and not field.may_be_absent:
                    yield name, field.name
            for key in value:
                if each.extra and key not in each.fields_by_name:
                    yield from _left_out(value[key], each.extra, definitions)
