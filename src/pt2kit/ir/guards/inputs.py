"""A program's inputs as guard code names them, and their sizes as linear forms."""

import json
import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.arguments import value_names
from pt2kit.ir.signature import USER_KINDS
from pt2kit.ir.sizes import Symbolic, parsed
from pt2kit.ir.walking import value_metadata
from pt2kit.syntax import expressions as e
from pt2kit.syntax.guards import Input, Literal
from pt2kit.syntax.treespec import Attribute, Step, TreeSpec, parse_treespec

Path = tuple[Step, ...]
_SEQUENCES = "builtins.tuple", "builtins.list"
LARGEST_SIZE = 2**63 - 2


class Line(NamedTuple):
    """`slope * symbol + offset`. A fixed size has no symbol."""

    symbol: str | None
    slope: int
    offset: int


class Size(NamedTuple):
    """A dimension of an input, or an input that is a symbolic int."""

    source: Input
    line: Line | None  # None if it has another form
    limits: s.RangeConstraint | None


class Inputs:
    def __init__(self, program: s.ExportedProgram) -> None:
        module = program.graph_module
        self._program = program
        self._arguments = [
            argument
            for spec, argument in zip(
                module.signature.input_specs, module.graph.inputs, strict=False
            )
            if spec.type in USER_KINDS
        ]
        self._paths = _paths(module)
        self._positions = {_loose(path): i for i, path in enumerate(self._paths)}
        self.sizes = list(self._sizes())

    def strings(self) -> list[str]:
        """The constant inputs that are text, and the keys on the way to any input."""
        constants = [a.as_string for a in self._arguments if a.type == "as_string"]
        steps = (step for path in self._paths for step in path)
        return constants + [step for step in steps if isinstance(step, str)]

    def spelled(self, source: Input) -> Input | None:
        """The input by its path, if that is one that every release spells alike."""
        position = source.path[1]
        if not isinstance(position, int) or not position < len(self._paths) == len(
            self._arguments
        ):
            return None
        path = self._paths[position]
        plain = not any(isinstance(step, Attribute) for step in path)
        return Input(path, source.query, source.dim) if plain else None

    def has_own_name(self, source: Input) -> bool:
        """False for the names of a trace: `flat_args[0]`, or `args[0]` for `args_0`."""
        return _loose(source.path) in self._positions

    def flat(self, source: Input) -> Input | None:
        """The input by its position, which is how the graph knows it."""
        position = self.position(source.path)
        if position is None:
            return None
        return Input(("flat_args", position), source.query, source.dim)

    def argument(self, source: Input) -> s.Argument | None:
        position = self.position(source.path)
        known = position is not None and position < len(self._arguments)
        return self._arguments[position or 0] if known else None

    def declared(self, source: Input) -> Symbolic | Literal | None:
        """What the graph records of the size, stride or scalar that a guard reads."""
        if (argument := self.argument(source)) is None:
            return None
        if not (names := value_names(argument)):
            value = None if source.query else argument.value
            return Literal(value) if isinstance(value, int | float | str) else None
        metadata = value_metadata(self._program.graph_module.graph, names[0])
        if isinstance(metadata, s.TensorMeta):
            rows = {"size": metadata.sizes, "stride": metadata.strides}
            row, dim = rows.get(source.query or "", []), source.dim or 0
            return row[dim] if -len(row) <= dim < len(row) else None
        return metadata if isinstance(metadata, Symbolic) and not source.query else None

    def bounds(self) -> dict[str, tuple[int, int]]:
        """What the check by shapes lets each symbol be. It always allows 0 and 1."""
        found: dict[str, tuple[int, int]] = {}
        for source, line, limits in self.sizes:
            if line and line.symbol:
                least, most = 0 if source.query else -LARGEST_SIZE, LARGEST_SIZE
                if limits and limits.min_val is not None and limits.min_val > 2:
                    least = limits.min_val
                if limits and limits.max_val is not None:
                    most = min(most, limits.max_val)
                low, high = found.get(line.symbol, (-LARGEST_SIZE, LARGEST_SIZE))
                found[line.symbol] = (
                    max(low, -((line.offset - least) // line.slope)),
                    min(high, (most - line.offset) // line.slope),
                )
        return found

    def position(self, path: Path) -> int | None:
        spellings = [_loose(path)]
        match path:
            case ("flat_args", int(position)):
                return position if position >= 0 else None
            case (str(name), int(index), *rest):  # one of `*args`
                spellings.append(_loose((f"{name}_{index}", *rest)))
        return next(
            (self._positions[p] for p in spellings if p in self._positions), None
        )

    def may_name(self, path: Path) -> bool:
        """False if the path surely leads to no input. Not every container names its parts."""
        if (position := self.position(path)) is not None:
            return position < len(self._arguments)
        roots = {path[0], "_".join(map(str, path[:2]))}
        return not self._paths or not roots.isdisjoint(self._vague_roots)

    @cached_property
    def _vague_roots(self) -> set[Step]:
        return {path[0] for path in self._paths if "<" in str(_loose(path))}

    def _sizes(self) -> Iterator[Size]:
        graph = self._program.graph_module.graph
        for position, argument in enumerate(self._arguments):
            path = "flat_args", position
            match argument:
                case s.Argument(as_tensor=tensor) if tensor.name in graph.tensor_values:
                    for dim, size in enumerate(graph.tensor_values[tensor.name].sizes):
                        yield self._size(Input(path, "size", dim), size)
                case s.Argument(as_sym_int=s.SymIntArgument(as_name=name)):
                    if name in graph.sym_int_values:
                        yield self._size(Input(path), graph.sym_int_values[name])

    def _size(self, source: Input, size: s.SymInt) -> Size:
        if size.type == "as_int":
            return Size(source, Line(None, 0, size.as_int), None)
        if size.type != "as_expr":
            return Size(source, None, None)
        expression = parsed(size.as_expr.expr_str)
        limits = self._program.range_constraints.get(e.to_infix(expression))
        return Size(source, line_of(expression), limits)


def line_of(expression: e.Expr) -> Line | None:
    match expression:
        case e.Integer(value):
            return Line(None, 0, value)
        case e.Symbol(name):
            return Line(name, 1, 0)
        case e.Call("Add" | "Mul" as function, operands):
            numbers = [x.value for x in operands if isinstance(x, e.Integer)]
            others = [line_of(x) for x in operands if not isinstance(x, e.Integer)]
            if len(others) == 1 and (line := others[0]):
                if function == "Add":
                    return line._replace(offset=line.offset + sum(numbers))
                if (factor := math.prod(numbers)) > 0:
                    return Line(line.symbol, line.slope * factor, line.offset * factor)
    return None


def _loose(path: Path) -> Path:
    """Releases differ on whether a dataclass's field is `.name` or `['name']`."""
    return tuple(step.name if isinstance(step, Attribute) else step for step in path)


def _paths(module: s.GraphModule) -> list[Path]:
    """From the names of `forward`'s parameters to each flat input."""
    call = module.module_call_graph[0].signature if module.module_call_graph else None
    if call is None:
        return []
    try:
        args, kwargs = parse_treespec(call.in_spec).children
    except (FormatError, ValueError):
        return []
    count = len(args.children)
    names = call.forward_arg_names or [f"arg_{index}" for index in range(count)]
    roots = [*names[:count], *(kwargs.keys or ())]
    return [
        path
        for root, spec in zip(roots, args.children + kwargs.children, strict=False)
        for path in _leaves((str(root),), spec, module)
    ]


def _leaves(path: Path, spec: TreeSpec, module: s.GraphModule) -> Iterator[Path]:
    if spec.is_leaf:
        yield path
    for step, child in zip(_steps(spec, module), spec.children, strict=True):
        yield from _leaves((*path, step), child, module)


def _steps(spec: TreeSpec, module: s.GraphModule) -> list[Step]:
    count = len(spec.children)
    if spec.type in _SEQUENCES:
        return list(range(count))
    if spec.keys is not None and all(type(key) in (str, int) for key in spec.keys):
        return spec.keys
    fields = _field_names(spec, module)
    if len(fields) != count:
        fields = [f"<{index}>" for index in range(count)]  # which no guard can name
    return [Attribute(str(field)) for field in fields]


def _field_names(spec: TreeSpec, module: s.GraphModule) -> list[str]:
    """Of a named tuple, or of a dataclass, whose context is `[fields, absent ones]`."""
    if named_tuple := module.treespec_namedtuple_fields.get(str(spec.context)):
        return named_tuple.field_names
    try:
        return list(json.loads(spec.context)[0])
    except (ValueError, TypeError, LookupError, RecursionError):
        return []
