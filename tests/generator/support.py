"""Write schemas, run the real command on them, and import what it generates."""

import importlib.util
import itertools
import json
import re
import sys
import textwrap

import black
import yaml
from click.testing import CliRunner

from pt2gen.cli import main
from pt2gen.emit.python.modules import HANDS_OFF

_package_numbers = itertools.count()


def pt2gen(*arguments, exits=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result


def _body(kind, fields):
    def entry(spec):
        if isinstance(spec, tuple):
            return {"type": spec[0], "default": spec[1]}
        return {"type": spec} if isinstance(spec, str) else spec

    return {"kind": kind, "fields": {name: entry(x) for name, x in fields.items()}}


def struct(fields=(), /, **more):
    """Each field is a type, a (type, default) pair, or the whole mapping."""
    return _body("struct", dict(fields, **more))


def union(fields=(), /, **more):
    return _body("union", dict(fields, **more))


def enum(members=(), /, **more):
    return _body("enum", dict(members, **more))


def schema_text(types, version=(1, 0)):
    if isinstance(types, str):
        return textwrap.dedent(types).lstrip("\n")
    content = {**types, "SCHEMA_VERSION": list(types.get("SCHEMA_VERSION", version))}
    return yaml.safe_dump(content, sort_keys=False)


def write_schema(path, types, version=(1, 0)):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = types if isinstance(types, bytes) else schema_text(types, version).encode()
    path.write_bytes(data)
    return path


def import_package(folder):
    name = f"generated_{next(_package_numbers)}"
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def module_of(package, name):
    """A module that the package imports only when it needs it."""
    return importlib.import_module(f"{package.__name__}.{name}")


def generate(folder, types):
    schema = write_schema(folder / "schema.yaml", types)
    pt2gen("generate", schema, "--out", folder / "pkg", "--restamp")
    return folder / "pkg"


def build(folder, types):
    """The imported package of a schema given as text, bytes or a mapping of types."""
    return import_package(generate(folder, types))


def open_to_tools(code):
    """A generated module without the lines that turn formatters and linters away."""
    assert HANDS_OFF in code
    return code.replace(HANDS_OFF, "", 1)


def assert_black_leaves(package):
    """Only the modules that depend on the schema, which all name its checksum."""
    for module in package.glob("*.py"):
        code = open_to_tools(module.read_text(encoding="utf-8"))
        if re.search(r'"[0-9a-f]{64}"', code):
            assert code == black.format_str(code, mode=black.Mode()), module.name


def diff_report(old, new, *options):
    return json.loads(pt2gen("diff", old, new, "--json", *options).stdout)


def snapshot(folder):
    files = (x for x in folder.rglob("*") if x.is_file() and x.suffix != ".pyc")
    return {x.relative_to(folder).as_posix(): x.read_bytes() for x in files}
