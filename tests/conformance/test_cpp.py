"""The generated C++ gives Python's verdicts, paths and bytes."""

import pytest

from tests.conformance.schemas import NAMES
from tests.cpp import fuzz
from tests.cpp.building import COMPILERS, DIFFERENCES, SANITIZERS, driver

pytestmark = pytest.mark.slow

_RANDOM = [name for name in NAMES if name.startswith("random")]
# The compilers take turns at the other schemas, and tests/cpp builds torch's with both.
_BUILDS = [("awkward", x) for x in COMPILERS] + [("torch", "clang++")]
_BUILDS += [("features", "clang++")]
_BUILDS += [(name, COMPILERS[place % 2]) for place, name in enumerate(_RANDOM)]


@pytest.mark.parametrize(("name", "compiler"), _BUILDS)
def test_conformance(suites, tmp_path, name, compiler):
    suite = suites(name)
    # One of the two builds scans strings as other processors than x86 do.
    flags = ["-U__SSE2__"] if (name, compiler) == ("awkward", "g++") else []
    suite.check([driver(suite.schema, tmp_path, compiler, *flags)], DIFFERENCES)


def test_a_short_fuzz_under_sanitizers(suites, tmp_path):
    suite = suites("mistakable")
    command = [driver(suite.schema, tmp_path, "g++", *SANITIZERS)]
    suite.check(command, DIFFERENCES)
    assert list(fuzz.failures(suite, command, 5000, seed=1)) == []
