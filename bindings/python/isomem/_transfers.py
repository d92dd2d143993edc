"""Puts and gets."""

from operator import index
from typing import Any

import numpy as np

from isomem import _strided, capi
from isomem._blocks import suspect
from isomem._library import failures, raise_failure, unchecked
from isomem._operands import (
    address_of,
    deliver,
    every,
    local,
    packed,
    paired_count,
    pointer_to,
    room_in,
    single,
    symmetric,
)
from isomem._pending import Loan
from isomem._teams import Ctx, handle_of
from isomem._types import INT_MAX, Array, Buffer, c_int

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


def put_operands(target: Buffer, source: Buffer, size: int | None) -> tuple[Array, Array, int]:
    remote = symmetric(target, "target", written=True)
    remote, own, count = _paired(remote, local(source, "source"), size, remote)
    if not remote.flags.c_contiguous and np.may_share_memory(remote, own):
        return remote, own.copy(), count
    return remote, packed(own), count


def _put(
    target: Buffer, source: Buffer, pe: int, size: int | None, ctx: Ctx | None, *, blocking: bool
) -> None:
    remote, own, count = put_operands(target, source, size)
    handle, pe = handle_of(ctx), c_int(pe, "PE")
    if count and not remote.flags.c_contiguous:
        _strided.put(handle, remote, own, count, pe)
    elif blocking:
        capi.shmem_ctx_putmem(handle, address_of(remote), address_of(own), count * own.itemsize, pe)
    else:
        with Loan(handle, own, remote):
            capi.shmem_ctx_putmem_nbi(
                handle, address_of(remote), address_of(own), count * own.itemsize, pe
            )


def _get(
    target: Buffer, source: Buffer, pe: int, size: int | None, ctx: Ctx | None, *, blocking: bool
) -> None:
    remote = symmetric(source, "source")
    own, remote, count = _paired(local(target, "target", written=True), remote, size, remote)
    handle, pe = handle_of(ctx), c_int(pe, "PE")
    room = room_in(own, count)
    if count and not remote.flags.c_contiguous:
        room = np.empty(count, own.dtype) if np.may_share_memory(remote, room) else room
        _strided.get(handle, room, remote, count, pe)
    elif blocking or room is not own:
        capi.shmem_ctx_getmem(
            handle, address_of(room), address_of(remote), count * own.itemsize, pe
        )
    else:
        with Loan(handle, own, remote):
            capi.shmem_ctx_getmem_nbi(
                handle, address_of(own), address_of(remote), count * own.itemsize, pe
            )
    deliver(own, room)


def put(
    target: Buffer, source: Buffer, pe: int, size: int | None = None, ctx: Ctx | None = None
) -> None:
    """Copies `source`, or its first `size` elements, to the symmetric `target` on a PE.

    It returns when `source` may be changed. `quiet` or `barrier_all` waits for the delivery.
    """
    # The short path is written out, since a call of a Python function would add a tenth.
    try:
        if (
            size is None
            and ctx is None
            and target.base.base.is_symmetric
            and (source.base is None or id(source.base) not in suspect)
            and (dtype := target.dtype) is source.dtype
            and dtype.names is None
            and target.shape == source.shape
            and 0 <= (pe := index(pe)) <= INT_MAX >= (length := source.nbytes)
        ):
            _putmem(pointer_to(target), pointer_to(source), length, pe)
        else:
            length = None
    except _UNUSUAL:
        length = None
    if length is None:
        _put(target, source, pe, size, ctx, blocking=True)
    elif failures:
        raise_failure()


def get(
    target: Buffer, source: Buffer, pe: int, size: int | None = None, ctx: Ctx | None = None
) -> None:
    """Copies the symmetric `source` on a PE, or its first `size` elements, to `target`."""
    try:
        if (
            size is None
            and ctx is None
            and source.base.base.is_symmetric
            and (target.base is None or id(target.base) not in suspect)
            and (dtype := target.dtype) is source.dtype
            and dtype.names is None
            and target.shape == source.shape
            and 0 <= (pe := index(pe)) <= INT_MAX >= (length := source.nbytes)
        ):
            _getmem(pointer_to(target), pointer_to(source), length, pe)
        else:
            length = None
    except _UNUSUAL:
        length = None
    if length is None:
        _get(target, source, pe, size, ctx, blocking=True)
    elif failures:
        raise_failure()


def put_nbi(
    target: Buffer, source: Buffer, pe: int, size: int | None = None, ctx: Ctx | None = None
) -> None:
    """Starts a put. `source` is kept alive, and must not be changed, until the next quiet."""
    _put(target, source, pe, size, ctx, blocking=False)


def get_nbi(
    target: Buffer, source: Buffer, pe: int, size: int | None = None, ctx: Ctx | None = None
) -> None:
    """Starts a get. `target` is kept alive until the next quiet, and then holds the data."""
    _get(target, source, pe, size, ctx, blocking=False)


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
) -> None:
    """Puts every `sst`th element of `source` to every `tst`th of `target`, as far as both go."""
    remote, own, count = _stepped(
        symmetric(target, "target"), local(source, "source"), tst, sst, size
    )
    put(remote, own, pe, count, ctx)


def iget(
    target: Buffer,
    source: Buffer,
    pe: int,
    tst: int = 1,
    sst: int = 1,
    size: int | None = None,
    ctx: Ctx | None = None,
) -> None:
    """Gets every `sst`th element of `source` to every `tst`th of `target`, as far as both go."""
    own, remote, count = _stepped(
        local(target, "target"), symmetric(source, "source"), tst, sst, size
    )
    get(own, remote, pe, count, ctx)


def p(target: Buffer, value: Any, pe: int, ctx: Ctx | None = None) -> None:
    """Puts a value, converted as by an assignment, to an array of one element."""
    remote = single(symmetric(target, "target"), "target")
    own = np.empty(remote.shape, remote.dtype)
    own[...] = value
    put(remote, own, pe, None, ctx)


def g(source: Buffer, pe: int, ctx: Ctx | None = None) -> Any:
    """Gets the value of an array of one element."""
    remote = single(symmetric(source, "source"), "source")
    own = np.empty(remote.shape, remote.dtype)
    get(own, remote, pe, None, ctx)
    return own.flat[0]
