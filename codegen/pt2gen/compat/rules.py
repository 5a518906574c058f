"""The named rules and their verdicts. Scripts match on the names, so they never change."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass


class Bump(enum.IntEnum):
    NONE = 0
    MINOR = 1
    MAJOR = 2
    ERROR = 3

    def __str__(self) -> str:
        return self.name.lower()

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


@dataclass(frozen=True)
class Verdict:
    bump: Bump
    breaks_code: bool


_ADDITIVE = Verdict(Bump.MINOR, breaks_code=False)
_CODE_ONLY = Verdict(Bump.MINOR, breaks_code=True)
_DATA_ONLY = Verdict(Bump.MAJOR, breaks_code=False)
_DATA_AND_CODE = Verdict(Bump.MAJOR, breaks_code=True)

RULES = {
    "doc-changed": Verdict(Bump.NONE, breaks_code=False),
    "type-added": _ADDITIVE,
    "field-added": _ADDITIVE,
    "variant-added": _ADDITIVE,
    "member-added": _ADDITIVE,
    "default-added": _ADDITIVE,
    "made-optional": _ADDITIVE,
    "type-renamed": _CODE_ONLY,
    "member-renamed": _CODE_ONLY,
    "fields-reordered": _CODE_ONLY,
    "python-name-changed": _CODE_ONLY,
    "unused-type-removed": _CODE_ONLY,
    "required-field-added": _DATA_AND_CODE,
    "field-removed": _DATA_AND_CODE,
    "field-renamed": _DATA_AND_CODE,
    "variant-removed": _DATA_AND_CODE,
    "variant-renamed": _DATA_AND_CODE,
    "member-removed": _DATA_AND_CODE,
    "member-renumbered": _DATA_ONLY,
    "type-changed": _DATA_AND_CODE,
    "used-type-removed": _DATA_AND_CODE,
    "kind-changed": _DATA_AND_CODE,
    "made-required": _DATA_AND_CODE,
    "default-changed": _DATA_ONLY,
    "default-removed": _DATA_AND_CODE,
    "treespec-version-changed": _DATA_ONLY,
    "retired-name-reused": Verdict(Bump.ERROR, breaks_code=True),
    "retired-number-reused": Verdict(Bump.ERROR, breaks_code=False),
}


@dataclass(frozen=True)
class Change:
    rule: str
    path: str
    message: str

    @property
    def bump(self) -> Bump:
        return RULES[self.rule].bump

    @property
    def breaks_code(self) -> bool:
        return RULES[self.rule].breaks_code

    def __str__(self) -> str:
        return f"{self.bump:5}  {self.path}: {self.message} [{self.rule}]"


def overall(changes: Iterable[Change]) -> Bump:
    return max((change.bump for change in changes), default=Bump.NONE)
