import shutil

import pytest

import pt2kit
from pt2kit import graph
from tests.command import run
from tests.editing.support import HEAD, elements
from tests.graph.tampering import Tampered
from tests.paths import FIXTURES

MLP, TIED, EXTRA = (HEAD / f"{name}.pt2" for name in ("mlp", "tied", "extra_files"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.pt2"


def test_extra_files_are_added_replaced_and_removed(tmp_path, out):
    card = tmp_path / "lr=3.md"
    card.write_bytes(b"# Card\r\n")
    adding = ("--add-extra", card, "--add-extra", f"labels.txt={card}")
    run("edit", EXTRA, out, *adding, "--remove-extra", "note")
    expected = dict.fromkeys(["labels.txt", "lr=3.md"], b"# Card\r\n")
    assert dict(pt2kit.open(out).extra_files) == expected


def test_the_functions_leave_their_input_alone():
    source = pt2kit.open(EXTRA)
    before = source.tobytes()
    graph.edit_extra_files(source, {"a": b"1"}, remove=["note"])
    graph.extract_program(graph.rename_program(source, None, "x"), "x", "y")
    graph.merge_programs(source, graph.rename_program(source, None, "twin"))
    graph.move_devices(source, "cuda")
    graph.strip_weights(graph.strip_sample_inputs(source))
    assert source.tobytes() == before


def test_programs_of_two_releases_are_merged_and_extracted(tmp_path, out):
    old = FIXTURES / "torch-2.4" / "tied.pt2"
    run("edit", MLP, out, "--rename", "encoder", "--merge", f"decoder={old}")
    both = pt2kit.open(out)
    assert (both.programs, both.release) == (["decoder", "encoder"], "2.13")
    assert graph.validate(both) == []
    for name, origin in (("encoder", MLP), ("decoder", old)):
        run("edit", out, tmp_path / "one.pt2", "--extract", name)
        one = pt2kit.open(tmp_path / "one.pt2")
        assert one.programs == ["model"]
        assert elements(one) == elements(pt2kit.open(origin))
        assert {member.role for member in one.members} <= {
            *("program", "weights", "constants", "sample_inputs", "container")
        }


def test_one_program_can_be_stripped_alone(out):
    run("edit", MLP, out, "--merge", f"b={TIED}", "--strip-debug", "--program", "b")
    both = pt2kit.open(out)
    assert b"stack_trace" in both.program_bytes("model")
    assert b"stack_trace" not in both.program_bytes("b")


def with_compiled(*names):
    case = Tampered("mlp")
    top = case.name.partition("/")[0]
    case.members |= {f"{top}/data/aotinductor/{name}/m.so": b"ELF" for name in names}
    return pt2kit.open(case.archive())


def test_compiled_members_follow_their_program():
    other = graph.rename_program(pt2kit.open(TIED), None, "other")
    both = graph.merge_programs(with_compiled("model", "other"), other)
    members = graph.extract_program(both, "model").members
    unknown = [member.name for member in members if member.role == "unknown"]
    assert unknown == ["data/aotinductor/model/m.so"]
    with pytest.raises(pt2kit.Error, match="would lose members"):
        graph.merge_programs(other, with_compiled("model"))
    with pytest.warns(UserWarning, match="may hold weights"):
        graph.strip_weights(both)


def test_extra_files_that_differ_are_not_merged():
    first = pt2kit.open(EXTRA)
    second = graph.rename_program(first, None, "b")
    assert graph.merge_programs(first, second).programs == ["b", "model"]
    with pytest.raises(pt2kit.Error, match="extra file 'note' differs"):
        graph.merge_programs(first, graph.edit_extra_files(second, {"note": b"x"}))


def test_an_edit_in_place_and_into_another_release(out):
    shutil.copy(MLP, out)
    run("edit", out, out, "--strip-debug", "--to", "2.6")
    assert pt2kit.open(out).release == "2.6"
    assert elements(pt2kit.open(out)) == elements(pt2kit.open(MLP))


@pytest.mark.parametrize(
    ("source", "options", "exits", "message"),
    [
        (MLP, [], 2, "name an edit"),
        (MLP, ["--strip-debug", "--to", "9"], 2, "--to"),
        (MLP, ["--strip-weights", "--allow-leaks"], 2, "need --strip-debug"),
        (MLP, ["--merge", TIED], 1, "'model' is taken"),
        (MLP, ["--extract", "other"], 1, "no program 'other'"),
        (MLP, ["--strip-debug", "--program", "b"], 1, "no program 'b'"),
        (MLP, ["--rename", "../up"], 1, "cannot name a program"),
        (MLP, ["--add-extra", "a=absent"], 1, "absent: No such file"),
        (MLP, ["--add-extra", f"../a={MLP}"], 1, "cannot name an extra file"),
        (MLP, ["--remove-member", "models"], 1, "no member 'models'"),
        (EXTRA, ["--remove-extra", "x"], 1, "it has 'labels.txt', 'note'"),
        (FIXTURES / "torch-2.6/mlp.pt2", ["--rename", "a"], 1, "--to 2.8 or later"),
        (FIXTURES / "torch-2.6/mlp.pt2", ["--merge", f"a={MLP}"], 1, "2.8 or later"),
        (FIXTURES / "torch-2.1/mlp.pt2", ["--strip-debug"], 1, "--to latest"),
        (HEAD / "mlp.npz", ["--strip-debug"], 1, "mlp.npz"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(
    out, source, options, exits, message
):
    assert message in run("edit", source, out, *options, exits=exits).stderr
    assert list(out.parent.iterdir()) == []
