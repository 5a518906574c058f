"""Random schemas go through random edits and releases, and their data goes along."""

import copy
import json
import random
import re
from collections import Counter
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

from pt2gen.cli import main
from pt2gen.emit.python.names import Names
from pt2gen.frontend import read_schema
from pt2gen.model import Named
from pt2gen.ordering import holders_of
from tests.generator.projects import Project
from tests.generator.random_edits import converted, edited
from tests.generator.random_schemas import random_schema, random_value

STEPS = {}  # what the projects' modules take their functions from


@dataclass
class Stored:
    version: tuple
    data: bytes
    first_type: str
    type_now: str
    expected: object


class Run:
    def __init__(self, project, rng):
        self.project, self.rng, self.stored = project, rng, []
        self.models, self.counts = {}, Counter()

    def cls(self, version, name):
        python = Names(self.models[version]).types[name]
        return getattr(self.project.packages[version], python)

    def in_full(self, name, tree):
        version = self.project.version
        package, cls = self.project.packages[version], self.cls(version, name)
        return package.to_dict(package.from_dict(cls, tree), cls)

    def freeze(self, types):
        package = self.project.freeze()
        version = self.project.version
        self.models[version] = read_schema(self.project.schema).schema
        for each in self.stored:
            each.expected = self.in_full(each.type_now, each.expected)
        for name in [x for x in types if types[x]["kind"] != "alias"] * 4:
            tree = self.in_full(name, random_value(self.rng, types, name, 3))
            value = package.from_dict(self.cls(version, name), tree)
            data = package.dumps(value, omit_defaults=self.rng.random() < 0.6)
            if same(package.to_dict(value), tree):  # no earlier variant takes it now
                self.stored.append(Stored(version, data, name, name, tree))

    def evolve(self, types):
        model = self.models[self.project.version]
        while True:
            new, edits = edited(self.rng, types, model)
            try:
                self.project.edit(new)
                break
            except AssertionError as error:  # the edits clash, which is said in words
                assert "schema.yaml:" in str(error)
        check = CliRunner().invoke(main, ["check"], catch_exceptions=False)
        demanded = re.findall(r"(upgrade_(\w+)_to_\d+_\d+) is missing", check.output)
        assert check.exit_code == bool(demanded), check.output
        by_hand = {name: x.convert for name, x in edits.items() if x.by_hand}
        lines = [f"from {__name__} import STEPS\n"]
        for function, name in demanded:
            key = self.project.module, function
            STEPS[key] = by_hand.get(name, lambda value: value)
            lines.append(f"{function} = STEPS[{key!r}]\n")
        if demanded:
            self.project.edit(new, "".join(lines))
        if unsaid := {name for _, name in demanded} - by_hand.keys():
            # The gate has asked for more than the edits say, so nothing is expected.
            unsaid |= {name for name, x in edits.items() if x.new_name in unsaid}
            lost = holders_of(unsaid, {x.name: x.references for x in model.definitions})
            self.stored = [x for x in self.stored if x.type_now not in lost]
            self.counts["demanded"] += 1
        for each in self.stored:
            each.expected = converted(each.expected, Named(each.type_now), model, edits)
            edit = edits.get(each.type_now)
            each.type_now = (edit and edit.new_name) or each.type_now
        self.freeze(new)
        return new

    def compare(self):
        version = self.project.version
        package = self.project.packages[version]
        for each in self.stored:
            cls = self.cls(version, each.type_now)
            value = package.loads(each.data, cls, version=each.version)
            assert same(package.to_dict(value), each.expected), each
            self.counts["read"] += each.version != version
            try:
                data = package.dumps(
                    value, version=each.version, omit_defaults=self.rng.random() < 0.5
                )
            except package.DecodeError as error:
                assert error.path.startswith("$")
                self.counts["refused"] += 1
                continue
            old = self.project.packages[each.version]
            data = old.dumps(old.loads(data, self.cls(each.version, each.first_type)))
            again = package.loads(data, cls, version=each.version)
            assert same(package.to_dict(again), each.expected), each
            self.counts["written"] += each.version != version


def same(first, second):
    return json.dumps(first, sort_keys=True) == json.dumps(second, sort_keys=True)


def evolved(seed, folder, monkeypatch):
    rng = random.Random(seed)
    folder.mkdir()
    run = Run(Project(folder, monkeypatch), rng)
    types = copy.deepcopy(random_schema(rng, 6, whole_language=True))
    run.project.edit(types)
    run.freeze(types)
    for _ in range(3):
        types = run.evolve(types)
        run.compare()
    return run.counts


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "seeds", [range(1), pytest.param(range(1, 14), marks=pytest.mark.slow)], ids=str
)
def test_old_data_reads_as_expected_and_old_packages_read_ours(
    tmp_path, monkeypatch, seeds
):
    counts = sum((evolved(x, tmp_path / str(x), monkeypatch) for x in seeds), Counter())
    assert counts["read"] > 20 * len(seeds) and counts["written"] > 10 * len(seeds)
