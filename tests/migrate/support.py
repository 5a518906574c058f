"""Convert archives in memory, and look at the JSON that was written."""

import io
import json

import pytest

import pt2kit
from tests.graph.tampering import members_of, named
from tests.paths import FIXTURES, quick_corpus

TORCH_FIXTURES = quick_corpus("torch-*/*.pt2")


def fixture(release, case):
    folder = release if release.startswith("executorch") else f"torch-{release}"
    return FIXTURES / folder / f"{case}.pt2"


def upgraded(source):
    with pt2kit.open(source) as archive:
        return archive.program()


def convert(source, release):
    """The new archive's bytes, and the notes."""
    output = io.BytesIO()
    with pt2kit.open(source) as archive:
        notes = archive.save(output, release)
    return output.getvalue(), notes


def text_of(archive):
    members = members_of(io.BytesIO(archive) if isinstance(archive, bytes) else archive)
    return members[named(members, "models/model.json", "exported_program.json")]


def json_of(archive):
    return json.loads(text_of(archive))


def written(source, release):
    return json_of(convert(source, release)[0])


def nodes_of(tree):
    return tree["graph_module"]["graph"]["nodes"]


def refusal(source, release):
    with pytest.raises(pt2kit.ConversionError) as caught:
        convert(source, release)
    return str(caught.value)


def tensor(name):
    return {"as_tensor": {"name": name}}


def argument(name, value):
    return {"name": name, "arg": value}
