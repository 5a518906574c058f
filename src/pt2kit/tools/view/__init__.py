"""Draw a program: as a web page that needs nothing else, or for Graphviz."""

import os
from typing import Literal

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.messages import located
from pt2kit.tools.sources import Source, opened, required_programs
from pt2kit.tools.view.boxes import Box
from pt2kit.tools.view.dot import render_dot
from pt2kit.tools.view.overview import add_overview
from pt2kit.tools.view.page import render_page
from pt2kit.tools.view.reading import program_box

__all__ = ["view"]

_DEEPEST = 200  # groups in groups


def view(
    source: Source | s.ExportedProgram,
    name: str | None = None,
    *,
    format: Literal["html", "dot"] = "html",
    depth: int | None = None,
) -> str:
    """The text of an HTML or DOT file that shows the program `name`, or all of them.

    In DOT, groups more than `depth` levels down become single nodes. A page starts
    folded, and opens as far as its reader likes.
    """
    if format not in ("html", "dot"):
        raise Error(f"the format {format!r} is not one of html and dot")
    if depth is not None and (format != "dot" or depth < 0):
        raise Error("a depth must be 0 or more, and is only for the format dot")
    if isinstance(source, s.ExportedProgram):
        root = program_box(source, name or "program")
        if format == "html":
            add_overview(root, source)
    else:
        root = _file_box(source, name, with_overview=format == "html")
    _check_depth(root)
    return render_dot(root, depth) if format == "dot" else render_page(root)


def _check_depth(root: Box) -> None:
    level = [root]
    for _ in range(_DEEPEST):
        level = [child for box in level for child in box.children]
    if level:
        raise Error(f"{root.title}: groups nest past the limit of {_DEEPEST} levels")


def _file_box(source: Source, name: str | None, with_overview: bool) -> Box:
    with opened(source) as file, located(file.label):
        programs = []
        for stored in required_programs(file, name):
            program, _ = stored.read()
            programs.append(program_box(program, stored.name))
            if with_overview:
                add_overview(programs[-1], program, stored)
        facts = {"release": str(file.release)}
    if len(programs) == 1:
        root = programs[0]
    else:
        root = Box("program", "")
        root.hold(programs)
    root.title = os.path.basename(file.label.rstrip("/\\"))
    root.facts = facts | {"program": ", ".join(p.name for p in programs)} | root.facts
    return root
