"""Where each container keeps what."""

import re
from typing import Literal

from pt2kit.on_demand import regex
from pt2kit.records import dataclass

Container = Literal["flat", "folders"]
DEFAULT_PROGRAM = "model"

FLAT_PROGRAM = "serialized_exported_program.json"
FLAT_SAMPLES = "serialized_example_inputs.pt"
FLAT_VERSION = "version"

FORMAT_MEMBER = "archive_format"
VERSION_MEMBER = "archive_version"
SEAL_MEMBER = ".data/serialization_id"
FOLDERS_HEADER = {
    FORMAT_MEMBER: b"pt2",
    VERSION_MEMBER: b"0",
    ".data/version": b"6\n",
    "byteorder": b"little",
}
TOP_FOLDER = "archive/"
# The members that show where an archive's root is, and what kind it is.
MARKERS: dict[str, Container] = {FORMAT_MEMBER: "folders", FLAT_PROGRAM: "flat"}
AOTINDUCTOR_FOLDER = "data/aotinductor/"
COMPILED_FOLDERS = AOTINDUCTOR_FOLDER, "data/executorch/"

EXTRA_PREFIX: dict[Container, str] = {"flat": "extra_files/", "folders": "extra/"}
PROGRAM_MEMBER = regex(r"models/(.+)\.json", re.DOTALL)
OBJECT_PREFIX = {"torchbind": "custom_obj_", "pickle": "opaque_obj_"}

# Names that a loader of that container would take for part of a program.
RESERVED: dict[Container, re.Pattern[str]] = {
    "flat": regex(r"extra_files|serialized_(state_dict|constants)\.json\Z"),
    "folders": regex(r"models/|extra/"),
}


@dataclass(frozen=True)
class TableKind:
    """The state dict, or the constants."""

    role: Literal["weights", "constants"]
    flat_stem: str
    tensor_prefix: str

    @property
    def folder(self) -> str:
        return f"data/{self.role}/"

    def payload_member(self, container: Container, program: str) -> str:
        if container == "flat":
            return f"{self.flat_stem}.pt"
        return f"{self.folder}{program}.pt"

    def config_member(self, program: str) -> str:
        return f"{self.folder}{program}_{self.role}_config.json"


WEIGHTS = TableKind("weights", "serialized_state_dict", "weight_")
CONSTANTS = TableKind("constants", "serialized_constants", "tensor_")


def program_member(container: Container, program: str) -> str:
    return FLAT_PROGRAM if container == "flat" else f"models/{program}.json"


def samples_member(container: Container, program: str) -> str:
    return FLAT_SAMPLES if container == "flat" else f"data/sample_inputs/{program}.pt"
