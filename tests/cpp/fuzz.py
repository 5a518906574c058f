"""Fuzzes the generated C++ under AddressSanitizer and UBSan, against Python's codec."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.conformance.schemas import NAMES
from tests.conformance.suite import Suite
from tests.cpp.building import DIFFERENCES, SANITIZERS, driver

BATCH = 5000


def failures(suite, command, inputs, seed):
    for start in range(0, inputs, BATCH):
        texts = suite.inputs(min(BATCH, inputs - start), f"{seed} {start}")
        cases = [suite.case(*each) for each in texts]
        yield from suite.failures(command, cases, DIFFERENCES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--schemas", nargs="+", default=NAMES)
    options = parser.parse_args()
    share, wrong = -(-options.inputs // len(options.schemas)), 0
    for name in options.schemas:
        with tempfile.TemporaryDirectory() as folder:
            suite = Suite(name, Path(folder))
            program = driver(suite.schema, Path(folder), "g++", "-g", *SANITIZERS)
            found = list(failures(suite, [program], share, options.seed))
        print(f"{name}: {share:,} inputs, {len(found)} wrong", *found[:8], sep="\n")
        wrong += len(found)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
