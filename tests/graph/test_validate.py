import base64
import copy
import json
import random

import pytest

import pt2kit
from pt2kit import graph
from tests.command import run, run_process
from tests.graph.tampering import (
    HEAD,
    SPECS,
    G,
    Tampered,
    found,
    named,
    payload_calling,
    zipped,
)
from tests.paths import FIXTURES, case_id, corpus, corpus_cases, shared_files


def check_sound(path):
    expected = {"unloadable-module-name"} if path.stem == "odd_names" else set()
    if path.parent.name == "torch-2.1":  # its own spelling has no trouble with them
        expected = set()
    assert {finding.code for finding in graph.validate(path)} == expected


@pytest.mark.parametrize("path", corpus_cases(corpus()))
def test_the_corpus_is_sound(path):
    check_sound(path)


@pytest.mark.shared
@pytest.mark.parametrize("path", shared_files("corpus/public/*.pt2"), ids=case_id)
def test_other_peoples_archives_are_sound(path):
    check_sound(path)


@pytest.mark.shared
@pytest.mark.parametrize(
    "path", shared_files("corpus/public/*.model.json"), ids=case_id
)
def test_other_peoples_bare_programs_are_sound(path):
    assert found(path) == []


def test_faults_of_graph_weights_and_checksums_come_in_one_run():
    t = Tampered("mlp")
    t.nodes.pop()
    t.put("weight_1", b"")
    weight = t.members[named(t.members, "weight_0")]
    data = t.archive().replace(weight, weight[::-1])
    assert found(data) == [
        ("bad-crc", "data/weights/weight_0"),
        ("undefined-value", f"{G}.outputs[0]"),
        ("empty-weight", f"{SPECS}.input_specs[1]"),
    ]


def test_a_program_that_is_cut_off_or_corrupted():
    t = Tampered("mlp")
    cut = zipped({**t.members, t.name: t.json()[:-9]})
    assert [code for code, _ in found(cut)] == ["schema"]
    corrupted = t.archive().replace(b"aten.gelu", b"aten.relu")
    assert found(corrupted) == [("bad-crc", "models/model.json"), ("unreadable", "")]


def test_the_program_inside_a_delegate_is_checked():
    t = Tampered("delegate_nested", "executorch-1.4")
    place = t.change_delegate(
        lambda m: m["original_module"]["graph_module"]["graph"]["nodes"].pop()
    )
    assert found(t.archive()) == [
        ("undefined-value", f"{place}.original_module.graph_module.graph.outputs[1]")
    ]


def test_a_damaged_delegate_is_a_finding():
    t = Tampered("delegate_nested", "executorch-1.4")
    place = t.change_delegate(lambda m: m.update(processed_bytes="?"))
    assert found(t.archive()) == [("bad-delegate", place)]


def test_no_pickle_looks_inside_delegates():
    t = Tampered("delegate_nested", "executorch-1.4")
    payload = base64.b64encode(payload_calling("shop", "Batch", as_table=True)).decode()
    t.change_delegate(lambda m: m.update(original_constants=payload))
    assert found(t.archive(), no_pickle=True) == [("pickle", f"{G}.nodes[0]")]


def test_no_pickle_fails_objects_and_guard_code(tmp_path):
    t = Tampered("mlp")
    t.put("sample_inputs/model.pt", payload_calling("shop", "Batch"))
    pickled, guarded = t.saved(tmp_path), HEAD / "derived_dim.pt2"
    run("validate", pickled, guarded)
    run("validate", "--no-pickle", HEAD / "mlp.pt2", FIXTURES / "torch-2.4" / "mlp.pt2")
    assert "[pickle]" in run("validate", "--no-pickle", pickled, exits=1).stdout
    assert "[guard-code]" in run("validate", "--no-pickle", guarded, exits=1).stdout


def test_no_pickle_looks_inside_the_oldest_json():
    t = Tampered("constants", "torch-2.1")
    payload = base64.b64encode(payload_calling("shop", "Batch")).decode()
    t.graph["constants"]["_tensor_constant0"] = payload
    assert [code for code, _ in found(t.json(), no_pickle=True)] == ["pickle"]


def test_a_program_in_memory():
    with pt2kit.open(HEAD / "mlp.pt2") as archive:
        assert found(archive) == []
        program = archive.program()
    assert found(program) == []
    program.graph_module.graph.nodes[0].target = None
    assert found(program) == [("schema", f"{G}.nodes[0].target")]


@pytest.mark.parametrize("release", ["torch-2.1", "torch-2.13"])
def test_bare_json_as_an_editor_saves_it(tmp_path, release):
    t = Tampered("mlp", release)
    path = tmp_path / "model.json"
    for exits in (0, 1):
        text = json.dumps(t.program, indent=2, sort_keys=True)
        path.write_text(text, encoding="utf-8-sig", newline="\r\n")
        run("validate", path, exits=exits)
        t.nodes.pop()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("release", ["torch-2.1", "torch-2.4", "torch-2.13"])
def test_json_in_each_encoding_that_loads_takes(tmp_path, release, encoding):
    t = Tampered("mlp", release)

    def saved():
        members = {
            name: data.decode().encode(encoding) if data[:1] == b"{" else data
            for name, data in (t.members | {t.name: t.json()}).items()
        }
        (tmp_path / "model.json").write_bytes(members[t.name])
        (tmp_path / "model.pt2").write_bytes(zipped(members))
        return tmp_path / "model.json", tmp_path / "model.pt2"

    bare, archive = saved()
    for path, clean in (bare, t.json()), (archive, t.archive()):
        assert found(path) == found(clean)
        run("validate", path)
        run("inspect", path)
    run("diff", t.saved(tmp_path), archive)
    t.nodes[1]["target"] = 3
    for path in saved():
        assert found(path) == found(t.json()) != []


def test_a_pipe_of_json_or_of_an_archive():
    t = Tampered("mlp")
    for data in (t.json(), t.archive()):
        text = data.decode("latin-1")
        done = run_process("validate", "/dev/stdin", input=text, encoding="latin-1")
        assert done.stdout == "/dev/stdin: ok\n"


def test_many_files_are_all_checked(tmp_path):
    (tmp_path / "empty.pt2").touch()
    files = [tmp_path / "empty.pt2", tmp_path / "absent.pt2", HEAD / "odd_names.pt2"]
    lines = run("validate", *files, exits=1).stdout.splitlines()
    assert "[unreadable]" in lines[0] and "an empty file" in lines[0]
    assert lines[-2:] == [f"{files[2]}: ok, 1 warning", "1 passed, 2 failed"]
    report = json.loads(run("validate", "--json", *files, exits=1).stdout)
    assert [file["ok"] for file in report["files"]] == [False, False, True]
    [finding] = report["files"][2]["findings"]
    assert (finding["severity"], finding["program"]) == ("warning", "model")
    assert "layers.a,b;c" in finding["message"]
    run("validate", "--strict", files[2], exits=1)


def places(tree):
    for key in range(len(tree)) if isinstance(tree, list) else tree:
        yield tree, key
        if isinstance(tree[key], list | dict):
            yield from places(tree[key])


@pytest.mark.parametrize(
    ("case", "release"),
    [
        ("cond", "torch-2.1"),
        ("derived_dim", "torch-2.13"),
        ("delegate_nested", "executorch-1.4"),
    ],
)
def test_damage_anywhere_ends_in_a_report(case, release):
    rng = random.Random(0)
    outcomes = set()
    for _ in range(60):
        t = Tampered(case, release)
        everywhere = list(places(t.program))
        (parent, key), (donor, part) = rng.choices(everywhere, k=2)
        parent[key] = copy.deepcopy(rng.choice([donor[part], None, -1, "", [], {}]))
        findings = graph.validate(t.archive())
        outcomes.update(finding.code for finding in findings)
        try:
            graph.inspect(t.archive())
            list(graph.listing(pt2kit.open(t.archive()).program()))
        except pt2kit.Error:
            assert findings
    assert outcomes > {"schema"}
