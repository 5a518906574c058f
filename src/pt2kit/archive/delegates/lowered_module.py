"""ExecuTorch's delegates: the parts of a graph that were lowered to a backend."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import pt2schema as s
from pt2kit.archive.container.blobs import Blob, Region
from pt2kit.archive.delegates.named_data import NamedData, decode_base64
from pt2kit.archive.layout import CONSTANTS, DEFAULT_PROGRAM, FLAT_PROGRAM, WEIGHTS
from pt2kit.archive.reading.sources import Files
from pt2kit.archive.reading.tables import warn_of_unknown
from pt2kit.errors import ConversionError, FormatError
from pt2kit.ir.operators import is_delegate
from pt2kit.messages import listed, located, quoted
from pt2kit.migrate import detect_release
from pt2kit.migrate.history import schema_of
from pt2kit.records import replace

if TYPE_CHECKING:  # imported on use: these types would slow the start of every command
    import _pt2delegates as d

_Module = TypeVar("_Module", bound="LoweredModule")
_PAYLOAD_FIELDS = {
    "original_state_dict": WEIGHTS.payload_member("flat", DEFAULT_PROGRAM),
    "original_constants": CONSTANTS.payload_member("flat", DEFAULT_PROGRAM),
}


class LoweredModule:
    """A `LoweredBackendModule`, with its base64 and nested JSON decoded on demand.

    `Delegate` adds the original program, which is an archive of its own.
    """

    def __init__(
        self,
        module: "d.LoweredBackendModule",
        node: s.Node | None = None,
        where: str = "delegate",
        unknown_fields: tuple[str, ...] = (),
    ) -> None:
        self.module = module
        self.node = node  # the call, if it was read from a graph
        self.unknown_fields = unknown_fields
        self._where = where

    @classmethod
    def from_node(cls: type[_Module], node: s.Node, label: str = "program") -> _Module:
        """The delegate that a call of `executorch_call_delegate` holds."""
        import _pt2delegates as d

        if (
            not is_delegate(node)
            or not node.inputs
            or node.inputs[0].arg.type != "as_string"
        ):
            raise FormatError(
                f"{label}: the call of {quoted(node.target)} has no lowered module as "
                "its first argument"
            )
        where = f"{label}: delegate {quoted(node.inputs[0].name)}"
        text, unknown = node.inputs[0].arg.as_string, list[str]()
        try:
            module = d.loads(text, d.LoweredBackendModule, unknown=unknown.append)
        except d.DecodeError as error:
            raise FormatError(f"{where}: {error}") from None
        return cls(module, node, where, warn_of_unknown(where, unknown))

    def __repr__(self) -> str:
        return f"Delegate({self.name!r}, backend_id={self.backend_id!r})"

    @property
    def name(self) -> str:
        """The attribute that holds the module in the graph, such as lowered_module_0."""
        return self.node.inputs[0].name if self.node else ""

    @property
    def backend_id(self) -> str:
        return self.module.backend_id

    @property
    def processed_bytes(self) -> bytes:
        """What the backend compiled."""
        return self._decode(self.module.processed_bytes, "processed_bytes")

    @property
    def compile_specs(self) -> list[tuple[str, bytes]]:
        specs = self.module.compile_specs
        return [(spec.key, self._decode(spec.value, "compile_specs")) for spec in specs]

    @property
    def scratch_specs(self) -> "list[d.DelegateScratchSpec]":
        return self.module.scratch_specs or []

    @property
    def named_data(self) -> NamedData | None:
        """The buffers, often weights, that the backend stores by key."""
        store = self.module.named_data_store
        with located(f"{self._where}: named_data_store"):
            return None if store is None else NamedData.from_json(store)

    def to_text(self) -> str:
        """The `as_string` of the call's first argument, in the original's release."""
        import _pt2delegates as d

        tree: Any = d.to_dict(self.module)
        with located(self._where):
            release = detect_release(self._program_json())
        if release.family != "executorch":
            raise FormatError(
                f"{self._where}: its original program is not ExecuTorch's"
            )
        known = schema_of(release)["LoweredBackendModule"].fields
        lost = [key for key, value in tree.items() if value and key not in known]
        if lost := [*lost, *self.unknown_fields]:
            raise ConversionError(
                f"{self._where}: writing it for {release.title} would drop {listed(lost)}"
            )
        return json.dumps(
            {k: v for k, v in tree.items() if k in known and v is not None}
        )

    @classmethod
    def _build(
        cls: type[_Module],
        backend_id: str,
        processed_bytes: bytes,
        members: Mapping[str, Blob],
        compile_specs: Iterable[tuple[str, bytes]],
        named_data: NamedData | None,
    ) -> _Module:
        """`members` are those of the original program's archive."""
        import _pt2delegates as d

        specs = [d.CompileSpec(key=k, value=_encode(v)) for k, v in compile_specs]
        module = d.LoweredBackendModule(
            backend_id=backend_id,
            processed_bytes=_encode(processed_bytes),
            compile_specs=specs,
            named_data_store=named_data.to_json() if named_data else None,
            **_original_fields(members),
        )
        return cls(module)

    def _with_members(self: _Module, members: Mapping[str, Blob]) -> _Module:
        module = replace(self.module, **_original_fields(members))
        return type(self)(module, self.node, self._where, self.unknown_fields)

    def _original_files(self) -> Files:
        members: dict[str, Blob] = {FLAT_PROGRAM: Region(self._program_json())}
        for field, name in _PAYLOAD_FIELDS.items():
            members[name] = Region(self._decode(getattr(self.module, field), field))
        return Files(self._where, members)

    def _program_json(self) -> bytes:
        return json.dumps(self.module.original_module).encode()

    def _decode(self, text: str, field: str) -> bytes:
        with located(f"{self._where}: {field}"):
            return decode_base64(text)


def _original_fields(members: Mapping[str, Blob]) -> dict[str, Any]:
    fields = {f: _encode(members[name].read()) for f, name in _PAYLOAD_FIELDS.items()}
    return {"original_module": s.parse(members[FLAT_PROGRAM].read()), **fields}


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()
