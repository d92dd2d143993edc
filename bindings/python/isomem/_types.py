"""Type aliases, and the C library's names for NumPy's element types."""

import ctypes
import enum
import operator
from functools import cache
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from isomem import capi

Array: TypeAlias = npt.NDArray[Any]
Buffer: TypeAlias = Any  # an array, or anything with the buffer protocol or DLPack
Number: TypeAlias = int | float | np.number[Any]

bfloat16: np.dtype[Any] = np.dtype([("bfloat16", np.uint16)])

INT_MAX = 2**31 - 1

_NAMES: dict[np.dtype[Any], str] = {
    **{np.dtype(name): name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")},
    np.dtype(np.longdouble): "longdouble",
    np.dtype(np.float16): "half",
    np.dtype(np.float32): "float",
    np.dtype(np.float64): "double",
    np.dtype(np.complex64): "complexf",
    np.dtype(np.complex128): "complexd",
    bfloat16: "bfloat16",
}


class Named(str, enum.Enum):
    """Constants for which their names in any case also do."""

    def __str__(self) -> str:
        return str(self.value)

    @classmethod
    def _missing_(cls, value: object) -> Any:
        return cls.__members__.get(str(value).upper())


def name_of(dtype: np.dtype[Any]) -> str:
    """As in the names of the typed routines. It is empty if they have no such type."""
    # ml_dtypes has a bfloat16 of its own.
    return _NAMES.get(dtype) or ("bfloat16" if dtype.name == "bfloat16" else "")


@cache
def typed(stem: str, dtype: np.dtype[Any], prefix: str = "") -> Any:
    """The C function for an element type, such as shmem_ctx_int64_atomic_add."""
    for family in ("shmem", "shmemx"):
        if function := getattr(capi, f"{family}_{prefix}{name_of(dtype)}_{stem}", None):
            return function
    known = [
        str(each)
        for each, name in _NAMES.items()
        if any(hasattr(capi, f"{family}_{prefix}{name}_{stem}") for family in ("shmem", "shmemx"))
    ]
    raise TypeError(f"{stem} does not take {dtype}; it takes {', '.join(known)}")


def c_int(number: SupportsIndex, name: str) -> int:
    """ctypes would silently drop the upper bits."""
    value = operator.index(number)
    if not -INT_MAX <= value <= INT_MAX:
        raise ValueError(f"{name} {value} is out of range")
    return value


def scalar(value: Any, dtype: np.dtype[Any]) -> int | float:
    """A value as an element of an integer or floating type, which must be able to hold it."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if dtype.kind == "f":
        return ctypes.c_double(value).value
    number = operator.index(value)
    lowest = -(1 << 8 * dtype.itemsize - 1) if dtype.kind == "i" else 0
    if not lowest <= number < lowest + (1 << 8 * dtype.itemsize):
        raise OverflowError(f"{dtype} cannot hold {number}")
    return number
