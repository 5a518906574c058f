"""Generates C++ for a schema, and compiles programs with it."""

import shutil
import subprocess
from pathlib import Path

from pt2gen.emit import cpp
from pt2gen.emit.cpp.names import global_names
from pt2gen.plugin import Options, Request
from tests.paths import ROOT

COMPILERS = ("g++", "clang++")
FLAGS = ["-std=c++17", "-fno-exceptions", "-fno-rtti", "-Wall", "-Wextra", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
DIFFERENCES = {"utf-16"}


def generate(schema, folder, name="made", **options):
    folder.mkdir(parents=True, exist_ok=True)
    request = Request(schema, name, options=Options(options))
    for file, text in cpp.emit(request).items():
        (folder / file).write_text(text, encoding="utf-8")
    return folder / f"{name}.cpp"


def compiled(compiler, output, *arguments):
    command = [compiler, *FLAGS, *arguments, "-o", output]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:6000]
    return output


def driver(schema, folder, compiler, *flags):
    """The program that tests/conformance talks to. Both files make one unit."""
    generate(schema, folder)
    shutil.copy(Path(__file__).with_name("driver.h"), folder)
    names = global_names(schema)
    answers = ", ".join(f"ANSWER(made, {names[x.name]})" for x in schema.definitions)
    (folder / "main.cpp").write_text(
        '#include "driver.h"\n#include "made.cpp"\n'
        '#pragma GCC diagnostic ignored "-Wdeprecated-declarations"\n'
        f"int main() {{ return serve({{{answers}}}); }}\n"
    )
    return compiled(compiler, folder / "driver", *flags, folder / "main.cpp")


def torch_program(folder, compiler, source, *flags):
    """A program on the C++ that `make regen` wrote for torch's schema."""
    generated = ROOT / "generated" / "cpp" / "pt2schema"
    sources = [source, generated / "pt2schema.cpp"]
    return compiled(compiler, folder / source.stem, f"-I{generated}", *flags, *sources)
