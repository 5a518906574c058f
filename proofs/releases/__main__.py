"""Install each release of torch in turn, and run the converted corpus there.

The models of ../shared run too, if that is there. A run of everything writes the tables
in docs/toolkit/releases.md. Exits with 1 if a converted archive fails in torch or is wrong.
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
from proofs.releases.models import unpack_models
from proofs.releases.survey import write_operators
from pt2kit.migrate import Release, parse_release
from pt2kit.migrate.releases import TORCH_RELEASES

ROOT = HERE.parent.parent
CORPUS = ROOT / "tests" / "fixtures"
PAGE = ROOT / "docs" / "toolkit" / "releases.md"
EXPORTER = parse_release("2.13")
_TABLE = re.compile(r"(?<=<!-- proof -->\n).*(?=<!-- end of proof -->)", re.DOTALL)


def corpus(scratch: Path, keep_in: Path | None) -> list[Path]:
    (further := scratch / table.FURTHER).mkdir()
    with python_with(EXPORTER, keep_in) as python:
        subprocess.run([python, HERE / "further_cases.py", further], check=True)
    faults = (path.with_suffix(".pt2") for path in CORPUS.glob(f"{table.FAULTS}/*.npz"))
    found = CORPUS.glob("torch-*/*.pt2"), faults, further.glob("*.pt2")
    return [path for paths in found for path in sorted(paths)]


def column(
    release: Release, archives: list[Path], models: list[Path], keep_in: Path | None
) -> table.Column:
    with python_with(release, keep_in) as python:
        found = run_converted(archives + models, release, python, models)
        saved = [path for path in archives if path.parent.name.startswith("torch-")]
        alone = run_unconverted(saved, python) if saved else {}
    counts = Counter(outcome.verdict for outcome in found.values())
    print(f"{release.title}: {dict(counts)}", file=sys.stderr, flush=True)
    return table.Column(
        {path: found[path] for path in archives},
        alone,
        {path: found[path] for path in models},
    )


def write_page(text: str) -> None:
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(_TABLE.sub(lambda _: f"\n{text}\n\n", page), encoding="utf-8")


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
    parser.add_argument(
        "--models",
        nargs="?",
        const="",
        metavar="NAME,NAME",
        help="run only ../shared/models, or only those of them",
    )
    options = parser.parse_args()
    if options.survey:
        survey(options.keep)
        return 0
    writable = [release for release in TORCH_RELEASES if release.writable]
    with tempfile.TemporaryDirectory() as scratch:
        only = options.models
        models = unpack_models(Path(scratch), only.split(",") if only else ())
        archives = corpus(Path(scratch), options.keep) if only is None else []
        columns = {
            release: column(release, archives, models, options.keep)
            for release in options.releases or writable
        }
    print(text := table.report(columns))
    if archives and models and not options.releases:
        write_page(text)
    outcomes = (outcome for c in columns.values() for _, outcome in c.converted())
    return int(any(outcome.verdict in table.BROKEN for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
