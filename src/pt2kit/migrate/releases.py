"""The releases that write programs, and what each one's archive looks like."""

import re
from dataclasses import dataclass
from typing import Literal

from pt2kit.errors import Error

Family = Literal["torch", "executorch"]
Container = Literal["flat", "folders"]
Version = tuple[int, int]


@dataclass(frozen=True, slots=True, eq=False)
class Release:
    """A release's format. It equals its name, such as "2.6" or "executorch-1.4"."""

    family: Family
    number: Version
    schema_version: Version

    def __str__(self) -> str:
        prefix = "" if self.family == "torch" else f"{self.family}-"
        return prefix + dotted(self.number)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Release | str):
            return str(self) == str(other)
        return NotImplemented

    def __hash__(self) -> int:
        return hash(str(self))

    @property
    def title(self) -> str:
        """As a sentence names it: "torch 2.6", "ExecuTorch 1.4"."""
        project = "torch" if self.family == "torch" else "ExecuTorch"
        return f"{project} {dotted(self.number)}"

    @property
    def base(self) -> Version:
        """The torch release whose format this one has, or forked."""
        return self.number if self.family == "torch" else (2, 4)

    @property
    def container(self) -> Container:
        return "folders" if self.base >= (2, 8) else "flat"

    @property
    def raw_weights(self) -> bool:
        """Whether storages are members of their own, not parts of a pickle."""
        return self.base >= (2, 9)

    @property
    def sample_inputs(self) -> bool:
        """Whether the container has a member for sample inputs."""
        return self.base >= (2, 4)

    @property
    def writable(self) -> bool:
        return self.base >= (2, 3)


def dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


TORCH_RELEASES = (
    Release("torch", (2, 1), (1, 0)),
    Release("torch", (2, 2), (2, 0)),
    Release("torch", (2, 3), (5, 1)),
    Release("torch", (2, 4), (5, 3)),
    Release("torch", (2, 5), (7, 3)),
    Release("torch", (2, 6), (8, 2)),
    Release("torch", (2, 7), (8, 7)),
    Release("torch", (2, 8), (8, 8)),
    Release("torch", (2, 9), (8, 14)),
    Release("torch", (2, 10), (8, 15)),
    Release("torch", (2, 11), (8, 17)),
    *(Release("torch", (2, minor), (8, 20)) for minor in range(12, 17)),
)
EXECUTORCH_RELEASES = (
    Release("executorch", (1, 4), (5, 4)),
    Release("executorch", (1, 6), (5, 6)),
)
RELEASES = TORCH_RELEASES + EXECUTORCH_RELEASES
LATEST = TORCH_RELEASES[-1]

_NAME = re.compile(r"(?:(torch|executorch)[- ]?)?v?(\d{1,4})\.(\d{1,4})(?:[.+]\S*)?")


def parse_release(text: "str | Release") -> Release:
    """Read "2.6", "latest" or "executorch-1.4"; also "torch-2.6" and "2.6.0+cpu"."""
    if isinstance(text, Release):
        return text
    if not isinstance(text, str):  # as a number, 2.10 is 2.1
        raise Error(f'name the release as a string, such as "2.10", not as {text!r}')
    name = text.strip().lower()
    if name == "latest":
        return LATEST
    if match := _NAME.fullmatch(name):
        wanted = match[1] or "torch", (int(match[2]), int(match[3]))
        for release in RELEASES:
            if (release.family, release.number) == wanted:
                return release
    oldest = next(release for release in TORCH_RELEASES if release.writable)
    forks = ", ".join(map(str, EXECUTORCH_RELEASES))
    raise Error(
        f"unknown release {text!r}: choose {oldest} to {LATEST}, latest, {forks}"
    )
