"""Aliases, tuples, tagged and untagged unions, notes and annotations: their mistakes."""

import json

import pytest

from pt2gen.diagnostics import Refusal
from pt2gen.frontend import parse_schema, read_schema

POINT = "P: {kind: struct, fields: {x: {type: int}, y: {type: int, default: 0}}}\n"


def parsed(text):
    return parse_schema("s.yaml", f"{text}\nSCHEMA_VERSION: [1, 0]\n".encode())


def holding(field):
    return f"S: {{kind: struct, fields: {{a: {{{field}}}}}}}\n"


def untagged(*types):
    variants = ", ".join(f'v{i}: {{type: "{x}"}}' for i, x in enumerate(types))
    return f"U: {{kind: union, untagged: true, fields: {{{variants}}}}}\n"


DOUBLING = "A0: {kind: alias, type: int}\n" + "".join(
    f'A{i + 1}: {{kind: alias, type: "Tuple[A{i}, A{i}]"}}\n' for i in range(30)
)
MISTAKES = {
    "alias A refers to itself": 'A: {kind: alias, type: "List[A]"}',
    "alias 'A' has no `type`": "A: {kind: alias}",
    "passes the limit of 16 levels or 256 parts": DOUBLING,
    "is one of its own variants": untagged("int", "Optional[U]"),
    "must contain itself (S -> S)": holding('type: "Tuple[int, S]"'),
    "write List[int]": holding('type: "Tuple[int, ...]"'),
    "untagged: true, fields: {str:": holding('type: "Union[str, List[str]]"'),
    "did you mean 'Any'": holding("type: any"),
    "is never absent": holding("type: int, required: false, default: 1"),
    "must be true or false": holding("type: int, required: maybe"),
    "`required: false` if it may be absent": holding("type: int, optional: true"),
    "write List[T]": holding('type: "Set[int]"'),
    "declare an enum": holding("""type: "Literal['a']" """),
    "JSON holds it as text": holding("type: datetime"),
    "a type with brackets needs quotes": holding("type: None | List[int]"),
    "write Any": "S: {kind: struct, extra: true, fields: {}}",
    "'b', which is an earlier name": holding("type: T, default: {b: 1}")
    + "T: {kind: struct, extra: Any, fields: {c: {type: int, default: 0, was: b}}}",
    "cannot be a name in code": holding("type: int, name: a-b"),
    "from 1 to 32767": holding("type: int, id: 0"),
    "says what to use instead": holding("type: int, deprecated: true"),
    "a list of 2 items": holding('type: "Tuple[int, int]", default: [1]'),
    "does not fit base64": holding("type: base64, default: not base64"),
    "fits no variant of U": holding("type: U, default: {}") + untagged("int", "bool"),
    "both have the id 1": "S: {kind: struct, fields: {a: {type: int, id: 1}, b: {type: int, id: 1}}}",
    "both have the name 'a'": "S: {kind: struct, fields: {a: {type: int}, b: {type: int, was: a}}}",
    "both have the name in code": "S: {kind: struct, fields: {a: {type: int}, b: {type: int, name: a}}}",
    "add `base: str`": "E: {kind: enum, fields: {RED: red}}",
    "duplicate enum value 'a'": "E: {kind: enum, base: str, fields: {A: a, B: a}}",
    "base is int or str": "E: {kind: enum, base: float, fields: {A: 1}}",
    "must be a struct": "U: {kind: union, tag: t, fields: {a: {type: int}}}",
    "'x' is the tag of U": POINT + "U: {kind: union, tag: x, fields: {a: {type: P}}}",
    "a tag and be untagged": "U: {kind: union, tag: t, untagged: true, fields: {a: {type: int}}}",
    "write `RATE: '1.5'`": "RATE: 1.5",
    "write `EPS: '1e-5'`": "EPS: 1e-5",
    "a whole number or text, found 'false'": "DEBUG: false",
    "a constant's name is in UPPER_CASE": "limit: 3",
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_explained(words):
    with pytest.raises(Refusal) as refusal:
        parsed(MISTAKES[words])
    assert words in str(refusal.value)
    assert all(each.at and each.fix for each in refusal.value.diagnostics)


@pytest.mark.parametrize(
    ("types", "is_unreachable"),
    [
        (("float", "int"), True),
        (("int", "float"), False),
        (("Any", "str"), True),
        (("List[float]", "Tuple[int, float]"), True),
        (("Tuple[int, int]", "List[int]"), False),
        (("Dict[str, int]", "P"), True),
        (("P", "Dict[str, int]"), False),
        (("int", "Optional[str]", "Optional[int]"), True),
        (("int", "List[U]", "List[List[int]]"), True),
        (("P", "Q"), True),
        (("Q", "P"), False),
        (("str", "E"), True),
        (("E", "str"), False),
    ],
)
def test_a_variant_that_is_never_read_is_a_warning(types, is_unreachable):
    others = "Q: {kind: struct, fields: {x: {type: int}}}\nE: {kind: enum, base: str, fields: {a: }}"
    warnings = parsed(untagged(*types) + POINT + others).warnings
    last = f"never reads its variant 'v{len(types) - 1}'"
    assert [last in each.message for each in warnings] == [True] * is_unreachable


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (
            "type: Any, default: {a: [1, '1', no, true, null]}",
            {"a": [1, "1", "no", True, None]},
        ),
        ("type: U, default: 1", 1),
        ("type: U, default: '1'", "1"),
        ("type: T, default: {kind: point, x: 2}", {"kind": "point", "x": 2}),
        ('type: "Tuple[str, float]", default: [1, 1]', ["1", 1.0]),
    ],
)
def test_a_default_is_read_by_its_type(field, value):
    tagged = "T: {kind: union, tag: kind, fields: {point: {type: P}}}"
    schema = parsed(holding(field) + untagged("str", "int") + POINT + tagged).schema
    assert schema.by_name["S"].fields[0].default == json.dumps(value)


def test_a_type_of_the_schema_wins_over_a_built_in():
    schema = parsed(holding("type: Any") + "Any: {kind: struct}").schema
    assert schema.by_name["S"].references == ("Any",)


def test_annotations_add_notes_and_leave_the_checksum(tmp_path):
    (own := tmp_path / "s.yaml").write_text(POINT + "SCHEMA_VERSION: [1, 0]")
    (notes := tmp_path / "notes.yaml").write_text(
        "P: {doc: A point., fields: {x: {id: 10}}}"
    )
    schema = read_schema(own, notes).schema
    assert (schema.by_name["P"].doc, schema.by_name["P"].fields[0].id) == (
        "A point.",
        10,
    )
    assert schema.checksum == read_schema(own).schema.checksum
    notes.write_text("P: {fields: {z: {id: 10}}}")
    with pytest.raises(Refusal, match=r"notes.yaml:1:14: error: P has no field 'z'"):
        read_schema(own, notes)
