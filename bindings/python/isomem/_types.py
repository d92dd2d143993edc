"""Type aliases, and the C library's names for NumPy's element types."""

import ctypes
import enum
import math
import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

from isomem import capi

Array: TypeAlias = npt.NDArray[Any]
Buffer: TypeAlias = Any  # any array, or anything with the buffer protocol
Shape: TypeAlias = int | Sequence[int]
Number: TypeAlias = int | float | np.number[Any]

bfloat16: np.dtype[Any] = np.dtype([("bfloat16", np.uint16)])

INT_MAX = 2**31 - 1


class Opaque(np.ndarray[tuple[int, ...], np.dtype[Any]]):
    """A view of a device's memory, with which NumPy works out addresses and shapes.

    Nothing may read or write its elements, so it never leaves the package.
    """

    def __repr__(self) -> str:  # a debugger may print the variables of any frame
        return f"<device memory of {self.dtype}, shape {self.shape}>"

    __str__ = __repr__


class Wrapper:
    """What a program gets in place of an `Opaque`."""

    _view: Opaque


class Described:
    """Elements at an address, which stay there for as long as their owner lives."""

    def __init__(
        self,
        owner: object,
        address: int,
        is_read_only: bool,
        shape: tuple[int, ...],
        strides: Sequence[int] | None,
        dtype: np.dtype[Any],
    ) -> None:
        if not address and 0 not in shape:
            raise ValueError(f"an array of the shape {shape} has no address")
        self._owner, self._dtype = owner, dtype
        self.__array_interface__ = {
            "version": 3,
            "data": (address or id(self), bool(is_read_only)),  # NumPy wants one even if empty
            "typestr": f"|V{dtype.itemsize}",
            "shape": shape,
            "strides": None if strides is None else tuple(strides),
        }

    def view(self) -> Array:
        return np.asarray(self).view(self._dtype)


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
def type_code(dtype: np.dtype[Any]) -> int:
    """The SHMEMX_TYPE_ constant, or 0 if there is none."""
    return getattr(capi, f"SHMEMX_TYPE_{name_of(dtype).upper()}", 0)


DTYPES = {type_code(dtype): dtype for dtype in _NAMES}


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


def unsigned(number: SupportsIndex, name: str, bits: int = 64) -> int:
    """Likewise for a size_t, or an unsigned integer of fewer bits."""
    value = operator.index(number)
    if value >> bits:
        raise ValueError(f"{name} is {value}; it must be from 0 to 2**{bits} - 1")
    return value


def lengths_in(shape: Shape) -> tuple[int, ...]:
    given: Any = shape
    return tuple(map(operator.index, given if np.iterable(given) else (given,)))


def memory_kind(device: bool) -> int:
    if not isinstance(device, bool | np.bool_):
        raise TypeError(f"device is {device!r}; give True for this PE's device, or False")
    return capi.SHMEMX_MEM_DEVICE if device else capi.SHMEMX_MEM_HOST


def seconds(timeout: float | None) -> float:
    """None is no limit."""
    return math.inf if timeout is None else ctypes.c_double(timeout).value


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
