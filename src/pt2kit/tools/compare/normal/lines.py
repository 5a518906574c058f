"""One vertex as one line of text."""

from collections.abc import Iterable, Iterator, Sequence

import pt2schema as s
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.effects import Effect
from pt2kit.ir.sizes import Symbolic
from pt2kit.ir.walking import Metadata, value_metadata
from pt2kit.tools.compare.normal.additions import Spelling
from pt2kit.tools.compare.normal.arguments import HOLE, Key, device_text, word
from pt2kit.tools.compare.normal.dataflow import Dataflow, Vertex


def call_text(operator: str, arguments: dict[Key, str]) -> str:
    """`operator(arguments)`, with holes."""
    texts = [
        text if isinstance(key, int) else f"{word(key)}={text}"
        for key, text in arguments.items()
    ]
    return f"{word(operator)}({', '.join(texts)})"


def filled(text: str, values: Iterable[str]) -> str:
    first, *rest = text.split(HOLE)
    return first + "".join([v + piece for v, piece in zip(values, rest, strict=True)])


def vertex_text(flow: Dataflow, vertex: Vertex, spell: Spelling) -> str:
    """The call, with holes; the types of its results; and which writes it follows."""
    text = call_text(vertex.operator, vertex.arguments())
    if vertex.names:
        text += f" -> {results_text(flow, vertex, spell)}"
    if vertex.writes_before and vertex.effect is not Effect.WRITES:
        text += f" after {vertex.writes_before}"
    return text


def results_text(flow: Dataflow, vertex: Vertex, spell: Spelling) -> str:
    types = [_type_text(metadata, spell) for metadata in _results(flow, vertex)]
    text = ", ".join(types)
    if vertex.operator.startswith("higher_order.") and _is_bare(vertex.node):
        text += " bare"
    if strides := _read_strides(flow, vertex):
        text += f" from strides {_sizes_text(strides, spell)}"
    return text


def result_expressions(flow: Dataflow, vertex: Vertex) -> Iterator[str]:
    """One for each size of each result. A fixed size gives a plain number."""
    for metadata in _results(flow, vertex):
        sizes = metadata.sizes if isinstance(metadata, s.TensorMeta) else [metadata]
        for size in sizes:
            value = getattr(size, "value", None)
            yield value.expr_str if isinstance(value, s.SymExpr) else "0"


def _results(flow: Dataflow, vertex: Vertex) -> list[Metadata | None]:
    return [value_metadata(flow.graph, name) for name in vertex.names]


def _is_bare(node: s.Node) -> bool:
    """Whether a higher-order operator returns a tensor, not a tuple of one."""
    single = [output.type for output in node.outputs] == ["as_tensor"]
    return single and bool(node.is_hop_single_tensor_return)


def _read_strides(flow: Dataflow, vertex: Vertex) -> list[s.SymInt]:
    """Strides change no result, except where an operator reads the memory beneath."""
    if not vertex.operator.startswith("aten.as_strided"):
        return []
    for item in vertex.node.inputs:
        if item.name == "self" and item.arg.type == "as_tensor":
            metadata = flow.graph.tensor_values.get(item.arg.as_tensor.name)
            return metadata.strides if metadata else []
    return []


def _type_text(metadata: Metadata | None, spell: Spelling) -> str:
    if metadata is None:
        return "?"
    if isinstance(metadata, s.CustomObjArgument):
        return f"object({word(metadata.class_fqn)})"
    if not isinstance(metadata, s.TensorMeta):
        return f"scalar({size_text(metadata, spell)})"
    text = dtype_name(metadata.dtype) + _sizes_text(metadata.sizes, spell)
    if metadata.device.type != "cpu":
        text += f" on {device_text(metadata.device)}"
    if metadata.layout != s.Layout.Strided:
        text += f" layout({int(metadata.layout)})"
    return text


def _sizes_text(sizes: Sequence[s.SymInt], spell: Spelling) -> str:
    return f"[{', '.join([size_text(size, spell) for size in sizes])}]"


def size_text(size: Symbolic, spell: Spelling) -> str:
    value = size.value
    if isinstance(value, s.SymExpr):
        return spell(value.expr_str)
    # What a new variant holds has a line of its own.
    return repr(value).lower() if isinstance(value, int | float) else size.type
