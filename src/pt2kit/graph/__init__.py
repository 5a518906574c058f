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
    from pt2kit.graph.canonical import canonicalize
    from pt2kit.graph.difference import Change, Difference, diff
    from pt2kit.graph.editing.contents import (
        edit_extra_files,
        extract_program,
        merge_programs,
        rename_program,
    )
    from pt2kit.graph.editing.debug import strip_debug
    from pt2kit.graph.editing.devices import move_devices
    from pt2kit.graph.editing.payloads import strip_sample_inputs, strip_weights
    from pt2kit.graph.hashing import digest, digest_listing
    from pt2kit.graph.inspection.facts import ArchiveSummary
    from pt2kit.graph.inspection.listing import listing
    from pt2kit.graph.inspection.summary import inspect
    from pt2kit.graph.signature import Port, program_inputs, program_outputs
    from pt2kit.graph.sizes import bind_sizes, evaluate_shape, evaluate_size
    from pt2kit.graph.validation import Finding, validate
    from pt2kit.graph.viewer import view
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
    from pt2kit.graph.weights.catalog import Weight, list_weights
    from pt2kit.graph.weights.exporting import export_weights
    from pt2kit.graph.weights.replacing import replace_weights

_HOMES = {
    "editing.contents": "edit_extra_files extract_program merge_programs rename_program",
    "editing.debug": "strip_debug",
    "editing.devices": "move_devices",
    "editing.payloads": "strip_sample_inputs strip_weights",
    "viewer": "view",
    "weights.catalog": "Weight list_weights",
    "weights.exporting": "export_weights",
    "weights.replacing": "replace_weights",
    "arguments": "Ref argument_refs call_arguments named_arguments python_value "
    "rename_values value_names",
    "canonical": "canonicalize",
    "difference": "Change Difference diff",
    "hashing": "digest digest_listing",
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
    "Change",
    "Difference",
    "canonicalize",
    "diff",
    "digest",
    "digest_listing",
    "ArchiveSummary",
    "Finding",
    "Port",
    "Ref",
    "Values",
    "Weight",
    "argument_refs",
    "bind_sizes",
    "call_arguments",
    "defined_names",
    "edit_extra_files",
    "evaluate_shape",
    "evaluate_size",
    "export_weights",
    "extract_program",
    "inspect",
    "list_weights",
    "listing",
    "merge_programs",
    "move_devices",
    "named_arguments",
    "node_name",
    "program_inputs",
    "program_outputs",
    "python_value",
    "read_names",
    "rename_program",
    "rename_values",
    "replace_weights",
    "strip_debug",
    "strip_sample_inputs",
    "strip_weights",
    "subgraphs",
    "validate",
    "value_metadata",
    "value_names",
    "view",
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
