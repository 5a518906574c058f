"""Sound programs round-trip, and damaged ones never load or pass."""

import collections
import enum
import io
import zipfile
from collections import Counter

import pytest
import torch
from torch import nn
from torch.utils import _pytree as pytree

import pt2kit
import pt2kit.torch
from proofs.live import damage, sound
from proofs.live.round_trip import saved
from pt2kit import graph
from tests.archive.support import MLP, fixture
from tests.archive.test_damage import with_damaged_storage
from tests.bridge.programs import export, module, reloaded
from tests.paths import FIXTURES

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]


@pytest.mark.slow
def test_every_tool_takes_what_torch_round_trips():
    """Each case in one of its four forms; `make sound` tries all four."""
    forms = [(False, True), (True, True), (False, False), (True, False)]
    names = enumerate(sound.cases())
    taken = [
        name
        for i, name in names
        if sound.check_case(name, *forms[i % 4 * ("." in name)])
    ]
    assert len(taken) > 40 and {"sliced", "odd_keys", "enum_argument"} <= set(taken)


@pytest.mark.slow
def test_damage_that_stops_torch_has_a_finding():
    counts = Counter()
    assert list(damage.misses(range(400), counts)) == []
    assert 100 < counts["found"] < 380


@pytest.mark.parametrize("case", ["2.7/views", "2.13/views"])
def test_a_flipped_bit_is_refused(case):
    data = with_damaged_storage(fixture(case), "buf_turned")
    with pytest.raises(pt2kit.FormatError, match="CRC"):
        pt2kit.torch.load(data)
    assert pt2kit.torch.load(data, map_location="meta")


def test_an_unpacked_archive_is_loaded_without_mapping_it(tmp_path, monkeypatch):
    zipfile.ZipFile(MLP).extractall(tmp_path)
    (tmp_path / "mlp/data/weights/weight_0").write_bytes(bytes(2 << 20))
    monkeypatch.setattr("mmap.mmap", None)
    assert pt2kit.torch.load(tmp_path).module()(torch.ones(3, 4)).shape == (3, 2)


def test_the_tables_are_torchs():
    mask = torch.ones(2)
    layers = [module(lambda self, x: x * self.mask, mask=mask) for _ in range(2)]
    program = torch.export.export(nn.Sequential(*layers), (torch.ones(2),))
    theirs = torch.export.load(io.BytesIO(saved(program, torch.export.save)))
    for release in ("2.7", "2.13"):
        ours = pt2kit.torch.load(saved(program, release=release))
        assert ours.state_dict.keys() == theirs.state_dict.keys()
        assert ours.constants.keys() == theirs.constants.keys() == {"0.mask", "1.mask"}


def test_extra_files_keep_torchs_keys():
    program = export(lambda self, x: x + 1, torch.ones(2))
    files = {"./a": "1", "../a": "2", "desktop.ini": "3"}
    for save, load in [
        (torch.export.save, pt2kit.torch.load),
        (pt2kit.torch.save, torch.export.load),
    ]:
        found = dict.fromkeys(files)
        load(io.BytesIO(saved(program, save, extra_files=files)), extra_files=found)
        assert found == files


@pytest.mark.parametrize(
    "forward", [lambda self, x: x.topk(2), lambda self, x: x.max(0)]
)
def test_a_named_result_round_trips(forward):
    x = torch.tensor([1.0, 5.0, 3.0])
    program, expected = export(forward, x), forward(None, x)
    result = reloaded(program).module()(x)
    assert type(result) is type(expected) and torch.equal(
        result.indices, expected.indices
    )
    _, indices = torch.export.load(io.BytesIO(saved(program))).module()(x)
    assert torch.equal(indices, expected.indices)


class Level(enum.IntEnum):
    LOW = 1


def test_what_could_not_be_loaded_is_not_saved():
    class Local(enum.Enum):
        KEY = 1

    x = torch.ones(2)
    with pytest.raises(pt2kit.torch.SerializeError, match="enum member"):
        saved(export(lambda self, x, level: x + 1, x, Level.LOW))
    with pytest.raises(pt2kit.torch.SerializeError, match="Local"):
        saved(export(lambda self, x: {Local.KEY: x + 1}, x))


@pytest.mark.parametrize("strict", [False, True])
def test_two_exports_save_to_the_same_bytes(strict):
    class Sliced(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList([nn.ReLU(), nn.ReLU(), nn.Tanh()])

        def forward(self, x):
            for layer in self.layers[1:]:
                x = layer(x)
            return x

    programs = [
        torch.export.export(Sliced(), (torch.ones(2),), strict=strict) for _ in range(2)
    ]
    programs = [program.run_decompositions() for program in programs]
    assert saved(programs[0]) == saved(programs[1])
    assert b" at 0x" not in saved(programs[0])
    assert torch.export.unflatten(reloaded(programs[0]))(torch.zeros(2)).sum() == 0


@pytest.mark.parametrize("key", [(1, "a"), Level.LOW, sound.Mode.FAST])
def test_a_guard_on_an_odd_key_loads(key):
    inputs = {key: torch.ones(4)}
    shapes = ({key: {0: torch.export.Dim.AUTO}},)
    program = export(lambda self, d: d[key].reshape(2, -1), inputs, shapes=shapes)
    assert not [x for x in graph.validate(saved(program)) if x.severity == "error"]
    runs = reloaded(program).module()
    assert runs(inputs).shape == (2, 2)


def test_the_guard_on_a_bool_key_holds():
    runs = pt2kit.torch.load(FIXTURES / "faults" / "bool_key.pt2").module()
    runs({True: torch.ones(6)})
    with pytest.raises(AssertionError, match="Guard failed"):
        runs({True: torch.ones(5)})


class Layer:
    def __init__(self, past):
        self.past, self.dtype, self.device = past, past.dtype, past.device


class Memory:
    built = 0

    def __init__(self, pasts):
        Memory.built += 1
        self.layers, self.kind = list(map(Layer, pasts)), Layer


pytree.register_pytree_node(
    Memory,
    lambda memory: ([layer.past for layer in memory.layers], None),
    lambda leaves, _: Memory(leaves),
    serialized_type_name="soundness.Memory",
    flatten_with_keys_fn=lambda memory: (
        [(pytree.SequenceKey(i), x.past) for i, x in enumerate(memory.layers)],
        None,
    ),
)


def test_a_registered_class_loads_without_its_code():
    memory = Memory([torch.ones(2), torch.zeros(2)])
    data = saved(export(lambda self, m: m.layers[0].past - m.layers[1].past, memory))
    built = Memory.built
    loaded = pt2kit.torch.load(data)
    assert Memory.built == built
    [sample], _ = loaded.example_inputs
    assert [layer.past.tolist() for layer in sample.layers] == [[1, 1], [0, 0]]
    assert loaded.module()(memory).tolist() == [1, 1]


def test_a_registered_class_is_no_door_for_others():
    memory = Memory([torch.ones(2)])
    memory.more = collections.UserList()
    data = saved(export(lambda self, m: m.layers[0].past + 1, memory))
    with pytest.raises(pt2kit.torch.UnsafeError, match="UserList"):
        pt2kit.torch.load(data)


def test_which_member_a_call_takes_counts():
    sound.cases()
    modes = sound.Mode.FAST, sound.Mode.EXACT

    def archive(first, second):
        scale = torch.ops.sound.scale
        return saved(
            export(
                lambda self, x: scale(x, first) - scale(x + 1, second), torch.ones(2)
            )
        )

    assert graph.digest(archive(*modes)) != graph.digest(archive(*modes[::-1]))
