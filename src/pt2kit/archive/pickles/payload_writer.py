"""Writes what `torch.save` would, for tensors, plain containers and opaque trees."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol, runtime_checkable

from pt2kit.archive.container.blobs import Blob, Chunk, Region, Unreadable
from pt2kit.archive.container.zip_writer import ZipStream
from pt2kit.archive.pickles import allowed
from pt2kit.archive.pickles.nodes import Call, Global, Pairs, StorageRef
from pt2kit.archive.pickles.writer import Persistent, write_pickle
from pt2kit.archive.tensor import Tensor
from pt2kit.errors import FormatError
from pt2kit.ir.devices import parse_device
from pt2kit.ir.dtypes import DTYPES

Relocate = Callable[[str], str]


@runtime_checkable
class HasTree(Protocol):
    blob: Blob

    def tree(self) -> object: ...


class PayloadStream(Blob):
    """A payload of `root`, laid out when first needed. Storages are streamed."""

    def __init__(self, root: object, relocate: Relocate | None = None) -> None:
        self.root = root
        self.relocate = relocate

    @cached_property
    def _built(self) -> tuple[ZipStream, tuple[Global, ...]]:
        builder = _Builder(self.relocate or str)
        pickle = write_pickle(self.root, builder.translate)
        return payload_around(pickle, builder.members), tuple(builder.names)

    def laid_out(self) -> Blob:
        """The payload now, so that later changes to `root` do not reach it."""
        return self._built[0]

    @property
    def names(self) -> tuple[Global, ...]:
        return self._built[1]

    @property
    def size(self) -> int:  # type: ignore[override]
        return self._built[0].size

    def chunks(self) -> Iterator[Chunk]:
        return self._built[0].chunks()


def payload_around(pickle: Blob, storages: dict[str, Blob]) -> ZipStream:
    members = {
        "data.pkl": pickle,
        "byteorder": Region(b"little"),
        **storages,
        "version": Region(b"3\n"),
    }
    return ZipStream({f"archive/{name}": blob for name, blob in members.items()})


class _Builder:
    def __init__(self, relocate: Relocate) -> None:
        self.members: dict[str, Blob] = {}
        self.names: dict[Global, None] = {}
        self._relocate = relocate
        self._keys: dict[tuple[object, ...], str] = {}
        self._tensors: dict[tuple[object, ...], Call] = {}
        self._trees: dict[object, object] = {}

    def translate(self, value: object) -> object:
        match value:
            case None | str() | int() | float() | tuple() | list() | bytes() | Pairs():
                return value
            case Global():
                self.names[value] = None
            case Call(allowed.DEVICE, (str(kind), *index)) if value.is_bare:
                return self._device(kind, index) or value
            case Call():
                return value
            case StorageRef():
                return self._persistent(value)
            case Tensor():
                return self._tensor(value)
            case OrderedDict():
                return Call(allowed.ORDERED_DICT, (), items=list(value.items()))
            case dict():
                return Pairs(list(value.items()))
            case complex():
                return Call(allowed.COMPLEX, (value.real, value.imag))
            case HasTree():
                if value.blob not in self._trees:
                    self._trees[value.blob] = value.tree()
                return self.translate(self._trees[value.blob])
            case _ if hasattr(value, "__array_interface__"):
                return self._tensor(Tensor.from_numpy(value))  # type: ignore[arg-type]
        return value

    def _device(self, kind: str, index: list[object]) -> Call | None:
        """The device's node, if it has to move."""
        match index:
            case []:
                old = kind
            case [int(number)] if 0 <= number < 1 << 31:
                old = f"{kind}:{number}"
            case _:
                return None
        if (moved := self._relocate(old)) == old:
            return None
        new = parse_device(moved)
        args = (new.type,) if new.index is None else (new.type, new.index)
        return Call(allowed.DEVICE, args)

    def _persistent(self, ref: StorageRef) -> Persistent:
        blob = ref.storage.blob or Region(b"")
        if isinstance(blob, Unreadable):
            raise FormatError(blob.problem)
        device = self._relocate(ref.device)
        # torch gives all views of a storage the type and the device of the first.
        key = self._keys.setdefault(
            (ref.storage, ref.kind, device), str(len(self._keys))
        )
        if dtype := allowed.STORAGE_DTYPES.get(ref.kind):
            blob = blob.first(ref.count * DTYPES[dtype].itemsize)
        self.members[f"data/{key}"] = blob
        return Persistent(("storage", ref.kind, key, device, ref.count))

    def _tensor(self, tensor: Tensor) -> Call:
        """Tied tensors get one node, and so load as one object."""
        key = (*tensor.view_key, tensor.device, tensor.requires_grad, tensor.is_param)
        if key not in self._tensors:
            grad, is_param = tensor.requires_grad, tensor.is_param
            node = self._plain_tensor(tensor, grad and not is_param)
            if is_param:
                node = Call(allowed.PARAMETER, (node, grad, _no_hooks()))
            self._tensors[key] = node
        return self._tensors[key]

    def _plain_tensor(self, tensor: Tensor, requires_grad: bool) -> Call:
        dtype = DTYPES[tensor.dtype]
        name = Global("torch", dtype.name)
        # Fresh tuples: the output must not depend on which ones Python shares.
        layout = ((*tensor.shape,), (*tensor.strides,))
        if not tensor.has_data:
            return Call(allowed.META_TENSOR, (name, *layout, requires_grad))
        tensor.check()
        rest = (tensor.offset, *layout, requires_grad, _no_hooks())
        storage, device = tensor.storage, tensor.device
        if dtype.storage_class is None:
            ref = StorageRef(allowed.UNTYPED_STORAGE, storage, device, storage.nbytes)
            return Call(allowed.TENSOR_V3, (ref, *rest, name))
        kind = Global("torch", dtype.storage_class)
        ref = StorageRef(kind, storage, device, storage.nbytes // dtype.itemsize)
        return Call(allowed.TENSOR_V2, (ref, *rest))


def _no_hooks() -> Call:
    return Call(allowed.ORDERED_DICT, ())
