"""A default as Python prints it, such as `['a', 'b']`, to nodes. Parsed, never run."""

import ast
import re
import warnings

from pt2gen.frontend.limits import MAX_NESTING
from pt2gen.frontend.nodes import Entry, Items, Node, Scalar, Table
from pt2gen.model import Position

# A string, which must stay as it is, or an enum member's repr: <Color.RED: 1>
_STRING_OR_MEMBER = re.compile(
    r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|<([\w.]+): -?\d+>"""
)


def parse_literal(scalar: Scalar) -> Node | None:
    """None if the text is not a literal."""
    text = _STRING_OR_MEMBER.sub(lambda found: found[1] or found[2], scalar.text)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text.strip(), mode="eval")
        return _convert(tree.body, scalar.at, MAX_NESTING)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _convert(node: ast.expr | None, at: Position, room: int) -> Node:
    match node:
        case _ if room == 0:
            pass
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return Items(tuple(_convert(item, at, room - 1) for item in items), at)
        case ast.Dict(keys=keys, values=values):
            entries = {}
            for key_node, value in zip(keys, values, strict=True):
                key = _convert(key_node, at, room - 1)
                if not isinstance(key, Scalar) or key.text in entries:
                    raise ValueError("keys must be distinct names")
                entries[key.text] = Entry(key, _convert(value, at, room - 1))
            return Table(entries, at)
        case ast.Constant(value=str(text)):
            return Scalar(text, at, is_string_literal=True)
        case ast.Constant(value=bytes(data)):
            return Scalar(data.decode(), at, is_string_literal=True)
        case (
            ast.Constant()
            | ast.Name()
            | ast.Attribute(value=ast.Name())
            | ast.UnaryOp(operand=ast.Constant() | ast.Name())
        ):
            text = ast.unparse(node)
            return Scalar(text, at, is_null=text in ("None", "null"))
    raise ValueError("not a literal")
