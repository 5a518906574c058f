"""A program's weights under distinct names, with those inside its delegates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from pt2kit.archive import Archive, Tensor
from pt2kit.archive.signature import require_weights
from pt2kit.ir.signature import STORED_KINDS, program_inputs
from pt2kit.messages import located
from pt2kit.tools.sources import Source, as_archive


@dataclass(frozen=True)
class Weight:
    """A stored tensor.

    `kind` is "parameter", "buffer", "tensor_constant", or "unused" if no input reads
    it. `tied_to` is the first name of the same tensor. `delegate` is the path of the
    lowered module that holds it.
    """

    name: str
    kind: str
    tensor: Tensor
    tied_to: str | None = None
    delegate: str | None = None


def list_weights(archive: Source, name: str | None = None) -> list[Weight]:
    """Parameters, buffers and constants. No element is read.

    A weight of a delegate is called `DELEGATE/NAME` if its own name is taken.
    """
    archive = as_archive(archive)
    weights: dict[str, Weight] = {}
    first_names: dict[object, str] = {}
    for weight in _weights(archive, name, None):
        key = weight.name
        while key in weights:
            key = f"{weight.delegate}/{key}"
        first = first_names.setdefault(weight.tensor.view_key, key)
        tied_to = None if first == key else first
        weights[key] = replace(weight, name=key, tied_to=tied_to)
    return list(weights.values())


def _weights(archive: Archive, name: str | None, path: str | None) -> Iterator[Weight]:
    entry = archive._entry(name)
    program = entry.program.decode()
    with located(archive.label):
        require_weights(program, entry.values())
    ports = program_inputs(program)
    kinds = {port.target: port.kind for port in ports if port.kind in STORED_KINDS}
    for key, tensor in archive.tensors(name).items():
        yield Weight(key, kinds.get(key, "unused"), tensor, delegate=path)
    if archive.release.family == "executorch":
        for delegate in archive.delegates(name):
            inner = f"{path}/{delegate.name}" if path else delegate.name
            yield from _weights(delegate.original, None, inner)
