"""What `pt2kit hash` prints."""

import sys
from collections.abc import Sequence

from pt2kit.cli import terminal
from pt2kit.cli.failures import REFUSALS, report
from pt2kit.cli.progress import progress_bar
from pt2kit.tools.compare.hashing import digest, digest_listing


def run(
    files: Sequence[str],
    graph_only: bool = False,
    name: str | None = None,
    method: int = 1,
    listing: bool = False,
    as_json: bool = False,
) -> int:
    compute = digest_listing if listing else digest
    digests = []
    for file in files:
        try:
            with progress_bar(f"Hashing {file}") as progress:
                text = compute(
                    file,
                    name=name,
                    graph_only=graph_only,
                    method=method,
                    progress=progress,
                )
        except REFUSALS as error:
            report(error)
            continue
        digests.append({"path": file, "digest": text})
        if listing:
            sys.stdout.buffer.write(text.encode("ascii"))  # so no newline changes
        elif not as_json:
            terminal.show(f"{text}  {file}")
    if as_json:
        head = {"method": method, "graph_only": graph_only}
        terminal.show_json({**head, "files": digests})
    return 0 if len(digests) == len(files) else 1
