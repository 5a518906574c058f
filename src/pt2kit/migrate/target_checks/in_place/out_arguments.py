"""`add(x, y, out=z)` as `z.copy_(add(x, y))`, which leaves one kind of write to rewrite."""

from dataclasses import replace

import pt2schema as s
from pt2kit.ir.arguments import Ref, named_arguments, value_names
from pt2kit.ir.building import NodeBuilder, argument
from pt2kit.ir.operator_schemas import find_schema
from pt2kit.ir.operators import short_target
from pt2kit.ir.sizes import contiguous_strides
from pt2kit.ir.symbols import same_size
from pt2kit.ir.walking import Values, defined_names, read_names
from pt2kit.migrate.report import Report
from pt2kit.migrate.target_checks.in_place import forms


def split_out_calls(graph: s.Graph, builder: NodeBuilder, report: Report) -> None:
    if any(map(_out_names, {node.target for node in graph.nodes})):
        values = Values(graph)
        split = ((node, _split(node, values, builder, report)) for node in graph.nodes)
        graph.nodes = [each for node, new in split for each in new or [node]]


def _out_names(target: str) -> list[str]:
    schema = find_schema(target)
    written = schema.written if schema else ()
    is_out = all(x.is_keyword_only and x.type == "Tensor" for x in written)
    return [each.name for each in written] if is_out else []


def _split(
    node: s.Node, values: Values, builder: NodeBuilder, report: Report
) -> list[s.Node] | None:
    """None leaves the node as it is, to be refused."""
    names, graph = _out_names(node.target), values.graph
    form = forms.without_outs(node, report.target) if names else None
    outs = value_names([x.arg for name in names for x in node.inputs if x.name == name])
    results, metas = defined_names(node), graph.tensor_values
    if not form or len(outs) != len(results) or {*outs, *results} - metas.keys():
        return None
    inputs = [item for item in node.inputs if item.name not in names]
    if form.parameter("dtype") and named_arguments(node).get("dtype") is None:
        given = argument(metas[outs[0]].dtype)  # a sum is taken in the dtype of `out`
        inputs = [item for item in inputs if item.name != "dtype"]
        inputs.append(s.NamedArgument(name="dtype", arg=given))
    call = replace(node, target=f"torch.ops.{form.name}", inputs=inputs, outputs=[])
    operands = [metas[name] for name in read_names(call) if name in metas]
    nodes = [call]
    for out, result in zip(outs, results, strict=True):
        meta = metas[result]
        dtype = forms.dtype_without_out(form, operands, meta)
        old, new_sizes = metas[out].sizes, meta.sizes
        if len(old) != len(new_sizes) or not all(map(same_size, old, new_sizes)):
            if dtype != meta.dtype or not _is_placeholder(out, values):
                return None
            call.outputs.append(argument(Ref(result, "tensor")))
            continue
        new = Ref(builder.fresh_name(f"{result}_new"), "tensor")
        strides, offset = contiguous_strides(meta.sizes), s.SymInt(as_int=0)
        metas[new.name] = replace(
            meta, dtype=dtype, strides=strides, storage_offset=offset
        )
        call.outputs.append(argument(new))
        call.name = new.name if call.name == result else call.name
        copied = {"self": Ref(out, "tensor"), "src": new}
        target = "torch.ops.aten.copy_.default"
        nodes.append(builder.call(graph, target, copied, meta, like=node, name=result))
    report.note(f"rewrote {short_target(node.target)} as {form.name} and a copy")
    return nodes


def _is_placeholder(name: str, values: Values) -> bool:
    """Whether the tensor was made only to be passed as `out`, and so may be resized."""
    made = values.producer(name) if name in values else None
    is_empty = made is not None and "empty" in short_target(made.target)
    return is_empty and len(values.users(name)) == 1 and name not in values.outputs
