"""ExecuTorch's programs, with `exir.save` and `exir.load` as the oracle."""

import functools
import io
import json
import zipfile
from typing import final

import pytest
import torch
from executorch import exir
from executorch.exir.backend.backend_api import to_backend
from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult
from executorch.exir.backend.compile_spec_schema import CompileSpec
from executorch.exir.backend.test.op_partitioner_demo import AddMulPartitionerDemo
from executorch.exir.dialects._ops import bind_pattern_to_op, ops
from executorch.exir.passes import _quant_patterns_and_replacements  # noqa: F401
from torch import nn
from torch.export import Dim

import pt2kit
import pt2kit.torch
from proofs.live.likeness import describe
from proofs.live.round_trip import assert_same, saved
from tests.bridge.programs import export, fixture
from tests.paths import case_id, corpus
from tests.torch_support import assert_runs, executorch_load

pytestmark = pytest.mark.torch

X = torch.arange(4.0).reshape(2, 2) - 1
UNCHECKED = exir.EdgeCompileConfig(_check_ir_validity=False)


def edge(forward, *args, **options):
    return exir.to_edge(export(forward, *args, **options), compile_config=UNCHECKED)


def graph_json(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as members:
        return json.loads(members.read("serialized_exported_program.json"))


@final
class BridgeBackend(BackendDetails):
    @staticmethod
    def preprocess(edge_program, compile_specs):
        return PreprocessResult(processed_bytes=bytes(range(256)))


def dynamic():
    shapes = ({0: Dim("rows", min=2, max=8)},)
    return edge(
        lambda self, x: self.fc(x).reshape(x.shape[0] * 3),
        X,
        fc=nn.Linear(2, 3),
        shapes=shapes,
    )


def branching():
    def forward(self, x):
        return torch.cond(
            x.sum() > 0, lambda t: t @ t + t, lambda t: t.cos(), [x @ x + x]
        )

    return edge(forward, X)


def planned():
    def forward(self, x):
        left, right = torch.split(self.fc(x).view(1, 4), 2, dim=1)
        return torch.split((left * right).topk(1).values, 1)[0], x.to(torch.uint16)

    return edge(forward, X, fc=nn.Linear(2, 2)).to_executorch()


def nested():
    inner = to_backend(
        "BridgeBackend", edge(lambda self, x: x.sin(), X).exported_program(), []
    )
    middle = edge(
        lambda self, x: (self.inner(x) * self.gain, x.cos()),
        X,
        inner=inner,
        gain=nn.Parameter(X * 2),
    )
    outer = to_backend(
        "BridgeBackend", middle.exported_program(), [CompileSpec("key", b"\0\xff")]
    )
    return edge(lambda self, x: torch.sub(*self.outer(x)), X, outer=outer)


@functools.cache
def backend_operator():
    library = torch.library.Library("bridge_backend", "DEF")

    @bind_pattern_to_op(library, "plus_one(Tensor x) -> Tensor")
    def plus_one(x):
        return x + 1

    return library, ops.backend.bridge_backend.plus_one.default


def with_backend_operator():
    manager = edge(lambda self, x: x.neg(), X)
    module = manager.exported_program().graph_module
    [node] = (node for node in module.graph.nodes if node.op == "call_function")
    node.target = backend_operator()[1]
    module.recompile()
    return manager


def xnnpack():
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import (
        XnnpackPartitioner,
    )

    program = export(lambda self, x: self.fc(x).relu(), X, fc=nn.Linear(2, 2))
    return exir.to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])


def delegated():
    return branching().to_backend(AddMulPartitionerDemo())


def result(program):
    weights = [program.state_dict[name] for name in program.graph_signature.parameters]
    with torch.no_grad():
        return program.graph_module(*weights, X)


@pytest.mark.parametrize(
    "build",
    [dynamic, branching, planned, nested, with_backend_operator, xnnpack, delegated],
)
def test_round_trips_with_executorch_both_ways(build):
    program = build().exported_program()
    ours, theirs = saved(program), saved(program, exir.save)
    assert pt2kit.open(ours).release.family == "executorch"
    assert graph_json(ours).keys() == graph_json(theirs).keys()
    assert_same(describe(executorch_load(ours)), describe(executorch_load(theirs)))
    for loaded in pt2kit.torch.load(ours), pt2kit.torch.load(theirs):
        torch.testing.assert_close(result(loaded), result(program))
        assert calls(loaded) == calls(program)
        assert loaded.dialect == "EDGE"


def calls(program):
    return [
        (node.name, node.target, node.meta.get("debug_handle"))
        for node in program.graph.nodes
        if node.op == "call_function" and node.target.__name__ != "getitem"
    ]


@pytest.mark.parametrize("build", [dynamic, branching, delegated, xnnpack])
def test_executorch_goes_on_lowering_what_we_load(build):
    def lowered(program):
        manager = exir.EdgeProgramManager(program, compile_config=UNCHECKED)
        if build is branching:
            manager = manager.to_backend(AddMulPartitionerDemo())
        return manager.to_executorch().buffer

    program = build().exported_program()
    loaded = pt2kit.torch.load(saved(program, exir.save))
    assert lowered(loaded) == lowered(program)


def test_a_guard_that_the_format_cannot_hold_is_a_warning():
    program = dynamic().exported_program()
    program._guards_code = ["L['x'].size()[0] != 5"]
    with pytest.warns(pt2kit.FormatWarning, match="!= 5"):
        archive = saved(program)
    assert calls(pt2kit.torch.load(archive)) == calls(program)


def test_a_planned_program_that_mutates_a_buffer():
    manager = edge(
        lambda self, x: self.buf_sum.add_(x).neg(), X, buf_sum=torch.ones(2, 2)
    )
    program = manager.to_executorch().exported_program()
    for archive in saved(program), saved(program, exir.save):
        loaded = pt2kit.torch.load(archive)
        assert calls(loaded) == calls(program)
        total = loaded.state_dict["buf_sum"]
        assert torch.equal(loaded.graph_module(total, X)[-1], -(X + 1))
        assert torch.equal(total, X + 1)


def test_named_data_keeps_its_types():
    program = xnnpack().exported_program()
    before = program.graph_module.lowered_module_0.named_data_store_output
    after = pt2kit.torch.load(saved(program)).graph_module.lowered_module_0
    assert before.buffers and after.named_data_store_output == before


def test_a_torch_program_can_be_saved_for_executorch():
    archive = saved(pt2kit.torch.load(fixture("mlp")), release="executorch-1.4")
    assert_runs(executorch_load(archive), fixture("mlp"))


def test_operators_missing_inside_delegates_are_named_too():
    archive = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(saved(nested().exported_program()))) as old,
        zipfile.ZipFile(archive, "w") as new,
    ):
        for name in old.namelist():
            new.writestr(
                name,
                old.read(name)
                .replace(b"aten.sin.", b"lib.sin.")
                .replace(b"aten.sub.", b"lib.sub."),
            )
    with pytest.raises(pt2kit.torch.MissingOperatorError, match=r"lib\.sub.*lib\.sin"):
        pt2kit.torch.load(archive)


def delegates(program):
    lowered = [
        getattr(program.graph_module, node.target)
        for node in program.graph.find_nodes(op="get_attr")
    ]
    return [
        {"backend_id": module.backend_id, "bytes": len(module.processed_bytes)}
        for module in lowered
        if hasattr(module, "backend_id")
    ]


@pytest.mark.filterwarnings("ignore:the delegate .* loses its scratch")
@pytest.mark.parametrize("case", corpus("executorch-*/*.pt2"), ids=case_id)
def test_the_corpus_loads_and_saves_again(case):
    facts = json.loads(case.with_suffix(".json").read_text(encoding="utf-8"))
    extra_files = {}
    loaded = pt2kit.torch.load(case, extra_files=extra_files)
    assert (len(calls(loaded)), extra_files) == (facts["ops"], facts["extra_files"])
    release = "executorch-1.4" if case.stem == "aten_dialect" else None
    again = executorch_load(saved(loaded, release=release))
    assert delegates(again) == facts["delegates"]
    if facts["delegates"] and case.parent.name != "executorch-1.4":
        return  # ExecuTorch 1.4 cannot load the original to compare with
    theirs = describe(executorch_load(case))
    if case.stem == "const_input":  # ExecuTorch writes a bool as an int, and we do not
        theirs["inputs"] = [x.replace("=1)", "=True)") for x in theirs["inputs"]]
    assert_same(describe(again), theirs)
