"""Compile the extension for the Python that runs this: `python engine/build.py DIR`.

Further arguments go to the compiler. `CC`, `CFLAGS` and `LDFLAGS` are honoured.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
FLAGS = ("-std=c11", "-O2", "-Wall", "-Wextra", "-DNDEBUG", "-fvisibility=hidden")


def compiler() -> list[str]:
    if chosen := os.environ.get("CC"):
        return shlex.split(chosen)
    # A Python that was built elsewhere names the compiler of that machine.
    recorded = shlex.split(sysconfig.get_config_var("CC") or "")
    return recorded if recorded and shutil.which(recorded[0]) else ["cc"]


def build(folder: Path, extra_flags: Sequence[str] = ()) -> Path:
    """Raises OSError without a compiler, and CalledProcessError if it fails."""
    target = folder / f"pt2gen_engine{sysconfig.get_config_var('EXT_SUFFIX')}"
    linking = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    command = [
        *compiler(),
        *FLAGS,
        *(f"-I{sysconfig.get_path(name)}" for name in ("include", "platinclude")),
        *shlex.split(os.environ.get("CFLAGS", "")),
        *extra_flags,
        *map(str, sorted(SOURCES.glob("*.c"))),
        *("-fPIC", "-shared", *linking),
        *shlex.split(os.environ.get("LDFLAGS", "")),
        *("-o", str(target)),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(command, check=True)
    return target


def main(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0].startswith("-"):
        sys.exit("usage: python engine/build.py DIR [COMPILER OPTIONS]")
    try:
        print(build(Path(arguments[0]), arguments[1:]))
    except OSError as error:
        sys.exit(f"error: cannot build ({error}); it needs a C compiler, or CC set")
    except subprocess.CalledProcessError as error:
        sys.exit(f"error: {error.cmd[0]} failed with status {error.returncode}")


if __name__ == "__main__":
    main(sys.argv[1:])
