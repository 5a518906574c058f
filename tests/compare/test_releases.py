"""Digests survive every conversion, and all that a conversion may respell."""

import itertools

import pytest

import pt2kit
from pt2kit import graph, migrate
from pt2kit.ir import in_place
from pt2kit.ir.operator_schemas import operator_names, schema_history
from tests.compare.building import Builder
from tests.migrate.neutral import neutralize
from tests.paths import SHARED, case_id, corpus

WRITABLE = [release for release in migrate.RELEASES if release.writable]
FOLDERS = sorted({path.parent for path in corpus()})


def assert_neutral(program):
    before = graph.digest_listing(program, graph_only=True)
    neutralize(program)
    assert graph.digest_listing(program, graph_only=True) == before


def test_arguments_that_a_conversion_may_drop():
    """If this fails for a new release, the hash needs a new method, not a new table."""
    builder = Builder()
    x = builder.input()
    for operator in operator_names():
        known = list(schema_history(operator).values())
        defaults = {p.name: p.default for each in known[::-1] for p in each.parameters}
        for name, default in defaults.items():
            is_literal = default is None or type(default) in (bool, int, float, str)
            is_frozen = operator.startswith(("aten.", "prims.", "quantized."))
            if is_literal and is_frozen and not all(x.parameter(name) for x in known):
                builder.call(f"torch.ops.{operator}", **{name: default})
    program = builder.program(x)
    assert_neutral(program)
    assert sum(not node.inputs for node in builder.graph.nodes) > 50


def test_in_place_operators_that_a_conversion_may_respell():
    builder = Builder()
    x = builder.input()
    writers = in_place._ELEMENTWISE.split("|")
    makers = *writers, "addmm", "batch_norm", "cat", "conv2d", "linear", "zeros_like"
    for maker, writer in zip(makers, itertools.cycle(writers)):
        builder.call(
            f"{writer}_.default", self=builder.call(f"{maker}.default", self=x)
        )
    assert_neutral(builder.program(x))
    assert not any("_." in node.target for node in builder.graph.nodes)


@pytest.mark.corpus
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
@pytest.mark.filterwarnings("ignore::pt2kit.KernelWarning")
def test_every_pair_of_releases(folder):
    """Each archive goes to three releases, so that each folder reaches them all."""
    targets, converted = itertools.cycle(WRITABLE), 0
    for path in sorted(folder.glob("*.pt2")):
        archive = pt2kit.open(path)
        listings = [graph.digest_listing(archive, method=n) for n in (1, 2)]
        for target in itertools.islice(targets, 3):
            try:
                other = pt2kit.open(archive.tobytes(target))
            except pt2kit.ConversionError:
                continue
            converted += 1
            found = [graph.digest_listing(other, method=n) for n in (1, 2)]
            assert found == listings, (case_id(path), target)
            assert graph.diff(archive, other).changes == (), (case_id(path), target)
    assert converted >= (40 if folder.name.startswith("torch") else 4)


@pytest.mark.shared
def test_other_peoples_programs():
    public = SHARED / "corpus" / "public"
    paths = [*sorted(public.glob("*.model.json")), public / "masked_select_test.pt2"]
    assert len(paths) == 4
    for path in paths:
        is_bare = path.suffix == ".json"
        program = (
            migrate.read_program(path.read_bytes())
            if is_bare
            else pt2kit.open(path).program()
        )
        canonical = graph.canonicalize(program)
        assert graph.canonicalize(canonical) == canonical
        assert graph.validate(canonical) == []
        assert graph.diff(path, canonical).changes == ()
        assert_neutral(program)
