"""What the release saved or pickled still opens whole, with the same digests."""

import json
import pickle

import pytest

import pt2kit
import pt2schema as s
from tests.promises.stored import archive_facts, read_zip, without_additions

ARCHIVES = read_zip("archives.zip")
PICKLES = read_zip("pickles.zip")


def stored_in(files):
    return [x for x in files if not x.endswith(".json")]


def recorded(files, name):
    return files[name.rpartition(".")[0] + ".json"]


@pytest.mark.parametrize("name", stored_in(ARCHIVES))
def test_saved_archives(name):
    facts = json.loads(recorded(ARCHIVES, name))
    archive = pt2kit.open(ARCHIVES[name])
    assert archive.check_crcs() == []
    for program in facts["programs"]:  # which are upgraded to the current schema
        major, minor = s.SCHEMA_VERSION
        program["program"]["schema_version"] = {"major": major, "minor": minor}
    assert without_additions(archive_facts(archive), facts) == facts


@pytest.mark.parametrize("name", stored_in(PICKLES))
def test_pickled_programs(name):
    program = pickle.loads(PICKLES[name])
    expected = s.loads(recorded(PICKLES, name), s.ExportedProgram)
    assert program == expected
    assert s.dumps(program) == s.dumps(expected)
