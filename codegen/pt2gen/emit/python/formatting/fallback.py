"""Ask black about one statement, inside just enough code to make it a module."""

from pt2gen.emit.python.formatting.line_breaks import INDENT, WIDTH

# What must stand before a statement that starts with such a word.
_BEFORE = {"elif": "if x:", "else": "if x:", "except": "try:"}
_BRACKETS = {"(": ("x(", ")"), "[": ("[", "]"), "{": ("{", "}")}


def black_statement(lines: list[str]) -> list[str]:
    first = lines[0].lstrip()
    indent, word = lines[0].removesuffix(first), first.split()[0].rstrip(":")
    opens_block = lines[-1].split("  # ")[0].endswith(":")
    before = [f"{INDENT * n}if x:" for n in range(len(indent) // len(INDENT))]
    after = []
    if opens_block and word == "case":
        before[-1] = before[-1].replace("if", "match")
    if opens_block and word in _BEFORE:
        before += indent + _BEFORE[word], f"{indent}{INDENT}pass"
    if opens_block:
        after = [f"{indent}{INDENT}pass"]
    if opens_block and word == "match":
        after = [f"{indent}{INDENT}case _:", f"{indent}{INDENT * 2}pass"]
    if word.startswith("@"):
        after = [f"{indent}def x(): ..."]
    formatted = _black([*before, *lines, *after])
    own = formatted[len(before) : len(formatted) - len(after)]
    return own[1:] if not own[0] else own


def black_item(lines: list[str], bracket: str) -> list[str]:
    indent = lines[0].removesuffix(lines[0].lstrip())[len(INDENT) :]
    opening, closing = _BRACKETS[bracket]
    return black_statement([indent + opening, *lines, indent + closing])[1:-1]


def _black(lines: list[str]) -> list[str]:
    import black  # slower to import than most schemas are to generate
    from black.mode import TargetVersion

    # Fixed here, so that no project's own settings can change the output.
    mode = black.Mode(target_versions={TargetVersion.PY310}, line_length=WIDTH)
    return black.format_str("\n".join(lines) + "\n", mode=mode).split("\n")[:-1]
