import json

import numpy as np
import pytest

import _pt2delegates
import pt2kit
import pt2schema
from pt2kit.archive import Delegate, is_delegate
from tests.archive.support import all_delegates, fixture

NESTED = fixture("executorch-1.4/delegate_nested")


def call_of(program):
    return next(filter(is_delegate, program.graph_module.graph.nodes))


def around(delegate):
    """An archive whose one delegate is `delegate`."""
    archive = pt2kit.open(NESTED)
    program = archive.program()
    call_of(program).inputs[0].arg = pt2schema.Argument.create(
        as_string=delegate.to_text()
    )
    archive.set_program(program)
    return archive


@pytest.mark.parametrize(("release", "scratch"), [("1.4", []), ("1.6", [64, 16])])
def test_nested_delegates_are_typed(release, scratch):
    (outer,) = pt2kit.open(fixture(f"executorch-{release}/delegate_nested")).delegates()
    assert isinstance(outer.module, _pt2delegates.LoweredBackendModule)
    assert (outer.backend_id, outer.processed_bytes) == (
        "OuterBackend",
        bytes(range(256)),
    )
    assert outer.compile_specs == [("binary", b"\x00\xff\xfe"), ("empty", b"")]
    assert [spec.nbytes for spec in outer.scratch_specs] == scratch
    assert outer.named_data is None
    assert outer.original.release == f"executorch-{release}"
    assert outer.original.tensors()["gain"].numpy().shape == (2, 2)
    (inner,) = outer.original.delegates()
    assert inner.compile_specs == [("max_value", b"\x04")]
    (sine,) = inner.original.program().graph_module.graph.nodes
    assert sine.target.endswith("aten.sin.default")
    assert outer.to_text() == outer.node.inputs[0].arg.as_string


def test_named_data_holds_the_weights():
    (delegate,) = pt2kit.open(fixture("executorch-1.4/delegate_xnnpack")).delegates()
    weights = {tensor.tobytes() for tensor in delegate.original.tensors().values()}
    assert set(delegate.named_data.by_key().values()) == weights and len(weights) == 4
    assert delegate.named_data.to_json() == delegate.module.named_data_store


def test_a_changed_original_is_saved():
    (outer,) = pt2kit.open(NESTED).delegates()
    original = outer.original.copy()
    original.set_tensors({"gain": np.full((2, 2), 3, np.float32)})
    (saved,) = pt2kit.open(around(outer.with_original(original)).tobytes()).delegates()
    assert saved.original.tensors()["gain"].numpy().sum() == 12
    assert saved.processed_bytes == outer.processed_bytes


def test_deep_nesting():
    archive = pt2kit.open(NESTED)
    for level in range(5):
        archive = around(Delegate.create(f"level{level}", b"blob", archive))
    found = [d.backend_id for d in all_delegates(pt2kit.open(archive.tobytes()))]
    assert found[:6] == [*(f"level{n}" for n in (4, 3, 2, 1, 0)), "OuterBackend"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"backend_id": 3}, r"\$\.backend_id"),
        ({"processed_bytes": "no base64!"}, "processed_bytes: it is not base64"),
        ({"named_data_store": "[]"}, "named_data_store: expected an object"),
        ({"original_state_dict": "AAAA"}, "expected a torch.save zip"),
        ({"original_module": {}}, "no schema_version"),
    ],
)
def test_a_damaged_delegate_is_named(change, cause):
    call = call_of(pt2kit.open(NESTED).program())
    text = json.dumps(json.loads(call.inputs[0].arg.as_string) | change)
    call.inputs[0].arg = pt2schema.Argument.create(as_string=text)
    with pytest.raises(pt2kit.FormatError, match=f"'lowered_module_0'.*{cause}"):
        delegate = Delegate.from_node(call)
        _ = delegate.processed_bytes, delegate.named_data
        _ = delegate.original.tensors(), delegate.original.program()


def test_a_field_from_a_newer_release_is_listed_and_not_dropped():
    call = call_of(pt2kit.open(NESTED).program())
    text = json.dumps(json.loads(call.inputs[0].arg.as_string) | {"priority": 1})
    call.inputs[0].arg = pt2schema.Argument.create(as_string=text)
    with pytest.warns(pt2kit.FormatWarning, match="priority"):
        delegate = Delegate.from_node(call)
    assert delegate.backend_id == "OuterBackend"
    with pytest.raises(pt2kit.ConversionError, match="priority"):
        delegate.with_original(delegate.original).to_text()
