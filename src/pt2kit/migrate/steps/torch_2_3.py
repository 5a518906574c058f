"""From torch 2.2 (schema 2) to 2.3 (schema 5.1)."""

import math
import re
from collections.abc import Iterable

from pt2kit.migrate.json_program import Json, JsonProgram, value_name

_LISTS_OF_UNIONS = "as_sym_ints", "as_sym_bools", "as_optional_tensors"
_FLASH_ATTENTION = "torch.ops.aten._scaled_dot_product_flash_attention.default"
_NULL_VARIANTS = re.compile(rb', "as_\w+": null(?:, "as_\w+": null)*')
_DATA_DEPENDENT = re.compile(r"\bi([0-9]+)\b")


def up(program: JsonProgram) -> None:
    _narrow_unions(program)
    for meta in program.tensors:
        if type(meta["storage_offset"]) is int:
            meta["storage_offset"] = {"as_int": meta["storage_offset"]}
    for spec in program.input_specs:
        if "buffer" in spec:  # all of them were in the state dict
            spec["buffer"].setdefault("persistent", True)
    for held in program.variants("as_custom_obj"):
        held.setdefault("class_fqn", "")
    _rename_data_dependent_symbols(program)
    for graph in program.graphs:
        for node in graph["nodes"]:
            if node["target"] == "torch.ops.higher_order.map_impl":
                _group_map_operands(program, node)
            elif node["target"] == _FLASH_ATTENTION:
                _move_cpu_attention(program, graph, node)


def without_null_variants(data: bytes) -> bytes:
    """Most of `_narrow_unions`, done on the text: those nulls are half of a file.

    Inside a string a quote is escaped, so only keys can match.
    """
    data = _NULL_VARIANTS.sub(b"", data)
    return data.replace(b'{"as_none": null, ', b"{").replace(
        b'{"as_expr": null, ', b"{"
    )


def _narrow_unions(program: JsonProgram) -> None:
    """A union listed every variant, all but one of them null."""
    signature = program.module["signature"]
    _drop_nulls(signature["input_specs"] + signature["output_specs"])
    _drop_nulls(program.arguments)
    for argument in program.arguments:
        if "as_tensor" not in argument:
            for variant, held in argument.items():
                if variant in _LISTS_OF_UNIONS:
                    _drop_nulls(held)
                elif variant in ("as_sym_int", "as_sym_bool"):
                    _drop_nulls([held])
    _drop_nulls(program.symbolic_values)
    _drop_nulls(filter(None, (e.get("hint") for e in program.expressions)))


def _drop_nulls(unions: Iterable[Json]) -> None:
    for union in unions:
        if len(union) > 1:
            kept = {variant: v for variant, v in union.items() if v is not None}
            union.clear()
            union.update(kept)


def _rename_data_dependent_symbols(program: JsonProgram) -> None:
    def renamed(text: str) -> str:
        return _DATA_DEPENDENT.sub(r"u\1", text)

    ranges = program.tree["range_constraints"]
    for text in dict.fromkeys(e["expr_str"] for e in program.expressions):
        for symbol in _DATA_DEPENDENT.finditer(text):  # unlisted if unbounded
            ranges.setdefault(symbol[0], {"min_val": -math.inf, "max_val": math.inf})
    program.respell_expressions(renamed)
    program.tree["range_constraints"] = {renamed(key): v for key, v in ranges.items()}


def _group_map_operands(program: JsonProgram, node: Json) -> None:
    """`(body, n, *operands)` becomes `(body, operands[:n], operands[n:])`."""
    body, count, *operands = node["inputs"]
    if "as_int" not in count["arg"]:
        return
    mapped = count["arg"]["as_int"]
    groups = operands[:mapped], operands[mapped:]
    node["inputs"] = [body] + [
        {"name": "", "arg": {"as_tensors": [o["arg"]["as_tensor"] for o in group]}}
        for group in groups
    ]
    program.changed("arguments")


def _move_cpu_attention(program: JsonProgram, graph: Json, node: Json) -> None:
    """The CPU kernel became an operator of its own, without the GPU's extra results."""
    first, _, *extra = map(value_name, node["outputs"])
    tensors = graph["tensor_values"]
    if tensors[first]["device"]["type"] != "cpu":
        return
    if not all(name is None or "_unused_" in name for name in extra):
        return
    node["target"] = _FLASH_ATTENTION.replace(".default", "_for_cpu.default")
    node["inputs"] = [n for n in node["inputs"] if n["name"] != "return_debug_mask"]
    del node["outputs"][2:]
    for name in extra:
        tensors.pop(name, None)
    program.changed("arguments")
