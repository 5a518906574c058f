import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pt2kit.errors import Error, FormatError
from pt2kit.syntax.expressions import (
    FUNCTIONS,
    Call,
    Integer,
    Rational,
    Symbol,
    evaluate,
    parse_expression,
    rename_symbols,
    symbols,
    to_infix,
    to_srepr,
)

S = "Symbol('s0', positive=True, integer=True)"
U = "Symbol('u1', integer=True)"
SIZES = {"s0": 7, "u1": -3, "zuf0": 2.5}


@pytest.mark.parametrize(
    ("infix", "srepr", "value"),
    [
        ("s0", S, 7),
        ("2*s0", f"Mul(Integer(2), {S})", 14),
        ("s0 - 1", f"Add({S}, Integer(-1))", 6),
        ("s0 - 3*u1", f"Add({S}, Mul(Integer(-1), Integer(3), {U}))", 16),
        ("3*s0/2", f"Mul(Rational(3, 2), {S})", 10.5),
        ("s0/u1", f"Mul({S}, Pow({U}, Integer(-1)))", -7 / 3),
        ("s0**2", f"Pow({S}, Integer(2))", 49),
        ("((s0 + 1)//2)", f"FloorDiv(Add({S}, Integer(1)), Integer(2))", 4),
        ("PythonMod(u1, s0)", f"PythonMod({U}, {S})", 4),
        ("Max(2, s0, u1)", f"Max(Integer(2), {S}, {U})", 7),
        ("u1 >= 0", f"GreaterThan({U}, Integer(0))", False),
        (
            "Eq(s0, 7) & (u1 < s0)",
            f"And(Equality({S}, Integer(7)), StrictLessThan({U}, {S}))",
            True,
        ),
        (
            "Piecewise((1, Ne(s0, 7)), (0, True))",
            f"Piecewise(ExprCondPair(Integer(1), Unequality({S}, Integer(7))), "
            "ExprCondPair(Integer(0), true))",
            0,
        ),
        (
            "0.1*zuf0",
            "Mul(Float('0.10000000000000001', precision=53), Symbol('zuf0'))",
            0.25,
        ),
        ("-int_oo", "-int_oo", -math.inf),
    ],
)
def test_both_spellings_give_one_tree(infix, srepr, value):
    tree = parse_expression(infix)
    assert tree == parse_expression(srepr)
    assert (to_infix(tree), to_srepr(tree)) == (infix, srepr)
    result = evaluate(tree, SIZES)
    assert (result, type(result)) == (value, type(value))


def test_assumptions_survive_renaming():
    tree = parse_expression("Add(Symbol('s3', nonnegative=True), Symbol('u0'), s3)")
    assert symbols(tree) == ("s3", "u0")
    renamed = rename_symbols(tree, {"s3": "s0"})
    assert (
        to_srepr(renamed) == f"Add(Symbol('s0', nonnegative=True), Symbol('u0'), {S})"
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "ends too soon"),
        ("__import__('os').system('id')", "only a function's name"),
        ("exec('1')", "unknown function 'exec'"),
        ("s0.__class__", "'attribute' has no place"),
        ("Max('1', 2)", "'string' has no place"),
        ("Symbol('a b')", "cannot name a symbol"),
        ("Symbol('s0', cls=True)", "unknown assumption"),
        ("FloorDiv(s0)", "cannot take 1 arguments"),
        ("Rational(1, 0)", "wrong arguments"),
        ("Float('inf')", "out of range"),
        ("Max((1, 2))", "takes pairs"),
        ("1 < s0 < 3", "unexpected '<' at column 8"),
        ("s0\n+ 1", r"unexpected '\\n'"),
        pytest.param("9" * 401, "400 digits", id="digits"),
        pytest.param("9*" * 1000 + "9", "400 digits", id="product"),
        pytest.param("(" * 50_000, "limit of 100", id="brackets"),
        pytest.param("-" * 50_000 + "1", "limit of 100", id="signs"),
        pytest.param("1" + "//1" * 50_000, "limit of 100", id="chain"),
        pytest.param("1" + "**1" * 50_000, "limit of 100", id="tower"),
        pytest.param("s" * 1_000_001, "1,000,000 characters", id="length"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(FormatError, match=cause):
        parse_expression(text)


def test_a_long_sum_and_deep_nesting_below_the_limits_work():
    assert evaluate(parse_expression(" + ".join(["s0"] * 5000)), SIZES) == 35000
    deep = parse_expression("Abs(" * 98 + "u1" + ")" * 98)
    assert parse_expression(to_infix(deep)) == deep
    assert evaluate(deep, SIZES) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("s9 + 1", "no value is given for s9"),
        ("s0//0", "by zero"),
        ("9**9**9**9", "4096 bits"),
        ("LShift(1, 10**12)", "4096 bits"),
        ("sqrt(u1)", "not a real number"),
        ("Piecewise((1, False))", "no condition"),
    ],
)
def test_what_has_no_value_is_an_error(text, cause):
    with pytest.raises(Error, match=cause):
        evaluate(parse_expression(text), SIZES)


def test_a_branch_not_taken_is_not_worked_out():
    assert evaluate(parse_expression("Where(s0 > 0, 1, 1//0)"), SIZES) == 1


def calls(children):
    def of(name):
        arity = FUNCTIONS[name].arity or 2
        return st.tuples(*[children] * arity).map(lambda args: Call(name, args))

    names = ["Add", "Mul", "FloorDiv", "Mod", "Max", "Abs", "floor", "Identity"]
    powers = st.tuples(children, st.integers(-2, 2).map(Integer))
    return st.sampled_from(names).flatmap(of) | powers.map(lambda a: Call("Pow", a))


LEAVES = st.integers(-9, 9).map(Integer) | st.sampled_from(
    [Symbol("s0"), Symbol("u1"), Rational(1, 2), Rational(-3, 4)]
)


@settings(max_examples=200)
@given(st.recursive(LEAVES, calls, max_leaves=8))
def test_printing_keeps_the_value(tree):
    assert parse_expression(to_srepr(tree)) == tree
    again = parse_expression(to_infix(tree))
    try:
        expected = evaluate(tree, SIZES)
    except Error:
        return
    assert evaluate(again, SIZES) == expected
