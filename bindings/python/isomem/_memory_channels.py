"""Channels to a mapped peer, whose data the calling threads move."""

from __future__ import annotations

import ctypes
import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from isomem import capi
from isomem._bfloat16 import castable
from isomem._kernel_handles import BaseMemoryChannelDeviceHandle, MemoryChannelDeviceHandle
from isomem._library import require_success
from isomem._memory import plain_dtype
from isomem._operands import address_of
from isomem._registered import RegisteredMemory
from isomem._resources import Resource, require_type
from isomem._semaphores import Semaphore, Signalling
from isomem._types import Array, c_int, scalar, seconds, unsigned


def _among(thread: int, threads: int) -> tuple[int, int]:
    return c_int(thread, "thread"), c_int(threads, "threads")


def _packets(size: int, packet_size: int, flag: int) -> tuple[int, int, int]:
    return unsigned(size, "size"), c_int(packet_size, "packet_size"), unsigned(flag, "flag", 32)


def _offset_of(index: int, element: Array) -> int:
    return unsigned(operator.index(index) * element.nbytes, "the element's offset")


class _Channel(Signalling, Resource):
    _name = "memory channel"

    def _open(self, semaphore: Semaphore, **memories: RegisteredMemory | None) -> None:
        require_type(semaphore, Semaphore, "semaphore")
        given = {name: each for name, each in memories.items() if each is not None}
        for name, memory in given.items():
            require_type(memory, RegisteredMemory, name)
            memory._require_writable(f"be a memory channel's {name}")
        self._semaphore, self._parts = semaphore, (semaphore, *given.values())
        handles = (
            given[name].handle if name in given else 0 for name in ("remote", "local", "packets")
        )
        self._create(capi.shmemx_memory_channel_create, semaphore.handle, *handles)

    @property
    def semaphore(self) -> Semaphore:
        """The semaphore that it signals and waits on."""
        _ = self.handle  # which refuses a channel that has ended
        return self._semaphore

    def _whole_handle(self) -> MemoryChannelDeviceHandle:
        made = MemoryChannelDeviceHandle()
        capi.shmemx_memory_channel_handle(self.handle, ctypes.byref(made))
        return made

    def destroy(self) -> None:
        """Ends the channel. Its semaphore and memories stay."""
        self._end(capi.shmemx_memory_channel_destroy)

    _close = destroy


class BaseMemoryChannel(_Channel):
    """A memory channel that has only its semaphore, whose peer must be mapped here."""

    def __init__(self, semaphore: Semaphore) -> None:
        self._open(semaphore)

    def device_handle(self) -> BaseMemoryChannelDeviceHandle:
        """What a kernel takes by value. It serves until the channel is destroyed."""
        return BaseMemoryChannelDeviceHandle(self._whole_handle().semaphore)


class MemoryChannel(_Channel):
    """Loads and stores on the memory of a peer on this node.

    `remote` is the peer's memory, `local` this PE's, and `packets` where the peer's packets
    arrive. All are on the semaphore's side, the host or the device. It waits until the peer has
    created its end of that, and lasts until `destroy`, the end of a `with`, or `finalize`.

    Offsets and sizes are in bytes, and the destination's offset comes first. Any `threads` may
    share a transfer: each makes the same call with its own `thread`.
    """

    def __init__(
        self,
        semaphore: Semaphore,
        remote: RegisteredMemory | None,
        local: RegisteredMemory | None = None,
        packets: RegisteredMemory | None = None,
    ) -> None:
        self._open(semaphore, remote=remote, local=local, packets=packets)

    def read(self, index: int, dtype: npt.DTypeLike) -> Any:
        """Loads an element of the peer's memory, which it takes for an array of that type."""
        element = np.empty(1, plain_dtype(dtype))
        offset = _offset_of(index, element)
        capi.shmemx_memory_channel_read(self.handle, address_of(element), offset, element.nbytes)
        return element[0]

    def write(self, index: int, value: Any, dtype: npt.DTypeLike | None = None) -> None:
        """Stores such an element. Only a NumPy scalar needs no `dtype`."""
        if dtype is None and not isinstance(value, np.generic):
            raise TypeError(f"value is of type {type(value).__name__}; give its dtype too")
        chosen = plain_dtype(value.dtype if dtype is None else dtype)
        element = np.empty(1, chosen)
        given = castable(value, chosen)
        element[0] = scalar(given, chosen) if chosen.kind in "iuf" else given
        offset = _offset_of(index, element)
        capi.shmemx_memory_channel_write(self.handle, offset, address_of(element), element.nbytes)

    def put(
        self, remote_offset: int, local_offset: int, size: int, thread: int = 0, threads: int = 1
    ) -> None:
        """Copies from this PE's memory to the peer's. The source is free on return."""
        capi.shmemx_memory_channel_put(
            self.handle,
            unsigned(remote_offset, "remote_offset"),
            unsigned(local_offset, "local_offset"),
            unsigned(size, "size"),
            *_among(thread, threads),
        )

    def get(
        self, local_offset: int, remote_offset: int, size: int, thread: int = 0, threads: int = 1
    ) -> None:
        """Copies from the peer's memory to this PE's."""
        capi.shmemx_memory_channel_get(
            self.handle,
            unsigned(local_offset, "local_offset"),
            unsigned(remote_offset, "remote_offset"),
            unsigned(size, "size"),
            *_among(thread, threads),
        )

    def put_packets(
        self,
        remote_offset: int,
        local_offset: int,
        size: int,
        flag: int,
        thread: int = 0,
        threads: int = 1,
        *,
        packet_size: int = 16,
    ) -> None:
        """Sends data as packets of 8 or 16 bytes, which take twice its size and need no signal.

        `remote` is the peer's packet buffer. The flag is not 0, nor the one that those had last.
        """
        capi.shmemx_memory_channel_put_packets(
            self.handle,
            unsigned(remote_offset, "remote_offset"),
            unsigned(local_offset, "local_offset"),
            *_packets(size, packet_size, flag),
            *_among(thread, threads),
        )

    def unpack_packets(
        self,
        local_offset: int,
        packet_offset: int,
        size: int,
        flag: int,
        thread: int = 0,
        threads: int = 1,
        *,
        packet_size: int = 16,
        timeout: float | None = None,
    ) -> None:
        """Waits for the packets with that flag, and copies their data to this PE's memory.

        After `timeout` seconds it raises `DeadlineError`, and may have copied some of it.
        """
        code = capi.shmemx_memory_channel_unpack_packets_for(
            self.handle,
            unsigned(local_offset, "local_offset"),
            unsigned(packet_offset, "packet_offset"),
            *_packets(size, packet_size, flag),
            *_among(thread, threads),
            seconds(timeout),
        )
        require_success(code)

    def device_handle(self) -> MemoryChannelDeviceHandle:
        """What a kernel takes by value. It serves until the channel is destroyed."""
        return self._whole_handle()
