"""Merge each release's operators into the catalog that conversion consults."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pt2kit.migrate import Release, parse_release
from pt2kit.migrate.steps.torch_2_5 import GRAD_REGION
from pt2kit.migrate.target_checks import catalog

CATALOG = Path(catalog.__file__).with_name("catalog.json")
LAST_FUNCTIONAL_ONLY = parse_release("2.4")


def write_catalog(surveys: Mapping[Release, Any]) -> None:
    names = {name for survey in surveys.values() for name in survey["operators"]}
    names.discard(GRAD_REGION)  # a step renames it
    changes = {name: _changes(name, surveys) for name in sorted(names)}
    oldest = str(next(iter(surveys)))
    rows = [
        f"{json.dumps(name)}: {json.dumps(found)}"
        for name, found in changes.items()
        if list(found) != [oldest]
    ]
    strict = surveys[LAST_FUNCTIONAL_ONLY]
    mutating = set(strict["mutating"])
    misnamed = [
        name
        for name in sorted(strict["operators"])
        if catalog.looks_mutating(name) != (name in mutating)
    ]
    body = ",\n".join(rows)
    listing = json.dumps(misnamed, indent=0)
    CATALOG.write_text(f'{{"operators": {{\n{body}\n}},\n"misnamed": {listing}}}\n')


def _changes(name: str, surveys: Mapping[Release, Any]) -> dict[str, Any]:
    """The signature in each release where it differs from the one before."""
    found, before = {}, None
    for release, survey in surveys.items():
        if (signature := survey["operators"].get(name)) != before:
            found[str(release)] = before = signature
    return found
