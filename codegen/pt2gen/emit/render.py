"""Templates to formatted text."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path

import jinja2

import pt2gen_templates
from pt2gen.emit import NOTICE
from pt2gen.emit.formatting import format_module

HEADER = f"# {NOTICE}\n"
HANDS_OFF = "# fmt: off\n# isort: skip_file\n# flake8: noqa\n# ruff: noqa: PGH004\n"
"""Turns away a project's formatters and linters. Ruff heeds flake8's line, and the last
one keeps it from reporting that line."""

_TEMPLATES = Path(pt2gen_templates.__file__).parent


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Jinja takes an entry only for the same template text. This file sets its syntax."""

    def get_source_checksum(self, source: str) -> str:
        settings = jinja2.__version__ + Path(__file__).read_text(encoding="utf-8")
        return super().get_source_checksum(settings + source)

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with contextlib.suppress(OSError):  # a read-only install only costs time
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        bytecode_cache=_CompiledTemplates(str(_TEMPLATES / "__pycache__")),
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
    return {name: HEADER + HANDS_OFF + format_module(x) for name, x in texts.items()}


def copied_modules(folder: str) -> dict[str, str]:
    """Hand-written modules, which are formatted where they are kept."""
    return {
        file.name: HEADER + HANDS_OFF + file.read_text(encoding="utf-8")
        for file in sorted((_TEMPLATES / folder).glob("*.py"))
        if file.name != "__init__.py"
    }
