"""The same boxes in Graphviz's language, with a cluster for each group."""

from collections.abc import Iterator

from pt2kit.syntax.stack_trace import own_frame, parse_stack_trace
from pt2kit.tools.view import labels
from pt2kit.tools.view.boxes import Box, Value

_BACKEND_FILLS = ("#ffe0b2", "#c8e6c9", "#e1bee7", "#b2ebf2", "#ffcdd2", "#fff59d")
_FILLS = {
    "input": "#e0f2e9",
    "output": "#e0f2e9",
    "operator": "#ffffff",
    "subgraph": "#f3eefc",
}
_GROUP_FILL = "#eef3fb"


def render_dot(root: Box, depth: int | None) -> str:
    """Groups more than `depth` levels down are drawn as single nodes."""
    writer = _Writer(depth)
    lines = [
        f"digraph {_quoted(root.title)} {{",
        '  graph [fontname="monospace" fontsize=11 labeljust=l style="rounded,filled"]',
        '  node [fontname="monospace" fontsize=10 shape=box style="rounded,filled"]',
        '  edge [color="#667085" arrowsize=0.7]',
        *writer.content(root, 0),
        *writer.edges(),
        "}",
    ]
    return "\n".join(lines) + "\n"


class _Writer:
    def __init__(self, depth: int | None) -> None:
        self.depth = depth
        self.nodes: dict[Box, str] = {}
        self.clusters = 0
        self.backends: dict[str, int] = {}

    def content(self, group: Box, level: int) -> Iterator[str]:
        indent = "  " * (level + 1)
        for box in group.children:
            if not box.children or (self.depth is not None and level >= self.depth):
                yield indent + self._node(box)
                continue
            self.clusters += 1
            yield f"{indent}subgraph cluster_{self.clusters} {{"
            label = _quoted(box.title, labels.subtitle(box))
            yield f'{indent}  label={label} fillcolor="{self._fill(box)}"'
            if box.own_values and (box.reads or box.defines):
                # The call itself, which the arrows of the graph around it meet.
                yield f"{indent}  {self._node(box)}"
            yield from self.content(box, level + 1)
            yield f"{indent}}}"

    def _node(self, box: Box) -> str:
        self.nodes[box] = name = f"n{len(self.nodes)}"
        heading = box.title if box.children else f"{box.title} {box.note}".rstrip()
        label = _quoted(heading, labels.subtitle(box), *labels.tags(box, []))
        tooltip = _quoted(box.name, box.facts.get("operator", ""), _source_line(box))
        return f'{name} [label={label} tooltip={tooltip} fillcolor="{self._fill(box)}"]'

    def _fill(self, box: Box) -> str:
        if box.kind != "delegate":
            return _FILLS.get(box.kind, _GROUP_FILL)
        number = self.backends.setdefault(box.backend, len(self.backends))
        return _BACKEND_FILLS[number % len(_BACKEND_FILLS)]

    def edges(self) -> Iterator[str]:
        sources: dict[Value, str] = {
            value: name for box, name in self.nodes.items() for value in box.defines
        }
        for box, head in self.nodes.items():
            tails: dict[str, bool] = {}
            for value in box.reads:
                if tail := sources.get(value):
                    tails[tail] = tails.get(tail, False) or value.is_tensor
            for tail, is_tensor in tails.items():
                yield f"  {tail} -> {head}" + ("" if is_tensor else " [style=dashed]")


def _source_line(box: Box) -> str:
    stack = parse_stack_trace(box.trace)
    return stack[own_frame(stack)].code if stack else ""


def _quoted(*lines: str) -> str:
    """A string that Graphviz shows as it is: it expands backslashes and entities."""
    texts = (labels.shortened(line, 200) for line in lines if line)
    escaped = (
        text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for text in texts
    )
    return '"' + "\\n".join(escaped) + '"'
