"""Where the tests' data lies."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
SHARED = ROOT.parent / "shared"


def shared_files(pattern):
    """Files of ../shared to parametrize over.

    With none there it gives the pattern itself, so that the test fails, not skips.
    """
    return sorted(SHARED.glob(pattern)) or [SHARED / pattern]


def case_id(path):
    return f"{path.parent.name}/{path.stem}"
