"""Strip sample inputs or weights, to share a graph."""

import functools
import warnings
from dataclasses import replace

import pt2schema as s
from pt2kit.archive import Archive, Delegate, Opaque, Tensor
from pt2kit.archive.container.blobs import spool
from pt2kit.archive.signature import find_homes, stored_metadata
from pt2kit.archive.tensor import Storage
from pt2kit.archive.tensor_meta import tensor_from_meta
from pt2kit.messages import listed, quoted
from pt2kit.tools.edit.rewriting import ProgramEdit, chosen_programs, rewrite
from pt2kit.tools.sources import Source, as_archive


def strip_sample_inputs(archive: Source, name: str | None = None) -> Archive:
    """A copy without the inputs that the program was exported with."""
    archive = as_archive(archive)
    result = archive.copy()
    for each in chosen_programs(result, name):
        if result.sample_inputs_bytes(each) and result.program(each).guards_code:
            warnings.warn(
                f"{quoted(each)} has guard code, which torch runs only beside sample "
                "inputs; without them it checks shapes and ranges alone",
                stacklevel=2,
            )
        result.set_sample_inputs(None, each)
    return result


def strip_weights(
    archive: Source, name: str | None = None, *, state_dict_only: bool = False
) -> Archive:
    """A copy whose parameters, buffers and constants have shapes, but no data.

    They become meta tensors, which torch never mistakes for zeros, and
    `replace_weights` fills them again. Delegates lose what their backends compiled,
    and custom objects are removed: both may hold weights. With `state_dict_only`, the
    constants, the buffers that are not persistent and the custom objects stay, so that
    the model's state dict is enough to fill it again.
    """
    archive = as_archive(archive)
    strip = functools.partial(_strip_values, state_dict_only=state_dict_only)
    result = rewrite(archive, name, strip, _strip_compiled)
    if unknown := [m.name for m in result.members if m.role == "unknown"]:
        warnings.warn(
            f"members that are not understood stay, and may hold weights: "
            f"{listed(unknown)}; remove them with Archive.remove_member or "
            "--remove-member",
            stacklevel=2,
        )
    return result


def without_data(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Meta tensors that are tied as these are."""
    storages = {tensor.view_key: Storage(None) for tensor in tensors.values()}
    return {
        name: replace(tensor.without_data(), storage=storages[tensor.view_key])
        for name, tensor in tensors.items()
    }


def _strip_values(edit: ProgramEdit, state_dict_only: bool) -> None:
    archive, name = edit.archive, edit.name
    kept = _beyond_state_dict(edit) if state_dict_only else {}
    tensors = {k: x for k, x in archive.tensors(name).items() if k not in kept}
    objects = {k: x for k, x in archive.opaque(name).items() if k not in kept}
    described = stored_metadata(edit.program)
    for key, pickled in objects.items():
        if key in described:  # a tensor subclass
            tensors[key] = _described(described[key], pickled.is_param)
    if custom := [key for key in objects if key not in described]:
        warnings.warn(
            f"removed custom objects, without which torch cannot load {quoted(name)}: "
            f"{listed(custom)}",
            stacklevel=4,
        )
    archive._set_values({**without_data(tensors), **kept}, name)


def _beyond_state_dict(edit: ProgramEdit) -> dict[str, Tensor | Opaque]:
    """A constant that is tied to a weight goes and comes back with that weight."""
    entry = edit.archive._entry(edit.name).placed(find_homes(edit.program))
    state = entry.table("weights").values()
    views = {x.view_key for x in state if isinstance(x, Tensor)}
    stripped = {x.storage for x in state if isinstance(x, Tensor)}
    return {
        key: (
            _alone(value)
            if isinstance(value, Tensor) and value.storage in stripped
            else value
        )
        for key, value in entry.table("constants").items()
        if not (isinstance(value, Tensor) and value.view_key in views)
    }


def _alone(tensor: Tensor) -> Tensor:
    """A view without the rest of its storage, which holds a weight that is stripped."""
    if not tensor.has_data:
        return tensor
    return replace(
        tensor, storage=Storage(spool(tensor.chunks())), strides=(), offset=0
    )


def _described(metadata: s.TensorMeta, is_param: bool) -> Tensor:
    """A dense stand-in, also for a sparse tensor, which has no strides."""
    ones = [s.SymInt(as_int=1)] * len(metadata.sizes)
    dense = replace(metadata, layout=s.Layout.Strided, strides=ones)
    tensor = tensor_from_meta(dense, Storage(None), is_param, "a pickled weight")
    return replace(tensor, strides=())


def _strip_compiled(delegate: Delegate) -> Delegate:
    warnings.warn(
        f"removed what {quoted(delegate.backend_id)} compiled, which may hold weights; "
        "only lowering the model again brings it back",
        stacklevel=4,
    )
    module = replace(delegate.module, processed_bytes="", named_data_store=None)
    return Delegate(module)
