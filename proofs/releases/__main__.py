"""Install each release of torch in turn, and run the converted corpus there.

Writes the table in docs/releases.md, unless only some releases are asked for. Exits with
1 if a converted archive fails in torch or gives a wrong result.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from proofs.releases import table
from proofs.releases.column import HERE, run_converted, run_unconverted
from proofs.releases.environments import python_with
from proofs.releases.survey import write_operators
from pt2kit.migrate import Release, parse_release
from pt2kit.migrate.releases import TORCH_RELEASES

ROOT = HERE.parent.parent
CORPUS = ROOT / "tests" / "fixtures"
PAGE = ROOT / "docs" / "releases.md"
EXPORTER = parse_release("2.13")
_TABLE = re.compile(r"(?<=<!-- proof -->\n).*(?=<!-- end of proof -->)", re.DOTALL)


def prove(releases: list[Release], keep_in: Path | None) -> dict[Release, table.Column]:
    archives = sorted(CORPUS.glob("torch-*/*.pt2"))
    columns = {}
    with tempfile.TemporaryDirectory() as scratch:
        further = Path(scratch) / table.FURTHER
        further.mkdir()
        with python_with(EXPORTER, keep_in) as python:
            subprocess.run([python, HERE / "further_cases.py", further], check=True)
        archives += sorted(further.glob("*.pt2"))
        for release in releases:
            with python_with(release, keep_in) as python:
                converted = run_converted(archives, release, python)
                alone = run_unconverted(archives, python)
            columns[release] = table.Column(converted, alone)
            counts = Counter(outcome.verdict for outcome in converted.values())
            print(f"{release.title}: {dict(counts)}", file=sys.stderr, flush=True)
    return columns


def survey(keep_in: Path | None) -> None:
    surveys = {}
    for release in TORCH_RELEASES:
        with python_with(release, keep_in) as python:
            found = subprocess.check_output([python, "-I", HERE / "survey_worker.py"])
        surveys[release] = json.loads(found)
    write_operators(surveys)


def main() -> int:
    parser = argparse.ArgumentParser("python -m proofs.releases", description=__doc__)
    parser.add_argument("releases", nargs="*", type=parse_release, help="default: all")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep and reuse the environments there"
    )
    parser.add_argument(
        "--survey", action="store_true", help="write the table of operators instead"
    )
    options = parser.parse_args()
    if options.survey:
        survey(options.keep)
        return 0
    writable = [release for release in TORCH_RELEASES if release.writable]
    columns = prove(options.releases or writable, options.keep)
    print(text := table.report(columns))
    if not options.releases:
        page = PAGE.read_text(encoding="utf-8")
        PAGE.write_text(_TABLE.sub(lambda _: f"\n{text}\n\n", page), encoding="utf-8")
    verdicts = {o.verdict for c in columns.values() for o in c.converted.values()}
    return int(not verdicts <= {"ran", "refused"})


if __name__ == "__main__":
    sys.exit(main())
