"""A project that goes through releases, by the real command."""

import itertools
import sys

from tests.generator.support import import_package, pt2gen, write_schema

_numbers = itertools.count()


class Project:
    def __init__(self, folder, monkeypatch, settings="", gate=True):
        self.folder, self.schema = folder, folder / "schema.yaml"
        self.module = f"steps_{next(_numbers)}"
        self.steps = folder / f"{self.module}.py"
        self.version, self.packages = (1, 0), {}
        settings += f'\nmigrations = "{self.module}"' * gate
        (folder / "pyproject.toml").write_text(
            f'[tool.pt2gen]\nout = "pkg"\nhistory = "schemas"\n{settings}\n'
        )
        monkeypatch.chdir(folder)
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def edit(self, types, steps=""):
        write_schema(self.schema, types, self.version)
        if steps:
            with self.steps.open("a", encoding="utf-8") as file:
                file.write(steps)
        return pt2gen("generate", "--bump")

    def load(self):
        """The package as it is now. A copy, since its modules load on first use."""
        copy = self.folder / f"copy_{next(_numbers)}"
        copy.mkdir()
        for file in (self.folder / "pkg").glob("*.py"):
            (copy / file.name).write_bytes(file.read_bytes())
        sys.modules.pop(self.module, None)
        sys.path_importer_cache.pop(str(self.folder), None)
        return import_package(copy)

    def freeze(self, *options):
        pt2gen("freeze", *options)
        package = self.load()
        self.version = package.SCHEMA_VERSION
        self.packages[self.version] = package
        return package

    def release(self, types, steps=""):
        self.edit(types, steps)
        return self.freeze()
