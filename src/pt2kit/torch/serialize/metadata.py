"""Node and module metadata as the text that a file holds."""

import functools
import json
import re
from collections.abc import Hashable, Mapping
from typing import Any

from pt2kit.syntax.module_stack import ModuleFrame, format_module_stack
from pt2kit.torch import compat
from pt2kit.torch.errors import SerializeError
from pt2kit.torch.targets import target_name

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+(?=>)")
_MODULE_ADDRESS = re.compile(r"\A[0-9]{7,}(?=@|\Z)")
# A freed graph's address may be used again, so the pass that read it counts too.
_GRAPH_ADDRESS = re.compile(r'"graph_id": ([0-9]+)(?=, "pass_name": ("[^"]*"))')


class MetadataWriter:
    """torch tells modules and graphs apart by their addresses. We number them instead."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, str] = {}
        self._module_stack = functools.cache(self._format_modules)
        # The nodes that one operator was decomposed into share their provenance.
        self._numbered = functools.cache(self._number_graphs)

    def node(self, meta: Mapping[str, Any]) -> dict[str, str]:
        text = {}
        if trace := meta.get("stack_trace"):
            text["stack_trace"] = trace
        if modules := meta.get("nn_module_stack"):
            text["nn_module_stack"] = self._module_stack(*modules.items())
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
            text["from_node"] = self._provenance(meta["from_node"])
        return text

    def _format_modules(self, *entries: tuple[str, tuple[str, Any]]) -> str:
        # Passes that trace again leave the class itself in place of its name.
        return format_module_stack(
            ModuleFrame(_MODULE_ADDRESS.sub(self._module, key), path, target_name(kind))
            for key, (path, kind) in entries
        )

    def _provenance(self, sources: list[Any] | None) -> str:
        if sources is None:
            return "null"
        trees = [x.to_dict() for x in sources if isinstance(x, compat.NodeSource)]
        return self._numbered(json.dumps(trees))

    def _number_graphs(self, text: str) -> str:
        return _GRAPH_ADDRESS.sub(self._graph, _ADDRESS.sub("", text))

    def _module(self, address: re.Match[str]) -> str:
        return self._number(address[0])

    def _graph(self, address: re.Match[str]) -> str:
        return f'"graph_id": {self._number(address.groups())}'

    def _number(self, key: Hashable) -> str:
        return self._numbers.setdefault(key, str(len(self._numbers) + 1))


def module_metadata(meta: Mapping[str, Any]) -> dict[str, str]:
    try:
        return {"custom": json.dumps(meta["custom"])} if meta.get("custom") else {}
    except (TypeError, ValueError) as error:
        raise SerializeError(f'meta["custom"] must be JSON data: {error}') from None
