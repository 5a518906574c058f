"""A program's signature and module call graph as the schema's types."""

from collections import namedtuple
from typing import Any

from torch.export import ModuleCallEntry, ModuleCallSignature
from torch.export import graph_signature as live

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.signature import TARGET_FIELDS
from pt2kit.torch.compat import pytree
from pt2kit.torch.deserialize.trees import RETURN_TYPES, TreeBuilder
from pt2kit.torch.enums import spec_variant
from pt2kit.torch.errors import SerializeError
from pt2kit.torch.serialize.arguments import ArgumentWriter


class SignatureWriter:
    def __init__(self, arguments: ArgumentWriter) -> None:
        self.named_tuples: dict[str, s.NamedTupleDef] = {}
        self._arguments = arguments

    def signature(self, signature: live.ExportGraphSignature) -> s.GraphSignature:
        return s.GraphSignature(
            input_specs=[self._input(spec) for spec in signature.input_specs],
            output_specs=[self._output(spec) for spec in signature.output_specs],
        )

    def call_graph(self, entries: list[ModuleCallEntry]) -> list[s.ModuleCallEntry]:
        return [
            s.ModuleCallEntry(fqn=entry.fqn, signature=self._call(entry.signature))
            for entry in entries
        ]

    def _input(self, spec: live.InputSpec) -> s.InputSpec:
        if spec.kind != live.InputKind.USER_INPUT:
            return s.from_dict(s.InputSpec, _named(spec))
        argument = self._argument(spec.arg)
        if not isinstance(spec.arg, live.ConstantArgument):
            return s.InputSpec(user_input=s.UserInputSpec(arg=argument))
        if argument.type not in s.ConstantValue.__variants__:
            raise SerializeError(
                f"the input {spec.arg.name!r} is a {type(spec.arg.value).__name__}; a "
                "constant input can be None, a bool, an int, a float or a str"
            )
        value = s.ConstantValue(**{argument.type: argument.value})
        constant = s.InputToConstantInputSpec(name=spec.arg.name, value=value)
        return s.InputSpec(constant_input=constant)

    def _output(self, spec: live.OutputSpec) -> s.OutputSpec:
        if spec.kind != live.OutputKind.USER_OUTPUT:
            return s.from_dict(s.OutputSpec, _named(spec))
        return s.OutputSpec(user_output=s.UserOutputSpec(arg=self._argument(spec.arg)))

    def _argument(self, spec: live.ArgumentSpec) -> s.Argument:
        match spec:
            case live.ConstantArgument(value=value):
                return self._arguments.write(value)
            case live.SymIntArgument(name=name):
                return s.Argument(as_sym_int=s.SymIntArgument(as_name=name))
            case live.SymFloatArgument(name=name):
                return s.Argument(as_sym_float=s.SymFloatArgument(as_name=name))
            case live.SymBoolArgument(name=name):
                return s.Argument(as_sym_bool=s.SymBoolArgument(as_name=name))
            case live.CustomObjArgument(name=name, class_fqn=class_name):
                custom = s.CustomObjArgument(name=name, class_fqn=class_name)
                return s.Argument(as_custom_obj=custom)
        return s.Argument(as_tensor=s.TensorArgument(name=spec.name))

    def _call(self, call: ModuleCallSignature | None) -> s.ModuleCallSignature | None:
        if call is None:
            return None
        return s.ModuleCallSignature(
            inputs=[self._argument(spec) for spec in call.inputs],
            outputs=[self._argument(spec) for spec in call.outputs],
            in_spec=self._tree(call.in_spec),
            out_spec=self._tree(call.out_spec),
            forward_arg_names=list(call.forward_arg_names or ()) or None,
        )

    def _tree(self, spec: pytree.TreeSpec) -> str:
        text: str = pytree.treespec_dumps(_with_named_results(spec), s.TREESPEC_VERSION)
        try:
            TreeBuilder(allow_pickle=True).build(text)
        except Error as error:  # such as for a class inside a function
            raise SerializeError(f"no loader could read it: {error}") from None
        pending = [spec]
        while pending:
            part = pending.pop()
            if part.type is namedtuple or pytree.is_namedtuple_class(part.type):
                registered = pytree.SUPPORTED_SERIALIZED_TYPES[part.context]
                fields = s.NamedTupleDef(field_names=list(part.context._fields))
                self.named_tuples[registered.serialized_type_name] = fields
            pending.extend(reversed(part.children()))
        return text


def _with_named_results(spec: pytree.TreeSpec) -> pytree.TreeSpec:
    """torch has no name for the type of `topk`'s result and its like.

    Each becomes a tuple, as which torch loads it. We read the type from its context.
    """
    if spec.is_leaf():
        return spec
    children = list(map(_with_named_results, spec.children()))
    if getattr(spec.type, "__module__", None) == RETURN_TYPES:
        return pytree.TreeSpec(tuple, f"{RETURN_TYPES}.{spec.type.__name__}", children)
    return pytree.TreeSpec(spec.type, spec.context, children)


def _named(spec: Any) -> dict[str, Any]:
    """The JSON of a spec that names its value."""
    variant = spec_variant(spec.kind)
    if isinstance(spec.arg, live.ConstantArgument):
        raise SerializeError(f"a {variant} cannot be {spec.arg.value!r}")
    fields: dict[str, Any] = {"arg": {"name": spec.arg.name}}
    if isinstance(spec.arg, live.CustomObjArgument):
        fields["arg"]["class_fqn"] = spec.arg.class_fqn
    if variant in TARGET_FIELDS:
        fields[TARGET_FIELDS[variant]] = spec.target
    if variant == "buffer":
        fields["persistent"] = spec.persistent
    return {variant: fields}
