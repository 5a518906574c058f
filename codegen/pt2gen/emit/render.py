"""Templates to formatted text."""

import functools
from collections.abc import Mapping
from importlib import resources

import black
import jinja2

from pt2gen.emit import NOTICE

HEADER = f"# {NOTICE}\n"

# Fixed here, so that no project's own settings can change the output.
_MODE = black.Mode(target_versions={black.TargetVersion.PY310}, line_length=88)


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("pt2gen_templates", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render_module(template: str, context: Mapping[str, object]) -> str:
    text = _environment().get_template(f"{template}.jinja").render(context)
    return HEADER + black.format_str(text, mode=_MODE)


def copied_modules(folder: str) -> dict[str, str]:
    """Hand-written modules, which are formatted where they are kept."""
    files = resources.files("pt2gen_templates").joinpath(folder).iterdir()
    return {
        file.name: HEADER + file.read_text(encoding="utf-8")
        for file in sorted(files, key=lambda file: file.name)
        if file.name.endswith(".py") and file.name != "__init__.py"
    }
