"""Carrying a write to a view back into the tensor that it is a view of."""

from typing import Any, NamedTuple

import pt2schema as s
from pt2kit.ir.arguments import Ref, named_arguments
from pt2kit.ir.operators import short_target
from pt2kit.ir.walking import defined_names
from pt2kit.migrate.kernels.shapes import typical_sizes

Call = tuple[str, dict[str, Any]]  # an operator of aten, and its arguments


class Sum(NamedTuple):
    """An argument that a node of its own must work out."""

    left: Ref | int
    right: Ref | int


def inverse(
    view: s.Node, name: str, graph: s.Graph, whole: Ref, part: Ref
) -> Call | None:
    """The call that gives `whole`, with `part` where the view's result `name` lay."""
    operator = short_target(view.target).removeprefix("aten.")
    arguments = named_arguments(view)
    arguments.pop("self", None)
    into = {"self": whole, "src": part}
    match operator.partition(".")[0] if operator != "view.dtype" else "":
        case "slice" | "select" | "diagonal" as family:
            return f"{family}_scatter.default", into | arguments
        case "narrow" if type(arguments["start"]) is type(arguments["length"]) is int:
            start, end = arguments["start"], arguments["start"] + arguments["length"]
            span = {"start": start, "end": None if start < 0 == end else end}
            return "slice_scatter.default", into | {"dim": arguments["dim"]} | span
        case "narrow" if _is_natural(start := arguments["start"], graph):
            length = arguments.pop("length")
            return "slice_scatter.default", into | arguments | {
                "end": Sum(start, length)
            }
        case "unbind":
            place = {"dim": arguments.get("dim", 0)}
            index = defined_names(view).index(name)
            return "select_scatter.default", into | place | {"index": index}
        case "split" | "split_with_sizes" | "chunk":
            dim = arguments.get("dim", 0)
            if bounds := _piece(view, name, graph, dim):
                return "slice_scatter.default", into | {"dim": dim} | bounds
        case "transpose" | "t" | "swapaxes" | "swapdims" | "mT" | "numpy_T":
            return operator, {"self": part} | arguments
        case "permute":
            dims = [dim % len(arguments["dims"]) for dim in arguments["dims"]]
            back = sorted(range(len(dims)), key=dims.__getitem__)
            return operator, {"self": part, "dims": back}
        case "view" | "view_as" | "squeeze" | "unsqueeze" | "unflatten" | "alias":
            return "reshape_as.default", {"self": part, "other": whole}
        case "detach" | "lift_fresh":
            return "alias.default", {"self": part}
    return None


def size_of(value: Ref | int, graph: s.Graph) -> s.SymInt:
    if isinstance(value, Ref):
        return graph.sym_int_values[value.name]
    return s.SymInt(as_int=value)


def _is_natural(start: Ref | int, graph: s.Graph) -> bool:
    """Whether it counts from the front, and so cannot end at 0."""
    is_known = not isinstance(start, Ref) or start.name in graph.sym_int_values
    found = typical_sizes([size_of(start, graph)]) if is_known else None
    return found is not None and found[0] >= 0


def _piece(split: s.Node, name: str, graph: s.Graph, dim: int) -> dict[str, int] | None:
    names = defined_names(split)
    pieces = names[: names.index(name) + 1]
    lengths = [graph.tensor_values[piece].sizes[dim] for piece in pieces]
    if any(length.type != "as_int" for length in lengths):
        return None
    end = sum(length.as_int for length in lengths)
    return {"start": end - lengths[-1].as_int, "end": end}
