"""The table of each release's operators."""

import subprocess
import sys

import pytest

import pt2kit
from pt2kit.ir.operator_schemas import (
    REQUIRED,
    Parameter,
    find_schema,
    operator_names,
    schema_history,
    surveyed_releases,
)
from pt2kit.migrate.releases import TORCH_RELEASES
from tests.paths import FIXTURES


def test_every_release_is_surveyed():
    assert surveyed_releases() == tuple(map(str, TORCH_RELEASES))
    with pytest.raises(pt2kit.Error, match=r"known for torch 2\.1 to"):
        find_schema("aten.add.Tensor", "1.13")


def test_arguments_and_defaults():
    add = find_schema("torch.ops.aten.add.Tensor")
    assert add.parameters == (
        Parameter("self", "Tensor", REQUIRED),
        Parameter("other", "Tensor"),
        Parameter("alpha", "Scalar", 1, is_keyword_only=True),
    )
    assert add.results == (Parameter("", "Tensor"),)
    assert "pointwise" in add.tags
    assert find_schema("executorch.exir.dialects.edge.ops.aten.add.Tensor") == add
    assert find_schema("aten.max_pool2d.default").parameter("padding").default == (0, 0)
    assert find_schema("aten.pad.default").parameter("mode").default == "constant"


@pytest.mark.parametrize(
    ("name", "written", "aliased"),
    [
        ("add.Tensor", "", ""),
        ("add_.Tensor", "self", "self"),
        ("split.Tensor", "", "self"),
        ("max.dim_max", "max max_values", "max max_values"),
        ("_foreach_add_.Scalar", "self", ""),
    ],
)
def test_mutation_and_aliasing(name, written, aliased):
    schema = find_schema(f"aten.{name}")
    assert [each.name for each in schema.written] == written.split()
    assert [each.name for each in schema.aliased] == aliased.split()


def test_releases_differ():
    attention = schema_history("aten.scaled_dot_product_attention.default")
    assert attention["2.4"].parameter("enable_gqa") is None
    assert attention["2.5"].parameter("enable_gqa").default is False
    assert find_schema("aten.rms_norm.default", "2.3") is None
    assert find_schema("torch.ops.higher_order.cond", "2.3").is_variadic
    assert find_schema("torch.ops.demo.twice.default") is None


def test_the_table_is_read_only_when_needed():
    code = (
        "import sys, pt2kit; from pt2kit.ir import operator_schemas as o\n"
        "pt2kit.open(sys.argv[1]).tobytes('2.13'); print(o._table.cache_info().misses)"
    )
    path = FIXTURES / "torch-2.13" / "mlp.pt2"
    assert subprocess.check_output([sys.executable, "-c", code, path]).strip() == b"0"


@pytest.mark.torch
def test_each_schema_is_read_as_torch_reads_it():
    import torch

    def facts(parameter):
        default = parameter.default
        default = list(default) if isinstance(default, tuple) else default
        return parameter.name, default, parameter.is_keyword_only, parameter.is_written

    def torch_facts(argument):
        default = argument.default_value if argument.has_default_value() else REQUIRED
        is_written = bool(argument.alias_info and argument.alias_info.is_write)
        return argument.name, default, argument.kwarg_only, is_written

    release, compared = ".".join(torch.__version__.split(".")[:2]), 0
    names = set(operator_names())
    for theirs in torch._C._jit_get_all_schemas():
        name = f"{theirs.name.replace('::', '.')}.{theirs.overload_name or 'default'}"
        if name.startswith("aten.") and name in names:
            ours = find_schema(name, release)
            found = list(map(facts, ours.parameters))
            if "script" not in ours.tags:  # several of those may share a name
                assert found == list(map(torch_facts, theirs.arguments)), name
                assert len(ours.results) == len(theirs.returns), name
                compared += 1
    assert compared > 2900
