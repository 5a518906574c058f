"""Read a checkpoint: files of tensors, an index of shards, or a folder of either."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pt2kit.archive import Tensor, describe
from pt2kit.archive.container.zip_format import LOCAL_MAGIC
from pt2kit.archive.limits import MAX_INDEX_BYTES, check_size
from pt2kit.errors import Error, FormatError, os_errors
from pt2kit.messages import listed, located, quoted
from pt2kit.tools.weights.safetensors_files import read_safetensors
from pt2kit.tools.weights.torch_files import read_torch_file

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_USUAL_FILE = "model.safetensors"
_INDEX_ENDING = ".safetensors.index.json"
_USUAL_INDEX = "model" + _INDEX_ENDING
_USUAL_PICKLES = "pytorch_model.bin", "pytorch_model.bin.index.json"
_PICKLES = (".bin", ".pt", ".pth", ".ckpt")
_LEAVES_FOLDER = re.compile(r"\A/|\A[A-Za-z]:|\\|(\A|/)\.\.(/|\Z)")


class Checkpoint(dict[str, Tensor]):
    """Tensors by name.

    `aliases` gives, for a name that the writer left out because it is tied, the name
    that it kept. `files` are the paths that were read.
    """

    def __init__(self) -> None:
        super().__init__()
        self.aliases: dict[str, str] = {}
        self.files: list[str] = []


def read_checkpoint(source: Paths) -> Checkpoint:
    """The tensors of safetensors or torch.save files, indexes or folders, still unread."""
    checkpoint = Checkpoint()
    for path in [source] if isinstance(source, str | os.PathLike) else source:
        for file in _files_in(Path(path)) if os.path.isdir(path) else [path]:
            label = os.fspath(file)
            if label.lower().endswith(".json"):
                _add_index(checkpoint, label)
            else:
                _add(checkpoint, label, *_read_file(label))
    checkpoint.aliases = {
        dropped: kept
        for dropped, kept in checkpoint.aliases.items()
        if kept in checkpoint and dropped not in checkpoint
    }
    return checkpoint


def _read_file(path: str) -> tuple[dict[str, Tensor], object]:
    """Its tensors and its metadata."""
    with os_errors("read", path), open(path, "rb") as file:
        is_zip = file.read(len(LOCAL_MAGIC)) == LOCAL_MAGIC
    return (read_torch_file(path), None) if is_zip else read_safetensors(path)


def _add(
    checkpoint: Checkpoint, path: str, tensors: Mapping[str, Tensor], metadata: object
) -> None:
    if twice := [name for name in tensors if name in checkpoint]:
        raise Error(f"{path}: an earlier file also has {listed(sorted(twice))}")
    checkpoint.update(tensors)
    checkpoint.files.append(path)
    if isinstance(metadata, dict):  # safetensors' `save_model` records ties there
        checkpoint.aliases |= {k: v for k, v in metadata.items() if isinstance(v, str)}


def _files_in(folder: Path) -> list[Path]:
    with os_errors("read", folder):
        names = sorted(x for x in os.listdir(folder) if not x.startswith("."))
    with located(str(folder)):
        return [_inside(folder, name) for name in _chosen(names)]


def _chosen(names: list[str]) -> list[str]:
    """The usual names come first: beside them may lie variants, such as one in fp16."""
    usual = [name for name in names if name in (_USUAL_FILE, _USUAL_INDEX)]
    indexes = [name for name in names if name.endswith(_INDEX_ENDING)]
    files = [name for name in names if name.endswith(".safetensors")]
    if files and not (usual or indexes):
        return files
    found = usual or indexes or [name for name in names if name in _USUAL_PICKLES]
    if len(found) == 1:
        return found
    # Any other pickle may as well hold an optimizer's state, or a trainer's settings.
    if found := found or [name for name in names if name.endswith(_PICKLES)]:
        raise Error(f"the folder holds {listed(found)}; name the one that you mean")
    raise FormatError(
        f"the folder holds no .safetensors file, no {_USUAL_INDEX} and no "
        + _USUAL_PICKLES[0]
    )


def _add_index(checkpoint: Checkpoint, path: str) -> None:
    with located(path):
        shards, metadata = _read_index(path)
        files = {shard: _inside(Path(path).parent, shard) for shard in shards}
        if absent := [shard for shard, file in files.items() if not file.exists()]:
            raise FormatError(f"its folder lacks the shards {listed(absent)}")
    _add(checkpoint, path, {}, metadata)
    for shard, names in shards.items():
        tensors, metadata = _read_file(str(files[shard]))
        if absent := [name for name in names if name not in tensors]:
            raise FormatError(
                f"{path}: it puts {listed(absent)} in {quoted(shard)}, which has no "
                "such tensor"
            )
        _add(checkpoint, str(files[shard]), {x: tensors[x] for x in names}, metadata)


def _read_index(path: str) -> tuple[dict[str, list[str]], object]:
    """The names of the tensors by shard, and the index's metadata."""
    with os_errors("read", path), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_size(path, "an index", size, MAX_INDEX_BYTES)
        data = file.read(size)
    try:
        index = json.loads(data)
    except (ValueError, RecursionError) as error:
        found = describe(data)
        cause = f"it is {found}" if found and "JSON" not in found else error
        raise FormatError(f"cannot read it as an index of shards: {cause}") from None
    places = index.get("weight_map") if isinstance(index, dict) else None
    if not isinstance(places, dict) or not all(type(x) is str for x in places.values()):
        raise FormatError(
            'it is no index of shards, which has a "weight_map" of names to files'
        )
    shards: dict[str, list[str]] = {}
    for name, shard in places.items():
        shards.setdefault(shard, []).append(name)
    return shards, index.get("metadata")


def _inside(folder: Path, name: str) -> Path:
    """The file that a name from an index, or from a listing, may stand for."""
    if _LEAVES_FOLDER.search(name):
        raise FormatError(f"the shard {quoted(name)} climbs out of the folder")
    if not name.isprintable():
        raise FormatError(f"{quoted(name)} cannot name a shard")
    path = folder / name
    with os_errors("read", quoted(name)):
        target = Path(os.path.realpath(path))
        if not any(map(target.is_relative_to, _roots(folder))):
            raise FormatError(
                f"{quoted(name)} is a link that climbs out of the folder; if you trust "
                "it, name the files themselves"
            )
        if path.exists() and not path.is_file():
            raise FormatError(f"{quoted(name)} is not a plain file")
    return path


def _roots(folder: Path) -> list[Path]:
    """In Hugging Face's cache, REPO/snapshots/REVISION holds links into REPO/blobs."""
    real = Path(os.path.realpath(folder))
    repositories = (x.parent for x in real.parents if x.name == "snapshots")
    return [real, *(x / "blobs" for x in repositories if x.name.startswith("models--"))]
