import re

import pytest

import pt2kit
from pt2kit import graph
from tests.command import run
from tests.editing.support import (
    EVERY_FIXTURE,
    HEAD,
    elements,
    holds,
    layers_of,
    saved,
)
from tests.graph.tampering import Tampered
from tests.paths import case_id

CPU = re.compile(rb'"cpu\\*"|\x03\x00\x00\x00cpu')  # in JSON, and in a pickle
CASES = ("cond", "constants", "tied", "views", "delegate_nested", "delegate_xnnpack")


def names_the_cpu(data):
    return any(CPU.search(layer) for layer in layers_of(data))


@pytest.mark.parametrize(
    "path", [p for p in EVERY_FIXTURE if p.stem in CASES], ids=case_id
)
def test_every_mention_moves_there_and_back(path):
    source = saved(pt2kit.open(path))
    on_gpu = saved(graph.move_devices(source, "cuda:0"))
    assert names_the_cpu(source.tobytes())
    assert not names_the_cpu(on_gpu.tobytes())
    back = saved(graph.move_devices(on_gpu, {"cuda:0": "cpu"}))
    assert not holds(back.tobytes(), b"cuda")
    assert back.release == source.release
    assert elements(back) == elements(source)
    assert [*graph.listing(back.program())] == [*graph.listing(source.program())]
    ties = [[w.tied_to for w in graph.list_weights(a)] for a in (back, source)]
    assert ties[0] == ties[1]


def with_call(target, *arguments):
    case = Tampered("mlp")
    inputs = [{"name": name, "arg": value, "kind": 1} for name, value in arguments]
    call = {"target": target, "inputs": inputs, "outputs": [], "metadata": {}}
    case.nodes.append(call)
    return pt2kit.open(case.archive())


def last_arguments(archive):
    node = archive.program().graph_module.graph.nodes[-1]
    return [graph.python_value(item.arg) for item in node.inputs]


def device(kind, index=None):
    return {"as_device": {"type": kind, "index": index}}


@pytest.mark.parametrize(
    ("moves", "expected"),
    [
        ({"cuda:0": "cpu"}, ["cpu", "cpu", "cuda:1", "cpu", "cuda"]),
        ({"cuda": "mps"}, ["mps", "mps", "mps", "mps", "cuda"]),
        ({"cuda": "cpu", "cuda:1": "xpu:1"}, ["cpu", "cpu", "xpu:1", "cpu", "cuda"]),
        (
            {"cuda:0": "cuda:1", "cuda:1": "cuda:0"},
            ["cuda:1", "cuda:1", "cuda:0", "cuda:1", "cuda"],
        ),
    ],
)
def test_which_rule_moves_an_argument(moves, expected):
    source = with_call(
        "torch.ops.aten.to.device",
        ("a", device("cuda")),
        ("b", device("cuda", 0)),
        ("c", device("cuda", 1)),
        ("device", {"as_string": "cuda:0"}),
        ("message", {"as_string": "cuda"}),
    )
    assert last_arguments(graph.move_devices(source, moves)) == expected


def test_an_autocast_region_follows_its_tensors():
    source = with_call(
        "torch.ops.higher_order.wrap_with_autocast", ("", {"as_string": "cuda"})
    )
    assert last_arguments(graph.move_devices(source, {"cuda:0": "xpu:1"})) == ["xpu"]


def test_a_kernel_of_the_old_device_is_named():
    target = "torch.ops.aten._scaled_dot_product_flash_attention.default"
    on_gpu = graph.move_devices(with_call(target), "cuda:0")
    with pytest.warns(UserWarning, match="only on cuda.*flash_attention"):
        graph.move_devices(on_gpu, "cpu")


def test_weights_without_data_stay_on_meta_so_that_they_never_load_as_zeros():
    with pytest.warns(UserWarning, match="lose their data"):
        on_meta = saved(graph.move_devices(pt2kit.open(HEAD / "mlp.pt2"), "meta"))
    with pytest.warns(UserWarning, match="stay on meta"):
        back = saved(graph.move_devices(on_meta, "cpu"))
    assert {(t.device, t.has_data) for t in back.tensors().values()} == {
        ("meta", False)
    }
    values = back.program().graph_module.graph.tensor_values.values()
    assert {metadata.device.type for metadata in values} == {"cpu"}


def test_a_move_that_finds_nothing_says_so_and_changes_nothing(tmp_path):
    out = tmp_path / "out.pt2"
    result = run("edit", HEAD / "mlp.pt2", out, "--device", "cuda:0=cpu")
    assert "nothing is on 'cuda:0'; the devices are 'cpu'" in result.stderr
    assert out.read_bytes() == pt2kit.open(HEAD / "mlp.pt2").tobytes()


def test_an_unknown_device_type_is_a_warning(tmp_path):
    result = run("edit", HEAD / "mlp.pt2", tmp_path / "out.pt2", "--device", "gpu")
    assert "no device type 'gpu'" in result.stderr


@pytest.mark.parametrize("specs", [["cuda:x"], ["=cpu"], ["cpu", "cuda:0=cpu"], [""]])
def test_a_malformed_device_is_a_wrong_call(tmp_path, specs):
    options = [word for spec in specs for word in ("--device", spec)]
    run("edit", HEAD / "mlp.pt2", tmp_path / "out.pt2", *options, exits=2)
    assert list(tmp_path.iterdir()) == []
