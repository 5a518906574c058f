"""Generated code is as black leaves it, and a project's own tools leave it alone."""

import random
import re
import shutil
import subprocess
import sys

import black
import pytest
import yaml

from pt2gen.emit.python.formatting import format_module
from tests.generator.random_schemas import random_schema
from tests.generator.support import (
    assert_black_leaves,
    generate,
    open_to_tools,
    pt2gen,
    snapshot,
)
from tests.paths import ROOT

LONG = "n" * 70


def torch_with_longer_names(rng, most):
    schema = yaml.safe_load((ROOT / "schemas/torch/8.20.yaml").read_text())
    names = {x: x + "x" * rng.randrange(most) for x in schema if not x.isupper()}

    def renamed(text):
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)

    for body in (schema[x] for x in names if schema[x]["kind"] != "enum"):
        body["fields"] = {
            name + "y" * rng.randrange(most): {**field, "type": renamed(field["type"])}
            for name, field in body["fields"].items()
        }
    return {renamed(name): body for name, body in schema.items()}


@pytest.mark.slow
@pytest.mark.parametrize("most", [8, 20, 40, 90])
def test_lines_break_as_black_breaks_them(tmp_path, most):
    schema = torch_with_longer_names(random.Random(most), most)
    assert_black_leaves(generate(tmp_path, schema))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 120))
def test_random_schemas_are_as_black_leaves_them(tmp_path, seed):
    assert_black_leaves(
        generate(tmp_path, random_schema(random.Random(seed), whole_language=True))
    )


@pytest.mark.parametrize(
    "code",
    [
        "x = (1e+16, b'a', \"\\\"\", 'it\\'s')",
        f"for {LONG} in some_function(first_argument):\n    pass",
        f"if a:\n    pass\nelif {LONG} and 'ü' and another_name:\n    pass",
        f"match a:\n    case '{LONG}' | 'another long alternative':\n        pass",
        f"@decorator({LONG}, 'üüüüüüüü', argument)\nclass A:\n    pass",
        f"x = {{\n    1: ('{LONG}', '漢字漢字漢字'),\n    2: 3,\n}}",
        f"x = some_function({LONG}, argument)  # a comment",
        'class A:\n    """ padded\n          deep\n    """',
        "from a import (\n    b,\n)\nx = (\n    1,\n)\ny = (z)",
    ],
)
def test_unusual_statements(code):
    assert format_module(code) == black.format_str(code, mode=black.Mode())


def test_torchs_schema_needs_no_black(tmp_path):
    """A frozen version, since any edit of the current one may make a line too long."""
    shutil.copy(ROOT / "schemas/torch/8.20.yaml", tmp_path / "schema.yaml")
    code = (
        "import sys; from pt2gen.cli import main\n"
        "main('generate schema.yaml --out made'.split(), standalone_mode=False)\n"
        "assert 'black' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "made/_types.py").exists()


def tool(folder, *words):
    command = [sys.executable, "-m", *words]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_a_projects_formatters_and_linters_leave_generated_files_alone(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    pt2gen("init", "--package", "shapes")
    with open("pyproject.toml", "a") as settings:
        settings.write(
            "[tool.black]\nline-length = 60\n[tool.isort]\nforce_single_line = true\n"
            "[tool.ruff]\nline-length = 120\nformat.quote-style = 'single'\n"
            "lint.select = ['ALL']\n"
        )
    before = snapshot(tmp_path / "shapes")
    for words in ("black .", "isort .", "ruff format", "ruff check --fix"):
        done = tool(tmp_path, *words.split())
        assert done.returncode == 0, done.stdout + done.stderr
        assert snapshot(tmp_path / "shapes") == before, words


@pytest.mark.slow
def test_our_generated_code_passes_our_linters(tmp_path):
    """`make lint` is turned away like anyone else, so this looks behind the header."""
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    shutil.copytree(ROOT / "generated", tmp_path / "generated")
    for module in tmp_path.rglob("*.py"):
        module.write_text(open_to_tools(module.read_text("utf-8")), "utf-8")
    linters = [("black", "--diff", "--check", "."), ("ruff", "check")]
    for words in linters:
        done = tool(tmp_path, *words)
        assert done.returncode == 0, done.stdout + done.stderr
    with open(tmp_path / "generated/pt2schema/_stamp.py", "a") as module:
        module.write("import  os\n")
    assert all(tool(tmp_path, *words).returncode == 1 for words in linters)
