"""Make a module, or the span between values, a program of its own."""

from collections.abc import Sequence

import pt2schema as s
from pt2kit.archive import Archive, Tensor
from pt2kit.archive.samples import SampleInputs
from pt2kit.errors import Error
from pt2kit.ir.arguments import Ref
from pt2kit.ir.editing.program import warn_of_lost_guards
from pt2kit.ir.editing.reading import Value
from pt2kit.ir.guards.carrying import CarriedGuards
from pt2kit.ir.signature import USER_KINDS, program_inputs
from pt2kit.ir.walking import defined_names, value_metadata
from pt2kit.messages import listed, located, quoted
from pt2kit.tools.edit import samples
from pt2kit.tools.edit.cutting.assembly import assemble
from pt2kit.tools.edit.cutting.outputs import copy_outputs, overwritten_outputs
from pt2kit.tools.edit.cutting.selection import check_modes, select_module, select_span
from pt2kit.tools.edit.cutting.sizes import with_own_symbols
from pt2kit.tools.edit.cutting.writes import warn_of_lost_write
from pt2kit.tools.edit.editor import Editor, editable_program
from pt2kit.tools.sources import Source, as_archive
from pt2schema._collector import collector_paused


def cut(
    archive: Source,
    module: str | None = None,
    *,
    inputs: Sequence[Value] = (),
    outputs: Sequence[Value] = (),
    name: str | None = None,
) -> Archive:
    """A copy whose program is only one module, or what leads from `inputs` to `outputs`.

    It has only the weights that it reads. Values and weights keep their names.
    """
    first, last = _names(inputs), _names(outputs)
    if bool(module) == bool(last) or (module and first):
        raise Error("a cut takes either a module, or outputs and any inputs")
    if not isinstance(module, str | None):
        raise Error("a cut takes the path of one module, such as 'layers.0'")
    result = as_archive(archive).copy()
    name = result.resolve(name)
    what = quoted(module) if module else f"up to {listed(last)}"
    with collector_paused(), located(f"{result.label}: cannot cut {what}"):
        whole = editable_program(result, name)
        selection = (
            select_module(whole, module) if module else select_span(whole, first, last)
        )
        check_modes(selection)
        old_samples = result.sample_inputs(name)
        known = samples.sample_values(whole, old_samples)
        former = assemble(whole, selection)
        warn_of_lost_write(whole, selection, former)
        overwritten = overwritten_outputs(selection, former)
        part, sizes = with_own_symbols(former, samples.sample_sizes(whole, known))
        # A name in a subgraph says nothing of the input of that name.
        is_top = selection.graph is whole.graph_module.graph
        part.guards_code, lost = CarriedGuards(whole, by_name=is_top).onto(part, former)
        warn_of_lost_guards(lost)
        result.set_program(part, name)
        result.set_sample_inputs(
            old_samples and _samples(part, known if is_top else {}, sizes), name
        )
        editor = Editor(result, name)
        editor._remove_orphans()
        copy_outputs(editor, overwritten)
    return editor.to_archive()


def _names(values: Value | Sequence[Value]) -> list[str]:
    """A node stands for all of its results."""
    names: list[str] = []
    for value in [values] if isinstance(values, Value) else values:
        if isinstance(value, s.Node):
            names += defined_names(value)
        else:
            names.append(value.name if isinstance(value, Ref) else str(value))
    return names


def _samples(
    program: s.ExportedProgram, known: dict[str, object], sizes: dict[str, int]
) -> SampleInputs | None:
    """The whole program's where it has them, and zeros for what it computes."""
    graph = program.graph_module.graph
    names = [x.name or "" for x in program_inputs(program) if x.kind in USER_KINDS]
    try:
        return (
            tuple(
                (
                    known[x]
                    if isinstance(known.get(x), Tensor)
                    else samples.zeros_like(value_metadata(graph, x), sizes)
                )
                for x in names
            ),
            {},
        )
    except Error as error:
        samples.warn_of_lost_samples(str(error))
        return None
