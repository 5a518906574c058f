"""A subschema as a choice of cases, with `$ref`, `allOf`, `anyOf` and the like worked out.

A case is some nodes whose own keywords all hold. A value that the subschema accepts fits
at least one case of its choice. Dropping a node or adding a case therefore only widens.
"""

from collections.abc import Hashable, Iterable
from typing import Any

from pt2gen.diagnostics import Refusal
from pt2gen.importers.json_schema.documents import (
    REFERENCES,
    Documents,
    Node,
    Subschema,
)

Case = tuple[Node, ...]
Choice = tuple[Case, ...]
ANYTHING: Choice = ((),)
NOTHING: Choice = ()

MAX_COMBINATIONS = 128  # of two choices that must both hold
MAX_CHAIN = 100  # of subschemas that apply to the same value
MAX_STEPS = 1_000_000

# A `number` is an `integer` or a `fraction`.
KINDS = frozenset(
    ("null", "boolean", "integer", "fraction", "string", "array", "object")
)
_KIND_OF = {bool: "boolean", str: "string", list: "array", dict: "object"}
_COMBINING = {*REFERENCES, "allOf", "anyOf", "oneOf", "if", "then", "else"}
_DEPENDENT = ("dependencies", "dependentSchemas")
_FLAGS = ("exclusiveMinimum", "exclusiveMaximum", "uniqueItems")
_UNCHECKED = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("pattern", "minLength", "maxLength", "uniqueItems", "contains", "not"),
    *("minProperties", "maxProperties", "propertyNames", "unevaluatedItems"),
    *(*_DEPENDENT, "dependentRequired"),
)


def identity(choice: Iterable[Case]) -> Hashable:
    return frozenset(map(frozenset, choice))


def kind_of(value: Any) -> str:
    if type(value) in (int, float):
        return "integer" if value % 1 == 0 else "fraction"
    return _KIND_OF.get(type(value), "null")


def _listed(node: Node) -> list[list[Any]]:
    found = [node.keywords["enum"]] if "enum" in node.keywords else []
    return [*found, [node.keywords["const"]]] if "const" in node.keywords else found


def values_of(case: Case, kind: str) -> list[Any] | None:
    """The only values of a scalar kind that the case takes. None if it lists none."""
    values = None
    for listed in (x for node in case for x in _listed(node)):
        own = dict.fromkeys(x for x in listed if kind_of(x) == kind)
        values = [x for x in (own if values is None else values) if x in own]
    return values


def lists_values(case: Case) -> bool:
    return any(map(_listed, case))


def tested_key(node: Node) -> tuple[str, list[Any]] | None:
    """The key and the values of an `if` that asks for nothing else."""
    test = node.keywords.get("if")
    properties = test.get("properties") if isinstance(test, dict) else None
    if not isinstance(test, dict) or not isinstance(properties, dict):
        return None
    for key, rule in properties.items() if len(properties) == 1 else ():
        allowed = {"properties": properties, "required": [key], "type": "object"}
        if isinstance(rule, dict) and test == {x: allowed.get(x) for x in test}:
            match [x for x in rule.items() if x != ("type", "string")]:
                case [("const", value)]:
                    return key, [value]
                case [("enum", list(values))]:
                    return key, values
    return None


class Cases:
    def __init__(self, documents: Documents) -> None:
        self.documents = documents
        self.declared: dict[Hashable, Node] = {}  # the definition that names a choice
        self.origins: dict[Node, Node] = {}  # the definition that a node is a part of
        self.exclusive: list[tuple[Node, list[Choice]]] = []  # each `oneOf`
        # Those that may evaluate keys which the nodes of their cases do not name.
        self.inexact: set[Node] = set()
        self._choices: dict[Node, Choice] = {}
        self._kinds: dict[Node, frozenset[str]] = {}
        self._open: list[Node] = []
        self._steps = 0

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            message = f"its alternatives take more than {MAX_STEPS:,} steps to work out, which is the limit"
            raise Refusal(self.documents.place.diagnostic(message))

    def below(self, node: Node, contents: Any) -> Choice:
        return self.of(self.documents.child(node, contents))

    def of(self, node: Subschema) -> Choice:
        if isinstance(node, bool):
            return ANYTHING if node else NOTHING
        if node not in self._choices:
            if node in self._open or len(self._open) > MAX_CHAIN:
                self.documents.widened(node, "its references go on too long to follow")
                self.inexact.update(self._open)
                return ANYTHING
            self._open.append(node)
            choice = self._choices[node] = self._work_out(node)
            self._open.pop()
            if is_declared(node):
                self.declared.setdefault(identity(choice), node)
                for part in choice[0] if len(choice) == 1 else ():
                    self.origins.setdefault(part, node)
        return self._choices[node]

    def kinds(self, case: Case) -> frozenset[str]:
        return KINDS.intersection(*map(self._own_kinds, case))

    def either(self, choices: Iterable[Choice]) -> Choice:
        cases: dict[frozenset[Node], Case] = {}
        for case in (case for choice in choices for case in choice):
            self.spend(1 + len(case))
            cases.setdefault(frozenset(case), case)
        return ANYTHING if frozenset() in cases else tuple(cases.values())

    def both(self, choices: Iterable[Choice]) -> Choice:
        found = ANYTHING
        for choice in choices:
            if ANYTHING in (found, choice):
                found = choice if found == ANYTHING else found
                continue
            if len(found) * len(choice) > max(
                MAX_COMBINATIONS, len(found), len(choice)
            ):
                choice = self._common_part(choice)
            joined = (tuple(dict.fromkeys(a + b)) for a in found for b in choice)
            found = self.either([tuple(filter(self.kinds, joined))])
        return found

    def _common_part(self, choice: Choice) -> Choice:
        common = set(choice[0]).intersection(*choice)
        lost = next(x for case in choice for x in case if x not in common)
        message = f"not checked, with its alternatives: they make over {MAX_COMBINATIONS} combinations"
        self.documents.widened(lost, message)
        self.inexact.update(self._open)
        kept = (x for x in choice[0] if "unevaluatedProperties" not in x.keywords)
        return (tuple(x for x in kept if x in common),)

    def _work_out(self, node: Node) -> Choice:
        keywords = node.keywords
        self._list_unchecked(node)
        is_own = bool(keywords.keys() - _COMBINING) or tested_key(node) is not None
        own = (((node,),) if self.kinds((node,)) else NOTHING) if is_own else ANYTHING
        linked = [self.documents.follow(node, x) for x in REFERENCES if x in keywords]
        if True in linked:  # what was not fetched may name any key
            self.inexact.update(self._open)
        parts = [self._applied(x) for x in linked]
        parts += [*self._branches(node, "allOf"), own]
        for keyword in ("anyOf", "oneOf"):
            if branches := self._branches(node, keyword):
                parts.append(self.either(branches))
                self.exclusive += [(node, branches)] * (keyword == "oneOf")
        if "if" in keywords and not tested_key(node):
            parts.append(self.outcomes(node))
        elif "if" in keywords and self.kinds(tuple(self._open)) != {"object"}:
            self.documents.widened(node, "not checked: `if`, on what is no object")
        if node.contents.keys() & {
            "anyOf",
            "if",
            *_DEPENDENT,
        } or ANYTHING in self._branches(node, "oneOf"):
            self.inexact.update(self._open)
        return self.both(parts)

    def outcomes(self, node: Node) -> Choice:
        """What holds whichever way the node's `if` goes."""
        keywords = node.keywords
        if keywords.keys() & {"then", "else"}:
            self.documents.widened(node, "not checked: which way `if` goes")
        if "else" not in keywords:
            return ANYTHING
        test, then, otherwise = (
            self.below(node, keywords.get(x, True)) for x in ("if", "then", "else")
        )
        return self.either([self.both([test, then]), otherwise])

    def _branches(self, node: Node, keyword: str) -> list[Choice]:
        children = (
            self.documents.child(node, x) for x in node.keywords.get(keyword, ())
        )
        return [self._applied(child) for child in children]

    def _applied(self, part: Subschema) -> Choice:
        choice = self.of(part)
        if part in self.inexact:
            self.inexact.update(self._open)
        return choice

    def _list_unchecked(self, node: Node) -> None:
        if node.is_only_reference:
            return
        given = (x for x in _UNCHECKED if x in node.contents)
        rules = [x for x in given if x not in _FLAGS or node.contents[x] is not False]
        if rules := rules + node.ignored:
            self.documents.widened(node, f"not checked: {', '.join(rules)}")

    def _own_kinds(self, node: Node) -> frozenset[str]:
        if node not in self._kinds:
            named = node.keywords.get("type", list(KINDS))
            kinds = set(map(str, named)) if isinstance(named, list) else {named}
            if not kinds <= {*KINDS, "number"}:
                self.documents.widened(node, "not checked: a `type` of no known name")
            if "number" in kinds:
                kinds = kinds - {"number"} | {"integer", "fraction"}
            listed = (map(kind_of, values) for values in _listed(node))
            self._kinds[node] = KINDS.intersection(
                kinds if kinds <= KINDS else KINDS, *listed
            )
        return self._kinds[node]


def is_declared(node: Node) -> bool:
    """Whether the author gave it a name: as a file, a definition or with a title."""
    return bool(declared_name(node))


def declared_name(node: Node) -> str:
    steps, title = node.place.steps, node.text("title")
    if steps[-2:-1] in (("definitions",), ("$defs",), ("schemas",)) and steps[
        -3:-2
    ] != ("properties",):
        return steps[-1]
    if title and len(title.split()) <= 4 and title.isascii():
        return title
    return "" if steps else node.place.file.name.partition(".")[0]
