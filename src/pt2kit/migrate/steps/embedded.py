"""The payloads that torch 2.1 keeps inside the JSON.

A tensor literal becomes an input of the program, as it is from 2.2 on. Its bytes, and
those of custom objects, are for the archive to read.
"""

import base64
from collections.abc import Iterator
from typing import Any, NamedTuple

from pt2kit.errors import FormatError
from pt2kit.migrate.json_program import Json, JsonProgram


class Embedded(NamedTuple):
    """By the names that the upgraded program uses."""

    constants: dict[str, bytes]  # `torch.save` payloads
    objects: dict[str, bytes]  # plain pickles


def embedded_in(program: JsonProgram) -> Embedded:
    return Embedded(
        {new: _decoded(g["constants"][old]) for g, old, new in _constants(program)},
        {name: _decoded(held["blob"]) for held, name in _objects(program)},
    )


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise FormatError("a constant inside the program is not base64") from None


def _constants(program: JsonProgram) -> Iterator[tuple[Json, str, str]]:
    """Each graph counts its literals from zero, so those of subgraphs get a prefix."""
    for number, graph in enumerate(program.graphs):
        for name in graph.get("constants", ()):
            yield graph, name, f"_graph{number}{name}" if number else name


def _objects(program: JsonProgram) -> Iterator[tuple[Json, str]]:
    objects = [
        held
        for node in program.nodes
        for named in node["inputs"]
        if (held := named["arg"].get("as_custom_obj"))
    ]
    return ((held, f"_custom_obj{number}") for number, held in enumerate(objects))


def extract_embedded(program: JsonProgram) -> None:
    for held, name in _objects(program):
        del held["blob"]
        held["name"] = name
    needs: dict[int, dict[str, Json]] = {id(graph): {} for graph in program.graphs}
    renames: dict[int, dict[str, str]] = {id(graph): {} for graph in program.graphs}
    for graph, old, new in _constants(program):
        renames[id(graph)][old] = new
    if any(renames.values()):
        for graph in reversed(program.graphs):
            needs[id(graph)] = _own_needs(graph, renames[id(graph)])
            for node in graph["nodes"]:
                needs[id(graph)] |= _pass_down(node, needs)
        _add_to_program(program, needs[id(program.graph)])
        program.changed("tensors", "symbolic_values")
    for graph in program.graphs:
        graph.pop("constants", None)
    program.tree.pop("example_inputs", None)  # in the schema, but never written


def _own_needs(graph: Json, renames: dict[str, str]) -> dict[str, Json]:
    """The literals that a graph reads, with the metadata of what is made of each.

    The JSON has none for the literal itself. Nearly always a `lift_fresh_copy` reads
    it; the archive, which can look into the payload, corrects the other cases.
    """
    needs = {}
    for node in graph["nodes"]:
        for named in node["inputs"]:
            argument = named["arg"]
            for tensor in argument.get("as_tensors") or [argument.get("as_tensor")]:
                if tensor and (new := renames.get(tensor["name"])):
                    tensor["name"] = new
                    needs[new] = _result_metadata(graph, node)
    return needs


def _result_metadata(graph: Json, node: Json) -> Any:
    first = node["outputs"][0]
    tensor = first.get("as_tensor") or first["as_tensors"][0]
    return dict(graph["tensor_values"][tensor["name"]])


def _pass_down(node: Json, needs: dict[int, dict[str, Json]]) -> dict[str, Json]:
    """Pass a higher-order node's subgraphs the literals that any of them reads."""
    inner = [g["graph"] for n in node["inputs"] if (g := n["arg"].get("as_graph"))]
    needed = {name: meta for g in inner for name, meta in needs[id(g)].items()}
    if not needed:
        return needed
    for graph in inner:
        _add_inputs(graph, needed, len(graph["inputs"]))
    tensors = [{"name": name} for name in needed]
    if node["target"].endswith(".cond"):
        operands = node["inputs"][-1]
        given = operands["arg"].get("as_tensors") or []
        operands["arg"] = {"as_tensors": given + tensors}
    else:
        node["inputs"] += [{"name": "", "arg": {"as_tensor": t}} for t in tensors]
    return needed


def _add_inputs(graph: Json, tensors: dict[str, Json], position: int) -> None:
    graph["inputs"][position:position] = [{"as_tensor": {"name": n}} for n in tensors]
    graph["tensor_values"] |= {name: dict(meta) for name, meta in tensors.items()}


def _add_to_program(program: JsonProgram, tensors: dict[str, Json]) -> None:
    position = sum("user_input" not in spec for spec in program.input_specs)
    _add_inputs(program.graph, tensors, position)
    program.input_specs[position:position] = [
        {"tensor_constant": {"arg": {"name": name}, "tensor_constant_name": name}}
        for name in tensors
    ]
