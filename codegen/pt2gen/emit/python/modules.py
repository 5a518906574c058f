"""Python modules from templates: marked, and laid out as black would."""

import ast
from collections.abc import Mapping

from pt2gen.emit import TEMPLATES
from pt2gen.emit.python.formatting import format_module
from pt2gen.plugin import NOTICE, Request

HEADER = f"# {NOTICE}\n"
HANDS_OFF = "# fmt: off\n# isort: skip_file\n# flake8: noqa\n# ruff: noqa: PGH004\n"
"""Turns away a project's formatters and linters. Ruff heeds flake8's line, and the last
one keeps it from reporting that line."""


def render_modules(
    request: Request, folder: str, contexts: Mapping[str, Mapping[str, object]]
) -> dict[str, str]:
    """Each module from the template of its name, with its own context."""
    texts = {
        name: request.render(f"{folder}/{name}.jinja", context)
        for name, context in contexts.items()
    }
    for name, text in texts.items() if request.templates else ():
        ast.parse(text, name)  # the formatter passes over what is not Python
    return {name: HEADER + HANDS_OFF + format_module(x) for name, x in texts.items()}


def copied_modules(request: Request, folder: str) -> dict[str, str]:
    """Hand-written modules, which are formatted where they are kept."""
    return {
        file.name: HEADER + HANDS_OFF + request.read(f"{folder}/{file.name}")
        for file in sorted((TEMPLATES / folder).glob("*.py"))
        if file.name != "__init__.py"
    }
