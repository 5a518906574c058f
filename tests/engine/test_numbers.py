"""The engine's own conversions of floats, against Python's."""

import json
import math
import random
import struct

import pytest

FLOATS = ("list", "float")


def random_floats(rng, count):
    """Of every length of digits, and the neighbours of powers of two and of ten."""
    for _ in range(count):
        value = rng.random() * 10.0 ** rng.randint(-12, 18)
        yield from (value, -float(f"{value:.{rng.randrange(16)}e}"))
        yield math.ldexp(rng.getrandbits(rng.randint(1, 53)), rng.randint(-70, 10))
    for edge in [2.0**x for x in range(-40, 60)] + [
        float(f"1e{x}") for x in range(-12, 24)
    ]:
        yield from (math.nextafter(edge, 0), edge, math.nextafter(edge, math.inf))


def random_decimals(rng, count):
    for _ in range(count):
        digits = str(rng.getrandbits(rng.randint(1, 70)))
        cut = rng.randint(1, len(digits))
        yield f"{digits[:cut]}.{digits[cut:] or 0}"
        yield f"-0.{'0' * rng.randrange(12)}{digits}"
        yield f"{digits}{rng.choice('eE')}{rng.randint(-30, 30):+03}"
        # Halfway between two floats, and next to that.
        tie = (rng.getrandbits(52) * 2 + 2**53 + 1) * 5 ** (places := rng.randrange(5))
        yield f"{tie + rng.choice([-1, 0, 0, 1])}e-{places}"


@pytest.mark.parametrize(
    "count", [10_000, pytest.param(300_000, marks=pytest.mark.slow)]
)
def test_floats_are_read_and_written_as_python_does(engine, count):
    rng = random.Random(count)
    values = list(random_floats(rng, count))
    written = engine.dumps(values, FLOATS)[1:-1].decode().split(", ")
    assert [x for x, text in zip(values, written, strict=True) if repr(x) != text] == []
    texts = [*written, *random_decimals(rng, count)]
    read = engine.loads(f"[{','.join(texts)}]", FLOATS)
    bits = struct.Struct("d").pack
    pairs = zip(texts, read, strict=True)
    assert [text for text, x in pairs if bits(x) != bits(json.loads(text))] == []
