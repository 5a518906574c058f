"""A converted program still refuses the inputs that it refused."""

import itertools
import json
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pt2kit
from pt2kit import graph, migrate
from pt2kit.ir.sizes import expression_text
from pt2kit.syntax.guards import evaluate_guard, parse_guard
from tests.command import run
from tests.graph.tampering import Tampered
from tests.migrate.neutral import neutralize
from tests.migrate.support import convert, fixture, refusal, upgraded, written
from tests.paths import FIXTURES

X, Y = "L['x'].size()[0]", "L['y'].size()[0]"


def with_sizes(x, y, ranges, release="torch-2.8"):
    changed = Tampered("derived_dim", release)
    for name, text in ("x", x), ("y", y):
        changed.graph["tensor_values"][name]["sizes"][0]["as_expr"]["expr_str"] = text
    changed.program["range_constraints"] = {
        key: {"min_val": low, "max_val": high} for key, (low, high) in ranges.items()
    }
    return changed


def holds(guards, x, y):
    def read(source):
        return {"x": x, "y": y}[source.path[0]]

    return all(evaluate_guard(parse_guard(guard), read) for guard in guards)


def has_sample_inputs(data):
    return pt2kit.open(data).sample_inputs() is not None


@pytest.mark.parametrize(
    "lines", [(1, 0, 1, 1), (2, 1, 1, 0), (2, 0, 3, 1), (3, 2, 3, 2)]
)
def test_added_guards_admit_exactly_what_the_shapes_did(lines):
    a, b, c, d = lines
    old = with_sizes(f"{a}*s0 + {b}", f"{c}*s0 + {d}", {})
    data, _ = convert(old.archive(), "2.9")
    guards = upgraded(data).guards_code
    pairs = itertools.product(range(3, 40), repeat=2)
    admitted = {pair for pair in pairs if holds(guards, *pair)}
    on_the_line = ((a * n + b, c * n + d) for n in range(40))
    assert admitted == {p for p in on_the_line if min(p) >= 3 and max(p) < 40}
    assert has_sample_inputs(data)
    assert "guards_code" not in written(data, "2.8")


def test_without_argument_names_guards_use_those_that_torch_makes_up():
    guards = written(fixture("2.5", "derived_dim"), "2.13")["guards_code"]
    assert guards == ["L['arg_1'].size()[0] == L['arg_0'].size()[0] + 1"]


def test_no_guard_is_added_where_torch_checks_by_itself():
    assert written(fixture("2.6", "dynamic"), "2.13")["guards_code"] == []
    equal = with_sizes("s0", "s0", {"s0": (2, 9)})
    assert written(equal.archive(), "2.13")["guards_code"] == []


def test_a_program_moved_into_a_new_archive_gets_its_guards():
    new = pt2kit.open(fixture("2.13", "derived_dim"))
    new.set_program(upgraded(fixture("2.7", "derived_dim")))
    assert upgraded(new.tobytes()).guards_code == [f"{Y} == {X} + 1"]


def inexpressible():
    named = Tampered("derived_dim", "torch-2.8")
    call = named.module["module_call_graph"][0]["signature"]
    call["forward_arg_names"][0] = 'x"); import os; ("'
    quoted = Tampered("const_input", "torch-2.8")
    quoted.graph["inputs"][2]["as_string"] = "it's"
    return named, quoted, with_sizes("s0", "s0**2", {})


@pytest.mark.parametrize("old", inexpressible())
def test_a_check_that_no_guard_can_state_costs_the_sample_inputs(old):
    data, notes = convert(old.archive(), "2.13")
    assert not has_sample_inputs(data) and upgraded(data).guards_code == []
    assert any(note.startswith("dropped the sample inputs") for note in notes)


def test_executorch_checks_relations_only_without_sample_inputs():
    for case, kept in ("derived_dim", False), ("dynamic", True):
        data, _ = convert(fixture("2.13", case), "executorch-1.4")
        assert has_sample_inputs(data) is kept


def guarded(guard, low=4, high=None):
    ranges = {"s0": (low, high), "s0 + 1": (low + 1, high and high + 1)}
    changed = with_sizes("s0", "s0 + 1", ranges, "torch-2.13")
    changed.program["guards_code"] = [guard]
    return changed


@pytest.mark.parametrize(
    "guard",
    [
        f"{Y} == (1 + {X})",
        "L['flat_args'][1].size()[0] > L['flat_args'][0].size()[0]",
        f"{X} != 1 and {X} != 9223372036854775807",
        f"({X} // 2) <= {X}",
        f"({X} // 2) >= 2",
        f"(4*{X} + 2) % 2 == 0",
        f"2 % (8*{X}) != 0",
        f"{X}*{Y} != 0",
    ],
)
def test_an_implied_guard_is_dropped(guard):
    _, notes = convert(guarded(guard).archive(), "2.8")
    assert "dropped guard code that the shapes of the inputs imply" in notes


DTYPES = {"BOOL": np.bool_, "LONG": np.int64, "DOUBLE": np.float64}
FUNCTIONS = {
    "sym_ite": lambda condition, chosen, other: chosen if condition else other,
    "scalar_tensor": lambda value, dtype, device: DTYPES[dtype.name](value),
    "_to_copy": lambda value, dtype, device: DTYPES[dtype.name](value),
    "sym_size": lambda length, dim: length,
    **{"sym_max": max, "sym_min": min, "div": np.divide},
}


def passes_assertions(program, x):
    """Work out the nodes on numbers, for inputs of the lengths x and x + 1."""
    values = {"x": x, "y": x + 1}
    for node in program.graph_module.graph.nodes:
        if "_assert_" not in node.target and "_added" not in (
            node.name or result(node)
        ):
            break
        operands = [graph.python_value(item.arg, values) for item in node.inputs]
        name = node.target.removeprefix("torch.ops.").split(".")[1]
        if name.startswith("_assert_"):
            if not operands[0]:
                return False
            continue
        function = FUNCTIONS.get(name) or getattr(operator, name, None)
        with np.errstate(all="ignore"):
            values[result(node)] = (function or getattr(np, name))(*operands)
    return True


def result(node):
    return graph.defined_names(node)[0]


def accepts(guard, x):
    try:
        return holds([guard], x, x + 1)
    except (ArithmeticError, ValueError, pt2kit.Error):
        return False


@pytest.mark.parametrize(
    ("guard", "release"),
    [
        (f"{X} % 2 == 0", "2.3"),
        (f"{X} != 0", "2.4"),  # the older check lets 0 and 1 through
        (f"{X} == 0 or 12 % {X} == 0", "2.4"),
        (f"{X} > 2 and not ({Y} == 7 or {X} // ({X} - 2) == 2)", "2.5"),
        (f"(12 // {X} if {X} else -{Y}) < 3", "2.4"),
        (f"({X} < 3) | (abs(5 - {Y}**2) >> 3 == 5)", "executorch-1.4"),
        (f"math.floor(({X} - 9) / 4) != math.ceil(-0.3 * {Y})", "2.3"),
        (f"{X} ^ 1 == 5 or ~{X} & 6 == 0 or {X} | {Y} == 23", "2.4"),
        (f"torch._sym_sqrt({X} - 3) != 2", "2.7"),  # it raises up to 2
        (f"{X} < 3 or round(math.log2({X} - 2)) == 3 or 1 / ({X} - 20) > 0.3", "2.5"),
        (f"{Y}**-0.5 > 0.3 if {X} % 2.5 else {X} // 1.5 == 6", "2.8"),
        (f"math.trunc(1.5 * torch.sym_float({X})) % 3 == min({X}, 1, {Y})", "2.8"),
    ],
)
def test_any_other_guard_is_asserted(guard, release):
    data, notes = convert(guarded(guard, low=1).archive(), release)
    assert any(note.startswith("asserted in the graph") for note in notes)
    assert all("s77" in finding.message for finding in graph.validate(data))
    verdicts = [accepts(guard, x) for x in range(30)]
    program = upgraded(data)
    assert [passes_assertions(program, x) for x in range(30)] == verdicts
    assert set(verdicts) == {True, False}


@pytest.mark.parametrize(
    "guard",
    [
        f"3**{X} > 9",
        f"round({X} / 3, 1) > 2",
        "L['z'].size()[0] > 0",
        "__import__('os')",
    ],
)
def test_a_guard_that_no_assertion_can_state_is_refused(guard):
    changed = guarded(guard)
    message = refusal(changed.archive(), "2.5")
    assert "which no assertion there can state, first in torch 2.9" in message
    assert "--strip-sample-inputs --to 2.5" in message
    changed.nodes[0]["target"] = "torch.ops.aten.no_such_operator.default"
    assert "--strip-sample-inputs" not in refusal(changed.archive(), "2.5")


def test_the_hint_for_bare_json_names_no_command_that_refuses_it(tmp_path):
    (bare := tmp_path / "model.json").write_text(
        json.dumps(guarded(f"3**{X} > 99").program)
    )
    message = run("convert", bare, tmp_path / "old.json", "--to", "2.5", exits=1).stderr
    assert "delete it from guards_code" in message and "pt2kit edit" not in message


def test_a_guard_with_min_that_always_holds_is_dropped():
    _, notes = convert(FIXTURES / "faults" / "true_guard_2.13.pt2", "2.7")
    assert "dropped guard code that the shapes of the inputs imply" in notes


@pytest.mark.parametrize(("release", "size"), [("2.4", "s1"), ("2.8", "s0 + s2")])
def test_a_sum_of_sizes_gets_its_own_symbol_where_the_check_needs_one(release, size):
    program = upgraded(convert(FIXTURES / "faults" / "sum_dims_2.7.pt2", release)[0])
    [length] = program.graph_module.graph.tensor_values["mask"].sizes
    assert expression_text(length.as_expr.expr_str) == size
    assert size in program.range_constraints


def test_a_size_that_no_old_check_can_solve_is_asserted():
    changed = with_sizes("FloorDiv(s0, 2)", "s0", {"s0": (4, None)}, "torch-2.13")
    changed.program["guards_code"] = [f"{X} == {Y} // 2"]
    program = upgraded(convert(changed.archive(), "2.8")[0])
    assert [x for x in range(9) if passes_assertions(program, x)] == [0, 1]


@pytest.mark.parametrize(("release", "least"), [("2.3", 2), ("2.4", 0)])
def test_a_range_starts_at_two_for_the_loader_that_needs_it(release, least):
    source = with_sizes("s0", "s0", {"s0": (0, 9)}).archive()
    ranges = written(source, release)["range_constraints"]
    assert ranges == {"s0": {"min_val": least, "max_val": 9}}


@pytest.mark.parametrize("traced", ["L['flat_args'][1]", "L['rest'][0]"])
def test_torch_2_9_gets_guards_on_the_names_of_forward(traced):
    changed = guarded(guard := f"{traced}.size()[0] % 2 == 0")
    changed.module["module_call_graph"][0]["signature"]["forward_arg_names"][
        1
    ] = "rest_0"
    source = changed.archive()
    assert written(source, "2.9")["guards_code"] == ["L['rest_0'].size()[0] % 2 == 0"]
    assert written(source, "2.10")["guards_code"] == [guard]
    assert graph.digest(convert(source, "2.9")[0]) == graph.digest(source)


def test_a_guard_that_never_ran_is_dropped_and_named():
    changed = guarded(f"{X} % 2 == 0")
    changed.put("sample_inputs/model.pt", b"")
    _, notes = convert(changed.archive(), "2.8")
    assert any("% 2 == 0" in note and "does not run" in note for note in notes)


TERMS = st.recursive(
    st.sampled_from([X, Y]) | st.integers(-3, 9).map(str),
    lambda terms: st.one_of(
        st.builds("({} {} {})".format, terms, st.sampled_from("+-*"), terms),
        st.builds(
            "({} {} {})".format,
            terms,
            st.sampled_from(["//", "%"]),
            st.sampled_from("23"),
        ),
        st.builds(f"({{}} % ({X} + {{}}))".format, terms, st.integers(1, 5)),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), terms, terms),
    ),
    max_leaves=5,
)
SIGNS = st.sampled_from(["==", "!=", "<", "<=", ">", ">="])
OPEN_RANGE = json.dumps(guarded("").program).encode()


@settings(max_examples=150)
@given(TERMS, SIGNS, TERMS)
def test_a_guard_is_never_dropped_if_some_size_fails_it(left, sign, right):
    program = migrate.read_program(OPEN_RANGE)
    program.guards_code = guards = [f"{left} {sign} {right}"]
    neutralize(program)
    if not program.guards_code:
        assert all(holds(guards, x, x + 1) for x in (*range(4, 40), 10**6))
