"""torch's own operator samples (`OpInfo`), each exported as a program of one call."""

import functools
from collections import Counter
from typing import Any

import torch
from torch.export import Dim, ExportedProgram
from torch.utils import _pytree as pytree

from proofs.live.round_trip import Call, assert_gives, attempt, check_round_trips, run

# Their outputs are memory that was never written.
_UNINITIALIZED = ("empty", "new_empty", "resize")


@functools.cache
def operator_infos() -> list[Any]:
    from torch.testing._internal.common_methods_invocations import op_db

    return list(op_db)


class _OneCall(torch.nn.Module):
    """The sample's tensors are inputs; its other arguments are literals."""

    def __init__(self, info: Any, sample: Any) -> None:
        super().__init__()
        leaves, spec = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
        self.parts = info.op, leaves, spec

    def inputs(self) -> tuple[torch.Tensor, ...]:
        return tuple(x.clone() for x in self.parts[1] if torch.is_tensor(x))

    def forward(self, *tensors: torch.Tensor) -> Any:
        operator, leaves, spec = self.parts
        given = iter(tensors)
        filled = [next(given) if torch.is_tensor(x) else x for x in leaves]
        first, args, kwargs = pytree.tree_unflatten(filled, spec)
        return pytree.tree_leaves(operator(first, *args, **kwargs))


def check_operator(index: int, count: int) -> tuple[Counter[str], list[str]]:
    """Counts and failures for `count` samples.

    The last, and every second one before it, has dynamic shapes if torch can trace so.
    """
    info = operator_infos()[index]
    counts: Counter[str] = Counter()
    failures = []
    for number, sample in enumerate(_samples(info, count)):
        counts["samples"] += 1
        export = functools.partial(_export, info, sample)
        wants_dynamic = (number + count) % 2 == 1
        exported = (wants_dynamic and attempt(export, True)) or attempt(export, False)
        if not exported:
            continue
        program, call, expected = exported
        counts.update(exported=1, dynamic=bool(program.range_constraints))
        try:
            outcome = check_round_trips(program, call, expected)
        except Exception as error:
            failures.append(f"{info.full_name} #{number}: {error!r}"[:1000])
            continue
        counts.update(["ours", *outcome.uses])
        counts.update(torch=outcome.torch_runs)
    counts["operators"] = bool(counts["exported"])
    return counts, failures


def _samples(info: Any, count: int) -> list[Any]:
    """Spread over the operator's list, up to its last, which has the most arguments."""
    dtypes = info.supported_dtypes("cpu")
    if not dtypes or info.name.startswith(_UNINITIALIZED):
        return []
    dtype = torch.float32 if torch.float32 in dtypes else min(dtypes, key=str)
    samples = list(info.sample_inputs("cpu", dtype))
    picks = {(len(samples) - 1) * (step + 1) // count for step in range(count)}
    return [samples[pick] for pick in sorted(picks)] if samples else []


def _export(
    info: Any, sample: Any, is_dynamic: bool
) -> tuple[ExportedProgram, Call, Any]:
    """Raises unless torch exports the sample to a program that repeats its outputs."""
    model = _OneCall(info, sample)
    args = model.inputs()
    shapes = (
        (tuple((Dim.AUTO,) * x.ndim for x in args),) if is_dynamic and args else None
    )
    program = torch.export.export(model, args, dynamic_shapes=shapes)
    call: Call = model.inputs(), {}
    module = program.module()
    expected = pytree.tree_leaves(run(module, call))
    assert_gives(module, call, expected)
    return program, call, expected
