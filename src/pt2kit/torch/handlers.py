"""The registry of handlers for operators that are not torch's own types."""

import threading
from typing import Any, Protocol

import torch

from pt2kit.errors import Error
from pt2kit.torch import compat

_HANDLERS: dict[type, "OperatorHandler"] = {}
_LOCK = threading.Lock()


class OperatorHandler(Protocol):
    """Names the operators of one type in a file, as `#NAMESPACE:NAME`.

    A subclass of torch's `ExtensionHandler` is such a handler as it stands.
    """

    def namespace(self) -> str: ...

    def to_op_name(self, op: Any) -> str: ...

    def from_op_name(self, name: str) -> Any:
        """The operator, or None if there is none. `name` comes from the file."""

    def op_schema(self, op: Any) -> torch.FunctionSchema: ...


def register_operator_type(op_type: type, handler: OperatorHandler) -> None:
    """Save and load the nodes whose target is of the type `op_type` through `handler`."""
    namespace = handler.namespace()
    if not namespace or ":" in namespace:
        raise Error(f"{namespace!r} cannot be a namespace: it is empty or has a colon")
    if op_type.__module__.partition(".")[0] in ("torch", "builtins"):
        raise Error(f"{op_type.__qualname__} is torch's or Python's own type")
    with _LOCK:
        if op_type in _HANDLERS:
            raise Error(f"{op_type.__qualname__} has a handler already")
        if any(other.namespace() == namespace for other in _HANDLERS.values()):
            raise Error(f"the namespace {namespace!r} has a handler already")
        _HANDLERS[op_type] = handler


def handler_of(target: object) -> OperatorHandler | None:
    return _HANDLERS.get(type(target)) or compat.torch_handlers().get(type(target))


def handler_named(namespace: str) -> OperatorHandler | None:
    known = (*_HANDLERS.values(), *compat.torch_handlers().values())
    return next((h for h in known if h.namespace() == namespace), None)
