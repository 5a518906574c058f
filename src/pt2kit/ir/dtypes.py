"""The element types of the schema, and what torch and numpy call them."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from pt2kit.errors import FormatError
from pt2schema import ScalarType

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True)
class DType:
    name: str  # torch's, without "torch."
    number: ScalarType
    itemsize: int
    storage_class: str | None = None  # newer dtypes are pickled on untyped storages

    def numpy(self) -> "np.dtype[Any]":
        import numpy as np

        if not self.name.startswith(("bfloat", "float8", "complex32")):
            return np.dtype(self.name).newbyteorder("<")
        import ml_dtypes

        # Older releases of ml_dtypes have no complex32.
        pair = [("real", "<f2"), ("imag", "<f2")]
        found: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name, pair))
        return found


DTYPES: Mapping[str, DType] = MappingProxyType(
    {
        dtype.name: dtype
        for dtype in (
            DType("uint8", ScalarType.BYTE, 1, "ByteStorage"),
            DType("int8", ScalarType.CHAR, 1, "CharStorage"),
            DType("int16", ScalarType.SHORT, 2, "ShortStorage"),
            DType("int32", ScalarType.INT, 4, "IntStorage"),
            DType("int64", ScalarType.LONG, 8, "LongStorage"),
            DType("float16", ScalarType.HALF, 2, "HalfStorage"),
            DType("float32", ScalarType.FLOAT, 4, "FloatStorage"),
            DType("float64", ScalarType.DOUBLE, 8, "DoubleStorage"),
            DType("complex32", ScalarType.COMPLEXHALF, 4),
            DType("complex64", ScalarType.COMPLEXFLOAT, 8, "ComplexFloatStorage"),
            DType("complex128", ScalarType.COMPLEXDOUBLE, 16, "ComplexDoubleStorage"),
            DType("bool", ScalarType.BOOL, 1, "BoolStorage"),
            DType("bfloat16", ScalarType.BFLOAT16, 2, "BFloat16Storage"),
            DType("uint16", ScalarType.UINT16, 2),
            DType("float8_e4m3fn", ScalarType.FLOAT8E4M3FN, 1),
            DType("float8_e5m2", ScalarType.FLOAT8E5M2, 1),
            DType("float8_e4m3fnuz", ScalarType.FLOAT8E4M3FNUZ, 1),
            DType("float8_e5m2fnuz", ScalarType.FLOAT8E5M2FNUZ, 1),
            DType("float8_e8m0fnu", ScalarType.FLOAT8E8M0FNU, 1),
            DType("uint32", ScalarType.UINT32, 4),
            DType("uint64", ScalarType.UINT64, 8),
        )
    }
)

_BY_NUMBER = {int(dtype.number): dtype for dtype in DTYPES.values()}


def dtype_of(number: int) -> DType:
    """The dtype that a `ScalarType` stands for."""
    if number not in _BY_NUMBER:
        raise FormatError(f"{int(number)} is not the number of a known dtype")
    return _BY_NUMBER[number]
