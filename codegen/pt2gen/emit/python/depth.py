"""Which types must count their depth while they are decoded or encoded."""

from pt2gen.model import Fixed, Named, Primitive, Schema, Type, Wrapped
from pt2gen.ordering import bottom_up

# With the wrappers of one field, this stays inside the runtime's margin of 64.
_TALLEST_UNCOUNTED = 32


def depth_counting_types(schema: Schema) -> frozenset[str]:
    """Those whose values can nest without end, or very far. The rest skip the cost."""
    heights: dict[str, int] = {}

    def height(type_: Type) -> int:
        if isinstance(type_, Wrapped):
            return height(type_.inner) + (type_.wrapper != "optional")
        if isinstance(type_, Fixed):
            return 1 + max(map(height, type_.items))
        if type_ == Primitive("json"):
            return _TALLEST_UNCOUNTED
        return heights[type_.name] if isinstance(type_, Named) else 1

    for name in bottom_up({each.name: each.references for each in schema.definitions}):
        heights[name] = 1 + max(map(height, schema.by_name[name].types), default=0)
    short = {name for name, tall in heights.items() if tall <= _TALLEST_UNCOUNTED}
    return frozenset(schema.by_name.keys() - short)
