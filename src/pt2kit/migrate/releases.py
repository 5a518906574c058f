"""The releases that write programs, and what each one has."""

from enum import Enum
from typing import Literal

from pt2kit.errors import Error
from pt2kit.on_demand import regex
from pt2kit.records import dataclass, field

Family = Literal["torch", "executorch"]
Container = Literal["flat", "folders"]
Version = tuple[int, int]


class Feature(Enum):
    """What a release has that its schema does not show, and the first torch to have it.

    ExecuTorch has what the torch that it forked had, and what is marked for it here.
    """

    PAYLOAD_MEMBERS = (2, 2), "constants outside the program's JSON"
    PUBLISHED_SCHEMA = (2, 3), "a schema.yaml"
    SAMPLE_INPUTS = (2, 4), "sample inputs"
    REGISTERED_NAMED_TUPLES = (2, 4), "a registered named tuple"
    STACK_PARENTHESES = (2, 4), "parentheses in nn_module_stack"
    RESERVED_INPUT_NAMES = (2, 4), "an input named after a keyword or a builtin"
    INT_OUTPUTS = (2, 4), "a constant int as an output"
    NONE_OUTPUTS = (2, 4), "None as an output"
    SIZES_BELOW_TWO = (2, 4), "a dynamic size whose range starts below 2"
    MASKED_FIRST_KEYS = (2, 4), "attention whose first block of keys is all masked"
    TORCH_VERSION = (2, 5), "the version of torch that wrote the program"
    IN_PLACE_OPERATORS = (2, 5), "an in-place operator", "executorch"
    ZEROS_FOR_MASKED_ROWS = (2, 5), "zeros from attention where all keys are masked"
    RMS_NORM_IN_FLOAT32 = (2, 6), "rms_norm that works in float32 on half precision"
    STRICT_INTS = (2, 6), "only integers where the schema says int"
    FLOAT_OUTPUTS = (2, 6), "a constant float as an output"
    NULL_FIELDS = (2, 7), "null written for an optional field that is not set"
    QUOTED_INFINITY = (2, 7), "an infinity written as a string"
    STACK_BRACKETS = (2, 7), "brackets in nn_module_stack"
    SYM_INT_INPUTS = (2, 7), "a symbolic int as an input"
    BOOL_OUTPUTS = (2, 7), "a constant bool as an output"
    WHILE_LOOPS = (2, 7), "a while_loop that runs once it is loaded", "executorch"
    SCANS = (2, 7), "a scan with the arguments that it has now", "executorch"
    NONE_RESULTS = (2, 7), "None as its only result"
    COMPOUND_INPUT_SIZES = (2, 7), "an input size of several symbols", "executorch"
    RMS_NORM_FLOAT32_EPSILON = (2, 7), "the epsilon of float32 as that of rms_norm"
    FOLDERS = (2, 8), "folders in the archive"
    SCALAR_TUPLE_RESULTS = (2, 8), "a tuple of one scalar as its result"
    RAW_WEIGHTS = (2, 9), "storages as members of their own"
    QUOTED_NAN = (2, 9), "NaN written as a string"
    GUARD_CODE = (2, 9), "guard code"
    EFFECTS_WITH_NONE = (2, 10), "None beside the token of an effect"
    TRACED_INPUT_NAMES = (2, 10), "a guard on `flat_args`, or on one of `*args`"
    RAW_INTEGER_PARAMETERS = (2, 10), "a parameter of integers among the raw weights"

    def __init__(self, since: Version, text: str, also: Family | None = None) -> None:
        self.since, self.text, self.also = since, text, also

    @property
    def first(self) -> "Release":
        return next(release for release in TORCH_RELEASES if release.has(self))


# Operators that a fresh process has not registered: the module that does, and where.
NEEDS_IMPORT = {
    "map_impl": ("torch._higher_order_ops.map", ("2.5", "2.6")),
    "wrap_with_autocast": ("torch._higher_order_ops.wrap", ("2.5", "2.6")),
    "wrap_with_set_grad_enabled": (
        "torch._higher_order_ops.wrap",
        ("2.3", "2.4", "2.5", "2.6"),
    ),
}


@dataclass(frozen=True, slots=True, eq=False)
class Release:
    """A release's format. It equals its name, such as "2.6" or "executorch-1.4"."""

    family: Family
    number: Version
    schema_version: Version
    # The caller did not name it, so the current schema may stand in for its own.
    open_ended: bool = field(default=False, repr=False)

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

    def has(self, feature: Feature) -> bool:
        return self.base >= feature.since or self.family == feature.also

    @property
    def container(self) -> Container:
        return "folders" if self.has(Feature.FOLDERS) else "flat"

    @property
    def raw_weights(self) -> bool:
        """Whether storages are members of their own, not parts of a pickle."""
        return self.has(Feature.RAW_WEIGHTS)

    @property
    def sample_inputs(self) -> bool:
        """Whether the container has a member for sample inputs."""
        return self.has(Feature.SAMPLE_INPUTS)

    @property
    def writable(self) -> bool:
        return self.has(Feature.PUBLISHED_SCHEMA)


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
_NEWEST = TORCH_RELEASES[-1]
LATEST = Release("torch", _NEWEST.number, _NEWEST.schema_version, open_ended=True)

_NAME = regex(r"(?:(torch|executorch)[- ]?)?v?(\d{1,4})\.(\d{1,4})(?:[.+]\S*)?")


def operator_provider(release: Release, operator: str) -> Release:
    """The release of torch that decides whether `release` can load an operator.

    ExecuTorch resolves operators in the torch that it runs on, for which 2.13 stands,
    but keeps the short list of Python functions that it forked.
    """
    if release.family == "torch":
        return release
    is_registered = operator.startswith("torch.ops.")
    return parse_release("2.13" if is_registered else dotted(release.base))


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
    oldest = Feature.PUBLISHED_SCHEMA.first
    forks = ", ".join(map(str, EXECUTORCH_RELEASES))
    raise Error(
        f"unknown release {text!r}: choose {oldest} to {LATEST}, latest, {forks}"
    )
