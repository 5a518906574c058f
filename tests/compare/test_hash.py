import dataclasses
import hashlib
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.archive import Delegate, Opaque, Storage, Tensor
from pt2kit.ir.additions import ADDITIONS
from tests.command import run
from tests.compare.building import Builder, archive_of, random_archive, size, tensor
from tests.paths import FIXTURES

NEWEST = FIXTURES / "torch-2.13"
MLP = NEWEST / "mlp.pt2"
PINNED = [
    (method, *line.split())
    for method, file in [(1, "digests.txt"), (2, "digests-2.txt")]
    for line in Path(__file__).with_name(file).read_text().splitlines()
    if not line.startswith("#")
]


def of_graph(program, method=1):
    return graph.digest(program, graph_only=True, method=method)


def with_argument(value, target="sum.default", name="value"):
    builder = Builder()
    return builder.program(builder.call(target, self=builder.input(), **{name: value}))


def with_size(text, ranges=None, guards=()):
    builder = Builder()
    builder.ranges = ranges or {"s0": (2, 64), "s1": (2, None)}
    x = builder.input(["s0", "s1"])
    builder.input(["2*s0"])
    return builder.program(
        builder.call("f.default", self=x, shape=[text]), guards=guards
    )


@pytest.mark.parametrize(
    ("method", "full", "graph_only", "name"),
    PINNED,
    ids=[f"{p[0]}-{p[3]}" for p in PINNED],
)
def test_released_digests_never_change(method, full, graph_only, name):
    is_made = name.startswith("random/")
    source = random_archive(int(name[7:])) if is_made else FIXTURES / f"{name}.pt2"
    assert graph.digest(source, method=method).startswith(full)
    assert of_graph(source, method).startswith(graph_only)


def test_every_kind_of_argument_has_its_released_text():
    x = s.TensorArgument(name="v0")
    nothing = s.OptionalTensorArgument(as_none=True)
    cases = {
        "as_none": (True, "null"),
        "as_tensor": (x, "%0"),
        "as_tensors": ([x, x], "[%0, %0]"),
        "as_nested_tensors": ([[x], []], "[[%0], []]"),
        "as_optional_tensor": (nothing, "null"),
        "as_optional_tensors": (
            [nothing, s.OptionalTensorArgument(as_tensor=x)],
            "[null, %0]",
        ),
        "as_int": (-3, "-3"),
        "as_ints": ([1, 2], "[1, 2]"),
        "as_int_lists": ([[1], [2]], "[[1], [2]]"),
        "as_float": (-0.0, "-0.0"),
        "as_floats": ([1, float("nan"), -float("inf")], "[1.0, nan, -inf]"),
        "as_float_lists": ([[1e-45]], "[[1e-45]]"),
        "as_complex": (s.ComplexValue(real=1.0, imag=2.0), "complex(1.0, 2.0)"),
        "as_bool": (True, "true"),
        "as_bools": ([False], "[false]"),
        "as_string": ("é\n\0", '"\\u00e9\\n\\u0000"'),
        "as_strings": (["a"], '["a"]'),
        "as_sym_int": (s.SymIntArgument(as_int=4), "4"),
        "as_sym_ints": ([s.SymIntArgument(as_name="v0")], "[%0]"),
        "as_sym_float": (s.SymFloatArgument(as_float=0.1), "0.1"),
        "as_sym_floats": ([s.SymFloatArgument(as_name="v0")], "[%0]"),
        "as_sym_bool": (s.SymBoolArgument(as_bool=False), "false"),
        "as_sym_bools": ([s.SymBoolArgument(as_name="v0")], "[%0]"),
        "as_scalar_type": (s.ScalarType.BFLOAT16, "bfloat16"),
        "as_memory_format": (s.MemoryFormat.ChannelsLast, "memory_format(2)"),
        "as_layout": (s.Layout.Strided, "layout(7)"),
        "as_device": (s.Device(type="cuda", index=1), "device(cuda:1)"),
        "as_custom_obj": (s.CustomObjArgument(name="v0", class_fqn="C"), "%0"),
        "as_operator": ("torch.ops.aten.mm.default", "operator(aten.mm.default)"),
        "as_string_to_argument": ({"k": tensor("v0")}, '{"k": %0}'),
        "as_graph": (s.GraphArgument(name="g", graph=Builder().subgraph()), "graph"),
    }
    gained = {each.name for each in ADDITIONS if each.owner is s.Argument}
    assert set(cases) | gained == set(s.Argument.__variants__)
    for variant, (value, text) in cases.items():
        program = with_argument(s.Argument(**{variant: value}))
        assert f"(self=%0, value={text}) ->" in graph.digest_listing(
            program, graph_only=True
        )
        assert of_graph(graph.canonicalize(program)) == of_graph(program)


def test_the_digest_is_the_sha256_of_the_listing():
    digest, path = run("hash", MLP).stdout.rstrip("\n").split("  ")
    listing = run("hash", "--listing", MLP).stdout_bytes
    assert (digest, path) == (hashlib.sha256(listing).hexdigest(), str(MLP))
    assert listing.startswith(b"pt2kit hash 1 graph+weights\n")
    facts = json.loads(MLP.with_suffix(".json").read_text())
    assert all(t["sha256"].encode() in listing for t in facts["tensors"].values())


def test_many_files_json_and_failures(tmp_path):
    result = run("hash", MLP, tmp_path / "absent.pt2", MLP, "--json", exits=1)
    entry = {"path": str(MLP), "digest": graph.digest(MLP)}
    report = {"method": 1, "graph_only": False, "files": [entry, entry]}
    assert json.loads(result.stdout) == report and "absent.pt2" in result.stderr
    run("hash", MLP, "--method", "3", exits=2)
    run("hash", MLP, MLP, "--listing", exits=2)
    with pytest.raises(pt2kit.Error, match="no hash method 3"):
        graph.digest(MLP, method=3)


def test_a_bare_program_has_only_a_graph_digest(tmp_path):
    bare = tmp_path / "model.json"
    bare.write_bytes(pt2kit.open(MLP).program_bytes())
    assert "--graph-only" in run("hash", bare, exits=1).stderr
    assert run("hash", "--graph-only", bare).stdout.split()[0] == of_graph(MLP)


def test_containers_extra_files_and_stripping_do_not_count(tmp_path):
    with zipfile.ZipFile(NEWEST / "extra_files.pt2") as source:
        source.extractall(tmp_path / "folder")
    archive = pt2kit.open(MLP)
    archive.set_sample_inputs(None)
    archive.rename_program(None, "encoder")
    assert (
        graph.digest(tmp_path / "folder") == graph.digest(archive) == graph.digest(MLP)
    )
    archive.set_tensors({k: t.without_data() for k, t in archive.tensors().items()})
    stripped = archive.tobytes()
    assert of_graph(stripped) == of_graph(MLP) != graph.digest(stripped)
    assert graph.digest(stripped) != graph.digest(MLP)


@pytest.mark.parametrize("release", ["2.3", "2.5", "2.7", "2.8", "executorch-1.4"])
@pytest.mark.parametrize("name", ["cond", "constants", "derived_dim", "views"])
def test_conversion_does_not_count(name, release):
    archive = pt2kit.open(NEWEST / f"{name}.pt2")
    converted = archive.tobytes(release)
    assert graph.digest(converted) == graph.digest(archive)
    assert graph.diff(archive, converted).changes == ()


def test_several_programs_count_with_their_names():
    def packed(**paths):
        archive = pt2kit.Archive()
        for name, path in paths.items():
            archive.add_program(pt2kit.open(path), new_name=name)
        return archive

    cond = NEWEST / "cond.pt2"
    both = packed(a=MLP, b=cond)
    assert graph.digest(both) == graph.digest(packed(b=cond, a=MLP))
    assert graph.digest(both) != graph.digest(packed(a=cond, b=MLP))
    assert graph.digest(both, name="b") == graph.digest(cond)


def test_a_field_of_a_newer_release_leaves_the_digest_alone(tmp_path):
    newer = tmp_path / "newer.pt2"
    with zipfile.ZipFile(MLP) as old, zipfile.ZipFile(newer, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith("models/model.json"):
                tree = json.loads(data)
                tree["schema_version"]["minor"] = s.SCHEMA_VERSION[1] + 1
                tree["graph_module"]["graph"]["nodes"][0]["colour"] = None
                data = json.dumps(tree)
            new.writestr(name, data)
    with pytest.warns(pt2kit.FormatWarning, match="colour"):
        assert graph.digest(newer) == graph.digest(MLP)


def test_numbers_that_python_calls_equal_differ():
    values = [0, False, 0.0, -0.0, 1, True, 1.0, "1", [1], None]
    assert len({of_graph(with_argument(value)) for value in values}) == len(values)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("s0*s1 + 1", "Add(Integer(1), Mul(Symbol('s1'), Symbol('s0')))", True),
        ("-2*s0", "Mul(Integer(-2), Symbol('s0', integer=True))", True),
        ("s0//2", "CleanDiv(Symbol('s0'), Integer(2))", True),
        ("s0 > s1", "s1 < s0", True),
        ("Identity(s0 + 1) + 1", "s0 + 2", True),
        ("s0 - s1", "s1 - s0", False),
        ("s0//s1", "s1//s0", False),
        ("s0", "s1", False),
        ("s0 > s1", "s0 >= s1", False),
    ],
)
def test_spellings_of_an_expression(one, other, same):
    assert (of_graph(with_size(one)) == of_graph(with_size(other))) == same


@pytest.mark.parametrize(
    ("guard", "counts"),
    [
        ("L['y'].size()[0] == 2*L['x'].size()[0]", False),
        ("L['flat_args'][1].size()[0] % 2 == 0", False),
        ("0 <= L['x'].size()[0] and L['x'].size()[0] <= 64", False),
        ("L['x'].size()[0] <= 63", True),
        ("L['x'].size()[1] != 4001", True),
        ("L['x'].size()[1] % 8 == 0", True),
        ("L['x'].size()[0] == L['x'].size()[1]", True),
        ("L['y'].item() > 0", True),
        ("L['nobody'].size()[0] > 0", True),
        ("__import__('os').getpid()", True),
    ],
)
@pytest.mark.parametrize("method", [1, 2])
@pytest.mark.filterwarnings("error")
def test_a_guard_counts_unless_the_shapes_imply_it(guard, counts, method):
    plain, guarded = with_size("s0"), with_size("s0", guards=[guard])
    assert (of_graph(plain, method) != of_graph(guarded, method)) == counts
    assert len(graph.diff(plain, guarded).section("ranges")) == counts
    assert of_graph(graph.canonicalize(guarded), method) == of_graph(guarded, method)


@pytest.mark.parametrize(
    "guard", ["L['x'].size()[0] >= 2", "L['x'].stride()[0] == 1"], ids=["1", "stride"]
)
def test_method_1_warns_of_a_guard_that_only_method_2_counts(guard):
    plain, guarded = with_size("s0"), with_size("s0", guards=[guard])
    with pytest.warns(UserWarning, match="method 1 leaves out the guard"):
        assert of_graph(guarded) == of_graph(plain)
    assert of_graph(guarded, 2) != of_graph(plain, 2)
    assert [change.new for change in graph.diff(plain, guarded).changes] == [guard]


def test_a_guard_that_sampling_misses():
    files = [FIXTURES / "faults" / f"{x}.pt2" for x in ("guarded_1024", "unguarded")]
    for method, distinct in (1, 1), (2, 2):
        result = run("hash", "--method", method, *files)
        assert len(set(result.stdout.split()[::2])) == distinct
        assert result.stderr.count("guarded_1024.pt2: hash method 1") == 2 - method
    assert "!= 1024" in run("diff", *files, exits=1).stdout


def test_method_2_tells_which_keyword_takes_which_subgraph():
    def program(*keywords):
        branches = [Builder(), Builder()]
        graphs = [
            b.subgraph(b.call(f"{name}.default", self=b.input()))
            for b, name in zip(branches, ("sin", "cos"), strict=True)
        ]
        named, builder = dict(zip(keywords, graphs, strict=True)), Builder()
        return builder.program(builder.call("torch.ops.higher_order.wrap", **named))

    assert of_graph(program("a", "b"), 2) != of_graph(program("b", "a"), 2)
    assert not graph.diff(program("a", "b"), program("b", "a")).same


def test_open_and_unused_ranges_bind_nothing():
    spelled = {"s0": (2, 64), "s1": (2, 2**63 - 2), "u7": (0, 6)}
    assert of_graph(with_size("s0", spelled)) == of_graph(with_size("s0"))


def test_only_a_users_own_assertion_message_counts():
    def digest(message):
        return of_graph(asserting(message))

    def asserting(message):
        builder = Builder()
        x = builder.input()
        builder.call("_assert_async.msg", self=x, assert_msg=message)
        return builder.program(x)

    generated = "Runtime assertion failed for expression u{0} >= 0 on node 'ge_{0}'"
    assert digest(generated.format(0)) == digest(generated.format(1))
    assert digest("too small") != digest("too large")


def around(effect, read_first):
    builder = Builder()
    x = builder.input()
    calls = [("sin.default", {}), effect][:: 1 if read_first else -1]
    made = {target: builder.call(target, self=x, **named) for target, named in calls}
    return builder.program(made["sin.default"])


def test_a_read_counts_on_which_side_of_a_write_it_stands():
    write, draw = ("add_.Tensor", {"other": 1}), ("rand_like.default", {})
    assert of_graph(around(write, True)) != of_graph(around(write, False))
    assert of_graph(around(draw, True)) == of_graph(around(draw, False))
    [change] = graph.diff(around(write, True), around(write, False)).changes
    assert change.details == ("aten.sin.default: moved past a mutation",)


def test_the_order_of_two_draws_counts():
    def draws(swapped):
        builder = Builder()
        made = [builder.call("rand.default", size=[2]) for _ in range(2)]
        return builder.program(*made[:: -1 if swapped else 1])

    assert of_graph(draws(False)) != of_graph(draws(True))
    assert not graph.diff(draws(False), draws(True)).same


def test_writing_to_an_unseen_temporary_is_no_mutation():
    def activation(target, seen):
        builder = Builder()
        hidden = builder.call("mm.default", self=builder.input())
        return builder.program(builder.call(target, self=hidden), *[hidden] * seen)

    for seen in (False, True):
        digests = {
            of_graph(activation(f"{n}.default", seen)) for n in ("relu", "relu_")
        }
        assert len(digests) == 1 + seen


def test_which_weight_is_read_counts_even_without_their_values():
    def product(same):
        builder = Builder()
        first, second = builder.weight("a"), builder.weight("b")
        return builder.program(
            builder.call("mul.Tensor", self=first, other=first if same else second)
        )

    assert of_graph(product(True)) != of_graph(product(False))


def test_strides_count_only_under_as_strided():
    for target, counts in ("as_strided.default", True), ("reshape.default", False):
        plain, spread = with_argument([2], target), with_argument([2], target)
        spread.graph_module.graph.tensor_values["v0"].strides = [size(3)]
        assert (of_graph(plain) != of_graph(spread)) == counts


def test_a_weight_counts_by_its_elements_not_by_how_they_lie():
    builder = Builder()
    program = builder.program(builder.weight("w", np.zeros((2, 3), np.float32)))
    rows = np.arange(6, dtype=np.float32).reshape(2, 3)
    columns = Tensor("float32", (2, 3), Storage(rows.T.copy()), strides=(1, 2))
    digests = [
        graph.digest(archive_of(program, {"w": w})) for w in (rows, columns, rows + 1)
    ]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(("target", "counts"), [("add", False), ("add_", True)])
def test_ties_count_only_where_something_writes(target, counts):
    builder = Builder()
    first, second = builder.weight("a"), builder.weight("b")
    program = builder.program(
        builder.call(f"{target}.Tensor", self=first, other=1), second
    )
    zeros = np.zeros(2, np.float32)
    tied, apart = (
        archive_of(program, {"a": zeros, "b": b}) for b in (zeros, zeros.copy())
    )
    assert (graph.digest(tied) != graph.digest(apart)) == counts
    lines = [str(change) for change in graph.diff(tied, apart).changes]
    assert lines == ["- shared memory: a, b"] * counts


def test_a_pickled_object_counts_by_what_it_says():
    def holding(value, protocol):
        archive = pt2kit.open(MLP)
        archive.set_opaque({"table": Opaque(pickle.dumps(value, protocol), "pickle")})
        return graph.digest(archive)

    cycle = {"scale": 0.5}
    cycle["self"] = cycle
    assert holding(cycle, 2) == holding(cycle, 4) != holding({**cycle, "scale": 1}, 2)


def test_what_a_backend_compiled_counts_as_weights():
    archive = pt2kit.open(FIXTURES / "executorch-1.4" / "delegate_xnnpack.pt2")

    def changed(**fields):
        program = archive.program()
        node = program.graph_module.graph.nodes[0]
        module = dataclasses.replace(Delegate.from_node(node).module, **fields)
        node.inputs[0].arg = s.Argument(as_string=Delegate(module).to_text())
        other = archive.copy()
        other.set_program(program)
        return other

    for fields, is_graph, name in (
        ({"processed_bytes": "AAAA"}, False, "processed bytes"),
        ({"named_data_store": None}, False, "named data"),
        ({"backend_id": "Other"}, True, "backend"),
    ):
        other = changed(**fields)
        assert graph.digest(other) != graph.digest(archive)
        assert (of_graph(other) != of_graph(archive)) == is_graph
        assert name in str(graph.diff(archive, other).changes[0])


def test_progress_reaches_the_total():
    calls = []
    graph.digest(MLP, progress=lambda *pair: calls.append(pair))
    assert calls[-1] == (232, 232) and calls == sorted(calls)


def test_countless_views_of_one_storage_are_refused_before_reading():
    storage, count = Storage(bytes(2**24)), 2**24 - 5000
    views = {f"w{n}": Tensor("uint8", (count,), storage, offset=n) for n in range(5000)}
    with pytest.raises(pt2kit.FormatError, match="past the limit of 64 times"):
        graph.digest(archive_of(with_argument(1), views))
