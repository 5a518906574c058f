"""The expressions of `_copiers.py`."""

from dataclasses import dataclass

from pt2gen.emit.python.codec_module import CodecModule
from pt2gen.model import Definition, Kind, Named, Primitive, Schema, Type, Wrapped
from pt2gen.names import Names


@dataclass(frozen=True)
class Copier:
    name: str
    kind: Kind
    assignments: list[tuple[str, str]]  # an attribute or a condition, and its value


def copiers_context(schema: Schema, names: Names) -> dict[str, object]:
    module = _Copiers(schema, names)
    module.use("Copiers", "._traversal")
    copiers = [module.copier(each) for each in schema.definitions]
    return {"copiers": copiers, "imports": module.imports()}


class _Copiers(CodecModule):
    def copier(self, definition: Definition) -> Copier:
        if definition.kind == "enum":
            self.use("shared", "._traversal")
        types = {
            self.names.part(definition.name, field.name): field.type
            for field in definition.fields
        }
        assignments = (
            self.branches(types)
            if definition.kind == "union"
            else [(x, self.expression(f"obj.{x}", types[x], 1)) for x in types]
        )
        return Copier(self.names.types[definition.name], definition.kind, assignments)

    def branches(self, variants: dict[str, Type]) -> list[tuple[str, str]]:
        """Variants that are copied alike share one."""
        alike: dict[str, list[str]] = {}
        for name, type_ in variants.items():
            expression = self.expression("obj.value", type_, 1)
            alike.setdefault(expression, []).append(f'"{name}"')
        tests = (
            f"== {tags[0]}" if len(tags) == 1 else f"in {{{', '.join(tags)}}}"
            for tags in alike.values()
        )
        return [(f"obj.type {test}", x) for test, x in zip(tests, alike, strict=True)]

    def expression(self, source: str, type_: Type, level: int) -> str:
        """`source` itself for a value that cannot change."""
        key, item = ("k", "v") if level == 1 else (f"k{level}", f"v{level}")
        match type_:
            case Wrapped("optional", inner):
                copy = self.expression(source, inner, level)
                return (
                    copy if copy == source else f"None if {source} is None else {copy}"
                )
            case Wrapped(wrapper, inner):
                each = self.expression(item, inner, level + 1)
                if each == item:
                    return f"[*{source}]" if wrapper == "list" else f"{{**{source}}}"
                if wrapper == "list":
                    return f"[{each} for {item} in {source}]"
                return f"{{{key}: {each} for {key}, {item} in {source}.items()}}"
            case Named(name):
                return f'plan["{self.names.types[name]}"]({source}, plan)'
            case Primitive("json"):
                return f"{self.use('deepcopy', 'copy')}({source})"
        return source
