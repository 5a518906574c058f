"""What the editors of one program's graphs share: names, symbols, and what may be added."""

import itertools
from collections.abc import Callable
from functools import cached_property

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.building import RESERVED_NAMES, NodeBuilder
from pt2kit.ir.sizes import parsed
from pt2kit.ir.symbols import symbolic_size, symbols_in
from pt2kit.messages import listed, quoted
from pt2kit.syntax import expressions as e


class Context:
    """`call_fault` and `tensor_fault` say what is wrong with a new part, or give None.

    `release` is the one whose operators count, such as "2.13", or None for the newest.
    """

    def __init__(
        self,
        program: s.ExportedProgram,
        release: str | None,
        call_fault: Callable[[s.Node], str | None],
        tensor_fault: Callable[[s.TensorMeta], str | None],
    ) -> None:
        self.program = program
        self.release = release
        self.is_edge = "EDGE" in program.verifiers
        self.call_fault = call_fault
        self._tensor_fault = tensor_fault
        self.builder = NodeBuilder(program)
        self.builder.reserve([*RESERVED_NAMES, "self", "pytree", "fx_pytree"])
        # A file that records no names of nodes, or no kinds of arguments, gains none.
        nodes = program.graph_module.graph.nodes[:1]
        self.names_nodes = all(node.name for node in nodes)
        self.marks_arguments = all(x.kind for node in nodes for x in node.inputs)
        self._numbers = itertools.count()

    @cached_property
    def symbols(self) -> set[str]:
        """Those that have a range, or are a stride or an offset of an input."""
        ranged = map(parsed, self.program.range_constraints)
        graph = self.program.graph_module.graph
        names = [x.as_tensor.name for x in graph.inputs if x.type == "as_tensor"]
        inputs = [graph.tensor_values.get(name) for name in names]
        return symbols_in(inputs).union(*map(e.symbols, ranged))

    def new_symbol(self, limits: s.RangeConstraint, example: int | None) -> s.SymInt:
        names = (f"{'s' if example is not None else 'u'}{n}" for n in self._numbers)
        name = next(name for name in names if name not in self.symbols)
        self.symbols.add(name)
        self.program.range_constraints[name] = limits
        return symbolic_size(e.Symbol(name), example)

    def fresh_name(self, wanted: str) -> str:
        if not wanted.isidentifier():
            raise Error(f"{quoted(wanted)} cannot name a value: it is no identifier")
        return self.builder.fresh_name(wanted)

    def check_metadata(self, metadata: object) -> None:
        if not isinstance(metadata, s.TensorMeta | s.SymInt | s.SymBool | s.SymFloat):
            raise Error(
                f"this {type(metadata).__name__} does not describe a value; give its "
                "metadata, such as from tensor_metadata, or a value of the same type"
            )
        check_types(metadata)
        if isinstance(metadata, s.TensorMeta) and (x := self._tensor_fault(metadata)):
            raise Error(f"bad metadata: {x}")
        if (used := symbols_in(metadata)) and (unknown := used - self.symbols):
            raise Error(
                f"the program has no symbol {listed(sorted(unknown))}; new_size makes one"
            )


def check_types(value: object) -> None:
    try:
        s.validate(value)
    except s.DecodeError as error:
        raise Error(
            f"this {type(value).__name__} does not fit the schema: {error}"
        ) from None
