"""A program's inputs and outputs, with the many kinds of spec read one way."""

from dataclasses import dataclass
from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import value_names

_TARGET_FIELDS = {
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


def program_outputs(program: s.ExportedProgram) -> list[Port]:
    return [_port(spec) for spec in program.graph_module.signature.output_specs]


def _port(spec: s.InputSpec | s.OutputSpec) -> Port:
    body: Any = spec.value
    if spec.type == "constant_input":
        literal = s.Argument(**{body.value.type: body.value.value})
        return Port(spec.type, body.name or None, None, literal)
    argument = body.arg
    if isinstance(argument, s.CustomObjArgument):
        argument = s.Argument(as_custom_obj=argument)
    elif not isinstance(argument, s.Argument):
        argument = s.Argument(as_tensor=s.TensorArgument(name=argument.name))
    field = _TARGET_FIELDS.get(spec.type)
    name = next(iter(value_names(argument)), None)
    return Port(spec.type, name, getattr(body, field) if field else None, argument)
