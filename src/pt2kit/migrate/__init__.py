"""Programs of every release: lifted to the head's types, and written back.

Reading runs the `steps` up, as JSON. Writing first does the `fitting` that the target's
loader asks for, then runs the steps down, then checks `conformance` to its schema.
That is `writing.write_program`, which a read never has to import.
"""

from pt2kit.migrate.detection import detect_release, read_stamp
from pt2kit.migrate.reading import embedded_payloads, lift, read_program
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
    "lift",
    "parse_release",
    "read_program",
    "read_stamp",
]
