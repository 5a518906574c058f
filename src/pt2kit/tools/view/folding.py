"""Group a graph's boxes by module, so that no level is too large to read."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from string import digits

from pt2kit.syntax.module_stack import ModuleFrame
from pt2kit.tools.view.boxes import Box, enclose

_DEEPEST_MODULE = 24  # modules below it are not folded
MOST_BOXES = 160  # at one level; more are cut into sections
_FEWEST_REPEATS = 5
_MOST_ENDS = 12  # more inputs or outputs are folded into one box


def fold(boxes: list[Box], parent: str) -> list[Box]:
    """`boxes` are in the graph's order, and so is the result. `parent` is their module."""
    inputs = [box for box in boxes if box.kind == "input"]
    outputs = [box for box in boxes if box.kind == "output"]
    nodes = [box for box in boxes if box.kind not in ("input", "output")]
    return (
        _ends(inputs, "inputs")
        + _by_module(nodes, 0, parent)
        + _ends(outputs, "outputs")
    )


def _ends(boxes: list[Box], title: str) -> list[Box]:
    if len(boxes) <= _MOST_ENDS:
        return boxes
    return [enclose("section", f"{len(boxes):,} {title}", "", _in_sections(boxes))]


def _by_module(boxes: list[Box], depth: int, parent: str) -> list[Box]:
    def module_of(box: Box) -> ModuleFrame | None:
        inside = depth < min(len(box.modules), _DEEPEST_MODULE)
        return box.modules[depth] if inside else None

    level = []
    for members in _gather(boxes, module_of):
        if len(members) == 1:
            level.append(_lone_operator(members[0], depth, parent))
        else:
            level.append(_module(members, depth, parent))
    return _in_sections(_with_repeats(level))


def _lone_operator(box: Box, depth: int, parent: str) -> Box:
    """A module of one operator is that operator, under the module's name."""
    if frames := box.modules[depth:]:
        box.facts["class"] = " › ".join(frame.type for frame in frames)
        module = _relative(frames[-1].path, parent)
        if box.kind == "delegate":
            box.note = f"delegate for {module}"
        elif not box.children:
            box.note = module
    return box


def _module(members: list[Box], depth: int, parent: str) -> Box:
    frame = members[0].modules[depth]
    title, class_name = _relative(frame.path, parent), frame.type.rpartition(".")[2]
    content = _by_module(members, depth + 1, frame.path)
    if len(content) == 1 and content[0].kind == "repeat":  # a list of layers
        box = content[0]
        box.title = title
    else:
        box = enclose("module", title, class_name, content)
    box.name = frame.path
    box.facts = {"module": frame.path, "class": frame.type}
    return box


def _relative(path: str, parent: str) -> str:
    """A path from its parent on. A bare index keeps the name of its list."""
    rest = path.removeprefix(f"{parent}.") if parent else path
    return ".".join(path.split(".")[-2:]) if rest.isdigit() else rest


def _with_repeats(level: list[Box]) -> list[Box]:
    def series_of(box: Box) -> tuple[str, str] | None:
        stem = box.name.rstrip(digits)
        is_numbered = box.kind == "module" and stem != box.name
        return (stem, box.facts["class"]) if is_numbered else None

    result = []
    for members in _gather(level, series_of):
        if len(members) < _FEWEST_REPEATS:
            result += members
            continue
        first, last = members[0], members[-1]
        number = last.name.removeprefix(last.name.rstrip(digits))
        title = f"{first.title} … {number}"
        note = f"{len(members):,} × {first.note}"
        box = enclose("repeat", title, note, _in_sections(members))
        box.facts["class"] = first.facts["class"]
        result.append(box)
    return result


def _in_sections(level: list[Box]) -> list[Box]:
    """Slices of a graph in order never depend on each other both ways."""
    if len(level) <= MOST_BOXES:
        return level
    size = min(MOST_BOXES, max(MOST_BOXES // 4, math.isqrt(len(level))))
    slices = [level[start : start + size] for start in range(0, len(level), size)]
    return _in_sections([_section(members) for members in slices])


def _section(members: list[Box]) -> Box:
    first, last = members[0], members[-1]
    while first.kind == "section":
        first = first.children[0]
    while last.kind == "section":
        last = last.children[-1]
    title = f"{first.name or first.title} … {last.name or last.title}"
    return enclose("section", title, "", members)


@dataclass(eq=False)
class _Group:
    position: int  # every group is placed after those that it reads from
    members: list[Box] = field(default_factory=list)
    is_read: bool = False


def _gather(boxes: list[Box], key: Callable[[Box], Hashable | None]) -> list[list[Box]]:
    """Boxes with equal keys together, in an order that the values flow in.

    A box starts a new group where joining might close a cycle, as when one module is
    called before and after another. A box whose key is None stays alone.
    """
    groups: list[_Group] = []
    latest: dict[Hashable, _Group] = {}
    source: dict[object, _Group] = {}
    for position, box in enumerate(boxes):
        label = key(box)
        group = None if label is None else latest.get(label)
        before = {source[value] for value in box.reads if value in source}
        if group and not group.is_read:
            group.position = position
        if not group or any(other.position > group.position for other in before):
            group = latest[label] = _Group(position)
            groups.append(group)
        for other in before - {group}:
            other.is_read = True
        group.members.append(box)
        source.update(dict.fromkeys(box.defines, group))
    return [group.members for group in sorted(groups, key=lambda g: g.position)]
