"""A delegate's named data store. ExecuTorch's schema has it only as text."""

import base64
import json

from pt2kit.errors import FormatError
from pt2kit.messages import quoted
from pt2kit.migrate.detection import parse
from pt2kit.records import asdict, dataclass, field


@dataclass(frozen=True)
class TensorLayout:
    scalar_type: int  # as the .pte format numbers dtypes
    sizes: list[int]
    dim_order: list[int]


@dataclass(frozen=True)
class DataEntry:
    buffer_index: int
    alignment: int
    tensor_layout: TensorLayout | None = None


@dataclass(frozen=True)
class NamedData:
    """Buffers, and keys to them: for the .pte file, and for each external file."""

    buffers: list[bytes] = field(repr=False)
    pte_data: dict[str, DataEntry]
    external_data: dict[str, dict[str, DataEntry]]

    @classmethod
    def from_json(cls, data: bytes) -> "NamedData":
        match parse(data):
            case {
                "buffers": list(texts),
                "pte_data": inner,
                "external_data": dict(files),
            }:
                count = len(texts)
                outer = {name: _entries(keys, count) for name, keys in files.items()}
                buffers = list(map(decode_base64, texts))
                return cls(buffers, _entries(inner, count), outer)
        raise FormatError("expected an object of buffers, pte_data and external_data")

    def to_json(self) -> bytes:
        tree = asdict(self)
        tree["buffers"] = [base64.b64encode(data).decode() for data in self.buffers]
        return json.dumps(tree).encode()

    def by_key(self) -> dict[str, bytes]:
        """The bytes behind every key, wherever they are to be stored."""
        tables = (self.pte_data, *self.external_data.values())
        return {k: self.buffers[e.buffer_index] for t in tables for k, e in t.items()}


def decode_base64(text: object) -> bytes:
    if not isinstance(text, str):
        raise FormatError(f"expected base64 text, found {type(text).__name__}")
    try:
        return base64.b64decode(text, validate=True)
    except ValueError as error:
        raise FormatError(f"it is not base64: {error}") from None


def _entries(tree: object, buffers: int) -> dict[str, DataEntry]:
    if not isinstance(tree, dict):
        raise FormatError("expected an object of data entries by key")
    return {key: _entry(key, entry, buffers) for key, entry in tree.items()}


def _entry(key: str, tree: object, buffers: int) -> DataEntry:
    match tree:
        case {"buffer_index": int(index), "alignment": int(alignment), **rest}:
            if not 0 <= index < buffers:
                raise FormatError(
                    f"{quoted(key)} names a buffer that is not among the {buffers}"
                )
            return DataEntry(index, alignment, _layout(key, rest.get("tensor_layout")))
    raise FormatError(f"{quoted(key)} needs a buffer_index and an alignment")


def _layout(key: str, tree: object) -> TensorLayout | None:
    match tree:
        case None:
            return None
        case {
            "scalar_type": int(dtype),
            "sizes": list(sizes),
            "dim_order": list(order),
        }:
            if all(isinstance(number, int) for number in (*sizes, *order)):
                return TensorLayout(dtype, sizes, order)
    raise FormatError(f"the tensor_layout of {quoted(key)} is malformed")
