"""Random schemas, values that fit them, and damage to such values."""

import base64
import copy
import math
import struct

NAMES = [
    *(
        "a",
        "b",
        "count",
        "Node",
        "x_1",
        "größe",
        "my-key",
        "2d",
        "a b",
        "",
        "{x}",
        'q"\\',
    ),
    *(
        "from",
        "from_",
        "class",
        "None",
        "type",
        "value",
        "create",
        "self",
        "cls",
        "name",
    ),
    *(
        "list",
        "int",
        "str",
        "field",
        "dataclass",
        "to_dict",
        "on",
        "no",
        "__x",
        "__init__",
    ),
    *(
        "_x_",
        "mro",
        "text",
        "tree",
        "out",
        "t",
        "classmethod",
        "Struct",
        "T0",
        "Variant",
    ),
]
TYPE_NAMES = [
    *(
        "T0",
        "T1",
        "Node",
        "Größe",
        "class",
        "list",
        "dict",
        "type",
        "loads",
        "DecodeError",
    ),
    *(
        "Struct",
        "Union",
        "Any",
        "field",
        "TypeError",
        "t",
        "_types",
        "List",
        "__T",
        "value",
    ),
]
TEXTS = ["", "plain", "größe", "\U0001f600", 'a"b\\c', "line\nbreak\x00", "None", "NaN"]
INTEGERS = [0, 1, -1, 7, 2**31, 2**63 - 1, -(2**63), 2**64 - 1, 10**30]
FLOATS = [0.0, -0.0, 1.5, 5e-324, 1e-45, 1e22, 1.7976931348623157e308]
NONFINITE = ["Infinity", "-Infinity", "NaN"]
STRAYS = [None, True, 1, -3, 1.5, "x", "NaN", [], [1], {}, {"zz": 1}, [[]]]
JSON_VALUES = [*STRAYS, {"a": [1, {"b": None}], "": -0.5}, "größe", 2**63 - 1]
PRIMITIVES = ["int", "float", "bool", "str", "bytes", "Tuple[()]"]


def random_schema(rng, size=5, whole_language=False):
    """A mapping of types, ready for YAML. By default it has only what torch's has."""
    free = [x for x in TYPE_NAMES if not (whole_language and x == "Any")]
    names = rng.sample(free, size)
    schema = {}
    for place, name in enumerate(names):
        kind = rng.choice(["struct", "struct", "union", "enum"])
        parts = rng.sample(NAMES, rng.randint(kind != "struct", 5))

        def some_type(every=names, earlier=names[:place]):
            return _type(rng, earlier, every, 3, whole_language)

        if kind == "enum":
            fields = dict(
                zip(parts, rng.sample(range(-3, 40), len(parts)), strict=True)
            )
        else:
            fields = {x: {"type": some_type()} for x in parts}
        definition = {"kind": kind, "fields": fields}
        if whole_language:
            definition = _widened(rng, definition, schema, some_type)
        schema[name] = definition
    for name in (x for x in names if schema[x]["kind"] == "struct"):
        for field in schema[name]["fields"].values():
            if rng.random() < 0.3 and "required" not in field:
                # Written out in full and cut short, so that it cannot contain itself.
                value = random_value(rng, schema, field["type"], 0, whole=True)
                is_text = isinstance(value, (list, dict)) and not whole_language
                field["default"] = repr(value) if is_text else value
                if field["default"] == "None":
                    del field["default"]  # under Optional, that text would mean null
    return schema


def _widened(rng, definition, earlier, some_type):
    """The type with some of what torch's schema does not use, or an alias in its place."""
    kind, fields, roll = definition["kind"], definition["fields"], rng.random()
    if rng.random() < 0.12:
        return {"kind": "alias", "type": some_type(list(earlier))}
    structs = [name for name, x in earlier.items() if x["kind"] == "struct"]
    if kind == "enum":
        values = rng.sample(TEXTS, len(fields)) if roll < 0.6 else fields.values()
        fields = {x: {"value": value} for x, value in zip(fields, values, strict=True)}
        definition = (
            definition | {"fields": fields} | ({"base": "str"} if roll < 0.6 else {})
        )
    elif kind == "struct":
        definition |= {"extra": some_type()} if roll < 0.35 else {}
        for field in fields.values():
            field |= {"required": False} if rng.random() < 0.3 else {}
    elif roll < 0.4 and structs:
        definition["tag"] = rng.choice(["kind", 'the "tag"'])
        for field in fields.values():
            field["type"] = rng.choice(structs)
    elif roll < 0.8:
        definition["untagged"] = True
        for field in fields.values():  # or it might be its own variant
            field["type"] = (
                some_type(list(earlier))
                if field["type"].startswith("Optional")
                else field["type"]
            )
    for place, part in enumerate(fields.values()):
        notes = {
            "name": f"code_{place}",
            "was": f"old {place}",
            "deprecated": "Do not.",
        }
        part |= {key: note for key, note in notes.items() if rng.random() < 0.15}
    return definition | ({"deprecated": "Do not."} if rng.random() < 0.1 else {})


def _type(rng, earlier, every, room, whole_language=False):
    """Only a wrapper may lead to a later type, so that each type has a finite value."""
    if room and rng.random() < 0.45:
        inner = _type(rng, every, every, room - 1, whole_language)
        wrapper = rng.choice(["List[{}]", "Dict[str, {}]", "Optional[{}]"])
        return wrapper.format(inner)
    if whole_language and room and rng.random() < 0.15:
        count = rng.randint(1, 3)
        items = [_type(rng, earlier, earlier, room - 1, True) for _ in range(count)]
        return f"Tuple[{', '.join(items)}]"
    return rng.choice(
        [
            *PRIMITIVES,
            *["base64", "Any", "integer", "number"] * whole_language,
            *earlier,
        ]
    )


def _items(text):
    """The types between a tuple's brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character == "[") - (character == "]")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item != "()"]


def random_value(rng, schema, type_, room=4, whole=False):
    """JSON values as the encoder writes them, but for an untagged union's, which an
    earlier variant may read. Unless `whole`, defaults may be left out, and earlier
    names used.
    """

    def inner(text):
        return random_value(rng, schema, text, max(room - 1, 0), whole)

    def spelled(name, part):
        return (
            part["was"] if "was" in part and not whole and rng.random() < 0.3 else name
        )

    wrapper, _, rest = type_.partition("[")
    count = rng.randint(0, min(room, 3))
    if rest and wrapper == "List":
        return [inner(rest[:-1]) for _ in range(count)]
    if rest and wrapper == "Dict":
        return {key: inner(rest[5:-1]) for key in rng.sample(TEXTS, count)}
    if rest and wrapper == "Tuple":
        return [inner(item) for item in _items(rest[:-1])]
    if rest:
        return inner(rest[:-1]) if count else None
    if type_ not in schema:
        return _scalar(rng, type_)
    definition = schema[type_]
    kind, fields = definition["kind"], definition.get("fields")
    if kind == "alias":
        return random_value(rng, schema, definition["type"], room, whole)
    if kind == "enum":
        member = rng.choice(list(fields.values()))
        if not isinstance(member, dict):
            return member
        return spelled(member["value"], member if "base" in definition else {})
    if kind == "union":
        name = rng.choice(list(fields))
        value, name = inner(fields[name]["type"]), spelled(name, fields[name])
        if "tag" in definition:
            return {definition["tag"]: name, **value}
        return value if "untagged" in definition else {name: value}
    chosen = [
        k
        for k, x in fields.items()
        if ("required" not in x or rng.random() < 0.5)
        and (whole or "default" not in x or rng.random() < 0.7)
    ]
    value = {spelled(k, fields[k]): inner(fields[k]["type"]) for k in chosen}
    further = rng.sample(TEXTS[2:], count) if "extra" in definition else ()
    return value | {f"+{key}": inner(definition["extra"]) for key in further}


def _scalar(rng, name):
    if name == "base64":
        return base64.b64encode(rng.randbytes(rng.randrange(7))).decode()
    if name in ("integer", "number"):
        return rng.choice(INTEGERS + FLOATS * (name == "number"))
    if name == "Any":
        return copy.deepcopy(rng.choice(JSON_VALUES))
    if name == "float":
        [any_bits] = struct.unpack("d", rng.randbytes(8))
        return rng.choice(
            [*FLOATS, *NONFINITE, any_bits if math.isfinite(any_bits) else 0.1]
        )
    return rng.choice({"int": INTEGERS, "bool": [True, False]}.get(name, TEXTS))


def damage(rng, tree):
    """A copy with one value replaced, removed or added. It may still be valid."""
    root = [copy.deepcopy(tree)]
    holders = [root]
    for holder in holders:
        children = holder.values() if isinstance(holder, dict) else holder
        holders += [x for x in children if isinstance(x, (list, dict))]
    holder, stray = rng.choice(holders), copy.deepcopy(rng.choice(STRAYS))
    keys = list(holder) if isinstance(holder, dict) else range(len(holder))
    action = rng.choice(["replace", "replace", "remove", "add"]) if keys else "add"
    if action == "replace" or holder is root:
        holder[rng.choice(keys)] = stray
    elif action == "remove":
        del holder[rng.choice(keys)]
    elif isinstance(holder, dict):
        holder[rng.choice(["zz", "as_int", *NAMES[:3]])] = stray
    else:
        holder.append(stray)
    return root[0]
