"""Decides what a saved archive holds. Every refusal comes before the first byte."""

import warnings
from collections.abc import Mapping

import pt2schema as s
from pt2kit import migrate
from pt2kit.archive import layout
from pt2kit.archive.container.blobs import Blob, Region
from pt2kit.archive.container.names import check_case
from pt2kit.archive.container.zip_writer import Seal, ZipStream
from pt2kit.archive.layout import Container, TableKind
from pt2kit.archive.pickles.payload_writer import PayloadStream
from pt2kit.archive.program_entry import ProgramEntry
from pt2kit.archive.reading.contents import Contents, StoredProgram, is_package
from pt2kit.archive.reading.sources import Files
from pt2kit.archive.reading.tables import PickledTable, RawTable, Table
from pt2kit.archive.sharing import shared_tensors
from pt2kit.archive.signature import find_homes
from pt2kit.archive.tensor import Tensor
from pt2kit.archive.writing import unknown
from pt2kit.archive.writing.additions import report_additions, with_current_schema
from pt2kit.archive.writing.portability import (
    detach_written_buffers,
    note_objects,
    portable_samples,
    portable_values,
)
from pt2kit.archive.writing.raw_writer import RawWriter, needs_pickle
from pt2kit.archive.writing.review import is_text, review_values
from pt2kit.errors import ConversionError, Error, FormatWarning
from pt2kit.ir.additions import ADDITIONS
from pt2kit.ir.unknown import UnknownPart, named, unknown_parts, without_unknown
from pt2kit.messages import listed, quoted
from pt2kit.migrate.kernels.warning import warn_or_refuse
from pt2kit.migrate.releases import Feature, dotted
from pt2kit.migrate.writing import write_program
from pt2kit.records import dataclass


@dataclass(eq=False)
class Plan:
    """The members to write, in order, and notes on what differs from the source."""

    entries: Mapping[str, ProgramEntry]
    extra_files: Mapping[str, Blob]
    unknown_members: Mapping[str, Blob]
    target: migrate.Release
    converting: bool  # the caller named a release
    drop_unknown: bool

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self.kernel_warnings: dict[str, str] = {}  # by program
        self.dropped_additions: list[str] = []  # those among the notes
        self.target = self._choose_target()
        self._container: Container = self.target.container
        # Members that are only carried keep their names, so they claim them first.
        self.members = dict(self.unknown_members)
        self._raw = {
            kind: RawWriter(kind, self.members)
            for kind in (layout.WEIGHTS, layout.CONSTANTS)
        }
        self._check_target()
        for name, entry in sorted(self.entries.items()):
            self._add_program(name, entry)
        self._add_extra_files()
        if self._container == "folders":
            self.members |= {
                name: Region(data) for name, data in layout.FOLDERS_HEADER.items()
            }
            self.members[layout.SEAL_MEMBER] = Seal()
        self._keep_unknown_members()

    def warn_of_kernels(self, strict: bool) -> None:
        is_single = len(self.entries) == 1
        parts = (
            text if is_single else f"in {quoted(name)}, {text}"
            for name, text in self.kernel_warnings.items()
        )
        warn_or_refuse("\n".join(parts), strict, stacklevel=3)

    def stream(self) -> Blob:
        if self._container == "flat":
            return ZipStream(self.members)
        check_case(name for name in self.members if not name.startswith("extra/"))
        return ZipStream({layout.TOP_FOLDER + n: b for n, b in self.members.items()})

    def _choose_target(self) -> migrate.Release:
        """The requested release, unless it was left open and lacks an addition."""
        target = self.target
        for name, entry in sorted(self.entries.items()) if ADDITIONS else ():
            is_copied = entry.is_as_stored and entry.program.release == target
            if is_copied and target.open_ended and not self.converting:
                continue
            report = report_additions(name, entry, target)
            is_open = target.open_ended and target.family == "torch"
            if is_open and (report.has_refusals or report.notes):
                current = with_current_schema(target)
                self.notes.append(
                    f"wrote the current schema, {dotted(current.schema_version)}: "
                    f"{quoted(name)} uses an addition that {target.title} lacks"
                )
                return current
            report.raise_refusals()
            if report.notes:  # a copy would keep what they say was dropped
                self.converting = True
            self.dropped_additions += report.notes
            self.notes += report.notes
        return target

    def _check_target(self) -> None:
        names = sorted(self.entries)
        if not self.target.writable:
            raise ConversionError(
                f"nothing writes the format of {self.target.title}; name a release "
                f"from {Feature.PUBLISHED_SCHEMA.first} on, such as release='latest' or --to latest"
            )
        extra = (layout.EXTRA_PREFIX["folders"] + name for name in self.extra_files)
        is_copy = self._container == "folders" and not self.converting
        if not names and not (is_copy and is_package([*self.unknown_members, *extra])):
            work = "convert" if self.converting else "save"
            raise Error(f"the archive holds no program, so there is nothing to {work}")
        if self._container == "folders":
            return
        if len(names) > 1:
            raise ConversionError(
                f"{self.target.title} keeps one program in an archive, and this one has "
                f"{listed(names)}; several need {Feature.FOLDERS.first.title} or later"
            )
        if names != [layout.DEFAULT_PROGRAM]:
            self.notes.append(
                f"dropped the program's name {quoted(names[0])}: {self.target.title} has no "
                "place for it"
            )

    def _add_program(self, name: str, entry: ProgramEntry) -> None:
        stored = entry.program
        version: Blob | None = None
        if isinstance(stored, StoredProgram) and self._stays_as_it_is(entry):
            data, samples, version = stored.blob, entry.samples, stored.version
            if not entry.is_as_stored:
                self.notes += review_values(name, entry, stored.decode(), self.target)
        else:
            entry, data, samples = self._rewrite(name, entry)
        self.members[layout.program_member(self._container, name)] = data
        self._add_table(name, entry, layout.WEIGHTS)
        self._add_table(name, entry, layout.CONSTANTS)
        if self.target.sample_inputs:
            member = layout.samples_member(self._container, name)
            self.members[member] = samples or Region(b"")
        elif samples and samples.size:
            self.notes.append(
                f"dropped the sample inputs: {self.target.title} has no place for them"
            )
        if self._container == "flat":
            numbers = dotted(self.target.schema_version)
            self.members[layout.FLAT_VERSION] = version or Region(numbers.encode())

    def _rewrite(
        self, name: str, entry: ProgramEntry
    ) -> tuple[ProgramEntry, Blob, Blob | None]:
        program, source = entry.program.decode(), entry.program.release
        if entry.homes is None:  # else its values were placed when they were set
            entry = entry.placed(find_homes(program))
        self.notes += review_values(name, entry, program, self.target)
        if self._carries_unknown(name, entry, program):
            return entry, Region(s.dumps(program)), entry.samples
        work = f"writing {quoted(name)} for {self.target.title}"
        program = without_unknown(program, work, ConversionError)
        self._drop_fields(name, entry.program.unknown_fields)
        has_samples = bool(entry.samples and entry.samples.size)
        written = write_program(
            program,
            self.target,
            source,
            has_sample_inputs=has_samples,
            overlapping=self._overlapping(entry),
        )
        self.notes += written.notes
        if written.warning:
            self.kernel_warnings[name] = written.warning
        if source != self.target and not self.target.has(Feature.IN_PLACE_OPERATORS):
            entry = detach_written_buffers(entry, program, self.notes)
        samples = None if written.omit_sample_inputs else entry.samples
        if samples and source != self.target and self.target.sample_inputs:
            samples = portable_samples(samples, source, self.target, self.notes)
        return entry, Region(written.data), samples

    def _stays_as_it_is(self, entry: ProgramEntry) -> bool:
        """Unknown parts have a meaning only in the format that they came in."""
        return entry.program.release == self.target and not self.converting

    def _carries_unknown(
        self, name: str, entry: ProgramEntry, program: s.ExportedProgram
    ) -> bool:
        stated = program.schema_version.major, program.schema_version.minor
        is_latest = self.target.schema_version >= migrate.LATEST.schema_version
        if not (
            stated > s.SCHEMA_VERSION and is_latest and self._stays_as_it_is(entry)
        ):
            return False
        if self.drop_unknown:
            unknown.drop_fields(program)
        if not unknown_parts(program):
            return False
        self._drop_fields(name, unknown.lost_fields(entry, program))
        unknown.check_references(entry, program)
        self._note_kept(name, unknown_parts(program))
        return True

    def _note_kept(self, name: str, parts: list[UnknownPart]) -> None:
        self.notes.append(
            f"kept unchanged in {quoted(name)}, and not understood, so they may be out "
            f"of date: {named(parts)}"
        )

    def _overlapping(self, entry: ProgramEntry) -> list[tuple[str, ...]]:
        """They matter only where a write to a weight is put off to the end of a call."""
        if self.target.has(Feature.IN_PLACE_OPERATORS):
            return []
        tensors = {k: x for k, x in entry.values().items() if isinstance(x, Tensor)}
        return [x.names for x in shared_tensors(tensors) if x.kind != "disjoint"]

    def _add_table(self, name: str, entry: ProgramEntry, kind: TableKind) -> None:
        table: Table = getattr(entry, kind.role)
        source, raw = entry.program.release, self.target.raw_weights
        payload_member = kind.payload_member(self._container, name)
        is_copied = raw and not self._pickles_parameters(table, source)
        if isinstance(table, RawTable) and is_copied and self._copy(name, table):
            if source != self.target and table.pickled():
                note_objects(table.values, self.target, self.notes)
            return
        if isinstance(table, PickledTable) and source == self.target:
            self.members[payload_member] = table.blob
            return
        stored, newer = getattr(entry.stored, kind.role, None), None
        stays = self._stays_as_it_is(entry)
        if isinstance(stored, RawTable) and stored.unknown_fields:
            if stays and not self.drop_unknown:
                newer = stored.config
                self._note_kept(name, unknown_parts(newer))
            else:
                self._drop_fields(name, stored.unknown_fields)
        if not (stays and isinstance(stored, RawTable) and stored.is_newer()):
            for tensor in table.values.values():
                if isinstance(tensor, Tensor):
                    tensor._check_dtype()
        values = portable_values(table.values, source, self.target, self.notes)
        if raw:
            fields = entry.config_fields(kind.role)
            self._raw[kind].write(name, values, fields, self.target, newer)
        else:
            self.members[payload_member] = PayloadStream(values)

    def _pickles_parameters(self, table: Table, source: migrate.Release) -> bool:
        if source == self.target or self.target.has(Feature.RAW_INTEGER_PARAMETERS):
            return False
        names = [n for n, x in table.values.items() if needs_pickle(x, self.target)]
        if names:
            self.notes.append(
                f"pickled the parameters of integers, which {self.target.title} loads "
                f"in no other way: {listed(names)}"
            )
        return bool(names)

    def _copy(self, name: str, table: RawTable) -> bool:
        """A config that was written in the current schema spells out every field."""
        is_current = self.target.schema_version == s.SCHEMA_VERSION
        may_copy = is_current or not self.converting or not table.has_additions
        return may_copy and self._raw[table.kind].copy(name, table)

    def _drop_fields(self, name: str, fields: tuple[str, ...]) -> None:
        if not fields:
            return
        if not self.drop_unknown:
            raise ConversionError(
                f"{quoted(name)} comes from a newer release, and writing it anew would "
                f"drop fields that pt2kit does not know: {listed(fields)}. Upgrade "
                "pt2kit, or accept the loss with drop_unknown=True or --drop-unknown"
            )
        self.notes.append(f"dropped unknown fields of {quoted(name)}: {listed(fields)}")

    def _add_extra_files(self) -> None:
        for name, blob in sorted(self.extra_files.items()):
            self.members[layout.EXTRA_PREFIX[self._container] + name] = blob
            if not is_text(blob):
                warnings.warn(
                    f"the extra file {quoted(name)} is not UTF-8 text, and torch loads "
                    "no archive that has such a file; encode it, as base64 for example",
                    FormatWarning,
                    stacklevel=2,
                )

    def _keep_unknown_members(self) -> None:
        """Put them last, where they cannot pass for the top folder."""
        unknown = self.unknown_members
        if not unknown:
            return
        output = Contents(Files("the output", dict(self.members)))
        still_unknown = output.unknown_members()
        for name, blob in unknown.items():
            if still_unknown.get(name) is not blob or self._torch_would_misread(name):
                raise ConversionError(
                    f"member {quoted(name)} is not understood, and {self.target.title} gives "
                    "its name a meaning; remove it with Archive.remove_member"
                )
            self.members[name] = self.members.pop(name)
        entries = self.entries.values()
        if self.converting or not all(entry.is_as_stored for entry in entries):
            self.notes.append(
                f"kept unchanged, and not understood, so they may be out of date: {listed(unknown)}"
            )

    def _torch_would_misread(self, name: str) -> bool:
        stored = [entry.stored for entry in self.entries.values() if entry.stored]
        moved = any(program.release.container != self._container for program in stored)
        return moved and bool(layout.RESERVED[self._container].match(name))
