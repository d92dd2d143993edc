"""Barriers, the collectives that move data, and messages. Buffers may be in any memory."""

import ctypes
import itertools
import operator
from collections.abc import Sequence

import numpy as np

from isomem import capi
from isomem._contexts import quiet
from isomem._enqueued import Work, routine
from isomem._library import refuse_in_callback
from isomem._operands import (
    address_of,
    counted,
    every,
    local,
    paired_count,
    require_room,
    require_same_dtype,
)
from isomem._packing import deliver, packed, room_in
from isomem._streams import AnyStream, work_on
from isomem._teams import Members, Team, members_of, with_barrier
from isomem._threads import collectively
from isomem._types import Array, Buffer

_BYTES = capi.SHMEMX_TYPE_UINT8


def barrier_all(stream: AnyStream | None = None) -> None:
    """Completes the operations of the default context, and waits for all PEs."""
    if stream is None:
        with_barrier(capi.shmem_barrier_all)
    else:
        barrier(None, stream)


def barrier(team: Team | None = None, stream: AnyStream | None = None) -> None:
    """Completes the operations of the default context, and waits for all members of a team."""
    members = members_of(team)
    with work_on(stream) as work:
        if work is None:
            quiet()
        members.call(routine("shmem_team_sync" if work is None else "shmemx_barrier", work))


def sync_all(stream: AnyStream | None = None) -> None:
    """Waits for all PEs. It completes no puts or atomics."""
    with work_on(stream) as work:
        collectively(capi.SHMEM_TEAM_WORLD, routine("shmem_sync_all", work))


def operands(target: Buffer, source: Buffer, work: Work | None = None) -> tuple[Array, Array]:
    result = local(target, "target", written=True, work=work)
    own = packed(local(source, "source", work=work), work)
    require_same_dtype(result, own)
    return result, own


def _leading(array: Array, name: str, size: int | None) -> int:
    count = counted(size, array.size)
    require_room(array, name, count)
    return count


def blocks_of(array: Array, name: str, size: int | None, members: Members) -> int:
    """The elements in a block, of which the array has one for each member."""
    if size is None and array.size % members.size:
        raise ValueError(
            f"{name} has {array.size} elements, which do not divide among {members.size} PEs"
        )
    count = counted(size, array.size // members.size)
    require_room(array, name, count * members.size)
    return count


def broadcast(
    target: Buffer,
    source: Buffer,
    root: int,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Copies the root's source to the target of every member, the root included."""
    with work_on(stream) as work:
        (result, own), members = operands(target, source, work), members_of(team)
        count, root = paired_count(result, own, size), members.require(root, "root")
        room = room_in(result, count, work)
        members.call(
            routine("shmem_broadcastmem", work),
            address_of(room),
            address_of(own),
            count * own.itemsize,
            root,
        )
        deliver(result, room)


def collect(
    target: Buffer, source: Buffer, size: int | None = None, team: Team | None = None
) -> None:
    """Gives every member all sources, of any sizes, one after another."""
    (result, own), members = operands(target, source), members_of(team)
    size = _leading(own, "source", size) * own.itemsize
    # The library cannot know how much the target holds, so the total must be known first.
    total = ctypes.c_size_t(size)
    members.call(capi.shmem_size_sum_reduce, ctypes.byref(total), ctypes.byref(total), 1)
    count = -(-total.value // (own.itemsize or 1))
    # A member whose target is too small still takes part, so that the others are not left waiting.
    room = room_in(result, count) if count <= result.size else np.empty(count, own.dtype)
    members.call(capi.shmem_collectmem, address_of(room), address_of(own), size)
    require_room(result, "target", count)
    deliver(result, room)


def fcollect(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gives every member all sources, of one size, one after another."""
    with work_on(stream) as work:
        (result, own), members = operands(target, source, work), members_of(team)
        count = _leading(own, "source", size)
        require_room(result, "target", count * members.size)
        room = room_in(result, count * members.size, work)
        members.call(
            routine("shmem_fcollectmem", work),
            address_of(room),
            address_of(own),
            count * own.itemsize,
        )
        deliver(result, room)


def alltoall(
    target: Buffer,
    source: Buffer,
    size: int | None = None,
    team: Team | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Makes block j of member i's source block i of member j's target. `size` is a block's."""
    with work_on(stream) as work:
        (result, own), members = operands(target, source, work), members_of(team)
        count = blocks_of(own, "source", size, members)
        require_room(result, "target", count * members.size)
        room = room_in(result, count * members.size, work)
        members.call(
            routine("shmem_alltoallmem", work),
            address_of(room),
            address_of(own),
            count * own.itemsize,
        )
        deliver(result, room)


def alltoalls(
    target: Buffer,
    source: Buffer,
    tst: int = 1,
    sst: int = 1,
    size: int | None = None,
    team: Team | None = None,
) -> None:
    """An `alltoall` from every `sst`th element of `source` to every `tst`th of `target`."""
    result = every(local(target, "target", written=True), tst, "tst")
    own = every(local(source, "source"), sst, "sst")
    shorter = (result, "target") if result.size < own.size else (own, "source")
    alltoall(result, own, blocks_of(*shorter, size, members_of(team)), team)


def _layout(
    array: Array, name: str, counts: Sequence[int], offsets: Sequence[int] | None, members: Members
) -> tuple[Array, Array]:
    """The counts and the offsets, in bytes."""
    sizes = [operator.index(count) for count in counts]
    starts = (
        [0, *itertools.accumulate(sizes)][:-1]
        if offsets is None
        else list(map(operator.index, offsets))
    )
    if not len(sizes) == len(starts) == members.size or min(sizes + starts) < 0:
        raise ValueError(f"{name} needs {members.size} counts and offsets, none of them negative")
    require_room(array, name, max(map(operator.add, starts, sizes)))
    return np.array(sizes, np.intp) * array.itemsize, np.array(starts, np.intp) * array.itemsize


def alltoall_counts(
    target: Buffer,
    source: Buffer,
    target_counts: Sequence[int],
    source_counts: Sequence[int],
    target_offsets: Sequence[int] | None = None,
    source_offsets: Sequence[int] | None = None,
    team: Team | None = None,
) -> None:
    """An `alltoall` with a count for each member. Without offsets, the blocks follow each other."""
    (result, own), members = operands(target, source), members_of(team)
    to = _layout(result, "target", target_counts, target_offsets, members)
    from_ = _layout(own, "source", source_counts, source_offsets, members)
    room = packed(result)  # with what lies between the blocks
    members.call(
        capi.shmemx_alltoall_counts,
        address_of(room),
        address_of(to[0]),
        address_of(to[1]),
        address_of(own),
        address_of(from_[0]),
        address_of(from_[1]),
        _BYTES,
    )
    deliver(result, room)


def gather(
    target: Buffer | None,
    source: Buffer,
    root: int,
    size: int | None = None,
    team: Team | None = None,
) -> None:
    """Gives the root all sources, one after another. The others' target may be None."""
    members = members_of(team)
    is_root = members.require(root, "root") == capi.shmem_team_my_pe(members.handle)
    own = packed(local(source, "source"))
    result, own = operands(target if is_root else np.empty(0, own.dtype), own)
    count = _leading(own, "source", size)
    require_room(result, "target", count * members.size * is_root)
    room = room_in(result, count * members.size)
    members.call(
        capi.shmemx_gather, address_of(room), address_of(own), count * own.itemsize, root, _BYTES
    )
    deliver(result, room)


def scatter(
    target: Buffer,
    source: Buffer | None,
    root: int,
    size: int | None = None,
    team: Team | None = None,
) -> None:
    """Gives member i block i of the root's source. The others' source may be None."""
    members = members_of(team)
    is_root = members.require(root, "root") == capi.shmem_team_my_pe(members.handle)
    result = local(target, "target", written=True)
    result, own = operands(result, source if is_root else np.empty(0, result.dtype))
    count = _leading(result, "target", size)
    if is_root and size is None and own.size != count * members.size:
        raise ValueError(
            f"source has {own.size} elements, and {members.size} targets take {count} each"
        )
    require_room(own, "source", count * members.size * is_root)
    room = room_in(result, count)
    members.call(
        capi.shmemx_scatter, address_of(room), address_of(own), count * own.itemsize, root, _BYTES
    )
    deliver(result, room)


def send(source: Buffer, pe: int, size: int | None = None, team: Team | None = None) -> None:
    """Sends a message to a member. One of more than 4 KiB waits to be received."""
    refuse_in_callback()
    own, members = packed(local(source, "source")), members_of(team)
    size = _leading(own, "source", size) * own.itemsize
    capi.shmemx_send(members.handle, address_of(own), size, members.require(pe, "PE"), _BYTES)


def recv(target: Buffer, pe: int, size: int | None = None, team: Team | None = None) -> None:
    """Receives a member's next message, which must be of that size."""
    refuse_in_callback()
    result, members = local(target, "target", written=True), members_of(team)
    count, pe = _leading(result, "target", size), members.require(pe, "PE")
    room = room_in(result, count)
    capi.shmemx_recv(members.handle, address_of(room), count * result.itemsize, pe, _BYTES)
    deliver(result, room)
