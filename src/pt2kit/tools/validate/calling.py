"""The signature and the call specs agree with the graph."""

import json
import keyword
from collections.abc import Iterator, Sequence

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.arguments import argument_refs, python_value
from pt2kit.ir.formatting import format_argument
from pt2kit.ir.signature import USER_KINDS, Port, program_inputs, program_outputs
from pt2kit.messages import listed, quoted, resembles
from pt2kit.on_demand import regex
from pt2kit.syntax.treespec import (
    TreeSpec,
    imported_modules,
    leaf_paths,
    parse_treespec,
)
from pt2kit.tools.validate.findings import Finding
from pt2kit.tools.validate.values import check_name

INPUT_SPECS = "$.graph_module.signature.input_specs"
_OUTPUT_SPECS = "$.graph_module.signature.output_specs"
_ENDS_A_STRING = regex(r"""["'\\\n\r]""")
# Python's own containers that torch registers, and whether their context is JSON.
_CONTAINERS = {
    **dict.fromkeys(("builtins.tuple", "builtins.list", "builtins.dict"), True),
    **dict.fromkeys(("collections.OrderedDict", "collections.deque"), True),
    **dict.fromkeys(("collections.defaultdict", "collections.namedtuple"), False),
}
_CHANGED_KIND = {
    "buffer_mutation": "buffer",
    "parameter_mutation": "parameter",
    "gradient_to_parameter": "parameter",
    "gradient_to_user_input": "user_input",
    "user_input_mutation": "user_input",
}


def check_calling(program: s.ExportedProgram) -> Iterator[Finding]:
    yield from (found := list(_check_signature(program)))
    if all(finding.code == "treespec-import" for finding in found):
        for rest, message in _forward_faults(program.graph_module.module_call_graph):
            path = f"$.graph_module.module_call_graph{rest}"
            yield Finding("bad-forward", path, message)


def _check_signature(program: s.ExportedProgram) -> Iterator[Finding]:
    module = program.graph_module
    inputs, outputs = program_inputs(program), program_outputs(program)
    yield from _check_ports(inputs, module.graph.inputs, INPUT_SPECS)
    yield from _check_ports(outputs, module.graph.outputs, _OUTPUT_SPECS)
    yield from _check_targets(inputs, outputs)
    for index, port in enumerate(inputs):
        for text in (port.target, python_value(port.argument)):
            yield from _check_quotable(text, f"{INPUT_SPECS}[{index}]")
    taken = sum(port.kind in USER_KINDS for port in inputs)
    given = sum(port.kind in ("user_output", "loss_output") for port in outputs)
    for index, entry in enumerate(module.module_call_graph):
        if (call := entry.signature) is None:
            continue
        path = f"$.graph_module.module_call_graph[{index}].signature"
        # Only the root's lists are left empty, for the graph's signature to fill.
        counts = (len(call.inputs), len(call.outputs)) if entry.fqn else (taken, given)
        yield from _check_treespec(call.in_spec, counts[0], f"{path}.in_spec")
        yield from _check_treespec(call.out_spec, counts[1], f"{path}.out_spec")
        for position, name in enumerate(call.forward_arg_names or ()):
            yield from check_name(name, f"{path}.forward_arg_names[{position}]")


def _forward_faults(entries: list[s.ModuleCallEntry]) -> Iterator[tuple[str, str]]:
    """torch writes `forward` from the first entry."""
    if not entries or entries[0].fqn or not (call := entries[0].signature):
        yield "", "the first entry is not the root module with its signature"
        return
    try:
        spec = parse_treespec(call.in_spec)
    except FormatError:
        return
    kinds = [part.type for part in (spec, *spec.children)]
    if kinds != ["builtins.tuple", "builtins.tuple", "builtins.dict"]:
        yield "[0].signature.in_spec", "it is not a pair of args and kwargs"
    elif names := call.forward_arg_names:
        count, keywords = len(spec.children[0].children), spec.children[1].keys or []
        is_distinct = len(set(names) - {"self", *keyword.kwlist}) == len(names)
        fit = len(names) == count + len(keywords) and set(names[count:]) == set(
            map(str, keywords)
        )
        if not (is_distinct and fit):
            yield "[0].signature.forward_arg_names", (
                f"{listed(names)} cannot name {count} arguments and the keywords "
                f"[{listed(list(map(str, keywords)))}]"
            )


def _check_ports(
    ports: Sequence[Port], arguments: Sequence[s.Argument], path: str
) -> Iterator[Finding]:
    if len(ports) != len(arguments):
        message = f"the signature has {len(ports)}, and the graph {len(arguments)}"
        yield Finding("signature-mismatch", path, message)
        return
    for index, (port, argument) in enumerate(zip(ports, arguments, strict=True)):
        if port.kind == "constant_input" and port.name:
            yield from check_name(port.name, f"{path}[{index}]")
        if not _agree(port.argument, argument):
            ours, theirs = map(format_argument, (port.argument, argument))
            message = f"the signature has {quoted(ours)}, the graph {quoted(theirs)}"
            yield Finding("signature-mismatch", f"{path}[{index}]", message)


def _agree(declared: s.Argument, actual: s.Argument) -> bool:
    if declared.type == "as_tensor" and declared == actual:
        return True
    if argument_refs(declared) or argument_refs(actual):
        return argument_refs(declared) == argument_refs(actual)
    ours, theirs = python_value(declared), python_value(actual)
    return bool(ours == theirs) or repr(ours) == repr(theirs)  # True is 1; NaN is NaN


def _check_targets(
    inputs: Sequence[Port], outputs: Sequence[Port]
) -> Iterator[Finding]:
    known = {(port.kind, port.target or port.name) for port in inputs}
    for index, port in enumerate(outputs):
        kind = _CHANGED_KIND.get(port.kind)
        if kind and (kind, port.target) not in known:
            message = f"{port.kind} of {quoted(port.target or '')}, which is no {kind}"
            yield Finding("signature-mismatch", f"{_OUTPUT_SPECS}[{index}]", message)


def _check_quotable(text: object, path: str) -> Iterator[Finding]:
    if isinstance(text, str) and _ENDS_A_STRING.search(text):
        message = f"torch pastes {quoted(text)} between quotes in code, unescaped"
        yield Finding("text-in-code", path, message)


def _check_treespec(text: str, leaves: int, path: str) -> Iterator[Finding]:
    try:
        spec = parse_treespec(text)
    except FormatError as error:
        yield Finding("bad-treespec", path, str(error))
        return
    if spec.num_leaves != leaves:
        message = f"the tree spec has {spec.num_leaves} leaves for {leaves} values"
        yield Finding("signature-mismatch", path, message)
    for kind in dict.fromkeys(_unloadable_containers(spec)):
        yield Finding("unloadable", path, f"torch cannot read this {quoted(kind)}")
    if path.endswith("in_spec"):
        for step in dict.fromkeys(step for way in leaf_paths(spec) for step in way):
            yield from _check_quotable(step, path)
    for module in imported_modules(spec):
        message = f"torch imports the module {quoted(module)} to load this"
        yield Finding("treespec-import", path, message)


def _unloadable_containers(spec: TreeSpec) -> Iterator[str]:
    kind = spec.type or ""
    if kind and kind not in _CONTAINERS and resembles(kind, _CONTAINERS, 0.9):
        yield kind  # any other may be a library's
    elif _CONTAINERS.get(kind):
        try:
            json.loads(spec.context)
        except (TypeError, ValueError, RecursionError):
            yield kind
    for child in spec.children:
        yield from _unloadable_containers(child)
