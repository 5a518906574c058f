"""The schemas that every language is tested on."""

import random

from tests.engine.language import SCHEMA as MISTAKABLE
from tests.engine.language import absent, untagged
from tests.generator.random_schemas import random_schema
from tests.generator.support import enum, struct, union
from tests.paths import ROOT

_KEYWORDS = """type self Self super crate fn match async box dyn gen loop move ref true
    class int new delete namespace template operator and errno NULL EOF unix assert
    stdin from None _ __x x__y 2d extra value unknown Unknown default fooBar foo_bar
    FooBar FOO_BAR foo-bar größe 名前 {x} */ ??/"""
_WORDS = [*_KEYWORDS.split(), "", "a b", 'q"\\']
_LIBRARY_NAMES = """String Vec Option Box Result Ok Some Self Default Error Value Map
    Options Serialize Deserialize Number Base64 std serde string vector loads i64 f64
    FILE T D S lower_case HTTPServer Größe"""
_TAKEN_TYPES = _LIBRARY_NAMES.split()
_DOC = 'Ends */ a comment, \\\n    indents <b>"code"</b> [link] ??/\n- and\nlists\\'

AWKWARD = {
    "Words": struct({word: ("int", place) for place, word in enumerate(_WORDS)})
    | {"extra": "str", "doc": _DOC},
    "Choice": union(dict.fromkeys(_WORDS, "int")),
    "Member": enum({word: place - 3 for place, word in enumerate(_WORDS)}),
    "Spelling": enum({x: {"value": x + "\0\u202e"} for x in _WORDS}) | {"base": "str"},
    "Wide": enum(LEAST=-(2**63), MOST=2**63 - 1),
    **{name: struct(x=("Optional[str]", "é")) for name in _TAKEN_TYPES},
    "Taken": struct({name: absent(name) for name in _TAKEN_TYPES}),
    "Primitives": struct(
        whole=("int", -(2**63)),
        real=("float", "-inf"),
        integer=("integer", 1),
        number=("number", 1.5),
        flag=("bool", True),
        text=("str", 'a"b\\c\0\U0001f600'),
        utf8=("bytes", "größe"),
        binary=("base64", "AP8="),
        unit=("Tuple[()]", []),
        one=("Tuple[float]", [3.14159]),
        anything=("Any", {"a": [1, -0.5, None, True, "x"]}),
        table=("Dict[str, List[Optional[float]]]", {"k": [None, "nan"]}),
        choice=("Choice", {"self": 1}),
        old={"type": "int", "default": 0, "deprecated": _DOC, "doc": _DOC},
    ),
    "Long": {"kind": "alias", "type": f"Tuple[{', '.join(['int', 'float'] * 9)}]"},
    "Floats": {"kind": "alias", "type": "List[float]"},
    "Anything": {"kind": "alias", "type": "Any"},
    "MaybeText": {"kind": "alias", "type": "Optional[str]"},
    "Nulls": struct(twice="Optional[MaybeText]", gone=absent("MaybeText"), any="Any"),
    "Chain": struct(next="Optional[Chain]", pair=absent("Tuple[Chain, Long]")),
    "Sum": union(leaf="Tuple[()]", minus="Sum", plus="Tuple[Sum, int]"),
    "Numeric": untagged(nothing="Optional[bool]", integer="integer", number="number"),
    "Empty": struct(),
    "GREETING": 'a "b" \\ é',
    "LARGE": 2**40,
}

RANDOM_SEEDS = range(6)
NAMES = ["torch", "features", "mistakable", "awkward"]
NAMES += [f"random{seed}" for seed in RANDOM_SEEDS]


def schema_source(name):
    """What `write_schema` takes. `random` with any number is a schema of that seed."""
    if name.startswith("random"):
        rng = random.Random(int(name.removeprefix("random")))
        return within_64_bits(random_schema(rng, 8, whole_language=True))
    return {
        "torch": (ROOT / "schema.yaml").read_bytes(),
        "features": (ROOT / "tests/generator/every_feature.yaml").read_bytes(),
        "mistakable": MISTAKABLE,
        "awkward": AWKWARD,
    }[name]


def within_64_bits(tree):
    if isinstance(tree, dict):
        return {key: within_64_bits(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return list(map(within_64_bits, tree))
    return tree % 2**63 if type(tree) is int and tree >= 2**63 else tree


def as_mapping(schema):
    """A model in the form that `random_value` takes."""

    def part(each, **keys):
        return keys | ({"was": each.was[0]} if each.was else {})

    def definition(each):
        fields = {x.name: part(x, value=x.value) for x in each.members}
        for x in each.fields:
            fields[x.name] = part(x, type=str(x.type))
            fields[x.name] |= {"required": False} if x.may_be_absent else {}
            fields[x.name] |= {} if x.default is None else {"default": x.default}
        keys = {
            "type": each.target and str(each.target),
            "extra": each.extra and str(each.extra),
            "tag": each.tag,
            "untagged": each.untagged or None,
            "base": "str" if each.base == "str" else None,
        }
        given = {key: x for key, x in keys.items() if x is not None}
        return {"kind": each.kind, "fields": fields, **given}

    return {each.name: definition(each) for each in schema.definitions}
