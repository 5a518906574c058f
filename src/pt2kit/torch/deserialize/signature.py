"""A program's signature and module call graph as torch's types."""

from typing import Any

from torch.export import ModuleCallEntry, ModuleCallSignature
from torch.export import graph_signature as live

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.signature import TARGET_FIELDS
from pt2kit.messages import quoted
from pt2kit.torch.compat import pytree
from pt2kit.torch.deserialize.arguments import LITERALS
from pt2kit.torch.deserialize.names import check_name, check_parameter, check_path
from pt2kit.torch.deserialize.trees import TreeBuilder
from pt2kit.torch.enums import spec_variant
from pt2kit.torch.errors import refusing

_INPUTS = {spec_variant(kind): kind for kind in live.InputKind}
_OUTPUTS = {spec_variant(kind): kind for kind in live.OutputKind}
_SCALARS = {
    "as_sym_int": live.SymIntArgument,
    "as_sym_float": live.SymFloatArgument,
    "as_sym_bool": live.SymBoolArgument,
}


def build_signature(stored: s.GraphSignature) -> live.ExportGraphSignature:
    return live.ExportGraphSignature(
        input_specs=[_input(spec) for spec in stored.input_specs],
        output_specs=[_output(spec) for spec in stored.output_specs],
    )


def build_call_graph(
    entries: list[s.ModuleCallEntry], trees: TreeBuilder
) -> list[ModuleCallEntry]:
    built = []
    for entry in entries:
        fqn = check_path("the module", entry.fqn)
        with refusing(FormatError, f"the signature of {quoted(fqn or 'forward')}"):
            call = _call(entry.signature, trees) if entry.signature else None
        built.append(ModuleCallEntry(fqn, call))
    return built


def _input(spec: s.InputSpec) -> live.InputSpec:
    body, user = spec.value, live.InputKind.USER_INPUT
    if spec.type == "constant_input":
        value = LITERALS[body.value.type](body.value.value)
        return live.InputSpec(user, live.ConstantArgument(body.name, value), None)
    kind, persistent = _INPUTS[spec.type], getattr(body, "persistent", None)
    return live.InputSpec(kind, _argument(body.arg), _target(spec), persistent)


def _output(spec: s.OutputSpec) -> live.OutputSpec:
    return live.OutputSpec(
        _OUTPUTS[spec.type], _argument(spec.value.arg), _target(spec)
    )


def _target(spec: s.InputSpec | s.OutputSpec) -> str | None:
    field = TARGET_FIELDS.get(spec.type)
    return check_path("the name", getattr(spec.value, field)) if field else None


def _argument(stored: Any) -> Any:
    """An `Argument`, or the struct with which a spec names its value."""
    if not isinstance(stored, s.Argument):
        name = check_name("a value of the signature", stored.name)
        if isinstance(stored, s.CustomObjArgument):
            return live.CustomObjArgument(name, stored.class_fqn)
        is_token = isinstance(stored, s.TokenArgument)
        return live.TokenArgument(name) if is_token else live.TensorArgument(name)
    if stored.type in ("as_tensor", "as_custom_obj"):
        return _argument(stored.value)
    if stored.type in _SCALARS:
        if stored.value.type != "as_name":
            return live.ConstantArgument("", stored.value.value)
        return _SCALARS[stored.type](check_name("a scalar", stored.value.as_name))
    if stored.type not in LITERALS:
        raise FormatError(f"an input or output cannot be {stored.type}")
    return live.ConstantArgument("", LITERALS[stored.type](stored.value))


def _call(stored: s.ModuleCallSignature, trees: TreeBuilder) -> ModuleCallSignature:
    in_spec = trees.build(stored.in_spec)
    names = stored.forward_arg_names or None
    keywords = in_spec.child(1).context if _has_keywords(in_spec) else ()
    for name in (*(names or ()), *keywords):
        check_parameter("an argument", name if isinstance(name, str) else "")
    return ModuleCallSignature(
        inputs=[_argument(item) for item in stored.inputs],
        outputs=[_argument(item) for item in stored.outputs],
        in_spec=in_spec,
        out_spec=trees.build(stored.out_spec),
        forward_arg_names=names,
    )


def _has_keywords(in_spec: pytree.TreeSpec) -> bool:
    return in_spec.num_children == 2 and in_spec.child(1).type is dict
