"""Describe the public interface as plain data, and say how a later one breaks it."""

import dataclasses
import dis
import enum
import importlib
import inspect

import click

from pt2kit import graph
from tests.paths import FIXTURES

PACKAGES = ["pt2schema", "pt2kit", "pt2kit.archive", "pt2kit.graph", "pt2kit.torch"]
PROTOCOLS = {
    f"__{name}__"
    for name in (
        *("array", "bool", "buffer", "bytes", "call", "contains", "dlpack"),
        *("enter", "exit", "getitem", "iter", "len"),
    )
}
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
BY_KEYWORD = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def describe_name(dotted):
    module, _, name = dotted.rpartition(".")
    return describe(getattr(importlib.import_module(module), name))


def describe(value):
    if inspect.isclass(value):
        return _describe_class(value)
    if inspect.isroutine(value):
        return {"parameters": _parameters(value)}
    return {}


def _parameters(function):
    """Each is [name, kind], and then its default if it has one."""
    return [
        [x.name, x.kind.name, *([] if x.default is x.empty else [repr(x.default)])]
        for x in inspect.signature(function).parameters.values()
    ]


def _describe_class(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("pt2")]
    if issubclass(cls, enum.Enum):
        return {"values": {name: x.value for name, x in cls.__members__.items()}}
    names = {name for base in ours for name in _attribute_names(base)}
    described = {
        "members": {
            name: _describe_member(cls, name)
            for name in sorted(names)
            if name in PROTOCOLS or not name.startswith("_")
        }
    }
    if names & {"__init__", "__new__"}:
        described["parameters"] = _parameters(cls)
    if issubclass(cls, BaseException | tuple):
        described["bases"] = [base.__name__ for base in cls.__mro__[1:-1]]
    return described


def _attribute_names(cls):
    yield from vars(cls)
    yield from inspect.get_annotations(cls)
    if inspect.isfunction(init := vars(cls).get("__init__")):
        steps = dis.get_instructions(init)
        yield from (step.argval for step in steps if step.opname == "STORE_ATTR")


def _describe_member(cls, name):
    member = getattr(cls, name, None)
    if inspect.isfunction(member) or inspect.ismethod(member):
        return describe(member)
    return {"settable": True} if getattr(member, "fset", None) else {}


def summary_fields():
    """The paths of the fields in `inspect`'s result, whose classes have no public name."""
    cases = [
        "executorch-1.4/delegate_xnnpack",
        "torch-2.13/dynamic",
        "torch-2.13/extra_files",
    ]
    summaries = [graph.inspect(FIXTURES / f"{case}.pt2") for case in cases]
    return sorted(set(_field_paths(summaries, "summary")))


def _field_paths(value, path):
    yield path
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _field_paths(getattr(value, field.name), f"{path}.{field.name}")
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _field_paths(item, path)


def describe_commands(command, name):
    """The command and all below it, by the words that call them."""
    context = click.Context(command, **command.context_settings)
    flags, arguments = {}, []
    for parameter in command.get_params(context):
        facts = {"required": parameter.required, "nargs": parameter.nargs}
        if isinstance(parameter, click.Argument):
            arguments.append(facts)
            continue
        facts |= {"is_flag": parameter.is_flag, "multiple": parameter.multiple}
        if isinstance(parameter.default, str | int) and parameter.default:
            facts["default"] = parameter.default
        if isinstance(parameter.type, click.Choice):
            facts["choices"] = sorted(map(str, parameter.type.choices))
        flags |= dict.fromkeys(sorted(parameter.opts + parameter.secondary_opts), facts)
    described = {name: {"flags": flags, "arguments": arguments}}
    if isinstance(command, click.Group):
        for word in command.list_commands(context):
            below = command.get_command(context, word)
            described |= describe_commands(below, f"{name} {word}")
    return described


def breaks(old, new):
    """Each way in which code written against `old` may fail on `new`."""
    if "parameters" in old:
        yield from _parameter_breaks(old["parameters"], new.get("parameters", []))
    if old.get("settable") and not new.get("settable"):
        yield "can no longer be set"
    for base in old.get("bases", ()):
        if base not in new.get("bases", ()):
            yield f"is no longer a {base}"
    for name, value in old.get("values", {}).items():
        if new.get("values", {}).get(name) != value:
            yield f"{name} is no longer {value}"
    for name, member in old.get("members", {}).items():
        if name in new.get("members", {}):
            yield from (f"{name}: {x}" for x in breaks(member, new["members"][name]))
        else:
            yield f"{name} is gone"


def _parameter_breaks(old, new):
    positional = [x for x in new if x[1] in BY_POSITION]
    named = {x[0]: x for x in new if x[1] in BY_KEYWORD}
    matched = []
    for index, (name, kind, *default) in enumerate(old):
        if kind in VARIADIC:
            if kind not in [x[1] for x in new]:
                yield f"*{name} is gone"
            continue
        placed = positional[index] if index < len(positional) else None
        now = named.get(name) if kind in BY_KEYWORD else placed
        matched.append(now)
        if now is None:
            yield f"{name} is gone"
        elif kind in BY_POSITION and now is not placed:
            yield f"{name} has moved"
        elif default and now[2:] != default:
            yield f"the default of {name} is no longer {default[0]}"
    for now in new:
        if now not in matched and now[1] not in VARIADIC and not now[2:]:
            yield f"{now[0]} is new and required"


def command_breaks(old, new):
    before, after = _inputs(old), _inputs(new)
    for name, facts in before.items():
        if name not in after:
            yield f"{name} is gone"
            continue
        now = after[name]
        for key in ("is_flag", "default"):
            if key in facts and now.get(key) != facts[key]:
                yield f"{name}: {key} is no longer {facts[key]}"
        if now["nargs"] not in (facts["nargs"], -1):
            yield f"{name} takes another number of values"
        if facts.get("multiple") and not now["multiple"]:
            yield f"{name} can no longer be repeated"
        for choice in facts.get("choices", ()):
            if choice not in now.get("choices", [choice]):
                yield f"{name} no longer takes {choice}"
    for name, now in after.items():
        if now["required"] and not before.get(name, {}).get("required"):
            yield f"{name} is now required"


def _inputs(command):
    arguments = enumerate(command["arguments"], 1)
    return command["flags"] | {f"argument {n}": facts for n, facts in arguments}
