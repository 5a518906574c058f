import pytest

from pt2schema import _tables
from pt2schema._base import ABSENT
from pt2schema._engine import load_engine


@pytest.fixture
def extension():
    """test_choice.py fails if it is absent although there is a compiler."""
    return pytest.importorskip("pt2gen_engine")


@pytest.fixture
def engine(extension, monkeypatch):
    """The C engine alone, with no Python behind it, even where Python is forced."""
    monkeypatch.delenv("PT2GEN_PURE_PYTHON", raising=False)
    return load_engine(_tables.TABLES_VERSION, _tables.TABLES, _tables.CYCLIC, ABSENT)
