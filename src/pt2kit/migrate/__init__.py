"""Programs of every release: upgraded to the current schema, and written back.

Reading runs the `steps` up, as JSON. Writing first runs the `target_checks`, then the
steps down, then checks `conformance` to the target's schema.
That is `writing.write_program`, which a read never has to import.
"""

from pt2kit.migrate.detection import detect_release, read_stamp
from pt2kit.migrate.reading import embedded_payloads, read_program, upgrade
from pt2kit.migrate.releases import LATEST, RELEASES, Feature, Release, parse_release
from pt2kit.migrate.steps.embedded import Embedded

__all__ = [
    "LATEST",
    "RELEASES",
    "Embedded",
    "Feature",
    "Release",
    "detect_release",
    "embedded_payloads",
    "parse_release",
    "read_program",
    "read_stamp",
    "upgrade",
]
