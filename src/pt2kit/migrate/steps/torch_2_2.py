"""From torch 2.1 (schema 1) to 2.2 (schema 2)."""

import re
from functools import cache

from pt2kit.errors import FormatError
from pt2kit.ir.signature import TARGET_FIELDS
from pt2kit.migrate.json_program import Json, JsonProgram, value_name
from pt2kit.migrate.steps.embedded import extract_embedded
from pt2kit.syntax.module_stack import make_loadable
from pt2kit.syntax.treespec import LEAF, TreeSpec, dump_treespec, parse_treespec

_TUPLE, _DICT = "builtins.tuple", "builtins.dict"


def up(program: JsonProgram) -> None:
    for graph in program.graphs:
        values = graph["tensor_values"]
        graph["tensor_values"] = {name: v["meta"] for name, v in values.items()}
    _wrap_expressions(program)
    _respell_metadata(program)
    program.retarget("torch.ops.map_impl", "torch.ops.higher_order.map_impl")
    _merge_equal_dimensions(program)
    names = program.module["signature"]
    program.module["signature"] = {
        "input_specs": _input_specs(program.graph["inputs"], names),
        "output_specs": _output_specs(program.graph["outputs"], names),
    }
    _move_call_spec(program)
    extract_embedded(program)
    program.tree["dialect"] = "ATEN"
    program.changed("arguments")


def _wrap_expressions(program: JsonProgram) -> None:
    for graph in program.graphs:
        for value in graph["sym_bool_values"].values():
            if isinstance(value.get("as_expr"), str):
                value["as_expr"] = {"expr_str": value["as_expr"]}
    for expression in program.expressions:
        if type(expression.get("hint")) is int:
            expression["hint"] = {"as_int": expression["hint"]}


def _respell_metadata(program: JsonProgram) -> None:
    @cache
    def modern(stack: str) -> str:
        try:
            return make_loadable(stack)
        except FormatError:
            return stack

    for node in program.nodes:
        metadata = node["metadata"]
        if "nn_module_stack" in metadata:
            metadata["nn_module_stack"] = modern(metadata["nn_module_stack"])
        if "source_fn" in metadata:
            metadata["source_fn_stack"] = metadata.pop("source_fn")


def _merge_equal_dimensions(program: JsonProgram) -> None:
    """Later releases say that two dimensions are equal by giving them one symbol."""
    tensors, ranges = program.graph["tensor_values"], program.tree["range_constraints"]
    merged: dict[str, str] = {}

    def survivor(symbol: str) -> str:
        while symbol in merged:
            symbol = merged[symbol]
        return symbol

    for pair in program.tree.pop("equality_constraints", ()):
        sizes = [tensors[name]["sizes"][dim] for name, dim in pair]
        if sizes[0] == sizes[1]:
            continue
        texts = [(size.get("as_expr") or {}).get("expr_str", "") for size in sizes]
        if not all(text.isidentifier() for text in texts):
            raise FormatError(f"$.equality_constraints: {pair} is not of two symbols")
        kept, gone = map(survivor, texts)
        if kept != gone:
            merged[gone] = kept
            _narrow(ranges, kept, ranges.pop(gone, None))
    if merged:
        program.respell_expressions(
            lambda text: re.sub(r"\w+", lambda name: survivor(name[0]), text)
        )


def _narrow(ranges: Json, symbol: str, other: Json | None) -> None:
    if other:
        bounds = ranges.setdefault(symbol, other)
        bounds["min_val"] = max(bounds["min_val"], other["min_val"])
        bounds["max_val"] = min(bounds["max_val"], other["max_val"])


def _only_set(argument: Json) -> Json:
    return {variant: held for variant, held in argument.items() if held is not None}


def _spec(kind: str, name: str | None, names: Json) -> Json:
    return {kind: {"arg": {"name": name}, TARGET_FIELDS[kind]: names[name or ""]}}


def _input_specs(inputs: list[Json], names: Json) -> list[Json]:
    parameters, buffers = names["inputs_to_parameters"], names["inputs_to_buffers"]
    specs = []
    for argument in map(_only_set, inputs):
        name = value_name(argument)
        if name in parameters:
            specs.append(_spec("parameter", name, parameters))
        elif name in buffers:
            specs.append(_spec("buffer", name, buffers))
        else:
            specs.append({"user_input": {"arg": argument}})
    return specs


def _output_specs(outputs: list[Json], names: Json) -> list[Json]:
    """By position, since one value may be both a buffer's update and a result."""
    mutated = names["buffers_to_mutate"]
    backward = names.get("backward_signature")
    first_gradient = len(mutated) + len(names["user_outputs"])
    specs = []
    for position, argument in enumerate(map(_only_set, outputs)):
        name = value_name(argument)
        if position < len(mutated):
            specs.append(_spec("buffer_mutation", name, mutated))
        elif backward and position >= first_gradient:
            specs.append(_gradient_spec(name, backward))
        elif backward and name == backward["loss_output"]:
            specs.append({"loss_output": {"arg": {"name": name}}})
        else:
            specs.append({"user_output": {"arg": argument}})
    return specs


def _gradient_spec(name: str | None, backward: Json) -> Json:
    if name in (parameters := backward["gradients_to_parameters"]):
        return _spec("gradient_to_parameter", name, parameters)
    inputs = backward["gradients_to_user_inputs"]
    return _spec("gradient_to_user_input", name, inputs)


def _move_call_spec(program: JsonProgram) -> None:
    """The call spec becomes the signature of the root module's call."""
    call, signature = program.module.pop("call_spec"), program.module["signature"]
    inputs = sum("user_input" in spec for spec in signature["input_specs"])
    outputs = sum("user_output" in spec for spec in signature["output_specs"])
    in_spec = parse_treespec(call["in_spec"]) if call["in_spec"] else _flat(inputs)
    root: Json = {
        "inputs": [],
        "outputs": [],
        "in_spec": dump_treespec(_with_keywords(in_spec)),
        "out_spec": call["out_spec"] or dump_treespec(_flat(outputs)),
    }
    others = [entry for entry in program.module["module_call_graph"] if entry["fqn"]]
    program.module["module_call_graph"] = [{"fqn": "", "signature": root}, *others]


def _flat(leaves: int) -> TreeSpec:
    return TreeSpec(_TUPLE, "null", (LEAF,) * leaves)


def _with_keywords(spec: TreeSpec) -> TreeSpec:
    """2.1 describes `(args, kwargs)` only if there are keywords, and else `args`."""
    kinds = [child.type for child in spec.children]
    if kinds == [_TUPLE, _DICT] and spec.children[1].children:
        return spec
    return TreeSpec(_TUPLE, "null", (spec, TreeSpec(_DICT, "[]")))
