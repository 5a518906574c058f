"""An old default as the new schema spells it, so that a rename is no change of it."""

from typing import Any

from pt2gen.acceptance import fits
from pt2gen.compat.pairing import Pairing
from pt2gen.model import Definition, Fixed, Named, Type, Wrapped


def respelled(value: Any, type_: Type, pairing: Pairing) -> Any:
    """`value` is JSON of the old `type_`. Only what is certain is followed."""
    match type_, value:
        case Wrapped("optional", inner), _ if value is not None:
            return respelled(value, inner, pairing)
        case Wrapped("list", inner), list():
            return [respelled(item, inner, pairing) for item in value]
        case Wrapped("dict", inner), dict():
            return {key: respelled(x, inner, pairing) for key, x in value.items()}
        case Fixed(types), list():
            return [respelled(*x, pairing) for x in zip(value, types, strict=True)]
        case Named(name), _:
            before = pairing.old.by_name[name]
            if (after := pairing.successor(before)) and after.kind == before.kind:
                return _of_definition(value, before, after, pairing)
    return value


def _of_definition(
    value: Any, before: Definition, after: Definition, pairing: Pairing
) -> Any:
    if before.untagged:
        held = (x for x in before.types if fits(value, x, pairing.old.by_name))
        return next((respelled(value, x, pairing) for x in held), value)
    names = pairing.parts(before, after).certain
    if before.kind == "enum":
        member = before.members_by_value.get(value)
        heir = member and after.members_by_name.get(names.get(member.name, ""))
        return heir.value if heir and value in heir.was else value
    fields = before.fields_by_name
    if (tag := before.tag) is not None:
        rest = {key: x for key, x in value.items() if key != tag}
        rest = respelled(rest, fields[value[tag]].type, pairing)
        return {tag: names.get(value[tag], value[tag]), **rest}
    found = {}
    for key, item in value.items():
        type_ = fields[key].type if key in fields else before.extra
        found[names.get(key, key)] = respelled(item, type_, pairing) if type_ else item
    return found if len(found) == len(value) else value
