"""The fuzzer's inputs: valid JSON in every spelling, and damage to it."""

import json
import re

from tests.generator.random_schemas import NONFINITE

_LETTERS = 'abc xyz_019/\\\\""\n\t\b\f\r\x00\x1f\x7f'
_WIDE_LETTERS = _LETTERS + "\x80ÿĀ\u2028\ufeff\uffff\U0001f600\U0010ffff"
_SPACES = ["", "", " ", " ", "\n", "\r\n    ", "\t"]
_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*"|[-+.\w]+|\s+|.', re.DOTALL)
ODD_TOKENS = [
    *b"null true false nul True [] {} [[]] [1,] {,} , : [ ] { } // \0 \f \xa0".split(
        b" "
    ),
    *b"0 -0 -0.0 00 01 - +1 1. .5 1.e2 1e 1e+ 1E2 1e-400 1e400 -1e400 0e0 0x1 1_0".split(),
    *b"9223372036854775807 9223372036854775808 -9223372036854775808 1.0 -1 2 3".split(),
    *b"-9223372036854775809 18446744073709551615 18446744073709551616".split(),
    *b"9007199254740993 2.2250738585072011e-308 2.5e-324 1.7976931348623159e308".split(),
    *b'NaN -NaN nan Infinity -Infinity Inf "NaN" "-Infinity" "Infinity "-NaN" ""'.split(),
    *rb'"\u004eaN" "\ud800" "\udc00\ud800" "\ud83d\ude00" "\ud83d\u0041" "\u12"'.split(),
    *rb'"\uD83D\uDE0" "\u00G0" "\u+123" "\x" "\/" "\\" "\\\" "\u0000" "\" "zz":0,'.split(),
    *b'"\xed\xa0\x80" "\xc0\x80" "\xf4\x90\x80\x80" "\xe2\x82" "\xff" "\x1f" "\x7f"'.split(
        b" "
    ),
    *rb'"QQ==" "QR==" "QQ=" "Q===" "QUI=" "QUJD====" "\/\/8=" "=AAA" "kind":"a",'.split(),
    *(b"\xef\xbb\xbf", b'"\\\xc3\xa9"', b"1" + b"0" * 400, b"7" * 4400),
    *(b"[" * levels + b"]" * levels for levels in (196, 199, 200, 201)),
]


def random_text(rng):
    """Escapes fall on each place of the engine's blocks of sixteen bytes."""
    letters = rng.choice([_LETTERS, _LETTERS, _WIDE_LETTERS, '\\"', "ab"])
    size = rng.choice([4, 20, 20, 40, 70, 300 if rng.random() < 0.1 else 8])
    filler = "x" * rng.choice([0, 0, 100])
    return "".join(rng.choices(letters + filler, k=rng.randrange(size)))


def with_richer_scalars(rng, tree, texts):
    """Still valid. `texts` is a small stock, so that strings repeat."""
    if isinstance(tree, dict):
        return {key: with_richer_scalars(rng, x, texts) for key, x in tree.items()}
    if isinstance(tree, list):
        return [with_richer_scalars(rng, x, texts) for x in tree]
    if isinstance(tree, str) and tree not in NONFINITE and rng.random() < 0.7:
        return rng.choice(texts) if rng.random() < 0.5 else random_text(rng)
    if isinstance(tree, float) and rng.random() < 0.3:
        return rng.choice(
            [
                rng.uniform(-9, 9),
                rng.getrandbits(rng.randrange(70)),
                float("-inf"),
                float("nan"),
            ]
        )
    return tree


def spelled(rng, tree):
    """As the encoder writes it, or in any other layout and order."""
    if rng.random() < 0.5:
        return json.dumps(tree).encode()
    mark = "\ufeff" if rng.random() < 0.1 else ""
    return (mark + _loosely(rng, tree)).encode()


def _loosely(rng, tree):
    if isinstance(tree, dict):
        items = rng.sample(list(tree.items()), len(tree))
        parts = (f"{_loosely(rng, k)}:{_loosely(rng, v)}" for k, v in items)
        text = "{" + (",".join(parts) or rng.choice(_SPACES)) + "}"
    elif isinstance(tree, list):
        parts = (_loosely(rng, item) for item in tree)
        text = "[" + (",".join(parts) or rng.choice(_SPACES)) + "]"
    else:
        text = json.dumps(tree, ensure_ascii=rng.random() < 0.5)
        if rng.random() < 0.2:
            text = text.replace("/", "\\/") if isinstance(tree, str) else text
            text = text.replace("e", "E") if isinstance(tree, float) else text
    return rng.choice(_SPACES) + text + rng.choice(_SPACES)


def tokens(data):
    return _TOKEN.findall(data)


def damaged(rng, parts):
    """The tokens of a valid text, joined after a change. It may still be valid."""
    parts = parts.copy()
    at, other = rng.randrange(len(parts)), rng.randrange(len(parts))
    action = rng.randrange(10)
    if action < 4:
        # Replacing punctuation only ever gives broken JSON, so prefer a value.
        at = other if parts[at] in b"{}[],: " else at
        parts[at] = rng.choice(ODD_TOKENS)
    elif action == 4:
        parts[at] = parts[other]
    elif action == 5:
        del parts[at : at + rng.randint(1, 6)]
    elif action == 6:
        parts[at:at] = parts[at : at + rng.randint(1, 9)]
    data = b"".join(parts)
    at = rng.randrange(len(data) + 1)
    if action == 7:
        return data[:at]
    if action > 7:
        byte = bytes([rng.choice([rng.randrange(256), *b'"\\0e '])])
        return data[:at] + byte + data[at + (action == 8) :]
    return data
