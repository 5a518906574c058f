"""The generated Rust gives Python's verdicts, paths and bytes, and passes clippy."""

import pytest

from benchmarks.cargo import cargo
from tests.conformance.schemas import NAMES
from tests.generator.support import pt2gen
from tests.rust.driver import DIFFERENCES, build_driver


# One test, so that parallel workers do not each build the crates.
@pytest.mark.slow
def test_conformance(suites, tmp_path):
    for name in NAMES:
        pt2gen(
            "generate", suites(name).path, "--emit", "rust", "--out", tmp_path / name
        )
    crates = {name: (tmp_path / name, suites(name).schema) for name in NAMES}
    driver = build_driver(tmp_path, "conformance", crates)
    wrong = [
        line
        for name, suite in zip(NAMES, map(suites, NAMES), strict=True)
        for line in suite.failures([driver, name], suite.cases(), DIFFERENCES)[:4]
    ]
    assert not wrong, "\n".join(wrong)
    cargo(tmp_path, "clippy", "--workspace", "--", "-D", "warnings")
