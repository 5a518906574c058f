"""What `pt2kit inspect` prints."""

from collections.abc import Mapping, Sequence

from pt2kit import records
from pt2kit.cli import terminal
from pt2kit.cli.terminal import byte_size, counted, show_table
from pt2kit.ir.operators import short_target
from pt2kit.tools.inspect import facts
from pt2kit.tools.inspect.delegation import nested_delegates, operator_tables
from pt2kit.tools.inspect.summary import inspect
from pt2kit.tools.sources import opened, required_programs

_SHOWN_WEIGHTS = 40


def run(
    files: Sequence[str],
    program: str | None = None,
    graph: bool = False,
    every: bool = False,
    as_json: bool = False,
) -> int:
    [file] = files
    if graph:
        _show_listings(file, program)
    elif as_json:
        terminal.show_json(records.asdict(inspect(file, program)))
    else:
        _show_archive(inspect(file, program), every)
    return 0


def _show_listings(file: str, name: str | None) -> None:
    from pt2kit.tools.inspect.listing import listing

    with opened(file) as source:
        programs = required_programs(source, name)
        for stored in programs:
            if len(programs) > 1:
                terminal.show(f"# Program {stored.name}", bold=True)
            terminal.show_lines(listing(stored.read()[0]))


def _show_archive(summary: facts.ArchiveSummary, every: bool) -> None:
    terminal.show(f"{summary.path}: release {summary.release}, {summary.layout} layout")
    for program in summary.programs:
        _show_program(program, every)
    for model in summary.compiled_models:
        rows = [("size", byte_size(model.bytes)), *model.metadata.items()]
        show_table(f"Compiled model {model.name}", [(k, str(v)) for k, v in rows])
    pickles = [(pickle.member, _pickled(pickle)) for pickle in summary.pickles]
    pickles += [
        (f"{delegate.name}: {pickle.member}", _pickled(pickle))
        for program in summary.programs
        for _, delegate in nested_delegates(program)
        for pickle in delegate.pickles
        if not pickle.tensors_only
    ]
    show_table("Pickled members", pickles)
    _show_files("Extra files", summary.extra_files)
    _show_files("Other members", summary.other_members)


def _show_files(title: str, files: Sequence[facts.FileSummary]) -> None:
    show_table(title, [(file.name, byte_size(file.bytes)) for file in files], [1])


def _pickled(pickle: facts.PickleSummary) -> str:
    if pickle.tensors_only:
        return "tensors only"
    if pickle.imports:
        return f"torch would import {', '.join(pickle.imports)}"
    return pickle.problem or "not understood"


def _show_program(program: facts.ProgramSummary, every: bool) -> None:
    show_table(f"Program {program.name}", _overview(program))
    show_table("Inputs", [_port(port) for port in program.inputs])
    show_table("Outputs", [_port(port) for port in program.outputs])
    show_table("Dynamic ranges", [_range(limits) for limits in program.ranges])
    if program.delegates:
        _show_delegates(program)
    for title, _, counts in operator_tables(program):
        _show_operators(title, counts)
    if program.delegates and not program.cpu_operators:
        show_table("Left on the CPU", [("nothing",)])
    show_table("Custom operators needed", [(op,) for op in program.custom_operators])
    _show_weights(program, every)
    show_table("Weights that are missing", [(n,) for n in program.missing_weights])
    objects = [
        (o.name, byte_size(o.bytes), ", ".join(o.imports)) for o in program.objects
    ]
    show_table("Pickled objects", objects, [1])
    show_table("Guard code", [(guard,) for guard in program.guards])


def _overview(program: facts.ProgramSummary) -> list[tuple[str, str]]:
    graph = counted(program.nodes, "node")
    if program.subgraphs:
        below = sum(program.operators.values()) - program.nodes
        graph += f", and {below:,} in {counted(program.subgraphs, 'subgraph')}"
    rows = {
        "producer": program.producer,
        "schema": "{}.{}".format(*program.schema_version),
        "dialect": ", ".join(program.verifiers),
        "opsets": ", ".join(f"{k} {v}" for k, v in program.opset_version.items()),
        "graph": graph,
    }
    return [(label, text) for label, text in rows.items() if text]


def _port(port: facts.PortSummary) -> tuple[str, str, str]:
    role = "" if port.kind.startswith("user_") and not port.target else port.kind
    role = f"{role.replace('_', ' ')} {port.target or ''}"
    return port.name or "(literal)", port.type, role


def _range(limits: facts.RangeSummary) -> tuple[str, str, str]:
    if limits.max is None:
        text = "any" if limits.min is None else f"{limits.min} or more"
    else:
        text = f"{'up' if limits.min is None else limits.min} to {limits.max}"
    return limits.expression, text, ", ".join(limits.used_by)


def _show_operators(title: str, counts: Mapping[str, int]) -> None:
    show_table(title, [(f"{n:,}", short_target(op)) for op, n in counts.items()], [0])


def _show_delegates(program: facts.ProgramSummary) -> None:
    header = ("module", "backend", "operators", "payload", "weights", "compile specs")
    rows = [_delegate_row(*placed) for placed in nested_delegates(program)]
    show_table("Delegates", rows, [2, 3, 4], header)


def _delegate_row(depth: int, delegate: facts.DelegateSummary) -> tuple[str, ...]:
    named = sum(entry.bytes for entry in delegate.named_data)
    return (
        "  " * depth + delegate.name,
        delegate.backend,
        f"{sum(delegate.program.cpu_operators.values()):,}",
        byte_size(delegate.processed_bytes + named),
        byte_size(delegate.program.stored_bytes),
        ", ".join(spec.name for spec in delegate.compile_specs),
    )


def _show_weights(program: facts.ProgramSummary, every: bool) -> None:
    weights = program.weights
    size = byte_size(program.stored_bytes)
    title = f"Weights: {counted(len(weights), 'tensor')}, {size} stored"
    if not every and len(weights) > _SHOWN_WEIGHTS:
        weights = sorted(weights, key=lambda weight: -weight.bytes)[:_SHOWN_WEIGHTS]
        title += f" (the largest {_SHOWN_WEIGHTS}; --all lists every one)"
    show_table(title, list(map(_weight_row, weights)), [4])


def _weight_row(weight: facts.WeightSummary) -> tuple[object, ...]:
    relations = {"tied": "tied to", "overlapping": "overlapping views, with"}
    relation = relations.get(weight.sharing or "", "one storage with")
    notes = (
        "" if weight.device == "cpu" else f"on {weight.device}",
        "" if weight.has_data else "no data",
        f"{relation} {weight.shares_with}" if weight.sharing else "",
    )
    kind, size = weight.kind.replace("_", " "), byte_size(weight.bytes)
    note = "; ".join(filter(None, notes))
    return weight.name, kind, weight.dtype, weight.shape, size, note
