"""The expressions of `_copiers.py`."""

from dataclasses import dataclass

from pt2gen.emit.python.codec_module import CodecModule
from pt2gen.emit.python.literals import tuple_text
from pt2gen.emit.python.names import Names, extra_name
from pt2gen.model import (
    Definition,
    Field,
    Fixed,
    Kind,
    Named,
    Primitive,
    Schema,
    Type,
    Wrapped,
)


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
        fields = dict(
            zip(self.names.parts(definition.name), definition.fields, strict=False)
        )
        if definition.kind == "union":
            assignments = self.branches({x: fields[x].type for x in fields})
        else:
            assignments = [(x, self.field(f"obj.{x}", fields[x])) for x in fields]
        if definition.extra:
            name, entries = extra_name(definition), Wrapped("dict", definition.extra)
            assignments.append((name, self.expression(f"obj.{name}", entries, 1)))
        return Copier(self.names.types[definition.name], definition.kind, assignments)

    def field(self, source: str, field: Field) -> str:
        copy = self.expression(source, field.type, 1)
        if copy == source or not field.may_be_absent:
            return copy
        return f"ABSENT if {source} is {self.use('ABSENT', '._base')} else {copy}"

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
        key, item = self.variables(level)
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
            case Fixed(types):
                items = [f"{source}[{i}]" for i in range(len(types))]
                copies = list(map(self.expression, items, types, [level] * len(types)))
                return source if copies == items else tuple_text(copies)
            case Named(name):
                return f'plan["{self.names.types[name]}"]({source}, plan)'
            case Primitive("json"):
                return f"{self.use('deepcopy', 'copy')}({source})"
        return source
