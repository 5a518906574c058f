"""Every place where a program's JSON breaks its schema. A decoder stops at the first.

The decoder alone decides whether a program is refused. This only explains a refusal.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import pt2schema as s
from pt2kit import migrate
from pt2kit.errors import Error
from pt2kit.ir.walking import key_step
from pt2kit.messages import quoted
from pt2kit.migrate.history import schema_of
from pt2kit.tools.sources import NamedProgram
from pt2kit.tools.validate.findings import Finding

Type = tuple[Any, ...]

_PLAIN: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "str": (str,),
    "bytes": (str,),
    "unit": (list,),
    "list": (list,),
    "dict": (dict,),
}


def schema_faults(stored: NamedProgram, refusal: Error) -> list[Finding]:
    try:
        data = stored.data
    except Error as error:
        return [Finding("unreadable", "", str(error))]
    try:
        faults = list(_faults(data, stored.source.release))
    except (Error, s.DecodeError, RecursionError):
        faults = []
    if faults:
        return [Finding("schema", path, message) for path, message in faults]
    if found := re.search(r"(?:^|: )(\$[^\s:]*): (.*)", str(refusal)):
        return [Finding("schema", found[1], found[2])]
    return [Finding("schema", "$", str(refusal))]


def _faults(data: bytes, release: migrate.Release) -> Iterator[tuple[str, str]]:
    tree = s.parse(data)
    newer = migrate.read_stamp(data).is_newer
    if not release.writable:  # no schema of it was ever published
        tree, release = migrate.upgrade(tree), migrate.LATEST
    elif release.schema_version[0] == s.SCHEMA_VERSION[0]:
        release = migrate.LATEST
    return _Walk(release, newer).value(tree, ("ref", "ExportedProgram"), "$")


class _Walk:
    def __init__(self, release: migrate.Release, newer: bool) -> None:
        self.types = schema_of(release)
        self.newer = newer
        self.loose_ints = not release.has(migrate.Feature.STRICT_INTS)

    def value(self, value: Any, kind: Type, path: str) -> Iterator[tuple[str, str]]:
        form = kind[0]
        if form == "optional":
            if value is not None:
                yield from self.value(value, kind[1], path)
        elif form == "ref":
            yield from self.named(value, kind[1], path)
        elif not self.fits(value, form):
            yield path, f"expected {form}, found {_described(value)}"
        elif form == "list":
            for index, item in enumerate(value):
                yield from self.value(item, kind[1], f"{path}[{index}]")
        elif form == "dict":
            for key, item in value.items():
                yield from self.value(item, kind[1], path + key_step(key))

    def fits(self, value: Any, form: str) -> bool:
        if type(value) in _PLAIN[form]:
            return True
        if form == "int" and self.loose_ints:  # such releases break their own schemas
            return isinstance(value, bool) or value in (math.inf, -math.inf)
        return form == "float" and value in ("Infinity", "-Infinity", "NaN")

    def named(self, value: Any, name: str, path: str) -> Iterator[tuple[str, str]]:
        definition = self.types[name]
        if definition.kind == "enum":
            if type(value) is not int or value not in definition.members.values():
                yield path, f"expected a number of {name}, found {_described(value)}"
            return
        if not isinstance(value, dict):
            yield path, f"expected {name}, found {_described(value)}"
            return
        is_union = definition.kind == "union"
        if is_union and len(value) != 1:
            yield path, f"expected one variant of {name}, found {len(value)}"
        for key, field in definition.fields.items():
            if not is_union and field.default is None and key not in value:
                yield path, f"{name} lacks its field {key!r}"
        for key, item in value.items():
            if key in definition.fields:
                yield from self.value(
                    item, definition.fields[key].type, f"{path}.{key}"
                )
            elif is_union or not self.newer:
                part = "variant" if is_union else "field"
                yield path, f"{name} has no {part} {quoted(key)}"


def _described(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"a {type(value).__name__}"
    return quoted(value) if isinstance(value, str) else json.dumps(value)[:80]
