import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pt2kit.errors import FormatError
from pt2kit.syntax.module_stack import (
    ModuleFrame,
    format_module_stack,
    is_loadable,
    make_loadable,
    parse_module_stack,
)

ROOT = "L__self__,,__main__.f.<locals>.Model"
LINEAR = "torch.nn.modules.linear.Linear"


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("", []),
        (f"{ROOT};L__self__net.0,net.0,{LINEAR}", ["", "net.0"]),
        (f"{ROOT};L__self___layers_a_b_c,layers.a,b;c,{LINEAR}", ["", "layers.a,b;c"]),
        (f"{ROOT};L__self__m.a,b;c@1,m.a,b;c,{LINEAR}", ["", "m.a,b;c"]),
        (f"L__self__a,b,a,b,x.A;L__self__a,b.c;d,a,b.c;d,{LINEAR}", ["a,b", "a,b.c;d"]),
        (f"{ROOT};L__self__a(,a(,{LINEAR}", ["", "a("]),
        (f"k:(L['self'].n,x.A);j:(getattr(L['self'].n, '0'),{LINEAR})", ["n", "n.0"]),
        (f"a_b_c:(L['self'].layers['a,b;c'],{LINEAR})", ["layers.a,b;c"]),
    ],
)
def test_every_spelling_is_read_and_made_loadable(text, paths):
    frames = parse_module_stack(text)
    assert [frame.path for frame in frames] == paths
    assert not frames or frames[-1].type == LINEAR
    assert is_loadable(make_loadable(text))
    assert parse_module_stack(make_loadable(text)) == frames


def test_commas_in_brackets_are_escaped_only_for_older_loaders():
    text = f"k,getattr(L['self'], '0'),{LINEAR}"
    assert make_loadable(text) == format_module_stack(parse_module_stack(text)) == text
    assert make_loadable(text, brackets=False).count(",") == 2


PART = st.lists(st.sampled_from([*"a.,;()[]%:", "%2C", "%25"]), max_size=6).map("".join)


@settings(max_examples=200)
@given(st.lists(st.builds(ModuleFrame, PART, PART, PART), max_size=3), st.booleans())
def test_any_name_survives(frames, brackets):
    text = format_module_stack(frames, brackets=brackets)
    assert is_loadable(text, brackets=brackets)
    assert parse_module_stack(text) == tuple(frames)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b", "lacks its path"),
        pytest.param("a;" * 65, "64 semicolons", id="semicolons"),
        pytest.param("a,b,c;" * 1000, "1,000 entries", id="entries"),
        pytest.param("a" * 100_001, "100,000 characters", id="length"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(FormatError, match=cause):
        parse_module_stack(text)
