"""Write the cases that every release runs: each call, on ordinary inputs and at the edges.

usage: python -m proofs.kernels.cases OUT_FILE

They are plain data, made once, so that each release gets the very same bytes.
"""

import bisect
import ctypes
import math
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from proofs.kernels.calls import Call, chosen_calls
from pt2kit.migrate.kernels.conditions import dtype_rank
from pt2kit.migrate.kernels.differences import dim_orders

Arguments = dict[str, Any]
# The condition, the size of the values that it makes, and the arguments.
Variant = tuple[str, float, Arguments]

CALLS_AT_EDGES = 4
CALLS_IN_EACH_DTYPE = 2
FLOATS = torch.float32, torch.float16, torch.bfloat16
OTHERS = (
    torch.float64,
    torch.complex64,
    torch.int64,
    torch.int32,
    torch.uint8,
    torch.bool,
)
# Where exp or a square overflows, and where a square or the value itself underflows.
SCALES = {
    torch.float32: (1e30, 1e-25),
    torch.float16: (4e2, 6e4, 1e-3, 1e-6),
    torch.bfloat16: (4e2, 1e30, 1e-3, 1e-25),
}
_MAGNITUDES = "tiny", "small", "large", "huge"


def _tensors(arguments: Any) -> list[Tensor]:
    return [x for x in pytree.tree_leaves(arguments) if torch.is_tensor(x)]


def _mapped(arguments: Arguments, change: Callable[[Tensor], Tensor]) -> Arguments:
    return dict(pytree.tree_map_only(Tensor, change, arguments))


def _leading(arguments: Arguments) -> Tensor | None:
    """The tensor whose dtype names the case."""
    tensors = _tensors(arguments)
    return min(tensors, key=lambda x: dtype_rank(_name(x.dtype)), default=None)


def _changed(arguments: Arguments, one: Any, new: Tensor) -> Arguments:
    return _mapped(arguments, lambda x: new if x is one else x)


def _cast(arguments: Arguments, dtype: torch.dtype) -> Arguments:
    """The leading dtype is replaced. Indices and masks beside it stay."""
    leading = _leading(arguments)
    old = arguments.get("dtype") if leading is None else leading.dtype

    def cast(x: Any) -> Any:
        if not torch.is_tensor(x) or x.dtype != old:
            return dtype if isinstance(x, torch.dtype) and x == old else x
        if x.is_floating_point() and dtype.is_complex:
            return torch.complex(x.float(), x.float() * -0.5)
        if x.is_floating_point() and not dtype.is_floating_point:
            return x > 0 if dtype == torch.bool else x.long().to(dtype)
        return x.to(dtype)

    return dict(pytree.tree_map(cast, arguments))


def _with_special(arguments: Arguments, first: float, last: float) -> Arguments:
    """Few elements, so that they do not drown the whole result."""
    leading = _leading(arguments)

    def spoil(x: Tensor) -> Tensor:
        if not x.is_floating_point() or not x.numel():
            return x
        flat = x.flatten().clone()
        flat[-1] = last
        if x is leading:
            flat[min(1, len(flat) - 1)] = first
        return flat.view(x.shape)

    return _mapped(arguments, spoil)


def _with_row(x: Tensor, value: float) -> Tensor:
    """The first row is all `value`, and so is the third, but for its last element."""
    rows = x.reshape(-1, x.shape[-1] if x.ndim else 1).clone()
    rows[0] = rows[2:3, :-1] = value
    if x.dtype == torch.bool:  # which of the two masks is not known
        rows[1:2] = True
    return rows.view(x.shape)


def _masked(arguments: Arguments, leading: Tensor) -> Variant:
    masks = _tensors([x for name, x in arguments.items() if "mask" in name])
    mask = masks[0] if masks and masks[0].numel() else leading
    hidden = _with_row(mask, -math.inf if mask.is_floating_point() else 0)
    condition = "infinite" if mask is leading else "masked"
    return condition, 1, _changed(arguments, mask, hidden)


def _edges(arguments: Arguments) -> Iterator[Variant]:
    x = _leading(arguments)
    if x is None or not x.numel() or x.dtype not in SCALES:
        return
    yield "nan", 1, _with_special(arguments, math.nan, math.nan)
    yield "infinite", 1, _with_special(arguments, math.inf, -math.inf)
    yield _masked(arguments, x)
    yield "zeros", 1, _changed(arguments, x, _with_row(x, 0))
    unit = x.double() / x.double().nan_to_num(0, 0, 0).abs().max().clamp_min(1e-3)
    for scale in SCALES[x.dtype]:
        scaled = _changed(arguments, x, (unit * scale).to(x.dtype))
        yield _MAGNITUDES[bisect.bisect([1e-4, 1, 1e3], scale)], scale, scaled


def _large_integers(arguments: Arguments, dtype: torch.dtype) -> Iterator[Variant]:
    """Odd and near the dtype's end, so that a float cannot hold them."""
    cast = _cast(arguments, dtype)
    if (x := _leading(cast)) is not None and x.dtype == dtype:
        step = torch.iinfo(dtype).max // 11
        yield "huge", 1, _changed(cast, x, x.clamp(-10, 10) * step + 1)


def _relaid(x: Tensor, layout: str) -> Tensor:
    dims = dim_orders(x.ndim).get(layout, range(x.ndim))
    return (
        x.permute(list(dims))
        .contiguous()
        .permute([dims.index(d) for d in sorted(dims)])
    )


def _layouts(arguments: Arguments) -> Iterator[Variant]:
    rank = max((x.ndim for x in _tensors(arguments)), default=0)
    for layout in list(dim_orders(rank))[1:]:
        yield layout, 1, _mapped(arguments, partial(_relaid, layout=layout))
    if rank:
        yield "spaced", 1, _mapped(arguments, lambda x: torch.stack([x, x], -1)[..., 0])


def _emptied(arguments: Arguments) -> Iterator[Variant]:
    if (leading := _leading(arguments)) is not None and leading.ndim:
        batch = leading.shape[:1]
        empty = _mapped(arguments, lambda x: x[:0] if x.shape[:1] == batch else x)
        yield "empty", 1, empty


def _variants(arguments: Arguments, place: int) -> Iterator[list[Variant]]:
    """In groups. If a release cannot run the first of a group, it skips the others."""
    leading = _leading(arguments)
    if leading is not None and leading.dtype not in (*FLOATS, *OTHERS):
        yield [("ordinary", 1, arguments)]
        return
    own = chain(_layouts(arguments), _emptied(arguments), _edges(arguments))
    own = own if place < CALLS_AT_EDGES else chain()
    yield [("ordinary", 1, arguments), *own]
    if leading is None and "dtype" not in arguments:
        return
    is_float = leading is None or leading.is_floating_point()
    for dtype in FLOATS[1:] if is_float else ():
        cast = _cast(arguments, dtype)
        edges = list(_edges(cast) if place < CALLS_AT_EDGES else ())
        edges += _layouts(cast) if place == 0 else ()
        yield [("ordinary", 1, cast), *edges]
        floats = [x for x in _tensors(arguments) if x.is_floating_point()]
        if len(floats) > 1 and place < CALLS_IN_EACH_DTYPE:
            yield [("mixed", 1, _changed(arguments, floats[0], floats[0].to(dtype)))]
    for dtype in OTHERS if place < CALLS_IN_EACH_DTYPE else ():
        is_wide = dtype in (torch.int64, torch.int32)
        large = _large_integers(arguments, dtype) if is_wide else ()
        yield [("ordinary", 1, _cast(arguments, dtype)), *large]


def _name(constant: Any) -> str:
    return str(constant).removeprefix("torch.")


def _plain(value: Any) -> Any:
    """A tensor, a dtype or a device becomes a tuple, which `worker.py` reads."""
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, torch.dtype | torch.layout | torch.memory_format):
        return (_name(value),)
    if isinstance(value, torch.device):
        return value.type
    if not torch.is_tensor(value):
        return value
    x = value.resolve_conj().resolve_neg()
    span = 1 + sum((n - 1) * step for n, step in zip(x.shape, x.stride(), strict=True))
    data = ctypes.string_at(x.data_ptr(), span * x.itemsize) if x.numel() else b""
    return _name(x.dtype), tuple(x.shape), x.stride(), data


def _case(call: Call, is_first: bool, variant: Variant) -> dict[str, Any]:
    condition, scale, arguments = variant
    leading = _leading(arguments)
    dtype = arguments.get("dtype", torch.float32) if leading is None else leading.dtype
    is_empty = any(not x.numel() for x in _tensors(arguments))
    return {
        "operator": str(call.operator),
        "condition": "empty" if is_empty else condition,
        "dtype": _name(dtype),
        "scale": scale,
        "is_first": is_first,
        "arguments": {name: _plain(value) for name, value in arguments.items()},
    }


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with torch.no_grad():
        cases = [
            _case(call, position == 0, variant)
            for calls in chosen_calls()
            for place, call in enumerate(calls)
            for group in _variants(call.arguments, place)
            for position, variant in enumerate(group)
        ]
    Path(sys.argv[1]).write_bytes(pickle.dumps(cases, 4))


if __name__ == "__main__":
    main()
