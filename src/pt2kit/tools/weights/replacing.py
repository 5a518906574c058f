"""Give a program other weights, laid out and tied as the old ones were."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pt2kit.archive import Archive, Storage, Tensor
from pt2kit.archive.limits import EXPANSION_ALLOWANCE, check_size
from pt2kit.archive.signature import stored_metadata
from pt2kit.archive.tensor import check_expansion
from pt2kit.errors import Error
from pt2kit.ir.devices import device_text
from pt2kit.messages import listed, located
from pt2kit.tools.sources import Source, as_archive
from pt2kit.tools.weights.checkpoints import Checkpoint, Paths, read_checkpoint
from pt2kit.tools.weights.matching import Matching, is_whole
from pt2kit.tools.weights.scattering import Scattered, same_elements

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MOST_PROBLEMS = 20


def replace_weights(
    archive: Source,
    source: "Paths | Mapping[str, Tensor | NDArray[Any]]",
    name: str | None = None,
    *,
    allow_missing: bool = False,
    allow_extra: bool = False,
    prefixes: Mapping[str, str] | None = None,
    cast: bool = False,
    ties: Mapping[str, str] | None = None,
) -> Archive:
    """A copy with the weights of a mapping, or of what `read_checkpoint` takes.

    Names, shapes and dtypes must agree; one name is enough for tied weights. Constants,
    which a state dict lacks, may be left out. The files are mapped, and are read when
    the result is saved.

    `prefixes` maps the start of a checkpoint's name to what the program has in its
    place. `cast` converts tensors to the program's dtypes. `ties` maps a weight of the
    program to another one, whose memory it is to share.
    """
    archive = as_archive(archive)
    checkpoint = _as_checkpoint(source)
    with located(archive.label):
        check_expansion(checkpoint.values())
    matching = Matching(archive, name, checkpoint, prefixes or {})
    matching.tie(ties or {})
    matching.check_types(cast)
    matching.check_names(allow_missing, allow_extra)
    _refuse(archive, matching.problems, matching.summaries)
    old, given = matching.old, matching.given
    problems: list[str] = []
    new = dict(old)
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


def _as_checkpoint(
    source: "Paths | Mapping[str, Tensor | NDArray[Any]]",
) -> Checkpoint:
    if not isinstance(source, Mapping):
        return read_checkpoint(source)
    checkpoint = Checkpoint()
    for key, value in source.items():
        checkpoint[key] = (
            value if isinstance(value, Tensor) else Tensor.from_numpy(value)
        )
    if isinstance(source, Checkpoint):
        checkpoint.aliases = source.aliases
    return checkpoint


def _refuse(archive: Archive, problems: list[str], last: Sequence[str] = ()) -> None:
    """`problems` may be cut short, and `last` is shown whole."""
    lines = problems[:_MOST_PROBLEMS]
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines):,} more")
    if lines := [*lines, *last]:
        title = f"{archive.label}: the new weights do not fit:"
        raise Error("\n".join([title, *lines]))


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
    if all_tied and is_whole(view) and is_whole(elements):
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


def _off_meta(
    tensors: dict[str, Tensor], archive: Archive, name: str | None
) -> dict[str, Tensor]:
    """A stripped weight that has data again goes where the graph expects it."""
    filled = {k: t for k, t in tensors.items() if t.has_data and t.device == "meta"}
    if not filled:
        return tensors
    expected = stored_metadata(archive.program(name))
    devices = {
        filled[key].storage: device_text(metadata.device)
        for key, metadata in expected.items()
        if key in filled and metadata.device.type != "meta"
    }
    if any(expected[key].device.type == "meta" for key in filled.keys() & expected):
        warnings.warn(
            "the graph was exported on the meta device, and still computes there; move "
            "it with `pt2kit edit --device meta=cpu`",
            stacklevel=3,
        )
    return tensors | {
        key: replace(tensor, device=devices.get(tensor.storage, "cpu"))
        for key, tensor in filled.items()
    }
