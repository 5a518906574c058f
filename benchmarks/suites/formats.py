"""The C engine against msgspec, on formats with tagged unions, `Any` and absent fields.

`benchmarks/documents.py` makes the documents. msgspec's types are built from the
generated package's tables, and hidden from the collector. It has no struct that keeps
further keys, so such a one is a plain dict there; and an untagged union is a bare value,
where we make an object for it. It writes UTF-8 with no spaces, and we write ASCII with
them. Both take turns in one process, and the least processor time of each counts.
"""

import functools
import gc
import importlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks import documents
from benchmarks.harness import ROOT, Row, command, in_own_process, milliseconds, scratch
from benchmarks.peers import annotation
from benchmarks.suites.codec import cpu_seconds

NOTEBOOK = ROOT / "examples" / "notebook.yaml"
SCHEMAS = ROOT / "benchmarks" / "schemas"
CASES: dict[str, tuple[Path, str, Callable[[], bytes]]] = {
    "Notebook of text": (NOTEBOOK, "Notebook", lambda: documents.notebook(10_000, 0)),
    "Notebook of plots": (NOTEBOOK, "Notebook", lambda: documents.notebook(1500, 0.3)),
    "GeoJSON": (
        SCHEMAS / "geojson.yaml",
        "FeatureCollection",
        lambda: documents.geojson(20_000),
    ),
    "Chat log": (SCHEMAS / "chat.yaml", "Log", lambda: documents.chat(20_000)),
}
TURNS = 15


def msgspec_types(tables: Any) -> dict[str, Any]:
    """Defines them in this module too, where msgspec looks up annotations."""
    import msgspec

    entries: dict[type, Any] = {cls: (*entry, {})[:3] for cls, entry in tables.items()}

    def spelled(shape: Any) -> str:
        return annotation(shape, spelled_class, "float")

    def spelled_class(cls: type) -> str:
        kind, rows, options = entries[cls]
        if "tag" in options:
            return " | ".join(f"{cls.__name__}_{row[1]}" for row in rows)
        if kind == "union":
            return " | ".join(spelled(row[2]) for row in rows)
        if "extra" in options:
            return f"dict[str, {'Any' if rows else spelled(options['extra'][1])}]"
        return cls.__name__

    def struct(title: str, rows: Any, **options: Any) -> type:
        fields = [
            (
                (name, spelled(shape))
                if default is None
                else (
                    name,
                    spelled(shape),
                    json.loads(default) if default else msgspec.UNSET,
                )
            )
            for name, _, shape, default in rows
        ]
        options |= {"kw_only": True, "forbid_unknown_fields": True, "gc": False}
        return msgspec.defstruct(title, fields, module=__name__, **options)

    types = {
        cls.__name__: struct(cls.__name__, rows) if kind == "struct" else cls
        for cls, (kind, rows, options) in entries.items()
        if kind != "union" and "extra" not in options
    }
    for cls, (_, rows, options) in entries.items():
        for name, attribute, held, _ in rows if "tag" in options else ():
            title = f"{cls.__name__}_{attribute}"
            tag = {"tag_field": options["tag"], "tag": name}
            types[title] = struct(title, entries[held][1], **tag)
    vars(sys.modules[__name__]).update(types)
    return types


def least_by_turns(*works: Callable[[], object]) -> list[float]:
    gc.collect()
    turns = [[cpu_seconds(work) for work in works] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def measure(folder: str, case: str) -> tuple[int, dict[str, list[float]]]:
    """The document's size, and our seconds and msgspec's for each kind of work."""
    import msgspec

    sys.path.insert(0, folder)
    package = importlib.import_module("measured")
    if package.ENGINE != "c":
        raise RuntimeError("the C engine is not in use")
    _, root, make = CASES[case]
    data, cls = make(), getattr(package, root)
    types = msgspec_types(importlib.import_module("measured._tables").TABLES)
    decode = msgspec.json.Decoder(types[root]).decode
    encode = msgspec.json.Encoder().encode
    times = {
        "decode": least_by_turns(lambda: package.loads(data, cls), lambda: decode(data))
    }
    ours, theirs = package.loads(data, cls), decode(data)
    times["encode"] = least_by_turns(
        lambda: package.dumps(ours), lambda: encode(theirs)
    )
    tree = json.loads(data)
    if any(json.loads(text) != tree for text in (package.dumps(ours), encode(theirs))):
        raise RuntimeError(f"{case} is not written back as it was read")
    return len(data), times


@functools.cache
def generated(schema: Path) -> Path:
    """The folder that holds the schema's package."""
    folder = scratch() / schema.stem
    folder.mkdir()
    arguments = [shutil.copy(schema, folder), "--out", folder / "measured", "--restamp"]
    subprocess.run(
        [command("pt2gen"), "generate", *arguments],
        check=True,
        stdout=subprocess.DEVNULL,
        cwd=folder,
    )
    return folder


def run() -> Iterator[Row]:
    for case, (schema, _, _) in CASES.items():
        env = {"PT2GEN_PURE_PYTHON": "0"}
        size, times = in_own_process(measure, generated(schema), case, env=env)
        for work, (ours, theirs) in times.items():
            yield Row(
                f"{work.title()}, speed against msgspec",
                theirs / ours,
                f"{milliseconds(ours)} against {milliseconds(theirs)}",
                at_least=1,
                case=f"{case}, {size / 1e6:.0f} MB",
            )
