"""What a release's loader asks of a program beyond its schema."""

from collections.abc import Collection

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.walking import graphs_in
from pt2kit.migrate.kernels.crossing import cross_kernels
from pt2kit.migrate.kernels.grouped_queries import repeat_grouped_heads
from pt2kit.migrate.releases import Feature, Release, parse_release
from pt2kit.migrate.report import Report
from pt2kit.migrate.target_checks.in_place import make_functional
from pt2kit.migrate.target_checks.input_names import rename_reserved_inputs
from pt2kit.migrate.target_checks.loaders import check_loadable
from pt2kit.migrate.target_checks.metadata import make_metadata_loadable
from pt2kit.migrate.target_checks.operators import adapt_operators
from pt2kit.migrate.target_checks.regions import inline_regions


def adapt_to_target(
    program: s.ExportedProgram,
    source: Release,
    report: Report,
    overlapping: Collection[tuple[str, ...]],
) -> None:
    if not report.target.has(Feature.RESERVED_INPUT_NAMES):
        rename_reserved_inputs(program, report)
    graphs = graphs_in(program)
    make_metadata_loadable(graphs, report)
    source = origin_of(program, source)
    if source == report.target:
        return
    if inline_regions(program, graphs, report):
        graphs = graphs_in(program)
    if not report.target.has(Feature.IN_PLACE_OPERATORS):
        make_functional(program, graphs, report, overlapping)
    repeat_grouped_heads(program, graphs, report)
    cross_kernels(program, graphs, source, report)
    adapt_operators(graphs, source, report)
    check_loadable(program, graphs, report)


def origin_of(program: s.ExportedProgram, source: Release) -> Release:
    """A program that was put into another release's archive still names its own."""
    try:
        stated = parse_release(program.torch_version)
    except Error:
        return source
    return stated if source.family == "torch" else source
