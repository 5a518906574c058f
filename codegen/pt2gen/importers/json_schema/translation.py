"""Choices to definitions. Each gets a number for a name, and a hint for its real one."""

import itertools
from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from pt2gen.diagnostics import quoted
from pt2gen.importers.json_schema.cases import (
    ANYTHING,
    KINDS,
    Case,
    Cases,
    Choice,
    declared_name,
    identity,
    lists_values,
    values_of,
)
from pt2gen.importers.json_schema.containers import Containers, ObjectForm
from pt2gen.importers.json_schema.documents import Node, Subschema
from pt2gen.importers.json_schema.notes import field_notes
from pt2gen.importers.json_schema.type_names import Hint
from pt2gen.importers.naming import item_name, member_names, type_name
from pt2gen.importers.writer import NOWHERE, is_writable
from pt2gen.model import (
    Definition,
    Field,
    Fixed,
    Member,
    Named,
    Primitive,
    Type,
    Wrapped,
    optional,
)

MAX_TYPES = 20_000  # before equal ones are merged
MAX_ALTERNATIVES = 32  # objects, or arrays, of one untagged union
MAX_TUPLE = 8

ANY, INT = Primitive("json"), Primitive("int")
INTEGER, NUMBER = Primitive("integer"), Primitive("number")
STR, BOOL = Primitive("str"), Primitive("bool")
_ANY_OF_KIND = {"array": Wrapped("list", ANY), "object": Wrapped("dict", ANY)}


class Translation:
    def __init__(self, cases: Cases, containers: Containers) -> None:
        self.definitions: dict[str, Definition] = {}
        self.hints: dict[str, Hint] = {}
        self._cases, self._containers = cases, containers
        self._documents = cases.documents
        self._known: dict[Hashable, Named] = {}
        self._pending: deque[tuple[str, Choice]] = deque()

    def translate(self, node: Subschema, word: str) -> str:
        """The name of the node's type."""
        hint = Hint(word, node=node if isinstance(node, Node) else None)
        name = self._add(hint, "alias", target=self._type(self._cases.of(node), hint))
        while self._pending:
            own, choice = self._pending.popleft()
            target = self._choice(choice, self.hints[own])
            self.definitions[own] = replace(self.definitions[own], target=target)
        return name.name

    def _add(self, hint: Hint, kind: Any, **parts: Any) -> Named:
        name = str(len(self.definitions))
        self.definitions[name] = Definition(name, kind, NOWHERE, **parts)
        self.hints[name] = hint
        return Named(name)

    def _type(self, choice: Choice, hint: Hint) -> Type:
        """Stands for the choice at once, and is worked out later: choices may recur."""
        if choice == ANYTHING:
            return ANY
        if (key := identity(choice)) not in self._known:
            if len(self.definitions) > MAX_TYPES:
                self._widened(choice, f"any value reads: past {MAX_TYPES:,} types")
                return ANY
            hint = _declared(self._cases.declared.get(key), hint)
            self._known[key] = self._add(hint, "alias", target=ANY)
            self._pending.append((self._known[key].name, choice))
        return self._known[key]

    def _widened(self, choice: Sequence[Case], message: str) -> None:
        node = next((case[-1] for case in choice if case), False)
        self._documents.widened(node, message)

    def _choice(self, choice: Choice, hint: Hint) -> Type:
        having = {x: [c for c in choice if x in self._cases.kinds(c)] for x in KINDS}
        # A name goes to the union if there is one, and else to its only variant.
        kinds = {x.replace("fraction", "integer") for x in KINDS if having[x]} - {
            "null"
        }

        def own(noun: str) -> Hint:
            return hint if len(kinds) == 1 else hint.part(noun)

        scalars = [
            *self._booleans(having["boolean"]),
            *self._strings(having["string"], own("Name")),
            *self._numbers(having["integer"], having["fraction"], own("Code")),
        ]
        arrays = self._arrays(having["array"], hint)
        objects = self._objects(having["object"], own("Object"))
        variants = [*scalars, *arrays, *objects]
        if having["null"] and scalars[:2] == [BOOL, STR] and scalars[-1] == NUMBER:
            if arrays == [_ANY_OF_KIND["array"]] and objects == [
                _ANY_OF_KIND["object"]
            ]:
                return ANY
            for noun, shaped, rest in (
                ("object", objects, arrays),
                ("array", arrays, objects),
            ):
                if shaped and len(rest) == 1 and rest[0] in _ANY_OF_KIND.values():
                    doc = f"Any value but an {noun}. A subschema without `type` allows these."
                    other = self._untagged(
                        [*scalars, *rest],
                        Hint(f"Not{noun.title()}", is_declared=True),
                        doc,
                    )
                    return self._untagged([*shaped, optional(other)], hint)
        if not variants:
            only = "only null" if having["null"] else "no value"
            self._widened(
                choice, f"{only} fits, which no type says, so more values read"
            )
            return optional(Primitive("unit")) if having["null"] else ANY
        type_ = self._untagged(variants, hint)
        return optional(type_) if having["null"] else type_

    def _untagged(self, variants: Sequence[Type], hint: Hint, doc: str = "") -> Type:
        if len(variants := list(dict.fromkeys(variants))) == 1:
            return variants[0]
        fields = tuple(Field(str(i), x, NOWHERE) for i, x in enumerate(variants))
        return self._add(hint, "union", fields=fields, untagged=True, doc=doc)

    def _booleans(self, cases: list[Case]) -> list[Type]:
        listed = (values_of(x, "boolean") or (True, False) for x in cases)
        if len({value for values in listed for value in values}) == 1:
            self._widened(cases, "both true and false read")
        return [BOOL] if cases else []

    def _strings(self, cases: list[Case], hint: Hint) -> list[Type]:
        enum = self._enum(cases, "string", hint)
        return [enum or STR] if cases else []

    def _numbers(
        self, whole: list[Case], fractions: list[Case], hint: Hint
    ) -> list[Type]:
        if not whole and not fractions:
            return []
        # Only in draft 4 is 1.0 no integer, as it is no int and no enum's member.
        is_int = not fractions and all(map(_refuses_point, whole))
        if is_int and (enum := self._enum(whole, "integer", hint)):
            return [enum]
        if listed := [x for x in (*whole, *fractions) if lists_values(x)]:
            self._widened(listed, "not checked: which numbers are listed")
        return [INT if is_int else NUMBER if fractions else INTEGER]

    def _enum(self, cases: list[Case], kind: str, hint: Hint) -> Type | None:
        notes: dict[Any, Node | None] = {}
        for case in cases:
            if (values := values_of(case, kind)) is None:
                return None
            is_described = len(values) == 1 and len(cases) > 1
            for value in values if kind == "string" else map(int, values):
                notes.setdefault(value, case[-1] if is_described else None)
        if not all(
            is_writable(x) if kind == "string" else abs(x) < 2**63 for x in notes
        ):
            self._widened(
                cases, "not checked: enum, as a schema cannot hold a value of it"
            )
            return None
        labels = [
            (kind != "string" and node and node.text("title")) or str(x)
            for x, node in notes.items()
        ]
        members = tuple(
            Member(
                name,
                value,
                NOWHERE,
                doc=node.text("description", "title") if node else "",
            )
            for name, (value, node) in zip(
                member_names(labels), notes.items(), strict=True
            )
        )
        if not members:
            return None
        hint = _declared(self._cases.declared.get(identity(cases)), hint, hint.is_part)
        return self._add(
            hint, "enum", members=members, base="str" if kind == "string" else "int"
        )

    def _arrays(self, cases: list[Case], hint: Hint) -> list[Type]:
        item = Hint(item_name(hint.word), hint.owner)
        tuples: list[Type] = []
        lists: dict[Hashable, Choice] = {}
        for case in cases:
            form = self._containers.array(case)
            if lists_values(case):
                self._widened([case], "not checked: which arrays are listed")
            if form.shortest > form.longest:
                continue
            if form.longest == 0:
                tuples.append(Primitive("unit"))
            elif form.first and form.shortest == form.longest <= MAX_TUPLE:
                items = itertools.chain(form.first, itertools.repeat(form.rest))
                held = itertools.islice(items, max(int(form.longest), 1))
                tuples.append(Fixed(tuple(self._type(x, item) for x in held)))
            else:
                sizes = [
                    x
                    for x in ("minItems", "maxItems")
                    if any(n.keywords.get(x) for n in case)
                ]
                if rules := ["which item stands where"] * bool(form.first) + sizes:
                    self._widened([case], f"not checked: {', '.join(rules)}")
                choice = self._cases.either([*form.first, form.rest])
                lists[identity(choice)] = choice
        choices = list(lists.values())
        if len(choices) > MAX_ALTERNATIVES:
            self._widened(cases, "the items of its many kinds of array may be mixed")
            choices = [self._cases.either(choices)]
        if ANYTHING in choices:
            return [_ANY_OF_KIND["array"]]
        return [*tuples, *(Wrapped("list", self._type(x, item)) for x in choices)]

    def _objects(self, cases: list[Case], hint: Hint) -> list[Type]:
        if listed := list(filter(lists_values, cases)):
            self._widened(listed, "not checked: which objects are listed")
        forms = self._containers.objects(cases)
        if any(not x.keys and x.others == ANYTHING for x in forms):
            return [_ANY_OF_KIND["object"]]
        shared = set(cases[0]).intersection(*cases) if cases else set()
        if found := self._containers.tag(forms):
            return [self._tagged(*found, shared, hint)]
        alike: dict[frozenset[str], list[ObjectForm]] = {}
        for form in forms:
            alike.setdefault(frozenset(form.keys), []).append(form)
        parts = list(alike.values()) if len(alike) <= MAX_ALTERNATIVES else [forms]
        # The first variant that fits is read, so the choosiest go first.
        forms = sorted(
            map(self._merged, parts),
            key=lambda x: (bool(x.others), -len(x.required), not x.keys),
        )
        if len(forms) == 1:
            own = self._named(forms[0], set(cases[0]), hint) if hint.is_part else hint
            return [self._struct(forms[0], own)]
        hints = (self._named(x, shared, _by_key(x, forms, hint)) for x in forms)
        return list(map(self._struct, forms, hints))

    def _tagged(
        self,
        tag: str,
        groups: dict[str, list[ObjectForm]],
        shared: set[Node],
        hint: Hint,
    ) -> Type:
        structs: dict[tuple[ObjectForm, ...], Type] = {}
        word = hint.word.removesuffix("Object") if hint.is_part else hint.word
        for value, group in groups.items():
            if tuple(group) not in structs:
                form = self._merged(group)
                own = self._named(
                    form, shared, Hint(type_name(value) + word, hint.owner)
                )
                structs[tuple(group)] = self._struct(form, own, tag)
        fields = tuple(Field(x, structs[tuple(groups[x])], NOWHERE) for x in groups)
        return self._add(hint, "union", fields=fields, tag=tag)

    def _merged(self, forms: list[ObjectForm]) -> ObjectForm:
        if len(forms) > 1:
            self._widened(
                forms[0].cases, "one struct stands for it and its alternatives"
            )
        return self._containers.merged(forms)

    def _named(self, form: ObjectForm, shared: set[Node], hint: Hint) -> Hint:
        """A variant is called after the definition that sets it apart."""
        own = (
            self._cases.origins.get(x) for x in form.cases[0][::-1] if x not in shared
        )
        node = self._cases.declared.get(identity(form.cases)) or next(
            filter(None, own), None
        )
        if node and node is not hint.node:
            return _declared(node, hint)
        return (
            hint
            if hint.is_part
            else replace(hint, node=form.cases[0][-1] if form.cases[0] else None)
        )

    def _struct(self, form: ObjectForm, hint: Hint, tag: str | None = None) -> Type:
        keys = {key: x for key, x in form.keys.items() if key != tag}
        others = form.others
        for key, choice in list(keys.items()):
            if not is_writable(key) or not choice:
                others = self._cases.either([others, keys.pop(key)])
                if others:
                    self._widened(form.cases, f"{quoted(key)} reads as a further key")
        further = Hint(item_name(hint.word).replace("Item", "Entry"), hint.owner)
        if not keys and others and tag is None:
            return Wrapped("dict", self._type(others, further))
        struct = self._add(hint, "struct")
        fields = tuple(
            Field(
                key,
                self._type(choice, Hint(type_name(key) or "Value", struct.name)),
                NOWHERE,
                may_be_absent=key not in form.required,
                **field_notes(self._documents, form, key),
            )
            for key, choice in keys.items()
        )
        extra = self._type(others, further) if others else None
        found = self.definitions[struct.name]
        self.definitions[struct.name] = replace(found, fields=fields, extra=extra)
        return struct


def _declared(node: Node | None, hint: Hint, is_wanted: bool = True) -> Hint:
    name = (
        node and is_wanted and node is not hint.node and type_name(declared_name(node))
    )
    return Hint(name, hint.owner, node, is_declared=True) if name else hint


def _by_key(form: ObjectForm, forms: Sequence[ObjectForm], hint: Hint) -> Hint:
    """Called after a key that the other forms lack."""
    keys = sorted(form.keys, key=lambda key: key not in form.required)
    own = (
        key for key in keys if not any(key in x.keys for x in forms if x is not form)
    )
    word = hint.word.removesuffix("Object") if hint.is_part else hint.word
    key = type_name(next(own, ""))
    return Hint(f"{word}With{key}" if key else f"{word}Object", hint.owner)


def _refuses_point(case: Case) -> bool:
    types = (x.keywords.get("type") for x in case if x.place.draft == 4)
    return any(
        x == "integer" or (isinstance(x, list) and "number" not in x) for x in types
    )
