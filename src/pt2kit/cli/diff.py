"""`pt2kit diff`."""

import dataclasses
from collections.abc import Iterator, Sequence

import click

from pt2kit.cli import terminal
from pt2kit.cli.failures import REFUSALS, report
from pt2kit.cli.options import json_option
from pt2kit.cli.progress import progress_bar
from pt2kit.tools.compare.diff import SECTIONS, Change, Difference, diff

_COLOURS = {"added": "green", "removed": "red", "changed": "yellow"}
_NO_FILE = "/dev/null"  # as git spells it on every system


@click.command()
@click.argument("files", nargs=-1, metavar="A B", type=click.Path(readable=False))
@click.option("--graph-only", is_flag=True, help="Leave the weights' values out.")
@click.option("--program", "name", metavar="NAME", help="One program of several.")
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="List every node: those that changed alike, and those whose type followed.",
)
@click.option(
    "--git",
    "for_git",
    is_flag=True,
    help="Act as a git diff driver: take git's arguments, and always exit with 0.",
)
@json_option
def command(
    files: Sequence[str],
    graph_only: bool,
    name: str | None,
    everything: bool,
    for_git: bool,
    as_json: bool,
) -> None:
    """Show how programs A and B differ: signature, ranges, nodes and weights.

    Names, metadata, containers and releases do not count. Exits with 0 if they are the
    same, 1 if they differ, and 2 on trouble.
    """

    def compare(old: str, new: str, labels: Sequence[str]) -> Difference:
        with progress_bar("Reading weights") as progress:
            found = diff(old, new, name=name, graph_only=graph_only, progress=progress)
        if as_json:
            _show_json(found, labels)
        else:
            _show(found, labels, everything)
        return found

    if not for_git:
        if len(files) != 2:
            raise click.UsageError("expected two files, A and B")
        found = compare(files[0], files[1], files)
        click.get_current_context().exit(0 if found.same else 1)
    elif sides := _git_sides(files):
        labels = f"a/{files[0]}", f"b/{files[7 if len(files) > 7 else 0]}"
        # Any other exit code would make git drop the files after this one.
        try:
            if compare(*sides, labels).same and not as_json:
                terminal.show(f"{files[0]}: the same program")
        except REFUSALS as error:
            terminal.show(f"{files[0]}: cannot be compared")
            report(error)


def _git_sides(arguments: Sequence[str]) -> tuple[str, str] | None:
    """git gives a path; a file, object and mode for each side; and two more on a rename."""
    if len(arguments) not in (1, 7, 8, 9):
        raise click.UsageError("--git expects the arguments that git gives a driver")
    if len(arguments) == 1:
        terminal.show(f"{arguments[0]}: unmerged")
        return None
    path, old, _, _, new, *_ = arguments
    if _NO_FILE in (old, new):
        terminal.show(f"{path}: {'added' if old == _NO_FILE else 'removed'}")
        return None
    return old, new


def _show_json(found: Difference, labels: Sequence[str]) -> None:
    sections = {
        section: [dataclasses.asdict(change) for change in found.section(section)]
        for section in SECTIONS
    }
    head = {"same": found.same, "old": labels[0], "new": labels[1]}
    terminal.show_json({**head, **sections, "notes": found.notes})


def _folded(changes: list[Change]) -> Iterator[Change]:
    """One line for the calls of an operator whose arguments changed in the same way."""
    groups: dict[object, list[Change]] = {}
    for index, change in enumerate(changes):
        is_call = change.section == "nodes" and change.kind == "changed"
        alike = is_call and ": " in "".join(change.details[:1])
        key = (change.place, change.details) if alike else index
        groups.setdefault(key, []).append(change)
    for first, *others in groups.values():
        more = f" and {len(others):,} more" if others else ""
        yield dataclasses.replace(first, name=first.name + more)


def _show(found: Difference, labels: Sequence[str], everything: bool) -> None:
    if not found.same:
        terminal.show(f"--- {labels[0]}", bold=True)
        terminal.show(f"+++ {labels[1]}", bold=True)
    for section in SECTIONS:
        changes = found.section(section)
        shown = [change for change in changes if everything or not change.follows]
        if changes:
            terminal.show(section, bold=True)
        for change in shown if everything else _folded(shown):
            terminal.show(change, colour=_COLOURS[change.kind])
        if hidden := len(changes) - len(shown):
            nodes = terminal.counted(hidden, "more node")
            terminal.show(f"  {nodes} changed type as a result (--all lists them)")
    for note in found.notes:
        terminal.note(f"note: {terminal.safe(note)}")
