"""What the tests of edits and weights share."""

import base64
import io
import re
import zipfile

import numpy as np

import pt2kit
from pt2kit import graph
from tests.paths import FIXTURES, quick_corpus

EVERY_FIXTURE = quick_corpus()
HEAD = FIXTURES / "torch-2.13"
EDGE = FIXTURES / "executorch-1.4"


def saved(archive, release=None):
    """The archive as it reads back. Nothing writes the two oldest formats."""
    if release is None and not archive.release.writable:
        release = "latest"
    return pt2kit.open(archive.tobytes(release))


def elements(archive, name=None):
    return {w.name: w.tensor.tobytes() for w in graph.list_weights(archive, name)}


def arrays_of(path, change=lambda array: array):
    tensors = pt2kit.open(path).tensors()
    return {name: np.array(change(t.numpy()), order="C") for name, t in tensors.items()}


def holding(**tensors):
    archive = pt2kit.open(HEAD / "multi_out.pt2")
    archive.set_tensors(tensors)
    return archive


def programs_within(archive):
    """Every archive in it: itself, and its delegates' originals to any depth."""
    yield archive
    for delegate in archive.delegates():
        yield from programs_within(delegate.original)


def layers_of(data):
    """The bytes, and all that zip files and base64 hide in them. No pt2kit code."""
    yield data
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from layers_of(archive.read(name))
        return
    for text in re.findall(rb'"([A-Za-z0-9+/]{16,}={0,2})\\*"', data):
        if len(text) % 4 == 0:
            yield from layers_of(base64.b64decode(text))


def holds(data, needle):
    return any(needle in layer for layer in layers_of(data))


def _moved_and_back(archive, folder):
    on_gpu = saved(graph.move_devices(archive, "cuda:0"))
    return graph.move_devices(on_gpu, {"cuda:0": "cpu"})


def _other_extra_files(archive, folder):
    old = list(archive.extra_files)
    return graph.edit_extra_files(archive, {"card.md": b"# Card"}, remove=old[:1])


def _merged_and_extracted(archive, folder):
    with pt2kit.open(HEAD / "tied.pt2") as other:
        both = graph.merge_programs(other, graph.rename_program(archive, None, "ours"))
    return graph.extract_program(saved(both), "ours")


def _stripped_and_filled(archive, folder):
    graph.export_weights(archive, folder / "weights.safetensors")
    bare = saved(graph.strip_weights(archive))
    return graph.replace_weights(bare, folder / "weights.safetensors")


def _replaced_by_itself(archive, folder):
    graph.export_weights(archive, folder / "same.safetensors")
    return graph.replace_weights(archive, folder / "same.safetensors")


# Each takes an archive and a scratch folder, and keeps what the program computes.
HARMLESS_EDITS = {
    "strip debug": lambda archive, _: graph.strip_debug(archive),
    "strip modules": lambda archive, _: graph.strip_debug(archive, strip_modules=True),
    "move devices": _moved_and_back,
    "extra files": _other_extra_files,
    "replace weights": _replaced_by_itself,
    "strip and fill weights": _stripped_and_filled,
    "strip sample inputs": lambda archive, _: graph.strip_sample_inputs(archive),
    "rename, merge, extract": _merged_and_extracted,
}


def sound(archive):
    """The archive as it reads back, which must have no finding at all."""
    result = saved(archive)
    assert graph.validate(result) == []
    return result
