"""Decide which tensor of a checkpoint each weight takes, and find all that does not fit."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pt2kit.archive import Archive, Tensor
from pt2kit.ir.signature import stored_inputs
from pt2kit.ir.walking import Values
from pt2kit.messages import listed, quoted
from pt2kit.tools.weights import casting
from pt2kit.tools.weights.catalog import Weight, list_weights
from pt2kit.tools.weights.checkpoints import Checkpoint
from pt2kit.tools.weights.prefixes import Rules, renamed, rule_for, suggestion
from pt2kit.tools.weights.scattering import same_elements

_MOST_TIE_HINTS = 4


class Matching:
    """A checkpoint set against a program.

    `given` has the checkpoint's tensors under the program's names, and `old` has the
    program's own, with any new ties. Neither may be used if there are problems.
    """

    def __init__(
        self, archive: Archive, name: str | None, checkpoint: Checkpoint, rules: Rules
    ) -> None:
        self._archive, self._name = archive, name
        self._checkpoint, self._rules = checkpoint, rules
        self._weights = {weight.name: weight for weight in list_weights(archive, name)}
        self.old = archive.tensors(name)
        self.given: dict[str, Tensor] = {}
        self.problems: list[str] = []  # one for each tensor, so there may be many
        self.summaries: list[str] = []  # problems that each cover many tensors
        self._rename()

    def _rename(self) -> None:
        origins: dict[str, str] = {}
        for key, tensor in self._checkpoint.items():
            new = renamed(key, self._rules)
            if (first := origins.setdefault(new, key)) != key:
                self.problems.append(
                    f"--prefix turns both {listed([first, key])} into {quoted(new)}"
                )
            self.given[new] = tensor
        used = {rule_for(key, self._rules) for key in self._checkpoint}
        if unused := [old for old in self._rules if old not in used]:
            message = f"--prefix changes no name of the checkpoint: {listed(unused)}"
            warnings.warn(message, stacklevel=4)

    def tie(self, requested: Mapping[str, str]) -> None:
        """Make the ties that were asked for, and follow those of the checkpoint."""
        pairs = []
        for pair in requested.items():
            if absent := [key for key in pair if key not in self.old]:
                self.problems.append(f"--tie: the program has no {listed(absent)}")
            elif len({(_type(self.old[x]), self.old[x].device) for x in pair}) > 1:
                self.problems.append(
                    f"--tie: {listed(pair)} differ in dtype, shape or device"
                )
            else:
                pairs.append(pair)
        self.old = _tied(self.old, [*pairs, *self._follow_aliases()])

    def _follow_aliases(self) -> Iterator[tuple[str, str]]:
        """Give each alias its value. Yields the ties that a stripped program has lost."""
        written = {x.storage for key, x in self.old.items() if key in self.given}
        unwanted = set()
        for pair in self._checkpoint.aliases.items():
            alias, kept = (renamed(key, self._rules) for key in pair)
            ours, other = self.old.get(alias), self.old.get(kept)
            if not ours or ours.storage in written:
                continue
            if alias in self.given or kept not in self.given:
                continue
            # The writer also leaves out a slice or a transpose, which is no tie.
            if ours.shape != self.given[kept].shape or not ours.is_contiguous:
                continue
            self.given[alias] = self.given[kept]
            if kept not in self._weights:
                unwanted.add(kept)
            is_stripped = other and not (ours.has_data or other.has_data)
            if other and is_stripped and _type(ours) == _type(other):
                yield alias, kept
        for key in unwanted:
            del self.given[key]

    def check_types(self, cast: bool) -> None:
        """Compare shapes and dtypes. With `cast`, convert what can be converted."""
        uncast: dict[tuple[str, str], list[str]] = {}
        for key, new in self.given.items():
            if not (weight := self._weights.get(key)):
                continue
            old = weight.tensor
            if not cast and _needs_cast(old, new):
                uncast.setdefault((old.dtype, new.dtype), []).append(key)
                continue
            if not (problem := _mismatch(old, new)):
                self.given[key] = casting.cast(new, old.dtype)
                problem = _compiled(weight, self.given[key])
            if problem:
                self.problems.append(f"{quoted(key)} {problem}")
        for (ours, theirs), keys in uncast.items():
            self.summaries.append(
                f"the program takes {listed(keys, 3)} as {ours}, but "
                f"{'they are' if keys[1:] else 'it is'} given as {theirs}; see --cast"
            )

    def check_names(self, allow_missing: bool, allow_extra: bool) -> None:
        pickled = self._archive.opaque(self._name)
        found = []
        if objects := [key for key in self.given if key in pickled]:
            found.append(f"pickled objects cannot be replaced: {listed(objects)}")
        extra = [x for x in self.given if x not in self._weights and x not in pickled]
        missing = self._missing()
        if extra and not allow_extra:
            found.append(f"the program has no {listed(extra, 5)}; see --allow-extra")
        if missing and not allow_missing:
            found.append(
                f"nothing is given for {listed(missing, 5)}; see --allow-missing"
            )
        is_foreign = self._weights and not self.given.keys() & self._weights.keys()
        if is_foreign and not found:
            found.append("none of the names is one of the program's")
        wanted = {key: weight.tensor for key, weight in self._weights.items()}
        misnamed = extra and (missing or is_foreign)
        advice = suggestion(self._checkpoint, wanted, self._rules) if misnamed else None
        if advice and not found:
            warnings.warn(advice, stacklevel=3)
        elif advice:
            found.append(advice)
        elif missing and not allow_missing:
            found += self._advice_on(missing)
        self.summaries += found

    def _missing(self) -> list[str]:
        state = self._archive.weights(self._name)
        filled = [x for key, x in self.old.items() if key in self.given]
        views = {x.view_key for x in filled}
        storages = {x.storage for x in filled if x.has_data and is_whole(x)}
        return [
            key
            for key, x in self.old.items()
            if x.view_key not in views and x.storage not in storages
            if key in state or not x.has_data
        ]

    def _advice_on(self, missing: list[str]) -> Iterator[str]:
        state = self._archive.weights(self._name)
        if not all(key in state for key in missing):
            yield (
                "a state dict holds no constants and no buffers that are not "
                "persistent; `pt2kit edit --strip-state-dict` leaves those in place"
            )
        empty = [x for x in missing if x in state and not self.old[x].has_data]
        if not 0 < len(empty) <= _MOST_TIE_HINTS:
            return
        # Of two tied weights, torch's graph reads only one.
        unread = _unread_weights(self._archive, self._name)
        for key in empty:
            twins = [
                other
                for other, x in self.old.items()
                if other in self.given and _type(x) == _type(self.old[key])
                if (other in unread) != (key in unread)
            ]
            if len(twins) == 1:
                yield (
                    f"{quoted(key)} may have been tied to {quoted(twins[0])}; if so, "
                    f"pass --tie {quoted(f'{key}={twins[0]}')}"
                )


def is_whole(tensor: Tensor) -> bool:
    """Whether the tensor's elements, in order, are all of its storage."""
    covers = not tensor.has_data or tensor.nbytes == tensor.storage.nbytes
    return tensor.is_contiguous and not tensor.offset and covers


def _type(tensor: Tensor) -> str:
    return f"{tensor.dtype}{list(tensor.shape)}"


def _needs_cast(old: Tensor, new: Tensor) -> bool:
    differs = old.shape == new.shape and old.dtype != new.dtype
    return differs and not casting.why_not_castable(new.dtype, old.dtype)


def _mismatch(old: Tensor, new: Tensor) -> str | None:
    difference = f"is {_type(old)} in the program, but is given as {_type(new)}"
    if old.shape != new.shape:
        return difference
    if new.numel and not new.has_data:
        return "is given without data"
    if old.dtype == new.dtype:
        return None
    if reason := casting.why_not_castable(new.dtype, old.dtype):
        return f"{difference}; {reason}"
    lost = casting.first_lost_value(new, old.dtype)
    return None if lost is None else f"holds {lost}, which {old.dtype} cannot hold"


def _compiled(weight: Weight, new: Tensor) -> str | None:
    old = weight.tensor
    if not weight.delegate or (old.has_data and same_elements(old, new)):
        return None
    return (
        f"is compiled into the delegate {quoted(weight.delegate)}; replace it before "
        "lowering"
    )


def _tied(
    tensors: dict[str, Tensor], pairs: list[tuple[str, str]]
) -> dict[str, Tensor]:
    """The first of each pair, and all that is tied to it, views the second's memory."""
    moved: dict[object, Tensor] = {}

    def final(tensor: Tensor) -> Tensor:
        while tensor.view_key in moved:
            tensor = moved[tensor.view_key]
        return tensor

    for pair in pairs:
        first, second = (final(tensors[key]) for key in pair)
        if not first.is_tied_to(second):
            moved[first.view_key] = second
    result = dict(tensors)
    for key, tensor in tensors.items() if moved else ():
        to = final(tensor)
        result[key] = replace(
            tensor, storage=to.storage, strides=to.strides, offset=to.offset
        )
    return result


def _unread_weights(archive: Archive, name: str | None) -> set[str]:
    program = archive.program(name)
    values = Values(program.graph_module.graph)
    return {
        key
        for key, (_, spec) in stored_inputs(program).items()
        if spec.arg.name in values and not values.users(spec.arg.name)
    }
