"""A union takes a value that fits several of its variants, and `oneOf` does not."""

from collections.abc import Iterator
from typing import Any

from pt2gen.importers.json_schema.cases import Cases, Choice, values_of
from pt2gen.importers.json_schema.containers import Containers


def list_overlaps(cases: Cases, containers: Containers) -> None:
    for node, branches in cases.exclusive:
        claims = [x for branch in branches for x in set(_claims(cases, branch))]
        whole = {kind for kind, value in claims if value is None}
        claims = [(kind, None if kind in whole else x) for kind, x in claims]
        forms = containers.objects(cases.of(node))
        tagging = containers.tag(forms)
        if not forms or (tagging and all(len(x) == 1 for x in tagging[1].values())):
            claims = [x for x in claims if x[0] != "object"]
        if len(set(claims)) < len(claims):
            cases.documents.widened(node, "not checked: that only one of oneOf fits")


def _claims(cases: Cases, choice: Choice) -> Iterator[tuple[str, Any]]:
    """Each listed value with its kind. None stands for all of a kind."""
    for case in choice:
        for kind in cases.kinds(case):
            values = None if kind in ("array", "object") else values_of(case, kind)
            yield from ((kind, x) for x in values or [None])
