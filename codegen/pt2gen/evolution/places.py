"""Where a generated package, the module of hand-written steps and the samples are."""

from pathlib import Path

from pt2gen.settings import FILE_NAME

SAMPLES = "samples"  # a folder of the history, with VERSION/TYPE/NAME in it


def import_root(package: Path) -> Path:
    """The folder that must be on `sys.path`."""
    parents = package.resolve().parents
    return next((x for x in parents if not (x / "__init__.py").exists()), parents[-1])


def find_module(
    name: str, package: Path, schema: Path | None = None
) -> tuple[Path, Path]:
    """Its import root and its file: where it lies above the package, or else should.

    `--out` may put a package outside the project, so above the schema counts too.
    """
    roots = []
    for start in filter(None, (package, schema)):
        for folder in start.resolve().parents:
            roots.append(folder)
            if (folder / FILE_NAME).is_file():
                roots.append(folder / "src")
                break
    relative, top = Path(*name.split(".")), name.partition(".")[0]
    for root in roots:
        for file in root / relative / "__init__.py", root / f"{relative}.py":
            if file.is_file():
                return root, file
    holding = (x for x in roots if top != name and (x / top).is_dir())
    root = next(holding, import_root(package))
    return root, root / f"{relative}.py"
