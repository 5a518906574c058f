"""Run the suites named on the command line. With none, run all and rewrite the docs' figures.

`--publish` rewrites them after a run of some suites too, from the last run of each.
"""

import importlib
import pkgutil
import sys

from benchmarks import report, suites
from benchmarks.harness import Row


def main(words: list[str]) -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    chosen = [word for word in words if word != "--publish"]
    if unknown := sorted(set(chosen) - set(known)):
        sys.exit(f"no suite {unknown[0]}; choose from {', '.join(known)}")
    results: dict[str, list[Row]] = {}
    for name in chosen if words else known:
        print(f"\n{name}")
        results[name] = []
        for row in importlib.import_module(f"{suites.__name__}.{name}").run():
            results[name].append(row)
            print(report.line(row), flush=True)
        report.remember(name, results[name])
    print(f"\n{report.tally(results)}")
    if not words or "--publish" in words:
        report.publish({name: report.last_run(name) for name in known})


main(sys.argv[1:])
