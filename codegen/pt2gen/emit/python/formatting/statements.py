"""Find the few statements of a module that are not yet as black leaves them."""

import re
from collections.abc import Iterator

from pt2gen.emit.python.formatting.fallback import black_item, black_statement
from pt2gen.emit.python.formatting.line_breaks import (
    INDENT,
    WIDTH,
    item_lines,
    statement_lines,
)
from pt2gen.emit.python.formatting.tokens import CLOSING, OPENING, UnusualError

_TIGHT_COMMA = re.compile(r",[^ ]")
_SPARE_PARENTHESES = re.compile(r"(?:[=:]|return|if|while) \(.+\):?$")
_OTHER_QUOTES = re.compile(r"""\\["']|'[^'"]*'""")
_EXPONENT = re.compile(r"\de\+\d")
_IMPORT = re.compile(r"(from \S+ import )\(?(.*?)(,?) ?\)?")
_COLLECTION_START = re.compile(
    r" *(?:from \S+ import |return |[\w.]+(?:: [^=]+)? = |[^ ]+: |\(.*\): )?[\w.]*[(\[{]"
)
_PLAIN_DOCSTRING = re.compile(r'"""[^\s"](?:.*[^\s"\\])?"""')
_TEXT_WITH_QUOTES = re.compile(r""" *f?'[^'"\\]*"[^'\\]*'""")
_DEFINITION = ("def ", "class ", "@")
_IMPORTS = ("from ", "import ")


def format_module(text: str) -> str:
    lines = text.strip("\n").split("\n")
    out: list[str] = []
    place = blanks = 0
    previous = ""  # the first line of the last statement
    while place < len(lines):
        line = lines[place]
        place += 1
        if not line or line.isspace():
            blanks += 1
            continue
        if line[0] != " ":
            out += [""] * _blanks_between(previous, line, blanks)
        elif blanks:
            out.append("")
        previous, blanks = line, 0
        if '"""' in line and line.lstrip().startswith('"""'):
            end = place
            while not _closes_docstring(lines, place - 1, end):
                end += 1
            out += _docstring(lines[place - 1 : end])
            place = end
        elif _is_finished(line):
            out.append(line)
        else:
            end = _end_of(lines, place - 1)
            out += _laid_out(lines[place - 1 : end], within="")
            place = end
    return "\n".join(out) + "\n"


def _blanks_between(previous: str, line: str, written: int) -> int:
    """Before a line that is not indented."""
    if previous.startswith(("@", "#")) or not previous:
        return min(written, 2)
    if line.startswith(_DEFINITION) and (written or not previous.endswith("...")):
        return 2
    if previous.startswith(_IMPORTS) and not line.startswith(_IMPORTS):
        return 1 if line[0] != "#" else min(max(written, 1), 2)
    return min(written, 1 if previous.startswith((*_IMPORTS, '"""')) else 2)


def _is_finished(line: str) -> bool:
    # No character is wider on the screen than it is long in UTF-8.
    size = len(line) if line.isascii() else len(line.encode())
    # This sees every line, so a quick test stands before each pattern.
    return not (
        size > WIDTH
        or line[-1] in OPENING
        or ("," in line and _TIGHT_COMMA.search(line))
        or (" (" in line and _SPARE_PARENTHESES.search(line))
        or (("'" in line or "\\" in line) and _OTHER_QUOTES.search(line))
        or "e+" in line
    )


def _end_of(lines: list[str], start: int) -> int:
    """Templates close a bracket that ends a line at that line's indentation."""
    depth, end = len(_indent_of(lines[start])), start
    while lines[end][-1] in OPENING and not lines[end].lstrip().startswith("#"):
        end += 1
        while lines[end][depth : depth + 1] not in CLOSING:
            end += 1
    return end + 1


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _laid_out(lines: list[str], within: str) -> list[str]:
    """A statement, or an item of the collection whose opening bracket is `within`."""
    head = lines[0]
    if items := _collection_items(lines):
        out = [head]
        for item in items:
            is_done = len(item) == 1 and _is_finished(item[0])
            out += item if is_done else _laid_out(item, head[-1])
        return [*out, lines[-1]]
    if _is_split_text(lines):
        return lines
    indent, text = _indent_of(head), " ".join(x.strip() for x in lines)
    if len(lines) == 1 and (text[0] == "#" or _must_stay_whole(text)):
        return lines
    try:
        if _EXPONENT.search(text):
            raise UnusualError
        if within:
            return item_lines(text, indent)
        if "#" not in text and (found := _IMPORT.fullmatch(text)):
            return _import(indent, *found.groups())
        return statement_lines(text, indent)
    except UnusualError:
        return black_item(lines, within) if within else black_statement(lines)


def _is_split_text(lines: list[str]) -> bool:
    """A returned string that is too long for one line, and has a line for each part."""
    indent, parts = _indent_of(lines[0]), lines[1:-1]
    if (lines[0], lines[-1]) != (f"{indent}return (", f"{indent})"):
        return False
    inner = indent + INDENT
    return len(inner + " ".join(x.lstrip() for x in parts)) > WIDTH and all(
        x.isascii()
        and len(x) <= WIDTH
        and _indent_of(x) == inner
        and _TEXT_WITH_QUOTES.fullmatch(x)
        for x in parts
    )


def _must_stay_whole(text: str) -> bool:
    """A break would part a function's head from the comment that is meant for it."""
    return text.startswith("def ") and ": ...  # type: ignore" in text


def _collection_items(lines: list[str]) -> list[list[str]]:
    """Of a collection that has a line for each item already, and so stays that way."""
    head = lines[0]
    if len(lines) < 4 or len(head.encode()) >= WIDTH or len(lines[-1].strip(" ,")) > 1:
        return []
    if not _COLLECTION_START.fullmatch(head):
        return []
    items = list(_items(lines[1:-1]))
    return items if len(items) > 1 and all(x[-1][-1] == "," for x in items) else []


def _items(lines: list[str]) -> Iterator[list[str]]:
    lines = [line for line in lines if line]
    start = 0
    while start < len(lines):
        end = start + 1 if lines[start][-1] == "," else _end_of(lines, start)
        yield lines[start:end]
        start = end


def _import(indent: str, start: str, names: str, last_comma: str) -> list[str]:
    whole = indent + start + names.strip()
    if len(whole.encode()) <= WIDTH and not last_comma:
        return [whole]
    if not whole.isascii() and not last_comma:
        raise UnusualError
    each = (f"{indent}{INDENT}{name.strip()}," for name in names.split(","))
    return [f"{indent}{start}(", *each, f"{indent})"]


def _closes_docstring(lines: list[str], start: int, end: int) -> bool:
    last = lines[end - 1].lstrip()
    return last.endswith('"""') and (end - start > 1 or len(last) >= 6)


def _docstring(lines: list[str]) -> list[str]:
    lines = [line.rstrip() for line in lines]
    indent = _indent_of(lines[0])
    if len(lines) == 1:
        is_plain = bool(_PLAIN_DOCSTRING.fullmatch(lines[0].lstrip()))
    else:
        is_plain = (
            lines[0][len(indent) + 3 :][:1] not in ' "'
            and lines[-1] == f'{indent}"""'
            and any(x and _indent_of(x) == indent for x in lines[1:-1])
        )
    return lines if is_plain else black_statement(lines)
