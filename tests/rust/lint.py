"""For `make lint`: clippy and rustfmt on the generated crate and on the example."""

import subprocess
import tempfile
from pathlib import Path

from benchmarks.cargo import CRATE, cargo, copy_example
from tests.paths import ROOT

with tempfile.TemporaryDirectory() as folder:
    example = copy_example(Path(folder))
    for package in (Path(folder) / CRATE.relative_to(ROOT), example):
        cargo(package, "clippy", "--", "-D", "warnings")

sources = [CRATE / "src" / "lib.rs", ROOT / "examples" / "rust" / "src" / "main.rs"]
raise SystemExit(subprocess.call(["rustfmt", "--check", "--edition=2021", *sources]))
