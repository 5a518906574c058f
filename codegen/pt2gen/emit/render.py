"""Templates to formatted text."""

import functools
from collections.abc import Mapping
from importlib import resources

import jinja2

from pt2gen.emit import NOTICE
from pt2gen.emit.formatting import format_modules

HEADER = f"# {NOTICE}\n"


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("pt2gen_templates", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render_modules(
    folder: str, contexts: Mapping[str, Mapping[str, object]]
) -> dict[str, str]:
    """Each module from the template of its name, with its own context."""
    texts = {
        name: _environment().get_template(f"{folder}/{name}.jinja").render(context)
        for name, context in contexts.items()
    }
    return {name: HEADER + text for name, text in format_modules(texts).items()}


def copied_modules(folder: str) -> dict[str, str]:
    """Hand-written modules, which are formatted where they are kept."""
    files = resources.files("pt2gen_templates").joinpath(folder).iterdir()
    return {
        file.name: HEADER + file.read_text(encoding="utf-8")
        for file in sorted(files, key=lambda file: file.name)
        if file.name.endswith(".py") and file.name != "__init__.py"
    }
