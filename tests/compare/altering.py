"""Every single change that can be made to a program, one at a time."""

import dataclasses

import pt2schema as s
from pt2kit import graph
from pt2kit.archive import Storage
from pt2kit.ir.walking import list_name
from tests.compare.building import size, tensor

_SWAPS = {
    "as_int": lambda value: value - 1,
    "as_float": lambda value: 0.25 if value != 0.25 else 0.5,
    "as_bool": lambda value: not value,
    "as_string": lambda value: value + "!",
    "as_ints": lambda value: [*value, 1],
    "as_tensors": lambda value: [*value, value[0]],
    "as_scalar_type": lambda value: s.ScalarType(value % 7 + 1),
    "as_memory_format": lambda value: s.MemoryFormat(value % 4 + 1),
    "as_complex": lambda value: s.ComplexValue(real=value.real, imag=value.imag + 1),
}


def single_changes(archive):
    """Pairs of a description, and of a function that gives the changed archive."""
    for number, (what, _) in enumerate(_edits(archive.program())):
        yield what, lambda number=number: _edited(archive, number)
    for name, value in archive.tensors().items():
        if value.numel:
            yield f"weight {name}", lambda name=name: _flipped(archive, name)


def _edited(archive, number):
    program = archive.program()
    list(_edits(program))[number][1]()
    changed = archive.copy()
    changed.set_program(program)
    return changed


def _flipped(archive, name):
    tensors = archive.tensors()
    data = bytearray(tensors[name].tobytes())
    data[0] ^= 1
    tensors[name] = dataclasses.replace(
        tensors[name], storage=Storage(data), strides=(), offset=0
    )
    changed = archive.copy()
    changed.set_tensors(tensors)
    return changed


def _setter(target, field, value):
    return lambda: setattr(target, field, value)


def _edits(program):
    for path, each in graph.walk_graphs(program):
        for name, meta in each.tensor_values.items():
            dtype = s.ScalarType(meta.dtype % 7 + 1)
            yield f"dtype of {path} {name}", _setter(meta, "dtype", dtype)
            longer = [*meta.sizes[:-1], size(977)]
            yield f"shape of {path} {name}", _setter(meta, "sizes", longer)
        for index, node in enumerate(each.nodes):
            if "delegate" not in node.target:
                yield from _node_edits(f"{path}[{index}]", node, each)
    for key, allowed in program.range_constraints.items():
        if any(key in text for text in _size_texts(program)):
            yield f"range of {key}", _setter(allowed, "max_val", 977)


def _size_texts(program):
    metas = program.graph_module.graph.tensor_values.values()
    return [n.value.expr_str for m in metas for n in m.sizes if n.type == "as_expr"]


def _node_edits(where, node, owner):
    if not list_name(node):  # no other operator would define that name
        other = "torch.ops.aten.erf.default"
        yield f"operator of {where}", _setter(node, "target", other)
    for item in node.inputs:
        variant, value = item.arg.type, item.arg.value
        what = f"argument {item.name} of {where}"
        if variant in _SWAPS and item.name != "assert_msg":
            yield what, _setter(item.arg, "value", _SWAPS[variant](value))
        elif variant == "as_tensor":
            # An input that a caller passes is like no other value.
            last = graph.value_names(owner.inputs[-1])
            if last and last[0] != value.name:
                yield what, _setter(item, "arg", tensor(last[0]))
