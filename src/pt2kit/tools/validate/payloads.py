"""What an archive holds beside its programs' JSON: weights, pickles and checksums."""

import contextlib
from collections.abc import Container, Iterator

import pt2schema as s
from pt2kit.archive import Archive, Opaque, PickleInfo, Tensor, layout
from pt2kit.archive.container.blobs import Progress, Region
from pt2kit.archive.signature import fits
from pt2kit.archive.writing.review import is_text
from pt2kit.errors import Error, FormatError
from pt2kit.ir.additions import ADDITIONS
from pt2kit.ir.arguments import inline_object
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.formatting import size_value
from pt2kit.ir.signature import STORED_KINDS, Port, program_inputs
from pt2kit.messages import listed, quoted
from pt2kit.migrate import Feature
from pt2kit.tools.validate.calling import INPUT_SPECS
from pt2kit.tools.validate.findings import Finding
from pt2kit.tools.validate.samples import sample_faults


def check_crcs(archive: Archive, progress: Progress | None) -> Iterator[Finding]:
    for damage in archive.check_crcs(progress):
        yield Finding("bad-crc", damage.member, damage.message)


def check_members(archive: Archive) -> Iterator[Finding]:
    """pt2kit reads an archive that lacks these members, and torch does not."""
    present = {member.name for member in archive.members}
    if present and not archive.programs:
        yield Finding(
            "no-program",
            "",
            "compiled code is not checked, and there is no exported program",
        )
        return
    try:
        required = list(_required_members(archive, present)) if present else []
    except FormatError:
        return  # the release cannot be told, and the program's own finding says why
    for name in required:
        if name not in present:
            message = "torch needs this member; `pt2kit convert` writes it"
            yield Finding("missing-member", name, message)


def check_extra_files(archive: Archive) -> Iterator[Finding]:
    for name in archive.extra_files:
        with contextlib.suppress(FormatError):  # a bad CRC has a finding of its own
            if not is_text(Region(archive.extra_files[name])):
                member = layout.EXTRA_PREFIX[archive.layout] + name
                message = "torch loads no archive with an extra file that is not UTF-8"
                yield Finding("binary-extra-file", member, message)


def _required_members(archive: Archive, present: set[str]) -> Iterator[str]:
    release, container = archive.release, archive.layout
    if not release.writable:
        return
    flat = container == "flat"
    yield from (
        [layout.FLAT_VERSION] if flat else [layout.VERSION_MEMBER, ".data/version"]
    )
    for name in archive.programs:
        if layout.program_member(container, name) not in present:
            continue  # it was added since the file was opened
        for kind in (layout.WEIGHTS, layout.CONSTANTS):
            payload = kind.payload_member(container, name)
            raw = release.raw_weights and payload not in present
            yield kind.config_member(name) if raw else payload
        if release.sample_inputs:
            yield layout.samples_member(container, name)


def check_pickles(pickles: list[PickleInfo], no_pickle: bool) -> Iterator[Finding]:
    for pickle in pickles:
        if pickle.foreign:
            message = f"torch would import {listed(pickle.foreign)} to load this pickle"
        elif pickle.problem and (
            no_pickle or not pickle.member.endswith("_config.json")
        ):
            # A config that cannot be read is a fault already, and may hide pickles.
            message = f"it cannot be shown to hold only tensors: {pickle.problem}"
        else:
            continue
        yield Finding(
            "pickle" if no_pickle else "foreign-pickle", pickle.member, message
        )


def check_samples(
    archive: Archive, name: str, program: s.ExportedProgram | None
) -> Iterator[Finding]:
    """They are compared with `program`, if one is given."""
    member = layout.samples_member(archive.layout, name)
    try:
        samples = archive.sample_inputs(name)
    except Error as error:
        yield Finding("bad-payload", member, str(error))
    else:
        for fault in sample_faults(program, samples) if program and samples else ():
            yield Finding("sample-mismatch", member, fault)


def check_weights(
    archive: Archive, name: str, program: s.ExportedProgram | None
) -> Iterator[Finding]:
    """Without a readable program, the tensors are still checked by themselves."""
    try:
        weights, constants = archive.weights(name), archive.constants(name)
    except Error as error:
        yield Finding("bad-payload", "", str(error))
        return
    stored = {**constants, **weights}
    specs = program.graph_module.signature.input_specs if program else []
    ports = program_inputs(program) if program else []
    places = {port.target: f"{INPUT_SPECS}[{i}]" for i, port in enumerate(ports)}
    for key, item in stored.items():
        if isinstance(item, Tensor):
            yield from _check_storage(key, item, places.get(key, ""))
    if program and _may_pass_objects(program.graph_module.graph):
        for path, argument in s.walk_paths(program, s.Argument):
            if (key := inline_object(argument) or "") and key not in constants:
                yield Finding(
                    "missing-weight", path, f"{quoted(key)} is not among the constants"
                )
    for spec, port in zip(specs, ports, strict=True):
        if program is None or port.target is None or port.kind not in STORED_KINDS:
            continue
        home = _home(spec) if archive.release.writable else None
        among = {"weights": weights, "constants": constants, None: stored}[home]
        if port.target in among:
            graph = program.graph_module.graph
            yield from _check_fit(port, among[port.target], graph, places[port.target])
            if fault := home and _table_fault(port, among[port.target], weights):
                yield Finding("unloadable", places[port.target], fault)
        else:
            where = f"among the {home}" if port.target in stored else "in the archive"
            message = f"{port.kind} {quoted(port.target)} is not {where}"
            yield Finding("missing-weight", places[port.target], message)


def _may_pass_objects(graph: s.Graph) -> bool:
    """Far quicker than a walk, which most programs can so be spared."""
    kinds = {item.arg.type for node in graph.nodes for item in node.inputs}
    kinds.update(argument.type for argument in graph.outputs)
    return bool(ADDITIONS or kinds & {"as_custom_obj", "as_graph"})


def _table_fault(
    port: Port, item: Tensor | Opaque, weights: Container[str]
) -> str | None:
    name = quoted(port.target or "")
    if port.kind == "parameter" and isinstance(item, Tensor) and not item.is_param:
        return f"{name} is not stored as a parameter"
    if port.kind == "buffer" and port.target in weights:
        return f"{name} is not persistent, yet is in the state dict"
    return None


def check_version(archive: Archive, name: str) -> Iterator[Finding]:
    """torch loads only its own major version, which the container must have too."""
    entry, wanted = archive._entry(name), None
    if not entry.stored or not entry.is_as_stored:
        return
    stamp = entry.stored.stamp
    if archive.layout == "folders":
        wanted = max(stamp.version[0], Feature.FOLDERS.first.schema_version[0])
    elif any(x.name == layout.FLAT_VERSION for x in archive.members):
        major = archive.read_member(layout.FLAT_VERSION).partition(b".")[0].strip()
        wanted = int(major) if major.isdigit() and len(major) < 9 else None
    if wanted not in (None, stamp.version[0]):
        message = (
            f"the major version is {stamp.version[0]}, and the container's is {wanted}"
        )
        yield Finding("unloadable", "$.schema_version", message)


def _home(spec: s.InputSpec) -> str | None:
    """Where torch looks for it. A persistent buffer may be in either place."""
    if spec.type == "buffer" and spec.buffer.persistent:
        return None
    return "weights" if spec.type == "parameter" else "constants"


def _check_storage(name: str, tensor: Tensor, path: str) -> Iterator[Finding]:
    try:
        tensor.check()
    except Error as error:
        cause = str(error).removeprefix(f"{tensor.where}: ")
        yield Finding("weight-storage", path, f"{quoted(name)}: {cause}")
    if tensor.has_data:
        return
    if tensor.device == "meta":
        yield Finding("meta-weight", path, f"{quoted(name)} was saved without data")
    else:
        message = f"{quoted(name)} has no data, and torch would load it as zeros"
        yield Finding("empty-weight", path, message)


def _check_fit(
    port: Port, item: Tensor | Opaque, graph: s.Graph, path: str
) -> Iterator[Finding]:
    meta = graph.tensor_values.get(port.name or "")
    if meta is None or not isinstance(item, Tensor):
        return
    if not fits(item, meta):
        dtype, shape = dtype_name(meta.dtype), [size_value(size) for size in meta.sizes]
        message = (
            f"{quoted(port.target or '')} is stored as {item.dtype} "
            f"{list(item.shape)}, and the graph takes {dtype} {shape}"
        )
        yield Finding("weight-mismatch", path, message)
