"""Programs made to order, and at random, and disguises that change no result."""

import random
import re

import numpy as np

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.ir.walking import empty_graph
from pt2kit.syntax import treespec

ATEN = "torch.ops.aten."
# The generator's own account of what has an effect, apart from the product's.
EFFECTS = ("add_", "rand_like", "_assert_async")


def tensor(name):
    return s.Argument(as_tensor=s.TensorArgument(name=name))


def size(value):
    if isinstance(value, int):
        return s.SymInt(as_int=value)
    return s.SymInt(as_expr=s.SymExpr(expr_str=value))


def meta(shape):
    return s.TensorMeta(
        dtype=s.ScalarType.FLOAT,
        sizes=[size(n) for n in shape],
        requires_grad=False,
        device=s.Device(type="cpu"),
        strides=[size(1) for _ in shape],
        storage_offset=size(0),
        layout=s.Layout.Strided,
    )


class Value(str):
    """The name of a tensor, as against a string argument."""


def argument(value):
    match value:
        case s.Argument():
            return value
        case Value():
            return tensor(str(value))
        case s.Graph():
            return s.Argument(as_graph=s.GraphArgument(name="branch", graph=value))
        case [Value(), *_]:
            return s.Argument(as_tensors=[s.TensorArgument(name=str(v)) for v in value])
        case None:
            return s.Argument(as_none=True)
    kinds = {bool: "bool", int: "int", float: "float", str: "string", list: "ints"}
    return s.Argument(**{f"as_{kinds[type(value)]}": value})


class Builder:
    """Declare the weights first, then the inputs, then the calls."""

    def __init__(self):
        self.graph = empty_graph()
        self.specs, self.mutations, self.arrays, self.ranges = [], [], {}, {}

    def _value(self, shape):
        name = Value(f"v{len(self.graph.tensor_values)}")
        self.graph.tensor_values[str(name)] = meta(shape)
        return name

    def input(self, shape=(2,)):
        name = self._value(shape)
        self.graph.inputs.append(argument(name))
        self.specs.append(s.InputSpec(user_input=s.UserInputSpec(arg=argument(name))))
        return name

    def weight(self, target, array=(0.0, 0.0)):
        self.arrays[target] = np.asarray(array, getattr(array, "dtype", np.float32))
        name = self._value(self.arrays[target].shape)
        self.graph.inputs.append(argument(name))
        spec = s.InputToBufferSpec(
            arg=s.TensorArgument(name=str(name)), buffer_name=target, persistent=True
        )
        self.specs.append(s.InputSpec(buffer=spec))
        return name

    def call(self, target, /, *args, shape=(2,), **named):
        target = target if target.startswith("torch.") else ATEN + target
        name = None if "_assert" in target else self._value(shape)
        pairs = [*(("", value) for value in args), *named.items()]
        node = s.Node(
            target=target,
            inputs=[s.NamedArgument(name=k, arg=argument(v)) for k, v in pairs],
            outputs=[argument(name)] if name else [],
            metadata={},
        )
        self.graph.nodes.append(node)
        return name

    def mutate(self, target, value):
        self.mutations.append((target, value))

    def subgraph(self, *outputs):
        self.graph.outputs = [argument(value) for value in outputs]
        return self.graph

    def program(self, *outputs, guards=()):
        self.subgraph(*(value for _, value in self.mutations), *outputs)
        written = [
            s.BufferMutationSpec(arg=s.TensorArgument(name=str(v)), buffer_name=target)
            for target, v in self.mutations
        ]
        specs = [s.OutputSpec(buffer_mutation=spec) for spec in written] + [
            s.OutputSpec(user_output=s.UserOutputSpec(arg=argument(value)))
            for value in outputs
        ]
        count = sum(spec.type == "user_input" for spec in self.specs)
        no_keywords = treespec.TreeSpec("builtins.dict", "[]")
        call = s.ModuleCallSignature(
            inputs=[],
            outputs=[],
            in_spec=_tuple_spec([_tuple([treespec.LEAF] * count), no_keywords]),
            out_spec=_tuple_spec([treespec.LEAF] * len(outputs)),
            forward_arg_names=list("xyzw"[:count]),
        )
        return s.ExportedProgram(
            graph_module=s.GraphModule(
                graph=self.graph,
                signature=s.GraphSignature(input_specs=self.specs, output_specs=specs),
                module_call_graph=[s.ModuleCallEntry(fqn="", signature=call)],
            ),
            opset_version={"aten": 10},
            range_constraints={
                key: s.RangeConstraint(min_val=low, max_val=high)
                for key, (low, high) in self.ranges.items()
            },
            schema_version=s.SchemaVersion(
                major=s.SCHEMA_VERSION[0], minor=s.SCHEMA_VERSION[1]
            ),
            verifiers=["TRAINING"],
            torch_version="2.13.0",
            guards_code=list(guards),
        )

    def archive(self, *outputs):
        return archive_of(self.program(*outputs), self.arrays)


def _tuple(children):
    return treespec.TreeSpec("builtins.tuple", "null", tuple(children))


def _tuple_spec(children):
    return treespec.dump_treespec(_tuple(children))


def archive_of(program, tensors):
    archive = pt2kit.Archive()
    archive.set_program(program)
    archive.set_tensors(tensors)
    return archive


def random_archive(seed, effects=True):
    """Few operators and values, so that twins, dead code and ties are common."""
    rng, builder = random.Random(seed), Builder()
    weights = {
        f"w{n}": builder.weight(f"w{n}", [rng.randrange(2), 0]) for n in range(4)
    }
    builder.ranges = {"s3": (2, 9), "s10": (2, rng.choice([9, None]))}
    values = [*weights.values(), builder.input(["s3"]), builder.input(["s10"])]
    _random_calls(rng, builder, values, rng.randrange(3, 25), effects)
    for target in rng.sample(sorted(weights), rng.randrange(3)):
        other = rng.choice([1, rng.choice(values)])
        builder.mutate(
            target, builder.call("add.Tensor", self=weights[target], other=other)
        )
    return builder.archive(values[-1], rng.choice(values))


def _random_calls(rng, builder, values, count, effects, nested=False):
    for _ in range(count):
        first, second = rng.choice(values[-4:]), rng.choice(values)
        shape = rng.choice([["s3"], ["s3"], [2, "s3*s10 + 1"]])
        roll = rng.randrange(14 if effects else 11)
        if roll == 10 and not nested:
            branches = [_random_branch(rng, effects) for _ in range(2)]
            target = "torch.ops.higher_order.cond"
            made = builder.call(target, first, *branches, [second], shape=shape)
        else:
            target, named = [
                *[("sin.default", {})] * 4,
                *[("mul.Tensor", {"other": second})] * 3,
                *[("sub.Tensor", {"other": rng.randrange(2)})] * 2,
                *[("cat.default", {"tensors": [first, second]})] * 2,
                ("add_.Tensor", {"self": values[0], "other": first}),
                ("rand_like.default", {}),
                ("_assert_async.default", {}),
            ][roll]
            named = named if "tensors" in named else {"self": first, **named}
            made = builder.call(target, shape=shape, **named)
        values += [made] if made else []


def _random_branch(rng, effects):
    builder = Builder()
    values = [builder.input(["s3"])]
    _random_calls(rng, builder, values, rng.randrange(1, 5), effects, nested=True)
    return builder.subgraph(values[-1])


def has_effect(node):
    inner = (n for found in graph.subgraphs(node) for n in found.graph.nodes)
    return node.target.split(".")[-2] in EFFECTS or any(map(has_effect, inner))


def shuffle(program, rng, is_fence=has_effect):
    """Put the nodes between fences in a random order that their operands allow."""
    for _, each in list(graph.walk_graphs(program)):
        waiting, each.nodes = each.nodes, []
        while waiting:
            fence = next((i for i, n in enumerate(waiting) if is_fence(n)), None)
            free = waiting[:fence] or waiting[:1]
            pending = {name for node in free for name in graph.defined_names(node)}
            ready = [
                place
                for place, node in enumerate(free)
                if pending.isdisjoint(graph.read_names(node))
            ]
            each.nodes.append(waiting.pop(rng.choice(ready)))


def renamed(program, rng):
    """Other names for values, nodes, subgraphs and symbols, and other metadata."""
    found = {
        name for _, each in graph.walk_graphs(program) for name in graph.Values(each)
    }
    numbers = rng.sample(range(10_000), len(found))
    names = {old: f"n{new}" for old, new in zip(sorted(found), numbers, strict=True)}
    offsets = rng.sample(range(1000), 100)

    def symbols(text):
        return re.sub(
            r"\b(s|u|zuf)(\d\d?)\b", lambda m: f"{m[1]}{offsets[int(m[2])]}", text
        )

    def walk(tree, key=None):
        if isinstance(tree, list):
            return [walk(item, key) for item in tree]
        if isinstance(tree, dict) and key != "metadata":
            if key in ("inputs", "as_graph") and "name" in tree:
                name = tree["name"] if key == "inputs" else f"g{rng.randrange(999)}"
                return {**walk({**tree, "name": None}), "name": name}
            rename = symbols if key == "range_constraints" else str
            if key and key.endswith("_values"):
                rename = lambda name: names.get(name, name)  # noqa: E731
            return {rename(k): walk(v, k) for k, v in tree.items()}
        if key == "metadata" and tree:
            return {"stack_trace": f"File {rng.random()}"}
        if key in ("name", "as_name", "user_input_name"):
            return names.get(tree, tree)
        return symbols(tree) if key == "expr_str" else tree

    return s.from_dict(s.ExportedProgram, walk(s.to_dict(program)))


def rename_weights(archive, rng):
    """A new archive whose weights have other qualified names, and another order."""
    program, tensors = archive.program(), archive.tensors()
    numbers = rng.sample(range(1000), len(tensors))
    names = {old: f"part.{new}" for old, new in zip(tensors, numbers, strict=True)}
    module = program.graph_module
    for spec in (*module.signature.input_specs, *module.signature.output_specs):
        for field in ("parameter_name", "buffer_name", "tensor_constant_name"):
            if hasattr(spec.value, field):
                setattr(spec.value, field, names[getattr(spec.value, field)])
    return archive_of(program, {names[old]: value for old, value in tensors.items()})


def disguised(archive, seed, is_fence=has_effect):
    rng, program = random.Random(seed), archive.program()
    shuffle(program, rng, is_fence)
    other = archive.copy()
    other.set_program(renamed(program, rng))
    return other
