"""Polynomials with integer coefficients, as sorted tuples so that equal ones are equal."""

from collections import Counter
from collections.abc import Iterable

Monomial = tuple[str, ...]  # its variables, sorted; the constant term has none
Polynomial = tuple[tuple[Monomial, int], ...]


def collected(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
    sums: dict[Monomial, int] = {}
    for monomial, factor in terms:
        sums[monomial] = sums.get(monomial, 0) + factor
    return tuple(sorted(term for term in sums.items() if term[1]))


def constant(number: int) -> Polynomial:
    return (((), number),) if number else ()


def variable(name: str) -> Polynomial:
    return (((name,), 1),)


def minus(left: Polynomial, right: Polynomial, offset: int = 0) -> Polynomial:
    """`left - right + offset`."""
    return collected([*left, *((m, -k) for m, k in right), ((), offset)])


def times(left: Polynomial, right: Polynomial) -> Polynomial:
    return collected((tuple(sorted(m + n)), j * k) for m, j in left for n, k in right)


def whole_part(dividend: Polynomial, divisor: Polynomial) -> Polynomial:
    """How often the divisor's leading term goes into each term of the dividend."""
    leading, factor = max(divisor, key=lambda term: (len(term[0]), term))
    return collected(
        (tuple((Counter(m) - Counter(leading)).elements()), k // factor)
        for m, k in dividend
        if Counter(m) >= Counter(leading)
    )
