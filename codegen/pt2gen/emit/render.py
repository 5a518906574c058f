"""Find and fill templates, for any language."""

import contextlib
import functools
import traceback
from collections.abc import Mapping
from pathlib import Path

import jinja2

from pt2gen.diagnostics import Diagnostic, Refusal, did_you_mean
from pt2gen.emit import NOTICE, TEMPLATES
from pt2gen.files import read_file, shown
from pt2gen.model import Position


def render(
    name: str, context: Mapping[str, object], overrides: Path | None, own: Path | None
) -> str:
    try:
        template = _environment(overrides, own).get_template(name)
        return template.render({"notice": NOTICE, **context})
    except Exception as error:
        raise _located(error, name, overrides, own) from None


def read(name: str, overrides: Path | None, own: Path | None) -> str:
    environment = _environment(overrides, own)
    assert environment.loader
    try:
        return environment.loader.get_source(environment, name)[0].lstrip("\ufeff")
    except (jinja2.TemplateNotFound, UnicodeDecodeError) as error:
        raise _located(error, name, overrides, own) from None


def check_overrides(folder: Path) -> None:
    """Refuse a template that looks like an override, but would never be used."""
    if not folder.is_dir():
        fix = "correct `templates` in pyproject.toml"
        message = "the templates folder does not exist"
        raise Refusal(Diagnostic(message, shown(folder), fix=fix))
    known = {x.relative_to(TEMPLATES).as_posix() for x in TEMPLATES.rglob("*.jinja")}
    own = {x.relative_to(folder).as_posix(): x for x in folder.rglob("[!.]*.jinja")}
    texts = b"".join(map(read_file, own.values()))
    for name in sorted(own.keys() - known):
        misplaced = sorted(x for x in known if x.endswith(f"/{name}"))
        is_among_ours = "/" in name and (TEMPLATES / name).parent.is_dir()
        if (misplaced or is_among_ours) and name.encode() not in texts:
            message = "this overrides no template, and no other template names it"
            fix = did_you_mean(name, misplaced or sorted(known))
            raise Refusal(Diagnostic(message, shown(own[name]), fix=fix))


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Jinja takes an entry only for the same template text. This file sets its syntax."""

    def get_source_checksum(self, source: str) -> str:
        settings = jinja2.__version__ + Path(__file__).read_text(encoding="utf-8")
        return super().get_source_checksum(settings + source)

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with contextlib.suppress(OSError):  # a read-only install only costs time
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


def _environment(overrides: Path | None, own: Path | None) -> jinja2.Environment:
    if not overrides and not own:
        return _built_in_environment()
    originals = jinja2.FileSystemLoader(own or TEMPLATES, encoding="utf-8-sig")
    loaders = [
        jinja2.FileSystemLoader(overrides or [], encoding="utf-8-sig"),
        originals,
        jinja2.PrefixLoader({"original": originals}),  # for an override to build on
    ]
    return _built_in_environment().overlay(
        loader=jinja2.ChoiceLoader(loaders), bytecode_cache=None
    )


@functools.cache
def _built_in_environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=_CompiledTemplates(str(TEMPLATES / "__pycache__")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _located(
    error: Exception, name: str, overrides: Path | None, own: Path | None
) -> Exception:
    """A mistake in a user's template, at its line. Any other error stays as it is."""
    folders = [x.resolve() for x in (overrides, own) if x]
    if isinstance(error, UnicodeDecodeError) and folders:
        fix = "save it, and any template that it includes, as UTF-8"
        return Refusal(Diagnostic("the template is not UTF-8", name, fix=fix))
    # Jinja puts the templates' own files and lines into the traceback.
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename).resolve()
        if any(map(path.is_relative_to, folders)) and path.suffix != ".py":
            at = Position(frame.lineno or 1, 1)
            message = f"{type(error).__name__}: {error}"
            return Refusal(Diagnostic(message, shown(path), at, frame.line or ""))
    return error
