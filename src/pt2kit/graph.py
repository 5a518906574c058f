"""Walk, check, compare and edit programs. Nothing here needs torch."""

# isort: skip_file
from pt2kit.ir.arguments import (
    Ref as Ref,
    argument_refs as argument_refs,
    call_arguments as call_arguments,
    named_arguments as named_arguments,
    python_value as python_value,
    rename_values as rename_values,
    value_names as value_names,
)
from pt2kit.ir.calls import (
    Effects as Effects,
    Operator as Operator,
    bound_arguments as bound_arguments,
    effects_of as effects_of,
    operator_of as operator_of,
)
from pt2kit.ir.dtypes import (
    DType as DType,
    dtype_name as dtype_name,
    dtype_of as dtype_of,
)
from pt2kit.ir.editing.graph import GraphEditor as GraphEditor
from pt2kit.ir.operator_schemas import (
    REQUIRED as REQUIRED,
    OperatorSchema as OperatorSchema,
    Parameter as Parameter,
)
from pt2kit.ir.signature import (
    Port as Port,
    program_inputs as program_inputs,
    program_outputs as program_outputs,
)
from pt2kit.ir.sizes import (
    bind_sizes as bind_sizes,
    evaluate_shape as evaluate_shape,
    evaluate_size as evaluate_size,
)
from pt2kit.ir.symbols import (
    derived_size as derived_size,
    substitute as substitute,
    tensor_metadata as tensor_metadata,
)
from pt2kit.ir.walking import (
    Values as Values,
    defined_names as defined_names,
    node_name as node_name,
    read_names as read_names,
    subgraphs as subgraphs,
    value_metadata as value_metadata,
    walk_graphs as walk_graphs,
    walk_nodes as walk_nodes,
)
from pt2kit.tools.compare.canonical import canonicalize as canonicalize
from pt2kit.tools.compare.diff import (
    Change as Change,
    Difference as Difference,
    diff as diff,
)
from pt2kit.tools.compare.hashing import (
    digest as digest,
    digest_listing as digest_listing,
)
from pt2kit.tools.edit.contents import (
    edit_extra_files as edit_extra_files,
    extract_program as extract_program,
    merge_programs as merge_programs,
    rename_program as rename_program,
)
from pt2kit.tools.edit.cutting import cut as cut
from pt2kit.tools.edit.debug import strip_debug as strip_debug
from pt2kit.tools.edit.devices import move_devices as move_devices
from pt2kit.tools.edit.editor import Editor as Editor
from pt2kit.tools.edit.guards import strip_implied_guards as strip_implied_guards
from pt2kit.tools.edit.payloads import (
    strip_sample_inputs as strip_sample_inputs,
    strip_weights as strip_weights,
)
from pt2kit.tools.edit.pinning import pin as pin
from pt2kit.tools.edit.pruning import (
    prune as prune,
    strip_assertions as strip_assertions,
)
from pt2kit.tools.inspect.facts import ArchiveSummary as ArchiveSummary
from pt2kit.tools.inspect.listing import listing as listing
from pt2kit.tools.inspect.summary import inspect as inspect
from pt2kit.tools.validate import Finding as Finding, validate as validate
from pt2kit.tools.view import view as view
from pt2kit.tools.weights.catalog import Weight as Weight, list_weights as list_weights
from pt2kit.tools.weights.checkpoints import read_checkpoint as read_checkpoint
from pt2kit.tools.weights.exporting import export_weights as export_weights
from pt2kit.tools.weights.replacing import replace_weights as replace_weights

__all__ = [name for name in dir() if not name.startswith("_")]
