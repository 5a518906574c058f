"""Names, refusals and the public types of the generated C++."""

import re
import subprocess
from pathlib import Path

import pytest

from pt2gen.emit.cpp.names import NAMER
from pt2gen.frontend import read_schema
from pt2gen.plugin import EmitError
from tests.cpp.building import COMPILERS, SANITIZERS, compiled, generate

TREES = """
Tree:
  kind: struct
  fields:
    class: {type: str, default: ''}
    kids: {type: "List[Tree]", default: [{kids: []}]}
    next: {type: "Optional[Tree]", default: null}
    shape: {type: Shape, default: {radius: 1.5}}
    color: {type: Color, default: EOF}
Shape: {kind: union, fields: {radius: {type: float}, tree: {type: Tree}}}
Color: {kind: enum, fields: {RED: 0, EOF: 1}}
LIMIT: 7
"""


def schema_of(folder, text):
    (folder / "schema.yaml").write_text(f"{text}\nSCHEMA_VERSION: [1, 0]\n")
    return read_schema(folder / "schema.yaml").schema


def test_only_optionals_on_a_cycle_are_boxed(tmp_path):
    forest = "Forest: {kind: struct, fields: {first: {type: 'Optional[Tree]'}}}"
    source = generate(schema_of(tmp_path, TREES + forest), tmp_path)
    header = source.with_suffix(".h").read_text()
    assert "    Box<Tree> next;\n" in header
    assert "    std::optional<Tree> first;\n" in header


def test_names_avoid_keywords_macros_and_the_compilers_own():
    names = NAMER.assign(["class", "class_", "EOF", "__FILE__", "a__b", "major"])
    assert [*names.values()] == ["class_2", "class_", "EOF_", "FILE_", "a_b", "major"]


@pytest.mark.parametrize(
    "text",
    [
        f"A: {{kind: enum, fields: {{X: {2**63}}}}}",
        f"A: {{kind: struct, fields: {{X: {{type: 'List[int]', default: [{2**63}]}}}}}}",
    ],
)
def test_a_number_past_64_bits_is_refused_with_its_place(tmp_path, text):
    with pytest.raises(EmitError, match=r"A\.X. holds .* more than 64 bits") as raised:
        generate(schema_of(tmp_path, text), tmp_path)
    assert raised.value.problems[0].at.line == 1


@pytest.mark.parametrize("namespace", ["a.b", "class", "a::", "std"])
def test_a_bad_namespace_is_refused(tmp_path, namespace):
    with pytest.raises(EmitError, match=r"cannot be a C\+\+ namespace"):
        generate(schema_of(tmp_path, TREES), tmp_path, namespace=namespace)


@pytest.mark.slow
@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_name_is_a_macro_of_the_headers(tmp_path, compiler):
    source = generate(schema_of(tmp_path, TREES), tmp_path)
    command = [compiler, "-std=gnu++17", "-dM", "-E", source]
    macros = re.findall(r"#define (\w+)", subprocess.check_output(command, text=True))
    assert "EOF" in macros
    assert set(NAMER.assign(macros).values()).isdisjoint(macros)


@pytest.mark.slow
def test_the_public_types(tmp_path):
    generate(schema_of(tmp_path, TREES), tmp_path, namespace="acme::model")
    source = Path(__file__).with_name("api.cpp")
    program = compiled("g++", tmp_path / "api", f"-I{tmp_path}", *SANITIZERS, source)
    done = subprocess.run([program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
