import math

import pytest

from pt2kit.errors import Error, FormatError
from pt2kit.syntax.guards import (
    Input,
    evaluate_guard,
    format_guard,
    guard_inputs,
    parse_guard,
)
from pt2kit.syntax.treespec import Attribute

VALUES = {
    Input(("x",), "size", 0): 6,
    Input(("y",), "size", 0): 7,
    Input(("b", "k", 0, Attribute("mask")), "stride", -1): 1,
    Input(("x",), "storage_offset"): 0,
    Input(("mode",)): "fast",
    Input(("scale",)): math.nan,
}


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("L['y'].size()[0] == (1 + L['x'].size()[0])", True),
        ("(L['x'].size()[0] % 4) == 0", False),
        ("L['y'].size()[0] - (L['x'].size()[0] - 1) == 2", True),
        ("(-1)*L['x'].size()[0] // 4 == -2", True),
        ("(-2) ** 2 == 4 and -2 ** 2 == -4 and 2 ** -1 == 0.5", True),
        ("not (L['b']['k'][0].mask.stride()[-1] != 1)", True),
        ("L['x'].storage_offset() != 0 and 1 // 0 == 1", False),
        ("max(1, math.trunc(torch.sym_float(L['y'].size()[0]) / 2)) == 3", True),
        ("(1 if L['mode'] == 'fast' else 2) < math.inf", True),
        ("math.isnan(L['scale'])", True),
    ],
)
def test_a_guard_means_what_python_says(text, holds):
    guard = parse_guard(text)
    assert evaluate_guard(guard, VALUES.__getitem__) is holds
    assert parse_guard(format_guard(guard)) == guard


def test_inputs_are_listed_and_printed_as_torch_spells_them():
    guard = parse_guard('L["y"].size()[0] == (1 + L["x"].size()[0])')
    assert [found.path for found in guard_inputs(guard)] == [("y",), ("x",)]
    assert format_guard(guard) == "L['y'].size()[0] == 1 + L['x'].size()[0]"


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('id')",
        "torch.load('x')",
        "math.factorial(9)",
        "L['x'].__class__",
        "L['x'].zero_()",
        "L['x'].size()[L['y']]",
        "G['x'] == 1",
        "L",
        "'a' * 99",
        "max(1, key=abs)",
        "True, print(1)",
        "True)\nimport os\n(1",
        "[x for x in L]",
        "(lambda: 1)()",
        """L['x'] == '"+str(print(1))+"'""",
        """L['"+str(print(1))+"'] == 1""",
    ],
)
def test_code_is_refused(text):
    with pytest.raises(FormatError, match=r"^guard "):
        parse_guard(text)


@pytest.mark.parametrize(
    "text", ["9**9**9", "1 << 10**12", "round(5, -10**9)", "L['mode'] * 10**12"]
)
def test_work_is_bounded(text):
    with pytest.raises(Error, match="cannot work out"):
        evaluate_guard(parse_guard(text), VALUES.__getitem__)
