"""What depends on the installed torch or ExecuTorch: versions, and private names.

The rest of the bridge imports torch's private modules through this one, so a release
that moves one needs a change here alone.
"""

import functools
import importlib.metadata
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from _pt2delegates import DelegateScratchSpec, LoweredBackendModule
from pt2kit import migrate
from pt2kit.errors import Error, FormatWarning

OLDEST_TORCH = (2, 13)


def _number(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


if _number(torch.__version__) < OLDEST_TORCH:
    raise ImportError(
        f"pt2kit.torch needs torch 2.13 or later, not {torch.__version__}. To use a "
        "file with an older torch, run `pt2kit convert IN OUT --to RELEASE`"
    )

# ruff: disable[E402]
import torch._functorch.predispatch as predispatch
import torch._higher_order_ops  # registers the higher-order operators
import torch.export.custom_ops
from torch._export import verifier
from torch._library.opaque_object import get_opaque_type_name, is_opaque_value
from torch._ops import HigherOrderOperator, OpOverload
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.export import ExportedProgram, exported_program
from torch.fx.experimental import symbolic_shapes
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.fx.traceback import NodeSource
from torch.utils import _pytree as pytree
from torch.utils._sympy import functions as sympy_functions
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges
from torch.utils._traceback import CapturedTraceback

# ruff: enable[E402]

__all__ = [
    "FakeTensor",
    "FakeTensorMode",
    "HigherOrderOperator",
    "NodeSource",
    "OpOverload",
    "ShapeEnv",
    "ValueRanges",
    "int_oo",
    "pytree",
    "sympy_functions",
]

_PYTREE_REGISTRY_LOCK = threading.RLock()

# Plain functions that tracing records around vmap, jvp and grad modes.
TRACED_FUNCTIONS: tuple[Callable[..., Any], ...] = (
    torch._C._set_grad_enabled,
    symbolic_shapes.cast_symbool_to_symint_guardless,
    *(
        getattr(predispatch, name)
        for name in [
            "_add_batch_dim",
            "_remove_batch_dim",
            "_vmap_increment_nesting",
            "_vmap_decrement_nesting",
            "lazy_load_decompositions",
            "_make_dual",
            "_unpack_dual",
            "_jvp_increment_nesting",
            "_jvp_decrement_nesting",
            "_unwrap_for_grad",
            "_enter_dual_level",
            "_exit_dual_level",
        ]
        if hasattr(predispatch, name)
    ),
)

aten_opset_version = torch._C._get_max_operator_version
is_transform_wrapper = torch._C._functorch.is_functorch_wrapped_tensor
load_script_object = torch._C._pickle_load_obj
node_source = NodeSource._from_dict
# Makes a GraphModule, even if an argument is an object with no spelling in code.
subgraph_module: Any = exported_program._create_graph_module_for_export


@functools.cache
def installed_release(family: str) -> migrate.Release:
    """The newest format of the family that the installed package reads."""
    known = [release for release in migrate.RELEASES if release.family == family]
    try:
        version = importlib.metadata.version(family)
    except importlib.metadata.PackageNotFoundError:  # built in place
        version = torch.__version__ if family == "torch" else ""
    return ([r for r in known if r.number <= _number(version)] or known[:1])[-1]


def torch_handlers() -> Mapping[type, Any]:
    """The handlers given to torch's own `register_extension`, by operator type."""
    serde = sys.modules.get("torch._export.serde.serialize")
    return getattr(serde, "_serialization_registry", {})


# Programs


def find_verifier(dialect: str) -> Any:
    return verifier._VerifierMeta._registry.get(dialect or "ATEN")


def unverified_program(guards: list[str], **parts: Any) -> ExportedProgram:
    """An ExportedProgram whose verifiers have not run yet."""
    program: Any = ExportedProgram.__new__(ExportedProgram)
    program.validate = lambda: None
    program.__init__(**parts)
    del program.validate
    program._guards_code = guards
    built: ExportedProgram = program
    return built


def guards_code(program: ExportedProgram) -> list[str]:
    return list(program._guards_code)


@contextmanager
def modules_as_containers(sample_inputs: object) -> Iterator[None]:
    """Let tree specs name the classes of any modules among the inputs."""
    with _PYTREE_REGISTRY_LOCK:
        leaves = pytree.tree_leaves(sample_inputs)
        if not any(isinstance(leaf, torch.nn.Module) for leaf in leaves):
            yield
            return
        from torch._export import non_strict_utils  # which imports all of dynamo

        with non_strict_utils._enable_graph_inputs_of_type_nn_module(sample_inputs):  # type: ignore[arg-type]
            yield


# ExecuTorch's lowered modules, which have two more fields from 1.6 on


def stored_delegate_options(lowered: Any) -> dict[str, Any]:
    """Those fields of a live lowered module, as the generated type holds them."""
    if not hasattr(lowered, "scratch_specs"):
        return {}
    return {
        "scratch_specs": [
            DelegateScratchSpec(nbytes=spec.nbytes, label=spec.label)
            for spec in lowered.scratch_specs
        ],
        "share_handle_across_calls": lowered.share_handle_across_calls,
    }


def live_delegate_options(stored: LoweredBackendModule) -> dict[str, Any]:
    """The same fields, as arguments for ExecuTorch's constructor."""
    from executorch.exir.backend import backend_details

    specs, shares_handle = stored.scratch_specs or [], stored.share_handle_across_calls
    if scratch := getattr(backend_details, "DelegateScratchSpec", None):
        return {
            "scratch_specs": [scratch(spec.nbytes, spec.label) for spec in specs],
            "share_handle_across_calls": shares_handle,
        }
    if specs or shares_handle:
        warnings.warn(
            f"the delegate for {stored.backend_id!r} loses its scratch buffers and "
            "handle sharing, which need ExecuTorch 1.6",
            FormatWarning,
            stacklevel=1,
        )
    return {}


def copy_named_data(data: Any, store: Any, entry: Any, layout: Any, dtype: Any) -> Any:
    """A named data store in the given classes. ExecuTorch's and ours have one shape."""

    def copy(old: Any) -> Any:
        if (form := old.tensor_layout) is not None:
            form = layout(dtype(form.scalar_type), [*form.sizes], [*form.dim_order])
        return entry(old.buffer_index, old.alignment, form)

    def table(keys: Mapping[str, Any]) -> dict[str, Any]:
        return {key: copy(old) for key, old in keys.items()}

    if data is None:
        return None
    external = {file: table(keys) for file, keys in data.external_data.items()}
    return store(list(map(bytes, data.buffers)), table(data.pte_data), external)


# Objects and storages


def custom_class_name(value: Any) -> str | None:
    """The qualified name of a TorchBind or opaque object's class; None for others."""
    if isinstance(value, torch.ScriptObject):
        return str(value._type().qualified_name())
    return get_opaque_type_name(type(value)) if is_opaque_value(value) else None


def dump_script_object(value: Any) -> bytes:
    if not (value._has_method("__getstate__") and value._has_method("__setstate__")):
        raise Error(f"{custom_class_name(value)} cannot be saved: it lacks def_pickle")
    return bytes(torch._C._pickle_save(value))


def storage_identity(storage: torch.UntypedStorage) -> int:
    return int(storage._cdata)


# Symbolic sizes


class _Shell(torch.Tensor):
    """Sizes and strides on their way into a fake tensor. Nothing computes with it."""

    @classmethod
    def __torch_dispatch__(cls, *args: Any, **kwargs: Any) -> Any:
        return NotImplemented


def fake_of_known_size(
    mode: FakeTensorMode,
    sizes: list[Any],
    strides: list[Any],
    dtype: torch.dtype,
    nbytes: torch.SymInt,
    device: torch.device,
    requires_grad: bool,
) -> FakeTensor:
    """A fake tensor with a storage of its own, made without any symbolic arithmetic."""
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        shell = torch.Tensor._make_wrapper_subclass(
            _Shell,
            sizes,
            strides,
            0,
            dtype=dtype,
            device=torch.device("meta"),
            requires_grad=requires_grad,
            storage_size=nbytes,
        )
        return FakeTensor(mode, shell, device)


def declare_symbol(
    shapes: ShapeEnv, symbol: Any, allowed: ValueRanges[Any], hint: int | None
) -> None:
    """Enter a symbol that the environment did not make itself."""
    shapes.var_to_stack[symbol] = CapturedTraceback.extract()  # type: ignore[no-untyped-call]
    shapes.constrain_symbol_range(symbol, allowed.lower, allowed.upper)
    if hint is not None:
        shapes.add_backed_var_to_val(symbol, hint)


def reserve_unbacked(shapes: ShapeEnv, ints: int, floats: int) -> None:
    """Number the data-dependent symbols made from now on after the given counts."""
    shapes.unbacked_symint_counter = max(shapes.unbacked_symint_counter, ints)
    shapes.unbacked_symfloat_counter = max(shapes.unbacked_symfloat_counter, floats)


def bind_unbacked(shapes: ShapeEnv, value: object, pending: set[Any]) -> Any:
    """Where in `value` each pending symbol stands. Those found leave `pending`."""
    return symbolic_shapes._free_unbacked_symbols_with_path(
        value, (), shape_env=shapes, pending=pending
    )


def learn_from_check(shapes: ShapeEnv, node: torch.fx.Node) -> None:
    """Tell the environment what a run-time check establishes, if `node` is one."""
    first = node.args[0] if node.args else None
    subject = first.meta.get("val") if isinstance(first, torch.fx.Node) else None
    if isinstance(subject, torch.SymBool):
        if node.target is torch.ops.aten._assert_scalar.default:
            shapes.guard_or_defer_runtime_assert(subject.node.expr, "", node)
    elif (
        isinstance(subject, torch.SymInt)
        and node.target is torch.ops.aten.sym_constrain_range_for_size.default
        and subject.node.expr.is_Symbol
    ):
        shapes._constrain_range_for_size(subject.node.expr)
