"""Methods of one's own on generated types."""

import pickle
import subprocess
import sys

import pytest

from tests.generator.support import (
    enum,
    import_package,
    pt2gen,
    struct,
    union,
    write_schema,
)

TYPES = {"Size": struct(width="int"), "Pick": union(size="Size", n="N"), "N": enum(A=1)}
METHODS = """\
class Size:
    __slots__ = ()

    width: int

    def doubled(self) -> int:
        return self.width * 2


class Loud:
    __slots__ = ()

    def shout(self) -> str:
        return str(self).upper()


class Roomy:
    pass
"""


@pytest.fixture
def generate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_schema(tmp_path / "schema.yaml", TYPES)
    (tmp_path / "own.py").write_text(METHODS)
    settings = 'schema = "schema.yaml"\nannotations = "notes.yaml"\nout = "pkg"\n'
    (tmp_path / "pyproject.toml").write_text(f"[tool.pt2gen]\n{settings}")

    def run(exits=0, **mixins):
        lines = (f"{name}: {{mixin: {mixin}}}\n" for name, mixin in mixins.items())
        (tmp_path / "notes.yaml").write_text("".join(lines))
        return pt2gen("generate", "--restamp", exits=exits)

    yield run
    sys.modules.pop("own", None)


@pytest.mark.parametrize("pure_python", "01")
def test_every_object_has_them(generate, tmp_path, monkeypatch, pure_python):
    monkeypatch.setenv("PT2GEN_PURE_PYTHON", pure_python)
    generate(Size="own.Size", Pick="own.Loud", N="own.Loud")
    s = import_package(tmp_path / "pkg")
    value = s.loads('[{"size": {"width": 2}}, {"n": 1}]', list[s.Pick])
    for twin in value, s.transform(value, {}), pickle.loads(pickle.dumps(value)):
        assert twin == value and twin[0].size.doubled() == 4
        assert twin[1].shout() == "PICK(N=N.A)" and twin[1].n.shout()
    assert s.loads('{"width": 3, "x": 0}', s.Size, unknown="keep").doubled() == 6


def test_mistakes(generate, tmp_path):
    assert "a class with its module" in generate(1, Size="Size").stderr
    generate(Size="own.Roomy")
    with pytest.raises(TypeError, match=r"own\.Roomy needs the line `__slots__"):
        import_package(tmp_path / "pkg")


@pytest.mark.slow
def test_a_type_checker_sees_them(generate, tmp_path):
    generate(Size="own.Size", Pick="own.Loud", N="own.Loud")
    program = "import pkg\nx: str = pkg.Pick(size=pkg.Size(width=1)).size.doubled()"
    command = [sys.executable, "-m", "mypy", "--strict", "-c", program]
    done = subprocess.run(command, capture_output=True, text=True)
    assert 'has type "int"' in done.stdout and "Found 1 error" in done.stdout
