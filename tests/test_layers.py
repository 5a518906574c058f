"""Imports point one way, as docs/architecture.md says."""

import ast
import graphlib

import pytest

from tests.paths import ROOT

TOOLKIT = ROOT / "src" / "pt2kit"
RANKS = {
    "errors": 0,
    "messages": 0,
    "display": 0,
    "records": 0,
    "on_demand": 0,
    "syntax": 1,
    "ir": 2,
    "migrate": 3,
    "schema_check": 3,
    "archive": 4,
    "tools": 5,
    "graph": 6,
    "cli": 7,
    "torch": 7,
}
ONLY_IN = {
    "torch": "torch",
    "executorch": "torch",
    "sympy": "torch",
    "click": "cli",
    "rich": "cli",
}
GENERATOR = {"pt2gen", "jinja2", "black", "yaml"}


def imports(folder):
    """(file, dotted name split) of every import below a folder."""
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                start = [node.module] if getattr(node, "module", None) else []
                for alias in node.names:
                    yield path, ".".join([*start, alias.name]).split(".")


@pytest.mark.parametrize("layer", [name for name in RANKS if (TOOLKIT / name).is_dir()])
def test_a_layer_imports_only_those_below(layer):
    found = list(imports(TOOLKIT / layer))
    assert found
    for path, (top, *rest) in found:
        assert top not in GENERATOR and ONLY_IN.get(top, layer) == layer, (path, top)
        if top == "pt2kit" and rest and rest[0] != layer:
            assert RANKS.get(rest[0], RANKS["archive"]) < RANKS[layer], (path, rest)


def test_the_generator_knows_nothing_of_the_toolkit():
    tops = {name[0] for _, name in imports(ROOT / "codegen")}
    assert tops.isdisjoint({"pt2kit", "pt2schema", "torch"})


def test_no_import_cycle():
    """Imports inside functions count too."""
    modules = {
        path: ".".join(path.relative_to(TOOLKIT.parent).with_suffix("").parts)
        for path in TOOLKIT.rglob("*.py")
    }
    needs = {name.removesuffix(".__init__"): set() for name in modules.values()}
    for path, parts in imports(TOOLKIT):
        found = (".".join(parts), ".".join(parts[:-1]))
        if module := next((name for name in found if name in needs), None):
            needs[modules[path].removesuffix(".__init__")].add(module)
    assert any(needs.values())
    graphlib.TopologicalSorter(needs).prepare()
