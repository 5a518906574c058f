"""Short, seeded runs of the differential fuzzer."""

import random

import pytest

from tests.engine import fuzz, language, support
from tests.engine.comparison import Comparison
from tests.generator.support import build, struct


@pytest.fixture
def compare(extension, tmp_path, monkeypatch):
    monkeypatch.delenv("PT2GEN_PURE_PYTHON", raising=False)
    return lambda schema: Comparison(build(tmp_path, schema))


@pytest.mark.parametrize("seed", range(4))
def test_the_engines_agree(compare, seed):
    rng = random.Random(seed)
    schema = fuzz.accepted_schema(rng, 8, seed > 1) if seed else language.SCHEMA
    comparison = compare(schema)
    comparison.run(rng, schema, 2000)
    counts = comparison.counts
    assert counts["loads: taken"] > 5 * counts["loads: valid, handed over"]
    assert counts["loads: refused"] > 1000


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (lambda data: data.replace(b"-0.0", b"0.0"), "is not"),
        (
            lambda data: data.replace(b": true", b": 1.0"),
            "accepted what Python refuses",
        ),
        (lambda data: data.replace(b"\t", b"?"), "handed over ordinary data"),
    ],
)
def test_the_fuzzer_finds_a_faulty_engine(compare, fault, complaint):
    schema = {"Point": struct(x="float")}
    comparison = compare(schema)
    loads = comparison.c.loads
    comparison.c.loads = lambda data, *rest: loads(
        fault(data) if isinstance(data, bytes) else data, *rest
    )
    with pytest.raises(AssertionError, match=complaint):
        comparison.run(random.Random(0), schema, 20_000)


@pytest.mark.slow
def test_no_sanitizer_objects(tmp_path):
    *_, counts = fuzz.fuzz(tmp_path, first_seed=0, inputs=60_000, per_schema=15_000)
    assert counts["loads: taken"] > 4000


@pytest.mark.slow
def test_no_sanitizer_objects_to_the_large_and_deep_inputs_of_the_other_tests(tmp_path):
    folder = support.build_engine(tmp_path, *support.SANITIZERS)
    options = ["-q", "-s", "-p", "no:cacheprovider", "tests/engine/test_takes.py"]
    options += ["tests/engine/test_language.py", "tests/engine/test_numbers.py"]
    code = f"import pt2gen_engine, pytest, sys; sys.exit(pytest.main({options}))"
    support.run_python(code, folder, **support.sanitizer_variables())
