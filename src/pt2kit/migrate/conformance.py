"""The additive steps down: a tree is held against the target's frozen schema.

A field that the target lacks is dropped if it has its default, or is listed here as
metadata. Anything else that the target lacks is refused by name.
"""

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pt2schema
from pt2kit.errors import FormatError
from pt2kit.ir.operators import DELEGATE_CALL
from pt2kit.migrate.history import first_release, newest_field, schema_of
from pt2kit.migrate.json_program import Json, place_of, value_name
from pt2kit.migrate.releases import Feature
from pt2kit.migrate.report import Report

Type = tuple[Any, ...]

# Fields that cannot change a result, and how a note names them.
_METADATA = {
    ("ExportedProgram", "torch_version"): "the version of torch that wrote the program",
    ("GraphModule", "metadata"): "the module's custom metadata",
    ("GraphModule", "treespec_namedtuple_fields"): "the field names of named tuples",
    ("ModuleCallSignature", "forward_arg_names"): "the names of forward's arguments",
    ("NamedArgument", "kind"): "whether each argument was positional or a keyword",
    ("Node", "name"): "node names (values keep theirs)",
}
_FEATURES = {
    "Argument.as_sym_float": "a symbolic float",
    "Argument.as_sym_floats": "a list of symbolic floats",
    "Argument.as_complex": "a complex scalar",
    "Argument.as_optional_tensor": "an optional tensor",
    "Argument.as_int_lists": "a list of lists of ints",
    "Argument.as_float_lists": "a list of lists of floats",
    "Argument.as_nested_tensors": "a list of lists of tensors",
    "Argument.as_string_to_argument": "a dict argument",
    "Graph.sym_float_values": "a symbolic float",
    "InputSpec.token": "an effect token",
    "LoweredBackendModule.scratch_specs": "a delegate with scratch memory",
    "LoweredBackendModule.share_handle_across_calls": "a delegate with a shared handle",
    "OutputSpec.token": "an effect token",
    "OutputSpec.parameter_mutation": "the mutation of a parameter",
}
_NON_FINITE = {
    "Infinity": Feature.QUOTED_INFINITY,
    "-Infinity": Feature.QUOTED_INFINITY,
    "NaN": Feature.QUOTED_NAN,
}
_PLAIN = {"int", "bool", "str", "bytes", "unit"}
_parsed = functools.cache(json.loads)


def conform(tree: Json, report: Report, root: str = "ExportedProgram") -> Json:
    """The program with just the fields of the target, spelled as the target does."""
    conformed: Json = _Conformance(report).named(tree, root)
    return conformed


class _Conformance:
    def __init__(self, report: Report) -> None:
        self.report, self.target = report, report.target
        self.schema = schema_of(report.target)
        self.writes_nulls = self.target.has(Feature.NULL_FIELDS)
        self.bare_floats = {
            text: float(text)
            for text, quoting in _NON_FINITE.items()
            if not self.target.has(quoting)
        }
        self.places: list[tuple[str, Any]] = []
        self.tensor_metas: dict[str, Json] = {}

    def value(self, value: Any, kind: Type) -> Any:
        form = kind[0]
        if form in _PLAIN or value is None:
            return value
        if form == "ref":
            return self.named(value, kind[1])
        if form == "optional":
            return self.value(value, kind[1])
        if form == "list":
            return [self.value(item, kind[1]) for item in value]
        if form == "dict" and kind[1][0] in _PLAIN:
            return value
        if form == "dict":
            return {key: self.entry(key, item, kind[1]) for key, item in value.items()}
        return self.bare_floats.get(value, value)

    def entry(self, key: str, value: Any, kind: Type) -> Any:
        with self.inside("value", key):
            return self.value(value, kind)

    def named(self, value: Any, name: str) -> Any:
        if self.schema[name].kind == "enum":
            return self.member(value, name)
        if name == "SchemaVersion":
            return dict(zip(value, self.target.schema_version, strict=True))
        if name == "TensorMeta":
            return self.tensor_meta(value)
        if name not in ("Node", "InputSpec", "OutputSpec"):
            return self.fields(value, name)
        with self.inside(name, value):
            conformed = self.fields(value, name)
            if value.get("target") == DELEGATE_CALL:
                self.delegate(conformed["inputs"][0]["arg"])
            return conformed

    def tensor_meta(self, value: Json) -> Json:
        """A program repeats a few dozen of these thousands of times."""
        key = repr(value)
        if (
            key not in self.tensor_metas or self.report.has_refusals
        ):  # which count places
            self.tensor_metas[key] = self.fields(value, "TensorMeta")
        return self.tensor_metas[key]

    def fields(self, value: Json, name: str) -> Json:
        known = self.schema[name].fields
        kept = {
            key: self.value(value[key], field.type)
            for key, field in known.items()
            if key in value
            and (value[key] is not None or self.writes_nulls or field.default != "null")
        }
        if len(kept) < len(value):
            for key in value:
                if key not in known:
                    self.lacking(name, key, value[key])
        return kept

    def lacking(self, name: str, key: str, value: Any) -> None:
        field = newest_field(name, key)
        if field and field.default and value in (_parsed(field.default), []):
            return
        if (name, key) in _METADATA:
            self.report.note(f"dropped {_METADATA[name, key]}")
        else:
            feature = _FEATURES.get(f"{name}.{key}", f"{name}.{key}")
            first = first_release(name, lambda found: key in found.fields)
            self.report.too_new(self.place, feature, first)

    def member(self, number: int, name: str) -> int:
        if number not in self.schema[name].members.values():
            member = getattr(pt2schema, name)(number).name
            first = first_release(name, lambda found: member in found.members)
            noun = "dtype" if name == "ScalarType" else name
            self.report.too_new(self.place, f"the {noun} {member.lower()}", first)
        return number

    def delegate(self, argument: Json) -> None:
        """A lowered module is JSON inside a string, with a whole program in it."""
        if "LoweredBackendModule" not in self.schema:
            return
        try:
            module = pt2schema.parse(argument["as_string"])
            stated = module["original_module"]["schema_version"]
            if (stated["major"], stated["minor"]) != self.target.schema_version:
                module = self.named(module, "LoweredBackendModule")
                argument["as_string"] = json.dumps(module)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise FormatError(f"{self.place}: the delegate is damaged") from None

    @contextmanager
    def inside(self, kind: str, part: Any) -> Iterator[None]:
        self.places.append((kind, part))
        yield
        self.places.pop()

    @property
    def place(self) -> str:
        match self.places:
            case [*_, ("Node", node)]:
                return place_of(node)
            case [*_, ("value", name)]:
                return f"value {name!r}"
            case [*_, (kind, spec)]:
                name = value_name({"": next(iter(spec.values())).get("arg")})
                side = kind.removesuffix("Spec").lower()
                return f"{side} {name!r}" if name else f"an {side}"
        return "the program"
