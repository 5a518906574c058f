"""What torch's loader and verifier refuse in a program that is otherwise whole."""

import json
import keyword
from collections import Counter
from collections.abc import Iterator, Sequence

import pt2schema as s
from pt2kit.ir.arguments import value_names
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.signature import program_inputs, program_outputs
from pt2kit.ir.walking import TOP_GRAPH, Values, key_step
from pt2kit.messages import quoted
from pt2kit.tools.validate.findings import Finding
from pt2kit.tools.validate.values import fault_of

_DIALECTS = {"", "ATEN", "TRAINING", "EDGE", "OLD_EXIR_ATEN", "OLD_EXIR_ATEN_DISABLED"}
_DEVICES = {
    *("cpu", "cuda", "ipu", "xpu", "mkldnn", "opengl", "opencl", "ideep", "hip", "ve"),
    *("fpga", "maia", "xla", "lazy", "vulkan", "mps", "meta", "hpu", "mtia"),
    "privateuseone",
}
_MODULE = "$.graph_module"


def check_loading(
    program: s.ExportedProgram, graphs: Sequence[tuple[str, s.Graph]]
) -> Iterator[Finding]:
    for index, dialect in enumerate(program.verifiers):
        if dialect not in _DIALECTS:
            message = f"torch and ExecuTorch have no verifier {quoted(dialect)}"
            yield Finding("bad-dialect", f"$.verifiers[{index}]", message)
    faults = [*_tensor_faults(graphs), *_metadata_faults(graphs)]
    if "EDGE" not in program.verifiers:  # ExecuTorch's passes leave these out of date
        faults += _signature_faults(program)
    yield from (Finding("unloadable", path, message) for path, message in faults)


def _signature_faults(program: s.ExportedProgram) -> Iterator[tuple[str, str]]:
    module = program.graph_module
    if module.graph.is_single_tensor_return and len(module.graph.outputs) == 1:
        yield f"{TOP_GRAPH}.is_single_tensor_return", "the top graph must return a tuple"
    yield from _repeated_inputs(program)
    for index, port in enumerate(program_inputs(program)):
        if fault := weight_name_fault(port.target or ""):
            yield f"{_MODULE}.signature.input_specs[{index}]", fault
    for index, output in enumerate(module.graph.outputs):
        if output.type == "as_sym_bool":
            yield f"{TOP_GRAPH}.outputs[{index}]", "torch loads no program that returns a symbolic bool"
    kinds = [port.kind for port in program_outputs(program)]
    ranks = [0 if x == "token" else 1 if x.endswith("_mutation") else 2 for x in kinds]
    if ranks != sorted(ranks):
        yield f"{_MODULE}.signature.output_specs", "tokens and then mutations must come first"
    calls = [x.signature for x in module.module_call_graph]
    named = [value_names([*x.inputs, *x.outputs]) if x else [] for x in calls]
    if any(named):
        known = {*Values(module.graph), *(node.name for node in module.graph.nodes)}
        known |= {
            x.constant_input.name
            for x in module.signature.input_specs
            if x.type == "constant_input"
        }
        for index, names in enumerate(named):
            for name in (x for x in names if x not in known):
                yield f"{_MODULE}.module_call_graph[{index}].signature", f"{quoted(name)} is no value of the graph"


def weight_name_fault(name: str) -> str | None:
    if any(map(keyword.iskeyword, name.split("."))):
        return f"{quoted(name)} holds a keyword, and torch writes it into code"
    return None


def _repeated_inputs(program: s.ExportedProgram) -> Iterator[tuple[str, str]]:
    """A constant input has a name in the signature alone, where no graph checks it."""
    ports = program_inputs(program)
    names = Counter(port.name for port in ports)
    kinds: dict[str, str] = {}
    for index, port in enumerate(ports):
        path = f"{_MODULE}.signature.input_specs[{index}]"
        if port.kind == "constant_input" and port.name and names[port.name] > 1:
            yield path, f"two inputs are called {quoted(port.name)}"
        if port.target is None:
            continue
        earlier = kinds.get(port.target)
        if earlier and (earlier != port.kind or earlier == "tensor_constant"):
            yield path, f"an earlier {earlier} also reads {quoted(port.target)}"
        kinds[port.target] = port.kind


def _tensor_faults(graphs: Sequence[tuple[str, s.Graph]]) -> Iterator[tuple[str, str]]:
    """Each is reported at its first place."""
    seen: set[object] = set()
    for path, graph in graphs:
        for name, meta in graph.tensor_values.items():
            is_backward = False
            for stride in meta.strides:
                if stride.type == "as_int" and stride.value < 0:
                    is_backward = True
            key = (
                meta.device.type,
                meta.device.index,
                meta.dtype,
                meta.requires_grad,
                is_backward,
            )
            if key not in seen and (fault := _tensor_fault(meta, is_backward)):
                yield f"{path}.tensor_values{key_step(name)}", fault
            seen.add(key)


def tensor_fault(meta: s.TensorMeta) -> str | None:
    """Why torch cannot load a value with this metadata, if it cannot."""
    is_backward = any(x.type == "as_int" and x.value < 0 for x in meta.strides)
    return fault_of(meta) or _tensor_fault(meta, is_backward)


def _tensor_fault(meta: s.TensorMeta, is_backward: bool) -> str | None:
    dtype = dtype_name(meta.dtype)
    if meta.device.type not in _DEVICES or (meta.device.index or 0) < 0:
        return f"torch by itself has no such device as this {quoted(meta.device.type)}"
    if meta.requires_grad and dtype.startswith(("int", "uint", "bool")):
        return f"a tensor of {dtype} cannot require a gradient"
    return "a stride is negative" if is_backward else None


def _metadata_faults(
    graphs: Sequence[tuple[str, s.Graph]],
) -> Iterator[tuple[str, str]]:
    seen = {""}
    for path, graph in graphs:
        for index, node in enumerate(graph.nodes):
            for key in ("source_fn_stack", "custom", "from_node"):
                if (text := node.metadata.get(key, "")) not in seen:
                    seen.add(text)
                    if not _is_readable(key, text):
                        yield f"{path}.nodes[{index}].metadata{key_step(key)}", f"torch cannot read {quoted(text)}"


def _is_readable(key: str, text: str) -> bool:
    if key == "source_fn_stack":
        return all(entry.count(",") == 1 for entry in text.split(";"))
    try:
        return isinstance(json.loads(text), list | None) or key == "custom"
    except (ValueError, RecursionError):
        return False
