"""One program of an archive with its values: as stored, or as changed since."""

from collections.abc import Mapping
from typing import Any, Literal

import pt2schema as s
from pt2kit import migrate
from pt2kit.archive.container.blobs import Blob
from pt2kit.archive.reading.contents import StoredProgram
from pt2kit.archive.reading.tables import RawTable, Table, Value
from pt2kit.archive.signature import Homes, find_homes
from pt2kit.archive.tensor import Tensor
from pt2kit.errors import FormatError
from pt2kit.ir.additions import ADDITIONS, added_fields
from pt2kit.ir.unknown import unknown_fields, unknown_parts
from pt2kit.migrate.detection import decoding
from pt2kit.records import dataclass, field, replace


@dataclass(frozen=True)
class NewProgram:
    """A snapshot of a program that was set, so that later changes to it stay out."""

    data: bytes
    origin: StoredProgram | migrate.Release
    own_unknown_fields: tuple[str, ...]

    @property
    def release(self) -> migrate.Release:
        origin = self.origin
        return origin.release if isinstance(origin, StoredProgram) else origin

    @property
    def unknown_fields(self) -> tuple[str, ...]:
        """Its own, and those of the stored program that it replaced."""
        origin = self.origin
        stored = origin.unknown_fields if isinstance(origin, StoredProgram) else ()
        return tuple(dict.fromkeys(stored + self.own_unknown_fields))

    def read(self) -> bytes:
        return self.data

    def decode(self) -> s.ExportedProgram:
        return s.loads(self.data, s.ExportedProgram, unknown="keep")


@dataclass(frozen=True)
class ProgramEntry:
    """Immutable, so that copies of an archive, and threads, can share it."""

    program: StoredProgram | NewProgram
    weights: Table
    constants: Table
    samples: Blob | None
    stored: StoredProgram | None = None
    homes: Homes | None = field(default=None, compare=False)  # once they are needed

    @classmethod
    def of(cls, stored: StoredProgram) -> "ProgramEntry":
        return cls(stored, stored.weights, stored.constants, stored.samples, stored)

    @classmethod
    def new(
        cls, program: s.ExportedProgram, release: migrate.Release
    ) -> "ProgramEntry":
        snapshot = _snapshot(program, release)
        return cls(snapshot, Table(), Table(), None, homes=find_homes(program))

    @property
    def is_as_stored(self) -> bool:
        return self.stored is not None and self == ProgramEntry.of(self.stored)

    def table(self, role: Literal["weights", "constants"]) -> dict[str, Value]:
        table = self.weights if role == "weights" else self.constants
        if not self.stored:
            return dict(table.values)
        self.stored.check_container()
        with self.stored.telling_if_newer():
            return dict(table.values)

    def config_fields(self, role: Literal["weights", "constants"]) -> dict[str, Any]:
        """The fields that the schema gained, as the stored config has set them."""
        table = getattr(self.stored, role, None)
        is_raw = ADDITIONS and isinstance(table, RawTable)
        return added_fields(table.config) if table and is_raw else {}

    def values(self) -> dict[str, Value]:
        return self.table("weights") | self.table("constants")

    def with_values(self, values: Mapping[str, Value]) -> "ProgramEntry":
        """Names that the signature lacks stay in their table."""
        old_weights, old_constants = self.weights.values, self.constants.values
        weights, constants = {}, {}
        for name, value in values.items():
            old = old_weights.get(name) or old_constants.get(name)
            if old and old.entry and isinstance(value, Tensor) and not value.entry:
                value = replace(value, entry=old.entry)
            is_new_object = name not in old_weights and not isinstance(value, Tensor)
            if name in old_constants or is_new_object:
                constants[name] = value
            else:
                weights[name] = value
        homes = find_homes(self.program.decode()) if self.homes is None else self.homes
        return self._with_tables(weights, constants, homes)

    def with_program(self, program: s.ExportedProgram) -> "ProgramEntry":
        new = _snapshot(program, self.stored or self.program.release)
        return replace(self, program=new).placed(find_homes(program))

    def placed(self, homes: Homes) -> "ProgramEntry":
        """Each value in the table where torch will look for it."""
        return self._with_tables(self.weights.values, self.constants.values, homes)

    def _with_tables(
        self, weights: Mapping[str, Value], constants: Mapping[str, Value], homes: Homes
    ) -> "ProgramEntry":
        state = {n: v for n, v in weights.items() if homes.get(n) != "constant"}
        rest = {
            n: v for n, v in constants.items() if homes.get(n, "constant") == "constant"
        }
        for name, home in homes.items():
            value = weights.get(name) or constants.get(name)
            if value is None:
                continue
            table = rest if home == "constant" else state
            value = table.setdefault(name, value)
            if home == "parameter" and isinstance(value, Tensor) and not value.is_param:
                table[name] = replace(value, is_param=True)
        return replace(
            self,
            homes=homes,
            weights=_unless_same(self.weights, state),
            constants=_unless_same(self.constants, rest),
        )


def _unless_same(table: Table, values: dict[str, Value]) -> Table:
    """Keeping the stored table lets `save` copy its members as they are."""
    return table if values == table.values else Table(values)


def _snapshot(
    program: s.ExportedProgram, origin: StoredProgram | migrate.Release
) -> NewProgram:
    if not isinstance(program, s.ExportedProgram):
        found = f"{type(program).__module__}.{type(program).__name__}"
        raise FormatError(f"expected a pt2schema.ExportedProgram, not {found}")
    with decoding("the program does not fit the schema: "):
        return NewProgram(
            s.dumps(program), origin, unknown_fields(unknown_parts(program))
        )
