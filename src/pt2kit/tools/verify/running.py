"""Both archives, each in a process of its own."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pt2kit import archive as archives
from pt2kit.archive.container.blobs import Region
from pt2kit.archive.pickles.payload import read_payload
from pt2kit.archive.pickles.payload_writer import PayloadStream
from pt2kit.archive.values import interpret
from pt2kit.archive.writing.output import write_stream
from pt2kit.errors import Error
from pt2kit.ir.operator_schemas import find_schema
from pt2kit.ir.operators import is_custom_operator, short_target
from pt2kit.ir.walking import walk_nodes
from pt2kit.messages import listed
from pt2kit.migrate.releases import NEEDS_IMPORT
from pt2kit.tools.verify.differences import Difference, compare_results
from pt2kit.tools.verify.inputs import flat_inputs

_WORKER = Path(__file__).with_name("worker.py")
Job = dict[str, str]  # one call, as the worker reads it


class Side:
    """An archive, and the Python that runs it."""

    def __init__(self, path: str, python: str) -> None:
        self.path, self.python, self.torch_version = path, python, ""
        with archives.open(path) as archive:
            self.release, self.program = archive.release, archive.program()
            self.has_samples = archive.sample_inputs() is not None
        self._targets = sorted({node.target for node in walk_nodes(self.program)})

    def run(self, calls: list[Job], imports: Sequence[str], folder: Path) -> None:
        job, answer = folder / "job.json", folder / "answer.json"
        is_torch = self.release.family == "torch"
        fields = {
            "archive": self.path,
            "loader": "torch.export" if is_torch else "executorch.exir",
            "imports": [*self._own_imports(), *imports],
            "calls": calls,
            "answer": str(answer),
        }
        job.write_text(json.dumps(fields), encoding="utf-8")
        answer.unlink(missing_ok=True)
        done = subprocess.run(
            [self.python, _WORKER, job],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if not answer.exists():
            last = "".join(f": {x}" for x in done.stderr.strip().splitlines()[-1:])
            raise Error(
                f"{self.path}: {self.python} gave no result, and exited with "
                f"{done.returncode}{last}"
            )
        found = json.loads(answer.read_text(encoding="utf-8"))
        self.torch_version = found.get("torch", "")
        if "error" in found:
            raise Error(self._failure(found["doing"], found["error"]))

    def _own_imports(self) -> list[str]:
        """torch's modules that register an operator. No name comes from the file."""
        schemas = filter(None, map(find_schema, self._targets))
        modules = [schema.module for schema in schemas if schema.module]
        for operator, (module, releases) in NEEDS_IMPORT.items():
            is_used = any(target.endswith(f".{operator}") for target in self._targets)
            modules += [module] if is_used and self.release in releases else []
        return modules

    def _failure(self, doing: str, error: str) -> str:
        if doing == "import torch":
            advice = "name one that has torch with --python"
            return f"{self.python} cannot import torch ({error}); {advice}"
        runner = f"torch {self.torch_version}, under {self.python},"
        text = f"{self.path}: {runner} cannot {doing}: {error}"
        if doing != "load the archive":
            return text
        if custom := [short_target(x) for x in self._targets if is_custom_operator(x)]:
            return f"{text}\nit calls {listed(custom)}; name their module with --import"
        if self.release.family == "torch" and not self.torch_version.startswith(
            f"{self.release}."
        ):
            return f"{text}\nit was written for {self.release.title}"
        return text


@dataclass(frozen=True)
class Comparison:
    """One call of both programs. `errors` holds what each raised, if it did."""

    inputs: str
    errors: tuple[str | None, str | None]
    differences: list[Difference]

    @property
    def agrees(self) -> bool:
        same_verdict = (self.errors[0] is None) == (self.errors[1] is None)
        return same_verdict and all(each.agrees for each in self.differences)


def verify(
    a: Side,
    b: Side,
    inputs: Sequence[str],
    imports: Sequence[str],
    tolerance: float | None,
) -> list[Comparison]:
    """Without `inputs`, the sample inputs of the first archive that has some are used."""
    if not (inputs or a.has_samples or b.has_samples):
        raise Error("neither archive has sample inputs; give some with --inputs")
    leader, follower = (a, b) if inputs or a.has_samples else (b, a)
    with tempfile.TemporaryDirectory(prefix="pt2kit-verify-") as name:
        folder = Path(name)
        calls = [
            _given(path, a, folder / f"{n}.given") for n, path in enumerate(inputs)
        ]
        calls = calls or [{"form": "samples", "label": "the sample inputs"}]
        for number, call in enumerate(calls):
            call["share"] = str(folder / f"{number}.inputs")
            call["result"] = str(folder / f"{number}.first")
        repeats = [
            {"form": "flat", "label": call["label"], "file": call["share"]}
            | {"result": str(folder / f"{number}.second")}
            for number, call in enumerate(calls)
        ]
        leader.run(calls, imports, folder)
        follower.run(repeats, imports, folder)
        sides = (calls, repeats) if leader is a else (repeats, calls)
        return [_compared(*pair, tolerance) for pair in zip(*sides, strict=True)]


def _given(path: str, side: Side, scratch: Path) -> Job:
    if not path.lower().endswith(".npz"):
        return {"form": "call", "label": path, "file": os.path.abspath(path)}
    payload = PayloadStream(flat_inputs(path, side.program))
    write_stream(payload, scratch, [], None)
    return {"form": "flat", "label": path, "file": str(scratch)}


def _compared(a: Job, b: Job, tolerance: float | None) -> Comparison:
    first, second = _result(a), _result(b)
    errors = first.get("error"), second.get("error")
    found = [] if any(errors) else compare_results(first, second, tolerance)
    return Comparison(a["label"], errors, found)


def _result(call: Job) -> Any:
    where, data = f"the result for {call['label']}", Path(call["result"]).read_bytes()
    return interpret(read_payload(Region(data), where), where)
