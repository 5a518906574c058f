"""Give a program other weights, laid out and tied as the old ones were."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pt2kit.archive import Archive, Storage, Tensor
from pt2kit.archive.limits import EXPANSION_ALLOWANCE, check_size
from pt2kit.archive.signature import stored_metadata
from pt2kit.archive.tensor import check_expansion
from pt2kit.errors import Error
from pt2kit.ir.devices import device_text
from pt2kit.messages import listed, located, quoted
from pt2kit.tools.sources import Source, as_archive
from pt2kit.tools.weights.catalog import Weight, list_weights
from pt2kit.tools.weights.safetensors_files import read_safetensors
from pt2kit.tools.weights.scattering import Scattered, same_elements

if TYPE_CHECKING:
    from numpy.typing import NDArray

Path = str | os.PathLike[str]

_MOST_PROBLEMS = 20


def replace_weights(
    archive: Source,
    source: "Path | Iterable[Path] | Mapping[str, Tensor | NDArray[Any]]",
    name: str | None = None,
    *,
    allow_missing: bool = False,
    allow_extra: bool = False,
) -> Archive:
    """A copy with the weights of a safetensors file, of its shards, or of a mapping.

    Names, shapes and dtypes must agree; one name is enough for tied weights. Constants,
    which a state dict lacks, may be left out. The files are mapped, and are read when
    the result is saved.
    """
    archive = as_archive(archive)
    given = _given_tensors(source)
    weights = {weight.name: weight for weight in list_weights(archive, name)}
    pickled = archive.opaque(name)
    problems = [
        f"{quoted(key)} {problem}"
        for key, tensor in given.items()
        if key in weights and (problem := _mismatch(weights[key], tensor))
    ]
    if objects := [key for key in given if key in pickled]:
        problems.append(f"pickled objects cannot be replaced: {listed(objects)}")
    extra = [key for key in given if key not in weights and key not in pickled]
    if extra and not allow_extra:
        problems.append(f"the program has no {listed(extra)}; see --allow-extra")
    old = archive.tensors(name)
    if not allow_missing and (missing := _missing(archive, name, given)):
        problems.append(f"nothing is given for {listed(missing)}; see --allow-missing")
        if not archive.weights(name).keys() >= set(missing):
            problems.append(
                "a state dict holds no constants and no buffers that are not "
                "persistent; `pt2kit edit --strip-state-dict` leaves those in place"
            )
    if not problems and not given.keys() & weights.keys() and weights:
        problems.append("none of the names is one of the program's")
    _refuse(archive, problems)
    new = dict(old)
    with located(archive.label):
        check_expansion(given.values())
    padding = 0
    for views in _by_storage(old).values():
        with located(f"{archive.label}: {listed(views)}"):
            new |= _rewritten(views, given, problems)
            if isinstance(blob := new[next(iter(views))].storage.blob, Scattered):
                padding += max(blob.padding, 0)
            check_size("its strides", "padding", padding, EXPANSION_ALLOWANCE)
    _refuse(archive, problems)
    if empty := [key for key, x in new.items() if x.numel and not x.has_data]:
        warnings.warn(
            f"these weights still have no data, so the program cannot run: {listed(empty)}",
            stacklevel=2,
        )
    result = archive.copy()
    result.set_tensors(_off_meta(new, archive, name), name)
    return result


def _given_tensors(
    source: "Path | Iterable[Path] | Mapping[str, Tensor | NDArray[Any]]",
) -> dict[str, Tensor]:
    if isinstance(source, Mapping):
        return {
            key: value if isinstance(value, Tensor) else Tensor.from_numpy(value)
            for key, value in source.items()
        }
    tensors: dict[str, Tensor] = {}
    for path in [source] if isinstance(source, str | os.PathLike) else source:
        shard = read_safetensors(path)
        if twice := sorted(shard.keys() & tensors.keys()):
            raise Error(f"{os.fspath(path)}: an earlier file also has {listed(twice)}")
        tensors |= shard
    return tensors


def _mismatch(weight: Weight, new: Tensor) -> str | None:
    old = weight.tensor
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return f"is {_type(old)} in the program, but is given as {_type(new)}"
    if new.numel and not new.has_data:
        return "is given without data"
    if weight.delegate and not (old.has_data and same_elements(old, new)):
        return (
            f"is compiled into the delegate {quoted(weight.delegate)}; replace it before "
            "lowering"
        )
    return None


def _type(tensor: Tensor) -> str:
    return f"{tensor.dtype}{list(tensor.shape)}"


def _missing(
    archive: Archive, name: str | None, given: Mapping[str, Tensor]
) -> list[str]:
    tensors, state = archive.tensors(name), archive.weights(name)
    covered = {tensor.view_key for key, tensor in tensors.items() if key in given}
    return [
        key
        for key, tensor in tensors.items()
        if tensor.view_key not in covered and (key in state or not tensor.has_data)
    ]


def _refuse(archive: Archive, problems: list[str]) -> None:
    if not problems:
        return
    lines = problems[:_MOST_PROBLEMS]
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines):,} more")
    raise Error("\n".join([f"{archive.label}: the new weights do not fit:", *lines]))


def _by_storage(tensors: Mapping[str, Tensor]) -> dict[object, dict[str, Tensor]]:
    """Tensors without data share nothing unless they are tied."""
    groups: dict[object, dict[str, Tensor]] = {}
    for key, tensor in tensors.items():
        shared = tensor.storage if tensor.has_data else tensor.view_key
        groups.setdefault(shared, {})[key] = tensor
    return groups


def _rewritten(
    views: dict[str, Tensor], given: Mapping[str, Tensor], problems: list[str]
) -> dict[str, Tensor]:
    """The views of one storage, on a new one that holds what is given for them."""
    names = [key for key in views if key in given]
    if not names:
        return {}
    view, elements = views[names[0]], given[names[0]]
    all_tied = all(map(view.is_tied_to, views.values()))
    if all_tied and _is_whole(view) and _is_whole(elements):
        # A storage of its own: one array given under two names must not tie them.
        storage = Storage(elements.storage.blob)
        written: Storage | None = storage if len(names) > 1 else None
    else:
        scattered = Scattered(view.storage, [(views[key], given[key]) for key in names])
        storage = Storage(scattered)
        may_collide = len(names) > 1 or not view.is_contiguous
        written = scattered.build() if may_collide else None
    if written and not all(
        same_elements(replace(views[key], storage=written), given[key]) for key in names
    ):
        problems.append(
            f"the values for {listed(names)} disagree where the program keeps them in "
            "the same memory"
        )
    return {key: replace(tensor, storage=storage) for key, tensor in views.items()}


def _is_whole(tensor: Tensor) -> bool:
    covers = not tensor.has_data or tensor.nbytes == tensor.storage.nbytes
    return tensor.is_contiguous and not tensor.offset and covers


def _off_meta(
    tensors: dict[str, Tensor], archive: Archive, name: str | None
) -> dict[str, Tensor]:
    """A stripped weight that has data again goes where the graph expects it."""
    filled = {k: t for k, t in tensors.items() if t.has_data and t.device == "meta"}
    if not filled:
        return tensors
    devices = {
        filled[key].storage: device_text(metadata.device)
        for key, metadata in stored_metadata(archive.program(name)).items()
        if key in filled and metadata.device.type != "meta"
    }
    return tensors | {
        key: replace(tensor, device=devices.get(tensor.storage, "cpu"))
        for key, tensor in filled.items()
    }
