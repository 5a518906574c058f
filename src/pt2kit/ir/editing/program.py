"""The top graph's editor, which keeps the signature and the tree specs in step."""

import bisect
import keyword
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import Ref, rename_in_place, value_names
from pt2kit.ir.building import argument, declare
from pt2kit.ir.editing import trees
from pt2kit.ir.editing.context import Context
from pt2kit.ir.editing.graph import GraphEditor
from pt2kit.ir.editing.reading import Value
from pt2kit.ir.guards.carrying import CarriedGuards
from pt2kit.ir.signature import (
    TARGET_FIELDS,
    USER_KINDS,
    USER_OUTPUT_KINDS,
    Port,
    input_rank,
    output_specs,
    program_inputs,
    program_outputs,
)
from pt2kit.ir.symbols import drop_unused_ranges
from pt2kit.messages import listed, located, quoted
from pt2kit.syntax.module_stack import is_within
from pt2kit.syntax.treespec import LEAF, TreeSpec, dump_treespec, parse_treespec


class ProgramEditor(GraphEditor):
    def __init__(self, context: Context) -> None:
        self.program = context.program
        module = self.program.graph_module
        super().__init__(module.graph, context)
        self._input_specs = module.signature.input_specs
        self._output_specs = output_specs(self.program)  # one for each of the graph's
        counts = len(self._input_specs), len(self._output_specs)
        if counts != (len(module.graph.inputs), len(module.graph.outputs)):
            raise Error("the signature does not fit the graph; see `pt2kit validate`")
        self._changed = {
            getattr(spec.value, TARGET_FIELDS[spec.type]): spec.type
            for spec in module.signature.output_specs
            if spec.type in TARGET_FIELDS
        }
        self._calls_by_value: dict[str, list[tuple[str, s.ModuleCallSignature]]] = {}
        for entry in module.module_call_graph:
            if call := entry.signature:
                for name in dict.fromkeys(value_names([call.inputs, call.outputs])):
                    self._calls_by_value.setdefault(name, []).append((entry.fqn, call))

    @property
    def inputs(self) -> list[Port]:
        """All inputs of the graph, weights among them."""
        return program_inputs(self.program)

    @property
    def outputs(self) -> list[Port]:
        """All outputs of the graph, mutations among them."""
        return program_outputs(self.program)

    def new_size(
        self, *, example: int | None = None, min: int = 0, max: int | None = None
    ) -> s.SymInt:
        """A new symbol: with an `example` for an input, else for a size that data decides."""
        ends = [x for x in (0, min, example, max, 2**63 - 1) if x is not None]
        if any(type(x) is not int for x in ends) or ends != sorted(ends):
            raise Error("a size needs ints with 0 <= min <= example <= max")
        return self._context.new_symbol(
            s.RangeConstraint(min_val=min, max_val=max), example
        )

    def add_output(self, value: Value, key: str | None = None) -> None:
        """Return one more value: last in the tuple or list, or in the dict under `key`.

        If the program returns anything else, it now returns a pair of that and the value.
        """
        arg, call = self._returnable(value), self._call
        with located("cannot add the output"):
            spec = trees.with_leaf(parse_treespec(call.out_spec), key)
        places = self._user_outputs()
        self._insert_output(places[-1] + 1 if places else len(self._output_specs), arg)
        call.out_spec = dump_treespec(spec)

    def remove_output(self, output: Value | int) -> None:
        """Stop returning a value, or the one at a position among the flat user outputs."""
        places, call = self._user_outputs(), self._call
        if isinstance(output, int):
            if not 0 <= output < len(places):
                raise Error(
                    f"there are {len(places)} user outputs, and no number {output}"
                )
            positions = [output]
        else:
            name = self._name(output)
            returned = [value_names(self.graph.outputs[place]) for place in places]
            if not (positions := [n for n, x in enumerate(returned) if x == [name]]):
                raise Error(f"{quoted(name)} is no user output")
        spec = parse_treespec(call.out_spec)
        with located("cannot remove the output"):
            for position in reversed(positions):
                spec = trees.without_leaf(spec, trees.route_to(spec, position))
        for position in reversed(positions):
            self._delete_output(places[position])
        call.out_spec = dump_treespec(spec)

    def set_outputs(self, values: Value | Sequence[Value]) -> None:
        """Return this one value, or a flat tuple of these. Mutations and tokens stay."""
        several = isinstance(values, list | tuple)
        given: Any = values if several else [values]
        args, call = list(map(self._returnable, given)), self._call
        places = self._user_outputs()
        first = places[0] if places else len(self._output_specs)
        for place in reversed(places):
            self._delete_output(place)
        for place, arg in enumerate(args, first):
            self._insert_output(place, arg)
        call.out_spec = dump_treespec(trees.flat_tuple(len(args)) if several else LEAF)

    # Outputs

    @property
    def _call(self) -> s.ModuleCallSignature:
        entries = self.program.graph_module.module_call_graph
        if not entries or entries[0].fqn or not entries[0].signature:
            raise Error("the program does not record how it is called")
        return entries[0].signature

    def _user_outputs(self) -> list[int]:
        specs = enumerate(self._output_specs)
        return [place for place, spec in specs if spec.type in USER_OUTPUT_KINDS]

    def _returnable(self, value: Value) -> s.Argument:
        check_returnable(ref := self.value(value))
        return argument(ref)

    def _insert_output(self, place: int, arg: s.Argument) -> None:
        spec = s.OutputSpec(user_output=s.UserOutputSpec(arg=argument(arg)))
        stored = self.program.graph_module.signature.output_specs
        following = self._output_specs[place : place + 1]
        stored.insert(
            _place_of(following[0], stored) if following else len(stored), spec
        )
        self._output_specs.insert(place, spec)
        self.graph.outputs.insert(place, arg)
        self._index.returned.update(value_names(arg))

    def _delete_output(self, place: int) -> None:
        stored = self.program.graph_module.signature.output_specs
        del stored[_place_of(self._output_specs.pop(place), stored)]
        self._index.returned.subtract(value_names(self.graph.outputs.pop(place)))

    def _check_output(self, old: str, new: str | None) -> None:
        """torch keeps the outputs that a caller does not see in dicts, by value."""
        hidden = [x for x in self._output_specs if x.type not in USER_OUTPUT_KINDS]
        if new and {old, new} <= set(value_names(hidden)):
            raise Error(
                f"{quoted(old)} and {quoted(new)} are each a mutation, a gradient or a "
                "token, and torch needs a value of its own for each"
            )

    def _replaced(self, old: str, new: str | None, returns: bool) -> None:
        if returns and new:
            rename_in_place(self._output_specs, {old: new})
        elif returns:
            for spec, arg in zip(self._output_specs, self.graph.outputs, strict=True):
                if value_names(spec) == [old]:
                    spec.user_output.arg = argument(arg)
        if new and (calls := self._calls_by_value.get(old)):
            # A module's boundary moves with the value, unless the new node is beyond it.
            producer, is_gone = self.producer(new), not self._index.first_user(old)
            stack = producer.metadata.get("nn_module_stack", "") if producer else ""
            for path, call in calls:
                is_inside = is_within(stack, path)
                for side, moves in (call.inputs, not is_inside), (
                    call.outputs,
                    is_inside,
                ):
                    rename_in_place(side if moves or is_gone else [], {old: new})
            self._calls_by_value.setdefault(new, []).extend(calls)

    # Inputs

    def _add_stored(self, spec: s.InputSpec, name: str, meta: s.TensorMeta) -> Ref:
        rank = input_rank(spec.type)
        specs = self._input_specs
        place = bisect.bisect_right(specs, rank, key=lambda x: input_rank(x.type))
        specs.insert(place, spec)
        self._index.add_input(place, declare(self.graph, name, meta))
        return Ref(name, "tensor")

    def _spec_of(self, name: str) -> s.InputSpec | None:
        arg = self._index.input_of.get(name)
        return None if arg is None else self._input_specs[self._index.inputs.index(arg)]

    def _use_of(self, name: str) -> str | None:
        if use := super()._use_of(name):
            return use
        if self._changed and (spec := self._spec_of(name)):
            field = TARGET_FIELDS.get(spec.type)
            target = getattr(spec.value, field) if field else name
            if kind := self._changed.get(target):
                return f"an output is a {kind} of {quoted(target)}"
        return None

    def _delete_input(self, place: int) -> None:
        del self._input_specs[place]
        self._index.remove_input(self.graph.inputs[place])

    def _user_input(self, value: Value) -> tuple[int, int]:
        """Its place among the graph's inputs, and its position among the user's."""
        name = value if isinstance(value, str) else self._name(value)
        ports = [(n, x) for n, x in enumerate(self.inputs) if x.kind in USER_KINDS]
        for position, (place, port) in enumerate(ports):
            if port.name == name:
                return place, position
        names = [port.name for _, port in ports if port.name]
        raise Error(
            f"{quoted(name)} is no user input; there are {listed(names) or 'none'}"
        )

    def _add_user_input(self, name: str, metadata: Any, is_keyword: bool) -> Ref:
        call, guards = self._call, CarriedGuards(self.program)
        spec = self._in_spec()
        args, kwargs = spec.children
        count = len(args.children)
        taken = [*(call.forward_arg_names or ()), *(kwargs.keys or ()), "self"]
        if name in taken or keyword.iskeyword(name):
            raise Error(f"forward cannot have a new argument called {quoted(name)}")
        value = self._context.fresh_name(name)
        specs = enumerate(self._input_specs)
        places = [n for n, x in specs if x.type in USER_KINDS] + [
            len(self._input_specs)
        ]
        place = places[-1 if is_keyword else args.num_leaves]
        if is_keyword:
            kwargs = trees.with_leaf(kwargs, name)
        else:
            args = trees.with_leaf(args, None)
        names = call.forward_arg_names
        if names is not None:
            names.insert(len(names) if is_keyword else count, name)
        call.in_spec = dump_treespec(replace(spec, children=(args, kwargs)))
        arg = declare(self.graph, value, metadata)
        new = s.InputSpec(user_input=s.UserInputSpec(arg=argument(arg)))
        self._input_specs.insert(place, new)
        self._index.add_input(place, arg)
        self._carry(guards)
        return self.value(value)

    def _remove_user_input(self, value: Value) -> TreeSpec:
        """Gives the tree spec from before."""
        (place, position), call = self._user_input(value), self._call
        guards, spec = CarriedGuards(self.program), self._in_spec()
        for name in value_names(self.graph.inputs[place]):
            self._require_unused(name, f"remove the input {quoted(name)}")
        route = trees.route_to(spec, position)
        with located("cannot remove the input"):
            call.in_spec = dump_treespec(trees.without_leaf(spec, route))
        if len(route) == 2 and (names := call.forward_arg_names):
            keys = spec.children[1].keys or []
            del names[names.index(keys[route[1]]) if route[0] else route[1]]
        self._delete_input(place)
        self._carry(guards)
        return spec

    def _make_fixed_inputs_constant(self) -> None:
        """An int input whose size was fixed becomes a constant, as export would make it."""
        for place, arg in enumerate(self.graph.inputs):
            name = next(iter(value_names(arg)), "")
            size = self.graph.sym_int_values.get(name)
            if size and size.type == "as_int" and not self.is_used(name):
                self._delete_input(place)
                constant = s.ConstantValue(as_int=size.as_int)
                spec = s.InputToConstantInputSpec(name=name, value=constant)
                self._input_specs.insert(place, s.InputSpec(constant_input=spec))
                self._index.add_input(place, argument(size.as_int))

    def _in_spec(self) -> TreeSpec:
        spec = parse_treespec(self._call.in_spec)
        if len(spec.children) != 2 or spec.children[1].keys is None:
            raise Error("the program's in_spec is not a pair of args and kwargs")
        return spec

    def _carry(self, guards: CarriedGuards) -> None:
        self.program.guards_code, lost = guards.onto(self.program)
        warn_of_lost_guards(lost)

    def _boundary_names(self) -> set[str]:
        """The values that enter or leave a module whose call was preserved."""
        calls = [x.signature for x in self.program.graph_module.module_call_graph]
        return set(value_names(calls))

    def _finished(self) -> s.ExportedProgram:
        """The program without what edits have left behind. It shares its graph with ours."""
        module = self.program.graph_module
        entries = module.module_call_graph
        if self._calls_by_value:
            known = {*self._index.producers, *(node.name for node in self.graph.nodes)}
            known.update(port.name for port in self.inputs)
            gone = (x for name, x in self._calls_by_value.items() if name not in known)
            broken = {
                id(call)
                for calls in gone
                for _, call in calls
                if not known.issuperset(value_names([call.inputs, call.outputs]))
            }
            entries = [
                replace(x, signature=None) if x.fqn and id(x.signature) in broken else x
                for x in entries
            ]
        module = replace(module, module_call_graph=entries)
        program = replace(self.program, graph_module=module)
        drop_unused_ranges(program)
        return program


def check_returnable(ref: Ref) -> None:
    if ref.kind in ("custom_obj", "sym_bool"):
        raise Error(
            f"torch loads no program that returns a {ref.kind}: {quoted(ref.name)}"
        )


def warn_of_lost_guards(lost: list[str]) -> None:
    if lost:
        message = f"these guards read sizes that no input has now: {listed(lost, 3)}"
        warnings.warn(f"{message}; they are dropped", stacklevel=4)


def _place_of(item: object, items: Sequence[object]) -> int:
    return next(place for place, each in enumerate(items) if each is item)
