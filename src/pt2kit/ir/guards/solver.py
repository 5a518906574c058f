"""Showing that no integers satisfy some polynomial inequalities, in bounded work.

Fourier-Motzkin elimination takes each monomial as a variable of its own, and rounds
each bound to an integer. It may miss a contradiction, but never makes one up.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pt2kit.ir.guards.polynomials import (
    Monomial,
    Polynomial,
    collected,
    constant,
    minus,
    times,
    variable,
)

# Hash method 2 depends on what is proved, so these never change.
MAX_STEPS = 100_000
MAX_BITS = 1024


class Unproved(Exception):
    """The proof needs too much work, or something that it does not follow."""


class Formula(NamedTuple):
    """Each fact is at least 0, and of each choice one alternative holds."""

    facts: tuple[Polynomial, ...] = ()
    choices: tuple[tuple["Formula", ...], ...] = ()


def nonnegative(*facts: Polynomial) -> Formula:
    return Formula(facts)


def all_of(*parts: Formula) -> Formula:
    facts = {fact for part in parts for fact in part.facts}
    choices = {choice for part in parts for choice in part.choices}
    return Formula(tuple(sorted(facts)), tuple(sorted(choices)))


def any_of(*parts: Formula) -> Formula:
    return parts[0] if len(parts) == 1 else Formula((), (tuple(sorted(parts)),))


class Solver:
    def __init__(self, bounds: Mapping[str, tuple[int, int]]) -> None:
        self._bounds = bounds
        self.steps = 0

    def refutes(self, formula: Formula) -> bool:
        limits = [
            fact
            for name, (low, high) in self._bounds.items()
            for fact in (
                minus(variable(name), (), -low),
                minus((), variable(name), high),
            )
        ]
        cases = [all_of(formula, nonnegative(*limits))]
        while cases:
            facts, choices = cases.pop()
            self.spend(len(choices))
            if self._contradict(facts):
                continue
            if choices:
                rest = Formula(facts, choices[1:])
                cases += (all_of(rest, alternative) for alternative in choices[0])
                self.spend(len(choices[0]) * (len(facts) + len(choices)))
            elif not self._contradict(self._with_products(facts)):
                return False
        return True

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise Unproved

    def _with_products(self, facts: Iterable[Polynomial]) -> set[Polynomial]:
        """Tie products to their factors: `x >= 2` and `y >= 3` give `(x-2)*(y-3) >= 0`."""
        found = set(facts)
        products = {m for fact in found for m, _ in fact if len(m) > 1}
        degree = max(map(len, products), default=1)
        for length in range(degree, 2, -1):
            self.spend(len(products))
            longest = [m for m in products if len(m) == length]
            products.update(m[:i] + m[i + 1 :] for m in longest for i in range(length))
        names = {name for monomial in products for name in monomial}
        factors = [minus(variable(x), constant(self._bounds[x][0])) for x in names]
        fresh = found
        for _ in range(1, degree):
            self.spend(sum(map(len, fresh)) * len(factors))
            made = {times(fact, factor) for fact in fresh for factor in factors}
            fresh = {p for p in made if all(len(m) < 2 or m in products for m, _ in p)}
            found |= fresh
        return found

    def _contradict(self, facts: Iterable[Polynomial]) -> bool:
        while True:
            rows = self._tightest(facts)
            if rows.pop((), 0) < 0:
                return True
            if not rows:
                return False
            sides: dict[Monomial, tuple[list[tuple[int, Polynomial]], ...]]
            sides = defaultdict(lambda: ([], []))
            facts = [(((), offset), *terms) for terms, offset in rows.items()]
            for fact in facts:
                for monomial, factor in fact[1:]:
                    sides[monomial][factor < 0].append((abs(factor), fact))
            chosen = min(sides, key=lambda m: (_cost(*sides[m]), m))
            lower, upper = sides[chosen]
            self.spend(len(lower) * len(upper))
            facts = [fact for fact in facts if all(m != chosen for m, _ in fact)] + [
                collected([*((m, c * k) for m, c in a), *((m, c * j) for m, c in b)])
                for j, a in lower
                for k, b in upper
            ]

    def _tightest(self, facts: Iterable[Polynomial]) -> dict[Polynomial, int]:
        """For each sum of terms, the least offset that it is at least 0 with."""
        rows: dict[Polynomial, int] = {}
        for fact in facts:
            self.spend(len(fact))
            if any(k.bit_length() > MAX_BITS for _, k in fact):
                continue
            common = math.gcd(*(k for m, k in fact if m)) or 1
            terms = tuple((m, k // common) for m, k in fact if m)
            offset = sum(k for m, k in fact if not m) // common
            rows[terms] = min(offset, rows.get(terms, offset))
        return rows


def _cost(*sides: list[tuple[int, Polynomial]]) -> tuple[bool, int]:
    """Eliminating a variable loses nothing if all its factors on one side are 1."""
    is_exact = any(all(factor == 1 for factor, _ in side) for side in sides)
    return not is_exact, math.prod(map(len, sides)) - sum(map(len, sides))
