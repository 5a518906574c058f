"""Load one archive with torch and call it. The only argument is a job's JSON file.

It runs under the user's Python, which may be old and have neither pt2kit nor numpy.
"""

from __future__ import annotations

import importlib
import json
import sys
from pathlib import Path
from typing import Any


def leaves_by_path(tree: Any, path: str) -> dict[str, Any]:
    """Paths let two programs agree although their keywords stand in another order."""
    if isinstance(tree, dict):
        parts = [(f"{path}[{key!r}]", value) for key, value in tree.items()]
    elif isinstance(tree, (list, tuple)):
        parts = [(f"{path}[{index}]", value) for index, value in enumerate(tree)]
    else:
        leaves = pytree.tree_flatten(tree)[0]
        if len(leaves) == 1 and leaves[0] is tree:
            return {path: tree}
        parts = [(f"{path}[{index}]", value) for index, value in enumerate(leaves)]
    return {k: v for name, part in parts for k, v in leaves_by_path(part, name).items()}


def inputs_by_path(args: Any, kwargs: Any) -> dict[str, Any]:
    return {**leaves_by_path(args, "args"), **leaves_by_path(kwargs or {}, "kwargs")}


def read_inputs(call: dict[str, str], program: Any) -> list[Any] | dict[str, Any]:
    if call["form"] == "samples":
        return inputs_by_path(*program.example_inputs)
    loaded = torch.load(call["file"], weights_only=True)
    if call["form"] == "flat":
        return loaded  # type: ignore[no-any-return]
    if not isinstance(loaded, (tuple, list)):
        loaded = ((), loaded) if isinstance(loaded, dict) else ((loaded,), {})
    is_pair = len(loaded) == 2 and isinstance(loaded[0], (tuple, list))
    is_pair = is_pair and isinstance(loaded[1], dict)
    return inputs_by_path(*loaded) if is_pair else inputs_by_path(loaded, {})


def in_order(inputs: list[Any] | dict[str, Any], spec: Any) -> dict[str, Any]:
    """The program's own paths, each with its input."""
    places = inputs_by_path(*pytree.tree_unflatten(list(range(spec.num_leaves)), spec))
    paths = sorted(places, key=places.__getitem__)
    if isinstance(inputs, dict) and set(inputs) == set(paths):
        return {path: inputs[path] for path in paths}
    values = list(inputs.values()) if isinstance(inputs, dict) else inputs
    if len(values) != len(paths):
        raise ValueError(f"it takes {len(paths)} inputs, not {len(values)}")
    return {path: values[index] for index, path in enumerate(paths)}


def plain(value: Any) -> Any:
    if not torch.is_tensor(value):
        is_number = isinstance(value, (bool, int, float, complex))
        dtype = torch.float64 if isinstance(value, float) else None
        return torch.tensor(value, dtype=dtype) if is_number else repr(value)
    value = value.detach()
    value = value.dequantize() if value.is_quantized else value
    value = value if value.layout == torch.strided else value.to_dense()
    value = value.cpu().resolve_conj().resolve_neg()
    return value.clone(memory_format=torch.contiguous_format)


def same_bytes(first: Any, second: Any) -> bool:
    flat = (each.reshape(-1).view(torch.uint8) for each in (first, second))
    return bool(first.shape == second.shape and torch.equal(*flat))


def run_joint(program: Any, state: dict[str, Any], inputs: list[Any]) -> Any:
    """`module()` cannot return gradients, so the graph itself is called."""
    given = iter(inputs)
    specs = program.graph_signature.input_specs
    arguments = [state[x.target] if x.target else next(given) for x in specs]
    return program.graph_module(*arguments)


def run(program: Any, module: Any, inputs: dict[str, Any]) -> dict[str, Any]:
    """The outputs, and each input or weight that the call changed."""
    state = {**program.state_dict, **getattr(program, "constants", {})}
    watched = {**inputs, **state}
    watched = {name: x for name, x in watched.items() if torch.is_tensor(x)}
    # Parameters are too large to copy, and only a counted write changes one.
    versions = {k: x._version for k, x in watched.items() if _is_parameter(x)}
    before = {k: plain(x) for k, x in watched.items() if k not in versions}
    torch.manual_seed(0)
    with torch.no_grad():
        if module is None:
            result = run_joint(program, state, list(inputs.values()))
        else:
            spec = program.call_spec.in_spec
            args, kwargs = pytree.tree_unflatten(list(inputs.values()), spec)
            result = module(*args, **kwargs)
    changed = [k for k, seen in versions.items() if watched[k]._version != seen]
    changed += [k for k, x in before.items() if not same_bytes(x, plain(watched[k]))]
    return {
        "outputs": {k: plain(x) for k, x in leaves_by_path(result, "output").items()},
        "changed": {name: plain(watched[name]) for name in changed},
    }


def _is_parameter(tensor: Any) -> bool:
    return isinstance(tensor, torch.nn.Parameter)


def work(job: dict[str, Any], answer: dict[str, Any]) -> None:
    """`answer["doing"]` always says what an exception would have stopped."""
    global torch, pytree
    answer["doing"] = "import torch"
    torch = importlib.import_module("torch")
    pytree = importlib.import_module("torch.utils._pytree")
    answer["torch"] = str(torch.__version__)
    sys.path.append("")  # for the user's own modules
    for name in job["imports"]:
        answer["doing"] = f"import {name}"
        importlib.import_module(name)
    answer["doing"] = "load the archive"
    program = importlib.import_module(job["loader"]).load(job["archive"])
    is_joint = program.graph_signature.backward_signature is not None
    module = None if is_joint else program.module()
    for call in job["calls"]:
        answer["doing"] = f"take {call['label']}"
        inputs = in_order(read_inputs(call, program), program.call_spec.in_spec)
        if "share" in call:  # before the call can change them
            torch.save(inputs, call["share"])
        try:
            result = run(program, module, inputs)
        except Exception as error:
            result = {"error": f"{type(error).__name__}: {error}"}
        torch.save(result, call["result"])


def main() -> None:
    del sys.path[0]  # this folder's modules must hide no others
    job = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    answer: dict[str, Any] = {}
    try:
        work(job, answer)
    except Exception as error:
        answer["error"] = f"{type(error).__name__}: {error}"
    Path(job["answer"]).write_text(json.dumps(answer), encoding="utf-8")


torch: Any
pytree: Any

if __name__ == "__main__":
    main()
