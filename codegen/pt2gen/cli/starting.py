"""The commands that write a first schema: `init` and `import`."""

from dataclasses import replace
from pathlib import Path

import click

from pt2gen.cli.console import PATH, notify, show_edits
from pt2gen.emit.python.names import package_name_problem
from pt2gen.files import apply_edits, shown


@click.command(short_help="Start a project with a sample schema.")
@click.argument("folder", type=PATH, default=".")
@click.option(
    "--package",
    metavar="NAME",
    help="The package to generate, as it is imported: `shapes` or `app.shapes`.  [default: FOLDER_schema]",
)
def init(folder: Path, package: str | None) -> None:
    """Start a project: a sample schema, its settings, an empty history and its package."""
    from pt2gen.starter import default_package, starter_files  # slow to import

    package = package or default_package(folder)
    if problem := package_name_problem(package, may_be_dotted=True):
        raise click.BadParameter(problem, param_hint="--package")
    edits = starter_files(folder, package)
    apply_edits(edits)
    show_edits(edits, "")
    click.echo("Next: edit schema.yaml, then run `pt2gen generate --restamp`.")


@click.command(
    name="import", short_help="Write a schema from a JSON Schema or Python classes."
)
@click.argument("file", type=PATH, required=False)
@click.option(
    "--python",
    "module",
    metavar="MODULE",
    help="Import this module, and read its classes.",
)
@click.option(
    "-o",
    "--out",
    type=PATH,
    metavar="SCHEMA",
    required=True,
    help="The schema to write.",
)
@click.option(
    "--root",
    metavar="NAME",
    help="The name of FILE's top type.  [default: from its title]",
)
def import_command(
    file: Path | None,
    module: str | None,
    out: Path,
    root: str | None,
) -> None:
    """Write a schema from the JSON Schema in FILE, or from Python dataclasses and enums."""
    if file and not module:
        from pt2gen.importers.json_schema import import_json_schema
        from pt2gen.importers.naming import is_type_name

        if root is not None and not is_type_name(root):
            problem = "use letters, digits and underscores, and no built-in type's name"
            raise click.BadParameter(problem, param_hint="--root")
        if out.resolve() == file.resolve():
            raise click.BadParameter("that would overwrite FILE", param_hint="--out")
        imported = import_json_schema(file, root)
    elif module and not (file or root):
        from pt2gen.importers.python_classes import import_python

        imported = import_python(module)
    else:
        raise click.UsageError("give FILE, or --python MODULE alone")
    edits = {out: imported.schema.source.encode()}
    if imported.annotations:
        edits[out.with_name(f"{out.stem}.annotations.yaml")] = imported.annotations
    apply_edits(edits)
    written = (replace(x, file=shown(out)) for x in imported.schema.warnings)
    for notice in (*imported.notices, *written):
        notify(notice)
    show_edits(edits, "")
    if imported.root:
        click.echo(f"The top type is {imported.root}.")
