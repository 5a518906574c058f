"""The operators that differ between releases, as surveyed in the releases themselves.

`python -m proofs.releases --survey` writes catalog.json. An operator that it does not
list is the same in every release, or is not torch's own.
"""

import json
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

from pt2kit.migrate.releases import TORCH_RELEASES, Release

REQUIRED: Any = object()
_ATEN = "torch.ops.aten."


class Signature(NamedTuple):
    defaults: dict[str, Any]  # of each parameter, or REQUIRED
    results: int


@cache
def _catalog() -> Any:
    return json.loads(
        resources.files(__package__).joinpath("catalog.json").read_bytes()
    )


def varies(operator: str) -> bool:
    return operator in _catalog()["operators"]


@cache
def signatures(operator: str) -> dict[Release, Signature]:
    """Of an operator that varies, in each release that has it, oldest first."""
    changes = _catalog()["operators"][operator]
    found, current = {}, None
    for release in TORCH_RELEASES:
        if current := changes.get(str(release), current):
            *parameters, results = current
            found[release] = Signature(dict(map(_parameter, parameters)), results)
    return found


def _parameter(text: str) -> tuple[str, Any]:
    name, has_default, default = text.partition("=")
    return name, json.loads(default) if has_default else REQUIRED


def looks_mutating(operator: str) -> bool:
    """By torch's naming: `add_.Tensor`, `add.out`."""
    name, _, overload = operator.rpartition(".")
    in_place = name.endswith("_") and not name.endswith("__")
    return in_place or (name.startswith(_ATEN) and "out" in overload.split("_"))


def mutates(operator: str) -> bool:
    return looks_mutating(operator) != (operator in _catalog()["misnamed"])
