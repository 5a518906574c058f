"""A live program as an archive."""

import warnings
from collections.abc import Mapping

import torch
from torch.export import ExportedProgram

import pt2schema as s
from pt2kit import migrate
from pt2kit.archive import Archive
from pt2kit.errors import FormatWarning
from pt2kit.ir.guards.prover import unproved_guards
from pt2kit.ir.operators import DELEGATE_CALL
from pt2kit.messages import listed
from pt2kit.torch import compat
from pt2kit.torch.errors import SerializeError, refusing
from pt2kit.torch.serialize.arguments import ArgumentWriter
from pt2kit.torch.serialize.graph import GraphWriter
from pt2kit.torch.serialize.metadata import module_metadata
from pt2kit.torch.serialize.signature import SignatureWriter
from pt2kit.torch.serialize.values import range_constraints
from pt2kit.torch.serialize.weights import WeightWriter, sample_inputs_payload
from pt2kit.torch.targets import target_name


def build_archive(
    exported: ExportedProgram,
    name: str,
    release: str | migrate.Release | None,
    opset_version: Mapping[str, int] | None,
    pickle_protocol: int,
) -> Archive:
    lowered = _is_executorch(exported)
    own = compat.installed_release("executorch" if lowered else "torch")
    target = own if release is None else migrate.parse_release(release)

    def original(program: ExportedProgram) -> Archive:
        inner = target if target.family == "executorch" else own
        return build_archive(program, "model", inner, None, pickle_protocol)

    # ExecuTorch's later passes leave programs that their own verifier rejects.
    if not lowered:
        with refusing(SerializeError, "the program fails its verifier"):
            exported.validate()  # type: ignore[no-untyped-call]
    writer = GraphWriter(original)
    archive = Archive(target)
    program = _program(exported, writer, opset_version or {})
    if lowered and target.family == "executorch":
        _drop_guards(program)
    archive.set_program(program, name)
    tables = exported.state_dict, {**exported.constants, **writer.inline_objects}
    state, constants = map(WeightWriter(pickle_protocol).write, tables)
    archive._set_tables(state, constants, name)
    with refusing(SerializeError, "cannot save the sample inputs"):
        payload = sample_inputs_payload(exported.example_inputs, pickle_protocol)
    archive.set_sample_inputs(payload)
    return archive


def _program(
    exported: ExportedProgram, writer: GraphWriter, opset_version: Mapping[str, int]
) -> s.ExportedProgram:
    graph = writer.graph(exported.graph_module)
    signatures = SignatureWriter(ArgumentWriter(writer.inline_objects, writer.graph))
    with (
        refusing(SerializeError, "cannot save the signature"),
        compat.modules_as_containers(exported.example_inputs),
    ):
        module = s.GraphModule(
            graph=graph,
            signature=signatures.signature(exported.graph_signature),
            module_call_graph=signatures.call_graph(exported.module_call_graph),
            metadata=module_metadata(exported.graph_module.meta),
            treespec_namedtuple_fields=signatures.named_tuples,
        )
    major, minor = s.SCHEMA_VERSION
    return s.ExportedProgram(
        graph_module=module,
        opset_version={"aten": compat.aten_opset_version(), **opset_version},
        range_constraints=range_constraints(exported.range_constraints),
        schema_version=s.SchemaVersion(major=major, minor=minor),
        verifiers=[verifier.dialect for verifier in exported.verifiers],
        torch_version=str(torch.__version__),
        guards_code=compat.guards_code(exported),
    )


def _drop_guards(program: s.ExportedProgram) -> None:
    """ExecuTorch has no guard code, in its files or on a device."""
    if lost := unproved_guards(program):
        message = f"ExecuTorch's format cannot hold the guards {listed(lost)}"
        warnings.warn(message, FormatWarning, stacklevel=4)
    program.guards_code = []


def _is_executorch(exported: ExportedProgram) -> bool:
    """Whether the program holds anything that only ExecuTorch can load."""
    if any(v.__module__.startswith("executorch.") for v in exported.verifiers):
        return True
    targets = {
        node.target
        for module in exported.graph_module.modules()
        if isinstance(module, torch.fx.GraphModule)
        for node in module.graph.nodes
        if node.op == "call_function"
    }
    prefixes = ("executorch.", "memory.", DELEGATE_CALL)
    return any(target_name(target).startswith(prefixes) for target in targets)
