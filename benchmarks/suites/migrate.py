"""What it costs to read an old format, against a plain decode of the same graph.

No old release can export the benchmark program, so it is converted to 2.3 and 2.6, and
respelled here as 2.1 writes: each union with all its variants, and only the metadata
of that release. The plain decode is `pt2schema.loads` of the upgraded program's own JSON.
An upgrade works on Python's JSON values whichever engine decodes, so each engine gets a
process and a row of its own.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pt2kit
import pt2schema
from benchmarks import harness
from benchmarks.harness import Row, milliseconds
from benchmarks.suites.codec import ENGINES
from pt2kit import migrate
from pt2kit.migrate.history import schema_of
from pt2kit.migrate.json_program import Json, JsonProgram
from pt2kit.migrate.writing import write_program

RUNS = 5
METADATA_OF_2_1 = "stack_trace", "nn_module_stack"


def converted(release: str) -> bytes:
    with pt2kit.open(harness.archive_path(harness.LARGEST)) as archive:
        program, source = archive.program(), archive.release
    for node in program.graph_module.graph.nodes:
        kept = node.metadata.keys() & METADATA_OF_2_1
        node.metadata = {key: node.metadata[key] for key in sorted(kept)}
    return write_program(program, migrate.parse_release(release), source).data


def as_torch_2_1(data: bytes) -> bytes:
    """From the format of 2.3, for a program without subgraphs."""
    program = JsonProgram(json.loads(data))
    for meta in program.tensors:
        meta["storage_offset"] = 0
        meta["device"].setdefault("index", None)
    for expression in program.expressions:
        expression["hint"] = expression.get("hint", {}).get("as_int")
    for node in program.nodes:
        frames = [f.split(",") for f in node["metadata"]["nn_module_stack"].split(";")]
        entries = (f"{k.replace('.', '_')}:({path},{cls})" for k, path, cls in frames)
        node["metadata"]["nn_module_stack"] = ";".join(entries)
    _widen_unions(program)
    values = program.graph["tensor_values"]
    program.graph["tensor_values"] = {name: {"meta": v} for name, v in values.items()}
    program.graph["constants"] = program.graph.pop("custom_obj_values")
    call = program.module["module_call_graph"][0]["signature"]
    program.module["signature"] = _name_maps(program.module["signature"])
    program.module["call_spec"] = {key: call[key] for key in ("in_spec", "out_spec")}
    program.module["module_call_graph"] = []
    del program.tree["dialect"], program.tree["schema_version"]
    tail = {"equality_constraints": [], "schema_version": 1, "example_inputs": None}
    return json.dumps(program.tree | tail).encode()


def _widen_unions(program: JsonProgram) -> None:
    schema = schema_of(migrate.parse_release("2.3"))
    in_lists = [item for items in program.variants("as_sym_ints") for item in items]
    unions = {
        "SymIntArgument": program.variants("as_sym_int") + in_lists,
        "OptionalTensorArgument": list(program.optional_tensors()),
        "SymInt": program.symbolic_values,
        "Argument": program.arguments,
    }
    for name, found in unions.items():
        variants = [v for v in schema[name].fields if v != "as_operator"]
        for union in found:
            wide = dict.fromkeys(variants) | union
            union.clear()
            union.update(wide)


def _name_maps(signature: Json) -> Json:
    def targets(kind: str, field: str) -> Json:
        specs = [spec[kind] for spec in signature["input_specs"] if kind in spec]
        return {spec["arg"]["name"]: spec[field] for spec in specs}

    def names(side: str) -> list[str]:
        users = filter(
            None, (s.get(f"user_{side}") for s in signature[f"{side}_specs"])
        )
        return [user["arg"]["as_tensor"]["name"] for user in users]

    return {
        "inputs_to_parameters": targets("parameter", "parameter_name"),
        "inputs_to_buffers": targets("buffer", "buffer_name"),
        "user_inputs": names("input"),
        "user_outputs": names("output"),
        "buffers_to_mutate": {},
        "backward_signature": None,
    }


def measure(path: str) -> Any:
    old = Path(path).read_bytes()
    new = pt2schema.dumps(migrate.read_program(old))
    reading = harness.best_of(lambda: migrate.read_program(old), RUNS)
    cls = pt2schema.ExportedProgram
    plain = harness.best_of(lambda: pt2schema.loads(new, cls), RUNS)
    return pt2schema.ENGINE, reading, plain, len(new)


def run() -> Iterator[Row]:
    programs = {"2.1": as_torch_2_1(converted("2.3")), "2.6": converted("2.6")}
    for release, data in programs.items():
        path = harness.scratch() / f"torch-{release}.json"
        path.write_bytes(data)
        for pure in "1", "":
            env = {"PT2GEN_PURE_PYTHON": pure}
            engine, reading, plain, size = harness.in_own_process(
                measure, path, env=env
            )
            yield Row(
                f"{ENGINES[engine]}: reading the format of {release}, time against a plain decode",
                reading / plain,
                f"{milliseconds(reading)} for {len(data) / 1e6:.1f} MB, "
                f"against {milliseconds(plain)} for {size / 1e6:.1f} MB",
            )
