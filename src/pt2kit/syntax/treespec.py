"""Tree specs: how a program's flat inputs and outputs nest in tuples and dicts."""

import json
from collections.abc import Iterator
from typing import Any

from pt2kit.records import dataclass
from pt2kit.syntax.terms import MAX_DEPTH, Refusal

__all__ = [
    "LEAF",
    "Attribute",
    "Key",
    "Step",
    "TreeSpec",
    "dump_treespec",
    "format_path",
    "imported_modules",
    "leaf_paths",
    "parse_treespec",
]

MAX_LENGTH = 16_000_000
_PROTOCOL = 1
_FIELDS = {"type", "context", "children_spec"}
_DICTS = ("builtins.dict", "collections.OrderedDict")
_DEFAULT_DICT = "collections.defaultdict"


@dataclass(frozen=True, slots=True)
class Attribute:
    """The step `.name` of a path. A key or an index is a plain str or int."""

    name: str


@dataclass(frozen=True, slots=True)
class Key:
    """A dict's key that is neither a str nor an int, such as `True`, by its `repr`."""

    text: str

    def __repr__(self) -> str:
        return self.text


Step = str | int | Attribute | Key


@dataclass(frozen=True, slots=True)
class TreeSpec:
    """A container, or a leaf if `type` is None.

    `context` is the JSON value as written. For most types that is JSON text again.
    """

    type: str | None
    context: Any = None
    children: tuple["TreeSpec", ...] = ()

    @property
    def is_leaf(self) -> bool:
        return self.type is None

    @property
    def num_leaves(self) -> int:
        return 1 if self.is_leaf else sum(c.num_leaves for c in self.children)

    @property
    def keys(self) -> list[Any] | None:
        """The keys of a dict, as JSON values. None for any other container."""
        keys = None
        if self.type in _DICTS:
            keys = _decoded(self.context)
        elif self.type == _DEFAULT_DICT and isinstance(self.context, dict):
            keys = self.context.get("dict_context")
        return keys if isinstance(keys, list) else None


LEAF = TreeSpec(None)


def parse_treespec(text: str) -> TreeSpec:
    """Any class name is accepted, and none is looked up."""
    try:
        if len(text) > MAX_LENGTH:
            raise Refusal(f"longer than the limit of {MAX_LENGTH:,} characters")
        match _json(text):
            case [int(protocol), tree] if protocol == _PROTOCOL:
                return _spec(tree, 1)
            case [int(protocol), _]:
                raise Refusal(f"protocol {protocol} is unknown")
        raise Refusal("it is not a pair of a protocol and a tree")
    except Refusal as refusal:
        raise refusal.about("tree spec", text) from None


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise Refusal(f"nested deeper than the limit of {MAX_DEPTH}") from None
    except ValueError as error:
        raise Refusal(f"it is not JSON ({error})") from None


def _decoded(context: Any) -> Any:
    """A context with its inner JSON read. A class may also write text of its own."""
    try:
        return _json(context) if isinstance(context, str) else context
    except Refusal:
        return context


def _spec(tree: Any, depth: int) -> TreeSpec:
    if depth > MAX_DEPTH:
        raise Refusal(f"nested deeper than the limit of {MAX_DEPTH}")
    if not isinstance(tree, dict) or tree.keys() != _FIELDS:
        raise Refusal("a node must have a type, a context and a children_spec")
    kind, context, children = tree["type"], tree["context"], tree["children_spec"]
    if kind is None and context is None and children == []:
        return LEAF
    if not isinstance(kind, str) or not isinstance(children, list):
        raise Refusal("a container must have a type name and a list of children")
    spec = TreeSpec(kind, context, tuple([_spec(c, depth + 1) for c in children]))
    if kind in (*_DICTS, _DEFAULT_DICT):
        keys = spec.keys
        if keys is None or len(keys) != len(children):
            raise Refusal("a dict must have one key for each child")
    return spec


def dump_treespec(spec: TreeSpec) -> str:
    """The text that torch writes."""
    return json.dumps([_PROTOCOL, _tree(spec)])


def _tree(spec: TreeSpec) -> dict[str, Any]:
    children = [_tree(child) for child in spec.children]
    return {"type": spec.type, "context": spec.context, "children_spec": children}


def leaf_paths(spec: TreeSpec) -> Iterator[tuple[Step, ...]]:
    """The way to each leaf: by key in a dict, and by position otherwise."""
    if spec.is_leaf:
        yield ()
    keys = spec.keys
    for index, child in enumerate(spec.children):
        key = keys[index] if keys else index
        for path in leaf_paths(child):
            yield (key if isinstance(key, str | int) else index, *path)


def format_path(path: tuple[Step, ...]) -> str:
    """A path as Python writes it, such as `['batch'][0].mask`."""
    return "".join(
        f".{step.name}" if isinstance(step, Attribute) else f"[{step!r}]"
        for step in path
    )


def imported_modules(spec: TreeSpec) -> list[str]:
    """The modules that torch imports to load this spec, for enums and default dicts."""
    found = []
    pending: list[Any] = [spec]
    while pending:
        match item := pending.pop():
            case TreeSpec():
                pending += (*item.children, _decoded(item.context))
            case {"__enum__": _, "fqn": str(name)}:
                found.append(name.partition(":")[0])
            case {"default_factory_module": str(name)}:
                found.append(name)
        if isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
    return sorted(set(found) - {"builtins"})
