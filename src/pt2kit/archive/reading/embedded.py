"""torch 2.1 keeps tensor literals and sample inputs inside the program's JSON."""

from collections.abc import Callable, Iterator, Mapping

from pt2kit import migrate
from pt2kit.archive.container.blobs import Blob, Chunk, Region
from pt2kit.archive.messages import located, quoted
from pt2kit.archive.once import Once
from pt2kit.archive.pickles.payload import read_payload
from pt2kit.archive.reading.tables import Table, Value
from pt2kit.archive.samples import write_samples
from pt2kit.archive.tensor import Tensor
from pt2kit.archive.tensor_meta import meta_from_tensor
from pt2kit.archive.values import interpret
from pt2kit.errors import FormatError
from pt2schema import TensorMeta

EMBEDDING_RELEASE = "2.1"


class EmbeddedConstants(Table):
    def __init__(
        self, embedded: "Callable[[], migrate.Embedded | None]", where: str
    ) -> None:
        self._read = Once(lambda: _constants(embedded(), where))

    def values(self) -> Mapping[str, Value]:
        return self._read()


class EmbeddedSamples(Blob):
    """The two payloads of args and kwargs, joined as later releases store them."""

    def __init__(
        self, embedded: "Callable[[], migrate.Embedded | None]", where: str
    ) -> None:
        self._joined = Once(lambda: _samples(embedded(), where))

    @property
    def size(self) -> int:  # type: ignore[override]
        return self._joined().size

    def chunks(self) -> Iterator[Chunk]:
        return self._joined().chunks()


def find_embedded(program: Blob, where: str) -> "migrate.Embedded | None":
    data = program.read()
    with located(where):
        embeds = migrate.detect_release(data) == EMBEDDING_RELEASE
        return migrate.embedded_payloads(data) if embeds else None


def describe_literal(payload: bytes) -> TensorMeta:
    return meta_from_tensor(_literal(payload, "a tensor literal"))


def _constants(embedded: "migrate.Embedded | None", where: str) -> dict[str, Value]:
    payloads = embedded.constants if embedded else {}
    return {n: _literal(data, f"{where}: {quoted(n)}") for n, data in payloads.items()}


def _samples(embedded: "migrate.Embedded | None", where: str) -> Blob:
    if embedded is None or embedded.sample_inputs is None:
        return Region(b"")
    args, kwargs = (
        interpret(read_payload(Region(data), where), where)
        for data in embedded.sample_inputs
    )
    with located(where):
        return write_samples((args, kwargs))


def _literal(payload: bytes, where: str) -> Tensor:
    value = interpret(read_payload(Region(payload), where), where)
    if not isinstance(value, Tensor):
        raise FormatError(f"{where}: expected a plain tensor")
    return value
