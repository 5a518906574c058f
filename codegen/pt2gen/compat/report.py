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


GUESS_ADVICE = "Confirm a guess with `was: OLD_NAME`, or deny it with `was: []`."


def as_json(changes: Sequence[Change]) -> str:
    rows = [
        {
            "rule": x.rule,
            "path": x.path,
            "bump": str(x.bump),
            "breaks_code": x.breaks_code,
            "breaks_old_readers": x.breaks_old_readers,
            "needs_step": x.needs_step,
            "guessed": x.is_guess,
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
    refused = sum(x.breaks_old_readers for x in changes)
    readers = f"refuse or misread some new data ({refused} of {len(changes)} changes)"
    lines = [f"{x}{_whom_it_breaks(x)}" for x in changes]
    lines += [GUESS_ADVICE] * any(x.is_guess for x in changes)
    lines += [
        "" if changes else "No changes.",
        f"Stored data: {data}",
        f"Code:        {code}",
        f"Old readers: {readers if refused else 'still read new data'}",
        f"Version:     {bump}; {'no version allows this' if bump == Bump.ERROR else version}",
    ]
    return "\n".join(map(printable, lines))


def _whom_it_breaks(change: Change) -> str:
    code, readers = change.breaks_code, change.breaks_old_readers
    return " (breaks code)" * code + " (breaks old readers)" * readers
