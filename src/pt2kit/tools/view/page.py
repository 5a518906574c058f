"""The web page: boxes as JSON, with the script and style that draw them."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Hashable
from importlib import resources
from string import Template
from typing import Any, Generic, TypeVar

from pt2kit.display import safe
from pt2kit.ir.dtypes import DTYPES
from pt2kit.ir.formatting import short_dtype
from pt2kit.syntax.stack_trace import own_frame, parse_stack_trace
from pt2kit.tools.view.boxes import Box, OperatorCount, Value
from pt2kit.tools.view.layout import Placement
from pt2kit.tools.view.sheets import Label, SheetMaker, label_of

Key = TypeVar("Key", bound=Hashable)

_IMPORT = re.compile(r'^import [^;]*"\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


class _Numbering(dict[Key, int], Generic[Key]):
    """Gives each key the next number when it is first looked up."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self)
        return self[key]


def render_page(root: Box) -> str:
    script = "\n".join(_modules("main.js", {}).values())
    style = _asset("page.css")
    data = json.dumps(_Encoder().encode(root), separators=(",", ":"))
    return Template(_asset("page.html")).substitute(
        title=html.escape(safe(root.title)),
        policy=f"default-src 'none'; script-src {_digest(script)}; "
        f"style-src {_digest(style)}; base-uri 'none'; form-action 'none'",
        style=style,
        script=script,
        # With no "<" in it, no name can close the element or open a comment.
        data=data.replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """A module after those that it imports, to be joined: one file can import nothing."""
    if name not in found:
        text = _asset(name)
        for imported in _IMPORT.findall(text):
            _modules(imported, found)
        found[name] = _EXPORT.sub("", _IMPORT.sub("", text))
    return found


def _digest(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"


class _Encoder:
    """Writes what `model.js` reads. What repeats is stored once, and named by number."""

    def __init__(self) -> None:
        self.boxes: _Numbering[Box] = _Numbering()
        self.values: _Numbering[Value] = _Numbering()
        self.texts: _Numbering[str] = _Numbering()
        self.traces: _Numbering[str] = _Numbering()
        self.layouts: dict[int, tuple[int, Placement]] = {}

    def encode(self, root: Box) -> dict[str, Any]:
        entries = {self.boxes[root]: self._box(root, label_of(root, []))}
        maker = SheetMaker()
        for group in root.descendants():
            if not group.children:
                continue
            sheet = maker.sheet(group)
            for box, label in zip(sheet.boxes, sheet.labels, strict=True):
                entries[self.boxes[box]] = self._box(box, label)
            entry = entries[self.boxes[group]]
            entry["children"] = [self.boxes[box] for box in sheet.boxes]
            entry["layout"] = self._layout(sheet.placement)
        values = [self._value(value) for value in self.values]
        return {
            "boxes": [entries[number] for number in range(len(entries))],
            "values": values,
            "layouts": [vars(placement) for _, placement in self.layouts.values()],
            "traces": [_trace(trace) for trace in self.traces],
            "texts": [safe(text) for text in self.texts],
            "dtypes": [[name, short_dtype(name)] for name in DTYPES],
        }

    def _layout(self, placement: Placement) -> int:
        numbered = (len(self.layouts), placement)
        return self.layouts.setdefault(id(placement), numbered)[0]

    def _box(self, box: Box, label: Label) -> dict[str, Any]:
        texts, values = self.texts, self.values
        folded = box.children and not box.own_values
        entry = {
            "kind": box.kind,
            "category": box.category,
            "ownValues": box.own_values,
            "operators": box.operators,
            "text": [texts[t] for t in (box.title, box.name, box.backend)],
            "label": [texts[t] for t in (label.title, label.note, *label.lines)],
            "facts": [texts[text] for fact in box.facts.items() for text in fact],
            "reads": [values[v] for v in box.reads if v.weight is None or not folded],
            "defines": [values[value] for value in box.defines],
            "args": [
                [texts[name], texts[text], *(values[value] for value in read)]
                for name, text, read in box.arguments
            ],
            "trace": [self.traces[box.trace]] if box.trace else [],
            "outer": [values[box.outer]] if box.outer else [],
            "tables": [
                [texts[title], texts[backend], *map(self._count, rows)]
                for title, backend, rows in box.tables
            ],
            "unread": [texts[name] for name in box.unread_weights],
        }
        return {key: item for key, item in entry.items() if item}

    def _count(self, row: OperatorCount) -> list[int]:
        return [*(self.texts[text] for text in row[:3]), row.calls]

    def _value(self, value: Value) -> list[int]:
        words = (value.name, value.type, value.layout, value.weight or "")
        elements = min(value.elements, 2**53)
        return [*(self.texts[word] for word in words), value.is_tensor + 0, elements]


def _trace(trace: str) -> dict[str, Any]:
    stack = parse_stack_trace(trace)
    frames = [[safe(part) for part in frame] for frame in stack]
    return {"frames": frames, "own": own_frame(stack)}
