"""Tree specs. Their classes are looked up among those loaded, and never imported."""

import collections
import enum
import json
from collections.abc import Iterator
from typing import Any

from pt2kit.errors import Error
from pt2kit.messages import listed, quoted
from pt2kit.syntax.treespec import TreeSpec, parse_treespec
from pt2kit.torch.compat import pytree
from pt2kit.torch.deserialize.operators import find_loaded
from pt2kit.torch.errors import UnsafeError

RETURN_TYPES = "torch.return_types"
# A default dict calls its factory whenever a key is missing.
FACTORIES = {
    f"{factory.__module__}.{factory.__name__}": factory
    for factory in (
        *(bool, bytes, dict, float, frozenset, int, list, set, str, tuple),
        *(collections.Counter, collections.OrderedDict, collections.deque),
    )
}
_NAMED_TUPLE = "collections.namedtuple"


class TreeBuilder:
    def __init__(self, allow_pickle: bool) -> None:
        self._trusted = allow_pickle

    def build(self, text: str) -> pytree.TreeSpec:
        tree = parse_treespec(text)
        known = pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE
        if missing := sorted(_class_names(tree) - known.keys()):
            raise Error(
                f"these classes are not registered with torch's pytree: "
                f"{listed(missing, 100)}. Import the library that defines them before "
                "loading"
            )
        return self._spec(tree)

    def _spec(self, tree: TreeSpec) -> pytree.TreeSpec:
        if tree.type is None:
            return pytree.treespec_leaf()
        kind = pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE[tree.type]
        children = [self._spec(child) for child in tree.children]
        context = self._context(kind, tree)
        if kind is tuple and str(context).startswith(f"{RETURN_TYPES}."):
            named = find_loaded(context)
            if isinstance(named, type) and named in pytree.SUPPORTED_NODES:
                kind = named
            context = None
        return pytree.TreeSpec(kind, context, children)

    def _context(self, kind: Any, tree: TreeSpec) -> Any:
        if kind is collections.defaultdict:
            return [self._factory(tree.context), _keys(tree.keys or [])]
        if read := pytree.SUPPORTED_SERIALIZED_TYPES[kind].from_dumpable_context:
            return read(tree.context)
        context = json.loads(tree.context, object_hook=_enum_member)
        return _keys(context) if kind in (dict, collections.OrderedDict) else context

    def _factory(self, context: dict[str, Any]) -> Any:
        name = f"{context['default_factory_module']}.{context['default_factory_name']}"
        if name in FACTORIES:
            return FACTORIES[name]
        if not self._trusted:
            raise UnsafeError(
                f"a default dict would call {quoted(name)}. If you trust the file, pass "
                "allow_pickle=True"
            )
        if not callable(factory := find_loaded(name)):
            raise Error(f"import the default dict's factory {quoted(name)} first")
        return factory


def tree_texts(spec: pytree.TreeSpec) -> Iterator[str]:
    """The keys and field names by which guard code would reach the inputs."""
    yield from (x for x in pytree.tree_leaves(spec.context) if isinstance(x, str))
    for child in spec.children():
        yield from tree_texts(child)


def _keys(keys: list[Any]) -> list[Any]:
    """JSON turned each tuple into a list, which no key can be."""
    return [tuple(_keys(key)) if isinstance(key, list) else key for key in keys]


def _class_names(tree: TreeSpec) -> set[str]:
    names = {name for child in tree.children for name in _class_names(child)}
    if tree.type == _NAMED_TUPLE:
        names.add(str(tree.context))
    return names if tree.type is None else names | {tree.type}


def _enum_member(fields: dict[str, Any]) -> Any:
    if "__enum__" not in fields:
        return fields
    name = str(fields.get("fqn")).replace(":", ".")
    found = find_loaded(name)
    if not isinstance(found, enum.EnumMeta):
        raise Error(f"{quoted(name)} is not an enum that has been imported")
    return found[fields["name"]]
