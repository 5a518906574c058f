"""Digests of what an archive stores: tensors, and pickled objects."""

import hashlib
import json
from collections.abc import Iterable, Mapping

from pt2kit.archive import Opaque, Tensor
from pt2kit.archive.container.blobs import ChecksumError, Chunk, Progress
from pt2kit.archive.limits import LARGE_PICKLE_BYTES, LimitError
from pt2kit.archive.pickles.nodes import Call, Global, LongLiteral, Pairs, StorageRef
from pt2kit.archive.tensor import check_expansion
from pt2kit.errors import ConversionError, FormatError

Stored = Tensor | Opaque


def sha256(chunks: Iterable[Chunk]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def holds_elements(tensor: Tensor) -> bool:
    """Containers disagree on whether an empty tensor has data. Here it has."""
    return tensor.has_data and tensor.numel > 0


def content_texts(
    stored: Mapping[str, Stored], progress: Progress | None = None
) -> dict[str, str]:
    """A text for each name. Tied tensors are read once, a piece at a time."""
    views = {v.view_key: v for v in stored.values() if isinstance(v, Tensor)}
    total = sum(tensor.nbytes for tensor in views.values() if holds_elements(tensor))
    check_expansion(views.values())
    done = 0

    def pieces(tensor: Tensor) -> Iterable[Chunk]:
        nonlocal done
        for chunk in tensor.chunks() if holds_elements(tensor) else ():
            yield chunk
            done += len(chunk)
            if progress:
                progress(done, total)

    texts = {
        key: f"{tensor.dtype}{list(tensor.shape)} "
        + (sha256(pieces(tensor)) if tensor.has_data or not tensor.numel else "empty")
        for key, tensor in views.items()
    }
    objects = {v.blob: v for v in stored.values() if isinstance(v, Opaque)}
    digests = {blob: f"object {_object(value)}" for blob, value in objects.items()}
    return {
        name: texts[v.view_key] if isinstance(v, Tensor) else digests[v.blob]
        for name, v in stored.items()
    }


def shared_memory(tensors: Mapping[int, Tensor]) -> list[list[int]]:
    """Groups of keys whose tensors, of one dtype, span overlapping bytes."""
    groups: list[list[int]] = []
    reached: dict[object, tuple[list[int], int]] = {}
    for key in sorted(tensors, key=lambda key: tensors[key].extent.start):
        tensor = tensors[key]
        if holds_elements(tensor):
            home = tensor.storage, tensor.dtype
            group, end = reached.get(home, ([], 0))
            if tensor.extent.start >= end:
                groups.append(group := [])
            group.append(key)
            reached[home] = group, max(end, tensor.extent.stop)
    return sorted(sorted(group) for group in groups if len(group) > 1)


def _object(opaque: Opaque) -> str:
    """By what the pickle says, since each container frames and numbers it anew."""
    try:
        if opaque._is_large:
            return sha256(opaque.blob.chunks())
        try:
            return _tree_digest(opaque.tree())
        except ConversionError:
            return _tree_digest(opaque.parse().root)
    except (ChecksumError, LimitError):
        raise
    except FormatError:
        return sha256(opaque.blob.chunks())


def _tree_digest(root: object) -> str:
    digests: dict[int, str] = {}
    storages: dict[object, str] = {}
    pending: list[tuple[object, bool]] = [(root, False)]
    while pending:
        node, finish = pending.pop()
        if finish:
            head, parts = _opened(node, storages)
            text = json.dumps([head, *(digests[id(part)] for part in parts)])
            digests[id(node)] = sha256([text.encode()])
        elif id(node) not in digests:
            digests[id(node)] = "cycle"  # what a part that leads back here sees
            pending.append((node, True))
            pending += ((part, False) for part in _opened(node, storages)[1])
    return digests[id(root)]


def _opened(node: object, storages: dict[object, str]) -> tuple[str, list[object]]:
    match node:
        case Call(callee, args, how, appended, items, states):
            flat = [part for pair in items for part in pair]
            head = f"{how} {len(appended)} {len(items)}"
            return head, [callee, args, *appended, *flat, *states]
        case Pairs(items):
            return "dict", [part for pair in items for part in pair]
        case StorageRef(kind, storage, device, _):
            if storage not in storages:
                storages[storage] = sha256(
                    storage.blob.chunks() if storage.blob else ()
                )
            return f"storage {kind} {device} {storages[storage]}", []
        case LongLiteral(is_text, blob):
            if blob.size <= LARGE_PICKLE_BYTES:  # as if its pickle were small
                return ascii(node.value()), []
            return f"{'text' if is_text else 'bytes'} {sha256(blob.chunks())}", []
        case Global():
            return f"global {node}", []
        case list() | tuple():
            return type(node).__name__, list(node)
        case int():
            return f"{type(node).__name__} {node:x}", []
    return ascii(node), []
