"""Copies to and from device memory that is in no heap, by a channel from this PE to itself."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from isomem import capi
from isomem._blocks import span_of
from isomem._operands import address_of
from isomem._types import Array


@contextmanager
def _channel_over(start: int, end: int) -> Iterator[int]:
    with ExitStack() as endings:

        def made(create: Callable[..., int], destroy: Callable[[int], int], *arguments: int) -> int:
            handle = ctypes.c_size_t()
            create(*arguments, ctypes.byref(handle))
            endings.callback(destroy, handle.value)
            return handle.value

        own = (capi.shmem_my_pe(), 0, capi.SHMEMX_MEM_DEVICE)
        semaphore = made(capi.shmemx_semaphore_create, capi.shmemx_semaphore_destroy, *own)
        memory = made(
            capi.shmemx_memory_register, capi.shmemx_memory_deregister, start, end - start
        )
        parts = (semaphore, memory, 0, 0)
        yield made(capi.shmemx_memory_channel_create, capi.shmemx_memory_channel_destroy, *parts)


def _runs(view: Array) -> Iterator[Array]:
    """Its contiguous parts, in C order."""
    if view.flags.c_contiguous:
        yield view
    else:
        for index in range(len(view)):
            yield from _runs(view[index, ...])


def _copy(view: Array, own: Array, move: Callable[[int, int, int, int], object]) -> None:
    """`move` takes the channel, an offset in its memory, an address in `own`, and a size."""
    (start, end), at, left = span_of(view), address_of(own), own.nbytes
    if not left:
        return
    with _channel_over(start, end) as channel:
        for run in _runs(view):
            size = min(run.nbytes, left)
            move(channel, address_of(run) - start, at, size)
            at, left = at + size, left - size


def read(target: Array, view: Array) -> None:
    """Fills a contiguous array from the first elements of the view."""
    load = capi.shmemx_memory_channel_read
    _copy(view, target, lambda channel, offset, at, size: load(channel, at, offset, size))


def write(view: Array, source: Array) -> None:
    """The reverse."""
    _copy(view, source, capi.shmemx_memory_channel_write)
