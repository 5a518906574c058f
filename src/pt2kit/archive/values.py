"""Gives a pickle's tree its meaning: tensors, plain containers, and opaque rest."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from pt2kit.archive.limits import MAX_PICKLE_DEPTH
from pt2kit.archive.opaque import Opaque
from pt2kit.archive.pickles import allowed
from pt2kit.archive.pickles.nodes import (
    Call,
    Global,
    LongLiteral,
    Pairs,
    StorageRef,
    weigh,
)
from pt2kit.archive.pickles.reader import Pickle
from pt2kit.archive.pickles.tensors import read_bytes, read_tensor
from pt2kit.archive.tensor import Tensor
from pt2kit.errors import FormatError
from pt2kit.messages import quoted

# A pickle can name one list twice at each of many levels; whoever walks it would hang.
_VALUES_PER_BYTE = 2
_VALUES_ALLOWANCE = 100_000
_Items = list[tuple[object, object]]


def interpret(pickle: Pickle, where: str) -> Any:
    """The pickled value, made of scalars, tuples, lists, dicts, Tensor and Opaque."""
    return Interpreter(where, pickle.size).value(pickle.root, where)


def holds_opaque(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(holds_opaque, value.values()))
    if isinstance(value, (list, tuple)):
        return any(map(holds_opaque, value))
    return isinstance(value, Opaque)


class Interpreter:
    """For the nodes of one pickle of `size` bytes."""

    def __init__(self, where: str, size: int) -> None:
        self._where = where
        self._budget = _VALUES_ALLOWANCE + _VALUES_PER_BYTE * size
        self._leaves: dict[int, object] = {}

    def value(self, node: object, where: str, depth: int = 0) -> object:
        self._count(1, depth)
        match node:
            case tuple() | list():
                return type(node)(self.value(item, where, depth + 1) for item in node)
            case Pairs(items) if self._plain_keys(items):
                return dict(self._items(items, depth))
            # Its state is a state dict's `_metadata`, which no program uses.
            case Call(
                allowed.ORDERED_DICT, (), "reduce", [], items
            ) if self._plain_keys(items):
                return OrderedDict(self._items(items, depth))
            case Call() | Pairs() | Global() | StorageRef() | LongLiteral():
                if id(node) not in self._leaves:
                    self._leaves[id(node)] = self._leaf(node, where)
                return self._leaves[id(node)]
        return node

    def _count(self, values: int, depth: int = 0) -> None:
        self._budget -= values
        if depth > MAX_PICKLE_DEPTH:
            raise FormatError(
                f"{self._where}: containers nest past the limit of {MAX_PICKLE_DEPTH}"
            )
        if self._budget < 0:
            raise FormatError(
                f"{self._where}: refused as a bomb: the pickle repeats its containers "
                "far past its own size"
            )

    def _plain_keys(self, items: _Items) -> bool:
        self._count(len(items))
        return all(_is_plain_key(key) for key, _ in items)

    def _items(self, items: _Items, depth: int) -> Iterator[tuple[object, object]]:
        for key, item in items:
            where = f"{self._where}: {quoted(key) if isinstance(key, str) else key}"
            yield key, self.value(item, where, depth + 1)

    def _leaf(self, node: object, where: str) -> Tensor | Opaque | bytes | complex:
        if isinstance(node, Call):
            if tensor := read_tensor(node, where):
                return tensor
            if (data := read_bytes(node, self._budget)) is not None:
                self._count(len(data))  # many calls can encode one long text
                return data
            match node:
                case Call(allowed.COMPLEX, (float(real), float(imag))) if node.is_bare:
                    return complex(real, imag)
        self._count(weigh(node))  # each is written alone, with all that it shares
        return Opaque.of(node, where)


def _is_plain_key(key: object) -> bool:
    if isinstance(key, int):
        return abs(key) < 1 << 63  # larger ones can be chosen to collide
    return key is None or isinstance(key, (str, float))
