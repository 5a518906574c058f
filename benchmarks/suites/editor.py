"""Open the largest program, replace 1,000 nodes, and save: `Editor` against torch.fx.

Each side runs in a process of its own, with its imports done. A node is replaced by a
new call of the same operator on the same arguments: insert, replace all uses, erase.
Ours is the least wall time of three runs, and torch's is one run. The edits alone are
also timed, in CPU time, on this graph and on the far smaller `llama8`.
"""

import time
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from benchmarks import harness
from benchmarks.harness import LARGEST, Row, milliseconds

NODES = 1_000
SMALL_NODES = 400
_T = TypeVar("_T")
_OPERATORS = (
    "aten.mul.Tensor",
    "aten.add.Tensor",
    "aten.mm.",
    "aten.view.",
    "aten.permute.",
)


def _spread(nodes: Sequence[_T], count: int) -> list[_T]:
    if len(nodes) < count:
        raise RuntimeError(f"only {len(nodes)} nodes to replace")
    return [nodes[n * len(nodes) // count] for n in range(count)]


def _replace(editor: Any, nodes: Sequence[Any]) -> None:
    from pt2kit import graph

    for node in nodes:
        args, kwargs = graph.call_arguments(node)
        new = editor.insert(node.target, args, kwargs, result=node, after=node)
        editor.replace_uses(node, new)
        editor.erase(node)


def our_seconds(path: str, output: str) -> float:
    from pt2kit import graph

    def work() -> None:
        editor = graph.Editor(path)
        chosen = [x for x in editor.nodes if any(n in x.target for n in _OPERATORS)]
        _replace(editor, _spread(chosen, NODES))
        editor.to_archive().save(output)

    seconds = harness.best_of(work, 3)
    new = [x for x in graph.Editor(output).nodes if "_added" in (x.name or "")]
    if len(new) != NODES or graph.validate(output):
        raise RuntimeError("the edited program is not sound, or lacks edits")
    return seconds


def seconds_for_one(path: str) -> float:
    from pt2kit import graph

    times = []
    for _ in range(5):
        editor = graph.Editor(path)
        single = [x for x in editor.nodes if len(editor.results(x)) == 1]
        chosen = [x for x in single if "aten.mul.Tensor" in x.target]
        chosen = _spread(chosen, min(len(chosen), SMALL_NODES))
        start = time.process_time()
        _replace(editor, chosen)
        times.append((time.process_time() - start) / len(chosen))
    return min(times)


def torch_seconds(path: str, output: str) -> float:
    import torch

    def work() -> None:
        program = torch.export.load(path)
        fx = program.graph
        chosen = [x for x in fx.nodes if any(n in str(x.target) for n in _OPERATORS)]
        hook = program.graph_signature.get_replace_hook()
        with program.graph_module._set_replace_hook(hook):
            for node in _spread(chosen, NODES):
                with fx.inserting_after(node):
                    new = fx.call_function(node.target, node.args, node.kwargs)
                node.replace_all_uses_with(new, propagate_meta=True)
                fx.erase_node(node)
        torch.export.save(program, output)

    torch.export.load(harness.ROOT / "tests/fixtures/torch-2.13/dynamic.pt2")
    return harness.best_of(work, 1)


def run() -> Iterable[Row]:
    path, output = harness.archive_path(LARGEST), harness.scratch() / "edited.pt2"
    ours = harness.in_own_process(our_seconds, path, output)
    theirs = harness.in_own_process(torch_seconds, path, output)
    yield Row(
        f"Open {LARGEST}, replace {NODES:,} nodes and save, against torch",
        theirs / ours,
        f"{milliseconds(ours)} against {milliseconds(theirs)}",
        at_least=20,
        headline="Open, edit and save | torch and `torch.fx`",
    )
    large, small = (
        harness.in_own_process(seconds_for_one, harness.archive_path(name))
        for name in (LARGEST, "llama8")
    )
    yield Row(
        f"Replace one node: time on {LARGEST} against llama8",
        large / small,
        f"{large * 1e6:.0f} µs against {small * 1e6:.0f} µs",
        at_most=2,
    )
