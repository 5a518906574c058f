"""One suite for the codecs of all languages: cases from a schema, and their judge.

A language takes part through a driver. That is a program which reads lines of
`TYPE MODE HEX`: the index of a definition in the schema, `strict` or `skip`, and the
JSON's bytes. It answers each with `ok HEX`, the bytes that `dumps` gives, or with
`error HEX`, the error's path.

`skip` drops unknown fields and keeps unknown variants, as Python's `unknown="keep"`
does. An unknown member of an enum is an error in both modes.
"""

import functools
import json
import math
import random
import re
import struct
import subprocess
from dataclasses import dataclass

from pt2gen.frontend import read_schema
from tests.conformance.reference import Answer, Reference
from tests.conformance.schemas import AWKWARD, as_mapping, schema_source, within_64_bits
from tests.engine import texts
from tests.generator.random_schemas import damage, random_value
from tests.generator.support import build

DIFFERENCES = {
    "lone-surrogate": "refuses a text with half of a surrogate pair in a string",
    "utf-16": "refuses UTF-16 and UTF-32",
    "later-fault": "may name any of several faults in one text, not only the first",
    "untagged-path": "may blame another variant of an untagged union that none fits",
}
"""What a language may declare, and must then list in its docs."""

_LONG_NUMBER = re.compile(rb"\d{19}|\d[eE]\+?\d")
_STEP = re.compile(r'\.([^.\[]+)|\[(\d+|"(?:[^"\\]|\\.)*")\]')


@dataclass(frozen=True)
class Case:
    index: int
    mode: str
    data: bytes
    # With 64 bits in an `int`. `Any` and `number` may hold more, or refuse it.
    answers: tuple[Answer, ...]

    @property
    def line(self):
        return f"{self.index} {self.mode} {self.data.hex()}\n"


class Suite:
    """`path` is the schema's file, stamped, and `schema` its model."""

    def __init__(self, name, folder):
        self.name, self.path = name, folder / "schema.yaml"
        package = build(folder, schema_source(name))
        self.schema = read_schema(self.path).schema
        self.reference = Reference(package, len(self.schema.definitions))
        self._mapping = as_mapping(self.schema)

    def case(self, index, mode, data):
        answer = functools.partial(self.reference.answer, index, mode, data)
        if not _LONG_NUMBER.search(data.replace(b"\0", b"")):
            return Case(index, mode, data, (answer(),))
        limits = [("int", "integer"), ("int", "integer", "number", "json")]
        return Case(index, mode, data, tuple(map(answer, limits)))

    def cases(self, count=1500, seed=0):
        """The edges, then `count` random ones."""
        inputs = [*self.edges(), *self.inputs(count, seed)]
        return [self.case(*each) for each in inputs]

    def inputs(self, count, seed):
        """Each an index, a mode and a text. About half are valid."""
        rng, names = random.Random(seed), list(self._mapping)
        stock = [texts.random_text(rng) for _ in range(8)]
        for number in range(count):
            index = number % len(names)
            tree = random_value(rng, self._mapping, names[index], rng.randint(1, 4))
            tree = within_64_bits(tree) if rng.random() < 0.9 else tree
            roll = rng.random()
            if roll < 0.1:
                tree = texts.with_richer_scalars(rng, tree, stock)
            elif roll < 0.4:
                tree = damage(rng, tree)
            elif roll < 0.5:
                tree = _with_newer_part(rng, tree)
            data = texts.spelled(rng, tree)
            if roll > 0.75:
                data = texts.damaged(rng, texts.tokens(data))
            yield index, rng.choice(["strict", "skip"]), data

    def edges(self):
        places = {name: index for index, name in enumerate(self._mapping)}
        for name, data in _edges() if self.name == "awkward" else ():
            yield from ((places[name], mode, data) for mode in ("strict", "skip"))
        for index in places.values():  # which shows every default
            yield from ((index, "strict", data) for data in (b"{}", b"[]", b"null"))

    def failures(self, command, cases, differences=()):
        """A line for each case that the driver answers wrongly."""
        lines = "".join(case.line for case in cases)
        done = subprocess.run(command, input=lines, capture_output=True, text=True)
        replies = done.stdout.splitlines()
        assert (done.returncode, len(replies)) == (0, len(cases)), done.stderr[-4000:]
        found = []
        for case, reply in zip(cases, replies, strict=True):
            verdict, _, payload = reply.partition(" ")
            payload = bytes.fromhex(payload)
            if not is_right(case, verdict, payload, differences):
                right = case.answers[0]
                found.append(
                    f"{self.name}.{self.schema.definitions[case.index].name}"
                    f" {case.mode} {case.data[:600]}: got {verdict} {payload[:600]},"
                    f" not {right.paths or right.written[:600]}"
                )
        return found

    def check(self, command, differences=(), count=1500):
        found = self.failures(command, self.cases(count), differences)
        assert not found, "\n".join(
            [f"{len(found)} wrong", *sorted(found, key=len)[:8]]
        )


def is_right(case, verdict, payload, differences=()):
    assert set(differences) <= set(DIFFERENCES)
    for answer in case.answers:
        if answer.written is None:
            path = _steps(payload.decode()) if verdict == "error" else ""
            unions = answer.unions if "untagged-path" in differences else ()
            is_inside = path.startswith(tuple(map(_steps, unions)))
            paths = answer.paths if "later-fault" in differences else answer.paths[:1]
            if is_inside or path in map(_steps, paths):
                return True
        elif (verdict, payload) == ("ok", answer.written):
            return True
    return verdict == "error" and not _traits(case.data).isdisjoint(differences)


def _traits(data):
    if not json.detect_encoding(data).startswith("utf-8"):
        return {"utf-16"}
    try:
        json.dumps(
            json.loads(data, object_pairs_hook=list), ensure_ascii=False
        ).encode()
    except UnicodeEncodeError:
        return {"lone-surrogate"}
    except (ValueError, RecursionError):
        pass
    return set()


def _steps(path):
    """Only Python knows which letters print, so other keys may be spelled either way."""

    def usual(step):
        key = step[1] or json.loads(step[2])
        is_plain = str(key).isascii() and str(key).isprintable() and len(step[0]) < 190
        return step[0] if is_plain else f"<{key[:90]}>"

    return _STEP.sub(usual, path)


def _with_newer_part(rng, tree):
    """With a key added or renamed, as a later version of the schema might write."""
    parts = [tree]
    for part in parts:
        if isinstance(part, (dict, list)):
            parts += part.values() if isinstance(part, dict) else part
    if objects := [part for part in parts if isinstance(part, dict)]:
        chosen = rng.choice(objects)
        is_variant = len(chosen) == 1 and rng.random() < 0.7
        chosen["newer"] = chosen.popitem()[1] if is_variant else {"a": [1.5, None]}
    return tree


def _edges():
    rng = random.Random(0)
    floats = [float(f"{digits}e{x}") for x in range(-25, 25) for digits in (1, -1.25)]
    floats += [2.0**x for x in range(-1074, 1024, 7)] + [0.9999999999999999, 1e23]
    floats += [2.0**50 + 0.25, 2.0**50 + 0.75, 2.0**-25, 5e-324, 9007199254740993.0]
    floats += filter(math.isfinite, struct.unpack("2000d", rng.randbytes(16000)))
    floats += filter(math.isfinite, struct.unpack("2000f", rng.randbytes(8000)))
    yield "Floats", json.dumps(floats).encode()
    for token in texts.ODD_TOKENS:
        yield from ((name, token) for name in ("Anything", "Numeric", "Wide"))
        for key in [*AWKWARD["Primitives"]["fields"], "newer"]:
            yield "Primitives", b'{"%s": %s}' % (key.encode(), token)
    # Scanners look at many bytes at once, so each odd one stands at every place among them.
    for odd in ('"', '""', "\n", '\\"', "\\n", "\t", "\x7f", "é", "😀"):
        words = [f"\n{'n' * place}{odd}{'x' * 70}" for place in range(300)]
        for is_ascii in (True, False):
            yield "Anything", json.dumps(words, ensure_ascii=is_ascii).encode()
    for byte in range(256):
        for start in (b"", b"\\n"):
            yield "Anything", b'"%s%s%c%s"' % (
                start,
                b"x" * (byte % 37),
                byte,
                b"x" * 70,
            )
    for levels in (127, 129, 199, 200, 201, 100_000):
        yield "Chain", b'{"next": ' * levels + b"null" + b"}" * levels
        yield "Anything", b"[" * levels + b"]" * levels
    for first, second in [("1", "2"), ('"x"', "2"), ("1", '"x"')]:
        for name, key in [("Primitives", "whole"), ("Choice", "fn"), ("Words", "z")]:
            yield name, f'{{"{key}": {first}, "{key}": {second}}}'.encode()
    yield "Anything", b'{"b": 1, "a": 2, "b": 3, "10": 4, "9": 5}'
    yield "Primitives", b'{"table": {"b": [], "a": [], "b": [1]}}'
    yield "Primitives", b'{"\\u0077hole": 1, "table": {"a.b\\n": [true]}}'
    yield "Choice", b'{"fn": 1, "ref": 2}'
    yield "Choice", b'{"fn": 1, "newer": 2}'
    yield "Nulls", b'{"twice": null, "gone": null, "any": null}'
    yield "Nulls", b'{"any": null}'
    yield "Nulls", b'{"twice": null}'
    for encoding in ("utf-8-sig", "utf-16", "utf-32-be"):
        yield "Empty", "{}\r\n".encode(encoding)
    yield from (("Empty", data) for data in (b"", b"{} {}", b"PK\3\4"))
    yield "Empty", "\ufeff{}".encode("utf-8-sig")  # only the first is a byte order mark
