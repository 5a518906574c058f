"""Handlers for operators that are not torch's own types."""

import pytest
import torch
from torch._export.serde.serialize import ExtensionHandler, register_extension

import pt2kit.torch
from proofs.live.round_trip import program_json, saved
from tests.bridge.programs import (
    export,
    reloaded,
    targets,
)

pytestmark = pytest.mark.torch

X = torch.arange(6.0).reshape(2, 3) - 2


class Scale:
    """An operator that is none of torch's types."""

    def __init__(self, factor):
        self.factor = factor
        self.__name__ = f"scale_{factor}"

    def __call__(self, x):
        return x * self.factor


class ScaleHandler:
    def namespace(self):
        return "scales"

    def to_op_name(self, op):
        return str(op.factor)

    def from_op_name(self, name):
        return Scale(int(name)) if name.isdigit() else None

    def op_schema(self, op):
        return torch._C.parse_schema("scale(Tensor x) -> Tensor")


class ScaleVerifier(torch._export.verifier.Verifier):
    dialect = "SCALES"

    def allowed_op_types(self):
        return (*super().allowed_op_types(), Scale)


def test_a_handler_for_a_custom_operator_type():
    program = export(lambda self, x: x.neg(), X)
    next(n for n in program.graph.nodes if n.name == "neg").target = Scale(3)
    program._verifiers = [ScaleVerifier]
    with pytest.raises(
        pt2kit.torch.SerializeError, match=r"'neg'.*register_operator_type"
    ):
        pt2kit.torch.from_torch(program)

    pt2kit.torch.register_operator_type(Scale, ScaleHandler())
    assert targets(program) == {"#scales:3"}
    loaded = reloaded(program)
    assert loaded.verifiers == [ScaleVerifier]
    assert torch.equal(torch.fx.Interpreter(loaded.graph_module).run(X)[0], X * 3)
    with pytest.raises(pt2kit.Error, match="handler already"):
        pt2kit.torch.register_operator_type(Scale, ScaleHandler())


class Shift(Scale):
    def __call__(self, x):
        return x + self.factor


class ShiftHandler(ExtensionHandler):
    namespace = staticmethod(lambda: "shifts")
    to_op_name = staticmethod(lambda op: str(op.factor))
    from_op_name = staticmethod(lambda name: Shift(int(name)))
    op_schema = staticmethod(ScaleHandler().op_schema)


def test_a_handler_registered_with_torch_serves_both():
    register_extension(Shift, ShiftHandler)
    program = export(lambda self, x: x.neg(), X)
    next(n for n in program.graph.nodes if n.name == "neg").target = Shift(3)
    program._verifiers = [ScaleVerifier]
    theirs = saved(program, torch.export.save)
    assert program_json(saved(program)) == program_json(theirs)
    loaded = pt2kit.torch.load(theirs)
    assert torch.equal(torch.fx.Interpreter(loaded.graph_module).run(X)[0], X + 3)
