"""`Archive`: the programs of one .pt2 file, with their weights and extra files."""

import os
import warnings
from collections.abc import Iterable, Mapping, MutableMapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pt2kit import migrate
from pt2kit.archive.container.blobs import Blob, Progress, Region
from pt2kit.archive.container.names import check_new_name
from pt2kit.archive.delegates.lowered_module import LoweredModule
from pt2kit.archive.delegates.named_data import NamedData
from pt2kit.archive.extra_files import ExtraFiles
from pt2kit.archive.layout import DEFAULT_PROGRAM, Container
from pt2kit.archive.opaque import Opaque
from pt2kit.archive.program_entry import ProgramEntry
from pt2kit.archive.reading.audit import Damage, PickleInfo, find_damage, list_pickles
from pt2kit.archive.reading.compiled import CompiledModel, find_compiled
from pt2kit.archive.reading.contents import Contents, Member
from pt2kit.archive.reading.sources import Files, Source, open_files
from pt2kit.archive.reading.tables import Table, Value
from pt2kit.archive.samples import SampleInputs, read_samples, write_samples
from pt2kit.archive.tensor import Tensor
from pt2kit.archive.writing.output import Target, write_stream
from pt2kit.errors import Error, FormatError
from pt2kit.ir.operators import is_delegate
from pt2kit.ir.walking import walk_nodes
from pt2kit.messages import listed, located, quoted
from pt2kit.records import replace
from pt2schema import ExportedProgram

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pt2kit.archive.writing.plan import Plan


def open(source: Source, *, copy_on_write: bool = False) -> "Archive":
    """Open a path, an unpacked folder, bytes or a binary file. Only names are read.

    With `copy_on_write`, views of a mapped file are writable and never change the file.
    That is for handing the memory to a framework; use `set_tensors` to change weights.
    """
    return Archive._from_files(open_files(source, copy_on_write))


class Archive:
    """Reads are lazy and safe from several threads. Changes stay in memory until saved.

    Where a method takes a program's `name`, None means the only one, or else "model".
    """

    def __init__(self, release: str | migrate.Release = "latest") -> None:
        """An empty archive, to be saved in the format of `release`."""
        self.label = "<new archive>"
        self._declared = _as_release(release)
        self._contents: Contents | None = None
        self._open_entries: dict[str, ProgramEntry] | None = {}
        self._extra_files = ExtraFiles({})
        self._removed_members: frozenset[str] = frozenset()
        self._mapped: list[os.stat_result] = []

    @classmethod
    def _from_files(cls, files: Files) -> "Archive":
        archive, contents = cls(), Contents(files)
        archive.label = files.label
        archive._contents = contents
        archive._open_entries = {
            n: ProgramEntry.of(p) for n, p in contents.programs.items()
        }
        archive._extra_files = ExtraFiles(contents.extra_files)
        archive._mapped = [files.status] if files.status else []
        return archive

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "closed" if self._open_entries is None else f"programs={self.programs}"
        return f"<Archive {self.label!r} {state}>"

    def close(self) -> None:
        """Let go of the file. Tensors and copies that were taken stay valid."""
        self._open_entries = self._contents = None
        self._extra_files = ExtraFiles({})

    def copy(self) -> "Archive":
        """An archive that can be changed and closed by itself. No data is copied."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._open_entries = dict(self._entries)
        other._extra_files = ExtraFiles(self._extra_files.blobs)
        return other

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> "Archive":
        return self.copy()

    # The archive as a whole

    @property
    def programs(self) -> list[str]:
        return sorted(self._entries)

    @property
    def release(self) -> migrate.Release:
        """The format that it was written in, told from its content."""
        if programs := self._file and self._file.programs:
            return programs.get(DEFAULT_PROGRAM, next(iter(programs.values()))).release
        return self._declared

    @property
    def layout(self) -> Container:
        return self._file.container if self._file else self._declared.container

    @property
    def extra_files(self) -> MutableMapping[str, bytes]:
        self._check_open()
        return self._extra_files

    @extra_files.setter
    def extra_files(self, files: Mapping[str, bytes]) -> None:
        replacement = ExtraFiles({})
        for name, content in files.items():
            replacement.carry(name, content)
        self._extra_files = replacement

    @property
    def members(self) -> tuple[Member, ...]:
        """The members of the file as it was opened, each with its role."""
        members = self._file.members() if self._file else ()
        return tuple(m for m in members if m.name not in self._removed_members)

    def compiled_models(self) -> dict[str, CompiledModel]:
        """What AOTInductor compiled, by the model's name. No library is loaded."""
        return find_compiled(self._file, self.members) if self._file else {}

    def read_member(self, name: str) -> bytes:
        if not self._file or name not in self._file.files.members:
            raise Error(f"{self.label} has no member {quoted(name)}")
        return self._file.files.members[name].read()

    def remove_member(self, name: str) -> None:
        """Leave a member that is not understood out of what `save` writes."""
        if not self._file or name not in self._file.unknown_members():
            raise Error(
                f"{self.label} has no member {quoted(name)} that is not understood"
            )
        self._removed_members |= {name}

    def pickles(self) -> list[PickleInfo]:
        """Every member of the file that a loader would unpickle, delegates aside."""
        return list_pickles(self._file) if self._file else []

    def check_crcs(self, progress: Progress | None = None) -> list[Damage]:
        """Read every byte of the file, and list the members that are damaged."""
        return find_damage(self._file, progress) if self._file else []

    # Reading a program

    def resolve(self, name: str | None = None) -> str:
        """The name of the program that `name` means."""
        names = self.programs
        if name is None and len(names) == 1:
            return names[0]
        if (wanted := DEFAULT_PROGRAM if name is None else name) in self._entries:
            return wanted
        if not names and self._file and not self._file.programs:
            raise FormatError(
                f"{self.label}: no exported program: the package holds only compiled "
                "code or extra files. torch._inductor.aoti_load_package runs an "
                "AOTInductor-only package, and `pt2kit inspect` describes it"
            )
        if not names:
            raise Error(f"{self.label} holds no program yet; call set_program first")
        problem = "several programs" if name is None else f"no program {quoted(name)}"
        raise Error(f"{self.label} holds {problem}; name one of {listed(names)}")

    def program(self, name: str | None = None) -> ExportedProgram:
        """A fresh object in the current schema. Changing it does not change the archive."""
        return self._entry(name).program.decode()

    def program_bytes(self, name: str | None = None) -> bytes:
        """The JSON as the file has it, or in the current schema after `set_program`."""
        return self._entry(name).program.read()

    def unknown_fields(self, name: str | None = None) -> tuple[str, ...]:
        """The paths of fields that a newer release added, which pt2kit only carries."""
        return self._entry(name).program.unknown_fields

    def tensors(self, name: str | None = None) -> dict[str, Tensor]:
        """Parameters, buffers and constants by qualified name. No element is read."""
        values = self._entry(name).values()
        return {key: v for key, v in values.items() if isinstance(v, Tensor)}

    def opaque(self, name: str | None = None) -> dict[str, Opaque]:
        """The weights and constants that are pickled objects, not plain tensors."""
        values = self._entry(name).values()
        return {key: v for key, v in values.items() if isinstance(v, Opaque)}

    def weights(self, name: str | None = None) -> dict[str, Value]:
        """What torch calls the state dict."""
        return self._entry(name).table("weights")

    def constants(self, name: str | None = None) -> dict[str, Value]:
        return self._entry(name).table("constants")

    def sample_inputs(self, name: str | None = None) -> SampleInputs | None:
        """`(args, kwargs)` of scalars, containers, `Tensor` and `Opaque`, if saved."""
        where = f"{self.label}: sample inputs of {quoted(self.resolve(name))}"
        return read_samples(self._entry(name).samples, where)

    def sample_inputs_bytes(self, name: str | None = None) -> bytes:
        """The torch.save payload of the sample inputs. Empty if there are none."""
        return (self._entry(name).samples or Region(b"")).read()

    def delegates(self, name: str | None = None) -> "list[Delegate]":
        """ExecuTorch's lowered modules, in the graph and its subgraphs."""
        calls = filter(is_delegate, walk_nodes(self.program(name)))
        return [Delegate.from_node(node, self.label) for node in calls]

    # Changing

    def set_program(self, program: ExportedProgram, name: str | None = None) -> None:
        """Replace a program by a snapshot of `program`, or add it under a new name."""
        if name is None:
            name = self.resolve() if self._entries else DEFAULT_PROGRAM
        if not isinstance(name, str):
            raise Error("set_program takes the program first, then its name")
        if old := self._entries.get(name):
            self._entries[name] = old.with_program(program)
        else:
            self._add_entry(name, ProgramEntry.new(program, self.release))

    def set_tensors(
        self, tensors: "Mapping[str, Tensor | NDArray[Any]]", name: str | None = None
    ) -> None:
        """Replace all of a program's tensors. One array under two names is tied.

        Arrays are not copied, so leave them unchanged until the archive is saved.
        """
        arrays = {id(value): value for value in tensors.values()}
        made = {key: _as_tensor(value) for key, value in arrays.items()}
        given = {key: made[id(value)] for key, value in tensors.items()}
        self._set_values({**self.opaque(name), **given}, name)

    def set_opaque(
        self, objects: Mapping[str, Opaque], name: str | None = None
    ) -> None:
        """Replace all of a program's pickled objects."""
        self._set_values({**self.tensors(name), **objects}, name)

    def set_sample_inputs(
        self, inputs: SampleInputs | bytes | None, name: str | None = None
    ) -> None:
        """Set `(args, kwargs)` with tensors or arrays, a torch.save payload, or none."""
        name = self.resolve(name)
        self._entries[name] = replace(
            self._entries[name], samples=write_samples(inputs)
        )

    def add_program(
        self, other: "Archive", name: str | None = None, new_name: str | None = None
    ) -> None:
        """Take in a program of `other` with its values. `save` converts it if need be."""
        self._add_entry(
            other.resolve(name) if new_name is None else new_name, other._entry(name)
        )
        self._mapped = [*self._mapped, *other._mapped]

    def rename_program(self, name: str | None, new_name: str) -> None:
        if (name := self.resolve(name)) != new_name:
            self._add_entry(new_name, self._entries[name])
            del self._entries[name]

    def remove_program(self, name: str) -> None:
        del self._entries[self.resolve(name)]

    # Writing

    def save(
        self,
        target: Target,
        release: str | migrate.Release | None = None,
        *,
        progress: Progress | None = None,
        drop_unknown: bool = False,
        strict: bool = False,
    ) -> list[str]:
        """Stream the archive to a path, atomically, or into a binary file.

        Returns notes on what was dropped or rewritten. `progress` is called with the
        bytes done and the bytes in all. `drop_unknown` drops the fields that a newer
        release added, from whatever is written anew. Operators that may
        compute something else on `release` get a `KernelWarning`; `strict` refuses them.
        """
        with located(self.label):
            plan = self._plan(release, drop_unknown)
            plan.warn_of_kernels(strict)
            stream = plan.stream()
        write_stream(stream, target, self._mapped, progress)
        return list(dict.fromkeys(plan.notes))

    def tobytes(
        self, release: str | migrate.Release | None = None, *, strict: bool = False
    ) -> bytes:
        """The file that `save` would write."""
        with located(self.label):
            plan = self._plan(release)
            plan.warn_of_kernels(strict)
            return plan.stream().read()

    def _plan(
        self, release: str | migrate.Release | None = None, drop_unknown: bool = False
    ) -> "Plan":
        # Late: the code that writes would slow the start of every read.
        from pt2kit.archive.writing.plan import Plan

        unknown = self._file.unknown_members() if self._file else {}
        kept = {
            n: blob for n, blob in unknown.items() if n not in self._removed_members
        }
        target = self.release if release is None else _as_release(release)
        if release is None and self._file:
            target = replace(target, open_ended=True)
        extra, converting = self._extra_files.blobs, release is not None
        return Plan(self._entries, extra, kept, target, converting, drop_unknown)

    def _check_open(self) -> dict[str, ProgramEntry]:
        if self._open_entries is None:
            raise Error(f"{self.label}: the archive is closed")
        return self._open_entries

    @property
    def _entries(self) -> dict[str, ProgramEntry]:
        return self._check_open()

    @property
    def _file(self) -> Contents | None:
        self._check_open()
        return self._contents

    def _entry(self, name: str | None) -> ProgramEntry:
        return self._entries[self.resolve(name)]

    def _add_entry(self, name: str, entry: ProgramEntry) -> None:
        check_new_name("a program", name)
        if name in self._entries:
            raise Error(f"{self.label} already holds a program {quoted(name)}")
        self._entries[name] = entry

    def _set_tables(
        self, weights: Mapping[str, Value], constants: Mapping[str, Value], name: str
    ) -> None:
        """The state dict and the constants as given, whatever the signature says."""
        self._entries[name] = replace(
            self._entries[name], weights=Table(weights), constants=Table(constants)
        )

    def _set_values(self, values: Mapping[str, Value], name: str | None) -> None:
        name = self.resolve(name)
        self._entries[name] = self._entries[name].with_values(values)


class Delegate(LoweredModule):
    """A part of a graph that ExecuTorch lowered to a backend.

    An archive holds delegates and a delegate holds an archive, so the two meet here.
    """

    @classmethod
    def create(
        cls,
        backend_id: str,
        processed_bytes: bytes,
        original: Archive,
        compile_specs: Iterable[tuple[str, bytes]] = (),
        named_data: NamedData | None = None,
    ) -> "Delegate":
        """A new delegate. `original` must be of the release that it will be saved in."""
        members = _members_of_original(original)
        return cls._build(
            backend_id, processed_bytes, members, compile_specs, named_data
        )

    @cached_property
    def original(self) -> Archive:
        """The program before lowering, with its weights and its own delegates."""
        return Archive._from_files(self._original_files())

    def with_original(self, original: Archive) -> "Delegate":
        """The same delegate around a changed original program."""
        return self._with_members(_members_of_original(original))


def _members_of_original(original: Archive) -> Mapping[str, Blob]:
    if original.release.family != "executorch":
        raise Error(
            "a delegate's original program must be in ExecuTorch's format, not in that "
            f"of {original.release.title}"
        )
    plan = original._plan()
    for note in plan.dropped_additions:
        warnings.warn(f"{original.label}: {note}", stacklevel=3)
    return plan.members


def _as_release(release: str | migrate.Release) -> migrate.Release:
    if not isinstance(release, str | migrate.Release):
        raise Error(f'a release is text, such as "2.10" or "latest", not {release!r}')
    return migrate.parse_release(release) if isinstance(release, str) else release


def _as_tensor(value: "Tensor | NDArray[Any]") -> Tensor:
    return value if isinstance(value, Tensor) else Tensor.from_numpy(value)
