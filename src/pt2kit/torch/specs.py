"""Each kind of input and output, other than the user's own: its variant and struct."""

from torch.export.graph_signature import InputKind, OutputKind

import pt2schema as s

NAMED_INPUTS: dict[InputKind, tuple[str, type]] = {
    InputKind.PARAMETER: ("parameter", s.InputToParameterSpec),
    InputKind.BUFFER: ("buffer", s.InputToBufferSpec),
    InputKind.CONSTANT_TENSOR: ("tensor_constant", s.InputToTensorConstantSpec),
    InputKind.CUSTOM_OBJ: ("custom_obj", s.InputToCustomObjSpec),
    InputKind.TOKEN: ("token", s.InputTokenSpec),
}
NAMED_OUTPUTS: dict[OutputKind, tuple[str, type]] = {
    OutputKind.LOSS_OUTPUT: ("loss_output", s.LossOutputSpec),
    OutputKind.BUFFER_MUTATION: ("buffer_mutation", s.BufferMutationSpec),
    OutputKind.PARAMETER_MUTATION: ("parameter_mutation", s.ParameterMutationSpec),
    OutputKind.USER_INPUT_MUTATION: ("user_input_mutation", s.UserInputMutationSpec),
    OutputKind.GRADIENT_TO_PARAMETER: (
        "gradient_to_parameter",
        s.GradientToParameterSpec,
    ),
    OutputKind.GRADIENT_TO_USER_INPUT: (
        "gradient_to_user_input",
        s.GradientToUserInputSpec,
    ),
    OutputKind.TOKEN: ("token", s.OutputTokenSpec),
}
