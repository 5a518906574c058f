"""Each real archive agrees with the facts that its writer recorded."""

import hashlib

import pytest

import pt2kit
from tests.archive.support import all_delegates, facts_of, members_of, tensor_facts
from tests.paths import corpus, corpus_cases

ARCHIVES = corpus_cases(corpus())


def user_inputs(program, with_constants):
    """ExecuTorch's facts list a constant input by name, and torch's by value."""
    for spec in program.graph_module.signature.input_specs:
        if spec.type == "user_input":
            yield spec.value.arg.value.name
        elif spec.type == "constant_input":
            yield spec.value.name if with_constants else str(spec.value.value.value)


def delegate_facts(delegates):
    return sorted((d.backend_id, len(d.processed_bytes)) for d in delegates)


@pytest.mark.parametrize("path", ARCHIVES)
def test_agrees_with_recorded_facts(path):
    facts = facts_of(path)
    with pt2kit.open(path) as archive:
        assert archive.programs == ["model"]
        assert archive.release == path.parent.name.removeprefix("torch-")
        program = archive.program()
        assert len(program.graph_module.graph.nodes) == facts["ops"]
        by_name = archive.release.family == "executorch"
        inputs = list(user_inputs(program, by_name))
        if path.stem == "const_input" and archive.release in ("2.1", "2.2"):
            inputs = inputs[:1]  # their live programs did not list constant inputs
        assert inputs == facts["user_inputs"]

        found = tensor_facts(archive)
        if archive.release == "2.1":  # its literals were no inputs of the live program
            found = {name: found[name] for name in archive.weights()}
        assert found == facts["tensors"]
        for name, expected in facts["tensors"].items():
            elements = archive.tensors()[name].numpy().tobytes()
            assert hashlib.sha256(elements).hexdigest() == expected["sha256"]

        texts = {name: data.decode() for name, data in archive.extra_files.items()}
        assert texts == facts["extra_files"]
        recorded = facts.get("delegates", []) + facts.get("nested_delegates", [])
        assert delegate_facts(all_delegates(archive)) == sorted(
            (delegate["backend_id"], delegate["bytes"]) for delegate in recorded
        )
        assert archive.check_crcs() == []
        assert all(pickle.tensors_only for pickle in archive.pickles())
        assert "unknown" not in {member.role for member in archive.members}


@pytest.mark.parametrize("path", ARCHIVES)
def test_saving_again_keeps_every_member(path):
    archive = pt2kit.open(path)
    if not archive.release.writable:
        with pytest.raises(pt2kit.ConversionError, match="name a release"):
            archive.tobytes()
        assert tensor_facts(pt2kit.open(archive.tobytes("latest"))) == tensor_facts(
            archive
        )
        return
    saved = archive.tobytes()
    before, after = members_of(path), members_of(saved)
    assert after.keys() == before.keys()
    assert {n for n in before if before[n] != after[n]} <= {".data/serialization_id"}
    assert pt2kit.open(saved).tobytes() == saved
