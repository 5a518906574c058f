"""Names the files that people mistake for a .pt2 archive."""

import json
import re
from collections.abc import Collection

from pt2kit.messages import listed, quoted

HEAD_BYTES = 4096
BARE_PROGRAM = "a program's JSON, without the archive that holds its weights"

CHECKPOINT = (
    "a torch.save checkpoint. It holds pickled objects, not a graph; export the model "
    "with torch.export and write it with torch.export.save"
)
_PROGRAM_KEYS = r'"(?:graph_module|opset_version|range_constraints|schema_version)"'

_SIGNATURES = (
    (rb"\Z", "an empty file"),
    (rb"PK?\x03?\Z", "a file that is cut off after its first bytes"),
    (
        rb"(?:\.\./)*(?:\.git)?/annex/objects/",
        "a git-annex pointer; fetch the real file with `git annex get`",
    ),
    (
        rb".{4}ET\d\d",
        "an ExecuTorch .pte file, which devices run. pt2kit reads the archives that "
        "exir.save writes",
    ),
    (rb".{4}FT\d\d", "an ExecuTorch .ptd file of tensor data"),
    (rb".{4}TFL3", "a TensorFlow Lite model"),
    (rb".{4}PTMF", "a TorchScript module for the mobile interpreter"),
    (rb'.{4}\0{4}\{\s*["}]', "a safetensors file, which holds weights and no graph"),
    (rb"GGUF", "a GGUF model"),
    (rb"\x93NUMPY", "a numpy .npy array"),
    (rb"\x89HDF", "an HDF5 file"),
    (rb"\x80[\x02-\x05](?:\x95.{8})?\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19", CHECKPOINT),
    (rb"\x80[\x02-\x05]", "a Python pickle"),
    (rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]", "an ONNX model"),
    (rb"\x1f\x8b", "a gzip file; decompress it first"),
    (rb"\xfd7zXZ", "an xz file; decompress it first"),
    (rb"BZh\d", "a bzip2 file; decompress it first"),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard file; decompress it first"),
    (rb"7z\xbc\xaf", "a 7-Zip file; unpack it first"),
    (rb".{257}ustar", "a tar file; unpack it first"),
    (rb"\0+\Z", "a file that starts with zeros, as an unfinished download does"),
)
_TEXT_SIGNATURES = (
    (
        r"version https://git-lfs",
        "a Git LFS pointer; fetch the real file with `git lfs pull`",
    ),
    (
        r"(?i:<!doctype html|<html)",
        "an HTML page; a download probably fetched the page and not the file",
    ),
    (r"\{.*" + _PROGRAM_KEYS, BARE_PROGRAM),
    (r"[{\[]\s*[\"{}\[\]]", "a JSON file that is no program"),
)


def describe(data: bytes) -> str | None:
    """What a file that is not a zip file is, from its first bytes."""
    head = data[:HEAD_BYTES]
    for pattern, description in _SIGNATURES:
        if re.match(pattern, head, re.DOTALL):
            return description
    encoding = json.detect_encoding(head)
    text = head.decode(encoding, "replace").lstrip()
    for start, description in _TEXT_SIGNATURES:
        if re.match(start, text, re.DOTALL):
            return description
    return "UTF-16 text" if encoding == "utf-16" else None


def describe_members(names: Collection[str]) -> str:
    """What a zip file or folder without a program is, from the names in it."""
    leaves = {name.rpartition("/")[2] for name in names}
    archives = [name for name in names if name.endswith(".pt2")]
    if not names:
        return "an empty zip file or folder"
    if {"data.pkl", "constants.pkl"} <= leaves:
        return "a TorchScript module, written by torch.jit.save"
    if "data.pkl" in leaves:
        return CHECKPOINT
    if "extern_modules" in leaves:
        return "a torch.package file"
    if all(name.endswith(".npy") for name in names):
        return "a numpy .npz file"
    if archives:
        return f"a zip file or folder that holds {quoted(archives[0])}; open that file"
    if "archive_format" in leaves or "serialized_state_dict.pt" in leaves:
        return "an archive without an exported program"
    return f"a zip file or folder of other things: {listed(names, 3)}"
