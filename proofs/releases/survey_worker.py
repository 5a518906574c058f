"""Print, as JSON, the operators that the installed torch can load.

Each target maps to its schema, without the name, and its tags. Runs inside each release's
environment, so it imports nothing of this project.
"""

import contextlib
import functools
import importlib
import inspect
import json
import math
import operator
import pkgutil
import re
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch._export import verifier
from torch._export.serde import serialize

Found = Iterator[tuple[str, tuple[str, list[str]]]]

# TorchScript's own, and those of torch's tests. No export holds them.
UNEXPORTED = {"static_runtime", "_test", "cuda", "onnx"}
SYMBOLIC_SETS = ("_SYM_OPS", "_SYM_INT_OPS", "_SYM_BOOL_OPS", "_SYM_FLOAT_OPS")
# These register operators that a process lacks until it imports them.
LIBRARIES = (
    "torch.ao.quantization.fx._decomposed",
    "torch.export.custom_ops",
    "torch.distributed._functional_collectives",
    "torch._inductor.inductor_prims",
)
TAGS = {
    "core",
    "data_dependent_output",
    "dynamic_output_shape",
    "inplace_view",
    "maybe_aliasing_or_mutating",
    "nondeterministic_seeded",
    "pointwise",
    "view_copy",
}


def tags(schema: Any) -> list[str]:
    internals: Any = torch._C
    found = set()
    with contextlib.suppress(RuntimeError, TypeError):
        *_, given = internals._get_operation_overload(schema.name, schema.overload_name)
        found = TAGS.intersection(tag.name for tag in given)
    name = f"{schema.name}.{schema.overload_name}".rstrip(".")
    if not internals._dispatch_has_kernel(name):
        found.add("script")
    elif internals._dispatch_has_kernel_for_dispatch_key(
        name, "CompositeImplicitAutograd"
    ):
        found.add("composite")
    return sorted(found)


def registered(known: dict[str, Any], *more_tags: str) -> Found:
    for schema in torch._C._jit_get_all_schemas():
        namespace, name = schema.name.split("::")
        target = f"torch.ops.{namespace}.{name}.{schema.overload_name or 'default'}"
        if namespace not in UNEXPORTED and target not in known:
            text = str(schema)
            yield target, (text[text.index("(") :], [*tags(schema), *more_tags])


def functions() -> Found:
    """Those that the loader takes as nodes, and that its verifier then allows."""
    loadable = {f for name in SYMBOLIC_SETS for f in getattr(serialize, name, ())}
    loader = inspect.getsource(serialize.GraphModuleDeserializer.deserialize_node)
    modules = {"operator": operator, "math": math, "torch": torch}
    spelled = r"\b(operator|math|torch)\.([\w.]+),"
    for module, path in re.findall(spelled, inspect.getsource(verifier)):
        with contextlib.suppress(AttributeError):
            function: Any = functools.reduce(getattr, path.split("."), modules[module])
            is_loaded = function in loadable or "callable(target)" in loader
            if inspect.isroutine(function) and is_loaded:
                yield f"{function.__module__}.{function.__name__}", ("", [])


def higher_order_operators() -> Found:
    """Some register themselves only when their module is imported."""
    package = importlib.import_module("torch._higher_order_ops")
    for module in pkgutil.iter_modules(package.__path__):
        with contextlib.suppress(ImportError):
            importlib.import_module(f"{package.__name__}.{module.name}")
    for name in torch._ops._higher_order_ops:
        yield f"torch.ops.higher_order.{name}", ("", [])


def main() -> None:
    found = dict(registered({}))
    for library in LIBRARIES:
        with contextlib.suppress(ImportError):
            importlib.import_module(library)
            found |= dict(registered(found, f"import={library}"))
    json.dump(found | dict([*functions(), *higher_order_operators()]), sys.stdout)


if __name__ == "__main__":
    main()
