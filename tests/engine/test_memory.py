"""Leaks, on every path, and what the collector knows of decoded objects."""

import contextlib
import gc
import json
import random
import sys
import weakref

import pytest

import pt2schema as s
from pt2schema._tables import CYCLIC, TABLES, TABLES_VERSION
from tests.codec.programs import program_bytes
from tests.engine import texts
from tests.engine.support import run_python

NODE = b"""{"target": "t", "inputs": [
  {"name": "gr\xc3\xb6\xc3\x9fe", "arg": {"as_float_lists": [[1.5, "NaN", 7], []]}, "kind": 1},
  {"arg": {"as_string_to_argument": {"k": {"as_ints": [1000, -1000]}}}, "name": "a\\nb"},
  {"name": "\\u00e9", "arg": {"as_device": {"type": "cpu"}}, "new": {"x": [true, 300]}}],
  "outputs": [{"as_layout": 7}], "metadata": {"key": "old", "key": "new"}}"""


def growth(work):
    """Of allocated blocks, and of references to objects that are never freed."""
    lasting = [
        *TABLES,
        *s.Layout,
        *s.ArgumentKind,
        "as_ints",
        "as_device",
        NotImplemented,
    ]

    def totals():
        sys._clear_type_cache()  # it keeps up to 4,096 attribute names alive
        gc.collect()
        return sys.getallocatedblocks(), sum(map(sys.getrefcount, lasting))

    def in_ten_runs():
        before = totals()
        for _ in range(10):
            work()
        return max(abs(b - a) for a, b in zip(before, totals(), strict=True))

    # One object lost on one path shows as ten each time; Python's caches fill only once.
    return min(in_ten_runs(), in_ten_runs())


def test_the_measure_sees_a_single_leak():
    lost = []
    assert growth(lambda: lost.append(object())) >= 10


def test_decoding_leaks_nothing_wherever_it_stops(engine):
    rng, tokens = random.Random(0), texts.tokens(NODE)
    inputs = [NODE[:size] for size in range(len(NODE) + 1)]
    inputs += [texts.damaged(rng, tokens) for _ in range(1500)]
    inputs += [NODE.decode(), bytearray(NODE), memoryview(NODE)[::2], "\ud800", 3]
    taken = [engine.loads(x, s.Node, True) is not NotImplemented for x in inputs]
    assert 50 < sum(taken) < len(inputs) / 2

    def work():
        for data in inputs:
            engine.loads(data, s.Node, True)
            engine.loads(data, s.Node)
            engine.loads(data, None)

    assert growth(work) < 10


def test_encoding_leaks_nothing_wherever_it_stops(engine):
    strays = [None, 1, 2**64, 10**400, 1.5, "é", "\ud800", "x" * 99_999, [], {1: 2}]

    def work():
        for stray in strays:
            for name in s.Argument.__variants__:
                for value in (stray, [stray], {"k": stray}):
                    engine.dumps(s.Argument(**{name: value}), s.Argument)
                    engine.from_dict(s.Argument, {name: value})

    assert growth(work) < 10


def test_bytes_and_plans_leak_nothing(extension):
    def work():
        extension.compile(TABLES_VERSION, TABLES, CYCLIC, s.MAX_DEPTH)
        with contextlib.suppress(TypeError):
            extension.compile(TABLES_VERSION, {**TABLES, int: ()}, CYCLIC, s.MAX_DEPTH)
        tables = {s.Device: ("struct", (("a", "type", "bytes", None),))}
        plan = extension.compile(TABLES_VERSION, tables, (), s.MAX_DEPTH)
        for text in ("long enough", "größe", "\ud800"):
            extension.decode(plan, json.dumps({"a": text}), s.Device)
            device = s.Device(type=text.encode(errors="surrogatepass"))
            extension.encode(plan, device, s.Device)

    assert growth(work) < 10


def test_running_out_of_memory_at_any_step_is_an_error_and_leaks_nothing(extension):
    pytest.importorskip("_testcapi")
    code = """
import _testcapi, pt2schema as s
from pt2schema._api import _engine as engine
from tests.engine.test_memory import NODE, growth
node = engine.loads(NODE, s.Node, True)
calls = [
    (engine.extension.decode, (engine.plan, NODE, s.Node, True)),
    (engine.extension.encode, (engine.plan, node, s.Node)),
]
outcomes = set()
def work():
    for function, arguments in calls:
        for step in range(120):
            _testcapi.set_nomemory(step, step + 1)
            try:
                result = function(*arguments)
            except MemoryError:
                result = None
            finally:
                _testcapi.remove_mem_hooks()
            assert result in (None, node, s.dumps(node))
            outcomes.add(type(result).__name__)
print(growth(work) < 10, *sorted(outcomes))
"""
    assert run_python(code).stdout.split() == ["True", "Node", "NoneType", "bytes"]


class Witness:
    pass


def test_a_cycle_through_the_graph_is_collected(engine):
    program = engine.loads(program_bytes("mlp"), s.ExportedProgram)
    graph, witness = program.graph_module.graph, Witness()
    node, is_alive = graph.nodes[0], weakref.ref(witness)
    node.inputs[0].arg.as_graph = s.GraphArgument(name="itself", graph=graph)
    node.metadata.update(owner=program, witness=witness)
    del program, graph, node, witness
    assert is_alive()
    gc.collect()
    assert not is_alive()


def test_only_what_cannot_join_a_cycle_is_hidden_from_the_collector(engine):
    graph = engine.loads(program_bytes("mlp"), s.ExportedProgram).graph_module.graph
    meta = next(iter(graph.tensor_values.values()))
    assert not any(map(gc.is_tracked, [meta, meta.sizes, meta.sizes[0], meta.device]))
    assert all(
        map(gc.is_tracked, [graph, graph.nodes, graph.inputs[0], graph.nodes[0]])
    )
