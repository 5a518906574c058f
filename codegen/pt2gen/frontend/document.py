"""YAML text to nodes and a checksum."""

import functools
import hashlib
from typing import Any

import yaml

from pt2gen.diagnostics import Refusal, quoted
from pt2gen.frontend.findings import Findings, Mistake
from pt2gen.frontend.limits import enforce_limits, position
from pt2gen.frontend.nodes import Entry, Items, Node, Scalar, Table, describe
from pt2gen.frontend.source import Source
from pt2gen.frontend.syntax_errors import explain_syntax_error
from pt2gen.model import Position

_SafeLoader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"
_NULL, _MERGE, _STR, _MAP = (_TAG + x for x in ("null", "merge", "str", "map"))


class _Loader(_SafeLoader):  # type: ignore[misc]
    """Without rules by path, a tag depends on the text alone, and most texts repeat."""

    resolve = staticmethod(functools.lru_cache(4096)(yaml.resolver.Resolver().resolve))


def read_mapping(source: Source, findings: Findings, what: str) -> tuple[Table, str]:
    """The content, and its checksum by torch's rule."""
    try:
        content, checksum = _read_document(source, findings)
        if not isinstance(content, Table):
            message = f"{what} is a mapping of type names, found {describe(content)}"
            raise Mistake(content.at, message)
    except Mistake as fatal:
        raise Refusal(source.diagnostic(fatal.at, fatal.message, fatal.fix)) from None
    return content, checksum


def _read_document(source: Source, findings: Findings) -> tuple[Node, str]:
    text = source.yaml_text
    if bad := yaml.reader.Reader.NON_PRINTABLE.search(text):
        message = f"character U+{ord(bad[0]):04X} is not allowed in YAML"
        raise Mistake(source.position_of(bad.start()), message, "is this a text file?")
    try:
        enforce_limits(yaml.parse(text, _Loader))
        documents = [x for x in yaml.compose_all(text, _Loader) if x.value != ""]
    except yaml.MarkedYAMLError as error:
        raise explain_syntax_error(source, error) from None
    if not documents:
        raise Mistake(Position(1, 1), "the schema is empty", "`pt2gen init` starts one")
    if len(documents) > 1:
        at = position(documents[1].start_mark)
        raise Mistake(
            at, "a second YAML document starts here", "remove the `---` above"
        )
    content = _convert(documents[0], findings)
    return content, _checksum(documents[0], findings)


def _convert(node: yaml.Node, findings: Findings) -> Node:
    at = position(node.start_mark)
    if isinstance(node, yaml.ScalarNode):
        return Scalar(node.value, at, node.tag == _NULL, bool(node.style))
    if isinstance(node, yaml.SequenceNode):
        return Items(tuple(_convert(item, findings) for item in node.value), at)
    merged: dict[str, Entry] = {}
    own: dict[str, Entry] = {}
    for key_node, value_node in node.value:
        key, value = _convert(key_node, findings), _convert(value_node, findings)
        if key_node.tag == _MERGE:
            merged |= _merged_entries(value, findings)
        elif not isinstance(key, Scalar):
            findings.error(key.at, "a key must be a name, not a list or mapping")
        elif not key.text.isprintable() and (hidden := _hidden_characters(key.text)):
            message = f"this name holds the invisible character U+{ord(hidden[0]):04X}"
            findings.error(key.at, message, "type the name again")
        elif key.text in own:
            first = own[key.text].key.at.line
            message = f"duplicate key {quoted(key.text)}; the first is on line {first}"
            findings.error(key.at, message, "rename or remove one of them")
        else:
            own[key.text] = Entry(key, value)
    return Table(merged | own if merged else own, at)


def _hidden_characters(text: str) -> list[str]:
    return [c for c in text if not c.isprintable() and c != "\n"]


def _merged_entries(value: Node, findings: Findings) -> dict[str, Entry]:
    """What `<<` brings in. Of several mappings, the first wins."""
    entries: dict[str, Entry] = {}
    for table in reversed(value.items if isinstance(value, Items) else (value,)):
        if isinstance(table, Table):
            entries |= table.entries
        else:
            findings.error(table.at, "`<<` merges only mappings")
    return entries


class _Constructor(yaml.constructor.SafeConstructor):
    """`yaml.safe_load`'s own constructor, with a place for each failure."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if node.tag == _STR and isinstance(node, yaml.ScalarNode):
            return node.value
        if node.tag == _MAP and _has_only_text_keys(node):
            return {key.value: self.construct_object(x) for key, x in node.value}
        try:
            value = super().construct_object(node, deep)
            if isinstance(value, int):
                repr(value)  # Python refuses to print a very long number
            return value
        except (ValueError, LookupError, yaml.YAMLError):
            message = f"YAML takes this for a {node.tag.removeprefix(_TAG)} and cannot read it"
            raise Mistake(
                position(node.start_mark), message, "put it in quotes"
            ) from None


def _has_only_text_keys(node: yaml.Node) -> bool:
    """Such a mapping needs no merging. The limits have ruled out a cycle."""
    if not isinstance(node, yaml.MappingNode):
        return False
    for key, _ in node.value:
        if key.tag != _STR or not isinstance(key, yaml.ScalarNode):
            return False
    return True


def _checksum(root: yaml.Node, findings: Findings) -> str:
    try:
        content = _Constructor().construct_document(root)
    except Mistake as mistake:
        findings.add(mistake)
    except yaml.MarkedYAMLError as error:
        findings.error(position(error.problem_mark), f"not valid YAML: {error.problem}")
    else:
        return hashlib.sha256(repr(content).encode()).hexdigest()
    return ""
