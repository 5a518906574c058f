"""Programs that use each addition. Only the edited copy of the project can import it."""

import dataclasses
from functools import partial

import pt2schema as s
from tests.graph.tampering import Tampered
from tests.paths import quick_corpus


def write(path, case, *changes):
    """A fixture as the current schema spells it, written without pt2kit."""
    archive = Tampered(case)
    program = s.from_dict(s.ExportedProgram, archive.program)
    program.schema_version.major, program.schema_version.minor = s.SCHEMA_VERSION
    for change in changes:
        change(program)
    archive.program = s.to_dict(program)
    path.write_bytes(archive.archive())
    return path


def top(program):
    return program.graph_module.graph


def first_result(program):
    return top(program).nodes[0].outputs[0].as_tensor.name


def placement():
    return s.TrialPlacement(device=s.Device(type="cuda", index=3), stream=7)


def pass_to_last(program, **variant):
    named = s.NamedArgument(name="extra", arg=s.Argument(**variant))
    top(program).nodes[-1].inputs.append(named)


def names_in_variant(program, name=None):
    tensor = s.TensorArgument(name=name or first_result(program))
    pass_to_last(program, as_trial_tensors={"key": tensor})


def names_in_field(program, name=None):
    tensor = s.TensorArgument(name=name or first_result(program))
    top(program).nodes[-1].trial_after = [tensor]


def name_in_tuple(program, name=None):
    tensor = s.TensorArgument(name=name or first_result(program))
    pass_to_last(program, as_trial_pair=(tensor, 1))


def name_that_may_be_absent(program, name=None):
    tensor = s.TensorArgument(name=name or first_result(program))
    top(program).nodes[-1].trial_waits = tensor


def branch():
    cond = s.from_dict(s.ExportedProgram, Tampered("cond").program)
    return next(s.walk(cond, s.GraphArgument))


def subgraph_in_variant(program):
    pass_to_last(program, as_trial_graphs=[branch()])


def graph_in_program(program):
    program.trial_setup = [branch().graph]


def graph_in_graph(program):
    top(program).trial_fallback = branch().graph


def negative_zero(program):
    top(program).nodes[0].trial_bias = -0.0


def inner_graph(program):
    return top(program).nodes[-1].inputs[-1].arg.as_trial_graphs[0].graph


def set_on_result(program, **fields):
    values, name = top(program).tensor_values, first_result(program)
    values[name] = dataclasses.replace(values[name], **fields)


def type_in_field(program):
    top(program).nodes[0].trial_placement = placement()


def kind_of_output(program):
    result = s.TensorArgument(name=first_result(program))
    state = s.TrialStateSpec(arg=result, seed=77)
    specs = program.graph_module.signature.output_specs
    specs.insert(0, s.OutputSpec(trial_state=state))
    top(program).outputs.insert(0, s.Argument(as_tensor=state.arg))


def note_on(struct, program):
    for found in s.walk(program, struct):
        found.trial_note = "kept"


def training_specs(program):
    """The kinds of input and output that no fixture has."""
    graph, signature = top(program), program.graph_module.signature
    result, meta = first_result(program), graph.tensor_values[first_result(program)]
    graph.tensor_values["token"] = dataclasses.replace(meta)
    graph.inputs.insert(0, s.Argument(as_tensor=s.TensorArgument(name="token")))
    token = s.InputTokenSpec(arg=s.TokenArgument(name="token"))
    signature.input_specs.insert(0, s.InputSpec(token=token))
    weight = {"parameter_name": signature.input_specs[1].value.parameter_name}
    given = {"user_input_name": graph.inputs[-1].as_tensor.name}
    for variant, struct, fields in [
        ("loss_output", s.LossOutputSpec, {}),
        ("gradient_to_parameter", s.GradientToParameterSpec, weight),
        ("gradient_to_user_input", s.GradientToUserInputSpec, given),
        ("parameter_mutation", s.ParameterMutationSpec, weight),
        ("user_input_mutation", s.UserInputMutationSpec, given),
        ("token", s.OutputTokenSpec, {}),
    ]:
        name = "token" if variant == "token" else result
        kind = s.TokenArgument if variant == "token" else s.TensorArgument
        spec = s.OutputSpec(**{variant: struct(arg=kind(name=name), **fields)})
        signature.output_specs.insert(0, spec)
        graph.outputs.insert(0, s.Argument(as_tensor=s.TensorArgument(name=name)))


@dataclasses.dataclass
class Use:
    addition: str
    apply: object
    case: str = "mlp"
    setup: tuple = ()

    def files(self, folder):
        """The program without the addition, and with it."""
        return (
            write(folder / "plain.pt2", self.case, *self.setup),
            write(folder / "used.pt2", self.case, *self.setup, self.apply),
        )

    def count(self, program):
        """How often a program uses it, found without `ir.additions`."""
        owner, name = self.addition.split(".")
        owner = getattr(s, owner)
        if owner in (s.ScalarType, s.Layout):
            metas = s.walk(program, s.TensorMeta)
            return sum(x is owner[name] for m in metas for x in (m.dtype, m.layout))
        return sum(bool(getattr(x, name, None)) for x in s.walk(program, owner))


def notes_on_structs():
    """For each struct, its new field set in the first program that has that struct."""
    structs = tuple(
        x
        for x in vars(s).values()
        if "trial_note" in getattr(x, "__dataclass_fields__", ())
    )
    cases = [(path.stem, ()) for path in quick_corpus("torch-2.13/*.pt2")]
    uses = {}
    for case, setup in [("mlp", ()), *cases, ("mlp", (training_specs,))]:
        program = s.from_dict(s.ExportedProgram, Tampered(case).program)
        for change in setup:
            change(program)
        for struct in map(type, s.walk(program, structs)):
            name = f"{struct.__name__}.trial_note"
            uses.setdefault(name, Use(name, partial(note_on, struct), case, setup))
    return uses.values()


USES = [
    Use("Argument.as_trial_tensors", names_in_variant),
    Use("Argument.as_trial_pair", name_in_tuple),
    Use("Argument.as_trial_graphs", subgraph_in_variant),
    Use(
        "Argument.as_trial_placement",
        lambda program: pass_to_last(program, as_trial_placement=placement()),
    ),
    Use("OutputSpec.trial_state", kind_of_output),
    Use("ExportedProgram.trial_setup", graph_in_program),
    Use("Graph.trial_fallback", graph_in_graph),
    Use("Node.trial_after", names_in_field),
    Use("Node.trial_waits", name_that_may_be_absent),
    Use("Node.trial_placement", type_in_field),
    Use("TensorMeta.trial_pinned", partial(set_on_result, trial_pinned=True)),
    Use("ScalarType.TRIAL8", partial(set_on_result, dtype=s.ScalarType.TRIAL8)),
    Use("Layout.Trial", partial(set_on_result, layout=s.Layout.Trial)),
    *notes_on_structs(),
]
