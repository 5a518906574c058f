"""Run the suites named on the command line. With none, run all and rewrite the docs' figures."""

import importlib
import pkgutil
import sys

from benchmarks import report, suites
from benchmarks.harness import Row


def main(chosen: list[str]) -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    if unknown := sorted(set(chosen) - set(known)):
        sys.exit(f"no suite {unknown[0]}; choose from {', '.join(known)}")
    results: dict[str, list[Row]] = {}
    for name in chosen or known:
        print(f"\n{name}")
        results[name] = []
        for row in importlib.import_module(f"{suites.__name__}.{name}").run():
            results[name].append(row)
            print(report.line(row), flush=True)
    print(f"\n{report.tally(results)}")
    if not chosen:
        report.publish(results)


main(sys.argv[1:])
