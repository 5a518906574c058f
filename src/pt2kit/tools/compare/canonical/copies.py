"""Fresh copies of arguments and metadata, under their new names."""

import copy
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import pt2schema as s
from pt2kit.ir.arguments import rename_values
from pt2kit.ir.sizes import Symbolic, parsed
from pt2kit.syntax import expressions
from pt2kit.tools.compare.normal.symbols import Symbols, arranged

_Union = TypeVar("_Union", s.Argument, s.SymInt, s.SymBool, s.SymFloat, s.SymExprHint)

_SCALARS = frozenset([int, float, bool, str, s.ScalarType, s.Layout, s.MemoryFormat])
_FLAT_LISTS = frozenset(["as_ints", "as_floats", "as_bools", "as_strings"])
# torch tells data-dependent and float symbols from sizes by their first letters.
_FAMILY = re.compile(r"zuf|zf|u")
# A large program has 300,000 small objects, and keyword constructors double their cost.
_new = object.__new__


def _holding(union: _Union, value: Any) -> _Union:
    """A union of the same variant."""
    twin = _new(type(union))
    twin.type, twin.value = union.type, value
    return twin


def copied_argument(argument: s.Argument, names: Mapping[str, str]) -> s.Argument:
    value: Any = argument.value
    if argument.type == "as_tensor":
        twin, tensor = _new(s.Argument), _new(s.TensorArgument)
        twin.type, twin.value, tensor.name = "as_tensor", tensor, names[value.name]
        return twin
    if type(value) in _SCALARS:
        return _holding(argument, value)
    if argument.type in _FLAT_LISTS:
        return _holding(argument, list(value))
    if argument.type in ("as_sym_ints", "as_sym_int"):
        return _holding(argument, _copied_sizes(value, names))
    if argument.type == "as_tensors":
        return rename_values(argument, names)
    return copy.deepcopy(rename_values(argument, names))


def with_argument(item: s.NamedArgument, argument: s.Argument) -> s.NamedArgument:
    twin = _new(s.NamedArgument)
    twin.name, twin.arg, twin.kind = item.name, argument, item.kind
    return twin


def _copied_sizes(item: Any, names: Mapping[str, str]) -> Any:
    if isinstance(item, list):
        return [_copied_sizes(each, names) for each in item]
    return _holding(item, names[item.value] if item.type == "as_name" else item.value)


class SizeCopier:
    """Copies metadata, and names each symbol when it first appears."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._names: dict[str, str] = {}
        self._counts: dict[str, int] = {}
        self._texts: dict[str, str] = {}

    def tensor(self, meta: s.TensorMeta) -> s.TensorMeta:
        rank = len(meta.sizes)
        sizes = self.sizes([*meta.sizes, *meta.strides, meta.storage_offset])
        twin, device = _new(s.TensorMeta), _new(s.Device)
        device.type, device.index = meta.device.type, meta.device.index
        twin.storage_offset = sizes.pop()
        twin.sizes, twin.strides = sizes[:rank], sizes[rank:]
        twin.dtype, twin.device, twin.layout = meta.dtype, device, meta.layout
        twin.requires_grad = meta.requires_grad
        return twin

    def sizes(self, sizes: list[_Union]) -> list[_Union]:
        twins = []
        for size in sizes:
            twin = _new(type(size))
            twin.type = variant = size.type
            twin.value = (
                self._symbolic(size.value) if variant == "as_expr" else size.value
            )
            twins.append(twin)
        return twins

    def _symbolic(self, value: Any) -> s.SymExpr:
        twin, hint = _new(s.SymExpr), value.hint
        twin.expr_str = self._texts.get(value.expr_str) or self._renamed(value.expr_str)
        twin.hint = hint and _holding(hint, hint.value)
        return twin

    def infix(self, size: Symbolic) -> str:
        value = size.value
        if not isinstance(value, s.SymExpr):
            return str(value)
        return expressions.to_infix(parsed(self._symbolic(value).expr_str))

    def ranges(self) -> dict[str, s.RangeConstraint]:
        """Those of the symbols that were met. torch finds a range by its exact text."""
        found = {
            expressions.to_infix(
                expressions.rename_symbols(parsed(key), self._names)
            ): (s.RangeConstraint(min_val=allowed.min_val, max_val=allowed.max_val))
            for key, allowed in self._symbols.used_ranges()
        }
        return {key: found[key] for key in sorted(found)}

    def _renamed(self, text: str) -> str:
        self._texts[text] = self._expression(text)
        return self._texts[text]

    def _expression(self, text: str) -> str:
        for name in self._symbols.fresh(text):
            family = match[0] if (match := _FAMILY.match(name)) else "s"
            number = self._counts[family] = self._counts.get(family, -1) + 1
            self._names[name] = f"{family}{number}"
        self._symbols.text(text)  # which numbers them
        expr = expressions.rename_symbols(parsed(text), self._names)
        count = len(expressions.symbols(expr))
        if not count:
            return text
        if count > 1:  # sympy ordered the terms by their old names
            _, expr = arranged(expr, str)
        is_srepr = "Symbol(" in text
        return expressions.to_srepr(expr) if is_srepr else expressions.to_infix(expr)
