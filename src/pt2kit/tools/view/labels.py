"""The words on a box, and what kind of work an operator does."""

import re
from collections.abc import Sequence

from pt2kit.display import safe
from pt2kit.ir.operators import is_custom_operator, short_target
from pt2kit.tools.view.boxes import Box, Value

_LONGEST_LINE = 44
_MOST_TAGS = 3
_WORD_START = re.compile(r"(?<=[\W_])[^\W_]|(?<=[a-z])[A-Z]")

_CATEGORIES = {
    "matrix": r"linear|.*conv.*|a?d?d?b?mm|baddbmm|matmul|einsum|.*attention.*|embedding"
    r"(_bag)?|lstm|gru",
    "norm": r".*_norm.*|.*softmax|mean|sum|var(_mean)?|a?max|a?min|.*pool.*",
    "activation": r"(leaky_|p)?relu6?|gelu|silu|elu|sigmoid|tanh|hard.*|mish|softplus",
    "shape": r"(unsafe_)?view|reshape|permute|transpose|t|expand|(un)?squeeze|slice|"
    r"(un)?flatten|select|cat|stack|split.*|chunk|unbind|clone|contiguous|alias|detach|"
    r"to|to_dim_order|as_strided|lift_fresh|getitem|alloc",
    "size": r"sym_.*|assert_.*",
}
_CATEGORY = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _CATEGORIES.items()))


def operator_title(target: str) -> str:
    """`torch.ops.aten.add.Tensor` as `add`. A custom operator keeps its namespace."""
    parts = short_target(target).split(".")
    if len(parts) < 2 or short_target(target) == target:
        return parts[-1]
    return f"{parts[0]}::{parts[1]}" if is_custom_operator(target) else parts[1]


def operator_category(target: str) -> str:
    if is_custom_operator(target):
        return "custom"
    if target.startswith(("_operator.", "operator.", "math.")):
        return "size"
    title = operator_title(target)[:100].strip("_").removesuffix("_copy")
    found = _CATEGORY.fullmatch(title)
    return (found and found.lastgroup) or "other"


def shortened(text: str, longest: int = _LONGEST_LINE) -> str:
    """One printable line, cut in the middle: both ends of a name tell most.

    The cut is between words, unless a word is itself too long.
    """
    line = safe(text)
    if len(line) <= longest:
        return line
    half = longest // 2
    starts = [word.start() for word in _WORD_START.finditer(line, 1, half + 2)]
    head = max((n for n in starts if n <= half), default=half)
    earliest = len(line) - (longest - 1 - head)
    found = _WORD_START.search(line, earliest)
    return f"{line[:head]}…{line[found.start() if found else earliest :]}"


def subtitle(box: Box) -> str:
    """What a node gives, or what a group is."""
    if box.kind == "port":
        return ""
    if box.children:
        count = f"{box.operators:,} op{'' if box.operators == 1 else 's'}"
        return f"{box.note} · {count}" if box.note else count
    values = list(box.reads if box.kind == "output" else box.defines)
    types = [value.type for value in values[:1]]
    more = [f"+{len(values) - 1}"] if len(values) > 1 else []
    return " ".join(types + more)


def tags(box: Box, undrawn: Sequence[Value]) -> list[str]:
    """Lines for the weights that a node reads, and for values that have no arrow."""
    weights = [] if box.children and not box.own_values else _weights(box)
    lines = [f"◆ {_weight_title(value)} {value.type}" for value in weights[:_MOST_TAGS]]
    if len(weights) > _MOST_TAGS:
        lines[-1] = f"◆ {len(weights) - _MOST_TAGS + 1:,} more weights"
    if box.kind == "delegate":
        lines.append(_some(_main_operators(box)))
    elif box.delegated:
        left = box.operators - box.delegated
        lines.append(f"{box.delegated:,} delegated, {left:,} on the CPU")
    outer = box.outer and _origin(box.outer)
    if outer and outer.weight is not None:
        lines.append(f"◆ {outer.weight}")
    elif outer and outer.name != box.name:
        lines.append(f"{'←' if box.kind == 'input' else '→'} {outer.name}")
    if undrawn:
        lines.append(f"↳ {_some([value.name for value in undrawn])}")
    return lines


def _origin(value: Value) -> Value:
    """What a value is before nested subgraphs pass it down under names like `arg3_1`."""
    while (end := value.producer) and end.kind == "input" and end.outer:
        value = end.outer
    return value


def _some(names: list[str]) -> str:
    more = [f"+{len(names) - _MOST_TAGS:,}"] if len(names) > _MOST_TAGS else []
    return ", ".join(names[:_MOST_TAGS] + more)


def _main_operators(group: Box) -> list[str]:
    """Each once, and those that only move data last."""
    inside = [box for box in group.descendants() if box.kind == "operator"]
    inside.sort(key=lambda box: box.category in ("shape", "size"))
    return list(dict.fromkeys(box.title for box in inside))


def _weights(box: Box) -> list[Value]:
    return [value for value in box.reads if value.weight is not None]


def _weight_title(value: Value) -> str:
    return (value.weight or "").rpartition(".")[2]
