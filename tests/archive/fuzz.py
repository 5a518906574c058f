"""Mutates real archives. Each result must be read, or refused with a `pt2kit.Error`.

usage: python -m tests.archive.fuzz ROUNDS
"""

import collections
import json
import pickletools
import random
import sys
import warnings
import zipfile

import pt2kit
from tests.archive.support import (
    CONFIG,
    SAMPLES,
    STATE_DICT,
    altered,
    fixture,
    members_of,
    read_everything,
    zipped,
)

EDGES = [b"\0" * 4, b"\xff" * 4, b"\xff" * 8, b"\xff\xff", b"\xff\xff\xff\x7f", b"\x01"]
OPCODES = [op.code.encode("latin1") for op in pickletools.opcodes if op.arg is None]
JSON_VALUES = [None, True, -1, 0, 3, 2**70, 1.5, "", "../x", "weight_1", [], {}, [{}]]


def mutate_bytes(rng, data, start=0):
    changed = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(min(start, len(changed) - 1), len(changed))
        new = rng.choice([*EDGES, rng.randbytes(1), rng.randbytes(2)])
        changed[at : at + (len(new) if rng.random() < 0.9 else rng.randrange(9))] = new
    return bytes(changed)


def mutate_zip(rng, data):
    """Mostly the directory, where the parser is."""
    return mutate_bytes(rng, data, data.rindex(b"PK\x03\x04") * (rng.random() < 0.7))


def mutate_opcodes(rng, data):
    starts = [position for _, _, position in pickletools.genops(data)]
    pieces = [data[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        alike = [piece for piece in pieces if piece[:1] == pieces[at][:1]]
        new = rng.choice([alike, alike, pieces, OPCODES, [b""]])
        pieces[at : at + (rng.random() < 0.8)] = [rng.choice(new)]
    return b"".join(pieces)


def mutate_json(rng, tree):
    parent = tree
    while True:
        key = rng.choice(
            list(parent) if isinstance(parent, dict) else range(len(parent))
        )
        child = parent[key]
        if not child or not isinstance(child, (dict, list)) or rng.random() < 0.1:
            parent[key] = rng.choice(JSON_VALUES)
            return tree
        parent = child


def outer_zip(rng):
    path = fixture(rng.choice(["2.7/views", "2.13/views"]))
    deflated = zipped(members_of(path), "m/", zipfile.ZIP_DEFLATED)
    return mutate_zip(rng, rng.choice([path.read_bytes(), deflated]))


def inner_zip(rng):
    path = fixture("2.7/views")
    return altered(path, {STATE_DICT: mutate_zip(rng, members_of(path)[STATE_DICT])})


def pickle_stream(rng):
    cases = [
        ("2.7/views", STATE_DICT),
        ("2.7/tied", STATE_DICT),
        ("2.13/kwargs_pytree", SAMPLES),
    ]
    case, member = rng.choice(cases)
    inner = members_of(members_of(fixture(case))[member])
    mutate = mutate_opcodes if rng.random() < 0.8 else mutate_bytes
    inner["data.pkl"] = mutate(rng, inner["data.pkl"])
    return altered(fixture(case), {member: zipped(inner, "archive/")})


def weights_config(rng):
    return altered(fixture("2.13/views"), {CONFIG: lambda tree: mutate_json(rng, tree)})


def delegate(rng):
    def change(tree):
        argument = tree["graph_module"]["graph"]["nodes"][0]["inputs"][0]["arg"]
        module = json.loads(argument["as_string"])
        store = mutate_json(rng, json.loads(module["named_data_store"]))
        module["named_data_store"] = json.dumps(store)
        argument["as_string"] = json.dumps(
            mutate_json(rng, module) if rng.random() < 0.5 else module
        )

    path = fixture("executorch-1.4/delegate_xnnpack")
    return altered(path, {"serialized_exported_program.json": change})


TARGETS = [outer_zip, inner_zip, pickle_stream, weights_config, delegate]


def fuzz(target, rounds):
    """How many mutants were read, and how many refused."""
    outcomes = collections.Counter()
    for seed in range(rounds):
        data = target(random.Random(seed))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pt2kit.FormatWarning)
                read_everything(data)
            outcomes["read"] += 1
        except pt2kit.Error as error:
            assert str(error).isprintable(), (target.__name__, seed, str(error))
            outcomes["refused"] += 1
        except Exception as error:
            raise AssertionError(f"{target.__name__}, seed {seed}") from error
    return outcomes


if __name__ == "__main__":
    for target in TARGETS:
        print(target.__name__, dict(fuzz(target, int(sys.argv[1]))), flush=True)
