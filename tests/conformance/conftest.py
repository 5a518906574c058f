import functools

import pytest

from tests.conformance.suite import Suite


@pytest.fixture(scope="session")
def suites(tmp_path_factory):
    """From a name in `schemas.NAMES` to its suite, which is made once."""
    return functools.cache(lambda name: Suite(name, tmp_path_factory.mktemp(name)))
