"""Sample inputs: a torch.save payload of `(args, kwargs)`."""

from typing import Any

from pt2kit.archive.container.blobs import Blob, Region
from pt2kit.archive.pickles.payload import read_payload
from pt2kit.archive.pickles.payload_writer import PayloadStream
from pt2kit.archive.values import interpret
from pt2kit.errors import Error, FormatError

SampleInputs = tuple[tuple[Any, ...], dict[str, Any]]


def read_samples(blob: Blob | None, where: str) -> SampleInputs | None:
    if blob is None or not blob.size:
        return None
    value = interpret(read_payload(blob, where), where)
    if not value:
        return None  # a program that was loaded without any is saved with an empty dict
    match value:
        case (tuple() | list() as args, dict() | None as kwargs):
            return tuple(args), {} if kwargs is None else kwargs
    raise FormatError(f"{where}: expected a pickled pair of args and kwargs")


def write_samples(inputs: SampleInputs | bytes | None) -> Blob:
    match inputs:
        case None:
            return Region(b"")
        case bytes():
            return Region(inputs)
        case (tuple() | list() as args, dict(kwargs)):
            return PayloadStream((tuple(args), kwargs)).laid_out()
    raise Error("sample inputs are a pair of a tuple of args and a dict of kwargs")
