"""Compares the engines on one generated package: FOLDER SEED COUNT. Prints the counts."""

import importlib
import json
import random
import sys
from pathlib import Path

from tests.engine.comparison import Comparison

if __name__ == "__main__":
    folder, seed, count = sys.argv[1:]
    sys.path.insert(0, folder)
    comparison = Comparison(importlib.import_module("pkg"))
    schema = json.loads(Path(folder, "schema.json").read_bytes())
    comparison.run(random.Random(int(seed)), schema, int(count))
    print(json.dumps(comparison.counts))
