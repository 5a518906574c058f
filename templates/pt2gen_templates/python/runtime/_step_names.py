"""How the functions of hand-written steps are named. The generator uses this too."""

import re

FUNCTION_NAME = re.compile(r"(?:upgrade_(.+)_to|downgrade_(.+)_from)_(\d+)_(\d+)")


def function_name(type_name: str, version: tuple[int, int], *, is_up: bool) -> str:
    start = f"upgrade_{type_name}_to" if is_up else f"downgrade_{type_name}_from"
    return f"{start}_{version[0]}_{version[1]}"
