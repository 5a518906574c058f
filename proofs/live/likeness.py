"""Everything that a round trip should keep of a program, as comparable values."""

import hashlib
import operator
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

_ADDRESS = re.compile(
    r"""(?<=graph_id["']: )\d+| at 0x\w+|(?<=;)\d+(?=[@,])|^\d+(?=[@,])"""
)


def describe(program: ExportedProgram) -> dict[str, Any]:
    signature = program.graph_signature
    return {
        "inputs": [_spec(spec) for spec in signature.input_specs],
        "outputs": [_spec(spec) for spec in signature.output_specs],
        "calls": [repr(entry) for entry in program.module_call_graph],
        "ranges": {str(k): str(v) for k, v in program.range_constraints.items()},
        "verifiers": [verifier.dialect for verifier in program.verifiers],
        "state_dict": {k: _content(v) for k, v in program.state_dict.items()},
        "constants": {k: _content(v) for k, v in program.constants.items()},
        "samples": [_content(x) for x in pytree.tree_leaves(program.example_inputs)],
        "meta": program.graph_module.meta,
        "graph": _graph(program.graph_module),
    }


def without_addresses(tree: Any) -> Any:
    """Text, or a tree of it, with no address of torch's and no number of ours for one."""
    if isinstance(tree, dict):
        return {key: without_addresses(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return list(map(without_addresses, tree))
    return _ADDRESS.sub("", tree) if isinstance(tree, str) else tree


def differences(ours: Any, theirs: Any, path: str = "") -> Iterator[str]:
    """Where two trees of dicts and lists differ."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in {**ours, **theirs}:
            pair = (side.get(key, "<absent>") for side in (ours, theirs))
            yield from differences(next(pair), next(pair), f"{path}.{key}")
    elif (
        isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs)
    ):
        for index, (mine, other) in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(mine, other, f"{path}[{index}]")
    elif ours != theirs:
        yield f"{path}: ours {str(ours)[:300]}, torch's {str(theirs)[:300]}"


def _spec(spec: Any) -> str:
    return repr((spec.kind, spec.arg, spec.target, getattr(spec, "persistent", None)))


def _graph(module: torch.fx.GraphModule) -> list[dict[str, Any]]:
    positions = {node: index for index, node in enumerate(module.graph.nodes)}
    return [_node(node, module, positions) for node in positions]


def _node(node: Any, module: Any, positions: dict[Any, int]) -> dict[str, Any]:
    args, kwargs = torch.fx.map_arg(
        (node.args, node.kwargs), lambda n: f"%{positions[n]}"
    )
    value = node.meta.get("val")
    facts = {
        "op": node.op,
        # torch makes up names for the nodes that are not a value of the file.
        "name": node.name if _is_value(value) and node.op != "output" else None,
        "target": node.target,
        "args": repr(args),
        "kwargs": repr(sorted(kwargs.items())),
        "meta": {**node.meta, "val": _value(value)},
    }
    if sources := node.meta.get("from_node"):
        facts["meta"]["from_node"] = without_addresses(
            str([x.to_dict() for x in sources])
        )
    if modules := node.meta.get("nn_module_stack"):
        entries = (f"{key},{entry}" for key, entry in modules.items())
        facts["meta"]["nn_module_stack"] = without_addresses(list(entries))
    if bindings := node.meta.get("unbacked_bindings"):
        facts["meta"]["unbacked_bindings"] = str(bindings)
    if node.op == "get_attr":
        facts["holds"] = _held(operator.attrgetter(node.target)(module))
    return facts


def _is_value(value: object) -> bool:
    return value is not None and not isinstance(value, tuple | list)


def _held(module: Any) -> Any:
    if isinstance(module, torch.fx.GraphModule):
        return _graph(module)
    return {
        "backend": module.backend_id,
        "bytes": module.processed_bytes,
        "specs": module.compile_specs,
        "original": describe(module.original_module),
    }


def _value(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_value(item) for item in value]
    if isinstance(value, torch.Tensor):
        sizes = [_value(n) for n in (*value.shape, *value.stride())]
        facts = value.dtype, value.device, value.layout, value.requires_grad
        return (type(value).__name__, sizes, str(value.storage_offset()), *facts)
    if isinstance(value, torch.SymInt | torch.SymFloat):
        return type(value).__name__, str(value), value.node.hint
    return type(value).__name__, str(value)


def _content(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return type(value).__name__ if hasattr(value, "__dict__") else repr(value)
    if type(value.data) is not torch.Tensor or value.layout != torch.strided:
        return repr(value)
    flat = torch.empty(value.numel(), dtype=value.dtype).copy_(value.detach().flatten())
    digest = hashlib.sha256(flat.view(torch.uint8).numpy().data).hexdigest()
    return _value(value), digest
