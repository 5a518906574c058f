import json

import pytest

from pt2kit.errors import FormatError
from pt2kit.syntax.treespec import (
    LEAF,
    TreeSpec,
    dump_treespec,
    imported_modules,
    leaf_paths,
    parse_treespec,
)

LEAF_TEXT = '{"type": null, "context": null, "children_spec": []}'


def test_paths_go_by_key_or_position():
    pair = TreeSpec("my.Pair", "anything", (LEAF, LEAF))
    spec = TreeSpec("builtins.dict", '["a", 3]', (pair, LEAF))
    assert parse_treespec(dump_treespec(spec)) == spec
    assert list(leaf_paths(spec)) == [("a", 0), ("a", 1), (3,)]
    assert spec.num_leaves == 3


def test_modules_that_torch_would_import_are_found():
    enum = {"__enum__": True, "fqn": "colours:Colour", "name": "RED"}
    factory = {"default_factory_module": "shop", "dict_context": []}
    inner = TreeSpec("collections.defaultdict", factory)
    spec = TreeSpec("builtins.dict", json.dumps([enum]), (inner,))
    assert imported_modules(parse_treespec(dump_treespec(spec))) == ["colours", "shop"]


def nested(depth):
    opening = '{"type": "builtins.list", "context": "null", "children_spec": ['
    return f"[1, {opening * depth}{LEAF_TEXT}{']}' * depth}]"


def test_nesting_below_the_limit_is_read():
    assert dump_treespec(parse_treespec(nested(99))) == nested(99)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("{}", "not a pair"),
        (f"[2, {LEAF_TEXT}]", "protocol 2"),
        ('[1, {"type": null}]', "must have a type, a context"),
        ('[1, {"type": 3, "context": 1, "children_spec": []}]', "type name"),
        (dump_treespec(TreeSpec("builtins.dict", "[]", (LEAF,))), "one key for each"),
        pytest.param(nested(100), "limit of 100", id="deep"),
        pytest.param("[" * 100_000, "limit of 100", id="deeper"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(FormatError, match=cause):
        parse_treespec(text)
