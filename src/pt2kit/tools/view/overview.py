"""What the page says of a whole program. The counts are those of `inspect`."""

import pt2schema as s
from pt2kit.display import byte_size, counted
from pt2kit.errors import Error
from pt2kit.ir.arguments import value_names
from pt2kit.ir.operators import short_target
from pt2kit.ir.signature import STORED_KINDS, program_inputs
from pt2kit.ir.walking import read_names
from pt2kit.tools.inspect import facts
from pt2kit.tools.inspect.delegation import nested_delegates, operator_tables
from pt2kit.tools.inspect.summary import summarize_graph, with_storage
from pt2kit.tools.sources import BareProgram, NamedProgram
from pt2kit.tools.view import labels
from pt2kit.tools.view.boxes import Box, OperatorCount, OperatorTable


def add_overview(
    box: Box, program: s.ExportedProgram, stored: NamedProgram | None = None
) -> None:
    """`stored` is where the program came from, if it came from a file."""
    try:
        summary = summarize_graph(program, stored.source.label if stored else box.title)
    except Error as error:  # a delegate's weights are damaged; its graph can be drawn
        box.facts = {"counts": f"cannot be made: {error}"} | box.facts
        return
    ports = [port for port in program_inputs(program) if port.kind in STORED_KINDS]
    names = [port.target or "" for port in ports]
    weights = f"{len(names):,} named, and none stored" if names else "none"
    if stored:
        try:
            summary = with_storage(summary, program, stored)
        except Error as error:  # the graph is still worth drawing
            weights = f"cannot be read: {error}"
        else:
            if not isinstance(stored.source, BareProgram):
                weights = _weights([summary])
                names = [weight.name for weight in summary.weights]
    graph = program.graph_module.graph
    read = {name for node in graph.nodes for name in read_names(node)}
    read.update(value_names(graph.outputs))
    used = {port.target for port in ports if port.name in read}
    box.unread_weights = [name for name in names if name not in used]
    box.tables = [
        OperatorTable(title, backend or "", [_count(*each) for each in counts.items()])
        for title, backend, counts in operator_tables(summary)
    ]
    box.facts = _facts(summary, weights) | box.facts


def _facts(summary: facts.ProgramSummary, weights: str) -> dict[str, str]:
    inner = [delegate.program for _, delegate in nested_delegates(summary)]
    delegated = sum(sum(each.cpu_operators.values()) for each in inner)
    left = sum(summary.cpu_operators.values())
    rows = {"producer": summary.producer, "operators": f"{delegated + left:,}"}
    if inner:
        rows["delegated"] = f"{delegated:,}, in {counted(len(inner), 'delegate')}"
        rows["on the CPU"] = f"{left:,}"
    rows["weights"] = weights
    if any(each.weights for each in inner):
        rows["in delegates"] = _weights(inner)
    if summary.missing_weights:
        rows["missing"] = counted(len(summary.missing_weights), "weight")
    if summary.objects:
        rows["pickled"] = counted(len(summary.objects), "object")
    return {key: text for key, text in rows.items() if text}


def _weights(programs: list[facts.ProgramSummary]) -> str:
    count = sum(len(each.weights) for each in programs)
    size = byte_size(sum(each.stored_bytes for each in programs))
    return f"{counted(count, 'tensor')}, {size} stored" if count else "none"


def _count(target: str, count: int) -> OperatorCount:
    category = labels.operator_category(target)
    return OperatorCount(target, short_target(target), category, count)
