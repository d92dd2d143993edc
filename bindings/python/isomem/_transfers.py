"""Puts and gets."""

from operator import index
from typing import Any

import numpy as np

from isomem import _strided, capi
from isomem._bfloat16 import castable
from isomem._blocks import suspect
from isomem._contexts import Ctx, handle_of
from isomem._enqueued import Work, routine
from isomem._library import failures, raise_failure, unchecked
from isomem._operands import (
    address_of,
    every,
    local,
    paired_count,
    pointer_to,
    single,
    symmetric,
)
from isomem._packing import deliver, on_host, packed, room_in
from isomem._pending import Loan
from isomem._streams import AnyStream, work_on
from isomem._types import INT_MAX, Array, Buffer, Opaque, c_int

# Without argtypes an integer goes as an int, which libffi widens to the register of a size_t.
_putmem = unchecked("shmem_putmem")
_getmem = unchecked("shmem_getmem")
# From an operand that is no array, or is read-only or strided, which the general path judges.
_UNUSUAL = (AttributeError, TypeError, ValueError, BufferError)


def _paired(
    target: Array, source: Array, size: int | None, remote: Array
) -> tuple[Array, Array, int]:
    count = paired_count(target, source, size)
    if count == target.size and target.shape == source.shape and not remote.flags.c_contiguous:
        if remote is target:
            target, source = _strided.alike(target, source)
        else:
            source, target = _strided.alike(source, target)
    return target, source, count


def are_contiguous(remote: Array, own: Array) -> bool:
    return remote.flags.c_contiguous and own.flags.c_contiguous


def _needs_copy(remote: Array, own: Array, pe: int, work: Work | None) -> bool:
    """Whether one of several calls might overwrite what a later one reads."""
    if are_contiguous(remote, own) or not np.may_share_memory(remote, own):
        return False
    if work is None:
        return True
    if pe == capi.shmem_my_pe() and np.shares_memory(remote, own):
        raise ValueError("on a stream, strided views of this PE's own memory must not overlap")
    return False


def _stays_in_place(own: Array, work: Work | None) -> bool:
    """A copy would be made too early for a stream, and would take a device's data to the host."""
    return work is not None or type(own) is Opaque


def put_operands(
    target: Buffer, source: Buffer, size: int | None, pe: int, work: Work | None
) -> tuple[Array, Array, int]:
    remote = symmetric(target, "target", written=True, work=work)
    remote, own, count = _paired(remote, local(source, "source", work=work), size, remote)
    if _needs_copy(remote, own, pe, work):
        return remote, on_host(own), count
    return remote, own if _stays_in_place(own, work) else packed(own), count


def _put(
    target: Buffer,
    source: Buffer,
    pe: int,
    size: int | None,
    ctx: Ctx | None,
    work: Work | None,
    *,
    blocking: bool,
) -> None:
    handle, pe = handle_of(ctx), c_int(pe, "PE")
    remote, own, count = put_operands(target, source, size, pe, work)
    arguments = (handle, address_of(remote), address_of(own), count * own.itemsize, pe)
    if count and not are_contiguous(remote, own):
        _strided.put(handle, remote, own, count, pe, work)
    elif blocking or work is not None:
        routine("shmem_ctx_putmem", work)(*arguments)
    else:
        with Loan(handle, own, remote):
            capi.shmem_ctx_putmem_nbi(*arguments)


def _get(
    target: Buffer,
    source: Buffer,
    pe: int,
    size: int | None,
    ctx: Ctx | None,
    work: Work | None,
    *,
    blocking: bool,
) -> None:
    remote = symmetric(source, "source", work=work)
    own, remote, count = _paired(
        local(target, "target", written=True, work=work), remote, size, remote
    )
    handle, pe = handle_of(ctx), c_int(pe, "PE")
    if _needs_copy(remote, own, pe, work):
        room: Array = np.empty(count, own.dtype)
    else:
        room = own if _stays_in_place(own, work) else room_in(own, count)
    arguments = (handle, address_of(room), address_of(remote), count * own.itemsize, pe)
    if count and not are_contiguous(remote, room):
        _strided.get(handle, room, remote, count, pe, work)
    elif blocking or work is not None or room is not own:
        routine("shmem_ctx_getmem", work)(*arguments)
    else:
        with Loan(handle, own, remote):
            capi.shmem_ctx_getmem_nbi(*arguments)
    deliver(own, room)


def put(
    target: Buffer,
    source: Buffer,
    pe: int,
    size: int | None = None,
    ctx: Ctx | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Copies `source`, or its first `size` elements, to the symmetric `target` on a PE.

    It returns when `source` may be changed. `quiet` or `barrier_all` waits for the delivery.
    With a `stream` it returns at once, and runs when the stream's earlier work is done.
    """
    # The short path is written out, since a call of a Python function would add a tenth.
    try:
        if (
            size is None
            and ctx is None
            and stream is None
            and target.base.base.is_symmetric
            and (source.base is None or id(source.base) not in suspect)
            and (dtype := target.dtype) is source.dtype
            and dtype.names is None
            and target.shape == source.shape
            and 0 <= (pe := index(pe)) <= INT_MAX >= (length := source.nbytes)
        ):
            _putmem(pointer_to(target), pointer_to(source), length, pe)
            if not failures:
                return
        else:
            length = None
    except _UNUSUAL:
        length = None
    if length is None:
        with work_on(stream) as work:
            _put(target, source, pe, size, ctx, work, blocking=True)
    else:
        raise_failure()


def get(
    target: Buffer,
    source: Buffer,
    pe: int,
    size: int | None = None,
    ctx: Ctx | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Copies the symmetric `source` on a PE, or its first `size` elements, to `target`."""
    try:
        if (
            size is None
            and ctx is None
            and stream is None
            and source.base.base.is_symmetric
            and (target.base is None or id(target.base) not in suspect)
            and (dtype := target.dtype) is source.dtype
            and dtype.names is None
            and target.shape == source.shape
            and 0 <= (pe := index(pe)) <= INT_MAX >= (length := source.nbytes)
        ):
            _getmem(pointer_to(target), pointer_to(source), length, pe)
            if not failures:
                return
        else:
            length = None
    except _UNUSUAL:
        length = None
    if length is None:
        with work_on(stream) as work:
            _get(target, source, pe, size, ctx, work, blocking=True)
    else:
        raise_failure()


def put_nbi(
    target: Buffer,
    source: Buffer,
    pe: int,
    size: int | None = None,
    ctx: Ctx | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Starts a put. `source` is kept alive, and must not be changed, until the next quiet."""
    with work_on(stream) as work:
        _put(target, source, pe, size, ctx, work, blocking=False)


def get_nbi(
    target: Buffer,
    source: Buffer,
    pe: int,
    size: int | None = None,
    ctx: Ctx | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Starts a get. `target` is kept alive until the next quiet, and then holds the data."""
    with work_on(stream) as work:
        _get(target, source, pe, size, ctx, work, blocking=False)


def _stepped(
    target: Array, source: Array, tst: int, sst: int, size: int | None
) -> tuple[Array, Array, int]:
    target, source = every(target, tst, "tst"), every(source, sst, "sst")
    return target, source, min(target.size, source.size) if size is None else size


def iput(
    target: Buffer,
    source: Buffer,
    pe: int,
    tst: int = 1,
    sst: int = 1,
    size: int | None = None,
    ctx: Ctx | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Puts every `sst`th element of `source` to every `tst`th of `target`, as far as both go."""
    with work_on(stream) as work:
        remote, own = symmetric(target, "target", work=work), local(source, "source", work=work)
        remote, own, count = _stepped(remote, own, tst, sst, size)
        _put(remote, own, pe, count, ctx, work, blocking=True)


def iget(
    target: Buffer,
    source: Buffer,
    pe: int,
    tst: int = 1,
    sst: int = 1,
    size: int | None = None,
    ctx: Ctx | None = None,
    stream: AnyStream | None = None,
) -> None:
    """Gets every `sst`th element of `source` to every `tst`th of `target`, as far as both go."""
    with work_on(stream) as work:
        own, remote = local(target, "target", work=work), symmetric(source, "source", work=work)
        own, remote, count = _stepped(own, remote, tst, sst, size)
        _get(own, remote, pe, count, ctx, work, blocking=True)


def p(target: Buffer, value: Any, pe: int, ctx: Ctx | None = None) -> None:
    """Puts a value, converted as by an assignment, to an array of one element."""
    remote = single(symmetric(target, "target"), "target")
    own = np.empty(remote.shape, remote.dtype)
    own[...] = castable(value, own.dtype)
    put(remote, own, pe, None, ctx)


def g(source: Buffer, pe: int, ctx: Ctx | None = None) -> Any:
    """Gets the value of an array of one element."""
    remote = single(symmetric(source, "source"), "source")
    own = np.empty(remote.shape, remote.dtype)
    get(own, remote, pe, None, ctx)
    return own.flat[0]
