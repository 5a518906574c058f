"""Keeping a program as strict about its inputs as it was.

Up to 2.8, torch checks inputs against the shapes in the graph. From 2.9, if there are
sample inputs, it checks fixed sizes, ranges and equal sizes that way, but a relation
such as `y == x + 1` only through `guards_code`.
"""

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.guards.inputs import Inputs, Line, Size
from pt2kit.ir.guards.prover import unproved_guards
from pt2kit.messages import listed, quoted
from pt2kit.migrate.detection import release_number
from pt2kit.migrate.releases import Feature, Release
from pt2kit.migrate.report import Report
from pt2kit.migrate.target_checks.assertions import Assertions
from pt2kit.migrate.target_checks.input_sizes import (
    free_compound_sizes,
    start_ranges_at_two,
)
from pt2kit.migrate.target_checks.scalar_nodes import Inexpressible
from pt2kit.syntax.guards import (
    Guard,
    Input,
    Literal,
    Operation,
    format_guard,
    parse_guard,
    replace_inputs,
)


def carry_input_checks(
    program: s.ExportedProgram, source: Release, report: Report, has_samples: bool
) -> bool:
    """Move the checks to where the target looks. False if sample inputs must go."""
    target = report.target
    if not target.has(Feature.GUARD_CODE):
        if source != target:
            free_compound_sizes(program, report)
        _replace_guards(program, report, has_samples)
        if source != target and not target.has(Feature.SIZES_BELOW_TWO):
            start_ranges_at_two(program, report)
        # ExecuTorch has no guard code, yet runs on a torch that relies on it.
        gains_risk = target.family == "executorch" and source.family == "torch"
        keeps = not (gains_risk and has_samples and _relations(Inputs(program)) != [])
    elif has_samples and _predates_guards(program, source):
        keeps = _add_guards(program, report)
    else:
        keeps = True
        if (
            has_samples
            and source != target
            and not target.has(Feature.TRACED_INPUT_NAMES)
        ):
            _respell_guards(program, report)
    if not keeps:
        report.note(
            f"dropped the sample inputs: with them, {target.title} would not check "
            "inputs as before"
        )
    return keeps


def _predates_guards(program: s.ExportedProgram, source: Release) -> bool:
    """A program may also have been moved into a newer archive by hand."""
    stated = release_number(program.torch_version)  # the oldest stated none
    guards = Feature.GUARD_CODE
    return not (source.has(guards) and stated and stated >= guards.since)


def _replace_guards(
    program: s.ExportedProgram, report: Report, has_samples: bool
) -> None:
    unimplied = list(dict.fromkeys(unproved_guards(program)))
    if unimplied and has_samples:
        _assert_guards(program, unimplied, report)
    elif unimplied:
        for text in unimplied:
            report.note(
                f"dropped the guard {quoted(text)}, which torch does not run without "
                "sample inputs"
            )
    elif program.guards_code:
        report.note("dropped guard code that the shapes of the inputs imply")
    program.guards_code = []


def _respell_guards(program: s.ExportedProgram, report: Report) -> None:
    """Each input by the name that it has in the loaded module's `forward`."""
    inputs, kept, unnamed = Inputs(program), [], []

    def own_name(read: Input) -> Input:
        flat = inputs.flat(read)
        if flat is None or inputs.has_own_name(read):
            return read
        if (spelled := inputs.spelled(flat)) is None:
            raise Inexpressible(format_guard(read))
        return spelled

    for text in program.guards_code:
        try:
            guard = parse_guard(text)
            if (renamed := replace_inputs(guard, own_name)) != guard:
                text = format_guard(parse_guard(format_guard(renamed)))
                report.note("named the inputs in guard code as forward names them")
        except FormatError:
            pass  # for validation to report
        except Inexpressible:
            unnamed.append(text)
            continue
        kept.append(text)
    program.guards_code = kept
    if unnamed:
        _assert_guards(program, unnamed, report)


def _assert_guards(
    program: s.ExportedProgram, guards: list[str], report: Report
) -> None:
    assertions = Assertions(program)
    remedy = f"use `pt2kit edit --strip-sample-inputs --to {report.target}`"
    remedy = "delete it from guards_code in the JSON" if report.is_bare else remedy
    for text in guards:
        try:
            assertions.add(parse_guard(text))
        except (FormatError, Inexpressible):
            feature = f"the guard {quoted(text)}, which no assertion there can state"
            report.too_new("the inputs", feature, Feature.GUARD_CODE.first)
            report.advise(feature, f"to give up the check, {remedy}")
    program.graph_module.graph.nodes[:0] = assertions.nodes
    report.note(
        f"asserted in the graph what the shapes do not imply: {listed(guards)}; the "
        "program's digest changes"
    )


def _add_guards(program: s.ExportedProgram, report: Report) -> bool:
    inputs = Inputs(program)
    guards = _relations(inputs)
    if guards is None or not all(map(_survives_pasting, inputs.strings())):
        return False
    for text in guards:
        if text not in program.guards_code:
            program.guards_code.append(text)
            report.note(f"added the guard {text}, which the shapes used to enforce")
    report.note(
        f"{report.target.title} checks an input's number of dimensions only in an "
        "archive without sample inputs"
    )
    return True


def _survives_pasting(text: str) -> bool:
    """From 2.9 torch pastes such text between quotes, into code that it runs."""
    return text.isprintable() and not any(mark in text for mark in "'\"\\")


def _relations(inputs: Inputs) -> list[str] | None:
    """Guards for what only the old check saw. None if they cannot be written."""
    symbolic = [size for size in inputs.sizes if not size.line or size.line.symbol]
    if all(size.line and size.line[1:] == (1, 0) and size.limits for size in symbolic):
        return []
    sizes: list[tuple[Input, Line, Size]] = []
    for size in symbolic:
        if not size.line or not (source := inputs.spelled(size.source)):
            return None
        sizes.append((source, size.line, size))
    guards: list[Guard] = []
    anchors: dict[str | None, tuple[Guard, Line]] = {}
    for source, line, size in sorted(sizes, key=lambda x: x[1][1:] != (1, 0)):
        anchor, anchor_line = anchors.setdefault(line.symbol, (source, line))
        if anchor is source and line.slope > 1:
            rest = Operation(
                "%", (_linear(source, 1, -line.offset), Literal(line.slope))
            )
            guards.append(Operation("==", (rest, Literal(0))))
        elif anchor is not source and not (line == anchor_line and size.limits):
            guards.append(_tie(source, line, anchor, anchor_line))
    return _printed(guards)


def _tie(size: Guard, line: Line, anchor: Guard, known: Line) -> Guard:
    """Both lines with their symbol eliminated."""
    offset = known.slope * line.offset - line.slope * known.offset
    sides = _linear(size, known.slope, 0), _linear(anchor, line.slope, offset)
    return Operation("==", sides)


def _linear(size: Guard, slope: int, offset: int) -> Guard:
    term = size if slope == 1 else Operation("*", (Literal(slope), size))
    return Operation("+", (term, Literal(offset))) if offset else term


def _printed(guards: list[Guard]) -> list[str] | None:
    """torch runs this text, and the names in it come from the file: parse it back."""
    texts = [format_guard(guard) for guard in guards]
    try:
        return [format_guard(parse_guard(text)) for text in texts]
    except FormatError:
        return None
