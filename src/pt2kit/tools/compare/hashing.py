"""A digest of what a program computes."""

import hashlib
import json
import warnings

from pt2kit.archive.container.blobs import Progress
from pt2kit.errors import Error
from pt2kit.ir.unknown import refuse_unknown
from pt2kit.messages import located
from pt2kit.tools.compare.normal.comparable import Comparable, compared_source
from pt2kit.tools.compare.normal.listing import Listing, indented
from pt2schema._collector import collector_paused

# A method never changes. A better one gets the next number, and is asked for by it.
METHODS = (1, 2)


def digest(
    source: Comparable,
    *,
    name: str | None = None,
    graph_only: bool = False,
    method: int = 1,
    progress: Progress | None = None,
) -> str:
    """64 hex digits that depend on what the program computes, and on nothing else.

    `source` is an archive, anything that `pt2kit.open` takes, or a program by itself,
    which needs `graph_only`. `name` picks one program of several. `progress` is called
    with the bytes of weights read and in all. Method 1 warns if it leaves out a guard or
    a field that method 2 counts.
    """
    text = _listing(source, name, graph_only, method, progress)
    return hashlib.sha256(text.encode("ascii")).hexdigest()


def digest_listing(
    source: Comparable,
    *,
    name: str | None = None,
    graph_only: bool = False,
    method: int = 1,
    progress: Progress | None = None,
) -> str:
    """The ASCII text whose SHA-256 is the `digest`."""
    return _listing(source, name, graph_only, method, progress)


def _listing(
    source: Comparable,
    name: str | None,
    graph_only: bool,
    method: int,
    progress: Progress | None,
) -> str:
    if method not in METHODS:
        known = ", ".join(map(str, METHODS))
        raise Error(f"there is no hash method {method}; this pt2kit has {known}")
    lines = [f"pt2kit hash {method} {'graph' if graph_only else 'graph+weights'}"]
    with compared_source(source) as subject, located(subject.label), collector_paused():
        if not graph_only and subject.archive is None:
            raise Error(
                "a program without its archive has no weights; ask for the graph only "
                "(--graph-only)"
            )
        names = subject.names(name)
        for each in names:
            program = subject.program(each, method, not graph_only, progress)
            if method > 1:  # it counts each field that is not at its default
                refuse_unknown(program.unknown_parts, f"hash method {method}")
            found = Listing(program).lines()
            if method == 1 and (missed := list(dict.fromkeys(program.left_out()))):
                more = f" and {len(missed) - 3} more" if len(missed) > 3 else ""
                warnings.warn(
                    f"{subject.label}: hash method 1 leaves out {', '.join(missed[:3])}"
                    f"{more}, which method 2 counts (--method 2)",
                    stacklevel=3,
                )
            # Among several programs, the name is how a caller picks one.
            several = len(names) > 1
            lines += (
                [f"program {json.dumps(each)}", *indented(found)] if several else found
            )
    return "".join([f"{line}\n" for line in lines])
