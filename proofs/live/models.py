"""Pretrained models from Hugging Face, exported and taken through both round trips."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import transformers
from torch.export import Dim
from torch.utils import _pytree as pytree

from proofs.live.round_trip import Call, check_round_trips, run


class Case(NamedTuple):
    model: torch.nn.Module
    traced: Call
    shapes: Any
    tried: Call  # other inputs than the traced ones, and of other sizes where they vary


def resnet(name: str) -> Case:
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    traced, tried = torch.randn(2, 1, 3, 224, 224)
    return Case(model, ((traced.clone(),), {}), None, ((tried,), {}))


def bert(name: str) -> Case:
    model = transformers.AutoModel.from_pretrained(name)
    sizes = {0: Dim("batch", min=1, max=64), 1: Dim("length", min=2, max=512)}
    shapes = {"input_ids": sizes, "attention_mask": sizes}
    return Case(model, _tokens(2, 8), shapes, _tokens(3, 13))


def gpt2(name: str) -> Case:
    model = transformers.AutoModelForCausalLM.from_pretrained(name, use_cache=False)
    sizes = {1: Dim("length", min=2, max=1023)}
    shapes = {"input_ids": sizes, "attention_mask": sizes}
    return Case(model, _tokens(1, 8), shapes, _tokens(1, 13))


def _tokens(batch: int, length: int) -> Call:
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, -2:] = 0
    ids = torch.randint(1000, 20000, (batch, length))
    return (), {"input_ids": ids, "attention_mask": mask}


MODELS: dict[str, Callable[[str], Case]] = {
    "microsoft/resnet-50": resnet,
    "google-bert/bert-base-uncased": bert,
    "openai-community/gpt2": gpt2,
}
HEADER = (
    "| Model | Nodes | Weights | Dynamic sizes | Also works |\n|---|--:|--:|--:|---|"
)


def check_model(name: str) -> str:
    """A row of the table. Outputs must equal the eager model's."""
    torch.manual_seed(0)
    model, (args, kwargs), shapes, tried = MODELS[name](name)
    program = torch.export.export(model.eval(), args, kwargs, dynamic_shapes=shapes)
    with torch.no_grad():
        expected = pytree.tree_leaves(run(model, tried))
    outcome = check_round_trips(program, tried, expected, exact=False)
    assert outcome.torch_runs, "torch's own round trip fails, so nothing was compared"
    size = sum(weight.nbytes for weight in model.parameters()) / 1e6
    cells = (
        f"`{name}`",
        f"{len(program.graph.nodes):,}",
        f"{size:,.0f} MB",
        str(len(program.range_constraints)),
        ", ".join(f"`{use}`" for use in outcome.uses),
    )
    return f"| {' | '.join(cells)} |"
