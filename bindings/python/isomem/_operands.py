"""Turns what a caller gives into checked arrays, and those into addresses.

Elements are counted in C order, whatever the layout in memory.
"""

import ctypes
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from isomem import _foreign, capi
from isomem._blocks import Block, first_dtype_of, memory_of, own_block
from isomem._enqueued import Work
from isomem._types import Array, Buffer, Opaque, Wrapper

# Gives a pointer to a writable, contiguous buffer, several times faster than NumPy does.
pointer_to: Callable[[Any], Any] = (ctypes.c_char * 0).from_buffer


def address_of(array: Array) -> int:
    try:
        return ctypes.addressof(pointer_to(array))
    except (TypeError, ValueError, BufferError):
        return array.ctypes.data


def as_array(given: Buffer, name: str, work: Work | None = None) -> Array:
    """A view, never a copy."""
    if isinstance(given, np.ndarray):
        array = given if type(given) is Opaque else np.asarray(given)
    elif isinstance(given, Wrapper):
        array = given._view
    elif isinstance(given, np.generic):
        array = np.asarray(given)
        array.flags.writeable = False
    elif _foreign.is_foreign(given):
        array = _foreign.view_of(given, name, work)
    else:
        try:
            array = np.asarray(memoryview(given))
        except TypeError:
            raise TypeError(
                f"{name} is of type {type(given).__name__}; give an array, or anything else with"
                " the buffer protocol, DLPack or __cuda_array_interface__"
            ) from None
    if array.dtype.hasobject:
        raise TypeError(f"{name} holds Python objects, which mean nothing to another PE")
    if work is not None:
        work.uses(array)
    return array


def refuse_scalar(given: Buffer, name: str) -> None:
    if isinstance(given, np.generic):
        raise TypeError(f"{name} is a copy of an element; for a[i], write a[i : i + 1]")


def _hides_fields(array: Array) -> bool:
    """A view such as a[["x", "z"]] has the other fields in what looks like its padding."""
    dtype, first = array.dtype, first_dtype_of(array)
    fields = [(name, dtype[name]) for name in dtype.names or ()]
    if dtype == first or np.dtype(fields).itemsize >= dtype.itemsize:
        return False
    is_subset = set(dtype.names or ()) < set(first.names or ())
    return is_subset or dtype != np.dtype(fields, align=True)


def _require_writable(array: Array, name: str) -> None:
    if not array.flags.writeable:
        raise ValueError(f"{name} is read-only")
    if array.dtype.names and _hides_fields(array):
        raise ValueError(
            f"{name} has only some fields of its records, and the others would be overwritten;"
            " give whole records, or one field at a time"
        )


def local(given: Buffer, name: str, *, written: bool = False, work: Work | None = None) -> Array:
    """An operand that may be in any memory."""
    array = as_array(given, name, work)
    if written:
        refuse_scalar(given, name)
        _require_writable(array, name)
    block = own_block(memory_of(array))
    is_opaque = type(array) is Opaque
    if block is not None and (block.is_freed or (is_opaque and block.has_ended)):
        raise ValueError(f"{name} {block.why_not_symmetric}")
    if is_opaque:
        capi.shmemx_device_kind()  # it may be another world's, and this one's device not yet open
    return array


def block_of(array: Array, name: str) -> Block | None:
    """Of an array that must be symmetric. There is none for memory that C code has allocated."""
    memory = memory_of(array)
    if isinstance(memory, Block):
        if not memory.is_symmetric:
            raise ValueError(f"{name} {memory.why_not_symmetric}")
        return memory
    if memory is not None:
        raise ValueError(f"{name} is a view from isomem.ptr; give the symmetric array itself")
    if array.size and not capi.shmem_addr_accessible(address_of(array), capi.shmem_my_pe()):
        raise ValueError(f"{name} is not symmetric; make it with isomem.zeros, empty or array")
    return None


def symmetric(
    given: Buffer, name: str, *, written: bool = False, work: Work | None = None
) -> Array:
    refuse_scalar(given, name)
    array = as_array(given, name, work)
    block_of(array, name)
    if written:
        _require_writable(array, name)
    return array


def single(array: Array, name: str) -> Array:
    if array.size != 1:
        raise ValueError(f"{name} has {array.size} elements, not one; give a slice such as a[:1]")
    return array


def require_same_dtype(target: Array, source: Array) -> None:
    if target.dtype != source.dtype:
        raise TypeError(
            f"target is of {target.dtype} and source of {source.dtype}; convert one with astype"
        )


def require_room(array: Array, name: str, count: int) -> None:
    if array.size < count:
        raise ValueError(f"{name} has {array.size} elements, and {count} are needed")


def counted(size: Any, default: int) -> int:
    count = default if size is None else operator.index(size)
    if count < 0:
        raise ValueError(f"size is {count}, which is negative")
    return count


def paired_count(target: Array, source: Array, size: int | None) -> int:
    """How many elements go from one to the other."""
    require_same_dtype(target, source)
    if size is None and (
        target.size < source.size
        or (source.squeeze().ndim > 1 < target.squeeze().ndim and not _fits(target, source))
    ):
        raise ValueError(
            f"source has the shape {source.shape} and target {target.shape}; slice or reshape"
            " one, or give size"
        )
    count = counted(size, source.size)
    require_room(target, "target", count)
    require_room(source, "source", count)
    return count


def _fits(target: Array, source: Array) -> bool:
    """Whether the source's rows would stay rows at the start of the target."""
    row = source.squeeze().shape[1:]
    return target.squeeze().shape[-len(row) :] == row


def every(array: Array, step: int, name: str) -> Array:
    """Every `step`th element, as a view."""
    if operator.index(step) < 1:
        raise ValueError(f"{name} is {step}; it must be at least 1")
    if step == 1:
        return array
    if array.ndim > 1 and not array.flags.c_contiguous:
        raise ValueError(f"{name} cannot step through an array that has strides of its own")
    return array.reshape(-1)[::step]
