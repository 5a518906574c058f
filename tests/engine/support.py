"""Builds of the engine, and processes that use them."""

import os
import runpy
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.paths import ROOT

BUILD = runpy.run_path(str(ROOT / "engine" / "build.py"))
PORTABLE = "-DPT2GEN_PORTABLE"
"""Builds the code that processors without SSE2 get."""

SANITIZERS = ("-g", "-O1", "-UNDEBUG", "-fsanitize=address,undefined")
SANITIZERS += ("-fno-sanitize-recover=all",)


def on_a_small_stack(check):
    before = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(check).result()
    finally:
        threading.stack_size(before)


def build_engine(folder, *flags):
    BUILD["build"](folder, ["-Werror", *flags])
    return folder


def environment(*folders, **variables):
    """For a process that finds these folders first, and is free to use the engine."""
    inherited = {k: v for k, v in os.environ.items() if k != "PT2GEN_PURE_PYTHON"}
    path = [*map(str, folders), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**inherited, "PYTHONPATH": os.pathsep.join(path), **variables}


def sanitizer_variables():
    """Python itself is not instrumented, and never frees all that it holds."""
    ask = [*BUILD["compiler"](), "-print-file-name=libasan.so"]
    return {
        "LD_PRELOAD": subprocess.check_output(ask, text=True).strip(),
        "PYTHONMALLOC": "malloc",
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=8",
    }


def run_python(code, *folders, **variables):
    env = environment(*folders, **variables)
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done
