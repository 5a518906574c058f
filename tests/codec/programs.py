"""The JSON members of real archives."""

import json
import zipfile

from tests.paths import FIXTURES


def json_members(archive):
    """(class name, bytes) of each program and payload config."""
    with zipfile.ZipFile(archive) as zipped:
        return [
            (
                "PayloadConfig" if "_config" in name else "ExportedProgram",
                zipped.read(name),
            )
            for name in zipped.namelist()
            if name.endswith(".json")
        ]


def program_bytes(case, release="torch-2.13"):
    members = json_members(FIXTURES / release / f"{case}.pt2")
    return next(data for kind, data in members if kind == "ExportedProgram")


def program_tree(case):
    return json.loads(program_bytes(case))
