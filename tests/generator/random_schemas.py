"""Random schemas, values that fit them, and damage to such values."""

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


def random_schema(rng, size=5):
    """A mapping of types, ready for YAML."""
    names = rng.sample(TYPE_NAMES, size)
    schema = {}
    for place, name in enumerate(names):
        kind = rng.choice(["struct", "struct", "union", "enum"])
        parts = rng.sample(NAMES, rng.randint(kind != "struct", 5))
        if kind == "enum":
            fields = dict(
                zip(parts, rng.sample(range(-3, 40), len(parts)), strict=True)
            )
        else:
            fields = {x: {"type": _type(rng, names[:place], names, 3)} for x in parts}
        schema[name] = {"kind": kind, "fields": fields}
    for name in (x for x in names if schema[x]["kind"] == "struct"):
        for field in schema[name]["fields"].values():
            if rng.random() < 0.3:
                # Written out in full and cut short, so that it cannot contain itself.
                value = random_value(rng, schema, field["type"], 0, whole=True)
                field["default"] = (
                    repr(value) if isinstance(value, (list, dict)) else value
                )
                if field["default"] == "None":
                    del field["default"]  # under Optional, that text would mean null
    return schema


def _type(rng, earlier, every, room):
    """Only a wrapper may lead to a later type, so that each type has a finite value."""
    if room and rng.random() < 0.45:
        inner = _type(rng, every, every, room - 1)
        wrapper = rng.choice(["List[{}]", "Dict[str, {}]", "Optional[{}]"])
        return wrapper.format(inner)
    return rng.choice(["int", "float", "bool", "str", "bytes", "Tuple[()]", *earlier])


def random_value(rng, schema, type_, room=4, whole=False):
    """JSON values as the encoder writes them. Unless `whole`, defaults may be left out."""

    def inner(text):
        return random_value(rng, schema, text, max(room - 1, 0), whole)

    wrapper, _, rest = type_.partition("[")
    count = rng.randint(0, min(room, 3))
    if rest and wrapper == "List":
        return [inner(rest[:-1]) for _ in range(count)]
    if rest and wrapper == "Dict":
        return {key: inner(rest[5:-1]) for key in rng.sample(TEXTS, count)}
    if rest:
        return [] if wrapper == "Tuple" else inner(rest[:-1]) if count else None
    if type_ not in schema:
        return _scalar(rng, type_)
    kind, fields = schema[type_]["kind"], schema[type_]["fields"]
    if kind == "enum":
        return rng.choice(list(fields.values()))
    if kind == "union":
        chosen = [rng.choice(list(fields))]
    else:
        chosen = [
            k
            for k, x in fields.items()
            if whole or "default" not in x or rng.random() < 0.7
        ]
    return {name: inner(fields[name]["type"]) for name in chosen}


def _scalar(rng, name):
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
