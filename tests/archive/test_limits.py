"""Small files that would take gigabytes are refused, and large objects are carried."""

import json
import pickle
import resource
import struct
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

import pt2kit
from pt2kit import Opaque, Storage, Tensor, graph
from pt2kit.archive import limits
from tests.archive.support import (
    CONFIG,
    MLP,
    PROGRAM,
    SAMPLES,
    STATE_DICT,
    fixture,
    members_of,
    payload,
    zipped,
)
from tests.command import run_process

MIB = 1 << 20


def capped(**caps):
    def apply():
        for name, most in caps.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))

    return apply


def deflated(changes, case=MLP):
    return zipped(members_of(case) | changes, "m/", zipfile.ZIP_DEFLATED)


def lists(count):
    return payload(b"\x80\x02" + b"]" * count + b".")


def repeated_behind_padding():
    doubling = b"]q\x00" + b"0h\x00h\x00\x86q\x00" * 60
    text = struct.pack("<cI", b"X", 40 * MIB) + bytes(40 * MIB)
    return payload(b"\x80\x02" + text + b"0" + doubling + b".")


def expanding(names, storages):
    archive, held = pt2kit.open(MLP), [Storage(b"x") for _ in range(storages)]
    wide = {
        f"t{n}": Tensor("uint8", (1 << 30,), held[n % storages], (0,))
        for n in range(names)
    }
    archive.set_tensors(archive.tensors() | wide)
    return archive.tobytes()


EXPORT = "weights", "export", "bomb.pt2", "out.safetensors"
INSPECT, HASH = ("inspect", "bomb.pt2"), ("hash", "bomb.pt2")
BOMBS = {
    "sample inputs": (INSPECT, lambda: deflated({SAMPLES: lists(60_000_000)})),
    "state dict": (
        HASH,
        lambda: deflated({STATE_DICT: lists(20 * MIB)}, fixture("2.7/mlp")),
    ),
    "repeats": (
        HASH,
        lambda: deflated({STATE_DICT: repeated_behind_padding()}, fixture("2.7/mlp")),
    ),
    "many pickles": (
        INSPECT,
        lambda: deflated({f"x/{n}": lists(200_000) for n in range(200)}),
    ),
    "long JSON": (
        INSPECT,
        lambda: deflated({PROGRAM: b"[" + b"[]," * (80 * MIB) + b"[]]"}),
    ),
    "dense JSON": (
        HASH,
        lambda: deflated({CONFIG: b"[" + b"[]," * (8 * MIB) + b"[]]"}),
    ),
    "strides of 0": (EXPORT, lambda: expanding(200, 200)),
    "tied strides of 0": (EXPORT, lambda: expanding(200, 1)),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", BOMBS)
def test_a_bomb_is_refused_within_2_seconds_and_500_mb(kind, tmp_path):
    words, make = BOMBS[kind]
    (tmp_path / "bomb.pt2").write_bytes(data := make())
    assert len(data) < 300_000
    caps = capped(AS=500 * MIB, CPU=2, FSIZE=100 * MIB)
    result = run_process(*words, exits=1, cwd=tmp_path, preexec_fn=caps)
    assert result.stderr.startswith("error: ") and "Traceback" not in result.stderr
    assert "limit" in result.stderr or "bomb" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bomb.pt2"]


def test_a_real_program_deflated_is_far_from_the_limit():
    data = members_of(fixture("2.13/attention"))[PROGRAM]
    tree = json.loads(data)
    tree["graph_module"]["graph"][
        "nodes"
    ] *= 100  # which deflates better than any model
    assert pt2kit.open(deflated({PROGRAM: json.dumps(tree).encode()})).program()


@pytest.mark.slow
def test_an_unpacked_archive_needs_few_descriptors(tmp_path):
    archive = pt2kit.open(MLP)
    many = {f"t{n}": np.full(MIB, n % 256, np.uint8) for n in range(80)}
    archive.set_tensors(archive.tensors() | many)
    archive.save(tmp_path / "m.pt2")
    zipfile.ZipFile(tmp_path / "m.pt2").extractall(tmp_path / "m")
    script = (
        "import pt2kit\n"
        "views = {k: v.numpy() for k, v in pt2kit.open('m').tensors().items()}\n"
        "assert all(views[f't{n}'][-1] == n for n in range(80))"
    )
    command = [sys.executable, "-c", script]
    subprocess.run(command, cwd=tmp_path, preexec_fn=capped(NOFILE=64), check=True)


def unpickled(value):
    data = value.tobytes()
    return pickle.loads(
        data if value.format == "pickle" else members_of(data)["data.pkl"]
    )


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "protocol"), [(str, 2), (bytes, 4), (bytearray, 5)])
def test_a_large_object_is_carried_in_bounded_memory(kind, protocol, tmp_path):
    size = limits.LARGE_PICKLE_BYTES + MIB
    engine = "p" * size if kind is str else kind(size)
    plan = {"engine": engine, "again": engine, "small": {1, 2}}
    archive = pt2kit.open(MLP)
    archive.set_opaque({"plan": Opaque(pickle.dumps(plan, protocol), "pickle")})
    archive.save(path := tmp_path / "m.pt2")
    for release in ("2.9", "2.7", "2.8", "latest"):
        tracemalloc.start()
        try:
            [listed] = graph.inspect(path).programs[0].objects
            pt2kit.open(path).save(path, release)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert listed.bytes > size and peak < size * 0.7
    assert unpickled(pt2kit.open(path).opaque()["plan"]) == plan
    assert len(graph.digest(path)) == 64
