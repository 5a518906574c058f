"""Record the installed release: `python -m tests.promises.record FOLDER`, with torch."""

import importlib
import json
import pickle
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import pt2gen.cli
import pt2kit
import pt2kit.cli
import pt2schema as s
from pt2kit import graph
from tests.generator.support import snapshot
from tests.paths import FIXTURES
from tests.promises import surface
from tests.promises.stored import archive_facts

PROTOCOLS = range(6)
SYNTAX = {
    "expressions": "parse_expression to_infix to_srepr symbols rename_symbols evaluate",
    "guards": "parse_guard format_guard guard_inputs evaluate_guard",
    "treespec": "parse_treespec dump_treespec leaf_paths imported_modules",
    "module_stack": "parse_module_stack format_module_stack is_loadable make_loadable",
}
SETTINGS = """\
[tool.pt2gen]
schema = "drawing.yaml"
history = "schemas"
out = "shapes"
emit = "python"
only = []
regen-command = "just regen"
bump-command = "just bump"

[[tool.pt2gen.outputs]]
emit = "json-schema"
out = "json-schema"

[[tool.pt2gen.outputs]]
history = "schemas"
emit = "history"
out = "shapes_history"

[[tool.pt2gen.outputs]]
schema = "drawing.yaml"
only = ["Circle", "Color"]
out = "circles"
"""
# It has names that a later language or runtime may want for itself: Any, walk, was.
SCHEMA = """\
Drawing:
  kind: struct
  doc: A named list of shapes.
  fields:
    name: {type: str}
    shapes: {type: "List[Shape]", default: []}
    layers: {type: "Dict[str, Drawing]", default: {}}
    scale: {type: "Optional[float]", default: None}
    note: {type: bytes, default: ''}
    was: {type: "Optional[Any]", default: None}
Shape:
  kind: union
  fields:
    circle: {type: Circle}
    from: {type: Drawing}
    type: {type: str}
    nothing: {type: "Tuple[()]"}
Circle:
  kind: struct
  fields:
    radius: {type: float, doc: In millimetres.}
    color: {type: Color, default: BLACK}
Any:
  kind: struct
  fields:
    walk: {type: bool, default: 'False'}
    größe: {type: int, default: 010}
Color:
  kind: enum
  fields:
    BLACK: 0
    RED: {value: 1, doc: Prints as grey.}
SCHEMA_VERSION: [1, 0]
TREESPEC_VERSION: 1
"""
STORE_OBJECTS = """\
import pickle, pathlib, shapes as s
inner = s.Drawing(name="größe", shapes=[s.Shape(nothing=())], was=s.Any(walk=True))
circle = s.Circle(radius=float("inf"), color=s.Color.BLUE)
shapes = [s.Shape(circle=circle), s.Shape(from_=inner), s.Shape(type_="text")]
drawing = s.Drawing(name="all", shapes=shapes, layers={"a": inner}, scale=0.5, note=b"n")
pathlib.Path("drawing.json").write_bytes(s.dumps(drawing))
for protocol in range(6):
    stored = drawing, s.DecodeError("$.name", "str", "null")
    pathlib.Path(f"drawing.{protocol}.pickle").write_bytes(pickle.dumps(stored, protocol))
"""


def fixture(name):
    return pt2kit.open(FIXTURES / f"{name}.pt2")


def public_names():
    names = {x: importlib.import_module(x).__all__ for x in surface.PACKAGES}
    names |= {f"pt2kit.syntax.{x}": listed.split() for x, listed in SYNTAX.items()}
    dotted = [f"{module}.{name}" for module in names for name in names[module]]
    return {name: surface.describe_name(name) for name in dotted}


def commands():
    return {
        **surface.describe_commands(pt2gen.cli.main, "pt2gen"),
        **surface.describe_commands(pt2kit.cli.cli, "pt2kit"),
    }


def project(folder):
    def python(*arguments):
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True)

    (folder / "schemas").mkdir()
    schema = folder / "drawing.yaml"
    schema.write_bytes(SCHEMA.encode())
    start = SETTINGS.partition("\n\n")[0]  # the history output needs a frozen schema
    (folder / "pyproject.toml").write_text(start)
    python("-m", "pt2gen", "generate", "--restamp")
    python("-m", "pt2gen", "freeze")
    schema.write_bytes(schema.read_bytes().replace(b"K: 0\n", b"K: 0\n    BLUE: 2\n"))
    python("-m", "pt2gen", "generate", "--bump")
    python("-m", "pt2gen", "freeze")
    (folder / "pyproject.toml").write_text(SETTINGS)
    python("-m", "pt2gen", "generate")
    python("-c", STORE_OBJECTS)
    return snapshot(folder)


def saved_archives():
    mlp = fixture("torch-2.13/mlp")
    built = pt2kit.Archive(release="2.9")
    built.set_program(mlp.program())
    built.set_tensors({k: np.ones(v.shape, "f4") for k, v in mlp.tensors().items()})
    built.set_sample_inputs(((np.ones((3, 4), "f4"),), {}))
    built.extra_files["labels.txt"] = b"cat\ndog\n"
    decoder = graph.rename_program(fixture("torch-2.4/tied"), None, "decoder")
    nested = fixture("executorch-1.4/delegate_nested")
    return {
        "mlp-from-2.1": fixture("torch-2.1/mlp").tobytes("2.13"),
        "cond-to-2.3": fixture("torch-2.13/cond").tobytes("2.3"),
        "dynamic-to-2.5": fixture("torch-2.13/dynamic").tobytes("2.5"),
        "views-to-2.7": fixture("torch-2.13/views").tobytes("2.7"),
        "constants-to-2.8": fixture("torch-2.13/constants").tobytes("2.8"),
        "dtypes-to-2.16": fixture("torch-2.13/dtypes").tobytes("2.16"),
        "delegates-to-1.6": nested.tobytes("executorch-1.6"),
        "delegates-stripped": graph.strip_debug(nested).tobytes(),
        "built": built.tobytes(),
        "merged": graph.merge_programs(mlp, decoder).tobytes(),
        "canonical": graph.canonicalize(fixture("torch-2.13/map_rows")).tobytes(),
        "moved": graph.move_devices(mlp, "cuda:1").tobytes(),
        "graph-only": graph.strip_weights(graph.strip_sample_inputs(mlp)).tobytes(),
    }


def pickles():
    files = {}
    for name in ("cond", "dynamic", "nonfinite"):
        program = fixture(f"torch-2.13/{name}").program()
        files[f"{name}.json"] = s.dumps(program)
        for protocol in PROTOCOLS:
            files[f"{name}.{protocol}"] = pickle.dumps(program, protocol)
    return files


def archives():
    files = {}
    for name, data in saved_archives().items():
        files[f"{name}.pt2"] = data
        files[f"{name}.json"] = json.dumps(archive_facts(pt2kit.open(data))).encode()
    return files


def write_json(path, entries):
    lines = (f"{json.dumps(key)}: {json.dumps(x)}" for key, x in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_zip(path, files):
    with zipfile.ZipFile(path, "w") as file:
        for name, data in sorted(files.items()):
            file.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


def main(folder):
    folder.mkdir()  # fails rather than overwrite a record
    write_zip(folder / "archives.zip", archives())
    write_zip(folder / "pickles.zip", pickles())
    with tempfile.TemporaryDirectory() as scratch:
        write_zip(folder / "project.zip", project(Path(scratch)))
    fields = json.dumps(surface.summary_fields(), indent=0)
    (folder / "summary.json").write_text(fields + "\n")
    write_json(folder / "commands.json", commands())
    write_json(folder / "names.json", public_names())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
