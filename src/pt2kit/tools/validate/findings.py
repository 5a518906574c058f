"""What validation reports. A code, once published, keeps its meaning."""

from typing import Literal

from pt2kit.records import dataclass, field

Severity = Literal["error", "warning"]

_WARNINGS = (
    "bad-argument",
    "bad-dialect",
    "bad-forward",
    "bad-result",
    "binary-extra-file",
    "empty-delegate",
    "foreign-pickle",
    "guard-mismatch",
    "meta-weight",
    "missing-member",
    "newer-schema",
    "no-program",
    "sample-mismatch",
    "text-in-code",
    "treespec-import",
    "unknown-field",
    "unknown-operator",
    "unloadable",
    "unloadable-module-name",
)
_ERRORS = (
    "bad-crc",
    "bad-delegate",
    "bad-expression",
    "bad-guard",
    "bad-metadata",
    "bad-name",
    "bad-payload",
    "bad-treespec",
    "duplicate-value",
    "empty-range",
    "empty-weight",
    "guard-code",
    "missing-argument",
    "missing-metadata",
    "missing-range",
    "missing-weight",
    "pickle",
    "schema",
    "signature-mismatch",
    "undefined-value",
    "unreadable",
    "use-before-definition",
    "weight-mismatch",
    "weight-storage",
    "wrong-kind",
)
CODES: dict[str, Severity] = {
    **dict.fromkeys(_ERRORS, "error"),
    **dict.fromkeys(_WARNINGS, "warning"),
}


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault. `path` is a JSON path into `program`, or else a member's name."""

    code: str
    path: str
    message: str
    program: str | None = None
    severity: Severity = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "severity", CODES[self.code])
