"""Real programs, for a language's executable that reads one and writes it again."""

import io
import json
import lzma
import subprocess
import zipfile

import pt2schema
from tests.paths import FIXTURES, shared_files

MLP = FIXTURES / "torch-2.13" / "mlp.pt2"


def other_programs():
    models = shared_files("models/torch-*/*.pt2.xz")
    return models + shared_files("corpus/torch-*/*.pt2")


def since(minor, paths):
    chosen = [x for x in paths if int(x.parent.name.split(".")[1]) >= minor]
    assert chosen
    return chosen


def program_json(path):
    data = path.read_bytes()
    data = lzma.decompress(data) if path.suffix == ".xz" else data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        ends = ("models/model.json", "serialized_exported_program.json")
        [name] = (x for x in archive.namelist() if x.endswith(ends))
        return archive.read(name)


def check_programs(rewrite, paths):
    # A schema that has grown since the fixtures' writes its new fields too.
    newest = json.loads(program_json(MLP))["schema_version"]
    is_theirs = tuple(newest.values()) == pt2schema.SCHEMA_VERSION
    exact = set(since(11, paths)) if is_theirs else set()
    for path in since(7, paths):
        data = program_json(path)
        done = subprocess.run([rewrite], input=data, capture_output=True)
        if path not in exact:
            data = pt2schema.dumps(pt2schema.loads(data, pt2schema.ExportedProgram))
        is_same = done.stdout == data  # pytest would take minutes to show a difference
        assert is_same, (path, done.stderr)
