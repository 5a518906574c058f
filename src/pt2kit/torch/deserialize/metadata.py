"""Node metadata, from the text that a file holds."""

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any

from pt2kit.errors import FormatError
from pt2kit.syntax.module_stack import parse_module_stack
from pt2kit.torch import compat
from pt2kit.torch.deserialize.names import check_path
from pt2kit.torch.deserialize.operators import find_loaded

# What else a source names stays text, as in torch.
_SOURCE_MODULES = ("torch.", "_operator.", "math.")


class MetadataBuilder:
    """Parses each distinct text once. Every node gets containers of its own."""

    def __init__(self) -> None:
        modules = functools.cache(_module_stack)
        sources = functools.cache(_source_stack)
        origins = functools.cache(_provenance)
        self._parsers: dict[str, Callable[[str], Any]] = {
            "stack_trace": str,
            "nn_module_stack": lambda text: modules(text).copy(),
            "source_fn_stack": lambda text: sources(text).copy(),
            "torch_fn": lambda text: tuple(text.split(";")),
            "custom": functools.partial(parse_json, "custom"),
            "debug_handle": _debug_handle,
            "from_node": lambda text: None if text == "null" else origins(text).copy(),
        }

    def build(self, stored: Mapping[str, str]) -> dict[str, Any]:
        parsers = self._parsers
        return {
            k: parsers[k](text) for k, text in stored.items() if text and k in parsers
        }


def parse_json(key: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"its metadata {key!r} is not JSON: {error}") from None


def _module_stack(text: str) -> dict[str, tuple[str, str]]:
    return {
        frame.key: (check_path("the module", frame.path), frame.type)
        for frame in parse_module_stack(text)
    }


def _source_stack(text: str) -> list[tuple[str, Any]]:
    stack = []
    for entry in text.split(";"):
        name, _, source = entry.partition(",")
        found = find_loaded(source) if source.startswith(_SOURCE_MODULES) else None
        stack.append((name, found if callable(found) else source))
    return stack


def _debug_handle(text: str) -> int | None:
    return None if text == "None" else int(text)


def _provenance(text: str) -> list[Any]:
    trees = parse_json("from_node", text)
    if not isinstance(trees, list):
        raise FormatError("its metadata 'from_node' is not a list")
    return [source for tree in trees if (source := compat.node_source(tree))]
