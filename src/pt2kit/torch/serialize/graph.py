"""An fx graph as the schema's `Graph`."""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.export import ExportedProgram

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.ir.operators import DELEGATE_CALL
from pt2kit.ir.walking import empty_graph
from pt2kit.torch import compat
from pt2kit.torch.errors import SerializeError, refusal
from pt2kit.torch.serialize.arguments import KEYWORD, POSITIONAL, ArgumentWriter
from pt2kit.torch.serialize.metadata import MetadataWriter
from pt2kit.torch.serialize.results import ResultWriter
from pt2kit.torch.serialize.values import ValueWriter
from pt2kit.torch.targets import ALLOC, SCALAR_FUNCTIONS, schema_of, target_name

# They stand for code that was compiled in this process, and no loader can rebuild them.
_COMPILED = ("triton_kernel_wrapper", "aoti_call_delegate", "inductor_compiled_code")
_Parameter = tuple[str, bool, Any]  # its name, whether it is keyword-only, and its type


class _Target(NamedTuple):
    name: str
    parameters: tuple[_Parameter, ...] | None  # None: it has no schema
    returns_nothing: bool
    is_higher_order: bool


class GraphWriter:
    """Writes the graphs of one program. `original` writes a delegate's program."""

    def __init__(self, original: Callable[[ExportedProgram], Archive]) -> None:
        self.inline_objects: dict[str, Any] = {}  # custom objects used as literals
        self._original = original
        self._values = ValueWriter()
        self._metadata = MetadataWriter()
        self._targets = functools.cache(_describe)

    def graph(self, module: torch.fx.GraphModule) -> s.Graph:
        graph = empty_graph()
        arguments = ArgumentWriter(self.inline_objects, self.graph, module)
        results = ResultWriter(graph, self._values, arguments)
        for node in module.graph.nodes:
            try:
                self._node(node, results)
            except Exception as cause:
                place = f"cannot save the node {node.name!r}"
                error = refusal(SerializeError, place, cause)
                raise error from error.__cause__
        return graph

    def _node(self, node: torch.fx.Node, results: ResultWriter) -> None:
        graph, arguments = results.graph, results.arguments
        if node.op == "placeholder":
            graph.inputs.append(results.input(node))
        elif node.op == "output":
            returned: Any = node.args[0]
            graph.is_single_tensor_return = isinstance(returned, torch.fx.Node)
            each = [returned] if graph.is_single_tensor_return else returned
            graph.outputs = [arguments.write(value) for value in each]
        elif node.op not in ("call_function", "get_attr"):
            raise SerializeError(f"an exported graph has no {node.op} nodes")
        elif node.op == "call_function" and node.target is not operator.getitem:
            graph.nodes.append(self._call(node, results))

    def _call(self, node: torch.fx.Node, results: ResultWriter) -> s.Node:
        target = self._targets(node.target)
        inputs = self._inputs(node, target, results.arguments)
        outputs: list[s.Argument] = []
        is_bare = False
        if not target.returns_nothing:
            outputs, is_bare = results.outputs(node, target.is_higher_order)
        return s.Node(
            target=target.name,
            inputs=inputs,
            outputs=outputs,
            metadata=self._metadata.node(node.meta),
            is_hop_single_tensor_return=is_bare if target.is_higher_order else None,
            name=node.name,
        )

    def _inputs(
        self, node: torch.fx.Node, target: _Target, arguments: ArgumentWriter
    ) -> list[s.NamedArgument]:
        if target.parameters is not None:
            return _by_schema(node, target.parameters, arguments)
        if target.name in (ALLOC, DELEGATE_CALL):
            from pt2kit.torch.serialize import executorch

            if target.name == ALLOC:
                return executorch.alloc_inputs(node)
            return executorch.delegate_inputs(node, arguments, self._original)
        names = iter(_parameter_names(node.target))
        return [
            *(arguments.named(next(names, ""), v, POSITIONAL) for v in node.args),
            *(arguments.named(key, v, KEYWORD) for key, v in node.kwargs.items()),
        ]


def _describe(target: Any) -> _Target:
    name, schema = target_name(target), schema_of(target)
    if schema is not None:
        parameters = ((a.name, a.kwarg_only, a.type) for a in schema.arguments)
        return _Target(name, tuple(parameters), not schema.returns, False)
    is_higher_order = isinstance(target, compat.HigherOrderOperator)
    if is_higher_order and target.__name__.startswith(_COMPILED):
        raise SerializeError(
            f"{name} calls compiled code, which an archive cannot hold; wrap the "
            "kernel in a custom operator"
        )
    if not (is_higher_order or inspect.isroutine(target)):
        raise SerializeError(
            f"its target is a {type(target).__qualname__}: give that type a handler "
            "with pt2kit.torch.register_operator_type"
        )
    return _Target(name, None, False, is_higher_order)


@functools.lru_cache(maxsize=128)
def _parameter_names(function: Any) -> tuple[str, ...]:
    """Scalar functions name their arguments in a file. Others leave them blank."""
    if function not in SCALAR_FUNCTIONS:
        return ()
    return tuple(inspect.signature(function).parameters)


def _by_schema(
    node: torch.fx.Node, parameters: tuple[_Parameter, ...], arguments: ArgumentWriter
) -> list[s.NamedArgument]:
    """The arguments that were passed, in the schema's order. Defaults are left out."""
    args, kwargs = node.args, node.kwargs
    inputs = []
    for index, (name, keyword_only, declared) in enumerate(parameters):
        if index < len(args) and not keyword_only:
            inputs.append(arguments.named(name, args[index], POSITIONAL, declared))
        elif name in kwargs:
            inputs.append(arguments.named(name, kwargs[name], KEYWORD, declared))
    if len(inputs) != len(args) + len(kwargs):
        raise SerializeError(f"its arguments do not fit {schema_of(node.target)}")
    return inputs
