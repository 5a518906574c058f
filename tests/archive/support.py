"""Archives taken apart and put together with the standard library alone."""

import hashlib
import io
import json
import os
import warnings
import zipfile

import numpy as np

import pt2kit
from pt2kit import Storage, Tensor
from tests.paths import FIXTURES

MLP = FIXTURES / "torch-2.13" / "mlp.pt2"
PROGRAM = "models/model.json"
CONFIG = "data/weights/model_weights_config.json"
SAMPLES = "data/sample_inputs/model.pt"
STATE_DICT = "serialized_state_dict.pt"


def fixture(case):
    """`fixture("2.7/mlp")` or `fixture("executorch-1.4/cond")`."""
    return FIXTURES / f"{'torch-' * case[0].isdigit()}{case}.pt2"


def members_of(source):
    """A zip file's members, without a top folder."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if "version" in members:
        return members
    return {name.partition("/")[2]: data for name, data in members.items()}


def zipped(members, top="", compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(buffer, "w", compression) as archive,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # of the duplicates that some tests want
        for name, data in members.items() if isinstance(members, dict) else members:
            archive.writestr(top + name, data)
    return buffer.getvalue()


def altered(path, changes):
    """The archive with members replaced, removed (None) or edited as JSON (callable)."""
    members = members_of(path)
    for name, change in changes.items():
        if callable(change):
            tree = json.loads(members[name])
            change(tree)
            change = json.dumps(tree).encode()
        members[name] = change
    kept = {name: data for name, data in members.items() if data is not None}
    return zipped(kept, "" if "version" in kept else "top/")


def payload(pickled, **storages):
    members = {f"data/{key}": data for key, data in storages.items()}
    return zipped({"data.pkl": pickled, "version": b"3\n", **members}, "archive/")


def tensor_facts(archive, name=None):
    return {
        key: {
            "dtype": tensor.dtype,
            "shape": list(tensor.shape),
            "sha256": hashlib.sha256(tensor.tobytes()).hexdigest(),
        }
        for key, tensor in archive.tensors(name).items()
    }


def facts_of(path):
    return json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))


def all_delegates(archive):
    for delegate in archive.delegates():
        yield delegate
        yield from all_delegates(delegate.original)


def read_everything(source):
    """Touch all that an archive holds."""
    with pt2kit.open(source) as archive:
        _ = archive.members, archive.pickles(), archive.check_crcs()
        for name in archive.programs:
            for tensor in archive.tensors(name).values():
                if tensor.has_data and tensor.nbytes < 1 << 20:
                    assert tensor.numpy().tobytes() == tensor.tobytes()
            for value in archive.opaque(name).values():
                _ = value.names, value.tobytes()
            archive.sample_inputs(name)
            for delegate in archive.delegates(name):
                _ = delegate.processed_bytes, delegate.compile_specs
                _ = delegate.named_data, delegate.original.tensors()
        return archive.tobytes("latest" if archive.release.family == "torch" else None)


class SparseFile(io.FileIO):
    def write(self, data):
        if len(data) < 1 << 20:
            return super().write(data)
        self.seek(len(data), os.SEEK_CUR)
        return len(data)


def save_past_4_gib(path, release):
    """The MLP behind a tensor of zeros that needs 64-bit sizes and offsets."""
    size = (1 << 32) + (4 << 20)
    archive = pt2kit.open(MLP)
    zeros = Tensor("uint8", (size,), Storage(np.zeros(size, np.uint8)))
    archive.set_tensors({"huge": zeros} | archive.tensors())
    with SparseFile(path, "w") as file:
        archive.save(file, release)
    return size
