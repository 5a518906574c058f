"""The allow-list: which callable a target of a file may stand for."""

import sys
import threading
import types
from collections.abc import Iterable, Sequence
from typing import Any

import torch

import pt2schema as s
from pt2kit.errors import Error, FormatError
from pt2kit.ir.operators import DELEGATE_CALL
from pt2kit.messages import listed, quoted
from pt2kit.torch import compat
from pt2kit.torch.errors import MissingOperatorError, UnsafeError
from pt2kit.torch.handlers import handler_named
from pt2kit.torch.targets import ALLOC, DIALECTS, SCALAR_FUNCTIONS, VIEW, target_name

_HIGHER_ORDER = "torch.ops.higher_order."
_FUNCTIONS = {target_name(f): f for f in (*SCALAR_FUNCTIONS, *compat.TRACED_FUNCTIONS)}
# The higher-order operators, each with the positions of the arguments that it calls.
_CALLEES: dict[str, tuple[int, ...]] = {
    "associative_scan": (0,),
    "auto_functionalized": (0,),
    "auto_functionalized_v2": (0,),
    "autograd_function_apply": (0, 1),
    "call_torchbind": (),
    "cond": (1, 2),
    "executorch_call_delegate": (),
    "foreach_map": (0,),
    "graphsafe_run_with_rng_state": (0,),
    "hints_wrapper": (0,),
    "invoke_quant": (0,),
    "invoke_quant_packed": (0,),
    "invoke_subgraph": (0,),
    "map_impl": (0,),
    "out_dtype": (0,),
    "print": (),
    "run_and_save_rng_state": (0,),
    "run_const_graph": (0,),
    "run_with_rng_state": (1,),
    "scan": (0,),
    "strict_mode": (0,),
    "tag_activation_checkpoint": (0,),
    "while_loop": (0, 1),
    "while_loop_stack_output": (0, 1),
    "with_effects": (1,),
    "wrap": (0,),
    "wrap_activation_checkpoint": (0,),
    "wrap_with_autocast": (4,),
    "wrap_with_set_grad_enabled": (1,),
}
# Registered like any other, but they read or write files, or call into Python.
_OUTSIDE_EFFECTS = (
    "aten.from_file.",
    "aten.save.",
    "debugprims.load_tensor.",
    "prim.PythonOp.",
)
# torch.ops makes each operator when it is first read, and two threads would make two.
_LOOKUP_LOCK = threading.RLock()


def resolve_operators(graph: s.Graph, allowed: frozenset[str]) -> dict[str, Any]:
    """The callable for each target in the graph and its subgraphs."""
    found = {name: _resolve(name, allowed) for name in dict.fromkeys(_targets(graph))}
    if refused := [name for name in found if not _is_permitted(name, allowed)]:
        raise UnsafeError(
            f"it calls {listed(refused, 100)}, outside the allow-list of operators. "
            "If you trust the file, name them in allow_operators"
        )
    if missing := [name for name, target in found.items() if target is None]:
        raise missing_operators(missing)
    return found


def missing_operators(names: Sequence[str]) -> MissingOperatorError:
    return MissingOperatorError(
        f"these operators are not registered: {listed(names, 1000)}. Import the "
        "library that defines them before loading",
        names,
    )


def unregistered(graph: s.Graph, allowed: frozenset[str]) -> list[str]:
    names = dict.fromkeys(_targets(graph))
    return [name for name in names if _resolve(name, allowed) is None]


def check_callees(target: str, inputs: Sequence[s.NamedArgument]) -> None:
    """A higher-order operator may call only subgraphs and operators, never a value."""
    for position in _CALLEES.get(target.removeprefix(_HIGHER_ORDER), ()):
        callee = inputs[position] if position < len(inputs) else None
        if callee is None or any(map(is_keyword, inputs[: position + 1])):
            raise FormatError(f"{target} lacks its argument {position}")
        if callee.arg.type == "as_operator":
            check_callees(callee.arg.as_operator, inputs[position + 1 :])
        elif callee.arg.type != "as_graph":
            raise UnsafeError(
                f"{target} would call its argument {position}, which is neither a "
                "subgraph nor an operator"
            )
    for item in inputs:  # such as a checkpoint's context_fn
        if item.name.endswith("_fn") and item.arg.type not in ("as_graph", "as_none"):
            raise UnsafeError(
                f"{target} would call {quoted(item.name)}, not a subgraph"
            )


def is_keyword(item: s.NamedArgument) -> bool:
    """How an argument of a higher-order operator was passed."""
    return bool(item.name) and item.kind != s.ArgumentKind.POSITIONAL


def find_loaded(name: str) -> Any:
    """What a dotted name stands for among the modules already imported, or None."""
    parts = name.split(".")
    if parts[:2] == ["torch", "ops"]:
        return _registered(torch.ops, parts[2:])
    found: Any = sys.modules.get(parts[0])
    for count, part in enumerate(parts[1:], start=2):
        # Not getattr: a lazy module would import what it is asked for.
        members = vars(found) if isinstance(found, types.ModuleType | type) else {}
        found = members.get(part) if count == len(parts) else None
        if found is None:
            found = sys.modules.get(".".join(parts[:count]), members.get(part))
    return found


def _targets(graph: s.Graph) -> Iterable[str]:
    for found in s.walk(graph, (s.Node, s.Argument)):
        if isinstance(found, s.Node):
            yield found.target
        elif found.type == "as_operator":
            yield found.as_operator


def _is_permitted(name: str, allowed: frozenset[str]) -> bool:
    if name in allowed or name in _FUNCTIONS or name in (ALLOC, VIEW):
        return True
    if name.startswith(_HIGHER_ORDER):
        return name.removeprefix(_HIGHER_ORDER) in _CALLEES
    if name.startswith(("torch.ops.", DIALECTS)):
        return not name.partition(".ops.")[2].startswith(_OUTSIDE_EFFECTS)
    return name.startswith("#")


def _resolve(name: str, allowed: frozenset[str]) -> Any:
    if name in _FUNCTIONS:
        return _FUNCTIONS[name]
    if name.startswith("#"):
        return _from_handler(name)
    if name.startswith(DIALECTS) or name in (ALLOC, VIEW, DELEGATE_CALL):
        with _LOOKUP_LOCK:
            return executorch_support().find_target(name)
    if name.startswith("torch.ops."):
        found = find_loaded(name)
        if isinstance(found, compat.OpOverload | compat.HigherOrderOperator):
            # Attributes lead from one operator to others; only its own name counts.
            return found if target_name(found) == name else None
    found = find_loaded(name) if name in allowed else None
    return found if callable(found) else None


def _from_handler(name: str) -> Any:
    namespace, _, op_name = name[1:].partition(":")
    if (handler := handler_named(namespace)) is None:
        return None
    try:
        return handler.from_op_name(op_name)
    except (LookupError, AttributeError):
        return None


def _registered(found: Any, parts: Sequence[str]) -> Any:
    """A namespace, then an operator, then an overload."""
    if len(parts) > 3 or not all(part.isidentifier() for part in parts):
        return None
    with _LOOKUP_LOCK:
        for part in parts:
            found = getattr(found, part, None)
    return found


def executorch_support() -> Any:
    """The module that reads ExecuTorch's nodes, which imports ExecuTorch."""
    try:
        with _LOOKUP_LOCK:
            from pt2kit.torch.deserialize import executorch
    except ModuleNotFoundError as error:
        raise Error(
            f"it is an ExecuTorch program, and the module {quoted(error.name or '')} is "
            "not installed: install executorch>=1.4"
        ) from None
    return executorch
