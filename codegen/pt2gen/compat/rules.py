"""The named rules and their verdicts. Scripts match on the names, so they never change."""

import enum
from collections.abc import Callable, Iterable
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


class Effect(enum.Flag):
    NONE = 0
    CODE = enum.auto()  # a name or call in a program may stop working
    OLD_READERS = enum.auto()  # the old version refuses or misreads some new data
    STEP = enum.auto()  # the schemas do not say what old data becomes


@dataclass(frozen=True)
class Verdict:
    bump: Bump
    effects: Effect = Effect.NONE


_NONE, _MINOR, _MAJOR, _ERROR = Bump
_CODE, _READERS, _STEP = Effect.CODE, Effect.OLD_READERS, Effect.STEP

RULES = {
    "doc-changed": Verdict(_NONE),
    "deprecation-changed": Verdict(_NONE),
    "id-added": Verdict(_NONE),
    "id-removed": Verdict(_NONE),
    "type-added": Verdict(_MINOR),
    "constant-added": Verdict(_MINOR),
    "earlier-name-added": Verdict(_MINOR),
    "field-added": Verdict(_MINOR, _READERS),
    "variant-added": Verdict(_MINOR, _READERS),
    "member-added": Verdict(_MINOR, _READERS),
    "default-added": Verdict(_MINOR, _READERS),
    "made-optional": Verdict(_MINOR, _READERS),
    "absence-allowed": Verdict(_MINOR, _READERS),
    "extra-added": Verdict(_MINOR, _READERS),
    "type-widened": Verdict(_MINOR, _CODE | _READERS),
    "field-rename-declared": Verdict(_MINOR, _CODE | _READERS),
    "variant-rename-declared": Verdict(_MINOR, _CODE | _READERS),
    "member-rename-declared": Verdict(_MINOR, _READERS),
    "type-renamed": Verdict(_MINOR, _CODE),
    "member-renamed": Verdict(_MINOR, _CODE),
    "untagged-variant-renamed": Verdict(_MINOR, _CODE),
    "member-alias-removed": Verdict(_MINOR, _CODE),
    "fields-reordered": Verdict(_MINOR, _CODE),
    "python-name-changed": Verdict(_MINOR, _CODE),
    "code-name-changed": Verdict(_MINOR, _CODE),
    "unused-type-removed": Verdict(_MINOR, _CODE),
    "constant-changed": Verdict(_MINOR, _CODE),
    "constant-removed": Verdict(_MINOR, _CODE),
    "required-field-added": Verdict(_MAJOR, _CODE | _READERS | _STEP),
    "field-removed": Verdict(_MAJOR, _CODE | _READERS),
    "field-renamed": Verdict(_MAJOR, _CODE | _READERS | _STEP),
    "variant-removed": Verdict(_MAJOR, _CODE | _STEP),
    "variant-renamed": Verdict(_MAJOR, _CODE | _READERS | _STEP),
    "variant-shadowed": Verdict(_MAJOR, _READERS | _STEP),
    "member-removed": Verdict(_MAJOR, _CODE | _STEP),
    "member-renumbered": Verdict(_MAJOR, _READERS),
    "earlier-name-removed": Verdict(_MAJOR),
    "type-changed": Verdict(_MAJOR, _CODE | _READERS | _STEP),
    "used-type-removed": Verdict(_MAJOR, _CODE | _READERS),
    "kind-changed": Verdict(_MAJOR, _CODE | _READERS | _STEP),
    "base-changed": Verdict(_MAJOR, _CODE | _READERS),
    "tagging-changed": Verdict(_MAJOR, _READERS | _STEP),
    "made-required": Verdict(_MAJOR, _CODE | _STEP),
    "absence-forbidden": Verdict(_MAJOR, _CODE | _STEP),
    "absence-filled": Verdict(_MAJOR, _READERS | _STEP),
    "default-changed": Verdict(_MAJOR, _READERS),
    "default-removed": Verdict(_MAJOR, _CODE),
    "extra-removed": Verdict(_MAJOR, _CODE | _STEP),
    "extra-key-taken": Verdict(_MAJOR, _STEP),
    "id-changed": Verdict(_MAJOR, _READERS),
    "treespec-version-changed": Verdict(_MAJOR, _READERS),
    "retired-name-reused": Verdict(_ERROR, _CODE | _READERS),
    "retired-number-reused": Verdict(_ERROR, _READERS),
    "retired-id-reused": Verdict(_ERROR, _READERS),
}


@dataclass(frozen=True)
class Change:
    rule: str
    path: str
    message: str
    spared: Effect = Effect.NONE  # effects of the rule that this change is without
    is_guess: bool = False  # a rename that no `was` confirms
    is_ambiguous: bool = False  # it needs a step, although its rule does not

    @property
    def bump(self) -> Bump:
        return RULES[self.rule].bump

    @property
    def breaks_code(self) -> bool:
        return self._has(Effect.CODE)

    @property
    def breaks_old_readers(self) -> bool:
        return self._has(Effect.OLD_READERS)

    @property
    def needs_step(self) -> bool:
        return self.is_guess or self.is_ambiguous or self._has(Effect.STEP)

    def _has(self, effect: Effect) -> bool:
        return effect in RULES[self.rule].effects & ~self.spared

    def __str__(self) -> str:
        guess = " (a guess)" * self.is_guess
        return f"{self.bump:5}  {self.path}: {self.message}{guess} [{self.rule}]"


BREAKS: dict[str, Callable[[Change], bool]] = {
    "data": lambda change: change.bump >= Bump.MAJOR,
    "code": lambda change: change.breaks_code,
    "old-readers": lambda change: change.breaks_old_readers,
}
"""The kinds of break that `--fail-on` names."""


def break_kinds(texts: Iterable[str]) -> tuple[str, ...]:
    """From lists with commas, in which `none` names none. Raises ValueError."""
    kinds = dict.fromkeys(x.strip() for text in texts for x in text.split(","))
    for kind in kinds:
        if kind not in (*BREAKS, "none"):
            raise ValueError(f"{kind!r} is not one of {', '.join(BREAKS)}, none")
    return tuple(kind for kind in kinds if kind in BREAKS)


def when(condition: object, effect: Effect) -> Effect:
    return effect if condition else Effect.NONE


def overall(changes: Iterable[Change]) -> Bump:
    return max((change.bump for change in changes), default=Bump.NONE)
