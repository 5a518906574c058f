"""Gives the same inputs to the C engine alone and to the Python codec alone."""

import collections
import enum
import gc
import importlib
import json
import re
import struct

from tests.engine import texts
from tests.generator.random_schemas import damage, random_value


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
_STRAYS += ["\x7fé", float("nan"), (1, 2), ("x",), ([], None)]
_STRAYS += [b"ok", Text("x"), (), (1,), [], [None], {}, {1: 2}, {"k": {}}, object()]


def same(a, b, seen):
    """Equal in type, order and bits. No mutable part of `a` may be in `seen`."""
    if type(a) is not type(b):
        return False
    if a is None or isinstance(a, (str, int, bytes, enum.Enum)) or _is_absent(a):
        return a == b
    if type(a) is tuple:
        return len(a) == len(b) and all(map(same, a, b, [seen] * len(a)))
    if type(a) is float:
        return struct.pack("d", a) == struct.pack("d", b) or (a != a and b != b)
    if id(a) in seen:
        return False
    seen[id(a)] = a
    mine, theirs = _contents(a), _contents(b)
    return len(mine) == len(theirs) and all(map(same, mine, theirs, [seen] * len(mine)))


def _has_long_integer(data):
    text = data.encode() if isinstance(data, str) else bytes(data)
    numbers = re.findall(rb"(?<![.\d])-?\d{19,}", text)
    return any(not -(2**63) <= int(x) < 2**64 for x in numbers)


def _is_absent(value):
    return type(value).__name__ == "Absent"


def _slots(record):
    return list(getattr(record, "__dataclass_fields__", ("type", "value")))


def _contents(holder):
    if type(holder) in (list, tuple):
        return holder
    if type(holder) is dict:
        return [*holder, *holder.values()]
    return [getattr(holder, name) for name in _slots(holder)]


def _hides_a_cycle(holder):
    """Whether the collector is blind to the holder of a list or record that it sees."""
    return not gc.is_tracked(holder) and any(
        type(x) is not dict
        and gc.is_tracked(x)
        and not isinstance(x, enum.Enum)
        and not _is_absent(x)
        for x in _contents(holder)
    )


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
        rows = (row for entry in self.public.tables.values() for row in entry[1])
        self.has_long_defaults = any(_has_long_integer(row[3] or "") for row in rows)
        self.out_of_stack = module("_text").too_deep("$").args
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
        assert not any(map(_hides_a_cycle, parts.values())), f"{what}: hides a cycle"
        self.counts[f"{what}: taken"] += 1
        return list(parts.values()) or [quick]

    def loads(self, rng, data, hint, is_ordinary):
        cls = self.python.shape(hint, "loads")
        drops = rng.random() < 0.25
        unknown = "ignore" if drops else "error"
        expected = self.outcome(self.python.loads, data, hint, unknown)
        value = self.c.loads(data, cls, drops)
        parts = self.agree("loads", value, expected)
        if parts:
            is_written = self.dumps(value, hint)
            self.dumps(value, hint, *_options(rng))
        if is_ordinary:
            assert expected[0], expected
            is_excused = self.has_long_defaults or _has_long_integer(data)
            if parts and not is_written:  # an `integer` reads 1e300 as a long one
                is_excused |= _has_long_integer(self.python.dumps(value, hint))
            assert is_excused or (parts and is_written), "handed over ordinary data"
        match rng.randrange(8):
            case 0:
                self.plain_values(data, hint, unknown)
            case 1 if isinstance(cls, type):
                self.by_streaming(data, cls, expected)
            case 2:
                public = self.outcome(self.public.loads, data, hint, unknown)
                assert same([*public], [*expected], {}), (public, expected)
            case 3 | 4 if parts and not isinstance(value, enum.Enum):
                _spoil(rng, rng.choice(parts), parts)
                self.dumps(value, hint, *rng.choice([(), _options(rng)]))

    def dumps(self, value, hint, *options):
        expected = self.outcome(self.python.dumps, value, hint, *options)
        if options[1:2] == (True,) and expected == (False, self.out_of_stack):
            # Python takes several frames for each untagged union, if it omits defaults.
            self.counts["dumps with options: too deep for Python's stack"] += 1
            return False
        written = self.c.dumps(value, self.python.shape(hint, "dumps"), *options)
        return self.agree("dumps" + " with options" * bool(options), written, expected)

    def plain_values(self, data, hint, unknown):
        cls = self.python.shape(hint, "from_dict")
        is_json, tree = parsed = self.outcome(self.python.parse, data)
        self.agree("parse", self.c.loads(data, None), parsed)
        if is_json:
            expected = self.outcome(self.python.from_dict, hint, tree, unknown)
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
        named = [name for name, body in schema.items() if body["kind"] != "alias"]
        classes = dict(zip(named, self.public.tables, strict=True))
        names = [
            x for x in named for _ in range(1 if schema[x]["kind"] == "enum" else 5)
        ]
        stock = [texts.random_text(rng) for _ in range(4)]
        for number in range(count):
            step = number % 20
            if step == 0:
                name = rng.choice(names)
                hint = classes[name]
                if rng.random() < 0.1:
                    name, hint = f"List[{name}]", list[hint]
                tree = random_value(rng, schema, name, rng.randint(1, 4))
                richer = texts.with_richer_scalars(rng, tree, stock)
                # A tag, a member or base64 does not stay valid with other text.
                if self.outcome(self.python.from_dict, hint, richer, "error")[0]:
                    tree = richer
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
                self.loads(rng, data, hint, is_ordinary=step == 0)
            except AssertionError as error:
                shown = bytes(data) if isinstance(data, memoryview) else data
                raise AssertionError(f"{error}\nfor {name} from {shown!r}") from error
        self.counts["inputs"] += count


def _options(rng):
    """`indent`, `omit_defaults` and `ascii`."""
    return rng.choice([None, None, 0, 2]), rng.random() < 0.6, rng.random() < 0.5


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
