"""Adds the C engine to the wheel where it can be built, and leaves it out where not."""

import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class EngineHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="pt2gen-engine-"))
        build = runpy.run_path(str(Path(self.root, "engine", "build.py")))["build"]
        try:
            extension = build(self.folder)
            # What compiles may still not load, as on another Python than CPython.
            trial = "import sys; sys.path.insert(0, sys.argv[1]); import pt2gen_engine"
            subprocess.run([sys.executable, "-c", trial, self.folder], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(
                f"The C engine was not built, so the Python codec will be used: {error}"
            )
            return
        files = "force_include_editable" if version == "editable" else "force_include"
        build_data[files][str(extension)] = extension.name
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(
        self, version: str, build_data: dict[str, Any], artifact_path: str
    ) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
