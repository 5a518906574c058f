"""Adapts weights and sample inputs to what the target's loader does with them."""

from collections.abc import Mapping
from dataclasses import replace

import pt2schema as s
from pt2kit.archive.container.blobs import Blob
from pt2kit.archive.opaque import Opaque
from pt2kit.archive.pickles.allowed import ALLOWED
from pt2kit.archive.pickles.payload import read_payload
from pt2kit.archive.pickles.payload_writer import PayloadStream
from pt2kit.archive.program_entry import ProgramEntry
from pt2kit.archive.reading.tables import Value
from pt2kit.archive.tensor import Storage, Tensor
from pt2kit.archive.values import holds_opaque, interpret
from pt2kit.errors import ConversionError
from pt2kit.ir.signature import program_outputs
from pt2kit.messages import listed, quoted
from pt2kit.migrate import Release

_ALLOWED_NAMES = frozenset(map(str, ALLOWED))


def portable_values(
    values: Mapping[str, Value], source: Release, target: Release, notes: list[str]
) -> dict[str, Value]:
    tensors = {n: v for n, v in values.items() if isinstance(v, Tensor)}
    objects = {n: v for n, v in values.items() if isinstance(v, Opaque)}
    result = dict(values)
    fake = [n for n, t in tensors.items() if not t.has_data and t.device != "meta"]
    # A raw member without bytes loads as zeros: leave it so only if it was so.
    if fake and not (source.raw_weights and target.raw_weights):
        result |= {name: tensors[name].without_data() for name in fake}
        notes.append(
            f"moved tensors that have no data to the meta device: {listed(fake)}"
        )
    if mixed := _mixed_dtype_views(tensors):
        notes.append(
            "views of one storage with different dtypes no longer share memory, because "
            f"torch would read them all as one dtype: {listed(mixed)}"
        )
    if objects and source != target:
        if target.family == "executorch" != source.family:
            _refuse_foreign(objects)
        # Every loader of raw weights takes a torch.save member; not all take a pickle.
        plain = {name: v for name, v in objects.items() if v.format == "pickle"}
        distinct = {value.blob: value for value in plain.values()}
        payloads = {b: v._as_payload(target.raw_weights) for b, v in distinct.items()}
        result |= {name: payloads[value.blob] for name, value in plain.items()}
        note_objects(objects, target, notes)
    return result


def note_objects(
    values: Mapping[str, Value], target: Release, notes: list[str]
) -> None:
    if objects := [name for name, value in values.items() if isinstance(value, Opaque)]:
        notes.append(
            f"carried pickled objects unchanged; {target.title} needs their classes: "
            f"{listed(objects)}"
        )


def detach_written_buffers(
    entry: ProgramEntry, program: s.ExportedProgram, notes: list[str]
) -> ProgramEntry:
    """A cache that was saved after a call requires grad, and old loaders cannot write it."""
    outputs, values = program_outputs(program), entry.values()
    written = {port.target for port in outputs if port.kind == "buffer_mutation"}
    detached = {
        name: replace(value, requires_grad=False)
        for name, value in values.items()
        if name in written and isinstance(value, Tensor) and value.requires_grad
    }
    if not detached:
        return entry
    notes.append(
        f"cleared requires_grad of buffers that are written: {listed(detached)}"
    )
    return entry.with_values({**values, **detached})


def portable_samples(
    blob: Blob, source: Release, target: Release, notes: list[str]
) -> Blob | None:
    """Sample inputs without the attributes that name one release's private classes."""
    if not blob.size:
        return blob
    value = interpret(read_payload(blob, "sample inputs"), "sample inputs")
    if not holds_opaque(value):
        return PayloadStream(value)
    if target.family == "executorch" and source.family != "executorch":
        notes.append(
            "dropped the sample inputs: exir.load refuses their pickled objects"
        )
        return None
    return blob


def _mixed_dtype_views(tensors: Mapping[str, Tensor]) -> list[str]:
    dtypes: dict[Storage, set[str]] = {}
    for tensor in tensors.values():
        dtypes.setdefault(tensor.storage, set()).add(tensor.dtype)
    return [name for name, tensor in tensors.items() if len(dtypes[tensor.storage]) > 1]


def _refuse_foreign(objects: Mapping[str, Opaque]) -> None:
    for name, value in objects.items():
        if foreign := [n for n in value.names if n not in _ALLOWED_NAMES]:
            raise ConversionError(
                f"{quoted(name)} is a pickled object ({listed(foreign, 3)}), and no "
                "release of ExecuTorch loads those"
            )
