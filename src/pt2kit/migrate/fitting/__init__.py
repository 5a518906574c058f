"""What a release's loader asks of a program beyond its schema."""

import pt2schema as s
from pt2kit.migrate.fitting.in_place import make_functional
from pt2kit.migrate.fitting.loaders import check_loadable
from pt2kit.migrate.fitting.metadata import make_metadata_loadable
from pt2kit.migrate.fitting.operators import fit_operators
from pt2kit.migrate.fitting.parts import graphs_of
from pt2kit.migrate.releases import Release
from pt2kit.migrate.report import Report


def fit(program: s.ExportedProgram, source: Release, report: Report) -> None:
    graphs = graphs_of(program)
    make_metadata_loadable(graphs, report)
    if source == report.target:
        return
    if report.target.family == "torch" and report.target.number < (2, 5):
        make_functional(graphs, report)
    fit_operators(graphs, source, report)
    check_loadable(program, graphs, report)
