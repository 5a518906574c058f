"""Recognizes the calls that rebuild a plain tensor."""

from typing import Any

import pt2schema as s
from pt2kit.archive.pickles import allowed
from pt2kit.archive.pickles.nodes import Call, Global, Pairs, StorageRef
from pt2kit.archive.tensor import Storage, Tensor
from pt2kit.archive.tensor_meta import tensor_from_meta
from pt2kit.records import replace

_MOST_ARGUMENTS = 9  # one more than any call here takes; the rest need no copying
_LONGEST_META = 1 << 13


def read_tensor(node: Call, where: str) -> Tensor | None:
    """The tensor or parameter, without the Python attributes that were set on it."""
    match _reduction(node):
        case (
            allowed.PARAMETER | allowed.PARAMETER_WITH_STATE,
            Call() as data,
            bool(grad),
            *_,
        ):
            tensor = _attributed_tensor(_reduction(data), where)
            return tensor and replace(tensor, is_param=True, requires_grad=grad)
        case other:
            return _attributed_tensor(other, where)


def read_bytes(node: object, longest: int) -> bytes | None:
    """Protocol 2 has no opcode for bytes, and spells them as a call."""
    match _reduction(node) if isinstance(node, Call) else node:
        case bytes(data) if len(data) <= longest:
            return data
        case (allowed.BYTES,):
            return b""
        case (allowed.ENCODE, str(text), "latin1") if len(text) <= longest:
            return text.encode("latin1", errors="replace")
    return None


def _reduction(node: Call) -> tuple[Any, ...]:
    """The callee and then the arguments, or nothing if more is done to the object."""
    if node.how == "reduce" and node.is_bare and isinstance(node.args, tuple):
        return (node.callee, *node.args[:_MOST_ARGUMENTS])
    return ()


def _attributed_tensor(call: tuple[Any, ...], where: str) -> Tensor | None:
    match call:
        case (allowed.TENSOR_WITH_STATE, rebuild, allowed.TENSOR_CLASS, tuple(args), _):
            return _plain_tensor((rebuild, *args[:_MOST_ARGUMENTS]), where)
    return _plain_tensor(call, where)


def _plain_tensor(call: tuple[Any, ...], where: str) -> Tensor | None:
    match call:
        case (allowed.TENSOR_V2, StorageRef() as ref, *rest):
            return _view(ref, allowed.STORAGE_DTYPES.get(ref.kind), rest, where)
        case (allowed.TENSOR_V3, StorageRef() as ref, *rest) if len(rest) > 5:
            return _view(ref, _dtype(rest.pop(5)), rest, where)
        case (allowed.META_TENSOR, name, tuple(shape), tuple(strides), bool(grad)):
            if dtype := _dtype(name):
                no_data = Storage(None)
                return Tensor(
                    dtype, shape, no_data, strides, 0, "meta", grad, where=where
                )
        case (
            allowed.TORCH_FAKE | allowed.EXECUTORCH_FAKE as rebuild,
            meta,
            bool(is_param),
        ):
            if described := _fake_meta(read_bytes(meta, _LONGEST_META) or b"", rebuild):
                return tensor_from_meta(described, Storage(None), is_param, where)
    return None


def _view(
    ref: StorageRef, dtype: str | None, rest: list[Any], where: str
) -> Tensor | None:
    # Flags after the hooks mark a lazy conjugate or negation: not a plain view.
    with_flags: list[Any] = rest if len(rest) > 5 else [*rest, None]
    match with_flags:
        case [
            offset,
            tuple(shape),
            tuple(strides),
            bool(grad),
            _,
            None | Pairs([]),
        ] if dtype:
            storage, device = ref.storage, ref.device
            return Tensor(
                dtype, shape, storage, strides, offset, device, grad, where=where
            )
    return None


def _dtype(node: object) -> str | None:
    return allowed.DTYPE_NAMES.get(node) if isinstance(node, Global) else None


def _fake_meta(data: bytes, rebuild: Global) -> s.TensorMeta | None:
    """A fake tensor carries its description as JSON of the release that saved it."""
    try:
        tree: Any = s.parse(data)
        if rebuild == allowed.EXECUTORCH_FAKE:
            # Late, since it loads every step.
            from pt2kit.migrate.steps.executorch import dtypes_in_torch

            tree["dtype"] = int(dtypes_in_torch().get(tree["dtype"], tree["dtype"]))
        # Up to 2.2, as are the null variants.
        if isinstance(tree["storage_offset"], int):
            tree["storage_offset"] = {"as_int": tree["storage_offset"]}
            for size in (*tree["sizes"], *tree["strides"]):
                del size["as_expr"]
        return s.from_dict(s.TensorMeta, tree)
    except (s.DecodeError, KeyError, TypeError):
        return None
