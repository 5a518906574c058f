"""The operators of each release of torch, as surveyed in the releases themselves.

`make operators` writes operator_schemas.tsv. A row holds a target without `torch.ops.`,
the first and last release with that schema, its tags, and the schema. The table is read
on first use, and a row is parsed when its operator is asked for.
"""

import os
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from types import MappingProxyType

from pt2kit.errors import Error
from pt2kit.ir.operators import short_target
from pt2kit.records import dataclass
from pt2kit.syntax.operator_schema import REQUIRED as REQUIRED
from pt2kit.syntax.operator_schema import Parameter as Parameter
from pt2kit.syntax.operator_schema import parse_schema

TABLE = os.path.splitext(__file__)[0] + ".tsv"
_IMPORT = "import="


@dataclass(frozen=True, slots=True)
class OperatorSchema:
    """What one release declares of an operator.

    Higher-order operators and Python's functions declare nothing: they are variadic, with
    no parameters and no results. `tags` are torch's own, such as "pointwise" and
    "nondeterministic_seeded", from any release; "composite" if it is written in other
    operators, and so may return or change an argument without declaring it; and "script"
    if only TorchScript implements it. `module` must be imported to register it.
    """

    name: str  # such as "aten.add.Tensor"
    parameters: tuple[Parameter, ...]
    results: tuple[Parameter, ...]
    is_variadic: bool
    tags: frozenset[str]
    module: str | None

    def parameter(self, name: str) -> Parameter | None:
        return next((each for each in self.parameters if each.name == name), None)

    @property
    def written(self) -> tuple[Parameter, ...]:
        """The arguments that it declares to change."""
        return tuple(each for each in self.parameters if each.is_written)

    @property
    def aliased(self) -> tuple[Parameter, ...]:
        """The arguments that it declares a result to share memory with."""
        shared = {letter for result in self.results for letter in result.aliases}
        return tuple(each for each in self.parameters if each.aliases & shared)


def find_schema(target: str, release: object = None) -> OperatorSchema | None:
    """An operator's schema in a release of torch, or in the last one that has it.

    It is None if the release lacks the operator, as each lacks the custom ones.
    """
    history = schema_history(target)
    if release is None:
        return next(reversed([*history.values()]), None)
    if str(release) not in surveyed_releases():
        first, *_, last = surveyed_releases()
        raise Error(f"operators are known for torch {first} to {last}, not {release}")
    return history.get(str(release))


@lru_cache(maxsize=8192)
def schema_history(target: str) -> Mapping[str, OperatorSchema]:
    """The schema in each release that has the operator, such as "2.4", oldest first."""
    name, releases = short_target(target), surveyed_releases()
    history = {}
    for first, last, tags, text in _rows(name):
        schema = _schema(name, tags.split(), text)
        for release in releases[releases.index(first) : releases.index(last) + 1]:
            history[release] = schema
    return MappingProxyType(history)


@cache
def surveyed_releases() -> tuple[str, ...]:
    return tuple(_table()[: _table().index(b"\n")].decode().split())


def operator_names() -> list[str]:
    """Those of every release."""
    return list(dict.fromkeys(re.findall(r"\n(.+?)\t", _table().decode())))


def _schema(name: str, tags: list[str], text: str) -> OperatorSchema:
    modules = (tag.removeprefix(_IMPORT) for tag in tags if tag.startswith(_IMPORT))
    plain = frozenset(tag for tag in tags if not tag.startswith(_IMPORT))
    return OperatorSchema(name, *parse_schema(text), plain, next(modules, None))


def _rows(name: str) -> list[list[str]]:
    """One search of the text costs far less than splitting all of it."""
    table, rows = _table(), []
    key = f"\n{name}\t".encode(errors="replace")
    start = table.find(key) if name.isprintable() else -1
    while start >= 0 and table.startswith(key, start):
        end = table.index(b"\n", start + 1)
        rows.append(table[start + len(key) : end].decode().rstrip("\r").split("\t"))
        start = end
    return rows


@cache
def _table() -> bytes:
    with open(TABLE, "rb") as file:
        return file.read()
