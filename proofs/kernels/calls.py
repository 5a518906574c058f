"""Calls of ATen operators, as an export would hold them, taken from torch's samples."""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import nn, randn
from torch.nn import functional
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from proofs.live.operators import operator_infos

SAMPLES_READ = 48  # of each OpInfo
CALLS_KEPT = 10  # of each operator
LARGEST_SAMPLE = 1500
# Their results are unwritten memory, or depend on the storage and not on the elements.
_UNDEFINED = re.compile(r"(new_)?empty|resize|set_|as_strided|_reshape_alias|.*sparse")


class Call(NamedTuple):
    operator: Any
    arguments: dict[Any, Any]  # by name, without those at their defaults


class _Recorder(TorchDispatchMode):
    def __init__(self, largest: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.calls: list[Call] = []
        self._largest = largest

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        parameters = operator._schema.arguments
        given = {p.name: x for p, x in zip(parameters, args, strict=False)}
        given |= kwargs or {}
        for each in parameters:
            value = given.get(each.name)
            has_default = each.has_default_value() and not torch.is_tensor(value)
            if has_default and value == each.default_value:
                given.pop(each.name, None)
        is_own = operator.namespace == "aten" and not _UNDEFINED.match(
            operator.__name__
        )
        if is_own and all(map(self._is_plain, pytree.tree_leaves(given))):
            copies = pytree.tree_map_only(torch.Tensor, torch.clone, given)
            self.calls.append(Call(operator, copies))
        return operator(*args, **(kwargs or {}))

    def _is_plain(self, value: Any) -> bool:
        if not torch.is_tensor(value):
            return not isinstance(value, torch.Generator | torch.ScriptObject)
        is_dense = value.layout == torch.strided and value.is_cpu
        is_dense &= not value.is_nested and not value.is_quantized
        return is_dense and value.numel() <= self._largest


def _record(run: Callable[[], Any], largest: int) -> Iterator[Call]:
    """Inference mode shows composite operators whole; without it, their parts show."""
    for mode in torch.inference_mode, torch.no_grad:
        with contextlib.suppress(Exception), mode(), _Recorder(largest) as recorder:
            run()
        yield from recorder.calls


def _attention_layers() -> Iterator[Callable[[], Any]]:
    attend = functional.scaled_dot_product_attention
    flash = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    q, k, v = (randn(2, 2, 6, 16) for _ in range(3))
    allowed, bias = torch.ones(2, 1, 6, 6, dtype=torch.bool).tril(), randn(2, 1, 6, 6)
    yield partial(attend, q, k, v, allowed)
    yield partial(attend, q, k, v, bias)
    yield partial(attend, q, k, v)
    long = randn(1, 1, 600, 4)  # more keys than a kernel takes at once
    yield partial(attend, randn(1, 1, 3, 4), long, long, randn(3, 600) > -1, scale=0.4)
    yield partial(attend, q[0], k[0], v[0], allowed[0])
    yield partial(attend, q, k, v, is_causal=True, scale=0.5)
    yield partial(flash, q, k, v, attn_mask=bias)
    x, padding = randn(2, 6, 16), torch.arange(6) > torch.tensor([[3], [5]])
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    attention = layer.self_attn
    weights = attention.in_proj_weight, attention.in_proj_bias
    projections: Any = *weights, *attention.out_proj.parameters()
    native = partial(torch._native_multi_head_attention, x, x, x, 16, 2, *projections)
    yield partial(native, padding, mask_type=1)
    yield partial(layer, x, src_key_padding_mask=padding)
    for recurrent in nn.LSTM, nn.GRU, nn.RNN:
        yield partial(recurrent(16, 8, batch_first=True).eval(), x)


def _common_layers() -> Iterator[Callable[[], Any]]:
    """At widths where kernels use vectors and sums grow long, which samples seldom are."""
    x, image, weight = randn(2, 3, 200), randn(2, 4, 8, 9), randn(200)
    yield partial(functional.rms_norm, x, [200], weight, 1e-6)
    yield partial(functional.rms_norm, x, [200])
    yield partial(functional.layer_norm, x, [200], weight, randn(200))
    yield partial(functional.group_norm, image, 2, randn(4), randn(4))
    yield partial(functional.instance_norm, image)
    for training in False, True:
        statistics = randn(4), torch.rand(4) + 0.5, randn(4), randn(4)
        yield partial(functional.batch_norm, image, *statistics, training)
    yield partial(functional.normalize, x, dim=-1)
    yield partial(functional.linear, x, randn(8, 200), randn(8))
    yield partial(torch.matmul, x, randn(2, 200, 4))
    yield partial(functional.conv1d, x, randn(4, 3, 3), randn(4), padding=1)
    yield partial(functional.conv2d, image, randn(6, 4, 3, 3), randn(6), padding=1)
    yield partial(functional.conv2d, image, randn(4, 1, 3, 3), groups=4)
    yield partial(functional.conv_transpose2d, image, randn(4, 2, 2, 2), stride=2)
    yield partial(functional.embedding, torch.tensor([[1, 0, 2]]), x[0])
    yield partial(functional.cross_entropy, x[0], torch.tensor([1, 0, 150]))
    for pool in functional.max_pool2d, functional.avg_pool2d:
        yield partial(pool, image, 3, 2, 1)
    for size in 1, 3:
        yield partial(functional.adaptive_avg_pool2d, image, size)
    for mode in "nearest", "nearest-exact", "bilinear", "bicubic":
        yield partial(functional.interpolate, image, scale_factor=1.7, mode=mode)
    for mode in "constant", "reflect", "replicate", "circular":
        yield partial(functional.pad, image, (1, 2, 2, 1), mode)
    for name in [
        "softmax",
        "log_softmax",
        "sum",
        "mean",
        "var",
        "std",
        "cumsum",
        "logsumexp",
        "argmax",
    ]:
        yield partial(getattr(torch, name), x, -1)
    for name in [
        "gelu",
        "silu",
        "mish",
        "relu",
        "softplus",
        "hardswish",
        "elu",
        "logsigmoid",
        "glu",
    ]:
        yield partial(getattr(functional, name), x)
    yield partial(functional.gelu, x, approximate="tanh")
    for name in [
        "tanh",
        "sigmoid",
        "exp",
        "log",
        "rsqrt",
        "sin",
        "cos",
        "erf",
        "abs",
        "neg",
        "sum",
        "mean",
    ]:
        yield partial(getattr(torch, name), x)
    for name in [
        "add",
        "sub",
        "mul",
        "div",
        "pow",
        "remainder",
        "floor_divide",
        "fmod",
    ]:
        yield partial(getattr(torch, name), x, 3)
        yield partial(getattr(torch, name), x, weight)
    for dtype in torch.float16, torch.bfloat16, torch.int64, torch.uint8, torch.bool:
        yield partial(x.to, dtype)
    yield partial(torch.topk, x, 4)


def _unsampled_layers() -> Iterator[Callable[[], Any]]:
    """What exports hold, though no sample of a fitting size calls it."""
    aten, x, image = torch.ops.aten, randn(4, 40), randn(2, 4, 5, 6)
    norm = image, randn(4), randn(4), randn(4), torch.rand(4) + 0.5
    yield partial(aten._native_batch_norm_legit_no_training, *norm, 0.1, 1e-5)
    yield partial(aten._native_batch_norm_legit_functional, *norm, True, 0.1, 1e-5)
    bias, math = randn(5, 5), aten._scaled_dot_product_attention_math
    yield partial(math, image, randn(2, 4, 5, 6), randn(2, 4, 5, 6), bias)
    yield partial(aten.slice_scatter, x, randn(2, 40), 0, 1, 3)
    yield partial(aten.copy, x, randn(40))
    yield partial(aten.type_as, x, x.half())
    yield partial(aten.col2im, randn(1, 8, 9), [4, 4], [2, 2], [1, 1], [0, 0], [1, 1])
    yield partial(aten._embedding_bag, x, torch.tensor([1, 2, 0]), torch.tensor([0, 2]))
    yield partial(aten.nll_loss, x, torch.tensor([1, 0, 30, -100]))
    yield partial(aten.nll_loss2d, image, torch.randint(4, (2, 5, 6)))
    yield partial(aten.ctc_loss, randn(6, 1, 4), torch.tensor([[1, 2]]), [6], [2])
    yield partial(aten.pad_sequence, [x, x[:2]])
    yield partial(aten.affine_grid_generator, randn(2, 2, 3), [2, 1, 4, 5], False)
    yield partial(aten.fake_quantize_per_tensor_affine, x, 0.1, 3, 0, 255)
    channels = torch.rand(4) + 0.1, torch.zeros(4, dtype=torch.int32)
    yield partial(aten.fake_quantize_per_channel_affine, x, *channels, 0, -128, 127)
    for name in "__and__", "__or__", "__xor__", "__lshift__", "__rshift__":
        yield partial(getattr(aten, name), (x * 9).long(), torch.randint(9, (40,)))
    for name in "bartlett", "blackman", "hamming", "hann", "kaiser":
        yield partial(getattr(aten, f"{name}_window"), 40, dtype=torch.float32)
    for name in "fft_fftfreq", "fft_rfftfreq":
        yield partial(getattr(aten, name), 40, dtype=torch.float32)
    for cell in nn.LSTMCell, nn.GRUCell, nn.RNNCell:
        yield partial(cell(40, 8), x)


def _sampled(by_alias: bool) -> Iterator[Callable[[], Any]]:
    """An export keeps an alias, such as `clip` for `clamp`, as an operator of its own."""
    for info in operator_infos():
        functions = [alias.op for alias in info.aliases] if by_alias else [info.op]
        dtypes = info.supported_dtypes("cpu")
        preferred = torch.float32, torch.int64, *sorted(dtypes, key=str)
        dtype = next((each for each in preferred if each in dtypes), None)
        for function in functions if dtype else ():
            samples: list[Any] = []
            with contextlib.suppress(Exception):  # some need packages such as scipy
                found = info.sample_inputs("cpu", dtype)
                samples += itertools.islice(found, SAMPLES_READ)
            calls = (
                Call(
                    partial(function, x.input, *x.args, **x.kwargs),
                    {"input": x.input, **dict(enumerate(x.args)), **x.kwargs},
                )
                for x in samples
            )
            for call in itertools.islice(_ranked([], calls), CALLS_KEPT):
                yield call.operator


def _form(call: Call) -> str:
    """What tells calls apart, other than their sizes and numbers."""

    def kind(value: Any) -> Any:
        if torch.is_tensor(value):
            return value.dtype, min(value.ndim, 1)
        if isinstance(value, list | tuple):
            return "list"
        return type(value) if type(value) in (int, float) else value

    return repr({name: kind(value) for name, value in call.arguments.items()})


def _worth(call: Call) -> tuple[int, int]:
    """Tensors of some size and of several dimensions show the most."""
    tensors = [x for x in pytree.tree_leaves(call.arguments) if torch.is_tensor(x)]
    first = tensors[0] if tensors else torch.zeros(())
    count = first.numel() * (first.numel() <= LARGEST_SAMPLE)
    return min(count, 32), min(sum(size > 1 for size in first.shape), 4)


def _is_repeatable(call: Call) -> bool:
    if torch.Tag.nondeterministic_seeded not in call.operator.tags:
        return True
    before = torch.get_rng_state()
    with contextlib.suppress(Exception), torch.inference_mode():
        call.operator(**pytree.tree_map_only(torch.Tensor, torch.clone, call.arguments))
    return torch.equal(before, torch.get_rng_state())


def _ranked(common: list[Call], sampled: Iterable[Call]) -> Iterator[Call]:
    """The best call of each form first, and then another of each."""
    forms: dict[str, list[Call]] = defaultdict(list)
    for call in *common, *sorted(sampled, key=_worth, reverse=True):
        forms[_form(call)].append(call)
    ranks = itertools.zip_longest(*(calls[:5:2] for calls in forms.values()))
    return filter(None, itertools.chain.from_iterable(ranks))


def chosen_calls() -> Iterator[list[Call]]:
    """For each operator, the calls to measure, the most telling first."""
    torch.manual_seed(0)
    found: dict[str, tuple[list[Call], list[Call]]] = defaultdict(lambda: ([], []))
    for run in *_attention_layers(), *_common_layers():
        for call in _record(run, 2 * LARGEST_SAMPLE):
            found[str(call.operator)][0].append(call)
    for run in _sampled(by_alias=False):
        for call in _record(run, LARGEST_SAMPLE):
            found[str(call.operator)][1].append(call)
    covered = set(found)
    torch.manual_seed(1)
    for run in itertools.chain(_unsampled_layers(), _sampled(by_alias=True)):
        for call in _record(run, LARGEST_SAMPLE):
            if str(call.operator) not in covered:
                found[str(call.operator)][1].append(call)
    for name in sorted(found):
        repeatable = filter(_is_repeatable, _ranked(*found[name]))
        yield list(itertools.islice(repeatable, CALLS_KEPT))
