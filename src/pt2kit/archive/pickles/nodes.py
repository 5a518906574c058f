"""What a pickle says, before anything gives it meaning.

A tree is made of these nodes, tuples, lists and scalars. Nothing in it is ever hashed,
because hashing a crafted tuple can take for ever or overflow the C stack.
"""

from typing import Literal

from pt2kit.archive.container.blobs import Blob
from pt2kit.archive.tensor import Storage
from pt2kit.errors import FormatError
from pt2kit.records import dataclass, field


@dataclass(frozen=True)
class Global:
    module: str
    name: str

    def __str__(self) -> str:
        return f"{self.module}.{self.name}"


@dataclass(eq=False)
class Pairs:
    """A dict."""

    items: list[tuple[object, object]] = field(default_factory=list)


@dataclass(eq=False)
class Call:
    """An object that unpickling would build, and what would then be done to it."""

    callee: object
    args: object
    how: Literal["reduce", "new"] = "reduce"
    appended: list[object] = field(default_factory=list)
    items: list[tuple[object, object]] = field(default_factory=list)
    states: list[object] = field(default_factory=list)

    @property
    def is_bare(self) -> bool:
        return not (self.appended or self.items or self.states)


@dataclass(frozen=True, eq=False)
class StorageRef:
    """A persistent id of torch's: a storage, kept in a member of its own."""

    kind: Global
    storage: Storage
    device: str
    count: int


@dataclass(frozen=True, eq=False)
class LongLiteral:
    """Text or bytes of a large pickle, which stay in the file."""

    is_text: bool
    blob: Blob

    def value(self) -> str | bytes:
        data = self.blob.read()
        try:
            return data.decode(errors="surrogatepass") if self.is_text else data
        except UnicodeDecodeError:
            raise FormatError("the pickle is damaged: a text is not UTF-8") from None


def call(module: str, name: str, *args: object) -> Call:
    return Call(Global(module, name), args)


def weigh(root: object) -> int:
    """About how many values writing the tree takes. What it shares counts once."""
    seen: set[int] = set()
    pending, weight = [root], 0
    while pending:
        node = pending.pop()
        weight += 1
        if id(node) in seen:
            continue
        seen.add(id(node))
        match node:
            case str() | bytes():
                weight += len(node) // 64
            case LongLiteral():
                weight += node.blob.size // 4096  # it is only copied
            case int():
                weight += node.bit_length() // 512
            case tuple() | list():
                pending += node
            case Pairs():
                pending += node.items
            case Call():
                pending += (node.callee, node.args)
                pending += (*node.appended, *node.items, *node.states)
    return weight
