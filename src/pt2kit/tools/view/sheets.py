"""The inside of one group, ready to draw: its ports, arrows, labels and layout.

Each group is laid out alone, with its children folded. Equal layers share one layout,
and no layout is large, whatever the size of the program. Graphviz works on a budget
that grows with the number of boxes; what it cannot pay for gets a plain layout.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

from pt2kit.display import columns
from pt2kit.tools.view import labels, layout, tracks
from pt2kit.tools.view.boxes import Box, Value
from pt2kit.tools.view.layout import Edge, Placement, Shape

_MOST_PORTS = 8
_MOST_USERS = 6  # a value with more is named on each user, and has no arrows
_MOST_EDGES = 400
_MOST_LANES = 1_200  # rows that arrows pass through, summed
_WORK_PER_PAGE = 3_000_000  # in the unit of `layout.work`
_WORK_PER_BOX = 800

# Points, in step with the fonts and paddings of the page's style sheet.
_TITLE_COLUMN, _TEXT_COLUMN, _PADDING, _TOGGLE, _STEP = 7.9, 6.7, 26, 24, 8


@dataclass(frozen=True)
class Label:
    title: str
    note: str
    lines: list[str]


@dataclass(frozen=True)
class Sheet:
    boxes: list[Box]
    labels: list[Label]
    placement: Placement


class SheetMaker:
    def __init__(self) -> None:
        self._rank = cache(layout.rank)
        self._place = cache(self._placement)
        self._budget = _WORK_PER_PAGE

    def _placement(self, shape: Shape, widths: tuple[int, ...]) -> Placement:
        rows = self._rank(shape)
        self._budget += _WORK_PER_BOX * shape.count
        if (work := layout.work(shape, rows)) > self._budget:
            return tracks.place(shape, rows, widths)
        self._budget -= work
        return layout.place(shape, rows, widths)

    def sheet(self, group: Box) -> Sheet:
        entries, exits = _ports(group)
        boxes = [*entries, *group.children, *exits]
        edges = _edges(boxes)
        top = len(entries) or _tied_ends(boxes, "input")
        bottom = len(exits) or _tied_ends(boxes[top:][::-1], "output")
        shape = Shape(len(boxes), top, bottom, tuple(edges)[:_MOST_EDGES])
        while (lighter := self._without_longest(shape)) != shape:
            shape = lighter
        drawn = {(head, v) for tail, head in shape.edges for v in edges[tail, head]}
        texts = [
            label_of(box, [v for v in _flowing(box) if (index, v) not in drawn])
            for index, box in enumerate(boxes)
        ]
        widths = tuple(map(_width, boxes, texts))
        return Sheet(boxes, texts, self._place(shape, widths))

    def _without_longest(self, shape: Shape) -> Shape:
        rows = self._rank(shape)
        kept, lanes = set(), 0
        for tail, head in sorted(shape.edges, key=lambda e: rows[e[1]] - rows[e[0]]):
            lanes += rows[head] - rows[tail] - 1
            if lanes <= _MOST_LANES:
                kept.add((tail, head))
        edges = tuple(edge for edge in shape.edges if edge in kept)
        return Shape(shape.count, shape.top, shape.bottom, edges)


def _flowing(box: Box) -> list[Value]:
    """What a box reads from other boxes. A group's sizes would only be clutter."""
    folded = box.children and not box.own_values
    return [v for v in box.reads if v.weight is None and (v.is_tensor or not folded)]


def _ports(group: Box) -> tuple[list[Box], list[Box]]:
    if group.own_values:
        return [], []
    entering = _flowing(group)
    leaving = [value for value in group.defines if value.is_tensor]
    entries = [Box("port", v.name, defines={v: 1}) for v in entering[:_MOST_PORTS]]
    exits = [Box("port", v.name, reads=Counter([v])) for v in leaving[:_MOST_PORTS]]
    return entries, exits


def _tied_ends(boxes: list[Box], kind: str) -> int:
    """How many boxes at the start are ends that an arrow from outside must reach."""
    ends = list(takewhile(lambda box: box.kind == kind, boxes))
    return len(ends) if any(box.outer for box in ends) else 0


def _edges(boxes: list[Box]) -> dict[Edge, list[Value]]:
    source = {value: index for index, box in enumerate(boxes) for value in box.defines}
    users = Counter(value for box in boxes for value in box.reads)
    edges: dict[Edge, list[Value]] = {}
    reached: set[Value] = set()
    for head, box in enumerate(boxes):
        for value in box.reads:
            # The first user keeps its arrow, so that the producer does not float.
            shown = users[value] <= _MOST_USERS or value not in reached
            if value in source and (shown or box.kind == "port"):
                edges.setdefault((source[value], head), []).append(value)
                reached.add(value)
    return edges


def label_of(box: Box, undrawn: list[Value]) -> Label:
    lines = [labels.subtitle(box), *labels.tags(box, undrawn)]
    note = (
        "" if box.children or box.note == box.title else labels.shortened(box.note, 32)
    )
    shown = [labels.shortened(line) for line in lines if line]
    return Label(labels.shortened(box.title), note, shown)


def _width(box: Box, label: Label) -> int:
    heading = columns(label.title) * _TITLE_COLUMN
    heading += (columns(label.note) + 2) * _TEXT_COLUMN if label.note else 0
    heading += _TOGGLE if box.children else 0
    widest = max([heading, *(columns(t) * _TEXT_COLUMN for t in label.lines)])
    return -int(-(widest + _PADDING) // _STEP) * _STEP
