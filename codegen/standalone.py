#!/usr/bin/env python3
"""Run this checkout's `pt2gen` in a small environment of its own, set up on first use.

The pre-commit hook starts here because pre-commit would install the whole toolkit.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

CODEGEN = Path(__file__).resolve().parent
ENVIRONMENT = CODEGEN.parent / ".venv-gen"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"


def set_up() -> None:
    ready, wanted = ENVIRONMENT / "ready", (CODEGEN / "pyproject.toml").read_bytes()
    if ready.exists() and ready.read_bytes() == wanted:
        return
    venv.create(ENVIRONMENT, clear=True, symlinks=os.name != "nt", with_pip=True)
    pip = [str(PYTHON), "-m", "pip", "-q"]
    subprocess.run([*pip, "install", str(CODEGEN)], check=True)
    # Only the libraries stay: pt2gen runs from its source, and pip outweighs them all.
    subprocess.run(
        [*pip, "-q", "uninstall", "-y", "pt2gen", "setuptools", "pip"], check=True
    )
    ready.write_bytes(wanted)


def main() -> int:
    try:
        set_up()
    except subprocess.CalledProcessError:
        print(f"error: could not set up {ENVIRONMENT}; see above", file=sys.stderr)
        return 1
    # With -I, no file of the user's project can hide a library.
    sources = [str(CODEGEN), str(CODEGEN.parent / "templates")]
    start = f"import sys; sys.path[:0] = {sources!a}; import pt2gen.cli as c; c.main(prog_name='pt2gen')"
    return subprocess.run([PYTHON, "-I", "-c", start, *sys.argv[1:]]).returncode


if __name__ == "__main__":
    sys.exit(main())
