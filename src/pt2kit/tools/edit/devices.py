"""Move a program from one device to another."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace

import pt2schema as s
from pt2kit.archive import Archive, Opaque, Tensor
from pt2kit.ir.devices import device_text, parse_device
from pt2kit.ir.operators import short_target
from pt2kit.ir.unknown import named, refuse_unknown, unknown_parts
from pt2kit.messages import listed, quoted
from pt2kit.tools.edit.payloads import without_data
from pt2kit.tools.edit.rewriting import ProgramEdit, rewrite
from pt2kit.tools.sources import Source, as_archive

_DEVICE_TYPE = re.compile(
    r"cpu|cuda|meta|mps|xpu|xla|hpu|mtia|maia|hip|ipu|ve|fpga|lazy|vulkan|open[gc]l"
    r"|mkldnn|ideep|privateuseone"
)
_DEVICE = re.compile(rf"(?:{_DEVICE_TYPE.pattern})(?::[0-9]+)?")
_AUTOCAST = re.compile(r".*\.(wrap_with_autocast|_enter_autocast)")
_ONE_DEVICE_KERNELS = {
    "cuda": re.compile(
        r"cudnn|miopen|_(flash|efficient)_attention(_forward)?\.|_fused_(lstm|gru)_cell"
    ),
    "cpu": re.compile(r"_for_cpu\.|mkldnn"),
}


def move_devices(
    archive: Source, moves: str | Mapping[str, str], name: str | None = None
) -> Archive:
    """A copy on other devices: in metadata, arguments, weights and sample inputs.

    `moves` is the device for everything, or maps old devices to new ones. There "cuda"
    stands for any index that has no entry of its own.
    """
    archive = as_archive(archive)
    mover = _Mover({"": moves} if isinstance(moves, str) else moves)
    result = rewrite(archive, name, mover.move)
    for problem in mover.problems():
        warnings.warn(problem, stacklevel=2)
    return result


class _Mover:
    def __init__(self, moves: Mapping[str, str]) -> None:
        self._moves = {
            old and device_text(parse_device(old)): device_text(parse_device(new))
            for old, new in moves.items()
        }
        self._seen: dict[str, str] = {}
        self._used: set[str] = set()
        self._targets: set[str] = set()
        self._emptied: list[str] = []
        self._stranded: list[str] = []
        self._count = 0

    def relocate(self, device: str) -> str:
        if device not in self._seen:
            kind = _type_of(device)
            # An argument says "cuda" where the metadata of its result says "cuda:0".
            twin = {kind: f"{kind}:0"}.get(device, kind)
            rule = next((r for r in (device, twin, "") if r in self._moves), None)
            self._seen[device] = device if rule is None else self._moves[rule]
            self._used.add(device if rule is None else rule)
        self._count += self._seen[device] != device
        return self._seen[device]

    def move(self, edit: ProgramEdit) -> None:
        before = self._count
        for found in s.walk(edit.program, (s.Device, s.Node)):
            if isinstance(found, s.Node):
                self._node(found)
            elif (new := self.relocate(old := device_text(found))) != old:
                moved = parse_device(new)
                found.type, found.index = moved.type, moved.index
        edit.changed = self._count > before
        self._check_unknown(edit.program)
        self._values(edit.archive, edit.name)
        self._samples(edit.archive, edit.name)

    def _check_unknown(self, program: s.ExportedProgram) -> None:
        """An unknown part that names a device cannot be moved with the rest."""
        left = [
            part
            for part in unknown_parts(program)
            if any(self.relocate(x) != x for x in filter(_DEVICE.fullmatch, part.texts))
        ]
        refuse_unknown((x for x in left if not x.is_field), "moving to another device")
        if left:
            warnings.warn(f"a device is not moved in {named(left)}", stacklevel=5)

    def _node(self, node: s.Node) -> None:
        self._targets.add(node.target)
        for item in node.inputs:
            self._device_as_text(item.name, item.arg)
        first = node.inputs[0] if node.inputs else None
        if first and first.arg.type == "as_string" and _AUTOCAST.fullmatch(node.target):
            # Left behind, the region would no longer cast, and its dtypes would be wrong.
            moved = _type_of(self.relocate(first.arg.as_string))
            first.arg = first.arg if moved == "meta" else s.Argument(as_string=moved)

    def _device_as_text(self, name: str, argument: s.Argument) -> None:
        match argument:
            case s.Argument(as_string=text) if name == "device" and _is_device(text):
                argument.as_string = self.relocate(text)
            case s.Argument(as_string_to_argument=inner):
                for key, item in inner.items():
                    self._device_as_text(key, item)

    def _values(self, archive: Archive, name: str) -> None:
        tensors = archive.tensors(name)
        moved = {key: self._tensor(tensor) for key, tensor in tensors.items()}
        # Off the meta device, torch would load a tensor that has no data as zeros.
        emptied = {
            key: tensor
            for key, tensor in moved.items()
            if tensor is not tensors[key]
            and (tensor.device == "meta" or not tensor.has_data)
        }
        self._emptied += [key for key in emptied if tensors[key].has_data]
        self._stranded += [key for key, x in emptied.items() if x.device != "meta"]
        archive.set_tensors(moved | without_data(emptied), name)
        objects = archive.opaque(name)
        archive.set_opaque({k: self._pickled(v) for k, v in objects.items()}, name)

    def _tensor(self, tensor: Tensor) -> Tensor:
        device = self.relocate(tensor.device)
        return tensor if device == tensor.device else replace(tensor, device=device)

    def _pickled(self, pickled: Opaque) -> Opaque:
        if pickled.format != "torch.save":
            warnings.warn(
                f"{pickled.where}: tensors inside a custom object stay where they are",
                stacklevel=6,
            )
        before = self._count
        moved = pickled.moved(self.relocate)
        is_same = moved.nbytes and self._count == before  # its size lays it out
        return pickled if is_same else moved

    def _samples(self, archive: Archive, name: str) -> None:
        if data := archive.sample_inputs_bytes(name):
            samples = Opaque(data, where=f"{archive.label}: sample inputs")
            if (moved := self._pickled(samples)) is not samples:
                archive.set_sample_inputs(moved.tobytes(), name)

    def problems(self) -> list[str]:
        found = [
            f"nothing is on {quoted(old)}; the devices are {listed(sorted(self._seen))}"
            for old in self._moves
            if old and old not in self._used
        ]
        found += [
            f"torch has no device type {quoted(new)}, unless an extension adds it"
            for new in sorted(set(map(_type_of, self._moves.values())))
            if not _is_device(new)
        ]
        if self._emptied:
            found.append(
                f"on the meta device these lose their data: {listed(self._emptied)}"
            )
        if self._stranded:
            found.append(
                f"these have no data, and stay on meta: {listed(self._stranded)}"
            )
        left = set(map(_type_of, self._seen)) - set(map(_type_of, self._seen.values()))
        for kind in sorted(left & _ONE_DEVICE_KERNELS.keys()):
            bound = filter(_ONE_DEVICE_KERNELS[kind].search, sorted(self._targets))
            if operators := list(map(short_target, bound)):
                found.append(f"these operators run only on {kind}: {listed(operators)}")
        return found


def _type_of(device: str) -> str:
    return device.partition(":")[0]


def _is_device(text: str) -> bool:
    return bool(_DEVICE_TYPE.fullmatch(_type_of(text)))
