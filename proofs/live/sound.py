"""If torch saves a program and loads it again, every tool takes that file.

`python -m proofs.live.sound` sweeps torch's ExportDB, its higher-order operator samples
and some awkward inputs, each strict and not, with fixed and with dynamic sizes.
"""

import collections
import enum
import io
import itertools
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import torch
from torch.export import Dim, ExportedProgram
from torch.utils import _pytree as pytree

import pt2kit
import pt2kit.torch
from proofs.live.round_trip import assert_gives, attempt, run, saved
from pt2kit import graph

_ASSEMBLY = "torch.ops.higher_order.inline_asm_elementwise"  # code, so it needs leave


class Case(NamedTuple):
    model: torch.nn.Module
    args: tuple[Any, ...]
    kwargs: dict[str, Any] | None = None
    shapes: Any = None


class Mode(enum.Enum):
    FAST = "fast"
    EXACT = "exact"


class Calling(torch.nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *args: Any) -> Any:
        return self.function(*args)


@cache
def _library() -> Any:
    library: Any = torch.library.Library("sound", "FRAGMENT")  # type: ignore[no-untyped-call]
    library.define(f"scale(Tensor x, {_enum_type()} mode) -> Tensor")
    scale = lambda x, mode: x * (2 if mode is Mode.FAST else 3)  # noqa: E731
    library.impl("scale", scale, "CompositeExplicitAutograd")
    return library


def _enum_type() -> str:
    from torch._library.opaque_object import get_opaque_type_name

    return str(get_opaque_type_name(Mode))


def _with_enums(x: torch.Tensor) -> Any:
    return torch.ops.sound.scale(x, Mode.FAST) - torch.ops.sound.scale(
        x + 1, Mode.EXACT
    )


def _halves(inputs: Any) -> Any:
    return [x.reshape(2, -1) for x in inputs.values()]


def _cond_on_size(x: torch.Tensor) -> Any:
    n = x.shape[0]
    return torch.cond(x.sum() > 0, lambda x: x + n, lambda x: x - n, (x,))


def _awkward() -> Iterator[tuple[str, Case]]:
    _library()
    x = torch.arange(48.0).reshape(8, 6)
    keys: list[Any] = [True, None, 1.5, -2, float("inf"), "a\tb", "c\\d", "é"]
    cases: dict[str, tuple[Callable[..., Any], Any]] = {
        "sliced": (torch.sin, x[2:5]),
        "strided": (torch.cos, x[1::2, 1:5]),
        "turned": (lambda x: x.contiguous().view(-1), x.t()[1:]),
        "reads_layout": (lambda x: x * x.stride(0) + x.storage_offset(), x[2:, :4]),
        "conjugate": (torch.abs, torch.complex(x, x).conj()),
        "cond_on_size": (_cond_on_size, x),
        "enum_argument": (_with_enums, x),
        "odd_keys": (_halves, {key: torch.ones(4) for key in keys}),
        "default_dict": (_halves, collections.defaultdict(list, a=torch.ones(4))),
        "bounded_deque": (lambda xs: xs[0] + 1, collections.deque([x], maxlen=3)),
    }
    for name, (function, value) in cases.items():
        yield name, Case(Calling(function), (value,))


@cache
def cases() -> dict[str, Case]:
    from torch._export.db.examples import all_examples
    from torch.testing._internal.hop_db import hop_db

    found = dict(_awkward())
    for name, x in all_examples().items():  # type: ignore[no-untyped-call]
        found[f"db.{name}"] = Case(
            x.model, x.example_args, x.example_kwargs, x.dynamic_shapes
        )
    for info in hop_db:
        samples = attempt(lambda x=info: list(x.sample_inputs("cpu", torch.float32)))
        for sample in (samples or [])[:1]:
            first = sample.input if isinstance(sample.input, tuple) else (sample.input,)
            found[f"hop.{info.full_name}"] = Case(
                Calling(info.op), (*first, *sample.args)
            )
    return found


def _export(case: Case, strict: bool, dynamic: bool) -> ExportedProgram:
    shapes = case.shapes
    if dynamic and shapes is None:
        shapes = torch.export.ShapesCollection()  # type: ignore[no-untyped-call]
        for x in filter(torch.is_tensor, pytree.tree_leaves((case.args, case.kwargs))):
            shapes[x] = [Dim.AUTO] * x.dim()
    shapes = shapes if dynamic else None
    return torch.export.export(
        case.model, case.args, case.kwargs, dynamic_shapes=shapes, strict=strict
    )


def check_case(name: str, strict: bool, dynamic: bool) -> bool:
    """False if torch itself cannot export, save or load it."""
    case = cases()[name]
    program = attempt(_export, case, strict, dynamic)
    data = program and attempt(saved, program, torch.export.save)
    if data and name == "enum_argument":
        data = saved(
            program
        )  # torch's save leaves the members out; its load takes ours
    reference = data and attempt(torch.export.load, io.BytesIO(data))
    if not reference:
        return False
    call = case.args, case.kwargs or {}
    expected = attempt(lambda: pytree.tree_leaves(run(reference.module(), call)))
    # Findings of these kinds say what torch would run, not that anything is wrong.
    findings = [
        x
        for x in graph.validate(data)
        if x.code not in ("foreign-pickle", "treespec-import", "text-in-code")
    ]
    assert not [x for x in findings if expected or x.severity == "error"], findings
    ours = saved(program)
    for table in (pt2kit.Archive.weights, pt2kit.Archive.constants):
        assert table(pt2kit.open(ours)).keys() == table(pt2kit.open(data)).keys()
    canonical = graph.canonicalize(data).tobytes()
    for other in (ours, canonical):
        assert graph.digest(other, method=2) == graph.digest(data, method=2)
        assert graph.diff(other, data).same
    for file in (data, canonical):
        loaded = pt2kit.torch.load(file, allow_operators=[_ASSEMBLY])
        if expected:
            assert_gives(loaded.module(), call, expected)
    return True


def main() -> int:
    warnings.simplefilter("ignore")
    counts: collections.Counter[str] = collections.Counter()
    names = [name for name in cases() if any(x in name for x in sys.argv[1:] or [""])]
    for name, strict, dynamic in itertools.product(names, (False, True), (False, True)):
        try:
            counts[
                "passed" if check_case(name, strict, dynamic) else "beyond torch"
            ] += 1
        except Exception as error:
            counts["failed"] += 1
            print(f"{name} {strict=} {dynamic=}: {error!r:.600}", flush=True)
    print(dict(counts))
    return bool(counts["failed"] or not counts["passed"])


if __name__ == "__main__":
    sys.exit(main())
