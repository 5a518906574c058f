"""The toolkit's part of `make check`."""

import subprocess
import sys

from pt2kit import schema_check
from pt2kit.ir.dtypes import DTYPES
from tests.paths import ROOT


def test_it_passes_with_the_standard_library_alone():
    command = [sys.executable, "-BS", "-m", "pt2kit.schema_check"]
    env = {"PYTHONPATH": "src:generated"}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_dtype_without_a_row_fails(monkeypatch, capsys):
    fewer = {name: row for name, row in DTYPES.items() if name != "uint64"}
    monkeypatch.setattr(schema_check, "DTYPES", fewer)
    assert schema_check.main() == 1
    assert 'DType("uint64", ScalarType.UINT64, BYTES' in capsys.readouterr().err
