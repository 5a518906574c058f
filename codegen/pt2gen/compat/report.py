"""A diff for people, and for programs."""

import json
from collections.abc import Sequence

from pt2gen.compat.diff import least_version
from pt2gen.compat.rules import Bump, Change, overall
from pt2gen.diagnostics import printable
from pt2gen.model import Version

_STORED_DATA = {
    Bump.NONE: "still reads",
    Bump.MINOR: "still reads",
    Bump.MAJOR: "some no longer reads, or changes meaning",
    Bump.ERROR: "some would be misread",
}


def as_json(changes: Sequence[Change]) -> str:
    rows = [
        {
            "rule": x.rule,
            "path": x.path,
            "bump": str(x.bump),
            "breaks_code": x.breaks_code,
            "message": x.message,
        }
        for x in changes
    ]
    return json.dumps({"bump": str(overall(changes)), "changes": rows}, indent=2)


def as_text(changes: Sequence[Change], old: Version, new: Version) -> str:
    bump, breaking = overall(changes), sum(x.breaks_code for x in changes)
    data = _STORED_DATA[bump]
    removed = [x.path for x in changes if x.rule == "unused-type-removed"]
    if removed and bump < Bump.MAJOR:
        data += f", unless it was stored as {' or '.join(removed)}"
    code = (
        f"may break ({breaking} of {len(changes)} changes)"
        if breaking
        else "still works"
    )
    least = least_version(old, bump)
    version = f"at least {least}, so {new} is {'enough' if new >= least else 'too low'}"
    lines = [f"{x}{' (breaks code)' * x.breaks_code}" for x in changes]
    lines += [
        "" if changes else "No changes.",
        f"Stored data: {data}",
        f"Code:        {code}",
        f"Version:     {bump}; {'no version allows this' if bump == Bump.ERROR else version}",
    ]
    return "\n".join(map(printable, lines))
