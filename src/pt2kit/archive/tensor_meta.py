"""Between a `Tensor` and the schema's `TensorMeta`."""

import pt2schema as s
from pt2kit.archive.tensor import Storage, Tensor
from pt2kit.errors import FormatError
from pt2kit.ir.additions import added_fields
from pt2kit.ir.devices import device_text, parse_device
from pt2kit.ir.dtypes import dtype_name, dtype_number, dtype_of
from pt2kit.ir.unknown import member_name
from pt2kit.messages import located, quoted
from pt2kit.records import replace


def tensor_from_meta(
    meta: s.TensorMeta, storage: Storage, is_param: bool, where: str
) -> Tensor:
    is_newer = isinstance(meta.dtype, s.UnknownMember)
    with located(where):
        if meta.layout != s.Layout.Strided:
            raise FormatError(
                f"raw bytes cannot have the layout {member_name(meta.layout)}"
            )
        if len(meta.strides) != len(meta.sizes):
            raise FormatError("its strides do not fit its sizes")
        tensor = Tensor(
            dtype=dtype_name(meta.dtype) if is_newer else dtype_of(meta.dtype).name,
            shape=tuple(map(_number, meta.sizes)),
            storage=storage,
            strides=tuple(map(_number, meta.strides)),
            offset=_number(meta.storage_offset),
            device=device_text(meta.device),
            requires_grad=meta.requires_grad,
            is_param=is_param,
            where=where,
        )
    if not tensor.has_data and not tensor.numel and tensor.device != "meta":
        return replace(tensor, storage=Storage(b""))  # empty, which is all its data
    return tensor


def meta_from_tensor(tensor: Tensor) -> s.TensorMeta:
    meta = s.TensorMeta(
        dtype=dtype_number(tensor.dtype),
        sizes=[s.SymInt.create(as_int=size) for size in tensor.shape],
        requires_grad=tensor.requires_grad,
        device=parse_device(tensor.device),
        strides=[s.SymInt.create(as_int=stride) for stride in tensor.strides],
        storage_offset=s.SymInt.create(as_int=tensor.offset),
        layout=s.Layout.Strided,
    )
    if stored := tensor.entry and tensor.entry.tensor_meta:
        device = replace(meta.device, **added_fields(stored.device))
        meta = replace(meta, device=device, **added_fields(stored))
    return meta


def _number(size: s.SymInt) -> int:
    """A size. Only a fake tensor has symbolic ones, and then the hint is its size."""
    if size.type == "as_int":
        return size.as_int
    if size.type != "as_expr":
        raise FormatError(f"a size given as SymInt.{size.type} has no value")
    hint = size.as_expr.hint
    if hint is None or hint.type != "as_int":
        raise FormatError(f"the size {quoted(size.as_expr.expr_str)} has no value")
    return hint.as_int
