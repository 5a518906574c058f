"""Which engine a package uses, and how tables and engine check each other."""

import dataclasses
import shutil

import pytest

import pt2schema as s
from pt2schema._tables import CYCLIC, TABLES, TABLES_VERSION
from tests.engine.support import BUILD, run_python

USE = """
import pt2schema as s
assert s.dumps(s.loads('{"as_int":3}', s.SymInt)) == b'{"as_int": 3}'
print(s.ENGINE)
"""


def test_the_install_has_the_engine_where_there_is_a_compiler():
    expected = "c" if shutil.which(BUILD["compiler"]()[0]) else "python"
    assert run_python(USE).stdout.split() == [expected]


@pytest.mark.parametrize(("value", "name"), [("1", "python"), ("0", "c"), ("", "c")])
def test_the_environment_forces_python(extension, value, name):
    done = run_python(USE, PT2GEN_PURE_PYTHON=value)
    assert (done.stdout.strip(), done.stderr) == (name, "")


def test_python_takes_over_in_silence_without_the_engine():
    done = run_python("import sys; sys.modules['pt2gen_engine'] = None" + USE)
    assert (done.stdout.strip(), done.stderr) == ("python", "")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("TABLES_VERSION = 1", "the C engine is older than the package"),
        ("raise ImportError('undefined symbol')", "does not load (undefined symbol)"),
    ],
)
def test_an_unfit_engine_is_passed_over_with_a_warning(tmp_path, source, cause):
    (tmp_path / "pt2gen_engine.py").write_text(source)
    done = run_python(USE, tmp_path)
    assert done.stdout.strip() == "python"
    assert "pt2schema uses the slower Python codec" in done.stderr
    assert cause in done.stderr


def test_the_engine_refuses_tables_of_another_version(extension):
    with pytest.raises(ValueError, match="version 1 to 2, not 99"):
        extension.compile(99, TABLES, CYCLIC, s.MAX_DEPTH)


@pytest.mark.parametrize(
    ("compiler", "cause"), [("no-such-cc", "needs a C compiler"), ("false", "failed")]
)
def test_a_build_by_hand_says_why_it_failed(tmp_path, monkeypatch, compiler, cause):
    monkeypatch.setenv("CC", compiler)
    with pytest.raises(SystemExit, match=cause):
        BUILD["main"]([str(tmp_path)])


@dataclasses.dataclass
class WithDict:
    name: str = ""


class Borrower:
    __slots__ = ()
    name = s.TensorArgument.name


def struct(cls, *row):
    return {cls: ("struct", (row,))}


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        (struct(WithDict, "name", "name", "str", None), "not a class of slots"),
        (struct(list, "name", "name", "str", None), "not a class of slots"),
        (struct(Borrower, "name", "name", "str", None), "Borrower.name is not a slot"),
        (struct(s.SymInt, "x", "as_int", "int", None), "SymInt.as_int is not a slot"),
        (struct(s.Device, "type", "type", "text", None), "expected a kind"),
        (struct(s.Device, "type", "type", ("set", "int"), None), "expected a kind"),
        (struct(s.Device, "type", "type", s.Node, None), "expected a kind"),
        (struct(s.Device, "type"), "expected a field"),
        ({s.Device: ("struct", [])}, "expected a tuple of fields"),
        ({s.Device: ("enum", ())}, "expected an IntEnum"),
        ({s.Device: "struct"}, "expected a kind and its fields"),
        ({"Device": ("struct", ())}, "expected a class"),
    ],
)
def test_the_engine_refuses_tables_that_it_could_not_follow(extension, tables, cause):
    with pytest.raises(TypeError, match=cause):
        extension.compile(TABLES_VERSION, tables, (), s.MAX_DEPTH)
