"""Load and run archives with the installed torch, against what was recorded.

Reads a list of jobs as JSON, and writes `[[verdict, detail], ...]` to the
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
MODEL_TOLERANCE = 1e-3  # of an output's largest value


def prepare() -> Any:
    """Define the custom operators, and import what a conversion's notes ask for."""
    importlib.import_module("torch._higher_order_ops.map")
    importlib.import_module("torch._higher_order_ops.wrap")
    library: Any = torch.library.Library("demo", "DEF")  # type: ignore[no-untyped-call]
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: x * 2, "CPU")
    library.impl("twice", lambda x: torch.empty_like(x), "Meta")
    experts: Any = torch.library.Library("transformers", "DEF")  # type: ignore[no-untyped-call]
    experts.define(
        "grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor"
    )
    experts.impl("grouped_mm_fallback", grouped_product, "CPU")
    return library, experts


def grouped_product(
    rows: torch.Tensor, weights: torch.Tensor, ends: torch.Tensor
) -> torch.Tensor:
    """Each run of rows times its own matrix. It stands in for Mixtral's operator, since
    no one version of transformers runs on every release."""
    groups = rows.tensor_split(ends[:-1].tolist())
    return torch.cat([x @ weight for x, weight in zip(groups, weights, strict=True)])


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


def model_outputs(program: Any, module: Any, inputs: list[torch.Tensor]) -> list[Any]:
    if module is not None:
        args, kwargs = pytree.tree_unflatten(inputs, program.call_spec.in_spec)
        return list(pytree.tree_leaves(module(*args, **kwargs)))
    stored, given = {**program.state_dict, **program.constants}, iter(inputs)
    specs = program.graph_signature.input_specs
    flat = [stored[spec.target] if spec.target else next(given) for spec in specs]
    return list(program.graph_module(*flat))


class LibraryFailure(Exception):
    """The archive does not load, for the very reason that its library does not import."""


def load_with(archive: str, library: str | None) -> Any:
    try:
        importlib.import_module(library or "torch")
    except Exception as lacking:
        try:
            return torch.export.load(archive)
        except Exception as error:
            if str(lacking) in str(error):
                raise LibraryFailure from error
            raise
    return torch.export.load(archive)


def judge_model(archive: str, recording: Path, library: str | None) -> tuple[str, str]:
    """At each recorded size. torch runs a joint graph only through `graph_module`."""
    try:
        program = load_with(archive, library)
    except LibraryFailure:
        return "library", str(library)
    except Exception as error:
        return "failed", f"{type(error).__name__}: {error}"
    try:
        module = None if recording.stem == "joint" else program.module()
        for path in filter(Path.exists, [recording, recording.with_suffix(".alt.npz")]):
            arrays = dict(np.load(path))
            outputs = model_outputs(program, module, tensors(arrays, "in"))
            if problem := mismatch(outputs, tensors(arrays, "out")):
                return "wrong", f"{path.name}: {problem}"
    except Exception as error:
        return "failed", f"{type(error).__name__}: {error}"
    return "ran", ""


def mismatch(outputs: list[Any], recorded: list[torch.Tensor]) -> str | None:
    if [x.shape for x in outputs] != [x.shape for x in recorded]:
        return "other shapes"
    for index, (found, wanted) in enumerate(zip(outputs, recorded, strict=True)):
        error = (found.detach().double() - wanted.double()).abs().max()
        if not error <= MODEL_TOLERANCE * (largest := wanted.double().abs().max()):
            return (
                f"output {index} is off by {error / largest:.1e} of its largest value"
            )
    return None


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    libraries = prepare()
    gc.disable()  # with torch's many objects alive, collecting takes most of the time
    verdicts = [
        (
            judge_model(job["archive"], Path(job["recording"]), job["library"])
            if job["is_model"]
            else judge(job["archive"], Path(job["recording"]))
        )
        for job in json.load(sys.stdin)
    ]
    Path(sys.argv[1]).write_text(json.dumps(verdicts))
    del libraries


if __name__ == "__main__":
    main()
