"""Node metadata that torch saves, and then cannot load."""

import re
from functools import cache

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.migrate.releases import Feature
from pt2kit.migrate.report import Report
from pt2kit.syntax.module_stack import is_loadable, make_loadable

_PARENTHESES = re.compile(r"\([^();]*\)")


def make_metadata_loadable(graphs: list[s.Graph], report: Report) -> None:
    brackets = report.target.has(Feature.STACK_BRACKETS)
    drops_parentheses = not brackets and report.target.has(Feature.STACK_PARENTHESES)

    @cache
    def module_stack(text: str) -> str:
        if drops_parentheses and is_loadable(
            _PARENTHESES.sub("", text), brackets=False
        ):
            return text
        try:
            loadable = make_loadable(text, brackets=brackets)
        except FormatError:
            report.note("dropped each nn_module_stack that torch could not load")
            return ""
        if loadable != text:
            report.note("escaped commas and semicolons in nn_module_stack")
        return loadable

    @cache
    def source_stack(text: str) -> str:
        if all(entry.count(",") == 1 for entry in text.split(";")):
            return text
        report.note("dropped each source_fn_stack that torch could not load")
        return ""

    fixers = ("nn_module_stack", module_stack), ("source_fn_stack", source_stack)
    for graph in graphs:
        for node in graph.nodes:
            for key, fix in fixers:
                if text := node.metadata.get(key):
                    node.metadata[key] = fix(text)
                    if not node.metadata[key]:
                        del node.metadata[key]
