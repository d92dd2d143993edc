"""NumPy has no bfloat16, and would take the bits of ours for the number."""

from typing import Any

import numpy as np
import numpy.typing as npt

from isomem import _dlpack
from isomem._types import Array, bfloat16


def refuse_numbers(dtype: np.dtype[Any], values: Any) -> None:
    """For an assignment to elements of that type."""
    if dtype == bfloat16 and np.asarray(values).dtype.kind == "f":
        raise TypeError(
            "NumPy cannot make a bfloat16 from a float; use PyTorch, or get_into of a float tensor"
        )


def converted(array: Array, dtype: npt.DTypeLike) -> Array:
    """A copy of any array, of that type."""
    plain = np.asarray(array)
    if plain.dtype == bfloat16 != np.dtype(dtype):
        plain = np.asarray(plain["bfloat16"].astype(np.uint32) << np.uint32(16)).view(np.float32)
    return plain.astype(dtype)


class Bfloat16Array(np.ndarray[tuple[int, ...], np.dtype[Any]]):
    """One that converts its numbers rightly, and that other libraries can take."""

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        return converted(self, dtype)

    def __setitem__(self, key: Any, values: Any) -> None:
        refuse_numbers(self.dtype, values)
        super().__setitem__(key, values)

    def __dlpack__(self, *, max_version: Any = None, copy: bool | None = None, **_: Any) -> Any:
        given = self.copy() if copy else self
        return _dlpack.capsule_of(given, (_dlpack.CPU, 0), max_version, is_copy=bool(copy))


def guarded(array: Array) -> Array:
    return array.view(Bfloat16Array) if array.dtype == bfloat16 else array
