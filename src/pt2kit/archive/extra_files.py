"""The mapping behind `Archive.extra_files`."""

from collections.abc import Iterator, Mapping, MutableMapping

from pt2kit.archive.container.blobs import Blob, Region
from pt2kit.archive.container.names import check_extra_file, check_new_name


class ExtraFiles(MutableMapping[str, bytes]):
    """Contents by name, each read when asked for. Text is stored as UTF-8."""

    def __init__(self, blobs: Mapping[str, Blob]) -> None:
        self.blobs = dict(blobs)

    def __getitem__(self, name: str) -> bytes:
        return self.blobs[name].read()

    def __setitem__(self, name: str, content: bytes | str) -> None:
        if name not in self.blobs:  # whoever unzips the archive takes it for a path
            check_new_name("an extra file", name)
        self.carry(name, content)

    def carry(self, name: str, content: bytes | str) -> None:
        """Set a file under any key that torch takes, such as `../config.json`."""
        data = content.encode() if isinstance(content, str) else memoryview(content)
        blob = Region(bytes(data))
        check_extra_file(name, blob)
        self.blobs[name] = blob

    def __delitem__(self, name: str) -> None:
        del self.blobs[name]

    def __contains__(self, name: object) -> bool:
        return name in self.blobs

    def __iter__(self) -> Iterator[str]:
        return iter(self.blobs)

    def __len__(self) -> int:
        return len(self.blobs)

    def __repr__(self) -> str:
        return f"ExtraFiles({list(self.blobs)})"
