"""The generated C++ gives Python's verdicts, paths and bytes."""

import pytest

from tests.conformance.schemas import NAMES
from tests.cpp.building import COMPILERS, driver

pytestmark = pytest.mark.slow

_RANDOM = [name for name in NAMES if name.startswith("random")]
# The compilers take turns at the random schemas.
_BUILDS = [(name, x) for name in NAMES if name not in _RANDOM for x in COMPILERS]
_BUILDS += [(name, COMPILERS[place % 2]) for place, name in enumerate(_RANDOM)]


@pytest.mark.parametrize(("name", "compiler"), _BUILDS)
def test_conformance(suites, tmp_path, name, compiler):
    suite = suites(name)
    suite.check([driver(suite.schema, tmp_path, compiler)], differences={"utf-16"})
