"""Load and run archives with the installed torch, against what was recorded.

Reads `[[archive, recording], ...]` as JSON, and writes `[[verdict, detail], ...]` to the
file that is its argument. Runs inside each release's environment, so it imports nothing
of this project.
"""

import copy
import gc
import importlib
import json
import logging
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

Call = tuple[tuple[Any, ...], dict[str, Any]]


def prepare() -> Any:
    """Define the corpus's operator, and import what a conversion's notes ask for."""
    importlib.import_module("torch._higher_order_ops.map")
    importlib.import_module("torch._higher_order_ops.wrap")
    library: Any = torch.library.Library("demo", "DEF")  # type: ignore[no-untyped-call]
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: x * 2, "CPU")
    library.impl("twice", lambda x: torch.empty_like(x), "Meta")
    return library


def tensors(arrays: Any, prefix: str) -> list[torch.Tensor]:
    count = sum(key.rstrip("0123456789") == prefix for key in arrays)
    return [torch.from_numpy(arrays[f"{prefix}{index}"]) for index in range(count)]


def recorded_call(case: str, inputs: list[torch.Tensor]) -> Call:
    if case == "kwargs_pytree":
        return ({"a": inputs[0], "b": inputs[1:3]},), {"scale": inputs[3]}
    return (*inputs, *((3, "mul") if case == "const_input" else ())), {}


def wrong_calls(case: str, arrays: Any) -> Iterator[tuple[Any, ...]]:
    """Inputs that the graph could compute with, so only a check turns them away."""
    if refused := tensors(arrays, "refused"):
        yield tuple(refused)
    elif case == "mlp":
        yield (torch.zeros(4, 4),)
    elif case == "dynamic":
        yield (torch.zeros(65, 4),)
    elif case == "derived_dim":
        yield torch.zeros(4), torch.zeros(7)
    elif case == "const_input":
        yield torch.zeros(3), 4, "mul"


def judge(archive: str, recording: Path) -> tuple[str, str]:
    arrays = dict(np.load(recording))
    args, kwargs = recorded_call(recording.stem, tensors(copy.deepcopy(arrays), "in"))
    try:
        module = torch.export.load(archive).module()
        result = module(*args, **kwargs)
    except Exception as error:
        return "failed", f"{type(error).__name__}: {error}"
    outputs = [x.detach() for x in pytree.tree_leaves(result) if torch.is_tensor(x)]
    try:
        torch.testing.assert_close(outputs, tensors(arrays, "out"), equal_nan=True)
    except (AssertionError, TypeError) as error:
        return "wrong", str(error)
    for call in wrong_calls(recording.stem, arrays):
        try:
            module(*call)
        except Exception:
            continue
        return "wrong", "accepts an input that the original refused"
    return "ran", ""


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    library = prepare()
    gc.disable()  # with torch's many objects alive, collecting takes most of the time
    verdicts = [judge(path, Path(recorded)) for path, recorded in json.load(sys.stdin)]
    Path(sys.argv[1]).write_text(json.dumps(verdicts))
    del library


if __name__ == "__main__":
    main()
