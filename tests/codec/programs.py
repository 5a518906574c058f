"""The JSON members of real archives."""

import json
import zipfile

import pt2schema as s
from pt2kit.ir.additions import ADDITIONS
from pt2kit.ir.dtypes import DTYPES
from tests.paths import FIXTURES
from tests.promises.stored import without_additions

FIXTURES_SCHEMA = (8, 20)
_GAINED = {each.name for each in ADDITIONS if each.owner is s.ScalarType}
# The dtypes that torch's releases have.
KNOWN_DTYPES = {k: v for k, v in DTYPES.items() if v.number.name not in _GAINED}


def as_released(written, original):
    """`written` without the fields that the schema has gained since torch wrote `original`.

    While the schema is the fixtures' own, it is left byte for byte.
    """
    if s.SCHEMA_VERSION == FIXTURES_SCHEMA:
        return written
    tree = without_additions(json.loads(written), json.loads(original))
    return json.dumps(tree).encode()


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
