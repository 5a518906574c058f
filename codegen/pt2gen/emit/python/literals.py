"""Schema text as Python literals. This is the only way that it reaches generated code."""

from pt2gen.diagnostics import printable


def string(text: str) -> str:
    if text.isascii() and text.isidentifier():  # as most are
        return f'"{text}"'
    # ASCII only: what counts as printable differs between Python versions.
    body = text.encode("unicode_escape").decode("ascii")
    if '"' in body and "'" not in body:
        return f"'{body}'"
    return '"' + body.replace('"', '\\"') + '"'


def literal(value: object) -> str:
    """A JSON value, or a tuple of such."""
    if isinstance(value, str):
        return string(value)
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return tuple_text([literal(item) for item in value])
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items())
            + "}"
        )
    return repr(value)


def tuple_text(items: list[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def docstring(text: str, indent: str = "    ") -> str:
    """A docstring at this indent; nothing for no text."""
    if not text:
        return ""
    escaped = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    lines = [printable(line.rstrip()) for line in escaped.split("\n")]
    if len(lines) > 1:
        rest = "".join(f"\n{indent}{x}" if x else "\n" for x in lines[1:])
        return f'"""{lines[0]}{rest}\n{indent}"""'
    # A space keeps a last quote apart from the closing ones.
    return '"""' + lines[0] + " " * text.endswith('"') + '"""'
