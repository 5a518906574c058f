"""Larger programs and their pages, each made once."""

import lzma
import random
from functools import cache

import numpy as np

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.archive import Delegate
from pt2kit.ir.operators import DELEGATE_CALL
from tests.paths import ROOT
from tests.view.support import built

EXECUTORCH = "executorch-1.4"


@cache
def llama_page():
    packed = (ROOT / "benchmarks/programs/llama80.pt2.xz").read_bytes()
    return graph.view(lzma.decompress(packed))


def residual_nodes():
    """As a ResNet: a stem, then blocks whose last node also reads the block's input.

    The stem gives v1 and v2, the first block v3 to v5, and the second v6 to v9.
    """
    stem, first, second = ("stem",), ("net", "net.first"), ("net", "net.second")
    return [
        (stem, [0]),
        (stem, [1]),
        ((*first, "net.first.main"), [2]),
        ((*first, "net.first.main"), [3]),
        (first, [4, 2]),
        ((*second, "net.second.main"), [5]),
        ((*second, "net.second.main"), [6]),
        (second, [5]),
        (second, [7, 8, 5]),
    ]


def tangle(count):
    """A chain in which each node also reads a random one of the last 50."""
    pick = random.Random(0).randint
    return [((), [n, pick(max(0, n - 50), n)]) for n in range(count)]


@cache
def partly_delegated():
    """100 layers. Each has 4 nodes on the CPU and a delegate of 30, or one more on the CPU.

    Every tenth layer has no delegate, and odd and even layers have different backends.
    """
    nodes = [((f"layers.{n // 5}",), [n, n - n % 5]) for n in range(500)]
    program = built(nodes)
    for layer in range(100):
        if layer % 10 != 9:
            _lower(program.graph_module.graph.nodes[5 * layer + 2], layer)
    archive = pt2kit.Archive(EXECUTORCH)
    archive.set_program(program)
    archive.set_tensors({"spare": np.zeros(250, np.float32)})
    return archive.tobytes()


@cache
def partly_delegated_page():
    return graph.view(partly_delegated())


def _lower(call, layer):
    inner = built([((f"layers.{layer}",), [n]) for n in range(30)])
    for node in inner.graph_module.graph.nodes[::3]:
        node.target = "torch.ops.aten.mul.Tensor"
    original = pt2kit.Archive(EXECUTORCH)
    original.set_program(inner)
    text = Delegate.create(("Npu", "Dsp")[layer % 2], b"", original).to_text()
    module = s.NamedArgument(name=f"lowered_{layer}", arg=s.Argument(as_string=text))
    call.target, call.metadata = DELEGATE_CALL, {}
    call.inputs = [module, call.inputs[0]]
