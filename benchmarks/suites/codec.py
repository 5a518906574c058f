"""Both engines of the generated codec, against torch's codec and four libraries.

Each peer runs in a process of its own, on the JSON of the benchmark programs and of a
public ViT, with the collector on. A time is processor time, the least of the calls made
in 0.5 to 2 seconds; freeing the result is not counted. Both engines, msgspec, pydantic
and `json.loads` run a second time at the end, so that a slow spell of the machine decides
no close race. `benchmarks/peers.py` has the peers' settings.

A codec can put the collector's work off until after the call, so decoding is also given
"with collections": the call, plus one collection of each generation with the result
alive and all older objects frozen. Memory is what `tracemalloc` sees the result hold.
For scaling, ten calls on `llama8` take turns with one on `llama80`; the median turn counts.
"""

import gc
import json
import time
import tracemalloc
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.harness import (
    LARGEST,
    PROGRAMS,
    ROOT,
    Row,
    archive_path,
    in_own_process,
    milliseconds,
    scratch,
)
from benchmarks.peers import PEERS, Peer
from pt2schema import dumps

# Someone else's file, so it lies beside the checkout, if anywhere.
VIT = ROOT.parent / "shared" / "corpus" / "public" / "vit_b_32-8.20.model.json"
ENGINES = {"c": "C engine", "python": "Python codec"}
CLOSE_RIVALS = ("c", "msgspec", "python", "pydantic", "json.loads")
WITH_COLLECTIONS = "decode with collections"

Figures = dict[str, dict[str, float]]  # by peer, then by what was measured


def cpu_seconds(work: Callable[[], object]) -> float:
    """Wall time would flatter a short call, which slips between other processes."""
    start = time.thread_time()
    result = work()
    seconds = time.thread_time() - start
    del result
    return seconds


def least_seconds(work: Callable[[], object]) -> float:
    gc.collect()
    times = [cpu_seconds(work)]
    while sum(times) < 2 and (len(times) < 10 or sum(times) < 0.5):
        times.append(cpu_seconds(work))
    return min(times)


def collection_seconds(work: Callable[[], object], runs: int) -> float:
    gc.collect()
    gc.freeze()
    times = []
    for _ in range(runs):
        result = work()
        times.append(cpu_seconds(lambda: [gc.collect(age) for age in range(3)]))
        del result
    gc.unfreeze()
    return min(times)


def measure_program(name: str, peer: Peer, data: bytes) -> dict[str, float]:
    seconds = least_seconds(lambda: peer.decode(data))
    figures = {"decode": seconds}
    if (encode := peer.encode) is None:
        return figures
    runs = 10 if seconds < 0.2 else 1
    figures[WITH_COLLECTIONS] = seconds + collection_seconds(
        lambda: peer.decode(data), runs
    )
    program = peer.decode(data)
    figures["encode"] = least_seconds(lambda: encode(program))
    if json.loads(encode(program)) != json.loads(data):
        raise RuntimeError(f"{name} does not write back what it read")
    return figures


def held_bytes(peer: Peer, data: bytes) -> int:
    tracemalloc.start()
    program = peer.decode(data)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del program
    return held


def measure(name: str, paths: list[str]) -> list[dict[str, float]]:
    """The figures of one peer, for each program."""
    peer = PEERS[name]()
    texts = [Path(path).read_bytes() for path in paths]
    results = [measure_program(name, peer, data) for data in texts]
    for figures, data in zip(results, texts, strict=True):
        if peer.encode:
            figures["memory"] = held_bytes(peer, data)
    return results


def program_json(program: str) -> Path:
    path = scratch() / f"{program}.json"
    with zipfile.ZipFile(archive_path(program)) as archive:
        [member] = (x for x in archive.namelist() if x.endswith("/models/model.json"))
        path.write_bytes(archive.read(member))
    return path


def speedup(
    program: str, figures: Figures, engine: str, work: str, peer: str, least: float
) -> Row:
    ours, theirs = figures[engine][work], figures[peer][work]
    names = {"torch": "torch's codec", "msgspec": "msgspec"}
    is_headline = program == LARGEST and peer in names and work != WITH_COLLECTIONS
    return Row(
        f"{ENGINES[engine]}: {work}, speed against {peer}",
        theirs / ours,
        f"{milliseconds(ours)} against {milliseconds(theirs)}",
        at_least=least,
        headline=f"{work.title()} JSON, {engine.title()} | {names.get(peer)}"
        * is_headline,
        case=program,
    )


def memory(program: str, figures: Figures, engine: str, most: float) -> Row:
    ours, theirs = figures[engine]["memory"], figures["torch"]["memory"]
    return Row(
        f"{ENGINES[engine]}: memory of the objects, share of torch's",
        ours / theirs,
        f"{ours / 1e6:.2f} MB against {theirs / 1e6:.2f} MB"
        f" (msgspec: {figures['msgspec']['memory'] / 1e6:.2f} MB)",
        at_most=most,
        case=program,
    )


def engine_rows(program: str, figures: Figures) -> Iterator[Row]:
    for work, least in (("decode", 150), (WITH_COLLECTIONS, 150), ("encode", 50)):
        yield speedup(program, figures, "c", work, "torch", least)
        yield speedup(program, figures, "c", work, "msgspec", 1)
    yield memory(program, figures, "c", 1 / 5)


def python_rows(program: str, figures: Figures) -> Iterator[Row]:
    for peer, least in (("torch", 30), ("pydantic", 1), ("cattrs", 1)):
        yield speedup(program, figures, "python", "decode", peer, least)
    if program == LARGEST:
        ours, theirs = figures["python"]["decode"], figures["json.loads"]["decode"]
        subject = "Python codec: decode, time against json.loads"
        detail = f"{milliseconds(ours)} against {milliseconds(theirs)}"
        yield Row(subject, ours / theirs, detail, at_most=2, case=program)
    yield speedup(program, figures, "python", "encode", "torch", 7)
    yield memory(program, figures, "python", 1 / 3)


def seconds_by_turns(
    small: Callable[[], object], large: Callable[[], object]
) -> list[float]:
    """Each one's time, from the turn whose ratio is the median. Both get equal work."""
    turns = [
        [sum(cpu_seconds(small) for _ in range(10)) / 10, cpu_seconds(large)]
        for _ in range(21)
    ]
    return sorted(turns, key=lambda turn: turn[1] / turn[0])[len(turns) // 2]


def measure_scaling(paths: list[str]) -> tuple[list[int], dict[str, list[float]]]:
    """The nodes of two programs, and the Python codec's seconds for each."""
    decode = PEERS["python"]().decode
    small, large = (Path(path).read_bytes() for path in paths)
    times = {"decode": seconds_by_turns(lambda: decode(small), lambda: decode(large))}
    few, many = decode(small), decode(large)
    times["encode"] = seconds_by_turns(lambda: dumps(few), lambda: dumps(many))
    return [len(x.graph_module.graph.nodes) for x in (few, many)], times


def scaling_rows(paths: list[Path]) -> Iterator[Row]:
    env = {"PT2GEN_PURE_PYTHON": "1"}
    (few, many), times = in_own_process(measure_scaling, paths, env=env)
    for work, (short, long) in times.items():
        yield Row(
            f"Python codec: {work}, time for ten times the nodes",
            long / short * 10 * few / many,
            f"{milliseconds(long)} for {many:,} nodes, {milliseconds(short)} for {few}",
            at_most=12,
        )


def run() -> Iterator[Row]:
    paths = {program: program_json(program) for program in PROGRAMS}
    if VIT.is_file():
        paths["ViT"] = VIT
    else:
        print(f"  The ViT rows are left out: there is no {VIT}")
    figures: dict[str, Figures] = {program: {} for program in paths}
    for peer in (*PEERS, *CLOSE_RIVALS):
        env = {"PT2GEN_PURE_PYTHON": str(int(peer == "python"))}
        results = in_own_process(measure, peer, list(paths.values()), env=env)
        for program, result in zip(paths, results, strict=True):
            earlier = figures[program].get(peer, result)
            figures[program][peer] = {k: min(x, earlier[k]) for k, x in result.items()}
    for rows in (engine_rows, python_rows):
        for program in paths:
            yield from rows(program, figures[program])
    yield from scaling_rows([paths["llama8"], paths["llama80"]])
