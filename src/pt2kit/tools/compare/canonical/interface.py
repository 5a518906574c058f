"""Keep the signature, the module calls and the guards in step with a renamed graph."""

import dataclasses
import re
from collections.abc import Mapping

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.signature import input_rank
from pt2kit.syntax.guards import Input, format_guard, parse_plain_guard
from pt2kit.syntax.treespec import Step, parse_treespec
from pt2kit.tools.compare.normal.dataflow import Dataflow
from pt2kit.tools.compare.normal.guards import rewritten

_NUMBERED_NAME = re.compile(r"(.+)_([0-9]{1,9})")


def ordered_ports(flow: Dataflow) -> tuple[list[int], list[int]]:
    """The vertices of the inputs and outputs. Those that a caller sees keep their order."""

    def input_key(index: int) -> tuple[int, str]:
        vertex = flow.vertices[index]
        kind = vertex.port.kind if vertex.port else ""
        return input_rank(kind), vertex.target

    inputs = sorted(flow.inputs, key=input_key)
    places = {index: place for place, index in enumerate(inputs)}
    free = flow.free_mutations()
    by_target = sorted(free, key=lambda i: places[flow.vertices[i].operands[-1][0]])
    moves = dict(zip(free, by_target, strict=True))
    return inputs, [moves.get(index, index) for index in flow.outputs]


def finish_interface(program: s.ExportedProgram, names: Mapping[str, str]) -> None:
    """In a renamed copy, bring along the names that stand as plain text."""
    module = program.graph_module
    for place, spec in enumerate(module.signature.input_specs):
        if spec.type == "constant_input":
            spec.constant_input.name = f"_c{place}"
    changes_input = s.UserInputMutationSpec, s.GradientToUserInputSpec
    for output in s.walk(module.signature, changes_input, skip=s.Graph):
        output.user_input_name = names.get(
            output.user_input_name, output.user_input_name
        )
    program.guards_code.sort()
    for entry in module.module_call_graph:
        if not entry.fqn and entry.signature and entry.signature.forward_arg_names:
            program.guards_code = _number_parameters(
                entry.signature, program.guards_code
            )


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

        texts = [format_guard(rewritten(parse_plain_guard(g), renamed)) for g in guards]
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
