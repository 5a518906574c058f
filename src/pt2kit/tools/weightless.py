"""Writing a program that came without its weights."""

import os

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.archive.container.blobs import Region, Unreadable
from pt2kit.archive.writing.additions import with_current_schema
from pt2kit.archive.writing.output import write_stream
from pt2kit.errors import ConversionError
from pt2kit.messages import listed, located
from pt2kit.migrate import Release
from pt2kit.migrate.kernels.warning import warn_or_refuse
from pt2kit.migrate.report import Report
from pt2kit.migrate.writing import check_additions, write_program
from pt2kit.tools.sources import BareProgram, named_programs


def read_bare(source: BareProgram, drop_unknown: bool) -> s.ExportedProgram:
    """For writing it anew, which loses the fields that a newer release added."""
    program, unknown = named_programs(source)[0].read()
    if unknown and not drop_unknown:
        raise ConversionError(
            f"{source.label}: it comes from a newer release, and writing it anew would "
            f"drop {listed(unknown)}. Upgrade pt2kit, or accept that with --drop-unknown"
        )
    return program


def save_bare(
    program: s.ExportedProgram,
    source: BareProgram,
    path: str,
    release: Release | None,
    strict: bool = False,
) -> list[str]:
    """Write the JSON alone, and return the notes. Its guards are taken to be in force."""
    target = release or source.release
    report = Report(target)
    check_additions(program, report)
    if (report.has_refusals or report.notes) and (target.open_ended or not release):
        target = with_current_schema(target)
        report = Report(target)
        report.note("wrote the current schema, since the program uses an addition")
    with located(source.label):
        report.raise_refusals()
        written = write_program(program, target, source.release, is_bare=True)
        warn_or_refuse(written.warning, strict, stacklevel=2)
    write_stream(Region(written.data), path, [], None)
    return report.notes + written.notes


def forget_deleted_weights(archive: Archive) -> None:
    """An unpacked folder may list tensors whose files were all removed, to save space."""
    for name in archive.programs if os.path.isdir(archive.label) else ():
        tensors = archive.tensors(name)
        gone = {k for k, x in tensors.items() if isinstance(x.storage.blob, Unreadable)}
        if gone and gone >= archive.weights(name).keys():
            archive.set_tensors(
                {k: x for k, x in tensors.items() if k not in gone}, name
            )
