"""`stack_trace`: the lines of code that a node came from, as Python prints them."""

from typing import NamedTuple

from pt2kit.on_demand import regex

__all__ = ["Frame", "own_frame", "parse_stack_trace"]

_FRAME = regex(r'\s*File "(.*)", line (\d+)(?:, in (.*))?')
_LIBRARY = regex(r"[/\\](torch|executorch)[/\\]|^<")
_LONGEST_LINE = 2_000


class Frame(NamedTuple):
    file: str
    line: str
    function: str
    code: str


def parse_stack_trace(trace: str) -> list[Frame]:
    """The frames, outermost first. Text of any other form is passed over."""
    found: list[Frame] = []
    for line in trace.split("\n"):
        if header := _FRAME.fullmatch(line[:_LONGEST_LINE].rstrip()):
            found.append(Frame(header[1], header[2], header[3] or "", ""))
        elif found and not found[-1].code:
            found[-1] = found[-1]._replace(code=line[:_LONGEST_LINE].strip())
    return found


def own_frame(stack: list[Frame]) -> int:
    """The index of the innermost frame outside torch itself, else of the innermost."""
    own = [i for i, frame in enumerate(stack) if not _LIBRARY.search(frame.file)]
    return own[-1] if own else len(stack) - 1
