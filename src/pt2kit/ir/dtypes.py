"""The element types of the schema, and what torch and numpy call them."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from pt2kit.errors import Error, FormatError
from pt2kit.ir.unknown import member_name
from pt2kit.messages import listed, quoted
from pt2kit.on_demand import regex
from pt2kit.records import dataclass, field
from pt2schema import ScalarType, UnknownMember

if TYPE_CHECKING:
    import numpy as np

_NUMPY_OWN = regex(r"bool|u?int(8|16|32|64)|float(16|32|64)|complex(64|128)")


@dataclass(frozen=True)
class DType:
    name: str  # torch's, without "torch."
    number: ScalarType
    itemsize: int
    storage_class: str | None = None  # newer dtypes are pickled on untyped storages
    code: str | None = field(default=None, kw_only=True)  # in a safetensors file
    # A dtype of numpy's own that holds each value exactly, where this one is not.
    wider: str | None = field(default=None, kw_only=True)

    def numpy(self) -> "np.dtype[Any]":
        """numpy's, or that of ml_dtypes, or else one that only holds the bytes."""
        import numpy as np

        if _NUMPY_OWN.fullmatch(self.name):
            return np.dtype(self.name).newbyteorder("<")
        import ml_dtypes

        pair = [("real", "<f2"), ("imag", "<f2")]  # older ml_dtypes has no complex32
        opaque = pair if self.name == "complex32" else f"V{self.itemsize}"
        found: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name, opaque))
        return found if found.itemsize == self.itemsize else np.dtype(opaque)


# One for each member of ScalarType; `make check` names a missing one.
_ROWS = (
    DType("uint8", ScalarType.BYTE, 1, "ByteStorage", code="U8"),
    DType("int8", ScalarType.CHAR, 1, "CharStorage", code="I8"),
    DType("int16", ScalarType.SHORT, 2, "ShortStorage", code="I16"),
    DType("int32", ScalarType.INT, 4, "IntStorage", code="I32"),
    DType("int64", ScalarType.LONG, 8, "LongStorage", code="I64"),
    DType("float16", ScalarType.HALF, 2, "HalfStorage", code="F16"),
    DType("float32", ScalarType.FLOAT, 4, "FloatStorage", code="F32"),
    DType("float64", ScalarType.DOUBLE, 8, "DoubleStorage", code="F64"),
    DType("complex32", ScalarType.COMPLEXHALF, 4, wider="complex64"),
    DType("complex64", ScalarType.COMPLEXFLOAT, 8, "ComplexFloatStorage", code="C64"),
    DType("complex128", ScalarType.COMPLEXDOUBLE, 16, "ComplexDoubleStorage"),
    DType("bool", ScalarType.BOOL, 1, "BoolStorage", code="BOOL"),
    DType(
        "bfloat16",
        ScalarType.BFLOAT16,
        2,
        "BFloat16Storage",
        code="BF16",
        wider="float32",
    ),
    DType("uint16", ScalarType.UINT16, 2, code="U16"),
    DType("float8_e4m3fn", ScalarType.FLOAT8E4M3FN, 1, code="F8_E4M3", wider="float32"),
    DType("float8_e5m2", ScalarType.FLOAT8E5M2, 1, code="F8_E5M2", wider="float32"),
    DType(
        "float8_e4m3fnuz",
        ScalarType.FLOAT8E4M3FNUZ,
        1,
        code="F8_E4M3FNUZ",
        wider="float32",
    ),
    DType(
        "float8_e5m2fnuz",
        ScalarType.FLOAT8E5M2FNUZ,
        1,
        code="F8_E5M2FNUZ",
        wider="float32",
    ),
    DType(
        "float8_e8m0fnu", ScalarType.FLOAT8E8M0FNU, 1, code="F8_E8M0", wider="float32"
    ),
    DType("uint32", ScalarType.UINT32, 4, code="U32"),
    DType("uint64", ScalarType.UINT64, 8, code="U64"),
)
DTYPES: Mapping[str, DType] = MappingProxyType({dtype.name: dtype for dtype in _ROWS})

_BY_NUMBER = {int(dtype.number): dtype for dtype in DTYPES.values()}


def dtype_of(number: int) -> DType:
    """The dtype that a `ScalarType` stands for."""
    if number not in _BY_NUMBER:
        raise FormatError(
            f"{getattr(number, 'value', number)} is not the number of a known dtype"
        )
    return _BY_NUMBER[number]


def dtype_name(number: ScalarType) -> str:
    """Such as "float32"."""
    known = _BY_NUMBER.get(number)
    return known.name if known else member_name(number).lower()


def spelled_dtype(given: object) -> ScalarType:
    """From a `ScalarType`, torch's name with or without "torch.", or a dtype of numpy's."""
    if isinstance(given, ScalarType):
        return given
    is_numpy_scalar = isinstance(given, type) and hasattr(given, "dtype")
    name = given.__name__ if is_numpy_scalar else str(given)  # type: ignore[attr-defined]
    if (known := DTYPES.get(name.removeprefix("torch."))) is None:
        raise Error(f"{quoted(name)} is no dtype; there are {listed(DTYPES, 30)}")
    return known.number


def dtype_number(name: str) -> Any:
    """The inverse of `dtype_name`: a `ScalarType`, an `UnknownMember`, or else None."""
    if name in DTYPES:
        return DTYPES[name].number
    unknown = re.fullmatch(r"unknown\((-?[0-9]{1,19})\)", name)
    return unknown and UnknownMember(value=int(unknown[1]))
