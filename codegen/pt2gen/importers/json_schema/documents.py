"""The files of a JSON Schema, and where its references lead. Nothing is fetched."""

from __future__ import annotations

import contextlib
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import referencing.jsonschema as drafts
from referencing import Registry, Resource, Specification
from referencing.exceptions import NoSuchResource, Unresolvable

from pt2gen.diagnostics import Diagnostic, Refusal, quoted
from pt2gen.files import read_file, shown
from pt2gen.model import Position

MAX_BYTES = 32 * 2**20
MAX_NESTING = 256

_DRAFTS: dict[int, Specification[Any]] = {
    4: drafts.DRAFT4,
    6: drafts.DRAFT6,
    7: drafts.DRAFT7,
    2019: drafts.DRAFT201909,
    2020: drafts.DRAFT202012,
}
_DIALECT = re.compile(r"json-schema\.org/draft[-/](0[0-467]|2019|2020)")
_SUBSCHEMA = (dict, bool)
_SIZE = (int, float)
# The first draft of each keyword that shapes a type, and the kinds of its value.
_KEYWORDS: dict[str, tuple[int, tuple[type, ...]]] = {
    "type": (4, (str, list)),
    "$ref": (4, (str,)),
    **dict.fromkeys(("enum", "required", "allOf", "anyOf", "oneOf"), (4, (list,))),
    **dict.fromkeys(("properties", "patternProperties"), (4, (dict,))),
    **dict.fromkeys(("additionalProperties", "additionalItems"), (4, _SUBSCHEMA)),
    **dict.fromkeys(("minItems", "maxItems"), (4, _SIZE)),
    "items": (4, (*_SUBSCHEMA, list)),
    "const": (6, (object,)),
    **dict.fromkeys(("if", "then", "else"), (7, _SUBSCHEMA)),
    "unevaluatedProperties": (2019, _SUBSCHEMA),
    "$recursiveRef": (2019, (str,)),
    "$dynamicRef": (2020, (str,)),
    "prefixItems": (2020, (list,)),
}
_OTHER_KINDS = {
    ".py": "for Python classes, use `pt2gen import --python MODULE`",
    **dict.fromkeys((".yaml", ".yml"), "convert a JSON Schema in YAML to JSON first"),
}
REFERENCES = ("$ref", "$recursiveRef", "$dynamicRef")
# What `referencing` raises on a keyword whose value has the wrong kind.
_MALFORMED = (AttributeError, TypeError, ValueError, LookupError)


class Place(NamedTuple):
    file: Path
    steps: tuple[str, ...]
    draft: int

    def diagnostic(self, message: str, **more: Any) -> Diagnostic:
        steps = (x.replace("~", "~0").replace("/", "~1") for x in self.steps)
        pointer = "/".join(("#", *steps))
        return Diagnostic(f"{pointer}: {message}", shown(self.file), **more)


@dataclass(frozen=True, eq=False)
class Node:
    """A subschema. There is one node for each, so identity tells them apart."""

    contents: dict[str, Any]
    place: Place
    resolver: Any

    @cached_property
    def is_only_reference(self) -> bool:
        return self.place.draft <= 7 and isinstance(self.contents.get("$ref"), str)

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """Those that shape a type, are well formed, and count in the node's draft."""
        if self.is_only_reference:
            return {"$ref": self.contents["$ref"]}
        return {
            key: value
            for key, value in self.contents.items()
            if key in _KEYWORDS
            and self.place.draft >= _KEYWORDS[key][0]
            and isinstance(value, _KEYWORDS[key][1])
        }

    @property
    def ignored(self) -> list[str]:
        return [x for x in self.contents if x in _KEYWORDS and x not in self.keywords]

    def text(self, *keys: str) -> str:
        found = (self.contents.get(key) for key in keys)
        return next((x for x in found if isinstance(x, str) and x.strip()), "")


Subschema = Node | bool


class Documents:
    def __init__(self, path: Path) -> None:
        self._files: dict[Path, Any] = {}
        self._places: dict[int, Place] = {}
        self._nodes: dict[tuple[int, tuple[str, ...]], Node] = {}
        self._widenings: dict[tuple[Place, str], None] = {}
        self._is_dynamic = False
        contents = self._load(path, 2020)
        self.place = self._places.get(id(contents), Place(path, (), 2020))
        self._asked = self.place, ""
        resource = _DRAFTS[self.place.draft].create_resource(contents)
        try:
            uri = path.absolute().as_uri()
            self._base = urljoin(uri, _declared_id(contents))
            registry: Registry[Any] = Registry(retrieve=self._retrieve)  # type: ignore[call-arg]
            registry = registry.with_resources(
                [(uri, resource), (self._base, resource)]
            )
            with contextlib.suppress(*_MALFORMED):  # pointers work without it
                registry = registry.crawl()
        except ValueError as error:
            raise Refusal(self.place.diagnostic(f"bad id: {error}")) from None
        self.root = self._node(contents, registry.resolver(self._base))

    def widened(self, node: Subschema, message: str) -> None:
        place = node.place if isinstance(node, Node) else self.place
        self._widenings[place, message] = None

    @property
    def widenings(self) -> list[Diagnostic]:
        found = sorted(self._widenings)
        return [place.diagnostic(text, severity="notice") for place, text in found]

    def child(self, parent: Node, contents: Any) -> Subschema:
        resolver = parent.resolver
        if isinstance(contents, dict) and _declared_id(contents):
            resource = _DRAFTS[parent.place.draft].create_resource(contents)
            with contextlib.suppress(*_MALFORMED):
                resolver = resolver.in_subresource(resource)
        return self._node(contents, resolver)

    def follow(self, node: Node, keyword: str) -> Subschema:
        reference = node.keywords[keyword]
        self._asked = node.place, reference
        try:
            if keyword == "$recursiveRef":
                found = drafts.lookup_recursive_ref(node.resolver)
            else:
                found = node.resolver.lookup(reference)
        except (Unresolvable, *_MALFORMED) as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, Refusal):
                cause = cause.__cause__
            if cause:
                raise cause from None
            if type(error) is Unresolvable and _is_remote(reference):
                self.widened(node, f"{reference} is not fetched, so any value reads")
                return True
            message = f"{keyword} {quoted(reference)} leads nowhere"
            fix = "correct it, or put the file that it names beside this one"
            raise Refusal(node.place.diagnostic(message, fix=fix)) from None
        return self._node(found.contents, found.resolver)

    def _node(self, contents: Any, resolver: Any) -> Subschema:
        if not isinstance(contents, dict):
            return contents is not False
        # A dynamic reference depends on the resources that led to it.
        scope = [x for x, _ in resolver.dynamic_scope()] if self._is_dynamic else []
        key = id(contents), tuple(dict.fromkeys(reversed(scope)))
        if key not in self._nodes:
            self._nodes[key] = Node(contents, self._places[id(contents)], resolver)
        return self._nodes[key]

    def _retrieve(self, uri: str) -> Resource[Any]:
        place, reference = self._asked
        if _is_remote(reference):
            paths = self._copies_of(uri)
        else:
            beside = place.file.parent / unquote(urlsplit(reference).path)
            paths = [beside, Path(f"{beside}.json")]
            paths = paths if any(map(Path.is_file, paths)) else self._copies_of(uri)
        for path in filter(Path.is_file, paths):
            contents = self._load(path, place.draft)
            draft = self._places.get(id(contents), place).draft
            return _DRAFTS[draft].create_resource(contents)
        raise NoSuchResource(uri)

    def _copies_of(self, uri: str) -> list[Path]:
        """The file with that id, or the one that lies as the address does to the root's."""
        if uri in self._files_by_id:
            return [self._files_by_id[uri]]
        start = urljoin(self._base, ".")
        rest = unquote(uri.removeprefix(start)).lstrip("/")
        return [self.place.file.parent / rest] if uri.startswith(start) else []

    @cached_property
    def _files_by_id(self) -> dict[str, Path]:
        found = {}
        for path in filter(Path.is_file, sorted(self.place.file.parent.glob("*.json"))):
            with contextlib.suppress(Refusal, ValueError):
                found[urldefrag(_declared_id(_read_json(path))).url] = path
        return found

    def _load(self, path: Path, draft: int) -> Any:
        if (real := path.resolve()) not in self._files:
            contents = self._files[real] = _read_json(path)
            if not isinstance(contents, _SUBSCHEMA):
                message = "not a JSON Schema: that is an object, true or false"
                raise Refusal(Diagnostic(message, shown(path)))
            self._index(contents, Place(path, (), draft))
        return self._files[real]

    def _index(self, value: Any, place: Place) -> None:
        if len(place.steps) > MAX_NESTING:
            raise _too_deep(place.file)
        if isinstance(value, dict):
            dialect = value.get("$schema")
            if isinstance(dialect, str) and (named := _DIALECT.search(dialect)):
                if int(named[1]) in _DRAFTS:
                    place = place._replace(draft=int(named[1]))
                elif not place.steps:
                    message = f"{dialect} is older than draft 4, the first that imports"
                    raise Refusal(place.diagnostic(message))
            self._places[id(value)] = place
            self._is_dynamic |= "$dynamicAnchor" in value or "$recursiveAnchor" in value
        elif not isinstance(value, list):
            return
        for step, item in (
            value.items() if isinstance(value, dict) else enumerate(value)
        ):
            if isinstance(item, (dict, list)):
                self._index(item, place._replace(steps=(*place.steps, str(step))))


def _is_remote(reference: str) -> bool:
    return re.match(r"(?!file:)[a-zA-Z][\w+.-]*:|//", reference) is not None


def _declared_id(contents: Any) -> str:
    found = (
        contents.get("$id", contents.get("id")) if isinstance(contents, dict) else ""
    )
    return found.partition("#")[0] if isinstance(found, str) else ""


def _read_json(path: Path) -> Any:
    data = read_file(path, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        message = f"the file is larger than the limit of {MAX_BYTES >> 20} MiB"
        raise Refusal(Diagnostic(message, shown(path)))
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        at = Position(error.lineno, error.colno)
        message, fix = f"not JSON: {error.msg}", _OTHER_KINDS.get(path.suffix, "")
        raise Refusal(Diagnostic(message, shown(path), at, fix=fix)) from None
    except ValueError as error:
        raise Refusal(Diagnostic(f"not JSON: {error}", shown(path))) from None
    except RecursionError:
        raise _too_deep(path) from None


def _too_deep(path: Path) -> Refusal:
    message = f"nesting is deeper than {MAX_NESTING} levels, which is the limit"
    return Refusal(Diagnostic(message, shown(path)))
