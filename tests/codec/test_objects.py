"""The generated classes, as a program uses them."""

import copy
import dataclasses
import enum
import subprocess
import sys

import pytest

import pt2schema as s
from tests.codec.programs import as_released, program_bytes


def test_a_union_holds_one_variant():
    argument = s.Argument.create(as_int=3)
    assert (argument.type, argument.value, argument.as_int) == ("as_int", 3, 3)
    assert argument == s.Argument(as_int=3) != s.Argument(as_float=3.0)
    assert argument != s.SymInt(as_int=3)
    with pytest.raises(AttributeError, match="holds as_int, not as_float"):
        _ = argument.as_float
    argument.as_string = "x"
    assert repr(argument) == "Argument(as_string='x')"


@pytest.mark.parametrize(
    "variants", [{}, {"as_int": 1, "as_bool": True}, {"as_what": 1}]
)
def test_a_union_refuses_any_other_count(variants):
    with pytest.raises(TypeError, match="exactly one of as_expr, as_int"):
        s.SymInt.create(**variants)


def test_unions_match():
    def name(argument):
        match argument:
            case s.Argument(as_int=n):
                return f"int {n}"
            case s.Argument(as_tensor=s.TensorArgument(name=tensor)):
                return tensor

    assert name(s.Argument(as_int=0)) == "int 0"
    assert name(s.Argument(as_tensor=s.TensorArgument(name="x"))) == "x"
    assert name(s.Argument(as_bool=False)) is None


def test_structs_are_slots_dataclasses_and_enums_are_ints():
    device = s.Device(type="cpu")
    assert dataclasses.replace(device, index=1) == s.Device(type="cpu", index=1)
    assert not hasattr(device, "__dict__")
    assert isinstance(s.Layout.Strided, enum.IntEnum)
    assert s.loads(s.dumps(s.Layout._mkldnn), s.Layout) is s.Layout._mkldnn


def test_nan_equals_nan():
    def values():
        return s.Argument(as_floats=[float("nan")]), s.ComplexValue(
            real=float("nan"), imag=0.0
        )

    assert values() == values()
    assert values()[0] != s.Argument(as_floats=[1.0])


def test_a_deep_copy_shares_nothing():
    data = program_bytes("mlp")
    program = s.loads(data, s.ExportedProgram)
    twin = copy.deepcopy(program)
    twin.graph_module.graph.nodes[0].inputs[0].arg.as_tensor.name = "other"
    assert twin != program
    assert as_released(s.dumps(program), data) == data


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"as_int": True}, ".as_int: expected int, found true"),
        ({"as_int": "1}"}, '.as_int: expected int, found str "1}"'),
        ({"as_ints": (1,)}, ".as_ints: expected List[int], found tuple"),
        (
            {"as_layout": s.ScalarType.INT},
            ".as_layout: expected Layout, found ScalarType 4",
        ),
        (
            {"as_tensor": s.TokenArgument(name="x")},
            ".as_tensor: expected TensorArgument, found TokenArgument",
        ),
        (
            {"as_tensors": [s.TensorArgument(name=None)]},
            ".as_tensors[0].name: expected str, found null",
        ),
    ],
)
def test_a_mismatch_built_by_hand_is_named(variant, message):
    named = s.NamedArgument(name="x", arg=s.Argument(**variant))
    for check in (s.validate, s.dumps, s.to_dict):
        with pytest.raises(s.DecodeError) as caught:
            check(named)
        assert str(caught.value) == f"$.arg{message}"


def test_an_object_that_holds_itself_is_refused():
    argument = s.Argument(as_string_to_argument={})
    argument.value["self"] = argument
    with pytest.raises(s.DecodeError, match="nesting"):
        s.validate(argument)


def test_subclasses_of_scalars_are_written_as_their_base():
    class Wrapped(float):
        def __repr__(self):
            return "Wrapped()"

    assert (
        s.dumps(s.Argument(as_floats=[Wrapped(0.5), 2])) == b'{"as_floats": [0.5, 2.0]}'
    )


def test_the_package_needs_only_the_standard_library():
    folder = s.__path__[0].removesuffix("pt2schema")
    code = f"import sys; sys.path.append({folder!r}); import pt2schema as s; print(s.loads('7', s.Layout).name)"
    done = subprocess.run(
        [sys.executable, "-BIS", "-c", code], capture_output=True, text=True
    )
    assert done.stdout == "Strided\n", done.stderr
