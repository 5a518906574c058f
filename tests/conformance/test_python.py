"""Python's `loads` and `dumps` pass the suite, and the suite can fail a driver."""

import sys

import pytest

from tests.conformance.schemas import NAMES
from tests.conformance.suite import is_right


@pytest.mark.parametrize(
    "name",
    [pytest.param(x, marks=() if x == "features" else pytest.mark.slow) for x in NAMES],
)
def test_python_conforms(suites, name):
    reference = suites(name).reference
    inputs = [*suites(name).edges(), *suites(name).inputs(500, seed=0)]
    package, refused = reference.package, 0
    for index, mode, data in inputs:
        cls, is_strict = reference.classes[index], mode == "strict"
        right = reference.answer(index, "strict" if is_strict else "keep", data)
        try:
            value = package.loads(data, cls, unknown="error" if is_strict else "keep")
        except package.DecodeError as error:
            assert (error.path,) == right.paths[:1], data
            refused += 1
        else:
            assert reference.written(value, cls) == right.written, data
    assert 0.2 < refused / len(inputs) < 0.9


def test_a_wrong_verdict_path_or_byte_fails(suites):
    suite = suites("features")
    index = list(suite.schema.by_name).index("Circle")
    good = suite.case(index, "strict", b'{"radius": 1e-5}')
    assert is_right(good, "ok", b'{"radius": 1e-05}')
    assert not is_right(good, "ok", b'{"radius": 0.00001}')
    assert not is_right(good, "error", b"$", ["lone-surrogate", "utf-16"])
    bad = suite.case(index, "strict", b'{"radius": true}')
    assert is_right(bad, "error", b"$.radius")
    assert not is_right(bad, "error", b"$")
    assert not is_right(bad, "ok", bad.data)
    two = suite.case(index, "strict", b'{"radius": true, "newer": 1}')
    second = two.answers[0].paths[1].encode()
    assert is_right(two, "error", second, ["later-fault"])
    assert not is_right(two, "error", second)
    echo = "import sys\nfor line in sys.stdin: print('ok', line.split()[2])"
    assert len(suite.failures([sys.executable, "-c", echo], [good, bad])) == 2
