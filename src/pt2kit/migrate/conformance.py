"""The additive steps down: a tree is held against the target's frozen schema.

A field that the target lacks is dropped if it has its default, or is declared to be
metadata. Anything else that the target lacks is refused by name.
"""

import functools
import json
from collections.abc import Callable
from typing import Any

import pt2schema
from pt2kit.errors import FormatError
from pt2kit.ir.additions import ADDITIONS, METADATA
from pt2kit.ir.operators import DELEGATE_CALL
from pt2kit.migrate.history import first_release, history_of, schema_of, tables_of
from pt2kit.migrate.json_program import Json, place_of, value_name
from pt2kit.migrate.releases import EXECUTORCH_RELEASES, Feature
from pt2kit.migrate.report import Report
from pt2schema._errors import Path
from pt2schema._table_format import Shape
from pt2schema._validator import Check, Validator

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
_PLANS = history_of("torch").PLANS.values()
_CURRENT_NAMES = {old: new for plan in _PLANS for old, new in plan.types.items()}
_DELEGATE = "ref", "LoweredBackendModule"


def conform(tree: Json, report: Report, root: str = "ExportedProgram") -> Json:
    """The program with just the fields of the target, spelled as the target does."""
    conformed: Json = _Conformance(report).check(tree, ("ref", root))
    return conformed


@functools.cache
def _unset_values(type_name: str, name: str) -> tuple[Any, ...]:
    """Of a field as the current schema has it, or else the newest ExecuTorch."""
    owner = schema_of(None).get(type_name)
    owner = owner or schema_of(EXECUTORCH_RELEASES[-1]).get(type_name)
    if not owner or name not in owner.fields or not owner.fields[name].default:
        return ()
    default = json.loads(str(owner.fields[name].default))
    # For the fields that we know, an empty list says no more than null.
    is_known = f"{type_name}.{name}" not in map(str, ADDITIONS)
    return (default, []) if is_known else (default,)


class _Conformance(Validator):
    unknown_keys_first = False

    def __init__(self, report: Report) -> None:
        super().__init__(tables_of(report.target))
        self.findings, self.target = report, report.target
        self.bare_floats = {
            text: float(text)
            for text, quoting in _NON_FINITE.items()
            if not self.target.has(quoting)
        }
        self.places: list[tuple[Path, str, Json]] = []
        self.tensor_metas: dict[str, Json] = {}
        self.delegates = 0  # how many of them enclose the value at hand
        self.checks["float"] = self.number
        if not self.target.has(Feature.STRICT_INTS):
            self.checks["int"] = self.any_value
        if not self.target.has(Feature.NULL_FIELDS):
            for owner, (_, rows, *_) in self.tables.items():
                if optional := [row[0] for row in rows if row[3] == "null"]:
                    self.wrap(owner[1], functools.partial(self.without_nulls, optional))
        self.wrap("SchemaVersion", self.version)
        self.wrap("TensorMeta", self.tensor_meta)
        for name in ("Node", "InputSpec", "OutputSpec"):
            self.wrap(name, self.named_place)

    def wrap(self, type_name: str, wrapper: Callable[..., Json]) -> None:
        """`wrapper` takes the type's check so far, and then that check's arguments."""
        key = "ref", type_name
        self.checks[key] = functools.partial(wrapper, self.checks[key])

    def report(self, path: Path, expected: str, found: str) -> None:
        if self.delegates:  # whose JSON nothing has checked before
            super().report(path, expected, found)
        reason = f"where {self.target.title} expects {expected}"
        self.findings.refuse(self.place(path), found, reason)

    def unknown_key(self, tree: Any, name: str, owner: Shape, path: Path) -> None:
        type_name = _CURRENT_NAMES.get(owner[1], owner[1])
        field = f"{type_name}.{name}"
        if tree[name] in _unset_values(type_name, name):
            return
        if field in METADATA:
            self.findings.note(f"dropped {METADATA[field]}")
        else:
            first = first_release(type_name, lambda found: name in found.fields)
            self.findings.too_new(self.place(path), _FEATURES.get(field, field), first)

    def unknown_number(self, number: int, enum: Shape, path: Path) -> None:
        current = getattr(pt2schema, enum[1])
        if number not in list(current):
            return  # a newer file's, which the caller has chosen to carry
        member = current(number).name
        first = first_release(enum[1], lambda found: member in found.members)
        noun = "dtype" if enum[1] == "ScalarType" else enum[1]
        self.findings.too_new(self.place(path), f"the {noun} {member.lower()}", first)

    def number(self, value: Any, *_: Any) -> Any:
        return self.bare_floats.get(value, value)

    def any_value(self, value: Any, *_: Any) -> Any:
        return value

    def without_nulls(self, names: list[str], check: Check, *arguments: Any) -> Json:
        conformed: Json = check(*arguments)
        for name in names:
            if conformed.get(name, ...) is None:
                del conformed[name]
        return conformed

    def version(self, check: Check, *arguments: Any) -> Json:
        conformed: Json = check(*arguments)
        conformed["major"], conformed["minor"] = self.target.schema_version
        return conformed

    def tensor_meta(self, check: Check, value: Json, *rest: Any) -> Json:
        """A program repeats a few dozen of these thousands of times."""
        key = repr(value)
        # Refusals count their places.
        if key not in self.tensor_metas or self.findings.has_refusals:
            self.tensor_metas[key] = check(value, *rest)
        return self.tensor_metas[key]

    def named_place(
        self, check: Check, value: Json, owner: Shape, path: Path, depth: int
    ) -> Json:
        self.places.append((path, owner[1], value))
        conformed: Json = check(value, owner, path, depth)
        if value.get("target") == DELEGATE_CALL and _DELEGATE in self.tables:
            self.delegate(conformed["inputs"][0]["arg"], path)
        self.places.pop()
        return conformed

    def delegate(self, argument: Json, path: Path) -> None:
        """A lowered module is JSON inside a string, with a whole program in it."""
        self.delegates += 1
        try:
            module = pt2schema.parse(argument["as_string"])
            stated = module["original_module"]["schema_version"]
            if (stated["major"], stated["minor"]) != self.target.schema_version:
                argument["as_string"] = json.dumps(self.check(module, _DELEGATE, path))
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise FormatError(f"{self.place(path)}: the delegate is damaged") from None
        self.delegates -= 1

    def place(self, path: Path) -> str:
        """The innermost node, input, output or dict entry that holds `path`."""
        start, kind, part = self.places[-1] if self.places else (None, "", {})
        while path and path is not start:
            path, step, is_field = path
            if isinstance(step, str) and not is_field:
                return f"value {step!r}"
        if kind in ("", "Node"):
            return place_of(part) if kind else "the program"
        name = value_name({"": next(iter(part.values())).get("arg")})
        side = kind.removesuffix("Spec").lower()
        return f"{side} {name!r}" if name else f"an {side}"
