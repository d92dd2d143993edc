"""Turns Python's types, shapes, indices and arrays into a shmemx_tensor_t."""

import ctypes
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from isomem import capi
from isomem._types import Array, Shape, bfloat16, lengths_in, type_code

View: TypeAlias = capi.shmemx_tensor_t
Lengths: TypeAlias = tuple[int, ...]

_CODES = {
    type_code(np.dtype(each))
    for each in ("float64", "float32", "float16", bfloat16, "int64", "int32", "int8", "uint8")
}
_Sizes = ctypes.c_size_t * capi.SHMEMX_TENSOR_MAX_DIMS
_Strides = ctypes.c_ssize_t * capi.SHMEMX_TENSOR_MAX_DIMS


def code_of(dtype: Any, name: str = "dtype") -> int:
    """Of what NumPy takes as a dtype, of "bfloat16", or of one of PyTorch's."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    chosen = bfloat16 if isinstance(dtype, str) and dtype == "bfloat16" else np.dtype(dtype)
    if (code := type_code(chosen)) not in _CODES:
        raise TypeError(
            f"{name} is {chosen}; a tensor's types are float64, float32, float16, bfloat16, int64,"
            " int32, int8 and uint8"
        )
    return code


def lengths_of(given: Shape, name: str, ndim: int | None = None) -> Lengths:
    lengths = lengths_in(given)
    if ndim is not None and len(lengths) != ndim:
        raise ValueError(f"{name} is {lengths}, and the tensor has {ndim} axes; give one for each")
    if len(lengths) > capi.SHMEMX_TENSOR_MAX_DIMS:
        raise ValueError(
            f"{name} is {lengths}; a tensor has {capi.SHMEMX_TENSOR_MAX_DIMS} axes at most"
        )
    if any(length >> 62 for length in lengths):
        raise ValueError(f"{name} is {lengths}; each must be from 0 to 2**62 - 1")
    return lengths


def sizes(lengths: Lengths | None) -> Any:
    return None if lengths is None else _Sizes(*lengths)


def spread(values: Sequence[int], axes: Lengths, ndim: int, fill: int) -> Lengths:
    """Python drops the axes that an integer has indexed, and C keeps them."""
    if len(axes) == ndim:
        return tuple(values)
    by_axis = dict(zip(axes, values, strict=True))
    return tuple(by_axis.get(axis, fill) for axis in range(ndim))


def narrowed(view: View, shape: Lengths, offsets: Lengths, valid: Lengths | None = None) -> View:
    made = View()
    capi.shmemx_tensor_view(
        ctypes.byref(view), sizes(shape), sizes(offsets), sizes(valid), ctypes.byref(made)
    )
    return made


def wrapped(array: Array, name: str, axes: Lengths, ndim: int) -> View:
    code, size = code_of(array.dtype, f"the type of {name}"), array.itemsize
    if any(stride % size for stride in array.strides):
        raise ValueError(
            f"{name} has the strides {array.strides}, with elements of {size} bytes; copy it"
        )
    shape = sizes(spread(array.shape, axes, ndim, 1))
    strides = _Strides(*spread([stride // size for stride in array.strides], axes, ndim, 0))
    made = View()
    capi.shmemx_tensor_wrap(array.ctypes.data, code, ndim, shape, strides, ctypes.byref(made))
    return made


def _expanded(key: Any, shape: Lengths) -> list[Any]:
    keys = list(key) if isinstance(key, tuple) else [key]
    ellipses = [at for at, each in enumerate(keys) if each is Ellipsis]
    count = len(keys) - len(ellipses)
    if len(ellipses) > 1 or count > len(shape):
        raise IndexError(f"the index {key!r} does not fit a tensor of the shape {shape}")
    at = ellipses[0] if ellipses else count
    return [*keys[:at], *[slice(None)] * (len(shape) - count), *keys[at + 1 :]]


def selected(key: Any, shape: Lengths) -> tuple[Lengths, Lengths, list[bool]]:
    """The lengths and the offsets that an index selects, and whether each axis stays."""
    lengths, offsets, stays = [], [], []
    for each, length in zip(_expanded(key, shape), shape, strict=True):
        if isinstance(each, slice):
            start, stop, step = each.indices(length)
            if step != 1:
                raise IndexError(f"a view of a tensor has no gaps, so its step cannot be {step}")
        elif isinstance(each, bool) or not hasattr(each, "__index__"):
            raise TypeError(
                f"a tensor takes integers and slices as indices, and not a {type(each).__name__};"
                " index its `local` array"
            )
        elif -length <= operator.index(each) < length:
            start = operator.index(each) % length
            stop = start + 1
        else:
            raise IndexError(f"the index {each} is out of range for the shape {shape}")
        lengths.append(max(stop - start, 0))
        offsets.append(start)
        stays.append(isinstance(each, slice))
    return tuple(lengths), tuple(offsets), stays
