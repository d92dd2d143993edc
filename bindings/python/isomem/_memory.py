"""Symmetric arrays, and views of other PEs' copies. Every allocation and free is collective."""

import enum
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from isomem import _blocks, capi
from isomem._collectives import sync_all
from isomem._errors import ExhaustedError
from isomem._library import last_error
from isomem._operands import address_of, as_array, block_of, local, symmetric
from isomem._teams import Team, members_of, with_barrier
from isomem._types import Array, Buffer, c_int, scalar

Shape: TypeAlias = int | Sequence[int]
Order: TypeAlias = Literal["C", "F"]


class MALLOC(enum.IntFlag):
    """Hints for an allocation. One kind of memory serves every use, so they change nothing."""

    ATOMICS_REMOTE = capi.SHMEM_MALLOC_ATOMICS_REMOTE
    SIGNAL_REMOTE = capi.SHMEM_MALLOC_SIGNAL_REMOTE


MALLOC_ATOMICS_REMOTE = MALLOC.ATOMICS_REMOTE
MALLOC_SIGNAL_REMOTE = MALLOC.SIGNAL_REMOTE


def _allocate(size: int, align: int | None, hints: int | None, clear: bool) -> Array:
    if align is not None and (operator.index(align) < 0 or align & (align - 1) or align >> 62):
        raise ValueError(f"align is {align}, which is not a power of two")
    if hints is not None and not 0 <= operator.index(hints) <= sum(MALLOC):
        raise ValueError(f"hints is {hints}; give MALLOC constants joined by |")
    if size >> 63:
        raise ExhaustedError(f"cannot allocate {size} bytes")
    taken = size or 1  # so that an empty array is a block like any other
    if align:
        address = with_barrier(capi.shmem_align, align, taken)
    elif clear:
        address = with_barrier(capi.shmem_calloc, taken, 1)
    else:
        address = with_barrier(capi.shmem_malloc, taken)
    if not address:
        raise last_error(capi.SHMEMX_ERROR_EXHAUSTED)
    root = _blocks.new_block(address, size)
    if align and clear:
        _filled(root, 0)
    return root


def _filled(new: Array, values: Any) -> Array:
    np.copyto(new, values, casting="unsafe")
    sync_all()  # or a fast PE's put could be overwritten
    return new


def _lengths(shape: Shape) -> tuple[int, ...]:
    given: Any = shape
    lengths = tuple(map(operator.index, given if np.iterable(given) else (given,)))
    if any(length < 0 for length in lengths):
        raise ValueError(f"the shape {lengths} has a negative length")
    return lengths


def _plain(dtype: npt.DTypeLike | None) -> np.dtype[Any]:
    chosen: np.dtype[Any] = np.dtype(dtype)
    if chosen.hasobject or chosen.itemsize == 0:
        raise TypeError(f"a symmetric array cannot be of {chosen}, which is not plain data")
    return chosen


def alloc(
    count: int,
    size: int = 1,
    align: int | None = None,
    hints: int | None = None,
    clear: bool = True,
) -> memoryview:
    """Allocates `count` elements of `size` bytes, for `fromalloc`."""
    return _allocate(math.prod(_lengths((count, size))), align, hints, clear).data


def fromalloc(
    mem: memoryview,
    shape: Shape | None = None,
    dtype: npt.DTypeLike | None = None,
    order: Order = "C",
) -> Array:
    """Views the memory from `alloc` as an array, by default of one dimension."""
    chosen, memory = _plain(dtype), symmetric(mem, "mem")
    if (
        isinstance(mem, memoryview)
        and isinstance(mem.obj, np.ndarray)
        and mem.obj.nbytes == mem.nbytes
    ):
        memory = mem.obj  # operations on a direct view of the root are faster
    _blocks.note_dtype(memory, chosen)
    return memory.view(chosen).reshape(-1 if shape is None else shape, order=order)


def new_array(
    shape: Shape,
    dtype: npt.DTypeLike = float,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
    clear: bool = True,
) -> Array:
    """Makes a symmetric array, of zeros if `clear`. It lasts until `free` or `finalize`."""
    lengths, chosen = _lengths(shape), _plain(dtype)
    if order not in ("C", "F"):
        raise ValueError(f"order is {order!r}; give 'C' or 'F'")
    root = _allocate(math.prod(lengths) * chosen.itemsize, align, hints, clear)
    _blocks.note_dtype(root, chosen)
    return np.ndarray(lengths, chosen, root, order=order)


def empty(
    shape: Shape,
    dtype: npt.DTypeLike = float,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
) -> Array:
    """Makes a symmetric array without setting its elements."""
    return new_array(shape, dtype, order, align=align, hints=hints, clear=False)


def zeros(
    shape: Shape,
    dtype: npt.DTypeLike = float,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
) -> Array:
    """Makes a symmetric array of zeros."""
    return new_array(shape, dtype, order, align=align, hints=hints)


def ones(
    shape: Shape,
    dtype: npt.DTypeLike = float,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
) -> Array:
    """Makes a symmetric array of ones."""
    return full(shape, 1, np.dtype(dtype), order, align=align, hints=hints)


def full(
    shape: Shape,
    fill_value: npt.ArrayLike,
    dtype: npt.DTypeLike | None = None,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
) -> Array:
    """Makes a symmetric array of one value, which may differ between PEs."""
    value, lengths = np.asarray(fill_value), _lengths(shape)
    if dtype is not None:
        chosen = np.dtype(dtype)
        if type(fill_value) is int and chosen.base.kind in "iu":
            # astype would drop its upper bits. As in shmem4py, -1 may fill an unsigned type.
            scalar(
                fill_value, np.dtype(f"i{chosen.base.itemsize}") if fill_value < 0 else chosen.base
            )
        value, lengths = value.astype(chosen.base), lengths + chosen.shape
    values = np.broadcast_to(value, lengths)
    return _filled(empty(lengths, value.dtype, order, align=align, hints=hints), values)


def array(
    obj: Any,
    dtype: npt.DTypeLike | None = None,
    *,
    order: Literal["K", "A", "C", "F"] = "K",
    align: int | None = None,
    hints: int | None = None,
) -> Array:
    """Makes a symmetric copy of what `numpy.array` takes, or of a DLPack tensor."""
    is_tensor = hasattr(obj, "__dlpack__") and not isinstance(obj, np.ndarray)
    values = np.asarray(local(obj, "obj") if is_tensor else obj, dtype, order)
    layout: Order = "F" if values.flags.fnc else "C"
    return _filled(empty(values.shape, values.dtype, layout, align=align, hints=hints), values)


def free(mem: Buffer) -> None:
    """Frees a symmetric array. Its views stay harmless to touch, but their contents are lost."""
    whole = as_array(mem, "the array")
    block = block_of(whole, "the array")
    if block is None or whole.nbytes != block.size:
        raise ValueError("only the whole of an array that isomem has made can be freed")
    if block.world != capi.shmemx_world_get_current():
        raise ValueError("the array belongs to another world; make that the current one first")

    def release() -> None:
        block.mark_freed()
        capi.shmem_free(block.address)

    with_barrier(release)


def del_array(a: Array) -> None:
    """The same as `free`."""
    free(a)


def ptr(target: Buffer, pe: int, team: Team | None = None) -> Array | None:
    """A view of a symmetric array on another PE, or None if loads and stores cannot reach it."""
    own = symmetric(target, "target")
    members = members_of(team)
    members.require(pe, "PE")
    block = block_of(own, "target")
    start, end = _blocks.span_of(own)
    first = address_of(own)
    if own.size == 0 and block is not None:
        start = first = end = block.address
    if not (mapped := capi.shmem_team_ptr(members.handle, start, pe)):
        return None
    root = _blocks.new_peer_view(mapped, end - start, block)
    view: Array = np.ndarray(own.shape, own.dtype, root, first - start, own.strides)
    view.flags.writeable = own.flags.writeable
    return view


def addr_accessible(addr: Buffer, pe: int) -> bool:
    """Whether transfers can reach the array on that PE."""
    view = as_array(addr, "addr")
    memory = _blocks.memory_of(view)
    if isinstance(memory, _blocks.Block):
        if not memory.is_symmetric:
            return False
        return bool(capi.shmem_addr_accessible(memory.address, c_int(pe, "PE")))
    return bool(capi.shmem_addr_accessible(address_of(view), c_int(pe, "PE")))


def heap_base() -> int:
    """The address at which this PE's heap starts."""
    return capi.shmemx_heap_base(capi.SHMEMX_MEM_HOST)


def heap_size() -> int:
    """The most bytes that the heap can hold."""
    return capi.shmemx_heap_size(capi.SHMEMX_MEM_HOST)


def heap_used() -> int:
    """The bytes in the arrays that have not been freed."""
    return capi.shmemx_heap_used(capi.SHMEMX_MEM_HOST)
