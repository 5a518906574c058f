"""A program's two tables of named values: its state dict and its constants."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pt2schema as s
from pt2kit.archive.container.blobs import Blob, ChecksumError, Unreadable
from pt2kit.archive.layout import CONSTANTS, OBJECT_PREFIX, TableKind
from pt2kit.archive.lazy import lazy
from pt2kit.archive.limits import JSON_BYTES_PER_WORK, MAX_JSON_BYTES, check_size
from pt2kit.archive.opaque import Format, Opaque
from pt2kit.archive.pickles.payload import read_payload
from pt2kit.archive.tensor import Storage, Tensor
from pt2kit.archive.tensor_meta import tensor_from_meta
from pt2kit.archive.values import interpret
from pt2kit.errors import FormatError, FormatWarning
from pt2kit.ir.additions import ADDITIONS, used_additions
from pt2kit.ir.unknown import (
    UnknownPart,
    field_paths,
    named,
    unknown_fields,
    unknown_parts,
)
from pt2kit.messages import listed, quoted
from pt2kit.migrate.detection import decoding, parse
from pt2kit.records import dataclass, field, replace

Value = Tensor | Opaque


class Table:
    """Values that were set in memory. Subclasses read theirs from a file."""

    def __init__(self, values: Mapping[str, Value] | None = None) -> None:
        self._given = dict(values or {})

    @lazy
    def values(self) -> Mapping[str, Value]:
        return self._given

    def members(self) -> Mapping[str, Blob]:
        """The members of the file that the table accounts for."""
        return {}


@dataclass(eq=False)
class PickledTable(Table):
    """One torch.save payload of a dict, as up to torch 2.8."""

    member: str
    blob: Blob
    where: str

    @lazy
    def values(self) -> Mapping[str, Value]:
        blob, where = self.blob, self.where
        table = interpret(read_payload(blob, where), where) if blob.size else {}
        if not isinstance(table, dict) or not all(isinstance(k, str) for k in table):
            raise FormatError(f"{where}: expected a pickled dict of tensors by name")
        return {
            k: v if isinstance(v, Value) else Opaque.of(v, f"{where}: {quoted(k)}")
            for k, v in table.items()
        }

    def members(self) -> Mapping[str, Blob]:
        return {self.member: self.blob}


@dataclass(frozen=True)
class SharedMembers:
    """What was made of each member, for all the entries and programs that name it."""

    storages: dict[str, Storage] = field(default_factory=dict)
    unpickled: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class RawTable(Table):
    """A JSON config and one member per storage, as from torch 2.9."""

    kind: TableKind
    member: str
    files: Mapping[str, Blob]
    shared: SharedMembers
    label: str
    is_newer: Callable[[], bool]  # a config has no version: its program's counts

    @property
    def where(self) -> str:
        return f"{self.label}: {quoted(self.member)}"

    @property
    def config(self) -> s.PayloadConfig:
        return self._decoded[0]

    @property
    def unknown_fields(self) -> tuple[str, ...]:
        return self._decoded[1]

    @property
    def has_additions(self) -> bool:
        """Whether the config may name a field that the schema gained."""
        text = read_json(self.files[self.member], self.where) if ADDITIONS else b""
        return any(f'"{each.name}"'.encode() in text for each in ADDITIONS)

    @lazy
    def values(self) -> Mapping[str, Value]:
        return {name: self._value(name, e) for name, e in self.config.config.items()}

    def members(self) -> Mapping[str, Blob]:
        names = *(member for member, _ in self._places), self.member
        return {name: self.files[name] for name in names if name in self.files}

    def pickled(self) -> dict[str, Opaque]:
        """The members that torch would unpickle."""
        try:
            return {
                name: Opaque(
                    self._blob(name), form, where=f"{self.label}: {quoted(name)}"
                )
                for name, form in self._places
                if form
            }
        except FormatError as error:
            # torch may read a config that we cannot, and it may name any pickle.
            return {self.member: Opaque(Unreadable(str(error)), where=self.label)}

    @lazy
    def _tree(self) -> Any:
        return parse(read_json(self.files[self.member], self.where), f"{self.where}: ")

    @lazy
    def _decoded(self) -> tuple[s.PayloadConfig, tuple[str, ...]]:
        with decoding(f"{self.where}: "):
            config = s.from_dict(s.PayloadConfig, self._tree, unknown="keep")
            parts = unknown_parts(config)
            if not all(part.is_field for part in parts) and not self.is_newer():
                s.from_dict(s.PayloadConfig, self._tree, unknown="ignore")  # it raises
        return config, warn_of_parts(self.where, parts)

    @lazy
    def _places(self) -> list[tuple[str, Format | None]]:
        """Each entry's member, and its format if pickled. A newer dtype is no obstacle."""
        try:
            entries = self._tree["config"].values()
            return [self._place(e["path_name"], e["use_pickle"]) for e in entries]
        except (AttributeError, KeyError, TypeError):
            raise FormatError(
                f"{self.where}: expected a config of entries with path_name and use_pickle"
            ) from None

    def _blob(self, member: str) -> Blob:
        missing = Unreadable(f"its member {quoted(member)} is missing")
        return self.files.get(member, missing)

    def _place(self, path_name: str, use_pickle: bool) -> tuple[str, Format | None]:
        member = self.kind.folder + path_name
        # For constants, torch goes by the member's name and ignores `use_pickle`.
        formats: tuple[Format, ...] = ("torchbind", "pickle")
        for form in formats if self.kind == CONSTANTS else ():
            if path_name.startswith(OBJECT_PREFIX[form]):
                return member, form
        return member, "torch.save" if use_pickle else None

    def _value(self, name: str, entry: s.PayloadMeta) -> Value:
        member, form = self._place(entry.path_name, entry.use_pickle)
        where = f"{self.label}: {quoted(member)}: {quoted(name)}"
        blob = self._blob(member)
        kept = entry if ADDITIONS and any(used_additions(entry)) else None
        if form:
            opaque = Opaque(blob, form, entry.is_param, entry.tensor_meta, where, kept)
            if member not in self.shared.unpickled:
                self.shared.unpickled[member] = plain_or_opaque(opaque)
            if isinstance(value := self.shared.unpickled[member], Tensor):
                return replace(value, is_param=entry.is_param, where=where, entry=kept)
            return opaque
        if entry.tensor_meta is None:
            raise FormatError(f"{self.where}: {quoted(name)} has no tensor_meta")
        if blob.size or isinstance(blob, Unreadable):
            storage = self.shared.storages.setdefault(member, Storage(blob))
        else:  # torch puts all tensors without data on one member, tied or not
            storage = Storage(None)
        tensor = tensor_from_meta(entry.tensor_meta, storage, entry.is_param, where)
        return replace(tensor, entry=kept) if kept else tensor


def read_json(blob: Blob, where: str) -> bytes:
    """The text of a member that is about to be parsed."""
    check_size(where, "JSON", blob.size, MAX_JSON_BYTES)
    if not (limit := blob.work_limit):
        return blob.read()
    limit.spend(work := blob.size // JSON_BYTES_PER_WORK, where)
    data = blob.read()
    limit.spend(work + sum(map(data.count, b"[{,")), where)
    return data


def plain_or_opaque(opaque: Opaque) -> Value:
    if opaque.format == "torch.save":
        try:
            value = interpret(opaque.parse(), opaque.where)
        except ChecksumError:
            raise
        except FormatError:
            opaque.blob.verify()
            return opaque  # `Archive.pickles` reports why
        if isinstance(value, Tensor):
            return value
    return opaque


def warn_of_parts(where: str, parts: list[UnknownPart]) -> tuple[str, ...]:
    """As `warn_of_unknown`, and of variants and enum values too."""
    if others := [part for part in parts if not part.is_field]:
        message = f"{where} has parts that pt2kit does not know: {named(others)}"
        warnings.warn(message, FormatWarning, stacklevel=2)
    return warn_of_unknown(where, unknown_fields(parts))


def warn_of_unknown(where: str, paths: Iterable[str]) -> tuple[str, ...]:
    """Warn once of fields that a newer writer added, and return their paths."""
    fields = field_paths(paths)
    if fields:
        warnings.warn(
            f"{where} comes from a newer release, and has fields that pt2kit does not "
            f"know: {listed(fields, 20)}",
            FormatWarning,
            stacklevel=2,
        )
    return fields
