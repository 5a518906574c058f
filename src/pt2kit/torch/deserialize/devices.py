"""`map_location`: the device that each device of a file becomes."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from pt2kit.errors import Error, FormatError
from pt2kit.messages import quoted
from pt2kit.torch.errors import refusing

Location = torch.device | str
MapLocation = Location | Mapping[Any, Location] | Callable[[Any, str], Any] | None


class Devices:
    def __init__(self, map_location: MapLocation) -> None:
        self.may_move = map_location is not None
        self._rule: Any = map_location
        self._placed: dict[str, torch.device] = {}
        if isinstance(map_location, Mapping):
            pairs = map_location.items()
            self._rule = {str(_given(a)): str(_given(b)) for a, b in pairs}
        elif self.may_move and not callable(map_location):
            self._rule = _given(map_location)

    def place(self, saved: str) -> torch.device:
        """Where a tensor that was saved on the device `saved` goes."""
        if saved not in self._placed:
            try:
                device = torch.device(saved)
            except RuntimeError:
                raise FormatError(f"torch knows no device {quoted(saved)}") from None
            self._placed[saved] = self._moved(device)
        return self._placed[saved]

    def _moved(self, device: torch.device) -> torch.device:
        rule = self._rule
        if isinstance(rule, dict):  # "cuda" stands for every CUDA device
            moved = rule.get(str(device)) or rule.get(device.type)
            return torch.device(moved or device)
        if callable(rule):  # it moves storages, so an empty one shows where to
            empty = torch.empty(0, device="cpu").untyped_storage()
            with refusing(Error, "map_location(storage, location) failed"):
                rule = getattr(rule(empty, str(device)), "device", None)
        return rule or device


def _given(location: Any) -> torch.device:
    try:
        return torch.device(location)
    except (RuntimeError, TypeError):
        raise Error(f"map_location: {location!r} is not a device") from None
