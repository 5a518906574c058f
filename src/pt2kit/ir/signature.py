"""A program's inputs and outputs, with the many kinds of spec read one way."""

from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import Ref, argument_refs, value_names
from pt2kit.records import dataclass

TARGET_FIELDS = {
    "parameter": "parameter_name",
    "buffer": "buffer_name",
    "tensor_constant": "tensor_constant_name",
    "custom_obj": "custom_obj_name",
    "buffer_mutation": "buffer_name",
    "parameter_mutation": "parameter_name",
    "gradient_to_parameter": "parameter_name",
    "gradient_to_user_input": "user_input_name",
    "user_input_mutation": "user_input_name",
}
STORED_KINDS = ("parameter", "buffer", "tensor_constant", "custom_obj")
USER_KINDS = ("user_input", "constant_input")
USER_OUTPUT_KINDS = ("user_output", "loss_output")
_INPUT_RANKS = {kind: rank for rank, kind in enumerate(["token", *STORED_KINDS])}


@dataclass(frozen=True, slots=True)
class Port:
    """One input or output.

    `kind` is the spec's variant, such as "parameter" or "user_output". `name` is the
    value's in the graph; a literal may have none. `target` is the qualified name of the
    weight, or the input, that it stands for or changes.
    """

    kind: str
    name: str | None
    target: str | None
    argument: s.Argument


def program_inputs(program: s.ExportedProgram) -> list[Port]:
    return [_port(spec) for spec in program.graph_module.signature.input_specs]


def input_rank(kind: str) -> int:
    """torch puts tokens first, then each kind of weight, and then the user's inputs."""
    return _INPUT_RANKS.get(kind, len(_INPUT_RANKS))


def stored_inputs(program: s.ExportedProgram) -> dict[str, tuple[str, Any]]:
    """Each weight's kind and spec, by qualified name. Far cheaper than ports."""
    return {
        getattr(spec.value, TARGET_FIELDS[spec.type]): (spec.type, spec.value)
        for spec in program.graph_module.signature.input_specs
        if spec.type in STORED_KINDS
    }


def program_outputs(program: s.ExportedProgram) -> list[Port]:
    return list(map(_port, output_specs(program)))


def output_specs(program: s.ExportedProgram) -> list[s.OutputSpec]:
    """The spec of each of the graph's outputs."""
    stale = set(map(id, stale_mutations(program)))
    return [
        x for x in program.graph_module.signature.output_specs if id(x) not in stale
    ]


def stale_mutations(program: s.ExportedProgram) -> list[s.OutputSpec]:
    """`to_executorch()` turns mutation outputs into writes, and keeps their specs."""
    module = program.graph_module
    surplus = len(module.signature.output_specs) - len(module.graph.outputs)
    if surplus <= 0 or "EDGE" not in program.verifiers:
        return []
    found = [x for x in module.signature.output_specs if x.type.endswith("_mutation")]
    if len(found) > surplus:
        returned = set(value_names(module.graph.outputs))
        found = [spec for spec in found if _port(spec).name not in returned]
    return found if len(found) == surplus else []


def _port(spec: s.InputSpec | s.OutputSpec) -> Port:
    body: Any = spec.value
    if isinstance(body, s.UnknownVariant):
        return Port("unknown", None, None, _unknown_argument(body))
    if spec.type == "constant_input":
        return Port(spec.type, body.name or None, None, _literal(body.value))
    argument = _as_argument(getattr(body, "arg", body))
    field = TARGET_FIELDS.get(spec.type)
    name = next(iter(value_names(argument)), None)
    return Port(spec.type, name, getattr(body, field) if field else None, argument)


def _unknown_argument(variant: s.UnknownVariant) -> s.Argument:
    argument = s.from_dict(s.Argument, {"": None}, unknown="keep")
    argument.value = variant
    return argument


def _literal(constant: s.ConstantValue) -> s.Argument:
    if constant.type in s.Argument.__variants__:
        return s.Argument(**{constant.type: constant.value})
    return s.Argument(as_string=s.dumps(constant).decode())


def _as_argument(held: Any) -> s.Argument:
    """What a spec holds, as the graph's list of inputs or outputs has it."""
    if isinstance(held, s.Argument):
        return held
    if isinstance(held, s.TensorArgument):
        return s.Argument(as_tensor=held)
    if isinstance(held, s.CustomObjArgument):
        return s.Argument(as_custom_obj=held)
    match argument_refs(held):
        case [Ref(name, "tensor" | "custom_obj")]:
            return s.Argument(as_tensor=s.TensorArgument(name=name))
        case [Ref(name, kind)]:
            return s.from_dict(s.Argument, {f"as_{kind}": {"as_name": name}})
        case []:
            return s.Argument(as_none=True)
        case refs:
            return s.Argument(as_tensors=[s.TensorArgument(name=x.name) for x in refs])
