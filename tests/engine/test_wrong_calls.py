"""A wrong call says how to make the right one, under either engine."""

import io
from pathlib import Path

import pytest

import pt2schema as s


@pytest.mark.parametrize("data", [io.BytesIO(b"{}"), {"as_int": 1}, Path("a"), None])
def test_data_that_is_not_text(data):
    message = f"str or bytes, got {type(data).__name__}; pass a file's .read()"
    with pytest.raises(TypeError, match=message):
        s.loads(data, s.SymInt)


def test_swapped_arguments():
    with pytest.raises(TypeError, match=r"loads\(data, cls\) .* got a str object"):
        s.loads(s.SymInt, '{"as_int": 1}')
    with pytest.raises(TypeError, match=r"from_dict\(cls, tree\) .* got a dict object"):
        s.from_dict({"as_int": 1}, s.SymInt)


@pytest.mark.parametrize("make", [s.SymInt, s.SymInt.create])
def test_a_variant_with_no_keyword(make):
    message = "SymInt takes exactly one of as_expr, as_int; got a value with no keyword"
    with pytest.raises(TypeError, match=message):
        make(3)
