"""Random JSON Schemas, values to try on them, and damage to examples."""

import copy
import random

DIALECTS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2019: "https://json-schema.org/draft/2019-09/schema",
    2020: "https://json-schema.org/draft/2020-12/schema",
}
KEYS = ["a", "b", "kind", "extra", "on", "$x", "<<", "", "a\tb", "class"]
STRINGS = ["x", "y", "no", "", "NaN", "1", "a\u2028b", "null"]
SCALARS = [None, True, False, 0, 1, -7, 1.0, 2.5, 2**63 + 1, *STRINGS]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]
DEFINITIONS = ["one", "two", "One"]


def random_json_schema(rng):
    draft = rng.choice(list(DIALECTS))
    # A definition refers in place only to later ones, so that validation ends.
    definitions = {
        name: _subschema(rng, draft, 2, DEFINITIONS[place + 1 :])
        for place, name in enumerate(DEFINITIONS)
    }
    top = {"allOf": [_subschema(rng, draft, 3, DEFINITIONS)]}
    return {"$schema": DIALECTS[draft], "definitions": definitions, **top}


def _subschema(rng, draft, room, in_place):
    def inner():
        return _subschema(rng, draft, room - 1, DEFINITIONS)

    def beside():
        return _subschema(rng, draft, room - 1, in_place)

    def some(make, most=3):
        return [make() for _ in range(rng.randint(1, most))]

    def tagged():
        properties = {"kind": {"enum": rng.sample(STRINGS[:4], rng.randint(1, 2))}}
        properties[rng.choice(KEYS[:2])] = inner()
        return {"type": "object", "properties": properties, "required": ["kind"]}

    def closing():
        return rng.choice([False, False, True, inner()])

    def test():
        return {"properties": {"kind": {"const": rng.choice(STRINGS[:3])}}}

    simple = [
        lambda: {"type": rng.choice(TYPES)},
        lambda: {"type": rng.sample(TYPES, 2)},
        lambda: {"enum": rng.sample([*SCALARS, [], {"a": 1}], 4)},
        lambda: {"const": rng.choice(SCALARS)},
        lambda: {"required": rng.sample(KEYS[:3], 1), "default": 1},
        lambda: {"$ref": f"#/definitions/{rng.choice(in_place)}"} if in_place else {},
    ]
    objects = [
        lambda: {"properties": {x: inner() for x in rng.sample(KEYS, 3)}},
        lambda: {"type": "object", "properties": {x: inner() for x in KEYS[:2]}},
        lambda: {"additionalProperties": closing()},
        lambda: {"unevaluatedProperties": closing()},
        lambda: {"patternProperties": {rng.choice(["^a", ".*", "."]): inner()}},
        lambda: {rng.choice(["oneOf", "anyOf"]): some(tagged)},
        lambda: {**tagged(), "if": test(), "then": beside(), "else": beside()},
        lambda: {"dependentSchemas": {"a": beside()}},
    ]
    arrays = [
        lambda: {"type": "array", "items": {"allOf": [inner()]}},
        lambda: {"prefixItems" if draft == 2020 else "items": some(inner, 2)},
        lambda: {"minItems": 2, "maxItems": rng.randint(2, 3)},
        lambda: {"items" if draft == 2020 else "additionalItems": closing()},
    ]
    combined = [
        lambda: {rng.choice(["allOf", "anyOf", "oneOf"]): some(beside)},
        lambda: {x: beside() for x in rng.sample(["if", "then", "else", "not"], 3)},
    ]
    if draft > 4 and rng.random() < 0.05:
        return rng.random() < 0.7
    if room <= 0 or rng.random() < 0.15:
        return rng.choice(simple)()
    family = rng.choice([objects, objects, arrays]) + combined + simple[-2:]
    return {
        k: x
        for make in rng.sample(family, rng.randint(1, 3))
        for k, x in make().items()
    }


def random_instance(rng, room=3):
    roll = rng.random()
    if room == 0 or roll < 0.5 - 0.13 * room:
        return rng.choice(SCALARS)
    if roll < 0.5:
        return [
            random_instance(rng, rng.randrange(room)) for _ in range(rng.randint(0, 3))
        ]
    keys = rng.sample(rng.choice([KEYS, KEYS[:3]]), rng.randint(0, 3))
    value = {key: random_instance(rng, rng.randrange(room)) for key in keys}
    return value | ({"kind": rng.choice(STRINGS[:4])} if rng.random() < 0.4 else {})


def same_json(a, b):
    """Equal, where true is not 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_json(x, b[k]) for k, x in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same_json, a, b))
    return a == b and isinstance(a, bool) == isinstance(b, bool)


def _leaves(value, path=()):
    if not isinstance(value, (dict, list)):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(item, (*path, key))


def damaged_leaves(example, most):
    """Copies, each with one leaf of another JSON kind, and the path to it."""
    rng, leaves = random.Random(0), list(_leaves(example))
    for path, leaf in rng.sample(leaves, min(most, len(leaves))):
        kind = int if type(leaf) is float else type(leaf)
        strays = [x for x in (None, True, 7, "x", [], {}) if type(x) is not kind]
        holder = root = [copy.deepcopy(example)]
        *steps, last = (0, *path)
        for step in steps:
            holder = holder[step]
        holder[last] = rng.choice(strays)
        yield path, root[0]


def refused_for_type(validator, value):
    """Also where the wrong type is why no alternative fits."""
    errors = list(validator.iter_errors(value))
    for error in errors:
        errors += error.context
    return any(error.validator == "type" for error in errors)
