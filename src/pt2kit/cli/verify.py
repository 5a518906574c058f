"""`pt2kit verify`."""

import dataclasses
import math
import os
import shutil
import sys

import click

from pt2kit.cli import terminal
from pt2kit.cli.options import json_option
from pt2kit.errors import Error
from pt2kit.tools.verify.running import Comparison, Side, verify


def _pythons(
    context: click.Context, parameter: click.Parameter, names: tuple[str, ...]
) -> list[str]:
    if len(names) > 2:
        raise click.BadParameter("give it once for both archives, or once for each")
    found = []
    for name in names or [sys.executable]:
        if not (path := shutil.which(os.path.expanduser(name))):
            raise click.BadParameter(f"{terminal.safe(name)} is not a program")
        found.append(path)
    return found


def _tolerance(
    context: click.Context, parameter: click.Parameter, value: float | None
) -> float | None:
    if value is not None and not 0 <= value < math.inf:
        raise click.BadParameter("it must be a number from 0 up")
    return value


@click.command()
@click.argument("first", metavar="A", type=click.Path(readable=False))
@click.argument("second", metavar="B", type=click.Path(readable=False))
@click.option(
    "--python",
    "pythons",
    multiple=True,
    metavar="PYTHON",
    callback=_pythons,
    help="A Python with torch: once for both archives, or twice, for A and then B. "
    "The default is pt2kit's own.",
)
@click.option(
    "--inputs",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="An .npz file, or (args, kwargs) from torch.save, to use instead of the sample "
    "inputs. Repeat it for several calls.",
)
@click.option(
    "--tolerance",
    type=float,
    callback=_tolerance,
    help="The relative difference to allow. The default is 1e-3 for float32, 3e-2 for "
    "16 bits and 1e-6 for float64. Integers must be equal.",
)
@click.option(
    "--import",
    "imports",
    multiple=True,
    metavar="MODULE",
    help="Import this first, for its custom operators or types. May be repeated.",
)
@json_option
def command(
    first: str,
    second: str,
    pythons: list[str],
    inputs: tuple[str, ...],
    tolerance: float | None,
    imports: tuple[str, ...],
    as_json: bool,
) -> None:
    """Run the archives A and B on the same inputs, and compare the results.

    This is the one command that has torch load a file. torch runs code from what it
    loads, so verify only archives that you trust.

    Prints the largest difference of each output, and of each input or buffer that a call
    changes. Exits with 1 if they differ, or if either cannot be run.
    """
    sides = Side(first, pythons[0]), Side(second, pythons[-1])
    calls = verify(*sides, inputs, imports, tolerance)
    ran = any(not any(call.errors) for call in calls)
    agree = all(call.agrees for call in calls)
    if as_json:
        terminal.show_json(
            {
                "agree": agree and ran,
                "archives": [
                    {"path": x.path, "python": x.python, "torch": x.torch_version}
                    for x in sides
                ],
                "calls": [dataclasses.asdict(x) | {"agrees": x.agrees} for x in calls],
            }
        )
    else:
        for letter, side in zip("AB", sides, strict=True):
            terminal.show(f"{letter}: {side.path}, on torch {side.torch_version}")
        for call in calls:
            _show(call)
    if agree and not ran:
        raise Error("both programs refuse every input, so nothing was compared")
    if not as_json:
        terminal.show()
        terminal.show("the results agree" if agree else "the results differ")
    sys.exit(0 if agree else 1)


def _show(call: Comparison) -> None:
    title = f"On {call.inputs}"
    if any(call.errors):
        rows = [
            (letter, f"raises {error.splitlines()[0]}" if error else "runs")
            for letter, error in zip("AB", call.errors, strict=True)
        ]
        terminal.show_table(title, rows)
        return
    cells = [
        (x.name, "-" if x.largest is None else f"{x.largest:.3g}", x.problem or "ok")
        for x in call.differences
    ]
    terminal.show_table(title, cells, header=("Value", "Largest difference", "Verdict"))
