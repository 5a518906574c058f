"""A schema with every part of the language, and variants that are easily mistaken."""

from tests.generator.support import struct, union


def absent(type_):
    return {"type": type_, "required": False}


def untagged(**variants):
    return union(variants) | {"untagged": True}


SCHEMA = {
    "Colour": {
        "kind": "enum",
        "base": "str",
        "fields": {"RED": {"value": "red", "was": "rot"}, "GREEN": {"value": "grün"}},
    },
    "Scalar": untagged(
        whole="int", real="float", colour="Colour", blob="base64", text="str"
    ),
    "Point": struct(x=("float", 0.0), y={"type": "float", "was": "up"}),
    "Label": struct(größe=absent("int"), text=("str", "é" * 50), y=absent("Scalar")),
    "Open": struct(id=absent("Scalar"), at=("Point", {"y": 1.0})) | {"extra": "Any"},
    "Group": struct(items="List[Shape]", note=absent("Any")),
    "Shape": union(
        point={"type": "Point", "was": "dot"}, label="Label", open="Open", group="Group"
    )
    | {"tag": "kind"},
    "Keyed": union(y={"type": "float", "was": "up"}, pair="Tuple[int, List[Value]]"),
    "Left": struct(next="Optional[Value]", side="int"),
    "Right": struct(next="Optional[Value]", side="str", more=("List[Value]", [[1, 2]])),
    "Value": untagged(
        scalar="Scalar",
        pair="Tuple[int, int]",
        numbers="List[float]",
        values="List[Value]",
        keyed="Keyed",
        point="Point",
        label="Label",
        shape="Shape",
        left="Left",
        right="Right",
        flags="Dict[str, Optional[bool]]",
    ),
    "Loose": untagged(left="Left", value="Value", anything="Any"),
    "Flat": struct(data="base64", pair="Tuple[Colour, List[int]]") | {"extra": "Point"},
}
