"""Compute inside a cut the symbolic numbers that the whole program computed elsewhere.

Export reads a size once, from the program's inputs, and shares it among all modules.
"""

from dataclasses import replace

import pt2schema as s
from pt2kit.ir.arguments import Ref
from pt2kit.ir.building import argument
from pt2kit.ir.calls import effects_of
from pt2kit.ir.editing.calls import call_inputs, declared_schema
from pt2kit.ir.editing.index import GraphIndex, result_names
from pt2kit.ir.symbols import same_size
from pt2kit.ir.walking import read_names
from pt2kit.tools.edit.cutting.selection import Selection, gives_numbers

_SIZE = "torch.ops.aten.sym_size.int"


def with_numbers(
    selection: Selection, chosen: list[s.Node]
) -> tuple[list[s.Node], list[str]]:
    """The nodes, with those that compute the numbers they need, and the values to take.

    A size is read from a tensor that has it. Only one that none has becomes an int input.
    """
    body = _Body(selection.graph)
    # Arithmetic comes back where it is needed, unless a tensor has its result as a size.
    chosen = [node for node in chosen if not body.is_arithmetic(node)]
    defined = {name for node in chosen for name in result_names(node)}
    reads = [name for node in chosen for name in read_names(node)] + selection.outputs
    outside = (x for x in reads if x not in defined and x not in body.numbers)
    for name in (*selection.inputs, *outside):
        body.take(name)
    for node in chosen:
        body.provide(read_names(node))
        body.append(node)
    body.provide(selection.outputs)
    return body.nodes, list(body.taken)


class _Body:
    def __init__(self, source: s.Graph) -> None:
        self.nodes: list[s.Node] = []
        self.taken: dict[str, None] = {}
        self.numbers = {
            *source.sym_int_values,
            *source.sym_bool_values,
            *source.sym_float_values,
        }
        self._source = source
        self._producers = GraphIndex(source).producers
        self._defined: set[str] = set()
        self._axes: dict[str, tuple[s.SymInt, str, int]] = {}  # one for each size

    def is_arithmetic(self, node: s.Node) -> bool:
        on_numbers = gives_numbers(node) and self.numbers.issuperset(read_names(node))
        return on_numbers and effects_of(node).is_pure

    def take(self, name: str) -> None:
        if name in self._producers:  # and is no object that is passed like a literal
            self.taken[name] = None
            self._define(name)

    def append(self, node: s.Node) -> None:
        self.nodes.append(node)
        for name in result_names(node):
            self._define(name)

    def provide(self, names: list[str]) -> None:
        pending = names[::-1]
        while pending:
            name = pending.pop()
            if name in self._defined or name not in self._producers:
                continue
            size, producer = (
                self._source.sym_int_values.get(name),
                self._producers[name],
            )
            axes = (x for x in self._axes.values() if size and same_size(size, x[0]))
            if found := next(axes, None):
                self.append(self._size_query(name, *found[1:]))
            elif not producer or not gives_numbers(producer):
                self.take(name)
            elif not (
                missing := [x for x in read_names(producer) if x not in self._defined]
            ):
                self.append(producer)
            elif size and not self.numbers.issuperset(missing):
                self.take(name)
            else:  # torch takes no symbolic bool or float as an input
                pending += [name, *reversed(missing)]

    def _define(self, name: str) -> None:
        self._defined.add(name)
        meta = self._source.tensor_values.get(name)
        for axis, size in enumerate(meta.sizes if meta else ()):
            if size.type == "as_expr":
                self._axes.setdefault(size.as_expr.expr_str, (size, name, axis))

    def _size_query(self, name: str, tensor: str, axis: int) -> s.Node:
        """Spelled as the file spells its other nodes."""
        arguments = [Ref(tensor, "tensor"), axis]
        inputs = call_inputs(_SIZE, declared_schema(_SIZE, None), arguments, {})
        like = self._source.nodes[:1]
        if not all(item.kind for node in like for item in node.inputs):
            inputs = [replace(item, kind=None) for item in inputs]
        return s.Node(
            target=_SIZE,
            inputs=inputs,
            outputs=[argument(Ref(name, "sym_int"))],
            metadata={},
            name=name if all(node.name for node in like) else None,
        )
