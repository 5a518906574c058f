"""Gives the same inputs to the C engine alone and to the Python codec alone."""

import collections
import importlib
import json
import re
import struct

from tests.engine import texts
from tests.generator.random_schemas import damage, random_value

_BEYOND_64_BITS = re.compile(rb"\d{21}")


class Text(str):
    pass


_STRAYS = [
    None,
    True,
    0,
    2**64,
    -(2**63) - 1,
    10**400,
    1.5,
    "x",
    "\ud83d\ude00",
    b"\xff",
]
_STRAYS += [b"ok", Text("x"), (), (1,), [], [None], {}, {1: 2}, {"k": {}}, object()]


def same(a, b, seen):
    """Equal in type, order and bits. No mutable part of `a` may be in `seen`."""
    if type(a) is not type(b):
        return False
    if a is None or isinstance(a, (str, int, bytes, tuple)):
        return a == b
    if type(a) is float:
        return struct.pack("d", a) == struct.pack("d", b) or (a != a and b != b)
    if id(a) in seen:
        return False
    seen[id(a)] = a
    mine, theirs = _contents(a), _contents(b)
    return len(mine) == len(theirs) and all(map(same, mine, theirs, [seen] * len(mine)))


def _slots(record):
    return list(getattr(record, "__dataclass_fields__", ("type", "value")))


def _contents(holder):
    if type(holder) is list:
        return holder
    if type(holder) is dict:
        return [*holder, *holder.values()]
    return [getattr(holder, name) for name in _slots(holder)]


class Comparison:
    """Whatever C accepts, Python must accept, with the same objects or bytes."""

    def __init__(self, package):
        def module(name):
            return importlib.import_module(f"{package.__name__}.{name}")

        assert package.ENGINE == "c"
        self.package, self.public = package, module("_api")._codec
        self.c = self.public.engine
        parts = self.public.tables, self.public.decoders, self.public.encoders
        self.python = type(self.public)(*parts, None)
        self.streaming, self.mismatches = (
            module("_streaming").StreamingDecoder,
            module("_primitives").MISMATCHES,
        )
        self.counts = collections.Counter()

    def outcome(self, function, *arguments):
        """(True, the result), or (False, the parts of the error)."""
        try:
            return True, function(*arguments)
        except self.package.DecodeError as error:
            return False, error.args

    def agree(self, what, quick, expected):
        is_valid, value = expected
        if quick is NotImplemented:
            self.counts[
                f"{what}: {'valid, handed over' if is_valid else 'refused'}"
            ] += 1
            return False
        assert is_valid, f"{what}: accepted what Python refuses: {value}"
        parts = {}
        assert same(quick, value, parts), f"{what}: {quick!r} is not {value!r}"
        self.counts[f"{what}: taken"] += 1
        return list(parts.values()) or [quick]

    def loads(self, rng, data, cls, is_ordinary):
        drops = rng.random() < 0.25
        unknown = "ignore" if drops else "error"
        expected = self.outcome(self.python.loads, data, cls, unknown)
        value = self.c.loads(data, cls, drops)
        parts = self.agree("loads", value, expected)
        if parts:
            is_written = self.dumps(value, cls)
        if is_ordinary:
            assert expected[0], expected
            is_excused = _BEYOND_64_BITS.search(self.python.dumps(expected[1]))
            assert is_excused or (parts and is_written), "handed over ordinary data"
        match rng.randrange(8):
            case 0:
                self.plain_values(data, cls, unknown)
            case 1:
                self.by_streaming(data, cls, expected)
            case 2:
                public = self.outcome(self.public.loads, data, cls, unknown)
                assert same([*public], [*expected], {}), (public, expected)
            case 3 | 4 if parts and not isinstance(value, int):
                _spoil(rng, rng.choice(parts), parts)
                self.dumps(value, cls)

    def dumps(self, value, cls):
        expected = self.outcome(self.python.dumps, value)
        return self.agree("dumps", self.c.dumps(value, cls), expected)

    def plain_values(self, data, cls, unknown):
        is_json, tree = parsed = self.outcome(self.python.parse, data)
        self.agree("parse", self.c.loads(data, None), parsed)
        if is_json:
            expected = self.outcome(self.python.from_dict, cls, tree, unknown)
            value = self.c.from_dict(cls, tree, unknown == "ignore")
            self.agree("from_dict", value, expected)

    def by_streaming(self, data, cls, expected):
        """Python's own way with long texts, which these short ones would not take."""
        try:
            text = data if isinstance(data, str) else str(data, "utf-8")
            value = self.streaming(
                text, self.python.tables, self.python.decoders
            ).decode(cls)
        except self.mismatches:
            value = NotImplemented
        self.agree("Python in pieces", value, expected)

    def run(self, rng, schema, count):
        """One input in twenty is fresh and valid. The rest are damage to the last such."""
        classes = dict(zip(schema, self.public.tables, strict=True))
        names = [
            x for x in schema for _ in range(1 if schema[x]["kind"] == "enum" else 5)
        ]
        stock = [texts.random_text(rng) for _ in range(4)]
        for number in range(count):
            step = number % 20
            if step == 0:
                name = rng.choice(names)
                tree = random_value(rng, schema, name, rng.randint(1, 4))
                tree = texts.with_richer_scalars(rng, tree, stock)
                data = texts.spelled(rng, tree)
                tokens = texts.tokens(data)
                data = rng.choice([bytes, bytes, bytearray, memoryview, bytes.decode])(
                    data
                )
            elif step < 3:
                data = json.dumps(damage(rng, tree)).encode()
            else:
                data = texts.damaged(rng, tokens)
            try:
                self.loads(rng, data, classes[name], is_ordinary=step == 0)
            except AssertionError as error:
                shown = bytes(data) if isinstance(data, memoryview) else data
                raise AssertionError(f"{error}\nfor {name} from {shown!r}") from error
        self.counts["inputs"] += count


def _spoil(rng, holder, parts):
    """Changes a decoded object as a careless caller might, even into a cycle."""
    stray = rng.choice(parts if rng.random() < 0.03 else _STRAYS)
    if type(holder) is list:
        holder.append(stray)
    elif type(holder) is dict:
        holder[rng.choice(["k", "é", 1, Text("t")])] = stray
    elif _slots(holder) and rng.random() < 0.1:
        delattr(holder, rng.choice(_slots(holder)))
    elif _slots(holder):
        setattr(holder, rng.choice(_slots(holder)), stray)
