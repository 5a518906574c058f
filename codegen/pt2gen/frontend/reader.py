"""A schema file to its model."""

from dataclasses import dataclass
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.files import read_file, shown
from pt2gen.frontend.definitions import read_definitions
from pt2gen.frontend.document import read_document
from pt2gen.frontend.findings import Findings, Mistake
from pt2gen.frontend.nodes import Items, Node, Scalar, Table, describe, integer
from pt2gen.frontend.recursion import check_defaults_end, check_types_end
from pt2gen.frontend.source import MAX_BYTES, Source
from pt2gen.model import Position, Schema, Version

_VERSION_KEYS = ("SCHEMA_VERSION", "TREESPEC_VERSION")


@dataclass(frozen=True)
class SchemaFile:
    """A schema together with the text that it came from."""

    source: Source
    schema: Schema
    version_parts: tuple[Scalar, ...]

    @property
    def is_stamped(self) -> bool:
        header = self.source.header
        return header is not None and header[1].lower() == self.schema.checksum

    @property
    def warnings(self) -> list[Diagnostic]:
        if self.source.pasted_line is None:
            return []
        at = Position(self.source.pasted_line, 1)
        message = "ignored a file path pasted above the schema"
        return [self.source.diagnostic(at, message, "delete the line", "warning")]

    def stamped(self) -> "SchemaFile":
        source = self.source.stamped(self.schema.checksum)
        return self if self.is_stamped else _parse_source(source)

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
        edited = _parse_source(source)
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


def read_schema(path: Path) -> SchemaFile:
    return parse_schema(shown(path), read_file(path, MAX_BYTES + 1))


def parse_schema(name: str, data: bytes) -> SchemaFile:
    return _parse_source(Source.decode(name, data))


def _parse_source(source: Source) -> SchemaFile:
    findings = Findings(source)
    try:
        content, checksum = read_document(source, findings)
        if not isinstance(content, Table):
            message = f"a schema is a mapping of type names, found {describe(content)}"
            raise Mistake(content.at, message)
    except Mistake as fatal:
        raise Refusal(source.diagnostic(fatal.at, fatal.message, fatal.fix)) from None
    entries = [
        entry for key, entry in content.entries.items() if key not in _VERSION_KEYS
    ]
    definitions = {each.name: each for each in read_definitions(entries, findings)}
    check_types_end(definitions, findings)
    check_defaults_end(definitions, findings)
    parts = _version_parts(content, findings)
    treespec_version = _treespec_version(content.get("TREESPEC_VERSION"), findings)
    findings.raise_if_any()
    version = Version(*(integer(part) or 0 for part in parts))
    schema = Schema(tuple(definitions.values()), version, treespec_version, checksum)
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


def _treespec_version(node: Node | None, findings: Findings) -> int | None:
    if node is not None and not _is_count(node):
        message = f"TREESPEC_VERSION must be a whole number, found {describe(node)}"
        findings.error(node.at, message)
    return None if node is None else integer(node)
