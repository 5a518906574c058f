"""What the graph says of the tensors that the archive stores."""

import pt2schema as s
from pt2kit.graph.signature import STORED_KINDS, program_inputs


def stored_metadata(program: s.ExportedProgram) -> dict[str, s.TensorMeta]:
    """The metadata of each parameter, buffer and tensor constant, by qualified name."""
    tensors = program.graph_module.graph.tensor_values
    return {
        port.target: tensors[port.name]
        for port in program_inputs(program)
        if port.kind in STORED_KINDS and port.target and port.name in tensors
    }
