"""After additive edits of the schema, the whole product follows `make regen`."""

import os
import re

import pytest

from pt2kit import graph
from tests.additions.project import Project, edit_schema
from tests.cpp import additions as cpp
from tests.paths import FIXTURES
from tests.rust import additions as rust


# One test, so that parallel workers do not each make a copy and run the quick tests.
@pytest.mark.slow
@pytest.mark.torch
def test_the_product_follows_each_kind_of_edit(tmp_path):
    project = Project(tmp_path / "project")
    edit_schema(project.root / "schema.yaml")
    project.run("make", "regen", "BUMP=1")
    generated = project.root / "generated"
    thrift = (generated / "thrift/pt2schema/pt2schema.thrift").read_text()
    assert re.search(r"\d+0: list<GraphArgument> as_trial_graphs;", thrift)
    assert "### TrialPlacement" in (generated / "reference/README.md").read_text()
    cpp.check_additions(generated / "cpp/pt2schema", tmp_path)
    rust.check_additions(generated / "rust/pt2schema", tmp_path / "rust")

    report = project.run("make", "check", fails=True)
    assert "src/pt2kit/ir/dtypes.py: error: ScalarType.TRIAL8 has no row" in report
    rows = re.findall(r"add the row `(.*)`", report)
    assert len(rows) == 2
    table = project.root / "src/pt2kit/ir/dtypes.py"
    added = "".join(row.replace("BYTES", "1") for row in rows)
    table.write_text(
        table.read_text().replace('DType("uint8"', f'{added}DType("uint8"')
    )

    report = project.run("make", "check")
    notices = re.findall(r"^notice: .* (\w+\.\w+)\. Teach it in src/", report, re.M)
    assert {"Device.trial_note", "Argument.as_trial_graphs", "Layout.Trial"} <= {
        *notices
    }
    assert "ScalarType" not in report

    cond = FIXTURES / "torch-2.13" / "cond.pt2"
    digest = project.run(".venv/bin/pt2kit", "hash", "--method", "2", cond).split()[0]
    assert digest == graph.digest(cond, method=2)

    checks = ["tests/additions/commands.py", "tests/additions/bridge.py"]
    project.run(".venv/bin/pytest", "-q", *checks)
    # As `make test`, but in one process, since this is one of several workers already.
    ignored = [] if os.environ.get("ALL_TESTS") else _blind_to_the_edit(project.root)
    project.run(".venv/bin/pytest", "-q", *(f"--ignore={x}" for x in ignored))


def _blind_to_the_edit(root):
    """The test modules that work on schemas of their own. `make additions` runs them too."""
    sees = r'pt2schema|ROOT / "(schema.yaml|generated)|chdir\(ROOT'
    folders = ("generator", "engine", "syntax", "conformance")
    modules = (x for name in folders for x in root.glob(f"tests/{name}/test_*.py"))
    return [x for x in modules if not re.search(sees, x.read_text(encoding="utf-8"))]
