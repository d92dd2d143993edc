"""Gives C contiguous stand-ins for other views, and copies between the host and the device."""

import numpy as np

from isomem import _loopback, _strided, capi
from isomem._blocks import AsymmetricBlock, PeerMemory, memory_of
from isomem._enqueued import Work
from isomem._operands import address_of
from isomem._types import Array, Described, Opaque


def _home_of(view: Array) -> tuple[Array, int]:
    """Only transfers copy a device's memory, so it takes a symmetric view and a PE."""
    memory, address = memory_of(view), address_of(view)
    if isinstance(memory, PeerMemory):
        address += memory.origin - memory.address
        return Described(
            view, address, False, view.shape, view.strides, view.dtype
        ).view(), memory.pe
    me = capi.shmem_my_pe()
    if view.size and not capi.shmem_addr_accessible(address, me):
        raise ValueError(
            "here a GPU array that is not in this world's device heap must be contiguous; give a"
            " contiguous copy"
        )
    return view, me


def _is_in_no_heap(view: Array) -> bool:
    """Of another library's memory, only a contiguous view is copied."""
    if (memory := memory_of(view)) is not None:
        return isinstance(memory, AsymmetricBlock)
    is_symmetric = capi.shmem_addr_accessible(address_of(view), capi.shmem_my_pe())
    return view.flags.c_contiguous and not is_symmetric


def on_host(array: Array) -> Array:
    """A contiguous copy."""
    if not isinstance(array, Opaque):
        return array.copy()
    copy = np.empty(array.shape, array.dtype)
    if _is_in_no_heap(array):
        _loopback.read(copy, array)
    else:
        home, pe = _home_of(array)
        _strided.get(capi.SHMEM_CTX_DEFAULT, copy, home, array.size, pe)
    return copy


def store(target: Array, values: Array) -> None:
    """Writes the first elements of an array that isomem has made, or of a view of a peer's."""
    if _is_in_no_heap(target):
        overlaps = np.may_share_memory(target, values)
        _loopback.write(target, on_host(values) if overlaps else packed(values))
        return
    home, pe = _home_of(target)
    own = values if isinstance(values, Opaque) else packed(values)
    own = on_host(own) if np.may_share_memory(target, own) else own
    _strided.put(capi.SHMEM_CTX_DEFAULT, home, own, own.size, pe)


def _suits_c(array: Array, work: Work | None) -> bool:
    flags = array.flags
    if flags.c_contiguous and flags.aligned:
        return True
    if work is not None:
        raise ValueError("on a stream, the operands of a collective must be contiguous and aligned")
    return False


def packed(array: Array, work: Work | None = None) -> Array:
    """The array if C can take it as it is, and else a copy."""
    return array if _suits_c(array, work) else on_host(array)


def room_in(target: Array, count: int, work: Work | None = None) -> Array:
    """Where C can write the first elements of `target`. `deliver` must follow."""
    if _suits_c(target, work):
        return target
    if isinstance(target, Opaque) and not _is_in_no_heap(target):
        _home_of(target)  # so that it is refused before anything has happened
    return np.empty(count, target.dtype)


def deliver(target: Array, room: Array) -> None:
    if room is target:
        return
    if isinstance(target, Opaque):
        store(target, room)
    elif room.size == target.size:
        target[...] = room.reshape(target.shape)
    else:
        target.flat[: room.size] = room
