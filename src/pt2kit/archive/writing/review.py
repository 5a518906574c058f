"""What would go wrong when torch loads a program that is about to be saved."""

import codecs
from collections.abc import Iterator

import pt2schema as s
from pt2kit.archive.container.blobs import Blob
from pt2kit.archive.program_entry import ProgramEntry
from pt2kit.archive.signature import find_homes, fits, stored_metadata
from pt2kit.archive.tensor import Tensor
from pt2kit.messages import listed, quoted
from pt2kit.migrate import Release


def review_values(
    name: str, entry: ProgramEntry, program: s.ExportedProgram, target: Release
) -> Iterator[str]:
    """Notes on the values. A storage that is missing or too short is refused."""
    values, described = entry.values(), stored_metadata(program)
    homes = entry.homes or find_homes(program)
    tensors = {key: x for key, x in values.items() if isinstance(x, Tensor)}
    for tensor in tensors.values():
        tensor.check()
    if missing := sorted(homes.keys() - values.keys()):
        yield f"{quoted(name)} will not load: it lacks {listed(missing)}"
    shared = (key for key in tensors if key in described)
    if mismatches := [key for key in shared if not fits(tensors[key], described[key])]:
        yield (
            f"{quoted(name)} will not run: the graph takes another dtype or shape for "
            f"{listed(mismatches)}"
        )
    empty = [k for k, x in tensors.items() if not x.has_data and x.device != "meta"]
    # Between other formats these move to the meta device instead.
    if empty and entry.program.release.raw_weights and target.raw_weights:
        yield f"torch will load these weights as zeros, since they have no data: {listed(empty)}"


def is_text(blob: Blob) -> bool:
    """torch loads no archive with an extra file that is not UTF-8."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for chunk in blob.chunks():
            decoder.decode(bytes(chunk))
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True
