"""Files that try to run code, and files that are merely wrong."""

import json
import os
import pickle
import random
import sys

import pytest
import torch

import pt2kit
import pt2kit.torch
import pt2schema as s
from pt2kit.archive import Opaque
from pt2kit.torch import MissingOperatorError, UnsafeError
from tests.bridge.programs import changed, export, fixture
from tests.torch_support import torch_load

pytestmark = pytest.mark.torch

MARK = "PT2KIT_TEST_CODE_RAN"
CODE = f"__import__('os').environ.update({MARK}='1')"
# The same without quotes or dots, for text that is split or quoted on its way.
BARE_CODE = f"exec(bytes({list(CODE.encode())}))"


@pytest.fixture(autouse=True)
def nothing_ran():
    yield
    assert os.environ.pop(MARK, None) is None


def graph_of(program):
    return program.graph_module.graph


def call_of(program):
    return program.graph_module.module_call_graph[0].signature


def replaced(program, old, new):
    """Replace a text throughout the program."""
    old, new = (json.dumps(text)[1:-1].encode() for text in (old, new))
    assert old in s.dumps(program)
    edited = s.loads(s.dumps(program).replace(old, new), s.ExportedProgram)
    program.graph_module = edited.graph_module


def in_expression(program):
    graph_of(program).tensor_values["x"].sizes[0].as_expr.expr_str = CODE


def in_guard(program):
    program.guards_code = [f"{BARE_CODE} is None"]


def in_input_name(program):
    replaced(program, "p_net_0_weight", f"w={BARE_CODE}):pass\ndef forward(self,w")


def in_argument_name(program):
    call_of(program).forward_arg_names = [f"x={BARE_CODE}"]


def in_escapes_of_a_constant_string(program):
    escaped = "".join(f"\\x{ord(c):02x}" for c in f'"+str({BARE_CODE})+"')
    graph_of(program).inputs[2].as_string = escaped


def in_comment_lines_of_a_weight_name(program):
    spec = program.graph_module.signature.input_specs[0]
    spec.parameter.parameter_name = f"# COUNTER: 1\n{BARE_CODE}\n# COUNTER: 1"


def in_constant_string(program):
    graph_of(program).inputs[2].as_string = f"'+str({BARE_CODE})+'"


@pytest.mark.parametrize(
    ("case", "change"),
    [
        ("dynamic", in_expression),
        ("mlp", in_guard),
        ("const_input", in_constant_string),
        ("const_input", in_escapes_of_a_constant_string),
    ],
)
def test_text_that_torch_runs_is_refused(case, change):
    archive = changed(case, change)
    with pytest.raises(pt2kit.Error):
        pt2kit.torch.load(archive)
    assert MARK not in os.environ
    try:
        program = torch_load(archive)
        program.module()(*program.example_inputs[0])
    except Exception:
        pass
    assert os.environ.pop(MARK) == "1"


def in_weight_name(program):
    spec = program.graph_module.signature.input_specs[0]
    spec.parameter.parameter_name = f'a"+{BARE_CODE}+"'


def in_python_attribute(program):
    program.graph_module.signature.input_specs[0].parameter.parameter_name = (
        "__class__.w"
    )


def in_module_path(program):
    graph_of(program).nodes[0].metadata["nn_module_stack"] = f'k,a"+{BARE_CODE}+",a.B'


def in_module_call(program):
    program.graph_module.module_call_graph[1].fqn = f'a"+{BARE_CODE}+"'


def in_keyword_of_the_call(program):
    call_of(program).in_spec = call_of(program).in_spec.replace(
        "scale", f"':{BARE_CODE},'"
    )


def in_dict_key(program):
    call_of(program).in_spec = call_of(program).in_spec.replace(
        r"\"a\"", rf"\"'+{BARE_CODE}+'\""
    )


def in_subgraph_name(program):
    graph_of(program).nodes[2].inputs[1].arg.as_graph.name = f'a"+{BARE_CODE}+"'


def in_keyword_of_a_node(program):
    item = s.NamedArgument(name=f"a={BARE_CODE},b", arg=s.Argument(as_int=1))
    graph_of(program).nodes[2].inputs.append(item)


def in_value_name(program):
    replaced(program, "sum_1", f"a={BARE_CODE};b")


def value_as_callee(program):
    call = graph_of(program).nodes[2]
    call.inputs[1].arg = call.inputs[0].arg


def value_as_callee_behind_an_operator(program):
    call = graph_of(program).nodes[2]
    call.target = "torch.ops.higher_order.with_effects"
    call.inputs[1].arg = s.Argument(as_operator="torch.ops.higher_order.wrap")
    call.inputs[2].arg = call.inputs[0].arg


def in_default_factory(program):
    context = {
        "default_factory_module": "os",
        "default_factory_name": "abort",
        "dict_context": [],
    }
    tree = {"type": "collections.defaultdict", "context": context, "children_spec": []}
    call_of(program).out_spec = json.dumps([1, tree])


@pytest.mark.parametrize(
    ("case", "change"),
    [
        ("mlp", in_argument_name),
        ("mlp", in_input_name),
        ("mlp", in_weight_name),
        ("mlp", in_comment_lines_of_a_weight_name),
        ("mlp", in_python_attribute),
        ("mlp", in_module_path),
        ("mlp", in_module_call),
        ("mlp", in_default_factory),
        ("kwargs_pytree", in_keyword_of_the_call),
        ("kwargs_pytree", in_dict_key),
        ("cond", in_subgraph_name),
        ("cond", in_keyword_of_a_node),
        ("cond", in_value_name),
        ("cond", value_as_callee),
        ("cond", value_as_callee_behind_an_operator),
    ],
)
def test_names_and_callees_are_checked(case, change):
    with pytest.raises(UnsafeError):
        pt2kit.torch.load(changed(case, change))


def calling(target):
    def change(program):
        graph_of(program).nodes[1].target = target

    return changed("mlp", change)


@pytest.mark.parametrize(
    "target",
    [
        "torch.os.system",
        "torch.load",
        "builtins.eval",
        "_operator.attrgetter",
        "torch.ops.aten.from_file.default",
        "torch.ops.higher_order.inductor_compiled_code",
        "torch.export.custom_ops._call_custom_autograd_function_in_pre_dispatch",
    ],
)
def test_targets_outside_the_allow_list(target):
    with pytest.raises(UnsafeError, match=f"{target}.*allow_operators"):
        pt2kit.torch.load(calling(target))


@pytest.mark.parametrize(
    "target",
    [
        "torch.ops.load_library",
        "torch.ops.aten.relu",
        "torch.ops.aten.relu.default.__call__",
    ],
)
def test_only_an_overload_resolves(target):
    with pytest.raises(MissingOperatorError):
        pt2kit.torch.load(calling(target))


def test_an_operator_can_be_allowed_by_name(tmp_path):
    path = tmp_path / "data"
    path.write_bytes(bytes([1, 2]))

    program = export(
        lambda self, x: x + torch.ones(2, dtype=torch.uint8), torch.ones(2)
    )
    [node] = program.graph.find_nodes(
        op="call_function", target=torch.ops.aten.ones.default
    )
    node.target, node.args = torch.ops.aten.from_file.default, (str(path), False, 2)
    archive = pt2kit.torch.from_torch(program)
    allowed = ["torch.ops.aten.from_file.default"]
    loaded = pt2kit.torch.to_torch(archive, allow_operators=allowed)
    assert loaded.module()(torch.ones(2)).tolist() == [2, 3]


def test_no_module_is_imported_for_the_file():
    def change(program):
        key = {"__enum__": True, "fqn": "this:s", "name": "a"}
        leaf = {"type": None, "context": None, "children_spec": []}
        tree = {
            "type": "builtins.dict",
            "context": json.dumps([key]),
            "children_spec": [leaf],
        }
        call_of(program).out_spec = json.dumps([1, tree])

    with pytest.raises(
        pt2kit.Error, match=r"'this.s' is not an enum that has been imported"
    ):
        pt2kit.torch.load(changed("mlp", change))
    assert "this" not in sys.modules


def test_guard_code_is_printed_anew():
    def change(program):
        program.guards_code = ["((L['x'].size()[0]))==3"]

    assert pt2kit.torch.load(changed("mlp", change))._guards_code == [
        "L['x'].size()[0] == 3"
    ]


class Payload:
    def __reduce__(self):
        return exec, (CODE,)


def test_a_pickle_runs_only_on_request(tmp_path):
    with pt2kit.open(fixture("mlp")) as archive:
        constant, sample = archive.copy(), archive.copy()
    constant.set_opaque({"thing": Opaque(pickle.dumps(Payload(), 2), "pickle")})
    torch.save(((Payload(),), {}), tmp_path / "inputs.pt")
    sample.set_sample_inputs((tmp_path / "inputs.pt").read_bytes())
    for archive in constant, sample:
        with pytest.raises(
            UnsafeError, match=r"pickled.*builtins\.exec.*allow_pickle=True"
        ):
            pt2kit.torch.load(archive.tobytes())
        assert MARK not in os.environ
        pt2kit.torch.load(archive.tobytes(), allow_pickle=True)
        assert os.environ.pop(MARK) == "1"


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9",
        "((9**1000)**1000)**1000",
        "LShift(1, 10**12)",
        "s77**s77**s77**s77**s77",
    ],
)
def test_an_expression_cannot_take_for_ever(text):
    def change(program):
        graph_of(program).tensor_values["linear"].sizes[0] = s.SymInt(
            as_expr=s.SymExpr(expr_str=text)
        )

    with pytest.raises(pt2kit.Error, match=r"limit|more than 4096 bits"):
        pt2kit.torch.load(changed("dynamic", change))


def unknown_argument(program):
    item = s.NamedArgument(name="newer", arg=s.Argument(as_bool=True))
    graph_of(program).nodes[0].inputs.append(item)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (unknown_argument, "node 0, 'linear': .*no argument 'newer'"),
        (lambda p: graph_of(p).nodes[0].inputs.pop(1), "lacks the argument 'weight'"),
        (lambda p: graph_of(p).nodes.reverse(), "'gelu' is used before it is defined"),
        (lambda p: graph_of(p).nodes.append(graph_of(p).nodes[0]), "defined twice"),
        (lambda p: graph_of(p).tensor_values.pop("gelu"), "does not describe.*'gelu'"),
        (lambda p: graph_of(p).outputs.clear(), "fails its verifier"),
        (lambda p: p.verifiers.append("NEW"), "no verifier.*'NEW'"),
    ],
)
def test_a_wrong_program_names_the_place_and_the_cause(change, message):
    with pytest.raises(pt2kit.Error, match=message):
        pt2kit.torch.load(changed("mlp", change))


def leaves(tree):
    for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        if isinstance(item, dict | list):
            yield from leaves(item)
        elif item is not None:
            yield tree, key


@pytest.mark.parametrize("case", ["dynamic", "unbacked", "cond", "kwargs_pytree"])
def test_a_damaged_program_loads_or_is_refused(case):
    rng, refused = random.Random(0), 0
    with pt2kit.open(fixture(case)) as archive:
        sound = archive.program_bytes()
        for _ in range(80):
            tree = json.loads(sound)
            places = list(leaves(tree))
            holder, key = rng.choice(places)
            alike = [h[k] for h, k in places if type(h[k]) is type(holder[key])]
            odd = {int: [-1, 0, 2**62], str: ["", "0", "[]"]}.get(type(holder[key]), [])
            holder[key] = rng.choice(rng.choice([alike, odd or alike]))
            try:
                archive.set_program(s.from_dict(s.ExportedProgram, tree))
                pt2kit.torch.to_torch(archive)
            except (pt2kit.Error, s.DecodeError):
                refused += 1
    assert 10 < refused < 80
