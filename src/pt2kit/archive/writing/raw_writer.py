"""Lays out a table as a config and raw storages, as from torch 2.9."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import pt2schema as s
from pt2kit.archive.container.blobs import Blob, Region
from pt2kit.archive.layout import CONSTANTS, OBJECT_PREFIX, TableKind
from pt2kit.archive.opaque import Opaque
from pt2kit.archive.pickles.payload_writer import PayloadStream
from pt2kit.archive.reading.tables import RawTable, Value
from pt2kit.archive.tensor import Tensor
from pt2kit.archive.tensor_meta import meta_from_tensor
from pt2kit.archive.writing.unknown import copy_fields
from pt2kit.ir.additions import added_fields
from pt2kit.migrate import Feature, Release
from pt2kit.migrate.writing import write_config


def config_entry(value: Value, path_name: str = "") -> s.PayloadMeta:
    return s.PayloadMeta(
        path_name=path_name,
        is_param=value.is_param,
        use_pickle=isinstance(value, Opaque),
        tensor_meta=(
            meta_from_tensor(value) if isinstance(value, Tensor) else value.tensor_meta
        ),
        **(added_fields(value.entry) if value.entry else {}),
    )


def needs_pickle(value: Value, target: Release) -> bool:
    """torch 2.9 has each raw parameter require grad, which one of integers cannot."""
    if target.has(Feature.RAW_INTEGER_PARAMETERS) or not isinstance(value, Tensor):
        return False
    is_inexact = "float" in value.dtype or "complex" in value.dtype
    return value.is_param and value.has_data and not is_inexact


class RawWriter:
    """Adds one kind of table to `members`, for any number of programs."""

    def __init__(self, kind: TableKind, members: dict[str, Blob]) -> None:
        self._kind = kind
        self._members = members
        self._numbers = {
            prefix: count() for prefix in (kind.tensor_prefix, *OBJECT_PREFIX.values())
        }
        self._written: dict[tuple[object, ...], str] = {}

    def copy(self, program: str, table: RawTable) -> bool:
        """Add a stored table as it is. False if one of its names is taken."""
        stored = dict(table.members())
        config = stored.pop(table.member)
        if any(
            self._members.get(name, blob) is not blob for name, blob in stored.items()
        ):
            return False
        self._members.update(stored)
        self._members[self._kind.config_member(program)] = config
        return True

    def write(
        self,
        program: str,
        values: Mapping[str, Value],
        config_fields: Mapping[str, Any],
        target: Release,
        newer: s.PayloadConfig | None,
    ) -> None:
        """`newer` is a stored config whose unknown fields are to be kept."""
        config = {name: self._entry(value, target) for name, value in values.items()}
        data = write_config(s.PayloadConfig(config=config, **config_fields), target)
        if newer:
            copy_fields(newer, tree := json.loads(data))
            data = json.dumps(tree).encode()
        self._members[self._kind.config_member(program)] = Region(data)

    def _entry(self, value: Value, target: Release) -> s.PayloadMeta:
        if isinstance(value, Tensor) and needs_pickle(value, target):
            value.check()
            key = "pickled", *value.view_key
            name = self._add(self._kind.tensor_prefix, key, PayloadStream(value))
            return replace(config_entry(value, name), use_pickle=True)
        return self._tensor(value) if isinstance(value, Tensor) else self._object(value)

    def _tensor(self, tensor: Tensor) -> s.PayloadMeta:
        tensor.check()
        stored = tensor.storage.blob
        if stored and stored.size:
            # torch reads a member as the dtype, and on the device, of its first entry.
            key: tuple[object, ...] = (tensor.storage, tensor.dtype, tensor.device)
            blob = stored.first(stored.size - stored.size % tensor.itemsize)
        else:
            # torch views a fresh tensor of this shape, so the strides must fit in one.
            key, blob = tensor.view_key, Region(b"")
            if tensor.extent.stop > tensor.nbytes:
                tensor = replace(tensor, strides=(), offset=0)
        return config_entry(tensor, self._add(self._kind.tensor_prefix, key, blob))

    def _object(self, value: Opaque) -> s.PayloadMeta:
        prefix, blob = self._kind.tensor_prefix, value.blob
        if value.format != "torch.save" and self._kind == CONSTANTS:
            prefix = OBJECT_PREFIX[value.format]
        elif value.format != "torch.save":
            blob = PayloadStream(value)
        return config_entry(value, self._add(prefix, (prefix, value.blob), blob))

    def _add(self, prefix: str, key: tuple[object, ...], blob: Blob) -> str:
        """The name of the member for `key`, which the first call adds."""
        if key not in self._written:
            names = (f"{prefix}{number}" for number in self._numbers[prefix])
            name = next(n for n in names if self._kind.folder + n not in self._members)
            self._members[self._kind.folder + name] = blob
            self._written[key] = name
        return self._written[key]
