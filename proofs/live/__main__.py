"""Prints the tables of docs/toolkit/torch.md, and fails if the bridge falls short of torch."""

import argparse
import gc
import logging
import multiprocessing
import os
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

# Before torch is imported: its C++ warns of many samples.
os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")

import torch

from proofs.live.operators import check_operator, operator_infos

_ROWS = {
    "samples": "Samples tried",
    "exported": "Exported by torch to a program that runs",
    "operators": "… distinct `OpInfo` entries among them",
    "dynamic": "… with symbolic sizes",
    "ours": "Pass every check",
    "torch": "… compared with torch's own round trip, which also works",
    "run_decompositions": "… `run_decompositions` works on our load",
    "unflatten": "… `unflatten` works on our load",
}


def models() -> None:
    from proofs.live.models import HEADER, MODELS, check_model

    print(HEADER)
    for name in MODELS:
        print(check_model(name), flush=True)


def operators(samples: int, jobs: int, matching: str) -> list[str]:
    infos = operator_infos()
    chosen = [i for i, info in enumerate(infos) if matching in info.full_name]
    total: Counter[str] = Counter()
    failures = []
    gc.freeze()  # or each collection would scan torch's test suite again
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        results = pool.map(check_operator, chosen, repeat(samples))
        for done, (counts, failed) in enumerate(results, start=1):
            total.update(counts)
            failures += failed
            for line in failed:
                print(line, file=sys.stderr, flush=True)
            if done % 50 == 0:
                print(f"{done} of {len(chosen)} operators", file=sys.stderr, flush=True)
    print("| Operator samples | Count |\n|---|--:|")
    for key, title in _ROWS.items():
        print(f"| {title} | {total[key]:,} |")
    return failures if total["exported"] else ["no sample was exported"]


def main() -> int:
    parser = argparse.ArgumentParser("python -m proofs.live", description=__doc__)
    parser.add_argument("--only", choices=["models", "operators"])
    parser.add_argument("--samples", type=int, default=2, help="for each operator")
    parser.add_argument("--matching", default="", help="part of the operators' names")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("torch").setLevel(logging.CRITICAL)
    torch.set_num_threads(1)  # a forked worker cannot use its parent's thread pool

    print(f"torch {torch.__version__}\n")
    failures = []
    if options.only != "models":
        failures = operators(options.samples, options.jobs, options.matching)
        print()
    if options.only != "operators":
        models()
    if failures:
        print(f"{len(failures)} failed", file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
