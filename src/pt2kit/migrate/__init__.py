"""Programs of every release: upgraded to the current schema, and written back.

Reading runs the `steps` up, as JSON. Writing first runs the `target_checks`, then the
steps down, then checks `conformance` to the target's schema.
That is `writing.write_program`, which a read never has to import.
"""

from typing import TYPE_CHECKING

from pt2kit.on_demand import load_on_demand

if TYPE_CHECKING:
    from pt2kit.migrate.detection import detect_release, read_stamp
    from pt2kit.migrate.reading import read_program
    from pt2kit.migrate.releases import (
        LATEST,
        RELEASES,
        Feature,
        Release,
        parse_release,
    )
    from pt2kit.migrate.upgrading import embedded_payloads, upgrade
else:
    __getattr__ = load_on_demand(
        __name__, ["releases", "detection", "reading", "upgrading"]
    )

__all__ = [
    "LATEST",
    "RELEASES",
    "Feature",
    "Release",
    "detect_release",
    "embedded_payloads",
    "parse_release",
    "read_program",
    "read_stamp",
    "upgrade",
]
