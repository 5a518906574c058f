"""What a case asks of an object's keys, and of an array's items."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pt2gen.importers.json_schema.cases import (
    ANYTHING,
    NOTHING,
    Case,
    Cases,
    Choice,
    tested_key,
    values_of,
)
from pt2gen.importers.json_schema.documents import Node
from pt2gen.importers.writer import is_writable

# A file's patterns are never run: one could take for ever. These match every key.
_EVERY_KEY = {"", "^", ".*", "^.*", ".*$", "(.*)", r"^[\s\S]*$"}
_LISTED_KEYS = re.compile(r"\^(?:([\w-]+)|\(([\w|-]+)\))\$")  # ^a$, ^(a|b)$


@dataclass(frozen=True, eq=False)
class ObjectForm:
    cases: Choice
    keys: dict[str, Choice]
    required: frozenset[str]
    others: Choice

    @cached_property
    def sources(self) -> dict[str, list[tuple[Node, Any]]]:
        """Each key's subschemas with their holders, the most particular first."""
        found: dict[str, list[tuple[Node, Any]]] = {}
        for node in dict.fromkeys(x for case in self.cases for x in case[::-1]):
            for key, contents in _properties(node).items():
                found.setdefault(key, []).append((node, contents))
        return found


@dataclass(frozen=True)
class ArrayForm:
    first: tuple[Choice, ...]
    rest: Choice
    shortest: float
    longest: float


class Containers:
    def __init__(self, cases: Cases) -> None:
        self._cases, self._documents = cases, cases.documents
        self._objects: dict[Case, ObjectForm] = {}

    def array(self, case: Case) -> ArrayForm:
        parts = [self._items(node) for node in case]
        count = max((len(first) for first, _ in parts), default=0)
        both = self._cases.both
        first = [
            both(a[i] if i < len(a) else b for a, b in parts) for i in range(count)
        ]
        rest = both(rest for _, rest in parts)
        ends = [i for i, choice in enumerate((*first, rest)) if not choice]
        ends += [x.keywords["maxItems"] for x in case if "maxItems" in x.keywords]
        longest = min(ends, default=math.inf)
        return ArrayForm(
            tuple(x for i, x in enumerate(first) if i < longest),
            rest if longest > count else NOTHING,
            max((x.keywords.get("minItems", 0) for x in case), default=0),
            longest,
        )

    def _items(self, node: Node) -> tuple[list[Choice], Choice]:
        keywords = node.keywords
        first, rest = keywords.get("prefixItems", ()), keywords.get("items", True)
        if isinstance(rest, list):
            first, rest = rest, keywords.get("additionalItems", True)
        return [self._cases.below(node, x) for x in first], self._cases.below(
            node, rest
        )

    def objects(self, cases: Sequence[Case]) -> list[ObjectForm]:
        """A form for each case, or for each value of a key that its `if`s ask about."""
        objects = (x for x in cases if "object" in self._cases.kinds(x))
        forms = (
            self._object(x)
            for case in objects
            for x in self._decided(case, frozenset())
        )
        return [x for x in forms if all(x.keys[key] for key in x.required)]

    def merged(self, forms: Sequence[ObjectForm]) -> ObjectForm:
        if len(forms) == 1:
            return forms[0]
        either = self._cases.either
        others = either(form.others for form in forms)
        keys: dict[str, list[Choice]] = {}
        for key, choice in (x for form in forms for x in form.keys.items()):
            keys.setdefault(key, []).append(choice)
        return ObjectForm(
            tuple(case for form in forms for case in form.cases),
            {
                k: either(x if len(x) == len(forms) else [*x, others])
                for k, x in keys.items()
            },
            frozenset.intersection(*(form.required for form in forms)),
            others,
        )

    def tag(
        self, forms: Sequence[ObjectForm]
    ) -> tuple[str, dict[str, list[ObjectForm]]] | None:
        """The required key whose strings best tell the forms apart, and each one's forms."""
        best, most = None, 1
        for key in filter(is_writable, forms[0].keys if len(forms) > 1 else ()):
            groups: dict[str, list[ObjectForm]] = {}
            for form in forms:
                if not (strings := self._strings(form, key)):
                    break
                for string in strings:
                    groups.setdefault(string, []).append(form)
            else:
                if (count := len(set(map(tuple, groups.values())))) > most:
                    best, most = (key, groups), count
        return best

    def _strings(self, form: ObjectForm, key: str) -> list[str]:
        """All that a required key can hold, if that is some listed strings."""
        found: list[str] = []
        for case in form.keys[key] if key in form.required else ():
            values = values_of(case, "string")
            if values is None or self._cases.kinds(case) != {"string"}:
                return []
            found += values
        return list(dict.fromkeys(found)) if all(map(is_writable, found)) else []

    def _decided(
        self, case: Case, done: frozenset[Node], depth: int = 0
    ) -> Iterator[Case]:
        tests = {x: test for x in case if x not in done and (test := tested_key(x))}
        keys = dict.fromkeys(key for key, _ in tests.values())
        known = {key: self._strings(self._object(case), key) for key in keys}
        key = next((key for key in keys if known[key]), None)
        if key is None or depth > 50:
            outcomes = self._cases.both([(case,), *map(self._cases.outcomes, tests)])
            yield from (x for x in outcomes if "object" in self._cases.kinds(x))
            return
        asked = {node: values for node, (own, values) in tests.items() if own == key}
        for value in known[key]:
            branches = [
                self._cases.below(
                    x, x.keywords.get("then" if value in values else "else")
                )
                for x, values in asked.items()
            ]
            pinned = (*case, _pin(next(iter(asked)), key, value))
            for each in self._cases.both([(pinned,), *branches]):
                if "object" in self._cases.kinds(each):
                    yield from self._decided(each, done | set(asked), depth + 1)

    def _object(self, case: Case) -> ObjectForm:
        if case not in self._objects:
            listed = (x for node in case for x in node.keywords.get("required", ()))
            required = dict.fromkeys(x for x in listed if isinstance(x, str))
            own = {node: _properties(node) for node in case}
            named = dict.fromkeys(x for keys in own.values() for x in keys)
            self._cases.spend(len(case) * len(named | required))
            others = {node: self._others(node) for node in case}
            unnamed = self._cases.both([*others.values(), self._unevaluated(case)])
            keys = {
                key: self._cases.both(
                    self._at(x, own[x][key]) if key in own[x] else others[x]
                    for x in case
                )
                for key in named
            }
            keys |= {key: unnamed for key in required if key not in named}
            self._objects[case] = ObjectForm(
                (case,), keys, frozenset(required), unnamed
            )
        return self._objects[case]

    def _at(self, node: Node, contents: Any) -> Choice:
        is_pin = isinstance(contents, Node)
        return ((contents,),) if is_pin else self._cases.below(node, contents)

    def _others(self, node: Node) -> Choice:
        patterns = node.keywords.get("patternProperties", {})
        certain = [x for pattern, x in patterns.items() if pattern in _EVERY_KEY]
        if len(patterns) > len(certain) or (patterns and _properties(node)):
            self._documents.widened(
                node, "not checked: which keys match patternProperties"
            )
        if certain:
            return self._cases.both(self._cases.below(node, x) for x in certain)
        rest = self._cases.below(node, node.keywords.get("additionalProperties"))
        if rest == ANYTHING:
            return rest
        return self._cases.either(
            [*(self._cases.below(node, x) for x in patterns.values()), rest]
        )

    def _unevaluated(self, case: Case) -> Choice:
        """What `unevaluatedProperties` asks of a key that no node of the case names."""
        found = []
        for node in (x for x in case if "unevaluatedProperties" in x.keywords):
            if node in self._cases.inexact or any(
                _takes_any_key(x, node) for x in case
            ):
                self._documents.widened(node, "not checked: unevaluatedProperties")
            else:
                found.append(
                    self._cases.below(node, node.keywords["unevaluatedProperties"])
                )
        return self._cases.both(found)


def _pin(test: Node, key: str, string: str) -> Node:
    """Holds a key to one string. It is in no file, so its subschema is a node already."""
    value = Node({"const": string}, test.place, None)
    return Node({"properties": {key: value}}, test.place, None)


def _properties(node: Node) -> dict[str, Any]:
    """With those of each pattern that only lists keys."""
    properties: dict[str, Any] = node.keywords.get("properties", {})
    for pattern, contents in node.keywords.get("patternProperties", {}).items():
        if listed := _LISTED_KEYS.fullmatch(pattern):
            keys = (listed[1] or listed[2]).split("|")
            properties = properties | {x: contents for x in keys if x not in properties}
    return properties


def _takes_any_key(node: Node, asker: Node) -> bool:
    rules = ["patternProperties", "additionalProperties"]
    rules += ["unevaluatedProperties"] * (node is not asker)
    return any(node.keywords.get(x, False) is not False for x in rules)
