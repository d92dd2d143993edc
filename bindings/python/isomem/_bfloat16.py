"""NumPy has no bfloat16, and would take the bits of ours for the number."""

from typing import Any

import numpy as np
import numpy.typing as npt

from isomem import _dlpack
from isomem._types import Array, bfloat16


def _widened(bits: Array) -> Array:
    return np.asarray(bits["bfloat16"].astype(np.uint32) << np.uint32(16)).view(np.float32)


def _rounded(numbers: Array) -> Array:
    """To the nearest, with ties to even. Going by way of a float32 would round twice."""
    with np.errstate(all="ignore"):
        doubles = numbers.astype(np.float64)
        last_place = np.maximum(np.frexp(doubles)[1], -125) - 8
        nearest = np.ldexp(np.rint(np.ldexp(doubles, -last_place)), last_place)
        singles = np.asarray(nearest, np.float32)
    return np.asarray(singles.view(np.uint32) >> np.uint32(16), np.uint16).view(bfloat16)


def castable(values: Any, dtype: npt.DTypeLike) -> Any:
    """The values in a form that NumPy converts rightly to that type."""
    if np.dtype(dtype).base == bfloat16:
        plain = np.asarray(values)
        return plain if plain.dtype == bfloat16 else _rounded(plain)
    if isinstance(values, np.ndarray | np.void) and values.dtype == bfloat16:
        return _widened(np.asarray(values))
    return values


def converted(array: Array, dtype: npt.DTypeLike) -> Array:
    """A copy of any array, of that type."""
    return np.asarray(castable(array, dtype)).astype(dtype)


class Bfloat16Array(np.ndarray[tuple[int, ...], np.dtype[Any]]):
    """One that converts its numbers rightly, and that other libraries can take."""

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        return guarded(converted(self, dtype))

    def fill(self, value: Any) -> None:
        self[...] = value

    def __setitem__(self, key: Any, values: Any) -> None:
        super().__setitem__(key, values if isinstance(key, str) else castable(values, self.dtype))

    def __dlpack__(self, *, max_version: Any = None, copy: bool | None = None, **_: Any) -> Any:
        given = self.copy() if copy else self
        return _dlpack.capsule_of(given, _dlpack.HOST, max_version, is_copy=bool(copy))


def guarded(array: Array) -> Array:
    return array.view(Bfloat16Array) if array.dtype == bfloat16 else array
