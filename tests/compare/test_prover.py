"""What the prover proves always holds, and it proves what real models need."""

import itertools
import random

import pytest

import pt2kit
from pt2kit import graph
from pt2kit.ir.guards import prover
from pt2kit.ir.guards.prover import unproved_guards
from pt2kit.syntax.guards import evaluate_guard, parse_guard
from tests.compare.building import Builder

SIZES = {name: f"L['{name}'].size()[0]" for name in "xyz"}
OPEN = {"s0": (4, None), "s1": (4, None), "s2": (2, None)}


def guarded(*guards, ranges=OPEN, sizes=("s0", "s1", "s2")):
    builder = Builder()
    builder.ranges = ranges
    inputs = [builder.input([size]) for size in sizes]
    return builder.program(*inputs, guards=[g.format(**SIZES) for g in guards])


@pytest.mark.parametrize(
    "guard",
    [
        "min(8 + 8*{z}, 16 + 16*{z}) == (8 + 8*{z})",
        "min(8*{z} + 8*{x}, 16*{z} + 16*{x}) == (8*{z} + 8*{x})",
        "max(1, {x}*{y}) == {x}*{y}",
        "max({x}, {y}) + min({x}, {y}) == {x} + {y}",
        "min({x}, 512) <= max({y}, {x})",
        "(1 + (((-1) + {x}) // 2)) != 1",
        "((1 + (((-1) + {x}) // 2))*(1 + (((-1) + {y}) // 2))) != 1",
        "{x} // 2 + ({x} + 1) // 2 == {x}",
        "{x} // 2 // 3 == {x} // 6",
        "{x} % 4 % 2 == {x} % 2",
        "{x} % 2 == 0 or {x} % 2 == 1",
        "({x} + 7) // 8 * 8 >= {x}",
        "({x}*{y}*8) % (2*{y}) == 0",
        "({x}*{y} + {x}) // ({y} + 1) == {x}",
        "{x} % {y} < {y}",
        "{x} // {y} <= {x}",
        "{x} % (2*{x} + 1) == {x}",
        "{x}*{y} > {x}",
        "{x}*{y}*{z} >= {z}",
        "{x}*({y} // 2) <= {x}*{y}",
        "{x}**2 >= 16",
        "abs({x} - {y}) < {x} + {y}",
        "not ({x} < {y} and {y} < {x})",
        "({x} if {x} > {y} else {y}) == max({x}, {y})",
        "L['x'].size()[-1] > 3 and L['x'].stride()[0] >= 0",
    ],
)
def test_proved(guard):
    assert unproved_guards(guarded(guard)) == []


@pytest.mark.parametrize(
    "guard",
    [
        "{x}*{y} != 1024",
        "{x} <= {y} + {z}",
        "{z} != 1",  # the check by shapes lets 0 and 1 through
        "{x} // {z} >= 0",  # so this may raise
        "({x}*{z}) % {z} == 0",
        "(1 + (((-1) + {x}) // 4)) != 1",
        "{x} / 1 == {x}",  # a float has 53 bits
        "max({x}) == {x}",
        "L['x'].stride()[0] == 1",
        "L['symbol'][0] >= 0",
        "L['gone'].size()[0] > 0 or {x} > 0",
    ],
)
def test_not_proved(guard):
    assert len(unproved_guards(guarded("{x} > 0", guard))) == 1


def test_few_values_are_tried_one_by_one():
    guard = "math.floor({x} / 2) == {x} // 2"
    assert unproved_guards(guarded(guard, ranges={"s0": (2, 99)})) == []


def test_a_size_of_one_symbol_is_checked_by_shape():
    assert not unproved_guards(guarded("2*{y} <= {x}", sizes=["s0", "s0//2"]))


@pytest.mark.parametrize("tie", ["{x} + {y} == {z}", "{z} - {x} == {y}"])
def test_a_size_of_several_symbols_holds_only_if_a_guard_says_so(tie):
    sizes, follows = ["s0", "s1", "s0 + s1"], "{z} > {x}"
    assert unproved_guards(guarded(follows, sizes=sizes))
    for guards in itertools.permutations([tie, follows]):
        unproved = unproved_guards(guarded(*guards, sizes=sizes))
        assert unproved == [tie.format(**SIZES)]


def random_term(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(["{x}", "{y}", "{x}", f"({rng.randint(-3, 6)})"])
    forms = ["(A + B)", "(A - B)", "(A * B)", "(A // B)", "(A % B)", "(A // 3)"]
    forms += ["(A % 2)", "min(A, B)", "max(A, B)", "abs(A)", "(A if A < B else 1)"]
    a, b = random_term(rng, depth - 1), random_term(rng, depth - 1)
    return rng.choice(forms).replace("A", a).replace("B", b)


def random_guard(rng):
    sign = rng.choice(["==", "!=", "<", "<=", ">", ">="])
    guard = f"{random_term(rng, rng.randint(1, 3))} {sign} {random_term(rng, 1)}"
    return f"not ({guard} and {random_guard(rng)})" if rng.random() < 0.2 else guard


def always_holds(code, xs, ys):
    guard = parse_guard(code)
    try:
        return all(
            evaluate_guard(guard, lambda read, at={"x": x, "y": y}: at[read.path[0]])
            for x in xs
            for y in ys
        )
    except pt2kit.Error:
        return False


def test_the_solver_against_brute_force(monkeypatch, count=150):
    monkeypatch.setattr(prover, "MAX_TRIAL_STEPS", 0)
    rng, true, proved = random.Random(0), 0, 0
    for _ in range(count):
        guard, low = random_guard(rng), rng.choice([0, 3, 5])
        program = guarded(guard, ranges={"s0": (low, 12), "s1": (3, 9)})
        holds = always_holds(program.guards_code[0], range(low, 13), range(3, 10))
        is_proved = not unproved_guards(program)
        assert holds or not is_proved, guard
        renamed = guarded(guard, ranges={"b": (low, 12), "a": (3, 9)}, sizes="ba")
        assert (not unproved_guards(graph.canonicalize(renamed))) == is_proved
        true, proved = true + holds, proved + is_proved
    assert proved > 0.9 * true > count / 10


def test_work_is_bounded(monkeypatch):
    hard = " + ".join(f"max({{x}} % {n}, {{y}} % {n + 1})" for n in range(2, 30))
    guards = [f"({hard})**2 % 4 != {n}" for n in (2, 3)] + [f"({hard}) % 97 != 96"]
    assert len(unproved_guards(guarded(*guards))) == 3
    monkeypatch.setattr(prover, "MAX_PROGRAM_STEPS", 10)
    with pytest.raises(pt2kit.FormatError, match="more than 10 steps to prove"):
        unproved_guards(guarded("{x} % {y} < {y}", "{x} > 0", "{y} > 0"))
