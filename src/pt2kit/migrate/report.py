"""What a conversion has to say: notes on what it changed, and refusals."""

import pt2schema as s
from pt2kit.errors import ConversionError
from pt2kit.ir.walking import node_name
from pt2kit.migrate.releases import Feature, Release, dotted

MAX_REFUSALS_SHOWN = 10


class Report:
    """Gathers both, so that one run names all that stands in the way."""

    def __init__(self, target: Release, is_bare: bool = False) -> None:
        self.target = target
        self.is_bare = is_bare  # the program is a JSON file, with no archive around it
        self._notes: dict[str, None] = {}
        self._refusals: dict[str, list[tuple[str, str]]] = {}  # places and reasons
        self._advice: dict[str, str] = {}  # what the user can do about a feature
        self.warning: str | None = None  # of operators that may compute something else

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    @property
    def has_refusals(self) -> bool:
        return bool(self._refusals)

    def note(self, text: str) -> None:
        self._notes[text] = None

    def require(self, place: str, feature: Feature) -> None:
        if not self.target.has(feature):
            self.too_new(place, feature.text, feature.first)

    def too_new(self, place: str, feature: str, first: Release | None) -> None:
        reason = f"first in {first.title}" if first else "which no release has"
        if first and first.family == "executorch" != self.target.family:
            reason = f"only in ExecuTorch, from {dotted(first.number)}"
        self.refuse(place, feature, reason)

    def refuse(self, place: str, feature: str, reason: str) -> None:
        self._refusals.setdefault(feature, []).append((place, reason))

    def advise(self, feature: str, text: str) -> None:
        """It is shown only if following it would leave nothing else to refuse."""
        self._advice[feature] = text

    def raise_refusals(self) -> None:
        lines = []
        for feature, [(place, reason), *others] in self._refusals.items():
            where = f"{place} (and {len(others)} more)" if others else place
            lines.append(f"{where}: {feature}, {reason}")
        if not lines:
            return
        if (hidden := len(lines) - MAX_REFUSALS_SHOWN) > 0:
            lines[MAX_REFUSALS_SHOWN:] = [f"and {hidden} more"]
        if self._advice.keys() >= self._refusals.keys():
            lines += dict.fromkeys(self._advice.values())
        listing = f" {lines[0]}" if len(lines) == 1 else "\n  ".join(["", *lines])
        raise ConversionError(f"cannot convert to {self.target.title}:{listing}")


def place_of(node: s.Node) -> str:
    return node_place(node_name(node), node.target)


def node_place(name: str | None, target: str) -> str:
    operator = target.removeprefix("torch.ops.")
    return f"node {name!r} ({operator})" if name else f"a node that calls {operator}"
