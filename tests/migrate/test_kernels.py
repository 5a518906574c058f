"""Operators that compute something else on the target: rewritten, or named."""

import io
import math
import warnings

import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.ir.sizes import contiguous_strides
from pt2kit.migrate import Feature
from pt2kit.migrate.kernels.differences import CONDITIONS, TABLE, differences
from pt2kit.migrate.releases import TORCH_RELEASES
from tests.command import run
from tests.compare.building import Builder, size
from tests.migrate.support import fixture
from tests.paths import FIXTURES

FAULTS = FIXTURES / "faults"
ATTENTION = "scaled_dot_product_attention"
HALF, BFLOAT, FLOAT = s.ScalarType.HALF, s.ScalarType.BFLOAT16, s.ScalarType.FLOAT
LOWEST = -3.4028234663852886e38


class Program(Builder):
    """Its tensors are contiguous, unless they are given strides."""

    def typed(self, name, dtype=FLOAT, strides=None):
        meta = self.graph.tensor_values[name]
        meta.dtype = dtype
        meta.strides = (
            [*map(size, strides)] if strides else contiguous_strides(meta.sizes)
        )
        return name

    def tensor(self, shape, dtype=FLOAT, strides=None):
        return self.typed(self.input(shape), dtype, strides)

    def op(self, target, shape, gives=FLOAT, /, **named):
        return self.typed(self.call(target, shape=shape, **named), gives)

    def attend(self, query, **named):
        named |= {"query": query, "key": query, "value": query}
        return self.op(f"{ATTENTION}.default", (2, 4, 5, 8), **named)

    def saved_by(self, release, *outputs):
        program = self.program(*outputs)
        program.torch_version = f"{release}.0"
        archive = pt2kit.Archive()
        archive.set_program(program)
        return archive


class Converted:
    def __init__(self, source, release):
        archive = source if isinstance(source, pt2kit.Archive) else pt2kit.open(source)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            notes = archive.save(output := io.BytesIO(), release)
        assert [each.category for each in caught] in ([], [pt2kit.KernelWarning])
        self.warning = str(caught[0].message) if caught else ""
        self.archive = pt2kit.open(output.getvalue())
        self.nodes = list(graph.walk_nodes(self.archive.program()))
        self.calls = [node.target.split(".")[3] for node in self.nodes]
        is_changed = graph.digest(archive) != graph.digest(self.archive)
        assert is_changed == any("changes the program's digest" in n for n in notes)


def test_the_table_covers_each_release():
    header, *rows = TABLE.read_text().splitlines()
    assert header.split() == list(map(str, TORCH_RELEASES))
    assert {row.split("\t")[3] for row in rows if "\t" in row} <= set(CONDITIONS)


@pytest.mark.parametrize(
    ("feature", "operator", "aspect", "condition"),
    [
        (Feature.ZEROS_FOR_MASKED_ROWS, ATTENTION, "values", "masked"),
        (Feature.RMS_NORM_IN_FLOAT32, "rms_norm", "values", "large"),
        (Feature.RMS_NORM_FLOAT32_EPSILON, "rms_norm", "dtype", "mixed"),
    ],
)
def test_rewrites_stand_where_the_change_was_measured(
    feature, operator, aspect, condition
):
    def differs(source, target):
        found = differences(f"aten.{operator}.default", source, target)
        return any((x.aspect, x.condition) == (aspect, condition) for x in found)

    first = TORCH_RELEASES.index(feature.first)
    assert differs(feature.first, TORCH_RELEASES[first - 1])
    assert not any(differs(feature.first, later) for later in TORCH_RELEASES[first:])


def test_masked_attention_is_rewritten_for_releases_that_give_nan():
    down = Converted(FAULTS / "masked_row_2.13.pt2", "2.4")
    assert down.calls == ["logical_not", "all", ATTENTION, "masked_fill"]
    assert "masked" not in down.warning
    assert graph.validate(down.archive) == []
    assert Converted(FAULTS / "masked_row_2.13.pt2", "2.5").calls == [ATTENTION]
    up = Converted(down.archive, "2.13")
    assert "masked" not in up.warning
    assert Converted(up.archive, "2.4").calls == down.calls


def test_going_up_the_nan_of_a_masked_row_is_named():
    built = Program()
    query, mask = built.tensor((2, 4, 5, 8)), built.tensor((5, 5))
    up = Converted(built.saved_by("2.4", built.attend(query, attn_mask=mask)), "2.7")
    assert up.calls == [ATTENTION]
    assert "a query whose keys are all masked" in up.warning


@pytest.mark.parametrize(
    ("value", "written", "is_rewritten"),
    [(LOWEST, None, False), (-math.inf, None, True), (LOWEST, -math.inf, True)],
)
def test_a_finite_mask_needs_no_rewrite(value, written, is_rewritten):
    built = Program()
    query, hide = built.tensor((2, 4, 5, 8)), built.tensor((5, 5), s.ScalarType.BOOL)
    mask = built.op("full.default", (5, 5), size=[5, 5], fill_value=value)
    mask = built.op("mul.Tensor", (5, 5), self=mask, other=hide)
    if written:
        mask = built.op(
            "masked_fill.Scalar", (5, 5), self=mask, mask=hide, value=written
        )
    mask = built.op("unsqueeze.default", (1, 5, 5), self=mask, dim=0)
    down = Converted(built.saved_by("2.13", built.attend(query, attn_mask=mask)), "2.4")
    assert ("isneginf" in down.calls) == is_rewritten


@pytest.mark.parametrize(
    ("source", "target", "dtype", "eps", "calls", "final_eps"),
    [
        ("2.13", "2.4", HALF, 1e-6, 3, 1e-6),
        ("2.13", "2.5", BFLOAT, None, 3, 2**-23),
        ("2.6", "2.5", HALF, None, 3, 2**-10),
        ("2.13", "2.6", HALF, None, 1, 2**-23),
        ("2.4", "2.13", BFLOAT, None, 1, 2**-7),
        ("2.13", "2.6", HALF, 1e-6, 1, 1e-6),
        ("2.13", "2.7", HALF, None, 1, None),
        ("2.13", "2.4", FLOAT, None, 1, None),
    ],
)
def test_rms_norm(source, target, dtype, eps, calls, final_eps):
    built = Program()
    named = {"input": built.tensor((2, 4), dtype), "normalized_shape": [4], "eps": eps}
    result = built.op("rms_norm.default", (2, 4), dtype, **named)
    converted = Converted(built.saved_by(source, result), target)
    assert (len(converted.calls), converted.warning) == (calls, "")
    assert graph.named_arguments(converted.nodes[calls // 2])["eps"] == final_eps


def test_going_up_the_overflow_of_rms_norm_is_named():
    built = Program()
    named = {"input": built.tensor((2, 4), HALF), "normalized_shape": [4], "eps": 1e-6}
    archive = built.saved_by("2.4", built.op("rms_norm.default", (2, 4), HALF, **named))
    assert "values in the hundreds" in Converted(archive, "2.13").warning


def after_attention(then, strides=None):
    built = Program()
    attended = built.attend(built.tensor((2, 4, 5, 8), strides=strides))
    swapped = built.op("transpose.int", (2, 5, 4, 8), self=attended, dim0=1, dim1=2)
    return Converted(built.saved_by("2.4", then(built, swapped)), "2.13")


def merge(built, value):
    return built.op("view.default", (2, 5, 32), self=value, size=[2, 5, 32])


def test_a_view_becomes_a_reshape_only_where_the_layout_may_differ():
    def scaled(built, x):
        return merge(built, built.op("mul.Tensor", (2, 5, 4, 8), self=x, other=2))

    def copied(built, x):
        return merge(built, built.op("contiguous.default", (2, 5, 4, 8), self=x))

    def split(built, x):
        return built.op("view.default", (2, 5, 4, 2, 4), self=x, size=[2, 5, 4, 2, 4])

    assert Converted(FAULTS / "sdpa_view_2.4.pt2", "2.7").calls[-1] == "reshape"
    assert Converted(FAULTS / "sdpa_view_2.4.pt2", "2.3").calls[-1] == "view"
    assert after_attention(scaled).calls[-1] == "reshape"
    assert after_attention(copied).calls[-1] == "view"
    assert after_attention(split).calls[-1] == "view"
    assert after_attention(merge, strides=(160, 8, 32, 1)).calls[-1] == "view"


def test_what_no_reshape_can_stand_for_is_named():
    def written(built, x):
        built.op("relu_.default", (2, 5, 32), self=merge(built, x))
        return x

    def strided(built, x):
        return built.op("as_strided.default", (4,), self=x, size=[4], stride=[8])

    for then, operator in (written, "view"), (strided, "as_strided"):
        converted = after_attention(then)
        assert "reshape" not in converted.calls
        assert f"aten.{operator}.default: other values or an error" in converted.warning


def test_a_layout_is_followed_through_a_subgraph():
    def branches(built, x):
        inner = Program()
        branch = inner.subgraph(merge(inner, inner.tensor((2, 5, 4, 8))))
        target = "torch.ops.higher_order.cond"
        return built.call(target, True, branch, branch, [x], shape=(2, 5, 32))

    assert after_attention(branches).calls[-2:] == ["reshape", "reshape"]


def calling(operator, dtype, index=None, **named):
    built = Program()
    named["self"] = built.tensor((4,), dtype)
    if index:
        named["index"] = built.tensor((4,), index)
    return built.saved_by("2.13", built.op(operator, (4,), dtype, **named))


@pytest.mark.parametrize(
    ("archive", "line"),
    [
        (
            calling("softshrink.default", FLOAT),
            "aten.softshrink.default: other values in float32, given NaN",
        ),
        (
            calling("elu_.default", s.ScalarType.DOUBLE),
            "aten.elu_.default: other values in float64, given values whose squares",
        ),
        (
            calling("gather.default", FLOAT, s.ScalarType.INT, dim=0),
            "aten.gather.default: an error in float32, given ordinary inputs",
        ),
        (calling("gather.default", FLOAT, s.ScalarType.LONG, dim=0), None),
        (calling("trace.default", HALF), "aten.trace.default: an error in float16"),
        (calling("trace.default", FLOAT), None),
    ],
)
def test_the_warning_names_what_the_call_can_meet(archive, line):
    warning = Converted(archive, "2.5" if "elu_" in str(line) else "2.4").warning
    assert warning.splitlines()[1].startswith(line) if line else warning == ""


def test_strict_refuses_what_would_be_a_warning(tmp_path):
    source, output = tmp_path / "in.pt2", tmp_path / "out.pt2"
    calling("softshrink.default", FLOAT).save(source, "2.13")
    refused = run("convert", source, output, "--to", "2.4", "--strict", exits=1)
    assert "aten.softshrink.default" in refused.stderr
    assert not output.exists()
    assert run("convert", source, output, "--to", "2.4").stderr.count("warning: ") == 1
    for clean in fixture("2.13", "mlp"), FAULTS / "rms_half_2.13.pt2":
        run("convert", clean, output, "--to", "2.4", "--strict")
    with pytest.raises(pt2kit.ConversionError, match="softshrink"):
        pt2kit.open(source).tobytes("2.4", strict=True)
