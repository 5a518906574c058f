"""Walk, check, compare and edit programs. Nothing here needs torch.

A name's module is imported on first use, so that each command loads only its own.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pt2kit.graph.arguments import (
        Ref,
        argument_refs,
        call_arguments,
        named_arguments,
        python_value,
        rename_values,
        value_names,
    )
    from pt2kit.graph.inspection.facts import ArchiveSummary
    from pt2kit.graph.inspection.listing import listing
    from pt2kit.graph.inspection.summary import inspect
    from pt2kit.graph.signature import Port, program_inputs, program_outputs
    from pt2kit.graph.sizes import bind_sizes, evaluate_shape, evaluate_size
    from pt2kit.graph.validation import Finding, validate
    from pt2kit.graph.walking import (
        Values,
        defined_names,
        node_name,
        read_names,
        subgraphs,
        value_metadata,
        walk_graphs,
        walk_nodes,
    )

_HOMES = {
    "arguments": "Ref argument_refs call_arguments named_arguments python_value "
    "rename_values value_names",
    "inspection.facts": "ArchiveSummary",
    "inspection.listing": "listing",
    "inspection.summary": "inspect",
    "signature": "Port program_inputs program_outputs",
    "validation": "Finding validate",
    "sizes": "bind_sizes evaluate_shape evaluate_size",
    "walking": "Values defined_names node_name read_names subgraphs value_metadata "
    "walk_graphs walk_nodes",
}

__all__ = [
    "ArchiveSummary",
    "Finding",
    "Port",
    "Ref",
    "Values",
    "argument_refs",
    "bind_sizes",
    "call_arguments",
    "defined_names",
    "evaluate_shape",
    "evaluate_size",
    "inspect",
    "listing",
    "named_arguments",
    "node_name",
    "program_inputs",
    "program_outputs",
    "python_value",
    "read_names",
    "rename_values",
    "subgraphs",
    "validate",
    "value_metadata",
    "value_names",
    "walk_graphs",
    "walk_nodes",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names.split():
                value = getattr(importlib.import_module(f"{__name__}.{home}"), name)
                globals()[name] = value
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
