"""Damaged text is read or refused with an `Error`: no other exception gets out."""

import contextlib
import random
import re

import pytest

from pt2kit.errors import Error, FormatError
from pt2kit.syntax import expressions, guards, module_stack, treespec

ROUNDS = 3000
NOISE = [
    *"()[]{},;:.'\"\\-~%0 \n\0é²٣",
    "**",
    "1e999",
    "null",
    "not ",
    " if ",
    "\ud800",
]


def use_expression(tree):
    assert expressions.parse_expression(expressions.to_srepr(tree)) == tree
    expressions.parse_expression(expressions.to_infix(tree))
    return lambda: expressions.evaluate(tree, {"s0": 5, "u1": -2})


def use_guard(guard):
    assert guards.parse_guard(guards.format_guard(guard)) == guard
    return lambda: guards.evaluate_guard(guard, lambda _: 3)


def use_treespec(spec):
    assert len(list(treespec.leaf_paths(spec))) == spec.num_leaves
    assert treespec.parse_treespec(treespec.dump_treespec(spec)) == spec
    return lambda: treespec.imported_modules(spec)


def use_module_stack(frames):
    written = module_stack.format_module_stack(frames)
    assert module_stack.parse_module_stack(written) == frames
    return lambda: [module_stack.dotted_path(frame.path) for frame in frames]


SEEDS = {
    (expressions.parse_expression, use_expression): [
        "Max(1, (s0//2))*u1**2 - 3*s0/4 + 0.5 - oo",
        "Piecewise((sqrt(s0), ~Eq(s0, 2) & (u1 < 3)), (RoundDecimal(s0, 1), True))",
        "Mul(Rational(1, 2), Symbol('s0', integer=True), Float('1.5', precision=53))",
    ],
    (guards.parse_guard, use_guard): [
        "L['y'].size()[0] == (1 + L['x'][0].a.stride()[1]) or not L['k'] != 'v'",
        "max(2 ** 3, round(1.5, 1)) - math.floor(7 / 2) % 4 if 1 << 2 else -math.inf",
    ],
    (treespec.parse_treespec, use_treespec): [
        treespec.dump_treespec(
            treespec.TreeSpec("builtins.dict", '["a", 1]', (treespec.LEAF,) * 2)
        )
    ],
    (module_stack.parse_module_stack, use_module_stack): [
        "L__self__,,m.Model;L__self__a,b;c,a,b;c,t.Linear",
        "k:(L['self'].n,x.A);j:(getattr(L['self'].n, '0'),t.Linear)",
    ],
}


def damaged(seeds, rng):
    tokens = re.findall(r"\w+|\W", rng.choice(seeds))
    for _ in range(rng.randint(1, 2)):
        start = rng.randrange(len(tokens))
        tokens[start : start + rng.randint(0, 1)] = [
            rng.choice(rng.choice([tokens, NOISE, [""]]))
        ]
    return "".join(tokens)


@pytest.mark.parametrize(("parse", "use"), SEEDS)
def test_only_errors_of_ours_get_out(parse, use):
    rng = random.Random(0)
    accepted = 0
    for _ in range(ROUNDS):
        try:
            parsed = parse(damaged(SEEDS[parse, use], rng))
        except FormatError:
            continue
        accepted += 1
        work_out = use(parsed)
        with contextlib.suppress(Error):
            work_out()
    assert ROUNDS // 50 < accepted < ROUNDS
