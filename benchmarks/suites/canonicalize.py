"""`canonicalize` against torch's, and `pt2kit hash` and `diff` as whole processes.

Both `canonicalize`s go from a decoded program to a new one that shares nothing with it,
each in a process of its own: ours the least of five calls, torch's one call. The
commands are the least of three runs, with the interpreter's start and the reading.
`diff` gets a copy in which every value has another name, and one node is inserted half
way, so that it must align the graphs.
"""

import json
import subprocess
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.harness import LARGEST, Row, milliseconds

SECONDS_FOR_DIFF = 10


def our_seconds(path: str) -> float:
    import pt2kit
    from pt2kit.graph import canonicalize

    program = pt2kit.open(path).program()
    return harness.best_of(lambda: canonicalize(program), 5)


def torch_seconds(path: str) -> float:
    from torch._export.serde import schema, serialize

    with zipfile.ZipFile(path) as archive:
        [member] = (n for n in archive.namelist() if n.endswith("models/model.json"))
        tree = json.loads(archive.read(member))
    decode: Callable[..., Any] = serialize._dict_to_dataclass
    program = decode(schema.ExportedProgram, tree)
    del tree
    return harness.best_of(lambda: serialize.canonicalize(program), 1)


def write_changed_copy(path: str, output: str) -> None:
    import pt2kit
    import pt2schema as s
    from pt2kit import graph

    archive = graph.canonicalize(pt2kit.open(path), keep_metadata=True)
    program = archive.program()
    top = program.graph_module.graph
    middle = len(top.nodes) // 2
    place, read = next(
        (place, item)
        for place, node in enumerate(top.nodes[middle:], middle)
        for item in node.inputs
        if item.arg.type == "as_tensor"
    )
    inserted = s.Node(
        target="torch.ops.aten.neg.default",
        inputs=[s.NamedArgument(name="self", arg=read.arg)],
        outputs=[s.Argument(as_tensor=s.TensorArgument(name="inserted"))],
        metadata={},
    )
    top.tensor_values["inserted"] = top.tensor_values[read.arg.as_tensor.name]
    top.nodes.insert(place, inserted)
    read.arg = inserted.outputs[0]
    archive.set_program(program)
    archive.save(output)


def diff_seconds(old: Path, new: Path) -> float:
    def compare() -> None:
        call = [str(harness.command("pt2kit")), "diff", "--json", str(old), str(new)]
        report = json.loads(subprocess.run(call, capture_output=True).stdout)
        if [change["kind"] for change in report["nodes"]] != ["added"]:
            raise RuntimeError(f"expected one added node, got {report['nodes']}")

    return harness.best_of(compare, 3)


def run() -> Iterable[Row]:
    path = harness.archive_path(LARGEST)
    ours = harness.in_own_process(our_seconds, path)
    theirs = harness.in_own_process(torch_seconds, path)
    yield Row(
        f"`canonicalize` on {LARGEST}, against torch's",
        theirs / ours,
        f"{milliseconds(ours)} against {milliseconds(theirs)}",
        at_least=20,
        headline="Canonicalize | torch's `canonicalize`",
    )
    seconds = harness.process_seconds([harness.command("pt2kit"), "hash", path], 3)
    yield Row(f"`pt2kit hash` on {LARGEST}", seconds, "the whole process", unit=" s")
    for name in ("llama80", LARGEST):
        old, new = harness.archive_path(name), harness.scratch() / "changed.pt2"
        harness.in_own_process(write_changed_copy, old, new)
        yield Row(
            "`pt2kit diff` against a renamed copy with one more node",
            diff_seconds(old, new),
            "the whole process",
            at_most=SECONDS_FOR_DIFF,
            unit=" s",
            case=name,
        )
