"""Plug-ins, their options and files, template overrides, and the model as JSON."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from pt2gen import plugin
from tests.generator.support import (
    diff_report,
    import_package,
    pt2gen,
    snapshot,
    struct,
    union,
    write_schema,
)
from tests.paths import FIXTURES, ROOT

PAGE = (ROOT / "docs/generator/plugins.md").read_text(encoding="utf-8")
EVERY_FEATURE = Path(__file__).with_name("every_feature.yaml")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_schema(tmp_path / "schema.yaml", {"A": struct(userID="int")})


def set_up(body="", settings="", emit="mine:emit", folder=Path()):
    table = f'[tool.pt2gen]\nout = "out"\nemit = "{emit}"\n{settings}\n'
    (folder / "pyproject.toml").write_text(table)
    code = f"from pt2gen.plugin import *\ndef emit(request):\n    {body}\n"
    (folder / "mine.py").write_text(code)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


def test_the_gates_hold_for_nested_files_without_a_marker():
    set_up('return {"a/b/one.txt": "1", "two": "2\\r\\n"}')
    pt2gen("generate", "--restamp")
    theirs = {"a/b/mine.txt": b"x", "Cargo.lock": b"x", "target/debug/x.rs": b"x"}
    for name in theirs:
        write(f"out/{name}", "x")
    pt2gen("check")
    write("out/a/b/one.txt", "edited")
    assert "out/a/b/one.txt: error: a generated" in pt2gen("check", exits=1).stderr
    pt2gen("generate")
    pt2gen("check")

    set_up('return {"new.md": f"<!-- {NOTICE} -->"}')
    assert pt2gen("check", exits=1).stderr.count("left over") == 3
    pt2gen("generate")
    assert snapshot(Path("out")).keys() == {"new.md", *theirs}
    assert not Path("__pycache__").exists()


def test_a_new_file_does_not_replace_one_of_the_user():
    set_up('return {"one.txt": "1"}')
    pt2gen("generate", "--restamp")
    write("out/two.txt", "mine")
    set_up('return {"one.txt": "1", "two.txt": "2"}')
    assert "will not overwrite" in pt2gen("generate", exits=1).stderr
    assert Path("out/two.txt").read_text() == "mine"


def test_a_manifest_deletes_nothing_outside_its_folder():
    set_up('return {"one.txt": "1"}')
    pt2gen("generate", "--restamp")
    Path("out/link").symlink_to(Path.cwd())
    with Path("out/.pt2gen-files").open("a") as manifest:
        manifest.write(f"../mine.py\nlink/mine.py\n{Path.cwd()}/mine.py\n")
    pt2gen("generate")
    assert Path("mine.py").exists()


@pytest.mark.parametrize(
    ("body", "settings", "said"),
    [
        (
            "return 1 / 0",
            "",
            "mine.py:3:1: error: the emitter 'mine:emit' failed: Zero",
        ),
        ("raise SystemExit(0)", "", "mine.py:3:1: error"),
        ("return (", "", "mine.py:3:12: error"),
        ("import not_installed", "", "No module named 'not_installed'"),
        ("pass", "", "returned a NoneType"),
        ('return {"../x": ""}', "", "'../x' is not a plain path"),
        ('return {"/x": ""}', "", "'/x' is not a plain path"),
        ('return {"a": "", "A": ""}', "", "name of another file"),
        ('return {"a": "", "a/b": ""}', "", "name of another file"),
        ('return {"a": b""}', "", "must be text"),
        ('return {"a": "\\ud800"}', "", "surrogates not allowed"),
        ('request.options.get("wide", 1); return {}', "options.wid = 2", "mean 'wide'"),
        ('request.options.get("wide", 1)', "options.wide = true", "be an integer"),
        (
            'raise EmitError(Problem("no", request.schema.by_name["A"].fields[0].at))',
            "",
            "schema.yaml:5:5: error: no",
        ),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(body, settings, said):
    set_up(body, settings)
    before = snapshot(Path())
    assert said in pt2gen("generate", "--restamp", exits=1).stderr
    assert snapshot(Path()) == before


@pytest.mark.parametrize(
    ("emit", "said"),
    [
        ("absent.module:emit", "module 'absent.module' is not found"),
        ("mine:other", "has no function 'other'"),
        ("mine.py:emit", "MODULE:FUNCTION"),
        ("thirft", "did you mean 'thrift'"),
    ],
)
def test_an_emitter_that_is_not_there(emit, said):
    set_up("pass", emit=emit)
    assert said in pt2gen("generate", "--restamp", exits=1).stderr


def test_each_project_has_its_own_module_of_a_name():
    for name in "ab":
        write_schema(Path(name, "schema.yaml"), {"A": struct()})
        set_up(f'return {{"x": "{name}"}}', folder=Path(name))
    pt2gen("generate", "--all", "--restamp")
    assert [Path(x, "out/x").read_text() for x in "ab"] == ["a", "b"]


def test_an_entry_point_with_templates_of_its_own(monkeypatch):
    write("site/x-1.dist-info/METADATA", "Name: x\nVersion: 1\n")
    write("site/x-1.dist-info/entry_points.txt", "[pt2gen.emitters]\ngo = go_gen:emit")
    write("site/go/a.jinja", "package {{ request.name }}")
    write(
        "site/go_gen.py",
        "from pathlib import Path\n"
        "emit = lambda x: {'a.go': x.render('go/a.jinja', {}, Path(__file__).parent)}",
    )
    monkeypatch.syspath_prepend("site")
    pt2gen("generate", "schema.yaml", "--emit", "go", "--out", "out", "--restamp")
    assert Path("out/a.go").read_text() == "package out"
    set_up(settings='templates = "own"', emit="go")
    write("own/go/a.jinja", '// mine\n{% include "original/go/a.jinja" %}')
    pt2gen("generate")
    assert Path("out/a.go").read_text() == "// mine\npackage out"


def test_a_language_adds_its_rule_only_where_it_is_an_output():
    def rules(fields):
        write_schema(Path("schema.yaml"), {"A": struct(fields)})
        return {x["rule"] for x in diff_report("1.0", "schema.yaml")["changes"]}

    set_up("return {}", 'history = "schemas"')
    with Path("mine.py").open("a") as module:
        module.write('tracks_names("Go", Namer(spell=snake_case).parts)(emit)')
    pt2gen("generate", "--restamp")
    pt2gen("freeze")
    same_in_go = {"userID": {"type": "int", "name": "user_id"}}
    assert rules(same_in_go) == set()
    pt2gen("generate", "--restamp")
    assert rules({"userID": {"type": "int", "name": "key"}}) == {"code-name-changed"}
    said = pt2gen("generate", "--restamp", exits=1).stderr
    assert "in Go it was user_id, and is now key" in said
    with Path("mine.py").open("a") as module:
        module.write('\ntracks_names("Ada", lambda definition: 1 / 0)(emit)')
    assert "mine.py:5:1: error" in pt2gen("check", exits=1).stderr
    set_up(settings='history = "schemas"', emit="python")
    assert rules(same_in_go) == {"python-name-changed"}


@pytest.mark.parametrize(
    ("emit", "old", "new", "moved"),
    [
        ("python", "from", "from_", ("from_", "from__")),
        ("cpp", "EOF", "EOF_", ("EOF_", "EOF_2")),
        ("rust", "fooBar", "FooBar", ("FooBar", "FooBar_")),
        ("thrift", "list", "list_", ("list_", "list__")),
    ],
)
def test_each_language_reports_the_names_that_an_edit_moves(emit, old, new, moved):
    def schema(*names):
        types = {name: struct() for name in names}
        return types | {"U": union(dict.fromkeys(names, "int"))}

    def found(before, after):
        write_schema(Path("old.yaml"), before)
        write_schema(Path("schema.yaml"), after)
        changes = diff_report("old.yaml", "schema.yaml")["changes"]
        said = (x for x in changes if x["rule"].endswith("-name-changed"))
        pattern = r"it was (\w+), and is now (\w+)"
        return {x["path"]: re.search(pattern, x["message"]).groups() for x in said}

    set_up(emit=emit)
    both = found(schema(old), schema(old, new))
    assert (both[old], both[f"U.{old}"]) == (moved, moved)
    assert found(schema(old), schema(old, "Other")) == {}
    extra = [{"A": struct(**x) | {"extra": "Any"}} for x in ({}, {"extra": "int"})]
    assert found(*extra) == {"A.(extra)": ("extra", "extra_")}
    unknown = [{"U": union(a="int", **x)} for x in ({}, {"unknown": "int"})]
    own = {"U.(unknown)": ("Unknown", "Unknown_")} if emit == "rust" else {}
    assert found(*unknown) == own


def test_an_override_replaces_one_template_and_is_checked():
    override = "own/python/__init__.py.jinja"
    original = '\ufeff{% include "original/python/__init__.py.jinja" %}\r\n'
    write(override, original + "OWN = {{ request.schema.version.major }}\r\n")
    set_up(settings='templates = "own"', emit="python")
    pt2gen("generate", "--restamp")
    package = import_package(Path("out").resolve())
    assert (package.OWN, package.dumps(package.A(userID=1))) == (1, b'{"userID": 1}')
    pt2gen("check")
    write(override, original + "OWN = 2\n")
    assert "+OWN = 2" in pt2gen("check", exits=1).stderr
    write(override, "OWN = = 2\n")
    assert "syntax (__init__.py, line 1)" in pt2gen("generate", exits=1).stderr


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("markdown/type.md.jinja", "\n{% if %}", "type.md.jinja:2:1: error"),
        ("markdown/type.md.jinja", "\n\n{{ nope }}", "type.md.jinja:3:1: error"),
        ("markdown/types.md.jinja", "", "mean 'markdown/type.md.jinja'"),
        ("type.md.jinja", "", "mean 'markdown/type.md.jinja'"),
        ("../elsewhere", "", "folder does not exist"),
    ],
)
def test_a_mistake_in_an_override(name, text, said):
    write(Path("own", name).resolve(), text)
    set_up(settings='templates = "own"', emit="markdown")
    assert said in pt2gen("generate", "--restamp", exits=1).stderr


def test_the_model_as_json():
    model = json.loads(pt2gen("model", EVERY_FEATURE).stdout)
    types = {x["name"]: x for x in model["types"]}
    fields = {x["name"]: x for x in types["Drawing"]["fields"]}
    assert (model["version"], model["constants"]["MAX_SHAPES"]) == ([1, 0], 100)
    assert fields["class"] == fields["class"] | {
        "code_name": "color",
        "type": {"kind": "named", "name": "Color"},
        "required": False,
        "default_json": '"red"',
    }
    assert fields["origin"]["type"]["items"][0] == {"kind": "float"}
    assert (fields["note"]["required"], fields["note"]["default_json"]) == (False, None)
    assert (types["Shape"]["tag"], types["Text"]["untagged"]) == ("kind", True)
    assert types["Color"]["members"][1]["was"] == ["gray"]
    assert types["Shapes"]["target"]["of"]["name"] == "Shape"
    torch = json.loads(pt2gen("model", ROOT / "schema.yaml").stdout)
    assert next(x for x in torch["types"] if x["name"] == "Device")["fields"][0]["id"]


def test_the_page_names_all_of_the_api():
    shown_by_use = {"Options", "Version"}
    assert {x for x in plugin.__all__ if x not in PAGE} <= shown_by_use


@pytest.mark.slow
def test_the_typescript_of_the_docs_fits_a_real_program():
    [code] = re.findall(r'title="typescript_types.py"\n(.*?)^```', PAGE, re.M | re.S)
    write("typescript_types.py", code)
    write("every.yaml", EVERY_FEATURE.read_text())
    write("schema.yaml", (ROOT / "schema.yaml").read_text())
    for name in ("schema", "every"):
        emit = "--emit=typescript_types:emit"
        pt2gen("generate", f"{name}.yaml", emit, "--out", name, "--restamp")
    with zipfile.ZipFile(FIXTURES / "torch-2.13/cond.pt2") as archive:
        [name] = (x for x in archive.namelist() if x.endswith("models/model.json"))
        program = archive.read(name).decode()
    texts = {
        "sound": program,
        "wrong_type": program.replace('"requires_grad": false', '"requires_grad": 0'),
        "unknown_variant": program.replace('"as_graph"', '"as_grape"'),
        "missing_field": program.replace('"dtype": 7, ', ""),
    }
    start = 'import { ExportedProgram } from "./schema/schema";\n'
    for name, text in texts.items():
        write(f"{name}.ts", f"{start}export const x: ExportedProgram = {text};\n")
    tsc = ["tsc", "--strict", "--noEmit", "--lib", "es5", "every/every.ts"]
    said = subprocess.run([*tsc, *(f"{x}.ts" for x in texts)], capture_output=True)
    faulty = set(re.findall(r"^(\S+)\.ts\(", said.stdout.decode(), re.M))
    assert faulty == texts.keys() - {"sound"}, said

    mypy = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent"]
    typed = subprocess.run([*mypy, "typescript_types.py"], capture_output=True)
    assert typed.returncode == 0, typed.stdout.decode()
