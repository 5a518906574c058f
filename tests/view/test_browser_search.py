"""What a search finds, and how it is listed."""

import pytest

from pt2kit import graph
from tests.editing.support import HEAD
from tests.view import programs

pytestmark = pytest.mark.slow


def test_a_shape_is_one_term_and_a_number_is_whole(show):
    reader = show(programs.llama_page())
    expected = {
        "f32[64, 64]": 320,  # four projections a layer
        "(64, 64)": 320,
        "torch.Size([64, 64])": 320,
        "torch.float32 [64, 64]": 320,
        "float32[64, 64]": 320,
        "float16[64, 64]": 0,
        "f32[1,s27,128]": 320,
        "F32[1, s27,  128]": 320,
        "f32[1, s27, 16]": 0,
        "f32[64, 6": 0,
        "32[64, 64]": 0,
        "f32[64, 64] layers.7": 4,
        "linear layers.7": 7,
        "aten::linear layers[7]": 7,
        "nn.Linear layers.7": 7,
        "linear_7": 1,
        "is_causal=True": 80,
        "\\ ( [ *": 0,
    }
    assert {query: reader.count(query) for query in expected} == expected
    assert reader.search("layers.7") == "layers.7"
    places = reader.page.locator(".found .faint").all_text_contents()
    assert {place.split(".")[1] for place in places if place} == {"7"}


def test_a_module_of_one_operator_is_found_by_its_class(show):
    reader = show(graph.view(HEAD / "conv_bn.pt2"))
    assert reader.search("BatchNorm2d") == "batch_norm"
    assert reader.search("MaxPool2d") == "max_pool2d"


def test_a_node_is_found_by_its_file_and_line(show):
    reader = show(graph.view(HEAD / "cond.pt2"))
    assert reader.search("make_torch.py:106") == "sum_1"
    assert reader.count("make_torch.py:10") == 0


def test_a_weight_that_no_node_reads_is_named(show):
    reader = show(programs.partly_delegated_page())
    assert reader.count("spare") == 0
    assert reader.page.text_content(".unread") == "1 weight that no node reads: spare"


@pytest.mark.parametrize("width", [1280, 600])
def test_the_list_never_hides_the_match(show, width):
    reader = show(programs.partly_delegated_page())
    reader.page.set_viewport_size({"width": width, "height": 600})
    reader.settle()
    assert reader.count("mul") == 900
    for key in "↓↓↑↑↑":
        reader.press(key)
        assert reader.in_sight()
        assert reader.page.is_visible('.found[aria-selected="true"]')
    assert reader.page.text_content("#results .total span") == "899 of 900 matches"
    canvas, results = reader.place("#canvas"), reader.place("#results")
    assert (
        results["x"] >= canvas["x"] + canvas["width"]
        or results["y"] >= canvas["y"] + canvas["height"]
    )
