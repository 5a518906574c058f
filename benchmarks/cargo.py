"""For the tests too: runs cargo with no network, on Debian's crates, outside the tree."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from benchmarks.harness import ROOT

CRATE = ROOT / "generated" / "rust" / "pt2schema"
TARGET = Path(
    os.environ.get("CARGO_TARGET_DIR") or Path(tempfile.gettempdir()) / "pt2kit-cargo"
)
"""One folder for all builds, so that serde is compiled once."""

_DEBIAN = Path("/usr/share/cargo/registry")
_OFFLINE = [
    *("--offline", "--config", 'source.crates-io.replace-with="debian"'),
    *("--config", f'source.debian.directory="{_DEBIAN}"'),
]


def cargo(folder: Path, command: str, *arguments: str) -> None:
    """Without Debian's crates, it takes those of crates.io."""
    sources = _OFFLINE if any(_DEBIAN.glob("serde_json-*")) else []
    variables = {"CARGO_TARGET_DIR": str(TARGET), "CARGO_INCREMENTAL": "0"}
    done = subprocess.run(
        ["cargo", command, "--quiet", *sources, *arguments],
        cwd=folder,
        env={**os.environ, **variables, "CARGO_PROFILE_DEV_DEBUG": "false"},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"cargo {command} failed:\n{done.stderr[:12000]}")


def build_program(
    folder: Path,
    name: str,
    source: str,
    dependencies: Mapping[str, Path | str],
    profile: str = "dev",
) -> Path:
    """Its executable. Each dependency is a crate's folder, or a version."""
    lines = [f'[package]\nname = "{name}"\nversion = "0.0.0"\nedition = "2021"']
    lines += ["[workspace]", "[dependencies]"]
    for crate, where in dependencies.items():
        key = "path" if isinstance(where, Path) else "version"
        lines.append(f"{crate} = {{ {key} = '{where}' }}")
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "Cargo.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (folder / "src" / "main.rs").write_text(source, encoding="utf-8")
    cargo(folder, "build", "--profile", profile)
    return TARGET / ("debug" if profile == "dev" else profile) / name


def copy_example(folder: Path) -> Path:
    """The example's package, beside the crate as in the tree, where cargo may write."""
    for source in (CRATE, ROOT / "examples" / "rust"):
        products = shutil.ignore_patterns("target", "Cargo.lock")
        shutil.copytree(source, folder / source.relative_to(ROOT), ignore=products)
    return folder / "examples" / "rust"
