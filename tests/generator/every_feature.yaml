Drawing:
  kind: struct
  extra: Any
  fields:
    title: {type: str, was: name}
    shapes: {type: Shapes, default: []}
    class: {type: Color, default: red, name: color}
    note: {type: "Optional[str]", required: false}
    origin: {type: "Tuple[float, Circle]", required: false}
    icon: {type: Icon, default: aGk=}
    label: {type: Text, default: [a]}
    scale: {type: int, default: 1, deprecated: Scale the shapes.}
Shapes: {kind: alias, type: "List[Shape]", doc: From back to front.}
Icon: {kind: alias, type: base64}
Shape:
  kind: union
  tag: kind
  fields:
    circle: {type: Circle, was: round}
    group: {type: Group}
    dot: {type: Dot, deprecated: Use a circle.}
Circle:
  kind: struct
  fields:
    radius: {type: float, default: 0}
    fill: {type: Color, required: false}
Group:
  kind: struct
  extra: Circle
  fields:
    parts: {type: Shapes}
Dot: {kind: struct, deprecated: Use Circle.}
Color:
  kind: enum
  base: str
  fields:
    RED: red
    GREY: {value: grey, was: gray}
    title:
Text:
  kind: union
  untagged: true
  fields:
    whole: {type: str}
    lines: {type: "List[str]"}
Pen:
  kind: union
  fields:
    width: {type: Width}
    tip: {type: Circle}
Width: {kind: enum, fields: {THIN: 1, THICK: 2}}

# Variants that differ only after a part that both must read.
Tree:
  kind: union
  untagged: true
  fields:
    counted: {type: Counted}
    named: {type: Named}
    many: {type: "List[Tree]"}
Counted:
  kind: struct
  fields:
    child: {type: "Optional[Tree]"}
    mark: {type: int}
Named:
  kind: struct
  fields:
    child: {type: "Optional[Tree]"}
    mark: {type: str}
Point:
  kind: union
  untagged: true
  fields:
    round: {type: Circle}
    ring: {type: Ring}
Ring:
  kind: struct
  fields:
    radius: {type: float}
    hole: {type: float, default: 1}

MAX_SHAPES: 100
ENGINE: v8
SCHEMA_VERSION: [1, 0]
