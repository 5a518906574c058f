"""Run each case with the installed torch, and write down what comes out.

usage: python worker.py CASES_FILE OUT_FILE

An answer is a list of results, each a list of tensors or numbers; or "raises", "absent"
or "skipped". Runs inside each release's environment, so it imports nothing of this project.
"""

import ctypes
import gc
import mmap
import os
import pickle
import resource
import signal
import sys
import warnings
from pathlib import Path
from typing import IO, Any

import torch

CPU_SECONDS = 2.0  # of one case
MOST_MEMORY = 2 << 30
MOST_ELEMENTS = 50_000


def live(value: Any) -> Any:
    if type(value) is list:
        return list(map(live, value))
    if type(value) is not tuple:
        return value
    constant = getattr(torch, value[0])
    if len(value) == 1:
        return constant
    _, sizes, strides, data = value
    if not data:
        return torch.empty(sizes, dtype=constant)
    return torch.frombuffer(bytearray(data), dtype=constant).as_strided(sizes, strides)


def plain(value: Any) -> list[Any]:
    """A tensor is its dtype, sizes, strides, and elements in order."""
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in plain(item)]
    if type(value) in (bool, int, float):
        dtype = torch.float64 if type(value) is float else None
        value = torch.tensor(value, dtype=dtype)
    if not torch.is_tensor(value) or value.layout != torch.strided:
        return []
    data = b""
    if 0 < value.numel() <= MOST_ELEMENTS:
        x = value.resolve_conj().resolve_neg().contiguous()
        data = ctypes.string_at(x.data_ptr(), x.numel() * x.element_size())
    return [(str(value.dtype)[6:], tuple(value.shape), value.stride(), data)]


def answer(case: dict[str, Any]) -> Any:
    _, name, overload = case["operator"].split(".")
    try:
        operator = getattr(getattr(torch.ops.aten, name), overload)
        arguments = {key: live(value) for key, value in case["arguments"].items()}
    except (AttributeError, RuntimeError):
        return "absent"
    schema = operator._schema
    if not {each.name for each in schema.arguments} >= arguments.keys():
        return "absent"
    try:
        result = operator._op(**arguments)  # an argument may be called `self`
        return list(map(plain, result if len(schema.returns) > 1 else [result]))
    except Exception:
        return "raises"


def run_from(start: int, cases: list[Any], out: IO[bytes], done: mmap.mmap) -> None:
    """`done` counts the answers that were written, for the parent to go on from."""
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    memory = pages * mmap.PAGESIZE + MOST_MEMORY
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    is_skipping = False
    for index in range(start, len(cases)):
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        is_first = cases[index]["is_first"]
        found = "skipped" if is_skipping and not is_first else answer(cases[index])
        is_skipping = isinstance(found, str) if is_first else is_skipping
        out.write(pickle.dumps(found, 4))
        done[:] = (index + 1).to_bytes(8, "little")


def main() -> None:
    warnings.simplefilter("ignore")
    gc.disable()
    torch.set_grad_enabled(False)
    cases = pickle.loads(Path(sys.argv[1]).read_bytes())
    done = mmap.mmap(-1, 8)
    with open(sys.argv[2], "wb", buffering=0) as out:
        while (start := int.from_bytes(done[:], "little")) < len(cases):
            if os.fork() == 0:  # a kernel may crash or hang, and takes only the child
                run_from(start, cases, out, done)
                os._exit(0)
            os.wait()
            if (crashed := int.from_bytes(done[:], "little")) < len(cases):
                print("crashed:", cases[crashed]["operator"], file=sys.stderr)
                out.write(pickle.dumps("raises", 4))
                done[:] = (crashed + 1).to_bytes(8, "little")


if __name__ == "__main__":
    main()
