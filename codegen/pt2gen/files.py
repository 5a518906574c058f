"""Read files with clear errors, and change several at once or not at all."""

import contextlib
import os
import re
import shutil
import signal
from collections.abc import Iterator, Mapping
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal

Edits = Mapping[Path, bytes | None]
"""The new content of each file; None deletes it."""

STAGED = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")
"""The name of a file that is written, and not yet renamed."""

_STOPS = [x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def shown(path: Path) -> str:
    """A path as the user would type it from here."""
    with contextlib.suppress(ValueError, OSError):
        return path.absolute().relative_to(Path.cwd()).as_posix()
    return str(path)


def in_repository(name: str) -> str:
    """A shown path as GitHub Actions wants it: from the root of the checkout."""
    path = Path(name).resolve()
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", path.anchor)).resolve()
    inside = [x for x in path.parents if x.is_relative_to(workspace)]
    roots = [x for x in inside if (x / ".git").exists()]
    if not roots and "GITHUB_WORKSPACE" in os.environ:
        roots = inside
    return path.relative_to(roots[-1]).as_posix() if name and roots else name


def read_file(path: Path, limit: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except OSError as error:
        raise Refusal(
            Diagnostic(f"cannot read: {error.strerror}", shown(path))
        ) from None


def apply_edits(edits: Edits) -> None:
    """Write each file beside its target, then rename them all; undo on failure."""
    # A link is written through, but deleted itself.
    edits = {
        path if new is None else path.resolve(): new for path, new in edits.items()
    }
    with contextlib.ExitStack() as locks:
        for folder in sorted({path.parent.resolve() for path in edits}):
            _remove_abandoned(folder, locks)
        with _signals_deferred():
            _apply(edits)


def _remove_abandoned(folder: Path, locks: contextlib.ExitStack) -> None:
    """Once no other run writes in a folder, what is staged there was left by a kill."""
    with contextlib.suppress(ImportError, OSError):  # not every system has locks
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        locks.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    with contextlib.suppress(OSError):
        for name in filter(STAGED.fullmatch, os.listdir(folder)):
            (folder / name).unlink()


@contextlib.contextmanager
def _signals_deferred() -> Iterator[None]:
    """Ctrl-C and its like take effect when the block ends."""
    received: list[int] = []
    try:
        with contextlib.ExitStack() as handlers:
            with contextlib.suppress(ValueError):  # only the main thread may set one
                for number in (x for x in _STOPS if signal.getsignal(x) is not None):
                    earlier = signal.signal(number, lambda n, _: received.append(n))
                    handlers.callback(signal.signal, number, earlier)
            yield
    finally:
        for caught in received:
            signal.raise_signal(caught)


def _apply(edits: Edits) -> None:
    with contextlib.ExitStack() as undo, contextlib.ExitStack() as cleanup:
        path = Path()
        try:
            staged, previous = {}, {}
            for path, content in edits.items():
                previous[path] = path.read_bytes() if path.exists() else None
                if content is not None:
                    staged[path] = _stage(path, content, cleanup)
            for path in edits:
                undo.callback(_restore, path, previous[path])
                _put(path, staged.get(path))
        except OSError as error:
            message = f"cannot write: {error.strerror}; nothing was changed"
            raise Refusal(Diagnostic(message, shown(path))) from None
        undo.pop_all()


def _stage(path: Path, content: bytes, cleanup: contextlib.ExitStack) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    with staged.open("xb") as file:
        cleanup.callback(staged.unlink, missing_ok=True)
        file.write(content)
    if path.exists():
        shutil.copymode(path, staged)
    return staged


def _put(path: Path, staged: Path | None) -> None:
    if staged is None:
        path.unlink()
    else:
        os.replace(staged, path)
    # Python trusts bytecode if the size and the second of writing are unchanged.
    if path.suffix == ".py":
        for cached in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            with contextlib.suppress(OSError):
                cached.unlink()


def _restore(path: Path, content: bytes | None) -> None:
    with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
        _put(path, None if content is None else _stage(path, content, cleanup))
