"""What can be told of a compiled model without loading its library."""

from typing import Any

from pt2kit.archive.layout import AOTINDUCTOR_FOLDER
from pt2kit.archive.reading.contents import Contents, Member
from pt2kit.archive.reading.tables import read_json
from pt2kit.errors import FormatError
from pt2kit.messages import quoted
from pt2kit.migrate.detection import parse
from pt2kit.records import dataclass


@dataclass(frozen=True)
class CompiledModel:
    """A model that AOTInductor compiled. `metadata` is what its loader would report."""

    members: tuple[Member, ...]
    metadata: dict[str, Any]


def find_compiled(
    contents: Contents, members: tuple[Member, ...]
) -> dict[str, CompiledModel]:
    groups: dict[str, list[Member]] = {}
    for member in members:
        name, slash, _ = member.name.removeprefix(AOTINDUCTOR_FOLDER).partition("/")
        if slash and member.name.startswith(AOTINDUCTOR_FOLDER):
            groups.setdefault(name, []).append(member)
    return {
        name: CompiledModel(tuple(group), _metadata(contents, group))
        for name, group in groups.items()
    }


def _metadata(contents: Contents, members: list[Member]) -> dict[str, Any]:
    """The wrapper's, where the kernels have a file too."""
    names = [m.name for m in members if m.name.endswith("_metadata.json")]
    if not names:
        return {}
    name = max(names, key=lambda each: each.endswith("wrapper_metadata.json"))
    where = f"{contents.files.label}: {quoted(name)}"
    tree = parse(read_json(contents.files.members[name], where), f"{where}: ")
    if not isinstance(tree, dict):
        raise FormatError(f"{where}: expected a JSON object")
    return tree
