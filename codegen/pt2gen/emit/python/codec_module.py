"""What the modules of decoders and of encoders have in common."""

from pt2gen.emit.python.depth import depth_counting_types
from pt2gen.emit.python.literals import string
from pt2gen.emit.python.names import Names
from pt2gen.model import Definition, Schema


class CodecModule:
    def __init__(self, schema: Schema, names: Names) -> None:
        self.schema, self.names = schema, names
        self._counting = depth_counting_types(schema)
        self._used: dict[str, set[str]] = {}

    def use(self, name: str, module: str = "._primitives") -> str:
        """Import a name, so that the module imports just what it uses."""
        self._used.setdefault(module, set()).add(name)
        return name

    def variables(self, level: int) -> tuple[str, str]:
        """For a key and an item, which those of no enclosing level hide."""
        return ("k", "v") if level == 1 else (f"k{level}", f"v{level}")

    def counts_depth(self, definition: Definition) -> bool:
        return definition.name in self._counting and bool(self.use("SHALLOW"))

    def depth_argument(self, callee: str, levels: int) -> str:
        return f", {deeper(levels)}" if callee in self._counting else ""

    def imports(self) -> list[str]:
        def lines(own: bool) -> list[str]:
            return [
                f"from {module} import {', '.join(sorted(names, key=_import_order))}"
                for module, names in sorted(self._used.items())
                if module.startswith(".") == own
            ]

        types = ["from . import _types as t"] if self.schema.definitions else []
        return [*lines(own=False), "", "from . import _stamp", *types, *lines(own=True)]


def deeper(levels: int) -> str:
    return f"depth + {levels}" if levels else "depth"


def field_keys(struct: Definition) -> str:
    """A set of every key that one of the fields reads."""
    keys = [
        string(key) for x in struct.fields for key in dict.fromkeys((x.name, *x.was))
    ]
    return f"{{{', '.join(keys)}}}" if keys else "set[str]()"


def _import_order(name: str) -> tuple[bool, str]:
    """Constants, classes, then functions, as linters sort them."""
    return not name.isupper(), name
