"""The sample inputs are a call that the program would take."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pt2schema as s
from pt2kit.archive import Opaque, Tensor
from pt2kit.archive.samples import SampleInputs
from pt2kit.archive.signature import fits
from pt2kit.errors import Error
from pt2kit.ir.arguments import python_value, value_names
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.signature import USER_KINDS, program_inputs
from pt2kit.messages import quoted
from pt2kit.syntax.guards import Input, evaluate_guard, parse_guard
from pt2kit.syntax.treespec import Step, TreeSpec, format_path, parse_treespec

_UNKNOWN = object()  # stands for what lies inside a pickled object
_SEQUENCES = {"builtins.tuple": tuple, "builtins.list": list}


class _Mismatch(Exception):
    pass


def sample_faults(program: s.ExportedProgram, samples: SampleInputs) -> Iterator[str]:
    """torch writes its checks of every call from them. Other faults are left to others."""
    entries = program.graph_module.module_call_graph
    if not entries or not entries[0].signature:
        return
    ports = [port for port in program_inputs(program) if port.kind in USER_KINDS]
    with suppress(Error):
        try:
            spec = parse_treespec(entries[0].signature.in_spec)
            leaves = list(_leaves(spec, samples, ()))
        except _Mismatch as mismatch:
            yield str(mismatch)
            return
        if len(leaves) == len(ports):
            graph = program.graph_module.graph
            faults = (
                _leaf_fault(x, p.argument, graph)
                for x, p in zip(leaves, ports, strict=True)
            )
            found = [
                f"sample input {i} {fault}" for i, fault in enumerate(faults) if fault
            ]
            yield from found or _size_faults(program, leaves)


def flat_samples(spec: TreeSpec, samples: SampleInputs) -> list[Any]:
    """The leaves in order, with None for each that cannot be told."""
    try:
        return [None if x is _UNKNOWN else x for x in _leaves(spec, samples, ())]
    except _Mismatch:
        return [None] * spec.num_leaves


def _leaves(spec: TreeSpec, value: Any, path: tuple[Step, ...]) -> Iterator[Any]:
    way = ("args", "kwargs")[path[0] == 1] + format_path(path[1:]) if path else "inputs"
    place = f"the sample {quoted(way)}"
    if isinstance(value, Opaque):
        yield from [_UNKNOWN] * spec.num_leaves
    elif spec.is_leaf:
        yield value
    elif kind := _SEQUENCES.get(spec.type or ""):
        if not isinstance(value, kind) or len(value) != len(spec.children):
            raise _Mismatch(
                f"{place} is not a {kind.__name__} of {len(spec.children)}, as the program takes"
            )
        for index, child in enumerate(spec.children):
            yield from _leaves(child, value[index], (*path, index))
    elif (keys := spec.keys) is not None and isinstance(value, dict):
        if len(keys) != len(value) or set(map(repr, keys)) != set(map(repr, value)):
            raise _Mismatch(f"{place} has other keys than the program takes")
        for key, child in zip(keys, spec.children, strict=True):
            yield from _leaves(child, value.get(key, _UNKNOWN), (*path, key))
    else:
        raise _Mismatch(f"{place} is not a {quoted(spec.type or '')}")


def _leaf_fault(value: Any, argument: s.Argument, graph: s.Graph) -> str | None:
    if value is _UNKNOWN:
        return None
    if not (names := value_names(argument)):
        wanted = python_value(argument)
        is_same = value == wanted or repr(value) == repr(wanted)
        return None if is_same else f"is not the constant {quoted(str(wanted))}"
    if (meta := graph.tensor_values.get(names[0])) is None:
        return None
    if not isinstance(value, Tensor):
        return "is no tensor"
    return (
        None
        if fits(value, meta)
        else f"is {value.dtype} {list(value.shape)}, which the graph does not take"
    )


def _size_faults(program: s.ExportedProgram, leaves: list[Any]) -> Iterator[str]:
    inputs = Inputs(program)

    def read(source: Input) -> Any:
        position = inputs.position(source.path)
        value = _UNKNOWN if position is None else leaves[position]
        if isinstance(value, Tensor) and source.query == "size":
            return value.shape[source.dim or 0]
        if source.query or not isinstance(value, int | float | str):
            raise Error("the samples do not tell")
        return value

    symbols: dict[str, int] = {}
    for source, line, limits in inputs.sizes:
        with suppress(Error, IndexError):
            if not line or not line.symbol or not isinstance(size := read(source), int):
                continue
            value, rest = divmod(size - line.offset, line.slope)
            low, high = (limits.min_val, limits.max_val) if limits else (None, None)
            is_outside = 2 < (low or 0) > size or (high is not None and size > high)
            if rest or is_outside or symbols.setdefault(line.symbol, value) != value:
                yield f"sample input {source.path[1]} has a size of {size}, which the program's ranges and relations refuse"
    for code in program.guards_code:
        with suppress(Error, IndexError):
            if not evaluate_guard(parse_guard(code), read):
                yield f"the sample inputs fail the guard {quoted(code)}"
