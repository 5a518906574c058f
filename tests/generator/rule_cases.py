"""An edit for each rule of `pt2gen diff`. Words after a rule's name mark a further one."""

from dataclasses import dataclass, field

from tests.generator.support import enum, struct, union

FIELDS = {
    "id": "int",
    "note": ("Optional[str]", "None"),
    "size": ("int", 1),
    "color": "Color",
    "shape": "Shape",
}
BASE = {
    "Root": struct(FIELDS),
    "Shape": union(dot="Dot", text="str"),
    "Dot": struct(x="float"),
    "Color": enum(RED=0, BLUE=1),
    "Spare": struct(unused="bool"),
}


def root(**changes):
    return {"Root": struct({k: v for k, v in (FIELDS | changes).items() if v})}


@dataclass
class Case:
    path: str
    bump: str
    breaks_code: bool
    edit: dict  # new or changed types; None removes one
    companions: set = field(default_factory=set)
    before: dict = field(default_factory=dict)  # how the old schema differs from BASE
    names: dict = field(default_factory=dict)  # each old name's new one
    old_data: tuple = ()  # documents that random ones would miss


def untagged(**variants):
    return union(variants) | {"untagged": True}


def strings(**members):
    members = {
        k: x if isinstance(x, dict) else {"value": x} for k, x in members.items()
    }
    return {"Color": enum(members) | {"base": "str"}}


def numbers(**members):
    return {"Color": enum({"RED": 0} | members)}


def integer(**notes):
    return {"type": "int", **notes}


def dot(extra, **fields):
    return {"Dot": struct(x="float", **fields) | {"extra": extra}}


def tagged(tag, **variants):
    return {"Shape": union(variants or {"dot": "Dot"}) | {"tag": tag}}


ABSENT_ID = root(id=integer(required=False))
ODD_DOT = {"id": 0, "color": 0, "shape": {"dot": {"x": 0.0, "y": "odd"}}}
CASES = {
    "doc-changed": Case(
        "Dot", "none", False, {"Dot": {**BASE["Dot"], "doc": "A dot."}}
    ),
    "type-added": Case("New", "minor", False, {"New": enum(A=0)}),
    "field-added": Case("Root.tags", "minor", False, root(tags=("List[str]", "[]"))),
    "variant-added": Case(
        "Shape.n", "minor", False, {"Shape": union(dot="Dot", n="int", text="str")}
    ),
    "member-added": Case(
        "Color.GREEN", "minor", False, {"Color": enum(RED=0, BLUE=1, GREEN=2)}
    ),
    "default-added": Case("Root.id", "minor", False, root(id=("int", 0))),
    "made-optional": Case("Root.id", "minor", False, root(id="Optional[int]")),
    "type-renamed": Case(
        "Dot",
        "minor",
        True,
        {"Dot": None, "Spot": BASE["Dot"], "Shape": union(dot="Spot", text="str")},
    ),
    "member-renamed": Case("Color.BLUE", "minor", True, {"Color": enum(RED=0, NAVY=1)}),
    "fields-reordered": Case(
        "Root", "minor", True, {"Root": struct(reversed(FIELDS.items()))}
    ),
    "unused-type-removed": Case("Spare", "minor", True, {"Spare": None}),
    "required-field-added": Case("Root.tag", "major", True, root(tag="str")),
    "field-removed": Case("Root.id", "major", True, root(id=None)),
    "field-removed with a default": Case("Root.size", "major", True, root(size=None)),
    "field-renamed": Case("Root.shape", "major", True, root(shape=None, form="Shape")),
    "variant-removed": Case("Shape.text", "major", True, {"Shape": union(dot="Dot")}),
    "variant-renamed": Case(
        "Shape.text", "major", True, {"Shape": union(dot="Dot", label="str")}
    ),
    "member-removed": Case("Color.BLUE", "major", True, {"Color": enum(RED=0)}),
    "member-renumbered": Case(
        "Color.BLUE", "major", False, {"Color": enum(RED=0, BLUE=2)}
    ),
    "type-changed": Case("Root.id", "major", True, root(id="float")),
    "used-type-removed": Case(
        "Color", "major", True, {"Color": None, **root(color="str")}, {"type-changed"}
    ),
    "kind-changed": Case(
        "Shape", "major", True, {"Shape": struct(dot="Dot", text="str")}
    ),
    "made-required": Case(
        "Root.note", "major", True, root(note=("str", "")), {"default-changed"}
    ),
    "default-changed": Case("Root.size", "major", False, root(size=("int", 2))),
    "default-removed": Case("Root.size", "major", True, root(size="int")),
    "deprecation-changed": Case(
        "Root.id", "none", False, root(id=integer(deprecated="No."))
    ),
    "id-added": Case("Root.id", "none", False, root(id=integer(id=1))),
    "id-removed": Case("Root.id", "none", False, root(), before=root(id=integer(id=1))),
    "constant-added": Case("MOST", "minor", False, {"MOST": 1}),
    "constant-changed": Case("MOST", "minor", True, {"MOST": 2}, before={"MOST": 1}),
    "constant-removed": Case("MOST", "minor", True, {"MOST": None}, before={"MOST": 1}),
    "earlier-name-added": Case("Root.id", "minor", False, root(id=integer(was="key"))),
    "earlier-name-removed": Case(
        "Root.id", "major", False, root(), before=root(id=integer(was="key"))
    ),
    "absence-allowed": Case("Root.id", "minor", False, ABSENT_ID),
    "absence-forbidden": Case("Root.id", "major", True, root(), before=ABSENT_ID),
    "absence-filled": Case(
        "Root.id", "major", False, root(id=("int", 1)), before=ABSENT_ID
    ),
    "default-changed to absence": Case(
        "Root.size", "major", False, root(size=integer(required=False))
    ),
    "field-added that may be absent": Case(
        "Root.n", "minor", False, root(n=integer(required=False))
    ),
    "field-added that extra takes": Case(
        "Dot.y",
        "minor",
        False,
        dot("int", y=integer(required=False)),
        before=dot("int"),
    ),
    "extra-added": Case("Dot.*", "minor", False, dot("int")),
    "extra-removed": Case(
        "Dot.*", "major", True, {"Dot": BASE["Dot"]}, before=dot("int")
    ),
    "extra-key-taken": Case(
        "Dot.y",
        "major",
        False,
        dot("Any", y=integer(required=False)),
        {"field-added"},
        before=dot("Any"),
        old_data=(ODD_DOT,),
    ),
    "type-widened": Case("Root.id", "minor", True, root(id="Any")),
    "type-widened from a tuple": Case(
        "Root.id",
        "minor",
        True,
        root(id="List[int]"),
        before=root(id="Tuple[int, int]"),
    ),
    "type-widened from strings": Case(
        "Root.color", "minor", True, root(color="str"), before=strings(RED="red")
    ),
    "type-widened in extra": Case(
        "Dot.*", "minor", True, dot("Any"), before=dot("int")
    ),
    "type-changed from Any": Case(
        "Root.id", "major", True, root(), before=root(id="Any")
    ),
    "type-changed in length": Case(
        "Root.id",
        "major",
        True,
        root(id="Tuple[int]"),
        before=root(id="Tuple[int, int]"),
    ),
    "made-optional in a tuple": Case(
        "Root.id",
        "minor",
        False,
        root(id="Tuple[Optional[int]]"),
        before=root(id="Tuple[int]"),
    ),
    "field-rename-declared": Case(
        "Root.shape",
        "minor",
        True,
        root(shape=None, form={"type": "Shape", "was": "shape"}),
        names={"shape": "form"},
    ),
    "field-rename-declared in JSON alone": Case(
        "Root.shape",
        "minor",
        False,
        root(shape=None, form={"type": "Shape", "was": "shape", "name": "shape"}),
    ),
    "variant-rename-declared": Case(
        "Shape.text",
        "minor",
        True,
        {"Shape": union(dot="Dot", label={"type": "str", "was": "text"})},
        names={"text": "label"},
    ),
    "variant-rename-declared under a tag": Case(
        "Shape.dot",
        "minor",
        True,
        tagged("kind", spot={"type": "Dot", "was": "dot"}),
        before=tagged("kind"),
        names={"dot": "spot"},
    ),
    "member-rename-declared": Case(
        "Color.RED",
        "minor",
        False,
        strings(RED={"value": "ruby", "was": "red"}),
        before=strings(RED="red"),
        names={"red": "ruby"},
    ),
    "member-rename-declared of a number": Case(
        "Color.BLUE", "minor", False, numbers(NAVY={"value": 1, "was": "BLUE"})
    ),
    "member-alias-removed": Case(
        "Color.BLUE",
        "minor",
        True,
        numbers(BLUE=1),
        before=numbers(BLUE={"value": 1, "was": "NAVY"}),
    ),
    "member-added of strings": Case(
        "Color.TAN",
        "minor",
        False,
        strings(RED="red", TAN="tan"),
        before=strings(RED="red"),
    ),
    "member-renumbered of strings": Case(
        "Color.RED", "major", False, strings(RED="ruby"), before=strings(RED="red")
    ),
    "base-changed": Case("Color", "major", True, strings(RED="red", BLUE="blue")),
    "python-name-changed": Case(
        "Root.id", "minor", True, root(id=integer(name="key")), names={"id": "key"}
    ),
    "tagging-changed": Case(
        "Shape", "major", False, tagged("type"), before=tagged("kind")
    ),
    "untagged-variant-renamed": Case(
        "Shape.text",
        "minor",
        True,
        {"Shape": untagged(dot="Dot", label="str")},
        before={"Shape": untagged(dot="Dot", text="str")},
        names={"text": "label"},
    ),
    "variant-shadowed": Case(
        "Shape.n",
        "major",
        False,
        {"Shape": untagged(x="float", n="int")},
        {"fields-reordered"},
        before={"Shape": untagged(n="int", x="float")},
    ),
    "variant-shadowed by a wider one": Case(
        "Shape.n",
        "major",
        False,
        {"Shape": untagged(known="str", n="base64")},
        {"type-widened"},
        before={"Shape": untagged(known="Color", n="base64"), **strings(RED="")},
    ),
    "fields-reordered without overlap": Case(
        "Shape",
        "minor",
        True,
        {"Shape": untagged(text="str", n="int")},
        before={"Shape": untagged(n="int", text="str")},
    ),
    "variant-added without overlap": Case(
        "Shape.n",
        "minor",
        False,
        {"Shape": untagged(n="int", text="str")},
        before={"Shape": untagged(text="str")},
    ),
}


def edited(edit, base=BASE):
    return {name: body for name, body in (base | edit).items() if body is not None}
