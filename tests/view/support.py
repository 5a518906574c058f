"""Programs to draw, and the data of a drawn page."""

import json
import re
from unittest import mock

import pt2schema as s
from pt2kit.tools.view import sheets
from tests.graph.tampering import Tampered

NASTY = '</script><img src=x onerror="alert(1)"><!-- &amp; \\N $data \u202e\0'


def page_data(page):
    [text] = re.findall(r'<script id="data"[^>]*>(.*?)</script>', page, re.DOTALL)
    data = json.loads(text)
    for box in data["boxes"]:
        box["title"], box["name"], box["backend"] = (
            data["texts"][n] for n in box["text"]
        )
        box["lines"] = [data["texts"][n] for n in box["label"][2:]]
        box["inside"] = [data["boxes"][n] for n in box.get("children", ())]
    return data


def outline(box):
    """The titles inside a group, without its ports."""
    return [child["title"] for child in box["inside"] if child["kind"] != "port"]


def child(box, title):
    return next(each for each in box["inside"] if each["title"] == title)


def no_budget():
    """Within this, every group gets the plain layout."""
    return mock.patch.multiple(sheets, _WORK_PER_PAGE=0, _WORK_PER_BOX=0)


def built(nodes):
    """A program of input v0. Node i is `(module paths, values read)` and gives v{i+1}."""
    program = s.loads(Tampered("multi_out").json(), s.ExportedProgram)
    module = program.graph_module
    meta = next(iter(module.graph.tensor_values.values()))
    module.graph.tensor_values = {f"v{n}": meta for n in range(len(nodes) + 1)}
    module.graph.nodes = [
        s.Node(
            target="torch.ops.aten.add.Tensor",
            inputs=[s.NamedArgument(name=f"a{n}", arg=_tensor(n)) for n in reads],
            outputs=[_tensor(index + 1)],
            metadata={"nn_module_stack": ";".join(f"{p},{p},m.Layer" for p in paths)},
        )
        for index, (paths, reads) in enumerate(nodes)
    ]
    module.graph.inputs, module.graph.outputs = [_tensor(0)], [_tensor(len(nodes))]
    module.signature = s.GraphSignature(
        input_specs=[s.InputSpec(user_input=s.UserInputSpec(arg=_tensor(0)))],
        output_specs=[
            s.OutputSpec(user_output=s.UserOutputSpec(arg=_tensor(len(nodes))))
        ],
    )
    return program


def _tensor(number):
    return s.Argument(as_tensor=s.TensorArgument(name=f"v{number}"))


def nasty_program():
    """With markup in every name and text that a drawing shows."""
    case = Tampered("attention")
    for node in case.nodes[:2]:
        node["target"] = f"torch.ops.{NASTY}.{NASTY}.default"
        node["name"] = NASTY
        node["inputs"].append({"name": NASTY, "arg": {"as_string": NASTY}})
        node["metadata"] = {
            "stack_trace": f'File "{NASTY}", line 1, in {NASTY}\n  {NASTY}',
            "nn_module_stack": "k,<b>bold</b>,m.<i>",
            NASTY: NASTY,
        }
    spec = case.module["signature"]["input_specs"][0]
    spec["parameter"]["parameter_name"] = NASTY
    return s.loads(case.json(), s.ExportedProgram)
