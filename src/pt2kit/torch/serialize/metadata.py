"""Node and module metadata as the text that a file holds."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from pt2kit.syntax.module_stack import ModuleFrame, format_module_stack
from pt2kit.torch import compat
from pt2kit.torch.errors import SerializeError
from pt2kit.torch.targets import target_name


def node_metadata(meta: Mapping[str, Any]) -> dict[str, str]:
    text = {}
    if trace := meta.get("stack_trace"):
        text["stack_trace"] = trace
    if modules := meta.get("nn_module_stack"):
        text["nn_module_stack"] = _module_stack(*modules.items())
    if sources := meta.get("source_fn_stack"):
        each = (f"{name},{target_name(source)}" for name, source in sources)
        text["source_fn_stack"] = ";".join(each)
    if function := meta.get("torch_fn"):
        text["torch_fn"] = ";".join(function)
    if "custom" in meta:
        text.update(module_metadata(meta))
    if "debug_handle" in meta:
        text["debug_handle"] = str(meta["debug_handle"])
    if "from_node" in meta:
        text["from_node"] = _provenance(meta["from_node"])
    return text


def module_metadata(meta: Mapping[str, Any]) -> dict[str, str]:
    try:
        return {"custom": json.dumps(meta["custom"])} if meta.get("custom") else {}
    except (TypeError, ValueError) as error:
        raise SerializeError(f'meta["custom"] must be JSON data: {error}') from None


@functools.lru_cache(maxsize=1024)
def _module_stack(*entries: tuple[str, tuple[str, Any]]) -> str:
    # Passes that trace again leave the class itself in place of its name.
    return format_module_stack(
        ModuleFrame(key, path, target_name(kind)) for key, (path, kind) in entries
    )


def _provenance(sources: list[Any] | None) -> str:
    if sources is None:
        return "null"
    return json.dumps(
        [x.to_dict() for x in sources if isinstance(x, compat.NodeSource)]
    )
