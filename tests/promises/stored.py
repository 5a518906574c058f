"""The records of a release, and the plain facts that stored things are held to."""

import json
import zipfile
from pathlib import Path

import pt2schema as s
from pt2kit import graph

RECORDS = Path(__file__).with_name("0.1.0")


def read_json(name):
    return json.loads((RECORDS / name).read_bytes())


def read_zip(name):
    with zipfile.ZipFile(RECORDS / name) as file:
        return {member: file.read(member) for member in file.namelist()}


def without_additions(now, then):
    """`now` with only the keys that `then` has, since the schema may gain fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {k: without_additions(v, then[k]) for k, v in now.items() if k in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_additions, now, then))
    return now


def archive_facts(archive):
    return {
        "release": str(archive.release),
        "family": archive.release.family,
        "layout": archive.layout,
        "extra_files": {name: x.hex() for name, x in archive.extra_files.items()},
        "programs": [_program_facts(archive, name) for name in archive.programs],
    }


def _program_facts(archive, name):
    tensors = archive.tensors(name)
    has_data = all(tensor.has_data for tensor in tensors.values())
    return {
        "name": name,
        "program": s.to_dict(archive.program(name)),
        "tensors": [[key, *_tensor_facts(x)] for key, x in sorted(tensors.items())],
        "sample_inputs": archive.sample_inputs_bytes(name).hex(),
        "delegates": [
            [x.backend_id, x.processed_bytes.hex()] for x in archive.delegates(name)
        ],
        "digest": graph.digest(archive, name=name) if has_data else None,
        "graph_digest": graph.digest(archive, name=name, graph_only=True),
    }


def _tensor_facts(tensor):
    elements = tensor.numpy().tobytes().hex() if tensor.has_data else None
    return tensor.dtype, list(tensor.shape), elements
