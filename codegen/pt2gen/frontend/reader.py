"""A schema file to its model."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal, quoted
from pt2gen.files import read_file, shown
from pt2gen.frontend.annotations import annotate
from pt2gen.frontend.consistency import check_consistency, unreachable_variants
from pt2gen.frontend.definitions import read_definitions
from pt2gen.frontend.document import read_mapping
from pt2gen.frontend.findings import Findings
from pt2gen.frontend.nodes import Entry, Items, Node, Scalar, Table, describe, integer
from pt2gen.frontend.recursion import check_defaults_end, check_types_end
from pt2gen.frontend.source import MAX_BYTES, Source
from pt2gen.model import Position, Schema, Version

_FRACTION_OR_FLAG = re.compile(r"(?i)[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|true|false")


@dataclass(frozen=True)
class SchemaFile:
    """A schema together with the text that it came from."""

    source: Source
    schema: Schema
    version_parts: tuple[Scalar, ...]
    annotations: Source | None = None

    @property
    def is_stamped(self) -> bool:
        header = self.source.header
        return header is not None and header[1].lower() == self.schema.checksum

    @property
    def warnings(self) -> list[Diagnostic]:
        found = [
            (
                variant.at,
                f"{union.name} never reads its variant {quoted(variant.name)}: an earlier one takes all its values",
                "put the narrower variant first, or remove it",
            )
            for union, variant in unreachable_variants(self.schema.by_name)
        ]
        if self.source.pasted_line is not None:
            at = Position(self.source.pasted_line, 1)
            message = "ignored a file path pasted above the schema"
            found.insert(0, (at, message, "delete the line"))
        return [self.source.diagnostic(*each, "warning") for each in found]

    def annotated(self, annotations: Source | None) -> "SchemaFile":
        if annotations is None:
            return self
        schema = annotate(self.schema, self.source, annotations)
        return replace(self, schema=schema, annotations=annotations)

    def stamped(self) -> "SchemaFile":
        if self.is_stamped:
            return self
        source = self.source.stamped(self.schema.checksum)
        if self.source.header and not self.source.conflicts:  # no position moves
            return replace(self, source=source)
        return _parse_source(source).annotated(self.annotations)

    def with_version(self, version: Version) -> "SchemaFile":
        """The same text, but for the two numbers."""
        source = self.source
        for part, number in reversed(
            list(zip(self.version_parts, version, strict=True))
        ):
            column = source.line(part.at.line).find(part.text, part.at.column - 1) + 1
            source = source.overwrite(
                Position(part.at.line, column), len(part.text), str(number)
            )
        edited = _parse_source(source).annotated(self.annotations)
        if (edited.schema.version, edited.schema.definitions) != (
            version,
            self.schema.definitions,
        ):
            message = "the version shares an anchor with another value"
            raise Refusal(
                self.source.diagnostic(
                    self.version_parts[0].at, message, f"write {version} by hand"
                )
            )
        return edited


def read_schema(path: Path, annotations: Path | None = None) -> SchemaFile:
    notes = read_source(annotations) if annotations else None
    return _parse_source(read_source(path)).annotated(notes)


def read_source(path: Path) -> Source:
    return Source.decode(shown(path), read_file(path, MAX_BYTES + 1))


def parse_schema(name: str, data: bytes) -> SchemaFile:
    return _parse_source(Source.decode(name, data))


def _parse_source(source: Source) -> SchemaFile:
    source.refuse_other_conflicts()
    findings = Findings(source)
    content, checksum = read_mapping(source, findings, "a schema")
    named = {k: x for k, x in content.entries.items() if k != "SCHEMA_VERSION"}
    constants = {k: _constant(x, findings) for k, x in named.items() if _is_constant(x)}
    entries = [entry for key, entry in named.items() if key not in constants]
    definitions = {each.name: each for each in read_definitions(entries, findings)}
    check_consistency(definitions, findings)
    check_types_end(definitions, findings)
    check_defaults_end(definitions, findings)
    parts = _version_parts(content, findings)
    findings.raise_if_any()
    version = Version(*(integer(part) or 0 for part in parts))
    schema = Schema(
        tuple(definitions.values()), version, tuple(constants.items()), checksum
    )
    return SchemaFile(source, schema, parts)


def _is_count(node: Node) -> bool:
    number = integer(node)
    return number is not None and number >= 0


def _version_parts(content: Table, findings: Findings) -> tuple[Scalar, ...]:
    node = content.get("SCHEMA_VERSION")
    if node is None:
        fix = "add the line `SCHEMA_VERSION: [1, 0]`"
        findings.error(content.at, "SCHEMA_VERSION is missing", fix)
        return ()
    items = node.items if isinstance(node, Items) else ()
    parts = tuple(x for x in items if isinstance(x, Scalar) and _is_count(x))
    if len(parts) != 2 or len(items) != 2:
        typed = node.text.split(".") if isinstance(node, Scalar) else []
        major, minor = typed if len(typed) == 2 and "".join(typed).isdigit() else (1, 0)
        message = "SCHEMA_VERSION must be [major, minor], two whole numbers from 0 up"
        findings.error(node.at, message, f"write `SCHEMA_VERSION: [{major}, {minor}]`")
    return parts


def _is_constant(entry: Entry) -> bool:
    name, node = entry.key.text, entry.value
    is_value = isinstance(node, Scalar) and not node.is_null
    return name == "TREESPEC_VERSION" or (
        is_value and name.isupper() and name.isidentifier()
    )


def _constant(entry: Entry, findings: Findings) -> int | str:
    name, node = entry.key.text, entry.value
    number, text = integer(node), node.text if isinstance(node, Scalar) else ""
    if name == "TREESPEC_VERSION":
        if not _is_count(node):
            message = f"TREESPEC_VERSION must be a whole number, found {describe(node)}"
            findings.error(node.at, message)
        return number or 0
    if isinstance(node, Scalar) and node.is_quoted:
        return text
    if number is None and _FRACTION_OR_FLAG.fullmatch(text):
        message = f"a constant is a whole number or text, found {describe(node)}"
        findings.error(
            node.at, message, f"to have it as text, write `{name}: '{text}'`"
        )
    return text if number is None else number
