"""The likely cause behind a YAML parser's complaint."""

import re

import yaml

from pt2gen.frontend.composer import position
from pt2gen.frontend.findings import Mistake
from pt2gen.frontend.limits import MAX_NESTING
from pt2gen.frontend.source import Source
from pt2gen.model import Position

# What to look for outside comments near the error, the message, and the fix.
_CAUSES = (
    ("\t", "YAML does not allow a tab here", "replace tabs with spaces"),
    ("\xa0", "this is a no-break space", "replace it with a plain space"),
    ("^```", "this is a Markdown code fence", "delete the lines with ```"),
    ("^(<{7}|={7}|>{7})", "this is a marker from git", "resolve the merge conflict"),
    (
        r"[{,]\s*(?:type|extra):\s*\w[\w.| ]*(?P<here>\[)",
        "inside braces, a type with brackets needs quotes",
        'put it in quotes, as in {type: "List[int]"}',
    ),
    (
        r'"[^"]*(?P<here>\\)[^"nt\\]',
        "between double quotes a backslash starts an escape",
        "use single quotes",
    ),
    (
        r": +(?P<here>[@`%]|[*&](?!\w))",
        "YAML gives this character a meaning",
        "put the value in quotes",
    ),
)


def explain_syntax_error(source: Source, error: yaml.MarkedYAMLError) -> Mistake:
    at = position(error.problem_mark)
    opened = position(error.context_mark) if error.context_mark else at
    # The parser often stops a line after the cause.
    for number in (at.line, at.line - 1, opened.line):
        content = source.line(number).partition("#")[0]
        for pattern, message, fix in _CAUSES:
            if found := re.search(pattern, content):
                column = found.start(found.lastgroup or 0) + 1
                return Mistake(Position(number, column), message, fix)
    problem = str(error.problem)
    if "nesting depth" in problem:  # the parser's look-ahead met its own limit first
        return Mistake(
            at, f"nesting is deeper than {MAX_NESTING} levels, which is the limit"
        )
    if error.context and opened.line != at.line:
        problem += f" ({error.context} on line {opened.line})"
    fix = "check this line's indentation and the colon above it; quote text that holds ': '"
    return Mistake(
        at, f"not valid YAML: {problem}", fix if "mapping" in problem else ""
    )
