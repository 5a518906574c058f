"""The conformance suite's driver, for any generated crates."""

from pathlib import Path

from benchmarks.cargo import build_program
from pt2gen.emit.rust.names import TYPES

DIFFERENCES = ("lone-surrogate", "utf-16", "later-fault", "untagged-path")

_SOURCE = Path(__file__).with_name("driver.rs").read_text(encoding="utf-8")


def build_driver(folder, name, crates):
    """`crates` maps each one's name, which is the driver's argument, to (folder, schema)."""
    tables = "".join(
        f"    {crate}: [{', '.join(TYPES.types(schema).values())}]\n"
        for crate, (_, schema) in crates.items()
    )
    source = f"{_SOURCE}\nschemas! {{\n{tables}}}\n"
    folders = {crate: path for crate, (path, _) in crates.items()}
    return build_program(folder, name, source, folders)
