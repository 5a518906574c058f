"""Cut, pin and prune the real architectures of ../shared/models, and run the results.

`python -m proofs.passes [NAME...]`. The oracle is torch alone: it runs the original graph
node by node on the recorded inputs, and keeps every value. Each result must have no
finding that the original lacks, load in torch, and give exactly those values.
"""

import contextlib
import importlib
import io
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

import pt2kit
from proofs.releases.models import library_of, unpack_models
from pt2kit import graph
from pt2kit.syntax.module_stack import dotted_path, parse_module_stack

Values = dict[str, Any]

_LAYER = re.compile(r"(.*\.)?((layers?|h)\.\d+|layer\d)")
_OTHER_MODULES = 2


def _copied(value: Any) -> Any:
    """`matmul` picks its kernel by `requires_grad`, so that stays."""
    if not isinstance(value, torch.Tensor):
        return value
    is_parameter = isinstance(value, torch.nn.Parameter)
    return value.detach().clone().requires_grad_(is_parameter and value.requires_grad)


class _Recorder(torch.fx.Interpreter):
    def __init__(self, module: torch.fx.GraphModule) -> None:
        super().__init__(module)
        self.values: Values = {}

    def run_node(self, n: torch.fx.Node) -> Any:
        value = super().run_node(n)
        self.values[n.name] = _copied(value)
        if getattr(getattr(n.target, "_schema", None), "is_mutable", False):
            # A write through a view also changes values that are still to be read.
            for other, held in self.env.items():
                if other.op != "placeholder" and other not in n.all_input_nodes:
                    self.values[other.name] = _copied(held)
        return value


def every_value(program: Any, inputs: list[Any]) -> Values:
    """Each value of the graph as its readers saw it. No weight is changed."""
    stored, given = {**program.constants, **program.state_dict}, iter(inputs)
    specs = program.graph_signature.input_specs
    flat = [_copied(stored[x.target] if x.target else next(given)) for x in specs]
    recorder = _Recorder(program.graph_module)
    with torch.no_grad():
        recorder.run(*flat, enable_io_processing=False)
    return recorder.values


def assert_computes(
    edited: pt2kit.Archive, runs: list[Values], known: set[str]
) -> None:
    """`known` are the codes of the original's findings."""
    data = edited.tobytes(None if edited.release.writable else "latest")
    findings = [x for x in graph.validate(data) if x.code not in known]
    assert not findings, findings
    if edited.release.container == "flat":  # torch 2.13 refuses some old files itself
        data = edited.tobytes("2.13")
    program, ports = torch.export.load(io.BytesIO(data)), edited.program()
    inputs = [x for x in graph.program_inputs(ports) if not x.target]
    outputs = graph.program_outputs(ports)
    returned = [x for x in outputs if x.kind == "user_output"]
    for values in runs:
        flat = [_copied(graph.python_value(x.argument, values)) for x in inputs]
        if all(x.kind == "user_output" or "mutation" in x.kind for x in outputs):
            args, kwargs = pytree.tree_unflatten(flat, program.call_spec.in_spec)
            with torch.no_grad():
                got = pytree.tree_leaves(program.module()(*args, **kwargs))
        else:  # a joint graph runs only as a graph module
            computed, returned = every_value(program, flat), outputs
            got = [graph.python_value(x.argument, computed) for x in outputs]
        wanted = [graph.python_value(x.argument, values) for x in returned]
        assert wanted, "nothing is returned"
        torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)


def _recorded_inputs(path: Path) -> Iterator[list[Any]]:
    for recording in path.with_suffix(".npz"), path.with_suffix(".alt.npz"):
        with contextlib.suppress(FileNotFoundError), np.load(recording) as arrays:
            count = sum(key.startswith("in") for key in arrays)
            yield [torch.from_numpy(arrays[f"in{n}"]) for n in range(count)]


def _modules(archive: pt2kit.Archive) -> list[str]:
    """The last layer, and a few other modules from all over the model."""
    nodes = graph.walk_nodes(archive.program())
    stacks = dict.fromkeys(x.metadata.get("nn_module_stack", "") for x in nodes)
    frames = (frame for stack in stacks for frame in parse_module_stack(stack))
    paths = [
        x
        for x in dict.fromkeys(dotted_path(x.path) for x in frames)
        if x and x[0] != "_"
    ]
    step = len(paths) // (_OTHER_MODULES + 1)
    others = paths[step :: step or 1][:_OTHER_MODULES]
    layers = sorted(filter(_LAYER.fullmatch, paths), key=lambda x: -x.count("."))
    return list(dict.fromkeys(layers[-1:] + others))


def _span(program: Any) -> tuple[list[str], list[str]]:
    """From a tensor a third of the way in, to the last of those computed from it soon after."""
    top = program.graph_module.graph
    values = graph.Values(top)
    tensors = [
        x
        for x in values
        if x in top.tensor_values
        and (node := values.producer(x))
        and len(graph.defined_names(node)) == 1
        and any(map(graph.defined_names, values.users(x)))
    ]
    start = tensors[len(tensors) // 3]
    reached = [start]
    for node in top.nodes:
        if len(reached) < 30 and set(graph.read_names(node)) & set(reached):
            reached += [x for x in graph.defined_names(node) if x in top.tensor_values]
    return [start], reached[-1:]


def check_model(path: Path) -> list[str]:
    """The edits that were checked. The first that fails raises."""
    moe = "transformers.integrations.moe" if path.stem == "mixtral" else None
    if library := library_of(path) or moe:
        importlib.import_module(library)
    archive, known = pt2kit.open(path), {x.code for x in graph.validate(path)}
    is_old = archive.release.container == "flat"
    original = torch.export.load(
        io.BytesIO(archive.tobytes("2.13")) if is_old else path
    )
    runs = [every_value(original, inputs) for inputs in _recorded_inputs(path)]
    program, done = archive.program(), []

    def check(label: str, edited: pt2kit.Archive, runs: list[Values]) -> None:
        try:
            assert_computes(edited, runs, known)
        except Exception as error:
            raise AssertionError(f"{label}: {error}") from error
        done.append(label)

    for module in _modules(archive):
        check(f"cut {module}", graph.cut(archive, module), runs)
    first, last = _span(program)
    check(
        f"cut {first[0]}:{last[0]}",
        graph.cut(archive, inputs=first, outputs=last),
        runs,
    )
    check("prune", graph.prune(archive), runs)
    check("strip assertions, prune", graph.prune(graph.strip_assertions(archive)), runs)
    inputs = [x.name for x in graph.program_inputs(program) if x.name and not x.target]
    tensors = program.graph_module.graph.tensor_values
    sizes = {
        f"{name}:{axis}": runs[-1][name].shape[axis]
        for name in inputs
        for axis, size in enumerate(tensors[name].sizes)
        if size.type == "as_expr" or axis == 0
    }
    dynamic = [x for x in sizes if tensors[x[:-2]].sizes[int(x[-1])].type == "as_expr"]
    if len(dynamic) > 1:
        one = {dynamic[0]: sizes[dynamic[0]]}
        check(f"pin {dynamic[0]}", graph.pin(archive, one), runs[-1:])
    pinned = graph.pin(archive, sizes)
    assert not pinned.program().range_constraints, "a symbol is left"
    check("pin all" if dynamic else "pin a fixed size", pinned, runs[-1:])
    return done


def main() -> int:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    edits, failures = 0, 0
    with tempfile.TemporaryDirectory() as folder:
        models = unpack_models(Path(folder), sys.argv[1:])
        for path in models:
            try:
                done = check_model(path)
                edits += len(done)
            except Exception as error:
                done, failures = [f"FAILED: {error}"[:600]], failures + 1
            print(f"{path.parent.name}/{path.stem}: {'; '.join(done)}", flush=True)
    print(
        f"{edits} edits of {len(models) - failures} models pass; {failures} models fail"
    )
    return 1 if failures or not models else 0


if __name__ == "__main__":
    sys.exit(main())
