"""Where the tests' data lies, and which part of it the quick tests take."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
SHARED = ROOT.parent / "shared"

# The quick tests take these folders whole, and of the others the cases that differ most.
_WHOLE = ("torch-2.13", "executorch-1.4")
_COMMON = (
    "cond",
    "const_input",
    "constants",
    "derived_dim",
    "dynamic",
    "map_rows",
    "mlp",
    "nonfinite",
    "tied",
    "views",
)
_CASES = {
    "torch-2.1": (*_COMMON, "unbacked", "buffer_mutation"),
    "torch-2.2": (*_COMMON, "unbacked", "attention"),
    **{f"torch-2.{minor}": _COMMON for minor in range(3, 10)},
    "executorch-1.6": (
        "delegate_nested",
        "delegate_several",
        "delegate_xnnpack",
        "edge_mlp",
    ),
}


def corpus(pattern="*-*/*.pt2"):
    """The releases' archives that match. By default, all of them."""
    paths = sorted(FIXTURES.glob(pattern))
    assert paths, f"no fixture matches {pattern}"
    return paths


def quick_corpus(pattern="*-*/*.pt2"):
    """The part of `corpus` that `make test` has time for."""
    return [path for path in corpus(pattern) if _is_quick(path)]


def corpus_cases(paths):
    """Parameters for a test, with those outside the quick part left to `make test-full`."""
    return [
        pytest.param(x, id=case_id(x), marks=() if _is_quick(x) else pytest.mark.corpus)
        for x in paths
    ]


def _is_quick(path):
    return path.parent.name in _WHOLE or path.stem in _CASES.get(path.parent.name, ())


def shared_files(pattern):
    """Other people's files in ../shared, for a test that is marked `shared`.

    With none there it gives the pattern itself, so that the test fails, not skips.
    """
    return sorted(SHARED.glob(pattern)) or [SHARED / pattern]


def case_id(path):
    return f"{path.parent.name}/{path.stem}"
