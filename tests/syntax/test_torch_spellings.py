"""sympy and torch are the oracle for what is written, and what it is worth."""

import collections
import inspect
import re

import pytest
import sympy
import torch.utils._pytree as pytree
from torch.utils._sympy import functions as tf
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.printers import PythonPrinter

from pt2kit.syntax import expressions, guards, treespec

pytestmark = pytest.mark.torch

a = sympy.Symbol("s0", positive=True, integer=True)
b = sympy.Symbol("u1", integer=True)
x = sympy.Symbol("zuf0")
SIZES = {"s0": 7, "u1": 3, "zuf0": 0.625}
TORCH_FUNCTIONS = {
    name: value
    for name, value in vars(tf).items()
    if inspect.isclass(value) and value.__module__ == tf.__name__
    if issubclass(value, sympy.Basic) and name != "MinMaxBase"
}
ARGUMENTS = {
    "Where": (a < b, a, b),
    "RoundDecimal": (x, 2),
    "IsNonOverlappingAndDenseIndicator": (a, b, b, 1),
}


def sample(name, function):
    arity = expressions.FUNCTIONS[name].arity or 2
    default = {1: (a if name == "ToFloat" else x,), 2: (a + 2, b), 3: (a, 2, b)}
    return function(*ARGUMENTS.get(name, default[arity]))


PRINTABLE = [
    2 * a * b - 3 * b + a**2 + 7,
    1 - a,
    (a + 1) * (b - 2),
    3 * tf.FloorDiv(a + 1, 2) - tf.FloorDiv(a, b) ** 2,
    tf.FloorDiv(tf.FloorDiv(a, 2) + 1, 2 * b),
    tf.Mod(a, 4) * 2 - tf.PythonMod(b, a),
    tf.Max(1, a - b) * tf.Min(a, b),
    sympy.And(a < b + 9, sympy.Eq(a, 7)) | sympy.Ne(b, 3),
    ~((a > 3) & (a <= b)),
    sympy.Piecewise((1, sympy.Eq(a, 2)), (0, True)),
    tf.TruncToInt(tf.ToFloat(a) * 0.5),
    tf.CeilToInt(tf.IntTrueDiv(a, b)),
    sympy.Abs(b - a),
]
OTHERS = [
    -a / 2,
    3 * a / (2 * b),
    a / b**2,
    1 / a,
    sympy.sqrt(a),
    sympy.floor(a / 2) + sympy.ceiling(a / 3),
    sympy.ITE(a < b, a > 3, b > 4),
    1e30 * x - 1e-7,
    -2.5 * x,
    int_oo,
    -sympy.oo,
]
SAMPLES = [sample(*item) for item in TORCH_FUNCTIONS.items()] + PRINTABLE + OTHERS


def worth(expr):
    value = expr.subs({s: SIZES[s.name] for s in expr.free_symbols})
    if isinstance(value, sympy.logic.boolalg.BooleanAtom):
        return bool(value)
    return float("inf") if value is int_oo else float(value)


@pytest.mark.parametrize("expr", SAMPLES, ids=str)
def test_expressions_agree_with_sympy(expr):
    tree = expressions.parse_expression(sympy.srepr(expr))
    assert expressions.to_srepr(tree) == sympy.srepr(expr)
    infix = expressions.to_infix(tree)
    # Releases differ in the needless brackets that they put round torch's functions.
    assert re.sub("[()]", "", infix) == re.sub("[()]", "", str(expr))
    assert infix == str(expr) or expr.atoms(sympy.Function)
    for parsed in (tree, *map(expressions.parse_expression, (infix, str(expr)))):
        assert expressions.evaluate(parsed, SIZES) == pytest.approx(worth(expr))


@pytest.mark.parametrize("expr", PRINTABLE, ids=str)
def test_guards_that_torch_prints_are_accepted(expr):
    text = PythonPrinter().doprint(expr)
    text = text.replace("s0", "L['s0'].size()[0]").replace("u1", "L['u1']")
    guard = guards.parse_guard(text)
    assert guards.evaluate_guard(guard, lambda i: SIZES[i.path[0]]) == worth(expr)


def test_tree_specs_agree_with_torch():
    tree = ([1, (2,)], {"k": collections.OrderedDict(z=3), 4: None})
    tree += (collections.defaultdict(list, q=5), collections.deque([6]))
    text = pytree.treespec_dumps(pytree.tree_structure(tree))
    spec = treespec.parse_treespec(text)
    assert treespec.dump_treespec(spec) == text
    assert [treespec.format_path(path) for path in treespec.leaf_paths(spec)] == [
        pytree.keystr(path) for path, _ in pytree.tree_leaves_with_path(tree)
    ]
