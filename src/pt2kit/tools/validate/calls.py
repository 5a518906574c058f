"""Each call fits its operator, as the release that wrote the program declares it."""

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import Ref, python_value
from pt2kit.ir.formatting import format_argument
from pt2kit.ir.operator_schemas import (
    REQUIRED,
    OperatorSchema,
    schema_history,
)
from pt2kit.ir.operators import (
    DELEGATE_CALL,
    GRAD_REGION,
    is_higher_order,
    short_target,
)
from pt2kit.ir.subgraph_calls import SUBGRAPH_POSITIONS, passed_operands
from pt2kit.ir.walking import subgraphs
from pt2kit.messages import listed, quoted, resembles
from pt2kit.migrate.releases import Release
from pt2kit.on_demand import regex
from pt2kit.tools.validate.findings import Finding

# What a library, or ExecuTorch, may define where the survey of torch found nothing.
_OPEN = regex(
    r"#.*|(executorch\.exir\.)?memory\.(alloc|view)|executorch\.exir\.dialects\.backend\..*"
    r"|(torch|executorch\.exir\.dialects\.edge)\.ops\."
    r"(?!(aten|prims|export|higher_order)\.)\w+\.\w+\.\w+"
)
_INTS = {"int", "bool", "sym_int", "sym_bool"}
_INDEXES = {*_INTS, "ScalarType", "Layout", "MemoryFormat"}
_REALS = {*_INTS, "float", "sym_float"}
_NUMBERS = {*_REALS, "complex"}
# What torch takes from Python for each type. A type that is not here takes anything.
_TAKES = {
    "Tensor": {"tensor"},
    **dict.fromkeys(("int", "SymInt"), _INDEXES),
    **dict.fromkeys(("bool", "SymBool"), _INTS),
    **dict.fromkeys(("float", "SymFloat"), _REALS),
    **dict.fromkeys(("Scalar", "complex"), _NUMBERS),
    **{name: {name, "int"} for name in ("ScalarType", "Layout", "MemoryFormat")},
    "str": {"str"},
    "Device": {"str"},
}
_KINDS = {"NoneType", "list", "GraphArgument"}.union(*_TAKES.values())
# These take a number for a tensor.
_WRAPS_NUMBERS = regex(
    r"(?!aten\.)|aten\.((add|sub|subtract|mul|multiply|div|divide|true_divide"
    r"|floor_divide|copy)_?|to|_to_copy|_conj)\."
)
_LIST = regex(r"(.+)\[(\d*)\]")

Fault = tuple[str, str, str]  # a code, a path from the node, and a message


def check_calls(
    program: s.ExportedProgram,
    graphs: Sequence[tuple[str, s.Graph]],
    release: Release | None,
) -> Iterator[Finding]:
    """Without a release, a call is sound if it fits in any."""
    release, is_functional = _rules(program, release)
    sound: set[object] = set()  # large programs repeat a few forms of call
    for path, graph in graphs:
        for index, node in enumerate(graph.nodes):
            form = _form(node)
            if form in sound:
                continue
            faults = list(_call_faults(node, release, is_functional))
            for code, rest, message in faults:
                yield Finding(code, f"{path}.nodes[{index}]{rest}", message)
            if not faults and not is_higher_order(node):
                sound.add(form)


def call_fault(
    node: s.Node, program: s.ExportedProgram, release: Release | None
) -> str | None:
    """Why the program cannot hold this one call, if it cannot."""
    faults = _call_faults(node, *_rules(program, release))
    return next((message for _, _, message in faults), None)


def surveyed_release(release: Release | None) -> Release | None:
    """ExecuTorch runs on several releases of torch, and the oldest programs are upgraded."""
    is_one = release and release.family == "torch" and release.writable
    return release if is_one else None


def _rules(
    program: s.ExportedProgram, release: Release | None
) -> tuple[Release | None, bool]:
    """The release whose operators count, and whether the dialect forbids writes."""
    release = surveyed_release(release)
    is_functional = bool(release) and program.verifiers in ([], ["ATEN"])
    return release, is_functional


def _form(node: s.Node) -> object:
    inputs = [(x.name, x.kind, x.arg.type, not x.arg.value) for x in node.inputs]
    return node.target, *inputs, *[output.type for output in node.outputs]


def _call_faults(
    node: s.Node, release: Release | None, is_functional: bool
) -> Iterator[Fault]:
    for index, item in enumerate(node.inputs):
        if item.arg.type == "as_operator" and (
            why := _absence(item.arg.value, release)
        ):
            yield "unknown-operator", f".inputs[{index}].arg", why
    if why := _absence(node.target, release):
        yield "unknown-operator", ".target", why
    elif is_higher_order(node):
        yield from _subgraph_faults(node)
    else:
        tried = (
            list(_schema_faults(node, x, is_functional))
            for x in _schemas(node.target, release)
        )
        yield from min(tried, key=len, default=[])


def _schemas(target: str, release: Release | None) -> list[OperatorSchema]:
    history = schema_history(target)
    if release is None:
        return list({id(x): x for x in reversed([*history.values()])}.values())
    return [history[str(release)]] if str(release) in history else []


def _schema_faults(
    node: s.Node, schema: OperatorSchema, is_functional: bool
) -> Iterator[Fault]:
    if schema.is_variadic:
        yield from _function_faults(node)
        return
    yield from _argument_faults(node, schema)
    yield from _result_faults(node, schema)
    if schema.name == "aten._assert_scalar.default" and node.inputs:
        condition = python_value(node.inputs[0].arg)
        if isinstance(condition, int | float) and not isinstance(condition, bool):
            yield "bad-argument", ".inputs[0].arg", "torch cannot assert a number"
    if is_functional and schema.written:
        message = f"{schema.name} changes an argument, which the dialect ATEN forbids"
        yield "bad-dialect", ".target", message


def _absence(target: str, release: Release | None) -> str | None:
    if target in (GRAD_REGION, DELEGATE_CALL) or _schemas(target, release):
        return None
    name = quoted(short_target(target))
    if (having := list(schema_history(target))) and release:
        return f"{release.title} lacks {name}, which {having[0]} to {having[-1]} have"
    namespace, _, rest = short_target(target).partition(".")
    is_misspelt = resembles(namespace, ["aten"], 0.8) and schema_history(f"aten.{rest}")
    is_possible = _OPEN.fullmatch(target) and not is_misspelt
    return None if is_possible else f"no release of torch has {name}"


def _function_faults(node: s.Node) -> Iterator[Fault]:
    """Python's own arithmetic, on sizes."""
    module, _, name = node.target.partition(".")
    if function := getattr(
        {"_operator": operator, "math": math}.get(module), name, None
    ):
        import inspect  # slow to import

        with suppress(ValueError):  # a few have no signature
            try:
                inspect.signature(function).bind(*node.inputs)
            except TypeError as error:
                yield "bad-argument", ".inputs", f"{node.target}: {error}"
        if len(node.outputs) != 1 and name != "getitem":
            yield "bad-result", ".outputs", f"{node.target} gives one value"
        elif not name.endswith("item") and node.outputs[0].type == "as_tensor":
            yield "bad-result", ".outputs", f"torch loads {node.target} only on sizes"


def _argument_faults(node: s.Node, schema: OperatorSchema) -> Iterator[Fault]:
    positional = [x.name for x in schema.parameters if not x.is_keyword_only]
    given = {item.name: item for item in reversed(node.inputs)}
    for index, item in enumerate(node.inputs):
        path, name = f".inputs[{index}]", quoted(item.name)
        if (parameter := schema.parameter(item.name)) is None:
            message = f"{schema.name} has no argument {name}, so torch would drop it"
            yield "bad-argument", path, message
        elif given[item.name] is not item:
            yield "bad-argument", path, f"{name} is given twice"
        elif parameter.is_written and item.arg.type == "as_tensor":
            continue  # ExecuTorch names a whole list of allocations so
        elif not _fits(python_value(item.arg), parameter.type, schema.name):
            found = quoted(format_argument(item.arg))
            message = f"{schema.name} takes {name} as {parameter.type}, not {found}"
            yield "bad-argument", f"{path}.arg", message
        elif item.kind == s.ArgumentKind.POSITIONAL and (
            item.name not in positional
            or not all(
                earlier in given and _is_positional(given[earlier], schema)
                for earlier in positional[: positional.index(item.name)]
                if earlier in given or _default(schema, earlier) is not REQUIRED
            )
        ):
            message = f"{name} is passed by position, where {schema.name} takes another"
            yield "bad-argument", f"{path}.kind", message
    absent = [
        x.name
        for x in schema.parameters
        if x.default is REQUIRED and x.name not in given
    ]
    if absent:
        others = schema_history(node.target).values()
        is_sure = any(all(_default(x, n) is REQUIRED for x in others) for n in absent)
        code = "missing-argument" if is_sure else "bad-argument"
        yield code, ".inputs", f"{schema.name} needs {listed(absent)}"


def _is_positional(item: s.NamedArgument, schema: OperatorSchema) -> bool:
    """If the file does not say, torch passes one that has a default as a keyword."""
    if item.kind is None:
        return _default(schema, item.name) is REQUIRED
    return item.kind == s.ArgumentKind.POSITIONAL


def _default(schema: OperatorSchema, name: str) -> object:
    parameter = schema.parameter(name)
    return parameter.default if parameter else None


def _result_faults(node: s.Node, schema: OperatorSchema) -> Iterator[Fault]:
    outputs = list(map(python_value, node.outputs))
    types = [result.type for result in schema.results]
    if not types and all(output is None for output in outputs):
        return
    if len(types) == 1 and types[0].endswith("]") and len(outputs) != 1:
        outputs = [outputs]  # some writers spread a list of results
    fits = len(outputs) == len(types) and all(
        output is None or _fits(output, kind, "aten.")
        for output, kind in zip(outputs, types, strict=True)
    )
    if not fits:
        message = (
            f"{schema.name} gives ({', '.join(types)}), which these outputs are not"
        )
        yield "bad-result", ".outputs", message


def _fits(value: Any, declared: str, callee: str) -> bool:
    kind = value.kind if isinstance(value, Ref) else type(value).__name__
    if declared.endswith("?"):
        return value is None or _fits(value, declared[:-1], callee)
    if kind not in _KINDS:  # such as what the schema has gained
        return True
    if match := _LIST.fullmatch(declared):
        if kind == "list":
            return all(_fits(item, match[1], callee) for item in value)
        repeats = bool(match[2]) and match[1] != "SymInt"  # `int[2]` takes 3
        return repeats and _fits(value, match[1], callee)
    if declared == "Tensor" and kind in _NUMBERS:
        return bool(_WRAPS_NUMBERS.match(callee))
    return kind in _TAKES.get(declared, _KINDS)


def _subgraph_faults(node: s.Node) -> Iterator[Fault]:
    """The operators whose subgraphs take their operands, and give their results."""
    name = short_target(node.target).removeprefix("higher_order.")
    if name not in SUBGRAPH_POSITIONS:
        return
    values = [python_value(item.arg) for item in node.inputs]
    places = SUBGRAPH_POSITIONS[name]
    graphs = [x.graph for x in subgraphs(node)]
    if len(graphs) != len(places) or not all(
        place < len(values) and isinstance(values[place], s.GraphArgument)
        for place in places
    ):
        yield "bad-argument", ".inputs", f"{name} takes subgraphs at the positions {list(places)}"
        return
    if name == "wrap_with_set_grad_enabled" and not isinstance(values[0], bool):
        yield "bad-argument", ".inputs[0].arg", f"{name} takes a bool first"
    if node.is_hop_single_tensor_return and not graphs[-1].is_single_tensor_return:
        message = f"{name} is said to give one tensor, and its subgraph gives a tuple"
        yield "bad-result", ".is_hop_single_tensor_return", message
    operands = passed_operands(node)
    for graph in graphs:
        pairs = zip(graph.inputs, operands, strict=False)
        if len(graph.inputs) != len(operands) or any(
            taken.type == "as_tensor" and not isinstance(given, Ref)
            for taken, given in pairs
        ):
            yield "bad-argument", ".inputs", f"{name}'s subgraph takes other operands"
            return
    returned = len(graphs[-1].outputs)
    lengths = [
        len(x) if isinstance(x, list) else 1 for x in map(python_value, node.outputs)
    ]
    if returned and returned < sum(lengths):
        yield "bad-result", ".outputs", f"the subgraph gives only {returned} results"
