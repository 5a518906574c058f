"""Random edits of a schema, each with what it should do to a value of the edited type."""

import copy
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from pt2gen.acceptance import fits
from pt2gen.model import Fixed, Named, Wrapped
from tests.generator.random_schemas import random_value

_fresh = itertools.count()


@dataclass
class Edit:
    convert: Callable = lambda value: value
    by_hand: bool = False  # then `convert` is the step
    new_name: str | None = None  # of the type


def _renaming(old, new):
    return lambda value: {new if k == old else k: x for k, x in value.items()}


def _rename_part(rng, body, **notes):
    old, new = rng.choice(list(body["fields"])), f"part{next(_fresh)}"
    part = body["fields"][old]
    body["fields"] = _renaming(old, new)(body["fields"])
    part["was"] = notes.get("was", old)
    return old, new


def add_field(rng, body, schema):
    notes = rng.choice([{"default": 7}, {"required": False}])
    body["fields"][f"part{next(_fresh)}"] = {"type": "int", **notes}
    return Edit()


def add_required_field(rng, body, schema):
    body["fields"][name := f"part{next(_fresh)}"] = {"type": "str"}
    return Edit(lambda value: value | {name: "filled"}, by_hand=True)


def remove_field(rng, body, schema):
    del body["fields"][name := rng.choice(list(body["fields"]))]
    return Edit(lambda value: {k: x for k, x in value.items() if k != name})


def rename_field(rng, body, schema):
    return Edit(_renaming(*_rename_part(rng, body)))


def rename_field_silently(rng, body, schema):
    old, new = _rename_part(rng, body)
    del body["fields"][new]["was"]
    return Edit(_renaming(old, new), by_hand=True)


def change_default(rng, body, schema):
    field = rng.choice(list(body["fields"].values()))
    if field.pop("default", ...) is ... or rng.random() < 0.7:
        value = random_value(rng, schema, field["type"], 0, whole=True)
        field |= {} if "required" in field or value == "None" else {"default": value}
    return Edit()


def wrap_in_list(rng, body, schema):
    name = rng.choice(list(body["fields"]))
    field = body["fields"][name]
    body["fields"][name] = {"type": f"Tuple[bool, {field['type']}]", "required": False}
    return Edit(
        lambda value: {k: [True, x] if k == name else x for k, x in value.items()},
        by_hand=True,
    )


def widen_field(rng, body, schema):
    field = rng.choice(list(body["fields"].values()))
    field["type"] = rng.choice(["Any", f"Optional[{field['type']}]"])
    return Edit()


def add_variant(rng, body, schema):
    held = rng.choice([x["type"] for x in body["fields"].values()])
    added = {f"part{next(_fresh)}": {"type": held if "tag" in body else "List[bool]"}}
    body["fields"] = added | body["fields"]
    return Edit()


def rename_variant(rng, body, schema):
    old, new = _rename_part(rng, body)
    if tag := body.get("tag"):
        return Edit(lambda value: value | {tag: new} if value[tag] == old else value)
    return Edit() if "untagged" in body else Edit(_renaming(old, new))


def _fresh_value(body):
    return f"text{next(_fresh)}" if "base" in body else 100 + next(_fresh)


def add_member(rng, body, schema):
    body["fields"][f"part{next(_fresh)}"] = {"value": _fresh_value(body)}
    return Edit()


def rename_member(rng, body, schema):
    _rename_part(rng, body)
    return Edit()


def rotate_values(rng, body, schema):
    members = list(body["fields"].values())
    before = [each["value"] for each in members]
    after = [*before[1:], rng.choice([before[0], _fresh_value(body)])]
    for member, value in zip(members, after, strict=True):
        member["value"] = value
    return Edit(dict(zip(before, after, strict=True)).__getitem__)


def remove_member(rng, body, schema):
    if len(body["fields"]) < 2:
        return Edit()
    gone = body["fields"].pop(rng.choice(list(body["fields"])))["value"]
    heir = next(iter(body["fields"].values()))["value"]
    return Edit(lambda value: heir if value == gone else value, by_hand=True)


def rename_type(rng, body, schema):
    return Edit(new_name=f"Type{next(_fresh)}")


EDITS = {
    "struct": [
        *(add_field, add_required_field, remove_field, rename_field, rename_type),
        *(rename_field_silently, change_default, wrap_in_list, widen_field),
    ],
    "union": [add_variant, rename_variant, rename_type],
    "enum": [add_member, rename_member, rotate_values, remove_member, rename_type],
}


def edited(rng, types, model):
    """The next schema, and an edit for each of some types. `model` is of `types`."""
    new, edits = copy.deepcopy(types), {}
    editable = [name for name, body in types.items() if body.get("fields")]
    for name in rng.sample(editable, min(len(editable), rng.randint(1, 3))):
        edits[name] = rng.choice(EDITS[types[name]["kind"]])(rng, new[name], types)
    for name, body in new.items():
        for key, field in body["fields"].items() if body["kind"] == "struct" else ():
            known = model.by_name[name].fields_by_name
            if (
                old := known.get(key) or known.get(field.get("was"))
            ) and "default" in field:
                field["default"] = converted(field["default"], old.type, model, edits)
    for name, edit in edits.items():
        if edit.new_name:
            new = _with_type_renamed(new, name, edit.new_name)
    return new, edits


def _with_type_renamed(types, old, new):
    word = re.compile(rf"(?<!\w){re.escape(old)}(?![\w\[])")
    for body in types.values():
        for holder in body, *body.get("fields", {}).values():
            for key in holder.keys() & {"type", "extra"}:
                holder[key] = word.sub(new, holder[key])
    types[old]["was"] = old
    return _renaming(old, new)(types)


def converted(value, type_, model, edits):
    """What a value with all its fields should become."""

    def inner(item, held):
        return converted(item, held, model, edits)

    match model.expand(type_):
        case Wrapped("optional", held):
            return None if value is None else inner(value, held)
        case Wrapped("list", held):
            return [inner(item, held) for item in value]
        case Wrapped("dict", held):
            return {key: inner(item, held) for key, item in value.items()}
        case Fixed(items):
            return list(map(inner, value, items))
        case Named(name):
            definition = model.by_name[name]
        case _:
            return value
    held = {each.name: each.type for each in definition.fields}
    if definition.untagged:
        value = inner(
            value, next(x for x in held.values() if fits(value, x, model.by_name))
        )
    elif tag := definition.tag:
        rest = {key: item for key, item in value.items() if key != tag}
        value = {tag: value[tag], **inner(rest, held[value[tag]])}
    elif definition.kind != "enum":
        value = {k: inner(x, held.get(k, definition.extra)) for k, x in value.items()}
    return edits[name].convert(value) if name in edits else value
