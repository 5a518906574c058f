"""`pt2kit weights`."""

from typing import Any

import click

import pt2kit
from pt2kit.archive import Archive, Tensor
from pt2kit.archive.layout import DEFAULT_PROGRAM
from pt2kit.cli import saving, terminal
from pt2kit.cli.options import json_option
from pt2kit.cli.progress import progress_bar
from pt2kit.cli.terminal import byte_size, counted
from pt2kit.errors import Error, FormatError
from pt2kit.messages import listed, quoted
from pt2kit.migrate import Release
from pt2kit.tools.weights.catalog import Weight, list_weights
from pt2kit.tools.weights.checkpoints import read_checkpoint
from pt2kit.tools.weights.exporting import Format, export_weights
from pt2kit.tools.weights.replacing import replace_weights

_PATH = click.Path(readable=False)
_program_option = click.option(
    "--program", metavar="NAME", help="The program, if the archive holds several."
)


class _ListByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["list", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_ListByDefault)
def command() -> None:
    """List, export and replace weights. `pt2kit weights FILE` lists them."""


@command.command("list")
@click.argument("file", type=_PATH)
@_program_option
@json_option
def list_command(file: str, program: str | None, as_json: bool) -> None:
    """List the parameters, buffers and constants of FILE."""
    with pt2kit.open(file) as archive:
        program = _chosen(archive, program)
        weights = list_weights(archive, program)
        objects = {key: item.nbytes for key, item in archive.opaque(program).items()}
    if as_json:
        pickled = [{"name": key, "bytes": size} for key, size in objects.items()]
        terminal.show_json({"weights": list(map(_facts, weights)), "objects": pickled})
        return
    rows = list(map(_row, weights))
    rows += [
        (k, "pickled object", "", "", byte_size(n), "") for k, n in objects.items()
    ]
    header = ("name", "kind", "dtype", "shape", "size", "")
    terminal.show_table(None, rows, [4], header)
    distinct = [weight.tensor for weight in weights if not weight.tied_to]
    elements = counted(sum(tensor.numel for tensor in distinct), "element")
    size = byte_size(sum(tensor.nbytes for tensor in distinct))
    terminal.show(f"{counted(len(distinct), 'tensor')}, {elements}, {size}")


def _chosen(archive: Archive, program: str | None) -> str:
    names = archive.programs
    if program is None and len(names) > 1:
        choice = f"it holds {listed(names)}; choose with --program"
        if DEFAULT_PROGRAM not in names:
            raise Error(f"{archive.label}: {choice}")
        terminal.note(f"note: taking {quoted(DEFAULT_PROGRAM)}; {choice}")
    return archive.resolve(program)


def _is_damaged(tensor: Tensor) -> bool:
    try:
        tensor.check()
    except FormatError:
        return True
    return False


def _facts(weight: Weight) -> dict[str, Any]:
    tensor = weight.tensor
    return {
        "name": weight.name,
        "kind": weight.kind,
        "dtype": tensor.dtype,
        "shape": tensor.shape,
        "bytes": tensor.nbytes,
        "device": tensor.device,
        "has_data": tensor.has_data,
        "damaged": _is_damaged(tensor),
        "tied_to": weight.tied_to,
        "delegate": weight.delegate,
    }


def _row(weight: Weight) -> tuple[str, ...]:
    tensor = weight.tensor
    notes = (
        tensor.device != "cpu" and f"on {tensor.device}",
        not tensor.has_data and "no data",
        _is_damaged(tensor) and "damaged: see pt2kit validate",
        weight.tied_to and f"tied to {weight.tied_to}",
        weight.delegate and f"in {weight.delegate}",
    )
    return (
        weight.name,
        weight.kind.removeprefix("tensor_"),
        tensor.dtype,
        str(list(tensor.shape)),
        byte_size(tensor.nbytes),
        "; ".join(note for note in notes if note),
    )


@command.command("export")
@click.argument("file", type=_PATH)
@click.argument("out", type=_PATH, callback=saving.output_file)
@click.option(
    "--format",
    type=click.Choice(["safetensors", "npz"]),
    help="By default the ending of OUT.",
)
@_program_option
def export_command(
    file: str, out: str, format: Format | None, program: str | None
) -> None:
    """Write the weights of FILE to OUT, as safetensors or npz."""
    saving.check_not_input(out, file)
    with pt2kit.open(file) as archive, progress_bar("Exporting") as report:
        export_weights(
            archive, out, _chosen(archive, program), format=format, progress=report
        )


def _pairs(
    context: click.Context, parameter: click.Parameter, specs: tuple[str, ...]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for spec in specs:
        left, equals, right = spec.partition("=")
        if not equals:
            raise click.BadParameter(f"{quoted(spec)} is not {parameter.metavar}")
        if pairs.setdefault(left, right) != right:
            raise click.BadParameter(f"{quoted(left)} is given twice")
    return pairs


@command.command("replace")
@click.argument("file", type=_PATH)
@click.argument("weights", metavar="CHECKPOINT...", nargs=-1, required=True, type=_PATH)
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    callback=saving.output_archive,
    help="The archive to write. It may be FILE.",
)
@click.option(
    "--prefix",
    "prefixes",
    multiple=True,
    metavar="OLD=NEW",
    callback=_pairs,
    help="Where a name in CHECKPOINT starts with OLD, read NEW. Either may be empty.",
)
@click.option("--cast", is_flag=True, help="Convert tensors to the dtypes of FILE.")
@click.option(
    "--tie",
    "ties",
    multiple=True,
    metavar="NAME=OTHER",
    callback=_pairs,
    help="Make two weights of FILE one, so that a value for either fills both.",
)
@click.option("--allow-missing", is_flag=True, help="Keep weights that are not given.")
@click.option("--allow-extra", is_flag=True, help="Pass over names that FILE lacks.")
@_program_option
@saving.saving_options
def replace_command(
    file: str,
    weights: tuple[str, ...],
    output: str,
    prefixes: dict[str, str],
    cast: bool,
    ties: dict[str, str],
    allow_missing: bool,
    allow_extra: bool,
    program: str | None,
    release: Release | None,
    drop_unknown: bool,
) -> None:
    """Give FILE the weights of a checkpoint.

    CHECKPOINT is a safetensors or torch.save file or all of its shards, an index
    such as model.safetensors.index.json, or a folder that holds them.
    """
    checkpoint = read_checkpoint(weights)
    for path in checkpoint.files:
        saving.check_not_input(output, path)
    with pt2kit.open(file) as archive:
        result = replace_weights(
            archive,
            checkpoint,
            _chosen(archive, program),
            allow_missing=allow_missing,
            allow_extra=allow_extra,
            prefixes=prefixes,
            cast=cast,
            ties=ties,
        )
        saving.save(result, output, release, drop_unknown)
