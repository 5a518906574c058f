"""Pickled objects that are not plain tensors. They are carried, never built."""

from typing import Literal

from pt2kit.archive.container.blobs import Blob, Region
from pt2kit.archive.limits import LARGE_PICKLE_BYTES
from pt2kit.archive.pickles.nodes import Call, Global
from pt2kit.archive.pickles.payload import (
    payload_members,
    read_bare_pickle,
    read_payload,
)
from pt2kit.archive.pickles.payload_writer import (
    PayloadStream,
    Relocate,
    payload_around,
)
from pt2kit.archive.pickles.reader import Pickle
from pt2kit.errors import ConversionError
from pt2kit.ir.devices import device_text, parse_device
from pt2kit.records import replace
from pt2schema import Device, PayloadMeta, TensorMeta, transform

Format = Literal["torch.save", "torchbind", "pickle"]


class Opaque:
    """The bytes of an object, such as a tensor subclass or a custom class.

    `format` says what would load them: `torch.load`, `torch._C._pickle_load_obj` or
    `pickle.loads`. Each of those runs whatever the bytes name.
    """

    def __init__(
        self,
        data: bytes | Blob,
        format: Format = "torch.save",
        is_param: bool = False,
        tensor_meta: TensorMeta | None = None,
        where: str = "a pickled object",
        entry: PayloadMeta | None = None,
    ) -> None:
        self.blob = data if isinstance(data, Blob) else Region(data)
        self.format = format
        self.is_param = is_param
        self.tensor_meta = tensor_meta
        self.where = where
        self.entry = entry  # as `Tensor.entry`

    @classmethod
    def of(cls, node: object, where: str) -> "Opaque":
        """A part of a larger pickle, as a payload of its own."""
        return cls(PayloadStream(node), where=where)

    def __repr__(self) -> str:
        return f"Opaque({self.where!r}, format={self.format!r})"

    @property
    def nbytes(self) -> int:
        return self.blob.size

    @property
    def names(self) -> tuple[str, ...]:
        """The globals that loading it would import."""
        if isinstance(self.blob, PayloadStream):
            return tuple(map(str, self.blob.names))
        return tuple(map(str, self.parse().names))

    @property
    def _is_large(self) -> bool:
        """Whether it is a member of its own, with a pickle too large to read in passing."""
        blob = self.blob
        if blob.size <= LARGE_PICKLE_BYTES or isinstance(blob, PayloadStream):
            return False
        if self.format != "pickle":
            blob = payload_members(blob, self.where).get("data.pkl", blob)
        return blob.size > LARGE_PICKLE_BYTES

    def _as_payload(self, is_member: bool) -> "Opaque":
        """A plain pickle in the torch.save format, as a member or as a part of one."""
        if is_member and self._is_large:
            return Opaque(payload_around(self.blob, {}), where=self.where)
        return Opaque.of(self.tree(), self.where)

    def tobytes(self) -> bytes:
        return self.blob.read()

    def moved(self, relocate: Relocate) -> "Opaque":
        """The object with its tensors on the devices that `relocate` maps theirs to.

        Only the torch.save format can be rewritten; the others come back unchanged.
        """
        if self.format != "torch.save":
            return self

        def move(device: Device) -> Device:
            moved = parse_device(relocate(device_text(device)))
            return replace(device, type=moved.type, index=moved.index)

        meta = self.tensor_meta and transform(self.tensor_meta, {Device: move})
        blob = PayloadStream(self.tree(), relocate)
        return Opaque(blob, self.format, self.is_param, meta, self.where, self.entry)

    def parse(self) -> Pickle:
        read = read_bare_pickle if self.format == "pickle" else read_payload
        return read(self.blob, self.where)

    def tree(self) -> object:
        """The object as nodes that can stand inside any torch.save payload."""
        if isinstance(self.blob, PayloadStream) and not self.blob.relocate:
            return self.blob.root
        pickle = self.parse()
        return (
            self._script_object(pickle) if self.format == "torchbind" else pickle.root
        )

    def _script_object(self, pickle: Pickle) -> Call:
        """Python's pickler wraps a custom class's state together with its name."""
        classes = [name for name in pickle.names if name.module.startswith("__torch__")]
        match pickle.root:
            case Call(Global() as cls, (), "new", [], [], [state]) if classes == [cls]:
                wrapper = Global("torch", "ScriptObject")
                return Call(wrapper, (), "new", states=[(state, str(cls))])
        raise ConversionError(
            f"{self.where}: a custom object that holds other custom objects cannot be "
            "written for a release before 2.9"
        )
