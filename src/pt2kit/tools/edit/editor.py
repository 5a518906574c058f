"""`Editor`: one program of an archive, with its weights and sample inputs."""

import functools
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import pt2schema as s
from pt2kit.archive import Archive, Tensor
from pt2kit.archive.samples import SampleInputs
from pt2kit.archive.signature import fits
from pt2kit.archive.tensor_meta import meta_from_tensor
from pt2kit.errors import Error
from pt2kit.ir.arguments import Ref, inline_object, value_names
from pt2kit.ir.devices import device_text
from pt2kit.ir.editing.context import Context
from pt2kit.ir.editing.program import ProgramEditor
from pt2kit.ir.editing.reading import Value
from pt2kit.ir.editing.trees import REMOVE
from pt2kit.ir.formatting import format_type
from pt2kit.ir.guards.carrying import relating_guards
from pt2kit.ir.signature import STORED_KINDS, TARGET_FIELDS
from pt2kit.ir.symbols import depends_on_data, example_sizes, sizes_of, symbols_in
from pt2kit.ir.unknown import refuse_unknown, unknown_parts
from pt2kit.ir.walking import graphs_in
from pt2kit.messages import listed, located, quoted
from pt2kit.migrate.releases import Feature, Release
from pt2kit.migrate.report import Report
from pt2kit.migrate.target_checks.loaders import check_loadable
from pt2kit.tools.edit import samples
from pt2kit.tools.edit.rewriting import chosen_programs
from pt2kit.tools.edit.weight_table import WeightTable, laid_out_as
from pt2kit.tools.sources import Source, as_archive
from pt2kit.tools.validate.calls import call_fault, surveyed_release
from pt2kit.tools.validate.loader import tensor_fault
from pt2schema._collector import collector_paused

if TYPE_CHECKING:
    from numpy.typing import NDArray

WeightKind = Literal["parameter", "buffer", "constant"]


class Editor(ProgramEditor):
    """Edits a copy of one program. `to_archive` gives the result; the source stays as it is.

    `program` and `graph` are always up to date. Read them, and change them only through
    the editor. A weight is given by its qualified name, or as a value of the graph.
    """

    def __init__(self, archive: Source, name: str | None = None) -> None:
        self._archive = as_archive(archive).copy()
        self._program_name = self._archive.resolve(name)
        entry = self._archive._entry(name)
        release = entry.program.release
        with collector_paused(), located(self._archive.label):
            program = editable_program(self._archive, name)
            surveyed = surveyed_release(release)
            check = functools.partial(call_fault, program=program, release=release)
            super().__init__(
                Context(
                    program, str(surveyed) if surveyed else None, check, tensor_fault
                )
            )
            self._weights = WeightTable(entry.values())
        # torch 2.5 and 2.6 give the inputs of tied weights one qualified name.
        self._weight_values: dict[str, list[str]] = {}
        for spec in self._input_specs:
            if spec.type in STORED_KINDS:
                key = getattr(spec.value, TARGET_FIELDS[spec.type])
                self._weight_values.setdefault(key, []).extend(value_names(spec))

    def to_archive(self) -> Archive:
        """A copy of the archive with the edits so far. Editing may go on."""
        result, name = self._archive.copy(), self._program_name
        with collector_paused():
            result.set_program(self._finished(), name)
            result._set_values(self._weights.values, name)
        _warn_if_too_new(self.program, result._entry(name).program.release)
        return result

    # Weights

    def weight_name(self, value: Value) -> str | None:
        """The qualified name of the weight that a value stands for, if it is one."""
        spec = self._spec_of(self._name(value))
        if spec is None or spec.type not in STORED_KINDS:
            return None
        return str(getattr(spec.value, TARGET_FIELDS[spec.type]))

    def weight(self, weight: Value) -> Tensor:
        name = self._stored_name(weight)
        if not isinstance(tensor := self._weights.values.get(name), Tensor):
            why = (
                "is missing from the archive"
                if tensor is None
                else "is a pickled object"
            )
            raise Error(f"the weight {quoted(name)} {why}")
        return tensor

    def add_weight(
        self, name: str, data: "Tensor | NDArray[Any]", kind: WeightKind = "parameter"
    ) -> Ref:
        """Store a tensor under a new qualified name, and give the value that reads it."""
        if kind not in _SPECS:
            raise Error(f"a weight's kind is one of {listed(_SPECS)}, not {kind!r}")
        self._weights.check_new_name(name)
        tensor = _as_tensor(data)
        is_param = kind == "parameter"
        tensor = replace(
            tensor, is_param=is_param, requires_grad=is_param and tensor.requires_grad
        )
        self._context.check_metadata(meta := meta_from_tensor(tensor))
        value = self._context.fresh_name(
            re.sub(r"\W", "_", f"{kind[0]}_{name}", flags=re.ASCII)
        )
        spec = _SPECS[kind](s.TensorArgument(name=value), name)
        self._weights.set(name, tensor)
        self._weight_values[name] = [value]
        return self._add_stored(spec, value, meta)

    def replace_weight(self, weight: Value, data: "Tensor | NDArray[Any]") -> None:
        """Give a weight, and those tied to it, other data of the same dtype and shape."""
        name, old, new = (
            self._stored_name(weight),
            self.weight(weight),
            _as_tensor(data),
        )
        meta = self.graph.tensor_values[self._weight_values[name][0]]
        if not fits(new, meta):
            raise Error(
                f"{quoted(name)} is {format_type(meta)}, not {new.dtype} "
                f"{list(new.shape)}; for another type, add a weight and use that"
            )
        new = laid_out_as(new, old)
        device = device_text(meta.device) if new.has_data else new.device
        layout = meta_from_tensor(new)
        for tied in self._weights.tied_names(name):
            was: Any = self._weights.values[tied]
            flags = {"is_param": was.is_param, "requires_grad": was.requires_grad}
            self._weights.set(tied, replace(new, device=device, **flags))
            for value in self._weight_values.get(tied, ()):
                known = self.graph.tensor_values[value]
                known.strides, known.storage_offset = (
                    layout.strides,
                    layout.storage_offset,
                )

    def remove_weight(self, weight: Value) -> None:
        """Remove a weight that nothing uses. Those tied to it stay."""
        name = self._stored_name(weight)
        values = self._weight_values[name]
        chosen = list(values) if weight == name else [self._name(weight)]
        for value in chosen:
            self._require_unused(value, f"remove the weight {quoted(name)}")
        for value in chosen:
            self._delete_input(self._index.inputs.index(self._index.input_of[value]))
            values.remove(value)
        if not values:
            self._weights.remove(name)
            del self._weight_values[name]

    def _remove_orphans(self) -> None:
        """Remove what is stored, and is neither an input nor passed like a literal."""
        if orphans := self._weights.values.keys() - self._weight_values.keys():
            inline = map(inline_object, s.walk(self.graph, s.Argument))
            for name in orphans.difference(inline):
                self._weights.remove(name)

    def _stored_name(self, weight: Value) -> str:
        if isinstance(weight, str) and weight in self._weight_values:
            return weight
        if self._holds(weight) and (name := self.weight_name(weight)):
            return name
        text = weight if isinstance(weight, str) else self._name(weight)
        raise Error(f"{quoted(text)} is no weight of the program")

    # Inputs

    def add_input(
        self,
        name: str,
        metadata: s.TensorMeta | s.SymInt | Value,
        *,
        keyword: bool = False,
        sample: "Tensor | NDArray[Any] | None" = None,
    ) -> Ref:
        """Give `forward` a last positional argument, or a keyword: a tensor or an int.

        If the program has sample inputs, `sample` joins them, or else zeros do.
        """
        meta = self._described(metadata)
        if not isinstance(meta, s.TensorMeta) and (
            not isinstance(meta, s.SymInt) or meta.type != "as_expr"
        ):
            raise Error(
                f"an input is a tensor or a symbolic int, not {format_type(meta)}"
            )
        if unbacked := sorted(filter(depends_on_data, symbols_in(meta))):
            raise Error(
                f"the size {listed(unbacked)} depends on data, so no input can have it; "
                "new_size(example=N) makes one that can"
            )
        old = self._samples
        new = old and self._new_sample(meta, sample)
        ref = self._add_user_input(name, meta, keyword)
        if old:
            args, kwargs = old
            self._samples = (
                (args, {**kwargs, name: new}) if keyword else ((*args, new), kwargs)
            )
            if self._archive.release.has(Feature.GUARD_CODE):
                self.program.guards_code += relating_guards(self.program, ref.name)
        return ref

    def remove_input(self, value: Value) -> None:
        """Remove a user input that nothing uses, also from inside a tuple, list or dict."""
        old, position = self._samples, self._user_input(value)[1]
        spec = self._remove_user_input(value)
        if old:
            self._samples = samples.with_changed_sample(
                old, spec, position, lambda _: REMOVE
            )

    @property
    def _samples(self) -> SampleInputs | None:
        return self._archive.sample_inputs(self._program_name)

    @_samples.setter
    def _samples(self, inputs: SampleInputs | None) -> None:
        self._archive.set_sample_inputs(inputs, self._program_name)

    def _new_sample(self, meta: s.TensorMeta | s.SymInt, given: Any) -> Tensor | int:
        known = samples.sample_values(self.program, self._samples)
        sizes = example_sizes(sizes_of(meta)) | samples.sample_sizes(
            self.program, known
        )
        zeros = samples.zeros_like(meta, sizes)
        if given is None:
            return zeros
        tensor = _as_tensor(given)
        wanted = (zeros.dtype, list(zeros.shape)) if isinstance(zeros, Tensor) else None
        if wanted != (tensor.dtype, list(tensor.shape)):
            raise Error(
                f"the sample is {tensor.dtype} {list(tensor.shape)}, and beside the "
                f"others it must be {' '.join(map(str, wanted or ['left out']))}"
            )
        return tensor


def edit_programs(
    archive: Source, name: str | None, change: Callable[[Editor], None]
) -> Archive:
    """A copy in which `change` has edited the program `name`, or every one."""
    result = as_archive(archive)
    for each in chosen_programs(result, name):
        editor = Editor(result, each)
        with collector_paused(), located(result.label):
            change(editor)
        result = editor.to_archive()
    return result


def editable_program(archive: Archive, name: str | None) -> s.ExportedProgram:
    """A variant that a newer release added may read any value, so no edit would be safe."""
    program = archive.program(name)
    version = program.schema_version.major, program.schema_version.minor
    if version > s.SCHEMA_VERSION:
        refuse_unknown((x for x in unknown_parts(program) if not x.is_field), "editing")
    return program


def _warn_if_too_new(program: s.ExportedProgram, release: Release) -> None:
    """Saving checks this only when it converts. Converting is also the remedy."""
    if surveyed_release(release) and not release.has(Feature.SYM_INT_INPUTS):
        report = Report(release)
        # It may rewrite what it is given.
        check_loadable(copy := s.transform(program, {}), graphs_in(copy), report)
        try:
            report.raise_refusals()
        except Error as error:
            warnings.warn(f"save this for a later release: {error}", stacklevel=3)


def _as_tensor(data: "Tensor | NDArray[Any]") -> Tensor:
    return data if isinstance(data, Tensor) else Tensor.from_numpy(data)


def _parameter(arg: s.TensorArgument, name: str) -> s.InputSpec:
    return s.InputSpec(parameter=s.InputToParameterSpec(arg=arg, parameter_name=name))


def _buffer(arg: s.TensorArgument, name: str) -> s.InputSpec:
    spec = s.InputToBufferSpec(arg=arg, buffer_name=name, persistent=True)
    return s.InputSpec(buffer=spec)


def _constant(arg: s.TensorArgument, name: str) -> s.InputSpec:
    spec = s.InputToTensorConstantSpec(arg=arg, tensor_constant_name=name)
    return s.InputSpec(tensor_constant=spec)


_SPECS = {"parameter": _parameter, "buffer": _buffer, "constant": _constant}
