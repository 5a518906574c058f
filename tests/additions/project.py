"""A copy of the project, with each kind of additive edit made to its schema."""

import os
import shutil
import subprocess
import sysconfig
import venv
from importlib.metadata import entry_points
from pathlib import Path

import yaml

from tests.paths import ROOT

SOURCES = ("codegen", "templates", "generated", "src")
NEW_TYPES = {
    "TrialStateSpec": {
        "kind": "struct",
        "fields": {"arg": {"type": "TensorArgument"}, "seed": {"type": "int"}},
    },
    "TrialPlacement": {
        "kind": "struct",
        "fields": {"device": {"type": "Device"}, "stream": {"type": "int"}},
    },
}
NEW_FIELDS = {
    "Node": {
        "trial_after": {"type": "List[TensorArgument]", "default": "[]"},
        "trial_placement": {"type": "Optional[TrialPlacement]", "default": "None"},
        "trial_waits": {"type": "TensorArgument", "required": False},
        "trial_bias": {"type": "float", "default": "0.0"},
    },
    "ExportedProgram": {"trial_setup": {"type": "List[Graph]", "default": "[]"}},
    "Graph": {"trial_fallback": {"type": "Optional[Graph]", "default": "None"}},
    "TensorMeta": {"trial_pinned": {"type": "bool", "default": "False"}},
    "Argument": {
        "as_trial_tensors": {"type": "Dict[str, TensorArgument]"},
        "as_trial_pair": {"type": "Tuple[TensorArgument, int]"},
        "as_trial_graphs": {"type": "List[GraphArgument]"},
        "as_trial_placement": {"type": "TrialPlacement"},
    },
    "OutputSpec": {"trial_state": {"type": "TrialStateSpec"}},
    # torch has a uint4, and nothing called trial8.
    "ScalarType": {"UINT4": 90, "TRIAL8": 91},
    "Layout": {"Trial": 90},
}
ON_EACH_STRUCT = {"trial_note": {"type": "Optional[str]", "default": "None"}}


def edit_schema(path):
    schema = yaml.safe_load(path.read_bytes())
    for name, entry in schema.items():
        if isinstance(entry, dict):
            entry["fields"].update(NEW_FIELDS.get(name, {}))
            if entry["kind"] == "struct":
                entry["fields"].update(ON_EACH_STRUCT)
    header = path.read_text().splitlines(keepends=True)[:2]
    text = yaml.safe_dump(NEW_TYPES | schema, sort_keys=False)
    path.write_text("".join(header) + text)


class Project:
    def __init__(self, folder):
        self.root = Path(folder)
        ignored = (ROOT / ".gitignore").read_text().replace("/", "").split()
        shutil.copytree(
            ROOT, self.root, ignore=shutil.ignore_patterns(".git", *ignored)
        )
        self._make_environment(self.root / ".venv")

    def _make_environment(self, folder):
        """The copy's own sources before this environment's libraries. Needs no pip."""
        venv.create(folder, symlinks=True)
        paths = [*(self.root / name for name in SOURCES), sysconfig.get_path("platlib")]
        [packages] = folder.glob("lib/python*/site-packages")
        (packages / "project.pth").write_text("".join(f"{path}\n" for path in paths))
        for name in ("pt2gen", "pt2kit", "pytest"):
            [entry] = entry_points(group="console_scripts", name=name)
            script = folder / "bin" / name
            script.write_text(
                f"#!{folder}/bin/python\n"
                f"from {entry.module} import {entry.attr} as main\n"
                "raise SystemExit(main())\n"
            )
            script.chmod(0o755)
        (folder / "ready").touch()

    def run(self, *command, fails=False):
        """What the command prints, on both streams."""
        inherited = ("PYTEST_", "PYTHONPATH", "MAKE", "MFLAGS")
        done = subprocess.run(
            command,
            cwd=self.root,
            env={k: v for k, v in os.environ.items() if not k.startswith(inherited)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout
