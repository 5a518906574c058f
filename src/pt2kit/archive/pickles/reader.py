"""Follows a pickle's opcodes and builds a tree of inert nodes."""

import io
from collections.abc import Callable, Iterator
from functools import cache
from typing import IO, Any

from pt2kit.archive.container.blobs import Blob, Part, RegionFile
from pt2kit.archive.limits import (
    LARGE_PICKLE_BYTES,
    MAX_PICKLE_OBJECTS,
    MAX_PICKLED_NAME,
    WORK_PER_OPCODE,
    LimitError,
)
from pt2kit.archive.pickles.nodes import Call, Global, LongLiteral, Pairs, call
from pt2kit.errors import FormatError
from pt2kit.records import dataclass

_LITERALS = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4"),
    *("FLOAT", "BINFLOAT", "BINBYTES", "SHORT_BINBYTES", "BINBYTES8"),
    *("STRING", "BINSTRING", "SHORT_BINSTRING"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "BINUNICODE8"),
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
# The opcodes that may hold much, each with the bytes of its count.
_COUNTED = {
    "BINUNICODE": 4,
    "BINUNICODE8": 8,
    "BINBYTES": 4,
    "BINBYTES8": 8,
    "BYTEARRAY8": 8,
}
_LONG_LITERAL = 1 << 16


@dataclass(frozen=True)
class Pickle:
    root: object
    names: tuple[Global, ...]  # every global, whether or not the root reaches it
    size: int  # its bytes; or fewer, if they were deflated far


def parse_pickle(
    blob: Blob, persistent: Callable[[object], object], where: str
) -> Pickle:
    """Parse a pickle of any protocol. `persistent` gives the node for an id."""
    machine, limit = _Machine(persistent), blob.work_limit
    most = limit.most // WORK_PER_OPCODE if limit else blob.size
    file = _opened(blob)
    count = 0
    try:
        for count, operation in enumerate(_operations(file, blob), 1):
            if count > most:
                break
            machine.step(*operation)
        if limit:
            limit.spend(count * WORK_PER_OPCODE, where)
        size = min(blob.size, 2 * count + most // 8) if limit else blob.size
        return Pickle(machine.stack.pop(), tuple(machine.names), size)
    except (IndexError, KeyError):
        cause = "it uses a value that it never made"
    except (ValueError, OverflowError, DeprecationWarning) as error:
        cause = ascii(str(error)[:200])[1:-1]
    raise FormatError(f"the pickle is damaged near byte {file.tell()}: {cause}")


def _opened(blob: Blob) -> IO[bytes]:
    if blob.size <= LARGE_PICKLE_BYTES:
        return io.BytesIO(blob.read())
    blob.verify()
    return io.BufferedReader(RegionFile(blob.region()))


def _operations(file: IO[bytes], blob: Blob) -> Iterator[tuple[str, Any]]:
    """Each opcode with its argument. `pickletools.genops` would read every text."""
    opcodes, name = _opcodes(), ""
    skipped = _COUNTED if blob.size > LARGE_PICKLE_BYTES else {}
    while name != "STOP":
        if (code := file.read(1)) not in opcodes:
            raise ValueError(f"opcode {code!r} unknown" if code else "it has no end")
        name, read = opcodes[code]
        if name in skipped and (literal := _skip_long(file, blob, name)):
            yield name, literal
        else:
            yield name, read and read(file)


def _skip_long(file: IO[bytes], blob: Blob, opcode: str) -> LongLiteral | None:
    start = file.tell()
    size = int.from_bytes(file.read(_COUNTED[opcode]), "little")
    if size > blob.size - file.tell():
        raise ValueError(f"a value of {size:,} bytes runs past its end")
    if size < _LONG_LITERAL:
        file.seek(start)
        return None
    part = Part(blob, file.tell(), size)
    file.seek(size, io.SEEK_CUR)
    return LongLiteral("UNICODE" in opcode, part)


@cache
def _opcodes() -> dict[bytes, tuple[str, Any]]:
    import pickletools  # slow to import, and raw weights do not need it

    return {
        each.code.encode("latin1"): (each.name, each.arg and each.arg.reader)
        for each in pickletools.opcodes
    }


class _Machine:
    def __init__(self, persistent: Callable[[object], object]) -> None:
        self.stack: list[Any] = []
        self.names: dict[Global, None] = {}
        self._outer_stacks: list[list[Any]] = []
        self._memo: dict[int, object] = {}
        self._persistent = persistent
        self._objects = 0

    def step(self, opcode: str, argument: Any) -> None:
        if opcode in _LITERALS:
            self.stack.append(argument)
        elif opcode in ("BINPUT", "LONG_BINPUT", "PUT"):
            if not 0 <= argument < 1 << 32:
                raise ValueError("a memo index is out of range")
            self._memo[argument] = self.stack[-1]
        elif opcode in ("BINGET", "LONG_BINGET", "GET"):
            self.stack.append(self._memo[argument])
        elif opcode == "MARK":
            self._count_object()
            self._outer_stacks.append(self.stack)
            self.stack = []
        elif not self._change(opcode):
            made = self._make(opcode, argument)
            self.stack.append(made)

    def _count_object(self) -> None:
        self._objects += 1
        if self._objects > MAX_PICKLE_OBJECTS:
            raise LimitError(
                f"the pickle is past the limit of {MAX_PICKLE_OBJECTS:,} objects"
            )

    def _make(self, opcode: str, argument: Any) -> object:
        if opcode in _CONSTANTS:
            return _CONSTANTS[opcode]
        self._count_object()
        match opcode:
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._pop(int(opcode[-1])))
            case "TUPLE":
                return tuple(self._pop_marked())
            case "REDUCE":
                return Call(*self._pop(2))
            case "BINPERSID":
                return self._persistent(self.stack.pop())
            case "GLOBAL":
                module, _, name = argument.partition(" ")
                return self._global(module, name)
            case "STACK_GLOBAL":
                return self._global(*self._pop(2))
            case "EMPTY_LIST":
                return []
            case "LIST":
                return self._pop_marked()
            case "EMPTY_DICT":
                return Pairs()
            case "DICT":
                return Pairs(_paired(self._pop_marked()))
            case "NEWOBJ":
                cls, args = self._pop(2)
                return Call(cls, args, "new")
            # What later protocols have opcodes for is spelled as protocol 2 does.
            case "NEWOBJ_EX":
                return call("copyreg", "__newobj_ex__", *self._pop(3))
            case "EMPTY_SET":
                return call("builtins", "set", [])
            case "FROZENSET":
                return call("builtins", "frozenset", self._pop_marked())
            case "BYTEARRAY8":
                data = bytes(argument) if isinstance(argument, bytearray) else argument
                return call("builtins", "bytearray", data)
            case "DUP":
                return self.stack[-1]
        raise ValueError(f"torch.save never writes the opcode {opcode}")

    def _change(self, opcode: str) -> bool:
        """Carry out an opcode that makes no new value. False if it is not one."""
        match opcode:
            case "MEMOIZE":
                self._memo[len(self._memo)] = self.stack[-1]
            case "APPEND" | "APPENDS":
                items = self._pop(1) if opcode == "APPEND" else self._pop_marked()
                target = self._top(list, Call)
                (target.appended if isinstance(target, Call) else target).extend(items)
            case "SETITEM" | "SETITEMS":
                items = self._pop(2) if opcode == "SETITEM" else self._pop_marked()
                self._top(Pairs, Call).items.extend(_paired(items))
            case "ADDITEMS":
                self._add_to_set(self._pop_marked())
            case "BUILD":
                state = self.stack.pop()
                self._top(Call).states.append(state)
            case "POP" if self.stack:
                self.stack.pop()
            case "POP" | "POP_MARK":
                self._pop_marked()
            case _:
                return opcode in ("PROTO", "FRAME", "STOP")
        return True

    def _add_to_set(self, items: list[Any]) -> None:
        match self.stack[-1]:
            case Call(Global("builtins", "set"), (list(members),)):
                members.extend(items)
            case _:
                raise ValueError("it adds to something that is not a set")

    def _global(self, module: object, name: object) -> Global:
        if not isinstance(module, str) or not isinstance(name, str):
            raise ValueError("the name of a global is not text")
        if len(module) + len(name) > MAX_PICKLED_NAME:
            raise ValueError(f"a global's name is past the limit of {MAX_PICKLED_NAME}")
        found = Global("builtins" if module == "__builtin__" else module, name)
        self.names[found] = None
        return found

    def _top(self, *kinds: type) -> Any:
        if not isinstance(self.stack[-1], kinds):
            raise ValueError("it changes a value that cannot be changed that way")
        return self.stack[-1]

    def _pop(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _pop_marked(self) -> list[Any]:
        items, self.stack = self.stack, self._outer_stacks.pop()
        return items


def _paired(items: list[object]) -> list[tuple[object, object]]:
    if len(items) % 2:
        raise ValueError("a key has no value")
    return list(zip(items[::2], items[1::2], strict=True))
