"""The fields in which data states its own version."""

from collections.abc import Sequence

from pt2gen.diagnostics import Diagnostic, Refusal, did_you_mean, quoted
from pt2gen.model import Field, Fixed, Named, Primitive, Schema, Type, Wrapped

_INTS = Primitive("int"), Primitive("integer")
_SPELLINGS = {
    Primitive("str"),
    *(each for x in _INTS for each in (x, Wrapped("list", x), Fixed((x, x)))),
}
_CHOICES = "str, int, List[int], Tuple[int, int], or a struct with `major` and `minor`"


def version_keys(schema: Schema, named: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For each `Type.field`, the type, and that field's key with its earlier names."""
    keys = {}
    for text in named:
        owner, _, key = text.partition(".")
        fields = _fields(schema.without_aliases, owner, key, text)
        keys[owner] = tuple(dict.fromkeys([key, *(n for x in fields for n in x.was)]))
    return keys


def _fields(schema: Schema, owner: str, key: str, text: str) -> list[Field]:
    def refusal(problem: str, fix: str) -> Refusal:
        message = f"`version-field` names {quoted(text)}, but {problem}"
        return Refusal(Diagnostic(message, fix=fix))

    if (root := schema.by_name.get(owner)) is None:
        fix = did_you_mean(owner, schema.by_name) or "write it as `Type.field`"
        raise refusal(f"the schema has no struct {quoted(owner)}", fix)
    if root.kind != "struct" and root.tag is None:
        raise refusal(f"{owner} has no fields", "name a struct or a tagged union")
    fields = []
    for name in [owner] if root.tag is None else root.references:
        known = schema.by_name[name].fields_by_name
        if key not in known:
            raise refusal(f"{name} has no such field", did_you_mean(key, known))
        if not _can_hold_version(known[key].type, schema):
            raise refusal(f"that is of type {known[key].type}", f"make it {_CHOICES}")
        fields.append(known[key])
    return fields


def _can_hold_version(type_: Type, schema: Schema) -> bool:
    if isinstance(type_, Wrapped) and type_.wrapper == "optional":
        return _can_hold_version(type_.inner, schema)
    if not isinstance(type_, Named):
        return type_ in _SPELLINGS
    struct = schema.by_name[type_.name]
    parts = (struct.fields_by_name.get(name) for name in ("major", "minor"))
    return struct.kind == "struct" and all(x and x.type in _INTS for x in parts)
