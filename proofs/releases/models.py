"""The real architectures of ../shared/models, unpacked beside their recordings."""

import lzma
import shutil
from collections.abc import Collection
from pathlib import Path

MODELS = Path(__file__).resolve().parents[3] / "shared" / "models"
# What must be imported before a model loads, by the start of its name.
_LIBRARIES = {
    "pt2e_": "torch.ao.quantization.fx._decomposed",
    "torchao_": "torchao",
}


def unpack_models(folder: Path, only: Collection[str] = ()) -> list[Path]:
    """None, if ../shared is not there."""
    archives = []
    for packed in sorted(MODELS.glob("torch-*/*.pt2.xz")):
        name = packed.name.removesuffix(".pt2.xz")
        if only and name not in only:
            continue
        archives.append(folder / packed.parent.name / packed.stem)
        archives[-1].parent.mkdir(parents=True, exist_ok=True)
        archives[-1].write_bytes(lzma.decompress(packed.read_bytes()))
        for recording in packed.parent.glob(f"{name}.*npz"):
            shutil.copyfile(recording, archives[-1].with_name(recording.name))
    return archives


def library_of(archive: Path) -> str | None:
    found = (x for start, x in _LIBRARIES.items() if archive.name.startswith(start))
    return next(found, None)
