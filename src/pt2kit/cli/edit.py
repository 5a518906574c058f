"""`pt2kit edit`."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import pt2kit
from pt2kit.archive import Archive
from pt2kit.archive.layout import DEFAULT_PROGRAM
from pt2kit.cli import terminal
from pt2kit.cli.saving import Command, output_argument, save, saving_options
from pt2kit.errors import Error
from pt2kit.ir.devices import parse_device
from pt2kit.messages import quoted
from pt2kit.migrate import Release
from pt2kit.tools.edit import contents
from pt2kit.tools.edit.debug import strip_debug
from pt2kit.tools.edit.devices import move_devices
from pt2kit.tools.edit.guards import strip_implied_guards
from pt2kit.tools.edit.payloads import strip_sample_inputs, strip_weights


@dataclass(frozen=True)
class _Edits:
    merge: tuple[str, ...]
    rename: tuple[str, ...]
    extract: tuple[str, ...]
    add_extra: tuple[str, ...]
    remove_extra: tuple[str, ...]
    remove_member: tuple[str, ...]
    pin: tuple[str, ...]
    cut: tuple[str, ...]
    strip_assertions: bool
    prune: bool
    device: tuple[str, ...]
    strip_sample_inputs: bool
    strip_implied_guards: bool
    strip_weights: bool
    strip_state_dict: bool
    strip_debug: bool
    strip_modules: bool


def _flag(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, is_flag=True, help=text)


def _repeated(name: str, metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, metavar=metavar, multiple=True, help=text)


@click.command()
@click.argument("file", metavar="IN", type=click.Path(readable=False))
@output_argument
@_repeated("--rename", "[OLD=]NEW", "Rename a program.")
@_repeated("--merge", "[NAME=]FILE", "Add the programs and extra files of an archive.")
@_repeated("--extract", "NAME", 'Keep only this program, as "model".')
@_repeated("--remove-extra", "NAME", "Remove an extra file.")
@_repeated("--add-extra", "[NAME=]FILE", "Add an extra file, or replace it.")
@_repeated("--remove-member", "NAME", "Remove an unknown member, or a folder of them.")
@_repeated(
    "--pin", "SYMBOL=SIZE", "Fix a dynamic size, such as s0=8, or x:1=8 by axis."
)
@_repeated(
    "--cut", "MODULE", "Keep one module, or the span between values IN,IN:OUT,OUT."
)
@_flag("--strip-assertions", "Remove the nodes that assert, and those that feed them.")
@_flag("--prune", "Remove dead nodes and unread weights, but no effect.")
@_repeated("--device", "[OLD=]NEW", "Move one device, or all, such as cuda:0=cpu.")
@_flag("--strip-sample-inputs", "Remove the inputs that it was exported with.")
@_flag("--strip-implied-guards", "Remove guard code that the shapes already imply.")
@_flag("--strip-weights", "Keep the weights' shapes, and remove their data.")
@_flag("--strip-state-dict", "The same, for only what the model's state dict holds.")
@_flag("--strip-debug", "Remove stack traces and other debug metadata.")
@_flag("--strip-modules", "As --strip-debug, and remove module stacks too.")
@_repeated("--keep-metadata", "KEY", "Leave this key, such as custom, when stripping.")
@_flag("--allow-leaks", "Go on if a folder of the stack traces is left elsewhere.")
@click.option("--program", metavar="NAME", help="Edit only this program.")
@saving_options
def command(
    file: str,
    output: str,
    keep_metadata: tuple[str, ...],
    allow_leaks: bool,
    program: str | None,
    release: Release | None,
    drop_unknown: bool,
    **options: Any,
) -> None:
    """Write a changed copy of the archive IN to OUT, which may be the same path.

    Edits are made in the order of this list. An option with a value may be repeated,
    but for --extract, --cut, --program and --to.
    """
    edits = _Edits(**options)
    strips_debug = edits.strip_debug or edits.strip_modules
    if (keep_metadata or allow_leaks) and not strips_debug:
        raise click.UsageError("--keep-metadata and --allow-leaks need --strip-debug")
    if not any(options.values()):
        raise click.UsageError("name an edit, such as --strip-debug")
    if len(edits.extract) > 1 or (edits.extract and program):
        raise click.UsageError("--extract keeps one program, and takes no --program")
    if len(edits.cut) > 1:
        raise click.UsageError("--cut keeps one module or span")
    moves, sizes = _moves(edits.device), _sizes(edits.pin)
    with pt2kit.open(file) as source:
        archive = _with_programs(source.copy(), edits)
    archive = _with_files(archive, edits)
    _check_names(archive, edits, release or archive.release)
    archive = _with_passes(archive, edits, sizes, program)
    if moves:
        archive = move_devices(archive, moves, program)
    if edits.strip_sample_inputs:
        archive = strip_sample_inputs(archive, program)
    if edits.strip_implied_guards:
        archive = strip_implied_guards(archive, program)
    if edits.strip_weights or edits.strip_state_dict:
        only = not edits.strip_weights
        archive = strip_weights(archive, program, state_dict_only=only)
    if strips_debug:
        archive = strip_debug(
            archive,
            program,
            keep=keep_metadata,
            strip_modules=edits.strip_modules,
            allow_leaks=allow_leaks,
        )
    save(archive, output, release, drop_unknown)


def _moves(specs: tuple[str, ...]) -> str | dict[str, str]:
    moves: dict[str, str] = {}
    try:
        for spec in specs:
            old, equals, new = spec.rpartition("=")
            for device in (old, new) if equals else (new,):
                parse_device(device)
            if old in moves or (len(specs) > 1 and not old):
                raise Error("give one device for all, or one OLD=NEW for each")
            moves[old] = new
    except Error as error:
        raise click.BadParameter(terminal.safe(error), param_hint="--device") from None
    return moves.get("", moves)


def _sizes(specs: tuple[str, ...]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for spec in specs:
        match = re.fullmatch(r"([^=]+)=([0-9]{1,19})", spec)
        if not match or sizes.setdefault(match[1], int(match[2])) != int(match[2]):
            message = f"{quoted(spec)}: give each size once, such as s0=8 or x:1=8"
            raise click.BadParameter(message, param_hint="--pin")
    return sizes


def _with_passes(
    archive: Archive, edits: _Edits, sizes: dict[str, int], program: str | None
) -> Archive:
    if not (sizes or edits.cut or edits.strip_assertions or edits.prune):
        return archive
    # Late: the editor would slow the start of every other edit.
    from pt2kit.tools.edit import cutting, pinning, pruning

    if sizes:
        archive = pinning.pin(archive, sizes, program)
    for spec in edits.cut:
        if re.fullmatch(r"[\w, ]*:[\w, ]*", spec):
            inputs, outputs = (re.findall(r"\w+", side) for side in spec.split(":"))
            archive = cutting.cut(archive, inputs=inputs, outputs=outputs, name=program)
        else:
            archive = cutting.cut(archive, spec, name=program)
    if edits.strip_assertions:
        archive = pruning.strip_assertions(archive, program)
    return pruning.prune(archive, program) if edits.prune else archive


def _named_path(spec: str) -> tuple[str | None, str]:
    """`NAME=FILE`, or a file alone, whose path may hold an equals sign."""
    name, equals, path = spec.partition("=")
    return (name, path) if equals and not os.path.exists(spec) else (None, spec)


def _with_programs(archive: Archive, edits: _Edits) -> Archive:
    for spec in edits.rename:
        old, equals, new = spec.rpartition("=")
        archive = contents.rename_program(archive, old if equals else None, new)
    for name, path in map(_named_path, edits.merge):
        with pt2kit.open(path) as other:
            if name is not None and len(other.programs) > 1:
                raise Error(
                    f"{path} holds several programs; --extract one, or give no NAME="
                )
            if name is not None:
                other.rename_program(None, name)
            archive = contents.merge_programs(archive, other)
    if edits.extract:
        archive = contents.extract_program(archive, edits.extract[0])
    return archive


def _with_files(archive: Archive, edits: _Edits) -> Archive:
    files: dict[str, bytes] = {}
    for given, path in map(_named_path, edits.add_extra):
        if (name := Path(path).name if given is None else given) in files:
            raise click.UsageError(f"--add-extra names {quoted(name)} twice")
        files[name] = Path(path).read_bytes()
    archive = contents.edit_extra_files(archive, files, remove=edits.remove_extra)
    for name in edits.remove_member:
        folder = f"{name.rstrip('/')}/"
        unknown = (m.name for m in archive.members if m.role == "unknown")
        for member in [each for each in unknown if each.startswith(folder)] or [name]:
            archive.remove_member(member)
    return archive


def _check_names(archive: Archive, edits: _Edits, target: Release) -> None:
    if not edits.rename or DEFAULT_PROGRAM in archive.programs:
        return
    if target.container == "flat":
        raise Error(
            f"{archive.label}: the format of {target} stores no name for a program; "
            "add --to 2.8 or later"
        )
    terminal.note(
        f"note: no program is called {quoted(DEFAULT_PROGRAM)} now, and "
        "torch.export.load opens no other"
    )
