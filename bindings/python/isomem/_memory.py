"""Symmetric arrays, and views of other PEs' copies. Every allocation and free is collective."""

import enum
import math
import operator
from collections.abc import Callable
from typing import Any, Literal, ParamSpec, Protocol, TypeAlias, overload

import numpy as np
import numpy.typing as npt

from isomem import _blocks, capi
from isomem._bfloat16 import castable, converted, guarded
from isomem._collectives import sync_all
from isomem._devices import DeviceArray, values_of
from isomem._enqueued import await_work_on
from isomem._errors import ExhaustedError
from isomem._library import last_error
from isomem._operands import address_of, as_array, block_of, symmetric
from isomem._packing import store
from isomem._per_world import require_current_world
from isomem._teams import Team, members_of, with_barrier
from isomem._types import Array, Buffer, Opaque, Shape, c_int, lengths_in, memory_kind, scalar

Order: TypeAlias = Literal["C", "F"]
_Parameters = ParamSpec("_Parameters")


class Maker(Protocol[_Parameters]):
    @overload
    def __call__(self, *args: Any, device: Literal[True], **kwargs: Any) -> DeviceArray: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Array: ...


def maker(function: Callable[_Parameters, Any]) -> Maker[_Parameters]:
    """Tells a type checker what `device=True` does to the result."""
    return function  # type: ignore[return-value]


class MALLOC(enum.IntFlag):
    """Hints for an allocation. One kind of memory serves every use, so they change nothing."""

    ATOMICS_REMOTE = capi.SHMEM_MALLOC_ATOMICS_REMOTE
    SIGNAL_REMOTE = capi.SHMEM_MALLOC_SIGNAL_REMOTE


MALLOC_ATOMICS_REMOTE = MALLOC.ATOMICS_REMOTE
MALLOC_SIGNAL_REMOTE = MALLOC.SIGNAL_REMOTE


def _allocate(
    size: int, align: int | None, hints: int | None, clear: bool, device: bool = False
) -> Array:
    if align is not None and (operator.index(align) < 0 or align & (align - 1) or align >> 62):
        raise ValueError(f"align is {align}, which is not a power of two")
    if hints is not None and not 0 <= operator.index(hints) <= sum(MALLOC):
        raise ValueError(f"hints is {hints}; give MALLOC constants joined by |")
    if size >> 63:
        raise ExhaustedError(f"cannot allocate {size} bytes")
    taken = size or 1  # so that an empty array is a block like any other
    name = "align" if align else "calloc" if clear else "malloc"
    arguments = (align, taken) if align else (taken, 1) if clear else (taken,)
    if memory_kind(device) == capi.SHMEMX_MEM_HOST:
        address: int = with_barrier(getattr(capi, f"shmem_{name}"), *arguments)
    else:
        address = with_barrier(getattr(capi, f"shmemx_{name}_in"), memory_kind(device), *arguments)
    if not address:
        raise last_error(capi.SHMEMX_ERROR_EXHAUSTED)
    root = _blocks.new_block(_blocks.Block(address, size))
    if align and clear:
        _filled(DeviceArray._of(root) if device else root, 0)
    return root


def _filled(new: Any, values: Any) -> Any:
    if isinstance(new, DeviceArray):
        new[...] = values
    elif isinstance(values, Opaque):
        store(new, values)
    else:
        np.copyto(new, values, casting="unsafe")
    sync_all()  # or a fast PE's put could be overwritten
    return new


def _lengths(shape: Shape) -> tuple[int, ...]:
    lengths = lengths_in(shape)
    if any(length < 0 for length in lengths):
        raise ValueError(f"the shape {lengths} has a negative length")
    return lengths


def plain_dtype(dtype: npt.DTypeLike | None) -> np.dtype[Any]:
    chosen: np.dtype[Any] = np.dtype(dtype)
    if chosen.hasobject or chosen.itemsize == 0:
        raise TypeError(f"an array for other PEs cannot be of {chosen}, which is not plain data")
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
    chosen, memory = plain_dtype(dtype), symmetric(mem, "mem")
    if isinstance(memory, Opaque):
        raise TypeError("mem is on the device; use its own view and reshape")
    if (
        isinstance(mem, memoryview)
        and isinstance(mem.obj, np.ndarray)
        and mem.obj.nbytes == mem.nbytes
    ):
        memory = mem.obj  # operations on a direct view of the root are faster
    _blocks.note_dtype(memory, chosen)
    return guarded(memory.view(chosen).reshape(-1 if shape is None else shape, order=order))


def new_array_by(
    allocate: Callable[[int], Array], shape: Shape, dtype: npt.DTypeLike, order: Order, device: bool
) -> Array | DeviceArray:
    """`allocate` takes a size in bytes, and gives the root of a new block."""
    lengths, chosen = _lengths(shape), plain_dtype(dtype)
    if order not in ("C", "F"):
        raise ValueError(f"order is {order!r}; give 'C' or 'F'")
    root = allocate(math.prod(lengths) * chosen.itemsize)
    _blocks.note_dtype(root, chosen)
    made: Array = np.ndarray(lengths, chosen, root, order=order)
    return DeviceArray._of(made) if device else guarded(made)


@maker
def new_array(
    shape: Shape,
    dtype: npt.DTypeLike = float,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
    clear: bool = True,
    device: bool = False,
) -> Any:
    """Makes a symmetric array, of zeros if `clear`. It lasts until `free` or `finalize`.

    With `device`, here and in the other makers, it is a `DeviceArray` in the device heap.
    """
    return new_array_by(
        lambda size: _allocate(size, align, hints, clear, device), shape, dtype, order, device
    )


@maker
def empty(
    shape: Shape,
    dtype: npt.DTypeLike = float,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
    device: bool = False,
) -> Any:
    """Makes a symmetric array without setting its elements."""
    return new_array(shape, dtype, order, align=align, hints=hints, device=device, clear=False)


@maker
def zeros(
    shape: Shape,
    dtype: npt.DTypeLike = float,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
    device: bool = False,
) -> Any:
    """Makes a symmetric array of zeros."""
    return new_array(shape, dtype, order, align=align, hints=hints, device=device)


@maker
def ones(
    shape: Shape,
    dtype: npt.DTypeLike = float,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
    device: bool = False,
) -> Any:
    """Makes a symmetric array of ones."""
    return full(shape, 1, np.dtype(dtype), order, align=align, hints=hints, device=device)


@maker
def full(
    shape: Shape,
    fill_value: npt.ArrayLike,
    dtype: npt.DTypeLike | None = None,
    order: Order = "C",
    *,
    align: int | None = None,
    hints: int | None = None,
    device: bool = False,
) -> Any:
    """Makes a symmetric array of one value, which may differ between PEs."""
    value, lengths = np.asarray(fill_value), _lengths(shape)
    if dtype is not None:
        chosen = np.dtype(dtype)
        if type(fill_value) is int and chosen.base.kind in "iu":
            # astype would drop its upper bits. As in shmem4py, -1 may fill an unsigned type.
            scalar(
                fill_value, np.dtype(f"i{chosen.base.itemsize}") if fill_value < 0 else chosen.base
            )
        value, lengths = converted(value, chosen.base), lengths + chosen.shape
    values = np.broadcast_to(value, lengths)
    return _filled(
        empty(lengths, value.dtype, order, align=align, hints=hints, device=device), values
    )


@maker
def array(
    obj: Any,
    dtype: npt.DTypeLike | None = None,
    *,
    order: Literal["K", "A", "C", "F"] = "K",
    align: int | None = None,
    hints: int | None = None,
    device: bool = False,
) -> Any:
    """Makes a symmetric copy of what `numpy.array` takes, or of any operand."""
    values = values_of(
        obj.numpy() if isinstance(obj, DeviceArray) and dtype is not None else obj, "obj"
    )
    if not isinstance(values, Opaque):
        values = np.asarray(values if dtype is None else castable(values, dtype), dtype, order)
    elif dtype is not None and np.dtype(dtype) != values.dtype:
        raise TypeError(f"obj is of {values.dtype} on a GPU; convert it there first")
    layout: Order = "F" if order == "F" or (order != "C" and values.flags.fnc) else "C"
    return _filled(
        empty(values.shape, values.dtype, layout, align=align, hints=hints, device=device), values
    )


def require_freeable(block: _blocks.Block) -> None:
    require_current_world(block.world, "array")
    if block.registrations:
        raise ValueError("the array is still registered; deregister it first")


def free(mem: Buffer) -> None:
    """Frees a symmetric array. Its views stay harmless to touch, but their contents are lost.

    It first waits for this PE's work on streams that uses the array.
    """
    whole = as_array(mem, "the array")
    block = block_of(whole, "the array")
    if block is None or whole.nbytes != block.size:
        raise ValueError("only the whole of an array that isomem has made can be freed")
    require_freeable(block)
    await_work_on(block)

    def release() -> None:
        block.mark_freed()
        capi.shmem_free(block.address)

    with_barrier(release)


def del_array(a: Buffer) -> None:
    """The same as `free`."""
    free(a)


@overload
def ptr(target: DeviceArray, pe: int, team: Team | None = None) -> DeviceArray | None: ...
@overload
def ptr(target: Array, pe: int, team: Team | None = None) -> Array | None: ...
@overload
def ptr(target: Buffer, pe: int, team: Team | None = None) -> Any: ...
def ptr(target: Buffer, pe: int, team: Team | None = None) -> Any:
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
    peer = capi.shmem_team_translate_pe(members.handle, pe, capi.SHMEM_TEAM_WORLD)
    root = _blocks.new_peer_view(_blocks.PeerMemory(mapped, end - start, block, start, peer))
    view: Array = np.ndarray(own.shape, own.dtype, root, first - start, own.strides)
    view.flags.writeable = own.flags.writeable
    return DeviceArray._of(view) if isinstance(own, Opaque) else guarded(view)


def addr_accessible(addr: Buffer, pe: int) -> bool:
    """Whether transfers can reach the array on that PE."""
    view = as_array(addr, "addr")
    memory = _blocks.memory_of(view)
    if isinstance(memory, _blocks.Block):
        if not memory.is_symmetric:
            return False
        return bool(capi.shmem_addr_accessible(memory.address, c_int(pe, "PE")))
    return bool(capi.shmem_addr_accessible(address_of(view), c_int(pe, "PE")))


def heap_base(*, device: bool = False) -> int:
    """The address at which this PE's heap starts."""
    return capi.shmemx_heap_base(memory_kind(device))


def heap_size(*, device: bool = False) -> int:
    """The most bytes that the heap can hold."""
    return capi.shmemx_heap_size(memory_kind(device))


def heap_used(*, device: bool = False) -> int:
    """The bytes in the arrays that have not been freed."""
    return capi.shmemx_heap_used(memory_kind(device))
