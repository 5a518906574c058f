"""Saves and loads one program with both sides, each way, and compares the results."""

import copy
import io
import json
import logging
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import torch
from torch.export import ExportedProgram

import pt2kit.torch
from proofs.live.likeness import describe, differences, without_addresses

Call = tuple[tuple[Any, ...], dict[str, Any]]
USES: dict[str, Callable[[ExportedProgram], Any]] = {
    "run_decompositions": lambda program: program.run_decompositions().module(),
    "unflatten": torch.export.unflatten,
}


@dataclass
class Outcome:
    """What torch's own round trip managed. Whatever ours fails at is raised."""

    torch_saves: bool = False
    torch_loads: bool = False
    torch_runs: bool = False
    uses: list[str] = field(default_factory=list)  # those that work on both sides


def saved(
    program: ExportedProgram, save: Any = pt2kit.torch.save, **options: Any
) -> bytes:
    buffer = io.BytesIO()
    save(program, buffer, **options)
    return buffer.getvalue()


def program_json(archive: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(archive)) as members:
        [name] = (n for n in members.namelist() if n.endswith("/models/model.json"))
        return json.loads(members.read(name))


def run(module: Any, call: Call) -> Any:
    args, kwargs = copy.deepcopy(call)
    torch.manual_seed(0)
    return module(*args, **kwargs)


def assert_same(ours: Any, theirs: Any) -> None:
    found = list(islice(differences(ours, theirs), 5))
    assert not found, "\n".join(found)


def assert_gives(module: Any, call: Call, expected: Any, exact: bool = True) -> None:
    """`expected` is the flat outputs. Decompositions may round otherwise."""
    outputs = torch.utils._pytree.tree_leaves(run(module, call))
    tolerance = 0 if exact else 1e-3
    assert len(outputs) == len(expected)
    for output, wanted in zip(outputs, expected, strict=True):
        if isinstance(wanted, torch.Tensor | float):
            torch.testing.assert_close(
                output, wanted, rtol=tolerance, atol=tolerance, equal_nan=True
            )
        else:
            assert output == wanted


def check_round_trips(
    program: ExportedProgram,
    call: Call,
    expected: Any,
    *,
    uses: bool = True,
    exact: bool = True,
    **options: Any,
) -> Outcome:
    """`options` go to our loader. Every run starts from a fresh load."""

    def our_load(data: bytes) -> ExportedProgram:
        return pt2kit.torch.load(io.BytesIO(data), **options)

    def torch_load(data: bytes) -> ExportedProgram:
        return torch.export.load(io.BytesIO(data))

    def gives(module: Any) -> None:
        assert_gives(module, call, expected, exact)

    ours = saved(program)
    assert saved(program) == ours, "saving twice gives different bytes"
    gives(our_load(ours).module())

    outcome = Outcome()
    if (theirs := attempt(saved, program, torch.export.save)) is None:
        return outcome
    outcome.torch_saves = True
    if (reference := attempt(torch_load, theirs)) is None:
        return outcome
    outcome.torch_loads = True
    assert_same(*(without_addresses(program_json(x)) for x in (ours, theirs)))
    description = describe(reference)
    crossed = [our_load(theirs), attempt(torch_load, ours)]
    assert crossed[1] is not None, "torch loads its own file, but not ours"
    for loaded in crossed:
        assert_same(describe(loaded), description)
    outcome.torch_runs = _works(lambda: gives(reference.module()))
    for loaded in crossed if outcome.torch_runs else ():
        gives(loaded.module())

    for name, use in USES.items() if uses else ():

        def check(load: Any, use: Any = use) -> None:
            assert_gives(use(load(theirs)), call, expected, exact=False)

        try:
            check(our_load)
        except Exception:
            if _works(lambda: check(torch_load)):
                raise
        else:
            outcome.uses.append(name)
    return outcome


def attempt(work: Callable[..., Any], *args: Any) -> Any:
    """The result, or None where torch fails at its own part."""
    logging.disable(logging.WARNING)  # one of its warnings cannot be formatted
    try:
        return work(*args)
    except Exception:
        return None
    finally:
        logging.disable(logging.NOTSET)


def _works(work: Callable[[], object]) -> bool:
    return attempt(lambda: [work()]) is not None
