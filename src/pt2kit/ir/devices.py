"""Between a `Device` and text such as "cuda:0"."""

import re

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.messages import quoted
from pt2kit.on_demand import regex

_DEVICE = regex(r"([A-Za-z_]\w*)(?::(\d{1,9}))?", re.ASCII)


def device_text(device: s.Device) -> str:
    return device.type if device.index is None else f"{device.type}:{device.index}"


def parse_device(text: str) -> s.Device:
    if not (match := _DEVICE.fullmatch(text)):
        raise Error(f"{quoted(text)} is not a device, such as 'cpu' or 'cuda:0'")
    return s.Device(type=match[1], index=int(match[2]) if match[2] else None)
