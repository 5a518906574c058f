"""One release of torch at a time, installed with uv."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pt2kit.migrate import Release

TORCHAO = "torchao==0.18.0"  # whose classes one of the shared models has as weights


@contextlib.contextmanager
def python_with(release: Release, keep_in: Path | None) -> Iterator[Path]:
    """An interpreter that has the release. Unless kept, its gigabytes then go."""
    with tempfile.TemporaryDirectory(prefix="pt2kit-release-") as scratch:
        environment = (keep_in or Path(scratch)) / str(release)
        python = environment / "bin" / "python"
        if not _has(python, release):
            _install(release, environment, cache=Path(scratch) / "cache")
        yield python


def _has(python: Path, release: Release) -> bool:
    ask = "import importlib.metadata as m; print(m.version('torch'))"
    if not python.exists():
        return False
    answer = subprocess.run([python, "-c", ask], capture_output=True, text=True)
    return answer.stdout.startswith(f"{release}.")


def _install(release: Release, environment: Path, cache: Path) -> None:
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if uv is None:
        sys.exit("uv is needed to install releases of torch: pip install uv")
    base = [uv, "--quiet", "--cache-dir", str(cache)]
    create = ["venv", "--allow-existing", "--python", "3.11", str(environment)]
    subprocess.run([*base, *create], check=True)
    numpy = "numpy" if release.writable else "numpy<2"
    packages = [f"torch=={release}.*", numpy, "setuptools", "packaging", TORCHAO]
    install = ["pip", "install", "--python", str(environment), *packages]
    subprocess.run([*base, *install], check=True)
