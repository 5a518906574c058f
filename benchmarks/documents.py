"""Large, seeded documents of other formats than torch's, laid out as their tools do."""

import base64
import json
import random
from typing import Any

_WORDS = [
    *("the", "of", "model", "loss", "data", "=", "import", "for", "in", "return"),
    *("self", "np.array(x)", "df['a']", '"label"', "0.125", "print(", ")", "#"),
]
_RARE_WORDS = ["größe", "→", "数据", "✅"]


def _line(rng: random.Random) -> str:
    """Few lines are alike, and one in twenty goes beyond ASCII."""
    words = rng.choices(_WORDS, k=rng.randint(1, 12))
    words.append(rng.choice(_RARE_WORDS) if rng.random() < 0.05 else "")
    return f"{' '.join(words)}x{rng.randrange(100_000)}\n"


def _lines(rng: random.Random, most: int) -> list[str]:
    return [_line(rng) for _ in range(rng.randint(1, most))]


def _image(rng: random.Random, size: int) -> str:
    return base64.b64encode(rng.randbytes(rng.randint(size // 2, size))).decode()


def _output(rng: random.Random, count: int, image_share: float) -> dict[str, Any]:
    if rng.random() < image_share:
        data = {"image/png": _image(rng, 60_000) + "\n", "text/plain": _lines(rng, 1)}
        metadata = {"needs_background": "light"}
        return {"output_type": "display_data", "data": data, "metadata": metadata}
    stream: dict[str, Any] = {
        "output_type": "stream",
        "name": "stdout",
        "text": _lines(rng, 12),
    }
    result: dict[str, Any] = {"output_type": "execute_result", "execution_count": count}
    result |= {"data": {"text/plain": _lines(rng, 8)}, "metadata": {}}
    error: dict[str, Any] = {
        "output_type": "error",
        "ename": "KeyError",
        "evalue": _line(rng),
    }
    error["traceback"] = [f"\x1b[0;31m{line}" for line in _lines(rng, 6)]
    return rng.choices([stream, result, error], [5, 5, 1])[0]


def _cell(rng: random.Random, count: int, image_share: float) -> dict[str, Any]:
    cell: dict[str, Any] = {"cell_type": "markdown", "id": rng.randbytes(4).hex()}
    cell["metadata"] = {"tags": ["slow"]} if rng.random() < 0.2 else {}
    cell["source"] = _lines(rng, 12) if rng.random() < 0.9 else _line(rng)
    if rng.random() < 0.7:
        outputs = [_output(rng, count, image_share) for _ in range(rng.randrange(3))]
        cell |= {"cell_type": "code", "execution_count": count, "outputs": outputs}
    return cell


def notebook(cells: int, image_share: float) -> bytes:
    """With sorted keys, as Jupyter saves it, so an output's tag comes late."""
    rng = random.Random(0)
    tree = {
        "cells": [_cell(rng, count, image_share) for count in range(cells)],
        "metadata": {"kernelspec": {"display_name": "Python 3", "name": "python3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(tree, indent=1, sort_keys=True, ensure_ascii=False).encode()


def _geometry(rng: random.Random, places: int) -> dict[str, Any]:
    def path(size: int) -> list[list[float]]:
        return [
            [round(rng.uniform(-x, x), places) for x in (180, 90)] for _ in range(size)
        ]

    shapes = {"Point": path(1)[0], "LineString": path(6), "Polygon": [path(12)]}
    if rng.random() < 0.05:
        parts = [_geometry(rng, places) for _ in range(2)]
        return {"type": "GeometryCollection", "geometries": parts}
    kind = rng.choice(list(shapes))
    return {"type": kind, "coordinates": shapes[kind]}


def geojson(features: int) -> bytes:
    """Half the features have six decimal places, and half every digit of a float."""
    rng = random.Random(0)

    def feature(number: int) -> dict[str, Any]:
        properties = {"name": _line(rng), "population": rng.randrange(10**6)}
        return {
            "type": "Feature",
            **rng.choice([{}, {"id": number}, {"id": f"way/{number}"}]),
            "geometry": _geometry(rng, rng.choice([6, 17])),
            "properties": properties | {"source": "survey", "note": None},
        }

    tree = {"type": "FeatureCollection", "features": [*map(feature, range(features))]}
    return json.dumps(tree, separators=(",", ":")).encode()


def _block(rng: random.Random) -> dict[str, Any]:
    text, call = "".join(_lines(rng, 6)), rng.randbytes(8).hex()
    if rng.random() < 0.01:
        return {"type": "image", "media_type": "image/png", "data": _image(rng, 8000)}
    arguments = {"query": _line(rng), "limit": 10, "filters": [{"year": 2020}]}
    blocks: list[dict[str, Any]] = [
        {"type": "text", "text": text},
        {"type": "tool_call", "id": call, "name": "search", "input": arguments},
        {"call_id": call, "content": text, "is_error": False, "type": "tool_result"},
    ]
    return rng.choice(blocks)


def chat(messages: int) -> bytes:
    rng = random.Random(0)

    def message(number: int) -> dict[str, Any]:
        if number % 2 == 0:
            return {"role": "user", "content": _line(rng)}
        blocks = [_block(rng) for _ in range(rng.randint(1, 3))]
        return {"role": "assistant", "content": blocks, "tokens": rng.randrange(4000)}

    return json.dumps({"messages": [*map(message, range(messages))]}).encode()
