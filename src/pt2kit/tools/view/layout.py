"""Rows and columns from Graphviz's `dot`. It sees numbers only, never a name."""

import threading
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pt2kit.errors import Error

Edge = tuple[int, int]

GAP = 18  # points between neighbours
LANE = 2  # the width of an arrow that passes through a row
_POINTS_PER_INCH = 72
_GRAPHVIZ = threading.Lock()  # it keeps its state in globals


@dataclass(frozen=True)
class Shape:
    """A graph of `count` boxes. Its first `top` and last `bottom` get rows of their own."""

    count: int
    top: int
    bottom: int
    edges: tuple[Edge, ...]


@dataclass(frozen=True)
class Placement:
    """Slots: the boxes, then one for each row that an arrow passes through.

    A route is an edge's slots, from its tail to its head.
    """

    rows: list[int]
    centres: list[int]
    widths: list[int]
    routes: list[list[int]]


def rank(shape: Shape) -> list[int]:
    """The row of each box."""
    edges = [f"{tail}->{head}" for tail, head in shape.edges]
    graph = _run_dot(shape, [*map(str, range(shape.count)), *edges], "phase=1")
    return [int(graph.get_node(box).attr["rank"]) for box in range(shape.count)]


def with_lanes(
    shape: Shape, rows: list[int], widths: tuple[int, ...]
) -> tuple[list[int], list[list[int]]]:
    """The width of each slot, and the routes.

    Long edges get their slots here, so that the page can move them as boxes open.
    """
    slots = list(widths)
    routes = []
    for tail, head in shape.edges:
        lanes = range(len(slots), len(slots) + rows[head] - rows[tail] - 1)
        slots += [LANE] * len(lanes)
        routes.append([tail, *lanes, head])
    return slots, routes


def work(shape: Shape, rows: list[int]) -> int:
    """A measure of the time that `place` takes, which grows faster than the graph."""
    return (
        shape.count + sum(rows[head] - rows[tail] for tail, head in shape.edges)
    ) ** 2


def place(shape: Shape, rows: list[int], widths: tuple[int, ...]) -> Placement:
    slots, routes = with_lanes(shape, rows, widths)
    lines = [f"{i}[width={w / _POINTS_PER_INCH:.3f}]" for i, w in enumerate(slots)]
    for route in routes:
        for tail, head in pairwise(route):
            lines.append(f"{tail}->{head}[weight={_weight(tail, head, shape.count)}]")
    graph = _run_dot(shape, lines, f"nodesep={GAP / _POINTS_PER_INCH}")
    points = [graph.get_node(slot).attr["pos"].split(",") for slot in range(len(slots))]
    heights = [round(float(y)) for _, y in points]
    row_at = {y: row for row, y in enumerate(sorted(set(heights), reverse=True))}
    centres = [round(float(x)) for x, _ in points]
    return Placement([row_at[y] for y in heights], centres, slots, routes)


def _weight(tail: int, head: int, boxes: int) -> int:
    """Keep chains of boxes straight, and long arrows: they may bend at their ends."""
    lanes = (tail >= boxes) + (head >= boxes)
    return (4, 1, 16)[lanes]


def _run_dot(shape: Shape, lines: list[str], option: str) -> Any:
    try:
        import pygraphviz
    except ImportError as error:
        raise Error(f"drawing a page needs the package pygraphviz: {error}") from None
    top = " ".join(map(str, range(shape.top)))
    bottom = " ".join(map(str, range(shape.count - shape.bottom, shape.count)))
    text = "\n".join(
        [
            f"digraph {{ {option} splines=none nslimit=20 mclimit=2",
            'node[label="" shape=box fixedsize=true]',
            *lines,
            f"{{rank=source {top}}} {{rank=sink {bottom}}} }}",
        ]
    )
    with _GRAPHVIZ:
        graph = pygraphviz.AGraph(string=text)
        graph.layout("dot")
    return graph
