"""The user's module of hand-written steps, which is read here and never run."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pt2gen.compat.report import GUESS_ADVICE
from pt2gen.compat.rules import Change
from pt2gen.diagnostics import Diagnostic, Refusal, did_you_mean, printable
from pt2gen.evolution.plans import Plan
from pt2gen.files import Edits, read_file, shown
from pt2gen.model import Position
from pt2gen_templates.python.runtime._step_names import FUNCTION_NAME, function_name

_COVERS = "Covers:"
_HEAD = '''\
"""Hand-written steps between versions of the schema. `pt2gen migration` adds to them.

A function takes one value of its type as plain JSON, and returns it for the other
version. Defaults are filled in, declared renames are done, and the values inside it are
converted already. Removed fields are still there, and are dropped afterwards.
"""
'''
_IMPORT = "from typing import Any"
_SKELETON = '''

def {up}(value: Any) -> Any:
    """From {old} to {new}.

    {covers}
{changes}
    """
    raise NotImplementedError


# To write version {old} as well, undo it here.
# def {down}(value: Any) -> Any:
#     return value
'''


@dataclass(frozen=True)
class _Function:
    at: Position
    is_written: bool = True
    covers: str | None = None  # what its docstring lists, if it has such a list
    returns_nothing: bool = False


class StepsModule:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = read_file(path) if path.exists() else b""
        try:
            self._functions = dict(_functions(ast.parse(self._saved)))
        except (SyntaxError, ValueError, RecursionError) as error:
            line = getattr(error, "lineno", None)
            message = f"not valid Python: {getattr(error, 'msg', error)}"
            at = Position(line, 1) if line else None
            raise Refusal(Diagnostic(message, shown(path), at)) from None

    def problems(self, plans: Sequence[Plan], command: str) -> Iterator[Diagnostic]:
        """Gate 4: each reason why a frozen version has no way up."""
        file = shown(self.path)
        for name, plan, changes in _needed(plans):
            message = f"version {plan.old.version} has no way up to {plan.new.version}"
            function = self._functions.get(name)
            if function is None:
                cause, fix = "is missing", f"run `{command}`, and fill in the function"
                if any(change.is_guess for change in changes):
                    fix += f". {GUESS_ADVICE.removesuffix('.')}"
            elif not function.is_written:
                cause, fix = (
                    "is not written yet",
                    "replace its `raise NotImplementedError`",
                )
            elif changes := [x for x in changes if not _is_covered(x, function)]:
                cause = "does not cover every change"
                fix = f"handle these too, and list them under `{_COVERS}` in its docstring"
            else:
                continue
            at, details = function.at if function else None, tuple(map(_line, changes))
            yield Diagnostic(f"{message}: {name} {cause}", file, at, "", details, fix)
        for name, function in self._functions.items():
            if function.returns_nothing:
                message, fix = f"{name} returns nothing", "end it with `return value`"
                yield Diagnostic(message, file, function.at, fix=fix)
        possible = [
            function_name(type_, plan.new.version, is_up=is_up)
            for plan in (plans if self._functions else ())
            for type_ in sorted(plan.steppable)
            for is_up in (True, False)
        ]
        for name in sorted(self._functions.keys() - set(possible)):
            message = f"{name} would never be called"
            rule = "name a version that has one before it, and a type that both have"
            fix = did_you_mean(name, possible) or rule
            yield Diagnostic(message, file, self._functions[name].at, fix=fix)

    def edits_to_start(self, plans: Sequence[Plan]) -> Edits:
        """A skeleton for each missing function, after all that the file has."""
        text = "".join(
            _SKELETON.format(
                up=name,
                down=re.sub(r"^upgrade_(.+)_to_", r"downgrade_\1_from_", name),
                old=plan.old.version,
                new=plan.new.version,
                covers=_COVERS,
                changes="\n".join(f"        {_escaped(_line(x))}" for x in changes),
            )
            for name, plan, changes in _needed(plans)
            if name not in self._functions
        )
        if not text:
            return {}
        if not self._saved.strip():
            text = f"{_HEAD}\n{_IMPORT}\n{text}"
        elif not re.search(rb"^from typing import .*\bAny\b", self._saved, re.M):
            text = text.replace("(value: Any) -> Any:", "(value):")
        text = "\n" * (self._saved[-1:] not in b"\n") + text
        text = text.replace("\n", "\r\n" if b"\r\n" in self._saved else "\n")
        return {self.path: self._saved + text.encode()}


def _needed(plans: Sequence[Plan]) -> Iterator[tuple[str, Plan, Sequence[Change]]]:
    for plan in plans:
        for type_, changes in plan.by_hand.items():
            yield function_name(type_, plan.new.version, is_up=True), plan, changes


def _line(change: Change) -> str:
    return str(change).split(maxsplit=1)[1]  # without the bump


def _escaped(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')


def _is_covered(change: Change, function: _Function) -> bool:
    path = re.escape(printable(change.path))
    return function.covers is None or bool(
        re.search(rf"(?<![\w.]){path}(?![\w.])", function.covers)
    )


def _functions(module: ast.Module) -> Iterator[tuple[str, _Function]]:
    for statement in module.body:
        at = Position(statement.lineno, statement.col_offset + 1)
        function, names = _Function(at), []
        match statement:
            case ast.FunctionDef(name=name):
                _, has_list, covers = (ast.get_docstring(statement) or "").partition(
                    _COVERS
                )
                is_written = not any(map(_is_placeholder, statement.body))
                listed = covers if has_list else None
                is_silent = not any(map(_gives_result, ast.walk(statement)))
                function = _Function(at, is_written, listed, is_silent)
                names = [name]
            case ast.Assign(targets=targets):
                names = [x.id for x in targets if isinstance(x, ast.Name)]
            case ast.AnnAssign(target=ast.Name(id=name)):
                names = [name]
            case ast.ImportFrom(names=imported):
                names = [x.asname or x.name for x in imported]
        yield from ((name, function) for name in names if FUNCTION_NAME.fullmatch(name))


def _gives_result(node: ast.AST) -> bool:
    """A refusal is a result too."""
    is_return = isinstance(node, ast.Return) and node.value is not None
    return is_return or isinstance(node, ast.Raise)


def _is_placeholder(statement: ast.stmt) -> bool:
    match statement:
        case ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name))):
            return name == "NotImplementedError"
    return False
