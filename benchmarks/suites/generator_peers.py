"""The generator beside datamodel-code-generator and protoc, on equal schemas.

Each figure is the least CPU time of a few whole processes, which take turns. The peers
get the same types: as the JSON Schema that we write, and as a .proto file.
"""

import itertools
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import ROOT, Row, command, milliseconds, scratch
from benchmarks.suites.generator import synthetic_schema
from pt2gen.frontend import read_schema
from pt2gen.model import Named, Primitive, Schema, Type, Wrapped

_SCALARS = {"int": "int64", "float": "double", "str": "string", "bool": "bool"}
LARGE = "2,000 types"
_IMPORT = (
    "import time; t = time.process_time(); import {}; print(time.process_time() - t)"
)


def run() -> Iterator[Row]:
    yield from _rows("torch's schema", (ROOT / "schema.yaml").read_text(), runs=5)
    yield from _rows(LARGE, synthetic_schema(2000, 0), runs=2)


def _rows(size: str, text: str, runs: int) -> Iterator[Row]:
    folder = scratch() / f"peers{len(text)}"
    folder.mkdir()
    schema = folder / "schema.yaml"
    schema.write_text(text)
    (folder / "old.yaml").write_text(text)
    (folder / "peer.proto").write_text(_proto(read_schema(schema).schema))
    env = {**os.environ, "PT2GEN_CACHE": str(folder / "cache")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)

    def call(*words: str | Path) -> bytes:
        return subprocess.check_output(
            words, cwd=folder, env=env, stderr=subprocess.PIPE
        )

    def seconds(*words: str | Path) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        call(*words)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def ours(name: str, *words: str) -> float:
        return seconds(command("pt2gen"), name, schema, "--out", "ours", *words)

    def from_nothing() -> float:
        shutil.rmtree(folder / "ours", ignore_errors=True)
        return ours("generate")

    edits = itertools.count()

    def after_edit(*words: str) -> float:
        doc = f"kind: struct\n  doc: Edit {next(edits)}."
        schema.write_text(stamped.replace("kind: struct", doc, 1))
        return ours("generate", "--restamp", *words)

    def imported(module: str) -> float:
        """The first import writes the bytecode, as an install does."""
        code = _IMPORT.format(module)
        return min(float(call(sys.executable, "-c", code)) for _ in range(2))

    def first_check() -> float:
        shutil.rmtree(folder / "cache", ignore_errors=True)
        return ours("check")

    call(
        command("pt2gen"),
        "generate",
        schema,
        "--restamp",
        "--emit",
        "json-schema",
        "--out",
        "json",
    )
    stamped = schema.read_text()
    protoc = (
        sys.executable,
        "-m",
        "grpc_tools.protoc",
        "-I.",
        "--python_out=.",
        "--pyi_out=.",
        "peer.proto",
    )
    datamodel: list[str | Path] = [
        command("datamodel-codegen"),
        "--input",
        "json/schema.json",
    ]
    datamodel += ["--input-file-type", "jsonschema", "--output", "datamodel.py"]
    datamodel += ["--output-model-type", "dataclasses.dataclass"]
    steps: dict[str, Callable[[], float]] = {
        "protoc": lambda: seconds(*protoc),
        "empty": from_nothing,
        "edit": after_edit,
        "baseline": lambda: after_edit("--against", "old.yaml"),
        "first": first_check,
        "check": lambda: ours("check"),
        "import": lambda: imported("ours"),
        "pb2": lambda: imported("peer_pb2"),
    }
    rounds = [{name: step() for name, step in steps.items()} for _ in range(runs)]
    best = {name: min(each[name] for each in rounds) for name in steps}
    best["datamodel"] = min(seconds(*datamodel) for _ in range((runs + 1) // 2))

    def ratio(over: str, under: str) -> tuple[float, str]:
        mine, peer = (under, over) if over == "datamodel" else (over, under)
        detail = f"{milliseconds(best[mine])} against {milliseconds(best[peer])}"
        return best[over] / best[under], detail

    large = size == LARGE
    yield Row(
        "Generating into an empty folder, speed against datamodel-code-generator",
        *ratio("datamodel", "empty"),
        at_least=3,
        case=size,
        headline=f"Generate {size} | datamodel-code-generator" * large,
    )
    for name, what in (
        ("check", "`check` with nothing changed"),
        ("first", "The same without its cache"),
        ("edit", "`generate` after one edit"),
        ("baseline", "The same with a version check"),
    ):
        headline = f"Regenerate {size} after an edit | protoc"
        yield Row(
            f"{what}, time against protoc",
            *ratio(name, "protoc"),
            at_most=4,
            case=size,
            headline=headline * (large and name == "baseline"),
        )
    subject = "Importing the package, time against protoc's"
    yield Row(subject, *ratio("import", "pb2"), at_most=2, case=size)


def _proto(schema: Schema) -> str:
    """Protobuf cannot nest a list or put one in a union, so those get a message."""
    wrappers: dict[str, str] = {}

    def single(type_: Type) -> str:
        if isinstance(type_, Named):
            return type_.name
        if isinstance(type_, Primitive):
            return _SCALARS.get(type_.name, "bytes")
        return wrappers.setdefault(field(type_), f"Wrapper{len(wrappers)}")

    def field(type_: Type) -> str:
        if not isinstance(type_, Wrapped):
            return single(type_)
        forms = {"list": "repeated {}", "dict": "map<string, {}>"}
        return forms.get(type_.wrapper, "optional {}").format(single(type_.inner))

    lines = ['syntax = "proto3";']
    for each in schema.definitions:
        if each.kind == "enum":
            members = sorted(each.members, key=lambda x: x.value != 0)
            body = " ".join(f"{each.name}_{x.name} = {x.value};" for x in members)
            lines.append(f"enum {each.name} {{ {body} }}")
            continue
        written = single if each.kind == "union" else field
        body = " ".join(
            f"{written(x.type)} {x.name} = {n};" for n, x in enumerate(each.fields, 1)
        )
        body = f"oneof variant {{ {body} }}" if each.kind == "union" else body
        lines.append(f"message {each.name} {{ {body} }}")
    lines += [f"message {name} {{ {x} value = 1; }}" for x, name in wrappers.items()]
    return "\n".join(lines)
