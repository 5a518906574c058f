"""What `inspect` reports. `--json` prints these, field for field."""

from pt2kit.records import dataclass, field


@dataclass(frozen=True, kw_only=True)
class PortSummary:
    """An input or output. A tensor has a dtype and a shape; a literal has a value."""

    name: str | None
    kind: str
    target: str | None
    type: str
    dtype: str | None = None
    shape: list[int | float | str] | None = None
    device: str | None = None
    value: object = None


@dataclass(frozen=True, kw_only=True)
class RangeSummary:
    expression: str
    min: int | None
    max: int | None
    used_by: list[str]  # the user's inputs, such as "x.shape[0]"


@dataclass(frozen=True, kw_only=True)
class WeightSummary:
    name: str
    kind: str  # as in the signature, or "unused"
    dtype: str
    shape: list[int]
    device: str
    bytes: int
    has_data: bool
    sharing: str | None  # "tied", "overlapping" or "disjoint"
    shares_with: str | None  # the first other tensor on the same storage


@dataclass(frozen=True, kw_only=True)
class ObjectSummary:
    """A pickled weight or constant that is not a plain tensor."""

    name: str
    bytes: int
    imports: list[str]


@dataclass(frozen=True, kw_only=True)
class FileSummary:
    name: str
    bytes: int


@dataclass(frozen=True, kw_only=True)
class PickleSummary:
    member: str
    tensors_only: bool
    imports: list[str]  # beyond those that tensors need
    problem: str | None


@dataclass(frozen=True, kw_only=True)
class DelegateSummary:
    name: str
    backend: str
    processed_bytes: int
    compile_specs: list[FileSummary]
    named_data: list[FileSummary]
    pickles: list[PickleSummary]
    program: "ProgramSummary"  # what the backend took over


@dataclass(frozen=True, kw_only=True)
class ProgramSummary:
    name: str
    producer: str
    schema_version: tuple[int, int]  # as written, before any upgrade
    verifiers: list[str]
    opset_version: dict[str, int]
    nodes: int  # in the top graph
    subgraphs: int
    inputs: list[PortSummary]  # the user's; weights are listed apart
    outputs: list[PortSummary]
    ranges: list[RangeSummary]
    operators: dict[str, int]  # subgraphs included, most used first
    custom_operators: list[str]
    guards: list[str]
    delegates: list[DelegateSummary]
    cpu_operators: dict[str, int]  # `operators` without the calls of delegates
    unknown_fields: list[str]
    weights: list[WeightSummary] = field(default_factory=list)
    stored_bytes: int = 0  # of the weights, each shared storage counted once
    objects: list[ObjectSummary] = field(default_factory=list)
    missing_weights: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class CompiledSummary:
    """A model that AOTInductor compiled."""

    name: str
    bytes: int
    metadata: dict[str, object]


@dataclass(frozen=True, kw_only=True)
class ArchiveSummary:
    path: str
    release: str
    layout: str  # "flat", "folders", or "json" for a bare program
    programs: list[ProgramSummary]
    pickles: list[PickleSummary] = field(default_factory=list)
    extra_files: list[FileSummary] = field(default_factory=list)
    other_members: list[FileSummary] = field(default_factory=list)
    compiled_models: list[CompiledSummary] = field(default_factory=list)
