"""Export programs that try what the corpus does not, in the corpus's own layout.

usage: python further_cases.py OUT_DIR

Where a case gives inputs that must be refused, they are `refused0…` in NAME.npz.
"""

import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from functorch.experimental import control_flow  # type: ignore[import-untyped]
from torch import Tensor, nn, randn
from torch.export import Dim
from torch.nn import functional
from torch.utils import _pytree as pytree


class Case(NamedTuple):
    name: str
    model: nn.Module
    inputs: tuple[Tensor, ...]
    shapes: Any = None
    refused: tuple[Tensor, ...] = ()
    decompose: bool = False
    strict: bool = False


class Call(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor, y: Tensor) -> Any:
        return self.function(x, y)


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.block = nn.Sequential(
            nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(inplace=True)
        )

    def forward(self, input: Tensor) -> Tensor:
        out = self.block(input)
        out += input
        return functional.relu(out, inplace=True)


def write_through_view(x: Tensor, y: Tensor) -> Tensor:
    total = x + y
    total[0].mul_(2)
    return total


def two_branches(x: Tensor, y: Tensor) -> Any:
    return control_flow.cond(
        x.sum() > 0, lambda a, b: (a + b, a * b), lambda a, b: (a - b, a / b), [x, y]
    )


def two_maps(x: Tensor, y: Tensor) -> Any:
    return control_flow.map(lambda row, b: (row + b, row * b), x, y)


def doubling_loop(x: Tensor, y: Tensor) -> Any:
    count = torch.zeros((), dtype=torch.int64)
    return torch.while_loop(lambda n, a: n < 3, lambda n, a: (n + 1, a * y), (count, x))  # type: ignore[no-untyped-call]


def autocast(x: Tensor, y: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return x @ y


def attend(x: Tensor, y: Tensor, **options: Any) -> Tensor:
    return functional.scaled_dot_product_attention(x, y, y, **options)


def operator_cases() -> Iterator[Case]:
    square, heads = (randn(3, 3), randn(3, 3)), (randn(1, 4, 3, 2), randn(1, 2, 3, 2))
    yield Case("residual", Residual(), (randn(1, 2, 4, 4),))
    yield Case("write_through_view", Call(write_through_view), square)
    yield Case("two_branches", Call(two_branches), square)
    yield Case("two_maps", Call(two_maps), (randn(3, 2), randn(2)))
    yield Case("while_loop", Call(doubling_loop), square)
    solved = Call(lambda x, y: torch.linalg.inv(x + 5 * torch.eye(3)) @ y)
    yield Case("effect", solved, square, decompose=True)
    yield Case("autocast", Call(autocast), square)
    yield Case("grouped_query", Call(lambda x, y: attend(x, y, enable_gqa=True)), heads)
    pad = nn.utils.rnn.pad_sequence
    for side in "left", "right":
        model = Call(lambda x, y, side=side: pad([x, y], padding_side=side))
        yield Case(f"pad_{side}", model, (randn(2), randn(3)))


def kernel_cases() -> Iterator[Case]:
    """The first query sees no key, and the second none of the first 512."""
    allowed = torch.arange(600) >= torch.tensor([[600], [550], [0]])
    bias = randn(3, 600).masked_fill(~allowed, -torch.inf)
    masked = Call(lambda x, y: attend(x[:, :, :3], x, attn_mask=y).flatten(1))
    yield Case("masked_keys", masked, (randn(1, 2, 600, 4), allowed))
    yield Case("biased_keys", masked, (randn(1, 2, 600, 4), bias))
    normed = Call(lambda x, y: functional.rms_norm(x, [4], y))
    extremes = (randn(2, 4) * torch.tensor([[1e-3], [1e3]])).half()
    yield Case("rms_default_eps", normed, (extremes, randn(4).half()))
    yield Case("rms_wide_weight", normed, (extremes, randn(4)))


def shape_cases() -> Iterator[Case]:
    n = Dim("n", min=3, max=50)
    joined = Call(lambda x, y: torch.cat([x, y]))
    shapes, wrong = ({0: 2 * n}, {0: 3 * n + 1}), (randn(8), randn(16))
    yield Case("hidden_root", joined, (randn(8), randn(13)), shapes, wrong)
    wrong = randn(4), randn(5)
    yield Case("equal_sizes", joined, (randn(4), randn(4)), ({0: n}, {0: n}), wrong)
    chosen = Call(lambda x, y: x[x[:, 0] > y].sum(0))
    from_zero = {0: Dim("batch", max=9)}, None
    yield Case(
        "from_zero",
        chosen,
        (randn(4, 3), randn(1)),
        from_zero,
        (randn(10, 3), randn(1)),
    )
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    length = ({1: Dim("length", min=2, max=32)},)
    yield Case("encoder", layer, (randn(2, 5, 8),), length, (randn(2, 33, 8),))
    yield Case("encoder_core", layer, (randn(2, 5, 8),), length, decompose=True)
    free = getattr(Dim, "AUTO", None)
    strided = nn.Sequential(nn.Conv2d(1, 2, 3, stride=2), nn.MaxPool2d(2), nn.Flatten())
    yield Case("strided", strided, (randn(2, 1, 17, 19),), ({0: free, 2: free},))
    halves = Call(lambda x, y: x[: x.shape[0] // 2] + y)
    yield Case("halves", halves, (randn(8), randn(1)), ({0: free}, None))
    even = Call(lambda x, y: x + y if x.shape[0] % 2 == 0 else x - y)
    wrong = randn(7), randn(1)
    yield Case("even_only", even, (randn(8), randn(1)), ({0: free}, None), wrong)


class Counting(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(torch.ones(3, 3))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        row = self.total[1]
        self.total[:, 1:].add_(x[:, :2])
        return row * y


def gates(x: Tensor, y: Tensor) -> Any:
    both = torch.cat([x, y], 1)
    column = both[:, 2]
    left, right = both.chunk(2, 1)
    left.sigmoid_()
    right.t()[1:].tanh_()
    both.view(2, 9).permute(1, 0).unbind()[4].zero_()
    both.diagonal().fill_(7)
    return both, column, left


def narrow_results(x: Tensor, y: Tensor) -> Any:
    half, counts, turned = x.half(), (y > 0).int(), (x + y).t().clone()
    half += y
    turned.masked_fill_(x > 0, 2).triu_()
    counts.cumsum_(0).__iand__(3)
    return half, counts, turned.t().view(9), (x * 2).lt_(y), (x + 1).unsqueeze_(0)


def out_arguments(x: Tensor, y: Tensor) -> Any:
    total, joined = torch.empty_like(x, dtype=torch.float64), torch.empty(0)
    best, places = torch.empty(3), torch.empty(3, dtype=torch.int64)
    torch.add(x, y, out=total)
    torch.sum(y, 0, out=total[1])
    torch.max(x, 1, out=(best, places))
    torch.cat([x, y], out=joined)
    return total, best, places, joined


class Cache(nn.Module):
    """Writes under no_grad, at a place that its input gives."""

    def __init__(self) -> None:
        super().__init__()
        self.keys, self.scale = nn.Buffer(torch.zeros(8, 3)), nn.Parameter(randn(3))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        scaled = x * self.scale
        with torch.no_grad():
            self.keys.narrow(0, y.shape[0], 3).copy_(scaled)
            total = self.keys.sum(0)
        return self.keys * self.scale + total


def mutation_cases() -> Iterator[Case]:
    square = randn(3, 3), randn(3, 3)
    yield Case("counting", Counting(), square)
    yield Case("gates", Call(gates), square)
    yield Case("narrow_results", Call(narrow_results), square)
    yield Case("out_arguments", Call(out_arguments), square)
    position = None, {0: Dim("position", max=4)}
    yield Case("cache", Cache(), (square[0], randn(2)), position)


class EvenLength(nn.Module):
    def forward(self, *args: Tensor) -> Tensor:
        return args[0] * 2 if args[0].shape[0] % 2 == 0 else args[0]


def guard_cases() -> Iterator[Case]:
    """Each branches on its sizes, which leaves a guard that no range implies."""
    conditions: dict[str, tuple[Callable[[Any, Any], Any], int, int]] = {
        "area": (lambda m, n: m * n != 35, 7, 5),
        "either": (lambda m, n: (m % 3 == 0) | (n // 2 > m), 7, 5),
        "least": (lambda m, n: torch.sym_min(m, 2 * n) % 4 == 2, 9, 4),  # type: ignore[no-untyped-call]
        "ratio": (lambda m, n: math.ceil(m / n) == 2, 11, 5),
        "root": (lambda m, n: torch.sym_sqrt(m * n) < 6, 9, 4),
        "bits": (lambda m, n: m ^ n == 3, 7, 5),
    }
    free = {0: getattr(Dim, "AUTO", None)}
    for name, (holds, m, n) in conditions.items():
        model = Call(
            lambda x, y, holds=holds: x * (y.sum() if holds(*x.shape, *y.shape) else 0)
        )
        good, bad = (randn(6), randn(5)), (randn(m), randn(n))
        yield Case(f"guard_{name}", model, good, (free, free), bad)
    even, odd = (randn(6),), (randn(7),)
    yield Case("guard_on_args", EvenLength(), even, ((free,),), odd)
    yield Case("guard_strict", EvenLength(), even, ((free,),), odd, strict=True)
    masked = Call(lambda x, y: torch.cat([x, x[1:]]) * y)
    good, bad = (randn(4), randn(7)), (randn(4), randn(1))
    yield Case("guard_tied", masked, good, (free, free), bad)


def write(case: Case, folder: Path) -> None:
    model = case.model.eval()
    program = torch.export.export(
        model, case.inputs, dynamic_shapes=case.shapes, strict=case.strict
    )
    if case.decompose:
        program = program.run_decompositions()
    torch.export.save(program, folder / f"{case.name}.pt2")
    outputs = pytree.tree_leaves(model(*case.inputs))
    groups = {"in": case.inputs, "out": outputs, "refused": case.refused}
    arrays: dict[str, Any] = {
        f"{prefix}{index}": tensor.detach().numpy()
        for prefix, tensors in groups.items()
        for index, tensor in enumerate(tensors)
    }
    np.savez(folder / f"{case.name}.npz", **arrays)


if __name__ == "__main__":
    torch.manual_seed(0)
    for each in (
        *operator_cases(),
        *shape_cases(),
        *mutation_cases(),
        *guard_cases(),
        *kernel_cases(),
    ):
        write(each, Path(sys.argv[1]))
