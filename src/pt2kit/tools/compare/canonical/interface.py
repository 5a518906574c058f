"""Keep the signature, the module calls and the guards in step with a renamed graph."""

import copy
import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import rename_values
from pt2kit.syntax.guards import Input, format_guard, parse_guard
from pt2kit.syntax.treespec import Step, parse_treespec
from pt2kit.tools.compare.normal.dataflow import Flow
from pt2kit.tools.compare.normal.guards import rewritten

_Spec = TypeVar("_Spec", s.InputSpec, s.OutputSpec)

_NUMBERED_NAME = re.compile(r"(.+)_([0-9]{1,9})")
_INPUT_RANKS = {
    kind: rank
    for rank, kind in enumerate(
        ["token", "parameter", "buffer", "tensor_constant", "custom_obj"]
    )
}


def ordered_ports(flow: Flow) -> tuple[list[int], list[int]]:
    """The steps of the inputs and outputs. Those that a caller sees keep their order."""

    def input_key(index: int) -> tuple[int, str]:
        step = flow.steps[index]
        kind = step.port.kind if step.port else ""
        return _INPUT_RANKS.get(kind, len(_INPUT_RANKS)), step.target

    inputs = sorted(flow.inputs, key=input_key)
    places = {index: place for place, index in enumerate(inputs)}
    free = flow.free_mutations()
    by_target = sorted(free, key=lambda i: places[flow.steps[i].operands[-1][0]])
    moves = dict(zip(free, by_target, strict=True))
    return inputs, [moves.get(index, index) for index in flow.outputs]


def renamed_signature(
    signature: s.GraphSignature,
    flow: Flow,
    inputs: Sequence[int],
    outputs: Sequence[int],
    names: Mapping[str, str],
) -> s.GraphSignature:
    returned = (signature.output_specs[i - flow.outputs.start] for i in outputs)
    return s.GraphSignature(
        input_specs=[
            _renamed_spec(signature.input_specs[index], names, place)
            for place, index in enumerate(inputs)
        ],
        output_specs=[_renamed_spec(spec, names, 0) for spec in returned],
    )


def _renamed_spec(spec: _Spec, names: Mapping[str, str], place: int) -> _Spec:
    body: Any = dataclasses.replace(spec.value)
    if spec.type == "constant_input":
        body.name, body.value = f"_c{place}", copy.copy(body.value)
    elif isinstance(body.arg, s.Argument):
        body.arg = copy.deepcopy(rename_values(body.arg, names))
    else:
        name = names.get(body.arg.name, body.arg.name)
        body.arg = dataclasses.replace(body.arg, name=name)
    if hasattr(body, "user_input_name"):
        body.user_input_name = names[body.user_input_name]
    return type(spec)(**{spec.type: body})


def calling_convention(
    program: s.ExportedProgram, names: Mapping[str, str]
) -> tuple[list[s.ModuleCallEntry], list[str]]:
    """The module calls by qualified name, and the guards."""
    entries = []
    guards = sorted(program.guards_code)
    for entry in sorted(program.graph_module.module_call_graph, key=lambda e: e.fqn):
        signature = copy.deepcopy(entry.signature)
        if signature:
            signature.inputs = [rename_values(a, names) for a in signature.inputs]
            signature.outputs = [rename_values(a, names) for a in signature.outputs]
            if not entry.fqn and signature.forward_arg_names:
                guards = _number_parameters(signature, guards)
        entries.append(s.ModuleCallEntry(fqn=entry.fqn, signature=signature))
    return entries, guards


def _number_parameters(
    signature: s.ModuleCallSignature, guards: list[str]
) -> list[str]:
    """Call the positional parameters `arg_0`, `arg_1`, as torch does when it has no names.

    Guards refer to them, so if one guard cannot be rewritten, all names stay.
    """
    try:
        groups = parse_treespec(signature.in_spec).children
        count = len(groups[0].children) if len(groups) == 2 else 0
        parameters = signature.forward_arg_names or []
        old, keywords = parameters[:count], parameters[count:]
        new = [f"arg_{place}" for place in range(len(old))]
        roots = {(name,): name for name in ("flat_args", *keywords)} | {
            root: fresh
            for name, fresh in zip(old, new, strict=True)
            for root in _spellings(name)
        }

        def renamed(read: Input) -> Input:
            for length in (1, 2):
                if (root := roots.get(read.path[:length])) is not None:
                    return dataclasses.replace(read, path=(root, *read.path[length:]))
            raise Error("the guard reads no parameter")

        texts = [format_guard(rewritten(parse_guard(g), renamed)) for g in guards]
    except Error:
        return guards
    if set(new) & set(keywords):
        return guards
    signature.forward_arg_names = [*new, *keywords]
    return sorted(texts)


def _spellings(name: str) -> list[tuple[Step, ...]]:
    """A guard calls the parameter `args_0`, made of `*args`, `L['args'][0]`."""
    numbered = _NUMBERED_NAME.fullmatch(name)
    return [(name,), (numbered[1], int(numbered[2]))] if numbered else [(name,)]
