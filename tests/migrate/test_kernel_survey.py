"""The survey behind the table of differences: its worker and its comparison."""

import math
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from proofs.kernels.__main__ import measure, read_answers
from proofs.kernels.comparison import compare


def tensor(values, dtype="float32", strides=None):
    array = np.array(values, dtype)
    steps = tuple(step // array.itemsize for step in array.strides)
    return dtype, array.shape, strides or steps, array.tobytes()


def case(operator="aten.neg.default", is_first=True, **arguments):
    where = {"condition": "ordinary", "dtype": "float32", "scale": 1}
    return {"operator": operator, "is_first": is_first, "arguments": arguments, **where}


@pytest.mark.parametrize(
    ("other", "found"),
    [
        (tensor([[1.0001, 2], [3, math.nan]]), {}),
        (tensor([[1.01, 2], [3, math.nan]]), {"values": "ab-a"}),
        (tensor([[1, 2], [3, 0]]), {"values": "ab-a"}),
        (tensor([[1, 2], [3, math.nan]], "float64"), {"dtype": "ab-a"}),
        (tensor([[1, 2], [3, math.nan]], strides=(1, 2)), {"layout": "ab-a"}),
        (tensor([1, 2, 3, math.nan]), {"shape": "ab-a"}),
        ("raises", {"raises": "a!-a"}),
    ],
)
def test_releases_that_agree_share_a_letter(other, found):
    usual = [[tensor([[1, 2], [3, math.nan]])]]
    answers = usual, other if other == "raises" else [[other]], "absent", usual
    assert {x.aspect: pattern for x, pattern in compare(case(), answers)} == found


@pytest.mark.torch
def test_the_worker_answers_each_case(tmp_path):
    cases = [
        case(self=tensor([1, 2])),
        case(self=tensor([True], "bool")),
        case(is_first=False, self=tensor([1, 2])),
        case("aten.no_such.default"),
    ]
    (tmp_path / "cases").write_bytes(pickle.dumps(cases))
    measure(Path(sys.executable), tmp_path / "cases", tmp_path / "answers")
    answers = list(read_answers(tmp_path / "answers"))
    assert answers == [[[tensor([-1, -2])]], "raises", "skipped", "absent"]
