"""Mistakes that show only between the parts of a type, or between types."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pt2gen.acceptance import Acceptance
from pt2gen.diagnostics import quoted
from pt2gen.frontend.findings import Findings
from pt2gen.model import Definition, Field, Member, Named, expand

Definitions = Mapping[str, Definition]


def check_consistency(definitions: Definitions, findings: Findings) -> None:
    _check_distinct("name", _earlier_names(list(definitions.values())), findings)
    for each in definitions.values():
        parts: Sequence[Field | Member] = each.members or each.fields
        _check_distinct("name", _earlier_names(parts), findings)
        names = ((x.code_name or x.name, x) for x in parts)
        _check_distinct("name in code", names, findings)
        _check_distinct("id", ((x.id, x) for x in each.fields if x.id), findings)
        if each.base == "str":
            texts = ((text, x) for x in each.members for text in (x.value, *x.was))
            _check_distinct("string", texts, findings)
        for variant in each.fields if each.tag is not None else ():
            _check_tagged(each, variant, definitions, findings)


def _earlier_names(
    parts: Sequence[Definition | Field | Member],
) -> Iterator[tuple[str, Definition | Field | Member]]:
    if any(part.was for part in parts):
        yield from ((part.name, part) for part in parts)
        yield from ((x, part) for part in parts for x in part.was)


def _check_distinct(
    noun: str,
    claims: Iterable[tuple[str | int, Definition | Field | Member]],
    findings: Findings,
) -> None:
    holders: dict[str | int, Definition | Field | Member] = {}
    for claim, part in claims:
        if (first := holders.setdefault(claim, part)) is not part:
            shared = f"{noun} {quoted(claim) if isinstance(claim, str) else claim}"
            message = f"{part.name} and {first.name} (line {first.at.line}) both have the {shared}"
            findings.error(part.at, message, "give each its own")


def _check_tagged(
    union: Definition, variant: Field, definitions: Definitions, findings: Findings
) -> None:
    type_ = expand(variant.type, definitions)
    if isinstance(type_, Named) and type_.name not in definitions:
        return  # which has its own mistake
    held = definitions[type_.name] if isinstance(type_, Named) else None
    if held is None or held.kind != "struct":
        message = f"a tagged union's variant must be a struct, whose fields stand beside the tag; found {variant.type}"
        fix = "wrap it in a struct, or write `untagged: true` in place of the tag"
        findings.error(variant.at, message, fix)
    elif clash := next((x for x in held.fields if union.tag in (x.name, *x.was)), None):
        message = f"{quoted(union.tag or '')} is the tag of {union.name}, so its variant {held.name} cannot have it as a field"
        findings.error(
            clash.at, message, "remove the field: the union reads and writes it"
        )


def unreachable_variants(
    definitions: Definitions,
) -> Iterator[tuple[Definition, Field]]:
    """Those of untagged unions whose every value an earlier variant takes."""
    acceptance = Acceptance(definitions, definitions)
    for union in (each for each in definitions.values() if each.untagged):
        for place, variant in enumerate(union.fields):
            earlier = [each.type for each in union.fields[:place]]
            if acceptance.covers(earlier, variant.type):
                yield union, variant
