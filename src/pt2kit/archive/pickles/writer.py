"""Writes a tree of nodes as a pickle of protocol 2.

Tensors and plain containers come out in the few opcodes that `weights_only` loading
knows.
"""

import struct
from collections.abc import Callable, Iterable
from itertools import chain

from pt2kit.archive.container.blobs import Blob, Joined, Region
from pt2kit.archive.limits import MAX_PICKLE_DEPTH
from pt2kit.archive.pickles.nodes import Call, Global, LongLiteral, Pairs, call
from pt2kit.errors import FormatError

_MARK, _POP, _STOP = b"(", b"0", b"."
_TUPLE, _EMPTY_TUPLE, _EMPTY_LIST, _EMPTY_DICT = b"t", b")", b"]", b"}"
_APPENDS, _SETITEMS, _BUILD, _PERSISTENT = b"e", b"u", b"b", b"Q"
_CALLS = {"reduce": b"R", "new": b"\x81"}
_CONSTANTS = {None: b"N", True: b"\x88", False: b"\x89"}


class Persistent:
    """Tells the writer to store an id in place of an object."""

    def __init__(self, identifier: tuple[object, ...]) -> None:
        self.identifier = identifier


def write_pickle(root: object, translate: Callable[[object], object]) -> Blob:
    """`translate` sees each value first, and gives the node to write for it."""
    writer = _Writer(translate)
    writer.write(root, 0)
    return Joined([*writer.parts, Region(bytes(writer.out + _STOP))])


class _Writer:
    def __init__(self, translate: Callable[[object], object]) -> None:
        self.parts: list[Blob] = []  # what came before `out`
        self.out = bytearray(b"\x80\x02")
        self._translate = translate
        # Holding each value keeps its id from being used again.
        self._memo: dict[object, tuple[int, object]] = {}

    def write(self, value: object, depth: int) -> None:
        if depth > 2 * MAX_PICKLE_DEPTH:  # a call and its arguments are two levels
            raise FormatError(f"objects nest past the limit of {MAX_PICKLE_DEPTH}")
        node = self._translate(value)
        if (scalar := _scalar(node)) is not None:
            self.out += scalar
        elif not self._recall(node):
            self._compound(node, depth + 1)

    def _compound(self, node: object, depth: int) -> None:
        match node:
            case str():
                self._made(node, _text(node))
            case bytes():
                text_form = call("_codecs", "encode", node.decode("latin1"), "latin1")
                self.write(text_form, depth)
                self._made(node, b"")
            case LongLiteral():
                self.parts += Region(bytes(self.out + _long_start(node))), node.blob
                self.out.clear()
                self._made(node, b"")
            case Global():
                self._made(node, _global(node))
            case Persistent():
                self.write(node.identifier, depth)
                self.out += _PERSISTENT
            case tuple():
                self._marked(node, b"", depth)
                self._made(node, _TUPLE)
            case list():
                self._made(node, _EMPTY_LIST)
                self._fill(node, [], depth)
            case Pairs():
                self._made(node, _EMPTY_DICT)
                self._fill([], node.items, depth)
            case Call():
                self._call(node, depth)
            case _:
                raise FormatError(f"a {type(node).__name__} cannot be saved")

    def _call(self, node: Call, depth: int) -> None:
        self.write(node.callee, depth)
        self.write(node.args, depth)
        if self._made(node, _CALLS[node.how]):
            self._fill(node.appended, node.items, depth)
            for state in node.states:
                self.write(state, depth)
                self.out += _BUILD

    def _fill(
        self, appended: list[object], items: list[tuple[object, object]], depth: int
    ) -> None:
        if appended:
            self._marked(appended, _APPENDS, depth)
        if items:
            self._marked(chain.from_iterable(items), _SETITEMS, depth)

    def _marked(self, values: Iterable[object], closing: bytes, depth: int) -> None:
        self.out += _MARK
        for value in values:
            self.write(value, depth)
        self.out += closing

    def _made(self, node: object, opcode: bytes) -> bool:
        """Finish a value and remember it. False if a cycle has made it already."""
        self.out += opcode
        if _key(node) in self._memo:
            self.out += _POP
            return not self._recall(node)
        index = len(self._memo)
        self._memo[_key(node)] = (index, node)
        self.out += _indexed(b"q", b"r", index)
        return True

    def _recall(self, node: object) -> bool:
        if known := self._memo.get(_key(node)):
            self.out += _indexed(b"h", b"j", known[0])
        return known is not None


def _key(node: object) -> object:
    # Text goes by value, so that the output does not depend on what Python interned.
    return (type(node), node) if isinstance(node, (str, bytes, Global)) else id(node)


def _indexed(short: bytes, long: bytes, index: int) -> bytes:
    return short + bytes([index]) if index < 256 else struct.pack("<cI", long, index)


def _scalar(node: object) -> bytes | None:
    if node is None or isinstance(node, bool):
        return _CONSTANTS[node]
    if isinstance(node, float):
        return struct.pack(">cd", b"G", node)
    if isinstance(node, int):
        return _integer(node)
    return _EMPTY_TUPLE if isinstance(node, tuple) and not node else None


def _integer(number: int) -> bytes:
    if 0 <= number < 256:
        return b"K" + bytes([number])
    if -(1 << 31) <= number < 1 << 31:
        return struct.pack("<ci", b"J", number)
    digits = number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True)
    return _indexed(b"\x8a", b"\x8b", len(digits)) + digits


def _text(text: str) -> bytes:
    data = text.encode(errors="surrogatepass")
    return struct.pack("<cI", b"X", len(data)) + data


def _long_start(node: LongLiteral) -> bytes:
    """Unpicklers take the opcodes of later protocols, whichever one a pickle names."""
    if node.blob.size < 1 << 32:
        return struct.pack("<cI", b"X" if node.is_text else b"B", node.blob.size)
    return struct.pack("<cQ", b"\x8d" if node.is_text else b"\x8e", node.blob.size)


def _global(node: Global) -> bytes:
    if "." in node.name or not (str(node).isascii() and str(node).isprintable()):
        # Only protocol 4 can name these, and the protocol may change in mid-stream.
        return b"\x80\x04" + _text(node.module) + _text(node.name) + b"\x93\x80\x02"
    module = "__builtin__" if node.module == "builtins" else node.module
    return f"c{module}\n{node.name}\n".encode()
