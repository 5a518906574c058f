"""How each kind of input and output, other than the user's own, stands in a file."""

from typing import NamedTuple

from torch.export.graph_signature import InputKind, OutputKind

import pt2schema as s


class SpecForm(NamedTuple):
    variant: str
    struct: type
    target_field: str | None = None


NAMED_INPUTS = {
    InputKind.PARAMETER: SpecForm(
        "parameter", s.InputToParameterSpec, "parameter_name"
    ),
    InputKind.BUFFER: SpecForm("buffer", s.InputToBufferSpec, "buffer_name"),
    InputKind.CONSTANT_TENSOR: SpecForm(
        "tensor_constant", s.InputToTensorConstantSpec, "tensor_constant_name"
    ),
    InputKind.CUSTOM_OBJ: SpecForm(
        "custom_obj", s.InputToCustomObjSpec, "custom_obj_name"
    ),
    InputKind.TOKEN: SpecForm("token", s.InputTokenSpec),
}
NAMED_OUTPUTS = {
    OutputKind.LOSS_OUTPUT: SpecForm("loss_output", s.LossOutputSpec),
    OutputKind.BUFFER_MUTATION: SpecForm(
        "buffer_mutation", s.BufferMutationSpec, "buffer_name"
    ),
    OutputKind.PARAMETER_MUTATION: SpecForm(
        "parameter_mutation", s.ParameterMutationSpec, "parameter_name"
    ),
    OutputKind.USER_INPUT_MUTATION: SpecForm(
        "user_input_mutation", s.UserInputMutationSpec, "user_input_name"
    ),
    OutputKind.GRADIENT_TO_PARAMETER: SpecForm(
        "gradient_to_parameter", s.GradientToParameterSpec, "parameter_name"
    ),
    OutputKind.GRADIENT_TO_USER_INPUT: SpecForm(
        "gradient_to_user_input", s.GradientToUserInputSpec, "user_input_name"
    ),
    OutputKind.TOKEN: SpecForm("token", s.OutputTokenSpec),
}
