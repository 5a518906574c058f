"""Print, as JSON, the operators that the installed torch can load.

Runs inside each release's environment, so it imports nothing of this project.
"""

import contextlib
import importlib
import inspect
import json
import math
import operator
import pkgutil
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch._export import verifier
from torch._export.serde import serialize

NAMESPACES = ("aten", "prims", "quantized")
SYMBOLIC_SETS = ("_SYM_OPS", "_SYM_INT_OPS", "_SYM_BOOL_OPS", "_SYM_FLOAT_OPS")


def parameter(argument: Any) -> str:
    """`name`, or `name=DEFAULT` with the default as JSON."""
    if not argument.has_default_value():
        return str(argument.name)
    return f"{argument.name}={json.dumps(argument.default_value, default=str)}"


def schemas() -> Iterator[tuple[str, Any]]:
    for schema in torch._C._jit_get_all_schemas():
        namespace, name = schema.name.split("::")
        if namespace in NAMESPACES:
            overload = schema.overload_name or "default"
            yield f"torch.ops.{namespace}.{name}.{overload}", schema


def functions() -> Iterator[str]:
    """Those that the loader takes as nodes, and that its verifier then allows."""
    loadable = {f for name in SYMBOLIC_SETS for f in getattr(serialize, name, ())}
    loader = inspect.getsource(serialize.GraphModuleDeserializer.deserialize_node)
    allowed = inspect.getsource(verifier)
    for module in (operator, math, torch):
        for name, function in vars(module).items():
            spelled = f"{module.__name__}.{name},"
            if not inspect.isroutine(function) or spelled not in allowed:
                continue
            if function in loadable or "callable(target)" in loader:
                yield f"{function.__module__}.{function.__name__}"


def higher_order_operators() -> list[str]:
    """Some register themselves only when their module is imported."""
    package = importlib.import_module("torch._higher_order_ops")
    for module in pkgutil.iter_modules(package.__path__):
        with contextlib.suppress(ImportError):
            importlib.import_module(f"{package.__name__}.{module.name}")
    return [f"torch.ops.higher_order.{name}" for name in torch._ops._higher_order_ops]


def main() -> None:
    with contextlib.suppress(ImportError):  # it adds to `prims`, in some on import
        importlib.import_module("torch._inductor.inductor_prims")
    operators = {
        name: [*map(parameter, schema.arguments), len(schema.returns)]
        for name, schema in schemas()
    }
    mutating = [name for name, schema in schemas() if schema.is_mutable]
    operators |= {name: [0] for name in (*functions(), *higher_order_operators())}
    json.dump({"operators": operators, "mutating": mutating}, sys.stdout)


if __name__ == "__main__":
    main()
