"""Strip stack traces and other debug metadata."""

import re
from collections.abc import Collection

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.errors import FormatError
from pt2kit.ir.walking import walk_nodes
from pt2kit.syntax.module_stack import format_module_stack, parse_module_stack
from pt2kit.tools.edit.leaks import check_for_leaks, private_folders
from pt2kit.tools.edit.rewriting import ProgramEdit, rewrite
from pt2kit.tools.sources import Source, as_archive

_MODULES = "nn_module_stack"
_FOLDERS = re.compile(r"""(?<![^\s"'(])(?:[A-Za-z]:)?[/\\](?:[^\s"'/\\]+[/\\])+""")


def strip_debug(
    archive: Source,
    name: str | None = None,
    *,
    keep: Collection[str] = (),
    strip_modules: bool = False,
    allow_leaks: bool = False,
) -> Archive:
    """A copy without the metadata of nodes and graphs, but for the keys in `keep`.

    Module stacks stay unless `strip_modules` is set, since torch needs them to unflatten
    a program. Their classes lose the package, which is often named after a folder.

    If a folder of the stack traces also occurs in something that cannot be rewritten,
    such as an extra file, that is an error, or with `allow_leaks` a warning.
    """
    archive = as_archive(archive)
    keep = [keep] if isinstance(keep, str) else keep
    stripper = _Stripper(keep, keeps_modules=not strip_modules)
    result = rewrite(archive, name, stripper.strip)
    if "stack_trace" not in keep:
        check_for_leaks(result, name, private_folders(stripper.traces), allow_leaks)
    return result


class _Stripper:
    def __init__(self, keep: Collection[str], keeps_modules: bool) -> None:
        self.keep = keep
        self.keeps_modules = keeps_modules
        self.traces: set[str] = set()
        self._stacks: dict[str, str] = {}

    def strip(self, edit: ProgramEdit) -> None:
        module = edit.program.graph_module
        module.metadata = self._kept(module.metadata)
        for node in walk_nodes(edit.program):
            self.traces.add(node.metadata.get("stack_trace", ""))
            node.metadata = self._kept(node.metadata)
            if "assert" in node.target:
                _strip_message(node)
        edit.changed = True

    def _kept(self, metadata: dict[str, str]) -> dict[str, str]:
        kept = {key: text for key, text in metadata.items() if key in self.keep}
        if self.keeps_modules and (stack := metadata.get(_MODULES)):
            if stack not in self._stacks:
                self._stacks[stack] = _without_packages(stack)
            if self._stacks[stack]:
                kept.setdefault(_MODULES, self._stacks[stack])
        return kept


def _without_packages(stack: str) -> str:
    try:
        frames = parse_module_stack(stack)
    except FormatError:
        return ""
    plain = [frame._replace(type=_class_name(frame.type)) for frame in frames]
    return format_module_stack(plain, brackets=False)


def _class_name(qualified: str) -> str:
    # Quantizers and partitioners look for torch's own classes by their full names.
    return qualified if qualified.startswith("torch.") else qualified.rpartition(".")[2]


def _strip_message(node: s.Node) -> None:
    """An assertion's message may say where it was written."""
    for item in node.inputs:
        if item.arg.type == "as_string":
            item.arg = s.Argument(as_string=_FOLDERS.sub("", item.arg.as_string))
