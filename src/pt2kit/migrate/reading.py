"""Decoding a program of any release as the current schema."""

from collections.abc import Callable
from typing import Any

import pt2schema
from pt2kit.migrate.detection import (
    decoding,
    read_stamp,
    set_version,
)
from pt2schema._collector import collector_paused

Describe = Callable[[bytes], pt2schema.TensorMeta]
# The newest version with a hand-written step. A test holds it to `steps`.
LAST_STEP = 8, 7


def read_program(
    data: bytes,
    *,
    unknown: Callable[[str], object] | None = None,
    describe: Describe | None = None,
    keep_unknown: bool = False,
) -> pt2schema.ExportedProgram:
    """Decode a program's JSON, upgrading it first if its schema needs that.

    `unknown` gets the path of each field dropped from a newer minor version; without
    it, and in any known version, such a field is an error. `keep_unknown` instead keeps
    a newer version's fields, variants and enum values, and then its `schema_version`.
    `describe` gives the metadata of a tensor that torch 2.1 embedded in the JSON.
    """
    stamp = read_stamp(data)
    policy: Any = ("keep" if keep_unknown else unknown) if stamp.is_newer else None
    policy = policy or "error"
    cls = pt2schema.ExportedProgram
    with decoding():
        if stamp.version < max(LAST_STEP, (pt2schema.SCHEMA_VERSION[0], 0)):
            from pt2kit.migrate.upgrading import upgraded  # which loads every step

            with collector_paused():
                return pt2schema.from_dict(
                    cls, upgraded(data, stamp, describe), unknown=policy
                )
        program = pt2schema.loads(data, cls, unknown=policy)
    if policy != "keep" or not any(pt2schema.walk_unknown(program)):
        set_version(program, pt2schema.SCHEMA_VERSION)
    return program
