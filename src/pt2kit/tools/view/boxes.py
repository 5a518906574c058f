"""What a drawing is made of: boxes that nest, and the values that flow between them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pt2kit.syntax.module_stack import ModuleFrame

Kind = Literal[
    "program",
    "input",
    "output",
    "operator",
    "module",
    "repeat",  # sibling modules of one class, such as a model's layers
    "section",  # a slice of what is too long to draw at once
    "subgraph",
    "delegate",
    "port",  # where a value enters or leaves a module
]


@dataclass(eq=False, slots=True)
class Value:
    name: str
    type: str
    is_tensor: bool
    layout: str = ""  # strides and offset
    weight: str | None = None  # the qualified name, if the archive stores it
    elements: int = 0  # of a weight
    producer: "Box | None" = None
    users: list["Box"] = field(default_factory=list)


class Argument(NamedTuple):
    name: str
    text: str
    values: list[Value]


class OperatorCount(NamedTuple):
    target: str
    title: str
    category: str
    calls: int


class OperatorTable(NamedTuple):
    title: str
    backend: str  # empty for the CPU
    rows: list[OperatorCount]


@dataclass(eq=False, slots=True)
class Box:
    """A node or a group of nodes.

    `reads` counts the uses inside of each value from outside, and `defines` the uses
    outside of each value from inside. A box with `own_values` holds whole graphs, whose
    values never cross its border.
    """

    kind: Kind
    title: str
    note: str = ""
    name: str = ""
    category: str = ""
    reads: Counter[Value] = field(default_factory=Counter)
    defines: dict[Value, int] = field(default_factory=dict)
    children: list["Box"] = field(default_factory=list)
    own_values: bool = False
    operators: int = 0
    delegated: int = 0  # how many of the operators a backend runs
    modules: tuple[ModuleFrame, ...] = ()
    arguments: list[Argument] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)
    trace: str = ""
    backend: str = ""
    outer: Value | None = None  # of a subgraph's input or output: the caller's value
    tables: list[OperatorTable] = field(default_factory=list)  # of a program
    unread_weights: list[str] = field(default_factory=list)  # of a program

    @property
    def is_branch(self) -> bool:
        """Whether this is one graph among several, rather than the node that calls it."""
        return self.kind == "subgraph" and "operator" not in self.facts

    def descendants(self) -> Iterator["Box"]:
        """This box and all inside it, each before its children."""
        pending = [self]
        while pending:
            box = pending.pop()
            yield box
            pending.extend(reversed(box.children))

    def hold(self, graph: list["Box"]) -> None:
        """Take a graph of its own as the content."""
        self.children = graph
        self.own_values = True
        self.operators += sum(child.operators for child in graph)
        self.delegated += sum(child.delegated for child in graph)


def enclose(kind: Kind, title: str, note: str, children: list[Box]) -> Box:
    """A group around boxes of one graph."""
    group = Box(kind, title, note, children=children)
    for child in children:
        group.operators += child.operators
        group.delegated += child.delegated
        group.reads.update(child.reads)
    for child in children:
        for value, uses in child.defines.items():
            if outside := uses - group.reads.pop(value, 0):
                group.defines[value] = outside
    return group


def link(boxes: Iterable[Box]) -> None:
    """Count the uses of what each box defines, once all of a graph's boxes exist."""
    for box in boxes:
        box.defines = {value: len(value.users) for value in box.defines}
