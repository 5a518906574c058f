"""Run the examples of each page, in order, in one scratch folder.

A `python` block runs in the page's namespace; `print(x)  # text` must print that text.
In a `console` block each `$` line runs in bash and must print the lines below it, where
`...` stands for anything. A block with `title="FILE"` writes that file.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.paths import FIXTURES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)
EXPECTED_PRINT = re.compile(r"^(\s*)print\((.*)\)  # (.+)$", re.M)
PRELUDE = """
import re as _re
def _print(_expected, *values):
    shown = " ".join(" ".join(map(str, values)).split())
    pattern = ".*".join(map(_re.escape, " ".join(_expected.split()).split("...")))
    assert _re.fullmatch(pattern, shown), f"printed {shown!r}, not {_expected!r}"
"""
# One interpreter for the whole page, fed a block at a time between the commands.
PYTHON_SESSION = """
import ast, io, sys, contextlib, traceback, types
main = sys.modules["__main__"] = types.ModuleType("__main__")
for line in sys.stdin:
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(compile(ast.literal_eval(line), "<example>", "exec"), vars(main))
        print(ascii(""), flush=True)
    except BaseException:
        print(ascii(traceback.format_exc()), flush=True)
"""


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def has_examples(page):
    return any(kind in ("python", "console") for kind, _, _ in BLOCK.findall(page))


def page_cases():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        marks = [pytest.mark.torch] if "<!-- needs torch -->" in text else []
        marks += [pytest.mark.slow] if "<!-- slow -->" in text else []
        if has_examples(text):
            yield pytest.param(page, id=name_of(page), marks=marks)


def matches(expected, output):
    pieces = [" ".join(piece.split()) for piece in expected.split("...")]
    return re.fullmatch(".*".join(map(re.escape, pieces)), " ".join(output.split()))


def run_console(block, folder, env):
    for command, expected in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M
    ):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        status = re.search(r"# exits (\d)$", command)
        report = f"$ {command}\n{done.stdout}"
        assert done.returncode == (int(status[1]) if status else 0), report
        assert not expected.strip() or matches(expected, done.stdout), report


def run_python(block, python):
    checked = EXPECTED_PRINT.sub(lambda m: f"{m[1]}_print({m[3]!r}, {m[2]})", block)
    python.stdin.write(ascii(checked) + "\n")
    python.stdin.flush()
    failure = python.stdout.readline().encode().decode("unicode_escape")
    assert failure == "''\n", block + failure


@pytest.mark.parametrize("page", list(page_cases()))
def test_examples(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    for folder in set(re.findall(r"tests/fixtures/([\w.-]+)/", text)):
        shutil.copytree(FIXTURES / folder, tmp_path / "tests" / "fixtures" / folder)
    shutil.copy(FIXTURES / "torch-2.13" / "mlp.pt2", tmp_path / "model.pt2")
    (tmp_path / ".venv").symlink_to(sys.prefix)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "COLUMNS": "200"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    session = [sys.executable, "-c", PYTHON_SESSION]
    with subprocess.Popen(session, cwd=tmp_path, env=env, **pipes) as python:
        run_python(PRELUDE, python)
        for kind, title, block in BLOCK.findall(text):
            if title:
                (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / title).write_text(block, encoding="utf-8")
            elif kind == "console":
                run_console(block, tmp_path, env)
            elif kind == "python":
                run_python(block, python)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            slugs = [
                re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings
            ]
            assert anchor in slugs, f"{target}#{anchor}"


def test_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"({name_of(page)})" not in readme] == []
