"""torch 2.1 keeps tensor literals and custom objects inside the program's JSON."""

from collections.abc import Mapping

from pt2kit import migrate
from pt2kit.archive.container.blobs import Blob
from pt2kit.archive.lazy import lazy
from pt2kit.archive.opaque import Opaque
from pt2kit.archive.reading.tables import Table, Value, plain_or_opaque, read_json
from pt2kit.archive.tensor import Tensor
from pt2kit.archive.tensor_meta import meta_from_tensor
from pt2kit.errors import FormatError
from pt2kit.messages import located, quoted
from pt2kit.records import dataclass
from pt2schema import TensorMeta


@dataclass(eq=False)
class EmbeddedTable(Table):
    """The constants of a flat archive that has no member for them."""

    program: Blob
    where: str

    @lazy
    def values(self) -> Mapping[str, Value]:
        return {name: plain_or_opaque(value) for name, value in self.pickled.items()}

    @lazy
    def pickled(self) -> dict[str, Opaque]:
        data = read_json(self.program, self.where)
        with located(self.where):
            if migrate.detect_release(data).has(migrate.Feature.PAYLOAD_MEMBERS):
                return {}
            tensors, objects = migrate.embedded_payloads(data)
        return {
            name: Opaque(
                payload,
                "pickle" if name in objects else "torch.save",
                where=f"{self.where}: {quoted(name)}",
            )
            for name, payload in (tensors | objects).items()
        }


def describe_literal(payload: bytes) -> TensorMeta:
    value = plain_or_opaque(Opaque(payload))
    if not isinstance(value, Tensor):
        raise FormatError("a constant inside the program is not a plain tensor")
    return meta_from_tensor(value)
