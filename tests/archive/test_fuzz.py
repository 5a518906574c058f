import pytest

from tests.archive.fuzz import TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_mutants_are_read_or_refused(target):
    outcomes = fuzz(target, 120)
    assert outcomes["read"] and outcomes["refused"]
