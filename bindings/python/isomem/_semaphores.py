"""Semaphores between two PEs."""

from __future__ import annotations

import ctypes

from isomem import capi
from isomem._kernel_handles import SemaphoreDeviceHandle
from isomem._library import require_success
from isomem._resources import Dependent, Resource
from isomem._types import c_int, memory_kind, seconds


class Waiting(Dependent):
    """What a semaphore and every channel on it can do."""

    @property
    def semaphore(self) -> Semaphore:
        """The semaphore whose signals it takes."""
        raise NotImplementedError

    def wait(self, timeout: float | None = None) -> None:
        """Takes the peer's next signal, and then sees the data that came before it.

        After `timeout` seconds it raises `DeadlineError`, a `TimeoutError`, and takes none.
        """
        require_success(capi.shmemx_semaphore_wait_for(self.semaphore.handle, seconds(timeout)))

    def poll(self) -> bool:
        """Takes a signal if one has come, and tells whether it has."""
        return bool(capi.shmemx_semaphore_poll(self.semaphore.handle))

    def relaxed_wait(self, timeout: float | None = None) -> None:
        """As `wait`, but in no order with data."""
        handle = self.semaphore.handle
        require_success(capi.shmemx_semaphore_relaxed_wait_for(handle, seconds(timeout)))

    def relaxed_poll(self) -> bool:
        """As `poll`, but in no order with data."""
        return bool(capi.shmemx_semaphore_relaxed_poll(self.semaphore.handle))


class Signalling(Waiting):
    """For those whose signals the calling thread sends."""

    def signal(self) -> None:
        """Adds one to the peer's count, after this thread's stores and memory channels' puts.

        It waits until the peer has created its end.
        """
        capi.shmemx_semaphore_signal(self.semaphore.handle)

    def relaxed_signal(self) -> None:
        """As `signal`, but in no order with data."""
        capi.shmemx_semaphore_relaxed_signal(self.semaphore.handle)


class Semaphore(Signalling, Resource):
    """This PE's end of a counting semaphore with one peer, which is numbered in the world.

    The peer creates its end with the same `tag`, and several of one tag are matched in order.
    `device` is for an end at which kernels wait, or whose memory channel is on the device. It
    lasts until `destroy`, the end of a `with`, or `finalize`.
    """

    _name = "semaphore"

    def __init__(self, pe: int, *, tag: int = 0, device: bool = False) -> None:
        self._pe = c_int(pe, "PE")
        self._create(capi.shmemx_semaphore_create, self._pe, c_int(tag, "tag"), memory_kind(device))

    @property
    def semaphore(self) -> Semaphore:
        """Itself."""
        return self

    @property
    def pe(self) -> int:
        """The peer."""
        return self._pe

    def device_handle(self) -> SemaphoreDeviceHandle:
        """What a kernel takes by value. It waits until the peer has created its end."""
        made = SemaphoreDeviceHandle()
        capi.shmemx_semaphore_handle(self.handle, ctypes.byref(made))
        return made

    def destroy(self) -> None:
        """Gives up this end, and its channels' use of it from Python. The peer may still signal."""
        self._end(capi.shmemx_semaphore_destroy)

    _close = destroy

    def __repr__(self) -> str:
        return f"<isomem.Semaphore with PE {self.pe}>"
