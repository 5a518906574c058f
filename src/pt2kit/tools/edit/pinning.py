"""Fix dynamic sizes, and fold what becomes constant."""

import functools
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pt2schema as s
from pt2kit.archive import Archive, Tensor
from pt2kit.archive.samples import SampleInputs
from pt2kit.errors import Error
from pt2kit.ir.formatting import size_value
from pt2kit.ir.guards.carrying import CarriedGuards
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.guards.prover import unproved_guards
from pt2kit.ir.signature import USER_KINDS, program_inputs
from pt2kit.ir.sizes import (
    Sizes,
    Symbolic,
    check_range,
    evaluate_size,
    parsed,
    solve_size,
)
from pt2kit.ir.symbols import (
    depends_on_data,
    expression_of,
    input_sizes,
    rewrite_sizes,
    sizes_of,
    symbols_in,
)
from pt2kit.ir.walking import value_metadata
from pt2kit.messages import listed, located, quoted
from pt2kit.syntax import expressions as e
from pt2kit.syntax.guards import Guard, Input, evaluate_guard, parse_guard
from pt2kit.syntax.treespec import parse_treespec
from pt2kit.tools.edit import samples
from pt2kit.tools.edit.editor import Editor, editable_program
from pt2kit.tools.edit.folding import fold_branches, fold_constants
from pt2kit.tools.sources import Source, as_archive

_AXIS = re.compile(r"(.+):(-?[0-9]{1,9})")
_FARTHEST_EXAMPLE = 256  # how far from its old value a symbol's new example is sought
_LARGEST_SAMPLE = 1 << 30  # bytes


def pin(archive: Source, sizes: Mapping[str, int], name: str | None = None) -> Archive:
    """A copy that takes only these sizes, each given by symbol or as "INPUT:AXIS".

    A size that breaks a range, a guard or an assertion of the graph is refused.
    """
    result = as_archive(archive).copy()
    name = result.resolve(name)
    wanted = ", ".join(f"{key}={size}" for key, size in sizes.items())
    with located(f"{result.label}: cannot pin {wanted}"):
        old = editable_program(result, name)
        values = _symbol_values(old, sizes)
        old_samples = result.sample_inputs(name)
        examples = samples.sample_sizes(old, samples.sample_values(old, old_samples))
        fold_branches(old, values)  # first, since the other may divide by zero
        new = _substituted(old, values, examples | values)
        if (found := _examples(new, examples | values)) is None:
            if old_samples:
                samples.warn_of_lost_samples("no sizes were found that pass the guards")
            old_samples = None
        elif found != examples | values:
            new = _substituted(old, values, found)
        result.set_program(new, name)
        result.set_sample_inputs(_resized(new, old_samples, found or {}), name)
        editor = Editor(result, name)
        fold_constants(editor)
    return editor.to_archive()


def _symbol_values(
    program: s.ExportedProgram, sizes: Mapping[str, int]
) -> dict[str, int]:
    wanted = []
    for key, size in sizes.items():
        if not isinstance(key, str):
            raise Error('name a symbol, such as "s0", or an axis, such as "x:1"')
        if not hasattr(size, "__index__") or not 0 <= size < 1 << 63:
            raise Error(f"{size!r} is no size")
        wanted.append((key, _dimension(program, key), int(size)))
    values: dict[str, int] = {}
    for _, expr, size in wanted * len(wanted):  # one may make another solvable
        solve_size(e.substitute(expr, values), size, values)
    for label, expr, size in wanted:
        if not isinstance(found := e.substitute(expr, values), e.Integer):
            raise Error(f"{label} is {e.to_infix(found)}; pin its symbols instead")
        if found.value != size or any(values[x] < 0 for x in e.symbols(expr)):
            text = e.to_infix(expr)
            if not e.symbols(expr):
                raise Error(f"{label} is {text}, and not dynamic")
            named = label if label == text else f"{label} is {text}, which"
            if found.value != size and sum(bool(e.symbols(x[1])) for x in wanted) > 1:
                raise Error(f"{named} is {found.value} here")
            raise Error(f"{named} cannot be {size}")
    return values


def _dimension(program: s.ExportedProgram, key: str) -> e.Expr:
    graph = program.graph_module.graph
    symbols = symbols_in(input_sizes(graph))
    if key in symbols:
        return e.Symbol(key)
    match = _AXIS.fullmatch(key)
    name, axis = (match[1], int(match[2])) if match else (key, None)
    ports = [x.name for x in program_inputs(program) if x.kind in USER_KINDS and x.name]
    metadata = value_metadata(graph, name) if name in ports else None
    if isinstance(metadata, s.SymInt) and axis is None:
        return expression_of(metadata)
    if isinstance(metadata, s.TensorMeta):
        if axis is None or not -len(metadata.sizes) <= axis < len(metadata.sizes):
            shape = ", ".join(str(size_value(size)) for size in metadata.sizes)
            raise Error(f"name an axis of {name}[{shape}], such as {name}:0")
        return expression_of(metadata.sizes[axis])
    if depends_on_data(name) and name in program.range_constraints:
        raise Error(f"{name} depends on data, and not on the inputs' sizes")
    raise Error(
        f"{quoted(name)} is neither a symbol nor a dynamic input; the symbols are "
        f"{listed(sorted(symbols)) or 'none'}, and the inputs {listed(ports) or 'none'}"
    )


def _substituted(
    old: s.ExportedProgram, values: dict[str, int], examples: Sizes
) -> s.ExportedProgram:
    ranges = _ranges(old.range_constraints, values)
    new = rewrite_sizes(old, lambda expr: e.substitute(expr, values), examples)
    new.range_constraints = ranges
    new.guards_code, _ = CarriedGuards(old).onto(new)
    changed = [code for code in new.guards_code if code not in old.guards_code]
    opposites = {f"not ({code})": code for code in changed}
    open_ones = set(unproved_guards(replace(new, guards_code=list(opposites))))
    for code in (code for x, code in opposites.items() if x not in open_ones):
        raise Error(f"no input could then pass the guard {quoted(code)}")
    for graph in s.walk(new, s.Graph):
        for name, meta in graph.tensor_values.items():
            if any(x.type == "as_int" and x.as_int < 0 for x in meta.sizes):
                raise Error(f"{quoted(name)} would have a negative size")
    return new


def _ranges(
    old: dict[str, s.RangeConstraint], values: dict[str, int]
) -> dict[str, s.RangeConstraint]:
    new: dict[str, s.RangeConstraint] = {}
    for text, limits in old.items():
        expr = e.substitute(before := parsed(text), values)
        if isinstance(expr, e.Integer):
            check_range(text, expr.value, limits)
            continue
        key = text if expr == before else e.to_infix(expr)
        both = [limits, new.get(key, limits)]
        new[key] = s.RangeConstraint(
            min_val=max(
                (x.min_val for x in both if x.min_val is not None), default=None
            ),
            max_val=min(
                (x.max_val for x in both if x.max_val is not None), default=None
            ),
        )
    return new


def _examples(
    program: s.ExportedProgram, sizes: dict[str, int]
) -> dict[str, int] | None:
    """Values of the symbols that pass the guards: these, or these with one changed."""
    inputs, guards = Inputs(program), list(map(parse_guard, program.guards_code))
    free = sorted(symbols_in(input_sizes(program.graph_module.graph)) & sizes.keys())

    def trials() -> Iterator[dict[str, int]]:
        yield sizes
        for distance in range(1, _FARTHEST_EXAMPLE):
            for name in free:
                for start in dict.fromkeys(
                    [sizes[name], *sizes.values(), sum(sizes.values())]
                ):
                    for value in (start + distance - 1, start - distance):
                        if value > 1:
                            yield sizes | {name: value}

    def read(trial: Sizes, source: Input) -> Any:
        declared = inputs.declared(source)
        if not isinstance(declared, Symbolic):
            raise LookupError
        return evaluate_size(declared, trial)

    def holds(guard: Guard, trial: Sizes) -> bool:
        with suppress(LookupError, Error):  # it reads more than sizes
            return bool(evaluate_guard(guard, functools.partial(read, trial)))
        return True

    def passes(trial: Sizes) -> bool:
        try:
            for text, limits in program.range_constraints.items():
                if trial.keys() >= set(e.symbols(parsed(text))):
                    check_range(text, e.evaluate(parsed(text), trial), limits)
        except Error:
            return False
        return all(holds(guard, trial) for guard in guards)

    return next(filter(passes, trials()), None)


def _resized(
    program: s.ExportedProgram, inputs: SampleInputs | None, sizes: Sizes
) -> SampleInputs | None:
    module = program.graph_module
    if not inputs or not (call := module.module_call_graph[0].signature):
        return inputs
    spec, known = parse_treespec(call.in_spec), samples.sample_values(program, inputs)
    ports = [port for port in program_inputs(program) if port.kind in USER_KINDS]
    for position, port in enumerate(ports):
        metadata = value_metadata(module.graph, port.name or "")
        if not (declared := sizes_of(metadata)):
            continue
        shape = tuple(int(evaluate_size(size, sizes)) for size in declared)
        value = known.get(port.name or "")
        if isinstance(metadata, s.SymInt):
            value = shape[0]
        elif isinstance(value, Tensor):
            if replace(value, shape=shape, strides=()).nbytes > max(
                _LARGEST_SAMPLE, value.nbytes
            ):
                samples.warn_of_lost_samples("one would be larger than 1 GiB")
                return None
            value = samples.resized(value, shape)
        else:
            samples.warn_of_lost_samples("one is inside a pickled object")
            return None
        inputs = samples.with_changed_sample(inputs, spec, position, lambda _, x=value: x)  # type: ignore[misc]
    return inputs
