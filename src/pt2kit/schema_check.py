"""The toolkit's part of `make check`: what a person must decide after a schema edit.

It needs only the standard library, and so stands outside the torch bridge.
"""

import sys

from pt2kit.ir.additions import ADDITIONS, Addition
from pt2kit.ir.dtypes import DTYPES
from pt2schema import ScalarType

# The additions that pt2kit/torch/ has been taught to load and save, as "Node.note".
TAUGHT_TO_BRIDGE: frozenset[str] = frozenset([])


def is_taught(addition: Addition) -> bool:
    """Whether the bridge may load it. A dtype's row says all that the bridge needs."""
    return (
        addition.owner is ScalarType
        or addition.is_metadata
        or str(addition) in TAUGHT_TO_BRIDGE
    )


def main() -> int:
    for addition in ADDITIONS:
        if not is_taught(addition):
            print(
                f"notice: pt2kit.torch refuses programs that use the new {addition.kind} "
                f"{addition}. Teach it in src/pt2kit/torch/, then name it in "
                "TAUGHT_TO_BRIDGE in src/pt2kit/schema_check.py",
                file=sys.stderr,
            )
    known = {ScalarType.UNKNOWN, *(dtype.number for dtype in DTYPES.values())}
    missing = [member.name for member in ScalarType if member not in known]
    for name in missing:
        print(
            f"src/pt2kit/ir/dtypes.py: error: ScalarType.{name} has no row\n"
            f'  fix: add the row `DType("{name.lower()}", ScalarType.{name}, BYTES),` '
            "to _ROWS, with torch's name for the dtype and the size of one element",
            file=sys.stderr,
        )
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
