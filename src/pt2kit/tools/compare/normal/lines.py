"""One step as one line of text."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pt2schema as s
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.sizes import Symbolic
from pt2kit.ir.walking import Metadata, value_metadata
from pt2kit.tools.compare.normal.arguments import HOLE, Key, device_text, word
from pt2kit.tools.compare.normal.dataflow import Flow, Vertex
from pt2kit.tools.compare.normal.operators import Effect

Spelling = Callable[[str], str]  # from an expression's text in the file to our own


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


def step_text(flow: Flow, step: Vertex, spell: Spelling) -> str:
    """The call, with holes; the types of its results; and which writes it follows."""
    text = call_text(step.operator, step.arguments())
    if step.names:
        text += f" -> {results_text(flow, step, spell)}"
    if step.writes_before and step.effect is not Effect.WRITES:
        text += f" after {step.writes_before}"
    return text


def results_text(flow: Flow, step: Vertex, spell: Spelling) -> str:
    types = [_type_text(metadata, spell) for metadata in _results(flow, step)]
    text = ", ".join(types)
    if step.operator.startswith("higher_order.") and _is_bare(step.node):
        text += " bare"
    if strides := _read_strides(flow, step):
        text += f" from strides {_sizes_text(strides, spell)}"
    return text


def result_expressions(flow: Flow, step: Vertex) -> Iterator[str]:
    """One for each size of each result. A fixed size gives a plain number."""
    for metadata in _results(flow, step):
        sizes = metadata.sizes if isinstance(metadata, s.TensorMeta) else [metadata]
        for size in sizes:
            value = getattr(size, "value", None)
            yield value.expr_str if isinstance(value, s.SymExpr) else "0"


def _results(flow: Flow, step: Vertex) -> list[Metadata | None]:
    return [value_metadata(flow.graph, name) for name in step.names]


def _is_bare(node: s.Node) -> bool:
    """Whether a higher-order operator returns a tensor, not a tuple of one."""
    single = [output.type for output in node.outputs] == ["as_tensor"]
    return single and bool(node.is_hop_single_tensor_return)


def _read_strides(flow: Flow, step: Vertex) -> list[s.SymInt]:
    """Strides change no result, except where an operator reads the memory beneath."""
    if not step.operator.startswith("aten.as_strided"):
        return []
    for item in step.node.inputs:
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
    return (
        spell(value.expr_str) if isinstance(value, s.SymExpr) else repr(value).lower()
    )
