"""An archive's program as a live `ExportedProgram`."""

import enum
import functools
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from torch.export import ExportedProgram

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.archive.writing.additions import schema_objects
from pt2kit.errors import Error, FormatError, FormatWarning
from pt2kit.ir.additions import ADDITIONS, used_additions
from pt2kit.ir.unknown import refuse_unknown, unknown_parts, without_unknown
from pt2kit.ir.walking import all_value_names, graphs_in
from pt2kit.messages import listed, located, quoted
from pt2kit.migrate import Release
from pt2kit.migrate.kernels.crossing import cross_kernels
from pt2kit.migrate.kernels.warning import warn_or_refuse
from pt2kit.migrate.report import Report
from pt2kit.migrate.target_checks import origin_of
from pt2kit.migrate.target_checks.input_checks import carry_input_checks
from pt2kit.schema_check import is_taught
from pt2kit.syntax.guards import format_guard, parse_guard
from pt2kit.torch import compat
from pt2kit.torch.compat import pytree
from pt2kit.torch.deserialize import operators
from pt2kit.torch.deserialize.context import Context
from pt2kit.torch.deserialize.graph import GraphBuilder
from pt2kit.torch.deserialize.metadata import parse_json
from pt2kit.torch.deserialize.names import check_input_texts, check_path
from pt2kit.torch.deserialize.options import Options
from pt2kit.torch.deserialize.signature import build_call_graph, build_signature
from pt2kit.torch.deserialize.symbols import Symbols
from pt2kit.torch.deserialize.trees import TreeBuilder, tree_texts
from pt2kit.torch.deserialize.weights import WeightBuilder
from pt2kit.torch.errors import MissingOperatorError, OpsetError, UnsafeError, refusing

_EXECUTORCH_DIALECTS = ("EDGE", "OLD_EXIR_ATEN", "OLD_EXIR_ATEN_DISABLED")


def build_program(archive: Archive, name: str, options: Options) -> ExportedProgram:
    with refusing(FormatError, archive.label):
        stored = _known_program(archive, name)
        _check_opsets(stored.opset_version, options.expected_opset_version)
        if ADDITIONS:
            _check_additions(archive, name)
        warning = _adapt_kernels(stored, archive.release)
    with located(archive.label):
        warn_or_refuse(warning, options.strict, stacklevel=4)
    with refusing(FormatError, archive.label):
        try:
            return _build(archive, name, stored, options)
        except MissingOperatorError:
            names = dict.fromkeys(_unregistered(archive, name, options))
            raise operators.missing_operators(list(names)) from None


def _build(
    archive: Archive, name: str, stored: s.ExportedProgram, options: Options
) -> ExportedProgram:
    module = stored.graph_module
    samples = archive.sample_inputs(name) if options.sample_inputs else None
    if samples is not None and not _keep_input_checks(stored, archive.release):
        samples = None
    guards = [_checked_guard(text) for text in stored.guards_code]
    # First, since ExecuTorch's verifier brings in the operators that it registers.
    verifiers = [_verifier(dialect) for dialect in stored.verifiers]
    targets = operators.resolve_operators(module.graph, options.allow_operators)
    signature = build_signature(module.signature)
    weights = WeightBuilder(options)
    state_dict = weights.table(archive.weights(name))
    constants = weights.table(archive.constants(name))
    for key in (*state_dict, *constants):
        check_path("the name", key)
    samples = weights.sample(samples)
    if samples and not options.allow_pickle and _has_enum_keys(samples):
        warnings.warn(
            f"{archive.label}: left out the sample inputs, so inputs are checked by their "
            "shapes alone: torch cannot write an enum's member into guard code",
            FormatWarning,
            stacklevel=1,
        )
        samples = None
    with compat.modules_as_containers(samples):
        trees = TreeBuilder(options.allow_pickle)
        call_graph = build_call_graph(module.module_call_graph, trees)

    symbols = Symbols(stored)
    original = functools.partial(build_program, name="model", options=options)
    context = Context(targets, constants, options.devices, symbols, original)
    input_names = [spec.arg.name for spec in signature.input_specs]
    built = GraphBuilder(module.graph, context).build(input_names)
    if samples is not None:  # without them torch writes no guard code
        check_input_texts(_input_texts(module.graph, call_graph, samples))

    program = compat.unverified_program(
        guards,
        root=built.root,
        graph=built.graph,
        graph_signature=signature,
        state_dict=state_dict,
        range_constraints=symbols.range_constraints(),
        module_call_graph=call_graph,
        example_inputs=samples,
        constants=constants,
        verifiers=verifiers,
    )
    program.graph_module.meta.update(_module_metadata(module))
    # ExecuTorch's later passes leave programs that their own verifier rejects.
    if any(dialect in _EXECUTORCH_DIALECTS for dialect in stored.verifiers):
        _check_stored(program)
    else:
        with refusing(FormatError, "the program fails its verifier"):
            program.validate()  # type: ignore[no-untyped-call]
    return program


def _known_program(archive: Archive, name: str) -> s.ExportedProgram:
    """An unknown field is left out, unless it names a value and so may be an operand."""
    program, work = archive.program(name), "building a live program"
    if parts := unknown_parts(program):
        names = all_value_names(program)
        refuse_unknown((x for x in parts if not x.is_field or x.texts & names), work)
    return without_unknown(program, work)


def _check_additions(archive: Archive, name: str) -> None:
    """Leaving out what the schema has gained could change what the program computes."""
    for where, value in schema_objects(name, archive._entry(name)):
        for path, addition, _ in used_additions(value):
            if not is_taught(addition):
                raise Error(
                    f"{where}{path}: pt2kit.torch has not been taught what the "
                    f"{addition.kind} {addition} means to a live program"
                )


def _check_stored(program: ExportedProgram) -> None:
    wanted = (spec.target for spec in program.graph_signature.input_specs)
    held = {*program.state_dict, *program.constants}
    if missing := [name for name in wanted if name and name not in held]:
        raise FormatError(f"it has no value for {listed(missing)}")


def _check_opsets(saved: Mapping[str, int], expected: Mapping[str, int]) -> None:
    for name, version in saved.items():
        if name in expected and version != expected[name]:
            raise OpsetError(
                f"it was saved with version {version} of the opset {quoted(name)}, and "
                f"version {expected[name]} is expected"
            )
    if "aten" not in expected and saved.get("aten", 0) > compat.aten_opset_version():
        raise OpsetError(
            f"it was saved with version {saved['aten']} of the opset 'aten', and this "
            f"torch has version {compat.aten_opset_version()}. Upgrade torch, or name "
            "that version in expected_opset_version to try all the same"
        )


def _unregistered(archive: Archive, name: str, options: Options) -> Iterator[str]:
    """Every missing operator, with those inside delegates."""
    graph = archive.program(name).graph_module.graph
    yield from operators.unregistered(graph, options.allow_operators)
    for delegate in archive.delegates(name):
        yield from _unregistered(delegate.original, "model", options)


def _adapt_kernels(stored: s.ExportedProgram, source: Release) -> str | None:
    """Rewrite for the installed torch. Returns the warning of what may still differ."""
    report = Report(compat.installed_release("torch"))
    cross_kernels(stored, graphs_in(stored), origin_of(stored, source), report)
    return report.warning


def _keep_input_checks(stored: s.ExportedProgram, source: Release) -> bool:
    """Add guards for what an older torch checked by itself. False if samples must go."""
    if source.family != "torch":
        return True
    report = Report(compat.installed_release("torch"))
    return carry_input_checks(stored, source, report, has_samples=True)


def _has_enum_keys(samples: Any) -> bool:
    pending = [pytree.tree_structure(samples)]
    while pending:
        spec = pending.pop()
        if any(isinstance(x, enum.Enum) for x in pytree.tree_leaves(spec.context)):
            return True
        pending += spec.children()
    return False


def _checked_guard(text: str) -> str:
    """torch executes guard code, so it gets only text printed from a checked tree."""
    try:
        return format_guard(parse_guard(text))
    except FormatError as error:
        raise UnsafeError(str(error)) from None


def _verifier(dialect: str) -> Any:
    if dialect in _EXECUTORCH_DIALECTS:
        return operators.executorch_support().verifier(dialect)
    if verifier := compat.find_verifier(dialect):
        return verifier
    raise Error(
        f"no verifier is registered for the dialect {quoted(dialect)}. Import the "
        "library that defines it before loading"
    )


def _input_texts(graph: s.Graph, call_graph: list[Any], samples: Any) -> Iterator[str]:
    yield from (item.as_string for item in graph.inputs if item.type == "as_string")
    if call_graph and call_graph[0].signature:
        yield from tree_texts(call_graph[0].signature.in_spec)
    yield from tree_texts(pytree.tree_structure(samples))


def _module_metadata(module: s.GraphModule) -> dict[str, Any]:
    tuples = module.treespec_namedtuple_fields.items()
    meta = {"treespec_namedtuple_fields": {k: v.field_names for k, v in tuples}}
    if custom := module.metadata.get("custom"):
        meta["custom"] = parse_json("custom", custom)
    return meta
