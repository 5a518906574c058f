"""The generated Rust crate against a plain serde derive of the same types."""

import json
import re
import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.cargo import CRATE, build_program
from benchmarks.harness import LARGEST, ROOT, Row, archive_path, milliseconds, scratch
from pt2gen.emit.rust.spelling import Spelling
from pt2gen.frontend import read_schema

_PRELUDE = """#![allow(warnings)]
mod json {
    pub type Map<T> = indexmap::IndexMap<String, T>;
    pub type Unit = [(); 0];
}
"""


def _plain_types() -> str:
    """As one would write them for serde_json, with each enum a bare number."""
    schema = read_schema(ROOT / "schema.yaml").schema
    spelling, lines = Spelling(schema), [_PRELUDE]
    for each in schema.definitions:
        name, boxed = spelling.names[each.name], spelling.boxed_in(each)
        if each.kind == "enum":
            lines.append(f"pub type {name} = i64;")
            continue
        is_struct = each.kind == "struct"
        lines.append("#[derive(serde::Serialize, serde::Deserialize)]")
        lines.append(f"pub {'struct' if is_struct else 'enum'} {name} {{")
        for field in each.fields:
            type_ = spelling.type(field.type, boxed)
            is_zero = field.default and spelling.is_zero(field.type, field.default)
            lines += ["#[serde(default)]"] * bool(is_zero)
            lines.append(
                f"r#{field.name}{f': {type_}' if is_struct else f'({type_})'},"
            )
        lines.append("}")
    return "\n".join(lines)


def run() -> Iterator[Row]:
    folder = scratch() / "rust"
    (folder / "src").mkdir(parents=True)
    (folder / "src" / "plain.rs").write_text(_plain_types())
    with zipfile.ZipFile(archive_path(LARGEST)) as archive:
        [name] = [x for x in archive.namelist() if x.endswith("/models/model.json")]
        # A plain derive cannot read these.
        data = re.sub(rb'"(-?Infinity|NaN)"', b"0.0", archive.read(name))
    (folder / "model.json").write_bytes(data)
    source = (ROOT / "benchmarks" / "rust" / "main.rs").read_text()
    crates: dict[str, Path | str] = {
        "pt2schema": CRATE,
        "serde": "1",
        "serde_json": "1",
        "indexmap": "1",
    }
    program = build_program(folder, "timings", source, crates, "release")
    times = json.loads(subprocess.check_output([program, folder / "model.json"]))
    for job, ours, plain, limit in [
        ("decode", times[0], times[1], 1.2),
        ("encode", times[2], times[3], None),
    ]:
        yield Row(
            f"Rust {job} of {LARGEST}, over the time of a plain serde derive",
            ours / plain,
            f"{milliseconds(ours)} against {milliseconds(plain)}",
            at_most=limit,
        )
