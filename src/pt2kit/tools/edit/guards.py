"""Drop the guard code that checks nothing, so that torch has none to execute."""

import warnings
from dataclasses import replace

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.guards.prover import unproved_guards
from pt2kit.messages import listed, located, quoted
from pt2kit.syntax.guards import guard_inputs, parse_guard
from pt2kit.tools.edit.rewriting import chosen_programs
from pt2kit.tools.sources import Source, as_archive


def strip_implied_guards(archive: Source, name: str | None = None) -> Archive:
    """A copy without the guards that the inputs' shapes and ranges imply.

    It takes and refuses the same inputs. A warning names the guards that have to stay.
    """
    archive = as_archive(archive)
    result = archive.copy()
    for each in chosen_programs(result, name):
        program = result.program(each)
        with located(archive.label):
            kept = set(unproved_guards(program))
            implied = [code for code in program.guards_code if code not in kept]
            if result.sample_inputs_bytes(each):
                kept.update(_on_derived_sizes(program, implied))
        guards = [code for code in program.guards_code if code in kept]
        if guards != program.guards_code:
            result.set_program(replace(program, guards_code=guards), each)
        if guards:
            hint = "; some go with the sample inputs" if kept & set(implied) else ""
            message = f"{quoted(each)} still needs the guards {listed(guards)}{hint}"
            warnings.warn(message, stacklevel=2)
    return result


def _on_derived_sizes(program: s.ExportedProgram, codes: list[str]) -> list[str]:
    """Beside sample inputs, torch checks a size such as `s0 + 1` by guard code alone."""
    inputs = Inputs(program)
    paths = {
        source.path
        for source, line, _ in inputs.sizes
        if line is None or (line.symbol and (line.slope, line.offset) != (1, 0))
    }
    reads = {code: map(inputs.flat, guard_inputs(parse_guard(code))) for code in codes}
    return [code for code in codes if any(x and x.path in paths for x in reads[code])]
