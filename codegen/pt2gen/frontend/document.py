"""YAML text to nodes and a checksum."""

import hashlib

import yaml

from pt2gen.diagnostics import Refusal
from pt2gen.frontend.composer import Composer
from pt2gen.frontend.findings import Findings, Mistake
from pt2gen.frontend.nodes import Node, Table, describe
from pt2gen.frontend.source import Source
from pt2gen.frontend.syntax_errors import explain_syntax_error
from pt2gen.model import Position


def read_mapping(source: Source, findings: Findings, what: str) -> tuple[Table, str]:
    """The content, and its checksum by torch's rule."""
    try:
        content, plain = _only_document(source, findings)
        if not isinstance(content, Table):
            message = f"{what} is a mapping of type names, found {describe(content)}"
            raise Mistake(content.at, message)
    except Mistake as fatal:
        raise Refusal(source.diagnostic(fatal.at, fatal.message, fatal.fix)) from None
    return content, hashlib.sha256(repr(plain).encode()).hexdigest()


def _only_document(source: Source, findings: Findings) -> tuple[Node, object]:
    text = source.yaml_text
    if bad := yaml.reader.Reader.NON_PRINTABLE.search(text):
        message = f"character U+{ord(bad[0]):04X} is not allowed in YAML"
        raise Mistake(source.position_of(bad.start()), message, "is this a text file?")
    try:
        documents = list(Composer(text, findings).documents())
    except yaml.MarkedYAMLError as error:
        raise explain_syntax_error(source, error) from None
    if not documents:
        raise Mistake(Position(1, 1), "the schema is empty", "`pt2gen init` starts one")
    if len(documents) > 1:
        message = "a second YAML document starts here"
        raise Mistake(documents[1][0].at, message, "remove the `---` above")
    return documents[0]
