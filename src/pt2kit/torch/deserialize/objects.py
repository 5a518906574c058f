"""Pickled objects that are only their parts, built without running what a pickle names.

Classes are looked up among those already loaded. None of their own code is called.
"""

import collections
import enum
import types
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from pt2kit.archive import Opaque, Tensor
from pt2kit.archive.limits import MIB
from pt2kit.archive.pickles import allowed
from pt2kit.archive.pickles.nodes import Call, Global, LongLiteral, Pairs
from pt2kit.archive.pickles.tensors import read_tensor
from pt2kit.archive.values import Interpreter
from pt2kit.ir import dtypes
from pt2kit.torch.compat import pytree
from pt2kit.torch.deserialize.devices import Devices
from pt2kit.torch.deserialize.operators import find_loaded
from pt2kit.torch.deserialize.trees import FACTORIES
from pt2kit.torch.enums import DTYPES

_SIZE = Global("torch", "Size")
_DEQUE = Global("collections", "deque")
_DEFAULT_DICT = Global("collections", "defaultdict")
_GETATTR = Global("builtins", "getattr")
_BASES = collections.OrderedDict, dict, list, object
_HOOKS = "__del__", "__setstate__"
_MOST_ODD_KEYS = 10_000  # tuples can be chosen to collide
_HEAP_TYPE = 1 << 9  # a class that Python code defined


class NeedsCode(Exception):
    """Only unpickling can build the object."""


class ObjectBuilder:
    """`tensor` makes a stored tensor live."""

    def __init__(
        self, tensor: Callable[[Tensor], torch.Tensor], devices: Devices
    ) -> None:
        self._tensor, self._devices = tensor, devices
        self._interpreter = Interpreter("a pickled object", MIB)
        # Holding each node keeps its id from being used again.
        self._built: dict[int, tuple[Any, object]] = {}
        self._module: str | None = None  # of the registered class that is being built

    def build(self, stored: Opaque) -> Any:
        node = stored.tree()
        if id(node) not in self._built:
            self._built[id(node)] = self._new(node, stored.where), node
        return self._built[id(node)][0]

    def _live(self, value: Any) -> Any:
        if isinstance(value, Opaque):
            return self.build(value)
        return with_leaves(value, self._live, self._tensor)

    def _parts(self, where: str, *nodes: object) -> Any:
        return self._live(self._interpreter.value(nodes, where))

    def _new(self, node: object, where: str) -> Any:
        match node:
            case Global() if node in allowed.DTYPE_NAMES:
                return DTYPES.live(dtypes.DTYPES[node.name].number)
            case Global() if kind := self._plain_class(node):
                return kind
            case LongLiteral():
                return node.value()
            case Pairs(items):
                return dict(self._items(items, where))
            case Call(allowed.TENSOR_V2 | allowed.TENSOR_V3):
                return self._flagged_view(node, where)
            case Call(callee, tuple(args), "reduce", _, _, []) if (
                callee == _DEFAULT_DICT
            ):
                if len(args) == 1 and isinstance(factory := args[0], Global):
                    # Protocol 2 spells these as Python 2 did.
                    name = {"long": "int", "unicode": "str"}.get(
                        factory.name, factory.name
                    )
                    if made := FACTORIES.get(f"{factory.module}.{name}"):
                        return collections.defaultdict(
                            made, self._items(node.items, where)
                        )
            case Call(allowed.ORDERED_DICT, (), "reduce", [], items):
                return collections.OrderedDict(self._items(items, where))
            case Call(Global() as callee, _, _, _, [], []) if callee in (
                _SIZE,
                _DEQUE,
                allowed.DEVICE,
            ):
                return self._standard(node, where)
            case Call(callee, (Global() as cls, str(name))) if callee == _GETATTR:
                if (
                    isinstance(kind := find_loaded(str(cls)), enum.EnumMeta)
                    and node.is_bare
                ):
                    return kind[name]
            case Call(Global() as cls, tuple(args)):
                if not isinstance(kind := find_loaded(str(cls)), enum.EnumMeta):
                    return self._instance(node, cls, where)
                if node.is_bare and len(args) == 1:
                    return _member(kind, *self._parts(where, *args))
        raise NeedsCode

    def _items(self, items: list[tuple[object, object]], where: str) -> Any:
        if len(items) > _MOST_ODD_KEYS:
            raise NeedsCode
        return self._parts(where, *items)

    def _flagged_view(self, node: Call, where: str) -> torch.Tensor:
        """A tensor that is conjugated or negated lazily."""
        match node.args:
            case (*plain, Pairs(items)) if all(k in ("conj", "neg") for k, _ in items):
                if stored := read_tensor(replace(node, args=tuple(plain)), where):
                    view = self._tensor(stored).detach()
                    for flag in {key for key, is_set in items if is_set is True}:
                        view = view.conj() if flag == "conj" else torch._neg_view(view)
                    return view.requires_grad_(stored.requires_grad)
        raise NeedsCode

    def _standard(self, node: Call, where: str) -> Any:
        match self._parts(where, node.args, node.appended):
            case (tuple(sizes),), [] if node.callee == _SIZE:
                return torch.Size(sizes)
            case (), items if node.callee == _DEQUE:
                return collections.deque(items)
            case ((), int(longest)), items if node.callee == _DEQUE:
                return collections.deque(items, longest)
            case (str(), *_) as parts, [] if node.callee == allowed.DEVICE:
                return self._devices.place(":".join(map(str, parts)))
        raise NeedsCode

    def _instance(self, node: Call, cls: Global, where: str) -> Any:
        """Of a class that is registered with pytree, or that is a part of such a one."""
        kind, outer = _registered_class(cls), self._module
        self._module = cls.module if kind else outer
        try:
            kind = kind or self._plain_class(cls)
            if kind is None or not _is_plain(kind):
                raise NeedsCode
            return self._filled(kind, node, where)
        finally:
            self._module = outer

    def _plain_class(self, name: Global) -> type | None:
        """Such as the layers of a key-value cache, which stand in the cache's module."""
        kind = find_loaded(str(name)) if name.module == self._module else None
        is_own = isinstance(kind, type) and kind.__module__ == name.module
        return kind if is_own and _is_plain(kind) else None

    def _filled(self, kind: Any, node: Call, where: str) -> Any:
        args, states, appended = self._parts(
            where, node.args, node.states, node.appended
        )
        if pytree.is_namedtuple_class(kind):
            if node.is_bare and node.how == "new" and len(args) == len(kind._fields):
                return tuple.__new__(kind, args)
            raise NeedsCode
        base: Any = next(each for each in _BASES if issubclass(kind, each))
        # An ordered dict's pickle calls its class, and then sets every item anyway.
        if base is not collections.OrderedDict and (args or node.how != "new"):
            raise NeedsCode
        try:
            made = base.__new__(kind)
            for key, item in self._items(node.items, where):
                base.__setitem__(made, key, item)
            for item in appended:
                base.append(made, item)
        except (AttributeError, TypeError):
            raise NeedsCode from None
        for state in states:
            _set_state(made, state)
        return made


def with_leaves(
    value: Any, other: Callable[[Any], Any], tensor: Callable[[Tensor], Any]
) -> Any:
    """One level of plain containers, with `other` applied to what they hold."""
    if isinstance(value, tuple | list):
        return type(value)(map(other, value))
    if isinstance(value, dict):
        return type(value)((key, other(item)) for key, item in value.items())
    return tensor(value) if isinstance(value, Tensor) else value


def _registered_class(name: Global) -> Any:
    for kind in list(pytree.SUPPORTED_NODES):
        if name == Global(kind.__module__, kind.__qualname__):
            return kind
    return None


def _is_plain(kind: Any) -> bool:
    """Whether an instance is no more than its attributes, and goes without running code."""
    is_class = isinstance(kind, type) and kind.__flags__ & _HEAP_TYPE
    return bool(is_class) and not any(hasattr(kind, name) for name in _HOOKS)


def _set_state(made: Any, state: Any) -> None:
    """As unpickling does, but past any property or `__setattr__`."""
    match state:
        case dict(attributes):
            slots: dict[Any, Any] = {}
        case tuple([dict() | None as attributes, dict(slots)]):
            pass
        case _:
            raise NeedsCode
    for name, item in {**(attributes or {}), **slots}.items():
        if not isinstance(name, str) or name.startswith("__"):
            raise NeedsCode
        slot = getattr(type(made), name, None)
        if isinstance(slot, types.MemberDescriptorType):
            slot.__set__(made, item)
        elif type(made).__dictoffset__:
            object.__getattribute__(made, "__dict__")[name] = item
        else:
            raise NeedsCode


def _member(kind: Any, value: Any) -> enum.Enum:
    for member in kind.__members__.values():
        if type(member.value) is type(value) and member.value == value:
            return member  # type: ignore[no-any-return]
    if issubclass(kind, enum.Flag) and type(value) is int:
        return kind(value)  # type: ignore[no-any-return]
    raise NeedsCode
