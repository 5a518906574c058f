"""`nn_module_stack`: the modules that a node was called in, outermost first.

torch joins entries with `;` and their three parts with `,`, and escapes nothing, so it
cannot load a name that holds either. We read such text by its shape, and write it with
percent escapes, which torch loads as they stand and we undo.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pt2kit.on_demand import regex
from pt2kit.syntax import terms
from pt2kit.syntax.terms import Refusal, Term

__all__ = [
    "ModuleFrame",
    "dotted_path",
    "format_module_stack",
    "is_loadable",
    "make_loadable",
    "parse_module_stack",
]

MAX_LENGTH = 100_000
MAX_ENTRIES = 1_000
MAX_SEMICOLONS = 64  # in one entry

_CODES = "25|28|29|2C|3B|5B|5D"  # of % ( ) , ; [ ]
_ESCAPE = regex(f"%({_CODES})")
_NEEDS_ESCAPE = regex(f"%(?={_CODES})|;")
_NEEDS_FULL_ESCAPE = regex(rf"%(?={_CODES})|[;,()\[\]]")
_SPECIAL = regex(r"[%;,()\[\]]")
_MARK = regex(r"[,()\[\]]")
_CLASS_NAME = regex(r"[\w<>]+(\.[\w<>]+)+")
_CALL_COUNT = regex(r"@[0-9]+$")
_OLD_START = regex(r"\w+:\(")
_OLD_BOUNDARY = regex(r"(?<=\));(?=\w+:\()")


class ModuleFrame(NamedTuple):
    key: str
    path: str  # such as "layers.0.mlp"; empty for the root
    type: str  # the class's qualified name


def parse_module_stack(text: str) -> tuple[ModuleFrame, ...]:
    """Read any release's spelling, also where a name holds `,` or `;`."""
    try:
        if len(text) > MAX_LENGTH:
            raise Refusal(f"longer than the limit of {MAX_LENGTH:,} characters")
        if text.count(";") >= MAX_ENTRIES:
            raise Refusal(f"more than the limit of {MAX_ENTRIES:,} entries")
        if _is_old(text):
            return tuple(map(_old_frame, _OLD_BOUNDARY.split(text)))
        entries = [_parts(entry) for entry in text.split(";")] if text else []
        if any(len(parts) != 3 for parts in entries):
            return tuple(_recovered(text))
    except Refusal as refusal:
        raise refusal.about("module stack", text) from None
    if "%" in text:
        entries = [[_unescaped(part) for part in parts] for parts in entries]
    return tuple(ModuleFrame(*parts) for parts in entries)


def _parts(entry: str, brackets: bool = True) -> list[str]:
    """Split at commas, but with `brackets` not at those inside any."""
    if not brackets or not any(mark in entry for mark in "()[]"):
        return entry.split(",")
    parts, start, open_brackets = [], 0, 0
    for mark in _MARK.finditer(entry):
        if mark.group() != ",":
            open_brackets += 1 if mark.group() in "([" else -1
        elif not open_brackets:
            parts.append(entry[start : mark.start()])
            start = mark.end()
    return [*parts, entry[start:]]


def _is_old(text: str) -> bool:
    return bool(_OLD_START.match(text)) and text.endswith(")")


def _old_frame(entry: str) -> ModuleFrame:
    """torch 2.1 writes `key:(source,type)`."""
    key, _, rest = entry.partition(":(")
    source, comma, class_name = rest[:-1].rpartition(",")
    if not comma:
        raise Refusal("an entry lacks its path or its class")
    return ModuleFrame(key, dotted_path(source), class_name)


def _recovered(text: str) -> Iterable[ModuleFrame]:
    """An entry ends at the first `;` before which it has a key, a path and a class."""
    entry = None
    for piece in text.split(";"):
        entry = piece if entry is None else f"{entry};{piece}"
        if entry.count(";") > MAX_SEMICOLONS:
            raise Refusal(f"an entry has more than {MAX_SEMICOLONS} semicolons")
        names, _, class_name = entry.rpartition(",")
        if _CLASS_NAME.fullmatch(class_name) and (pair := _key_and_path(names)):
            yield ModuleFrame(*pair, class_name)
            entry = None
    if entry is not None:
        key, comma, path = names.partition(",")
        if not comma:
            raise Refusal("an entry lacks its path or its class")
        yield ModuleFrame(key, path, class_name)


def _key_and_path(names: str) -> tuple[str, str] | None:
    """A key ends with its path, or else has had all but word characters replaced."""
    pieces = names.split(",")
    half = len(pieces) // 2
    key, path = ",".join(pieces[:half]), ",".join(pieces[half:])
    if half and _CALL_COUNT.sub("", key).endswith(path):
        return key, path
    key, comma, path = names.partition(",")
    if comma and _CALL_COUNT.sub("", key).isidentifier():
        sanitised = re.sub(r"[\W_]+", "_", path, flags=re.ASCII).strip("_")
        if len(pieces) == 2 or sanitised in re.sub("_+", "_", key):
            return key, path
    return None


def dotted_path(path: str) -> str:
    """`getattr(L['self'].net, '0')` as `net.0`. Any other path is returned as it is."""
    if not path.startswith(("L[", "getattr(")):
        return path
    try:
        return ".".join(_steps(terms.read(path)))
    except Refusal:
        return path


def _steps(term: Term) -> list[str]:
    match term:
        case Term("index", _, (Term("name", "L"), Term("string", root))):
            return [] if root == "self" else [root]
        case Term("attribute", "_modules", (parent,)):
            return _steps(parent)
        case (
            Term("attribute", step, (parent,))
            | Term("index", _, (parent, Term("string" | "number", step)))
            | Term("call", _, (Term("name", "getattr"), parent, Term("string", step)))
        ):
            return [*_steps(parent), step]
    raise Refusal("not a path")


def format_module_stack(frames: Iterable[ModuleFrame], *, brackets: bool = True) -> str:
    """Text that torch can load, and that parses back to the same frames.

    Pass `brackets=False` for a loader before 2.7, which splits inside brackets too.
    """
    return ";".join(",".join(_escaped(p, brackets) for p in f) for f in frames)


def _escaped(part: str, brackets: bool) -> str:
    if not _SPECIAL.search(part):
        return part
    # With a comma after it, a sound part splits there and nowhere else.
    sound = all(_parts(part + ",", rule) == [part, ""] for rule in {brackets, True})
    plain = sound and not _OLD_START.match(part)
    pattern = _NEEDS_ESCAPE if plain else _NEEDS_FULL_ESCAPE
    return pattern.sub(lambda mark: f"%{ord(mark.group()):02X}", part)


def _unescaped(part: str) -> str:
    return _ESCAPE.sub(lambda code: chr(int(code.group(1), 16)), part)


def is_within(text: str, path: str) -> bool:
    """Whether a stack passes through the module at `path`, or one below it.

    `relu@1` means only the second call of `relu`, as in torch's own keys.
    """
    path = dotted_path(path)
    module = _CALL_COUNT.sub("", path)
    for frame in parse_module_stack(text):
        own = dotted_path(_CALL_COUNT.sub("", frame.path))
        if module == path and (own == module or own.startswith(f"{module}.")):
            return True
        count = _CALL_COUNT.search(frame.key)
        if own + (count[0] if count else "@0") == path:
            return True
    return False


def is_loadable(text: str, *, brackets: bool = True) -> bool:
    """Whether torch finds three parts in each entry."""
    return not text or all(len(_parts(e, brackets)) == 3 for e in text.split(";"))


def make_loadable(text: str, *, brackets: bool = True) -> str:
    """`text` itself if torch can load it, else the same frames escaped."""
    if not _is_old(text) and is_loadable(text, brackets=brackets):
        return text
    return format_module_stack(parse_module_stack(text), brackets=brackets)
