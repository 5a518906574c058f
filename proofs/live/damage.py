"""If torch cannot load a damaged program, or call it, `validate` has a finding.

`python -m proofs.live.damage COUNT` tries that many mutants of the fixtures.
"""

import collections
import contextlib
import copy
import io
import json
import random
import sys
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from proofs.live.round_trip import attempt
from pt2kit import graph

FIXTURES = Path(__file__).parents[2] / "tests" / "fixtures" / "torch-2.13"
CASES = ("mlp", "conv_bn", "cond", "const_input", "constants", "buffer_mutation")
CASES += ("derived_dim", "kwargs_pytree", "multi_out", "no_grad", "unbacked")  # type: ignore[assignment]
_ARGUMENTS: list[Any] = [
    {"as_int": 1},
    {"as_none": True},
    {"as_ints": [1]},
    {"as_string": "a"},
    {"as_float": 0.5},
    {"as_bool": True},
]


class _Kernels(TorchFunctionMode):
    """Notes whether an operator has been called, even one made of other operators."""

    reached = False

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.reached |= isinstance(func, torch._ops.OpOverload)
        return func(*args, **(kwargs or {}))


def _places(tree: Any) -> Iterator[tuple[Any, Any, str]]:
    """Each container with one of its keys, and the way there."""
    keys = range(len(tree)) if isinstance(tree, list) else tree
    for key in keys if isinstance(tree, list | dict) else ():
        yield tree, key, f"/{key}"
        yield from ((a, b, f"/{key}{way}") for a, b, way in _places(tree[key]))


def damage(tree: Any, dice: random.Random) -> str:
    """Change one place, mostly in a way that the schema allows. Says what it did."""
    places = list(_places(tree))
    # Else nearly all of them would lie in the tables of metadata.
    places = [x for x in places if "_values/" not in x[2] or dice.random() < 0.1]
    holder, key, way = dice.choice(places)
    old = holder[key]
    alike = [
        h[k]
        for h, k, _ in places
        if k == key and type(h) is type(holder) and h[k] != old
    ]
    choices: list[Any] = [dice.choice(alike)] if alike else []
    if isinstance(old, bool):
        choices.append(not old)
    elif isinstance(old, int):
        choices += old + 1, old - 1
    elif isinstance(old, str):
        cut = dice.randrange(len(old) + 1)
        choices += old + "x", old[:cut] + old[cut + 1 :]
    elif isinstance(old, list) and old:
        cut = dice.randrange(len(old))
        choices += old[:cut] + old[cut + 1 :], [*old, old[cut]], old[::-1]
    elif isinstance(old, dict) and key == "arg":
        choices += _ARGUMENTS
    elif isinstance(old, dict) and old:
        gone = dice.choice(list(old))
        choices.append({k: v for k, v in old.items() if k != gone})
    holder[key] = copy.deepcopy(dice.choice(choices or [None]))
    return f"{way}: {old!r:.150} -> {holder[key]!r:.150}"


def mutant(seed: int) -> tuple[bytes, Any, str]:
    """An archive, the inputs that it took before, and what was done to it."""
    dice = random.Random(seed)
    path = FIXTURES / f"{dice.choice(CASES)}.pt2"
    out = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(out, "w") as target:
        for name in source.namelist():
            data = source.read(name)
            if name.endswith("models/model.json"):
                change = damage(tree := json.loads(data), dice)
                data = json.dumps(tree).encode()
            elif name.endswith("sample_inputs/model.pt"):
                call = torch.load(io.BytesIO(data))
            target.writestr(name, data)
    return out.getvalue(), call, f"{path.stem} {change}"


def _refusal(data: bytes, call: Any) -> str | None:
    """Why torch cannot load or call it, unless that is a kernel's doing."""
    kernels = _Kernels()
    try:
        module = torch.export.load(io.BytesIO(data)).module()
    except Exception as error:
        return f"{error.__context__ or error!r:.200}"
    try:
        module(*call[0], **call[1])
    except Exception as error:
        with kernels:
            attempt(lambda: module(*call[0], **call[1]))
        # A call that does not fit its operator counts wherever it stands.
        is_unfit = "Declaration: " in str(error)
        return None if kernels.reached and not is_unfit else f"{error!r:.200}"
    return None


def misses(seeds: range, counts: collections.Counter[str]) -> Iterator[str]:
    """The mutants that torch refuses, and in which `validate` finds nothing."""
    for seed in seeds:
        data, call, change = mutant(seed)
        if graph.validate(data):
            counts["found"] += 1
            continue
        # A mutant may end in the middle of a region without gradients.
        with torch.enable_grad(), contextlib.redirect_stderr(io.StringIO()):
            why = attempt(_refusal, data, call)
        if why:
            counts["missed"] += 1
            yield f"{seed}: {change}\n    {why}"
        else:
            counts["harmless, or left to a kernel"] += 1


def main() -> int:
    warnings.simplefilter("ignore")
    counts: collections.Counter[str] = collections.Counter()
    for line in misses(range(*map(int, sys.argv[1:] or ["5000"])), counts):
        print(line, flush=True)
    print(dict(counts))
    return bool(counts["missed"])


if __name__ == "__main__":
    sys.exit(main())
