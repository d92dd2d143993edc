"""Channels to any peer, whose data a thread of the library moves."""

from __future__ import annotations

import ctypes
import operator
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from isomem import capi
from isomem._errors import MisuseError
from isomem._kernel_handles import ProxyChannelDeviceHandle, SimpleProxyChannelDeviceHandle
from isomem._library import refuse_in_callback
from isomem._registered import RegisteredMemory
from isomem._resources import Resource, require_type
from isomem._semaphores import Semaphore, Waiting
from isomem._types import c_int, unsigned

if TYPE_CHECKING:
    from typing_extensions import Self

Pitch: TypeAlias = tuple[int, int] | None  # the destination's and the source's, in bytes
_Entry = TypeVar("_Entry")

_SIGNAL = capi.SHMEMX_PROXY_THEN_SIGNAL
_SIGNAL_AND_FLUSH = capi.SHMEMX_PROXY_THEN_SIGNAL | capi.SHMEMX_PROXY_THEN_FLUSH


def _pitches(pitch: Pitch) -> tuple[int, int]:
    given: object = pitch
    if hasattr(given, "__index__") and not hasattr(given, "__len__"):
        raise TypeError(f"pitch is {pitch}; give a pair, the destination's and the source's")
    dest, source = (0, 0) if pitch is None else pitch
    return unsigned(dest, "the destination's pitch"), unsigned(source, "the source's pitch")


def _entry(table: dict[int, _Entry], number: int, kind: str) -> _Entry:
    if not hasattr(number, "__index__"):
        raise TypeError(f"the {kind} is a {type(number).__name__}; give the id that adding it gave")
    if (entry := table.get(operator.index(number))) is None:
        raise MisuseError(f"the service has no {kind} {number}; use the id that adding it gave")
    return entry


class ProxyService(Resource):
    """A thread that carries out puts and signals, with its tables of memories and semaphores.

    It is not collective, and lasts until `destroy` or `finalize`. A `with` starts it, and
    destroys it at the end. The tables may grow while it runs.
    """

    _name = "proxy service"

    def __init__(self) -> None:
        self._memories: dict[int, RegisteredMemory] = {}
        self._semaphores: dict[int, Semaphore] = {}
        self._built: list[Semaphore] = []
        self._create(capi.shmemx_proxy_create)

    def start_proxy(self) -> None:
        """Starts the thread, unless it is running."""
        refuse_in_callback()
        capi.shmemx_proxy_start(self.handle)

    def stop_proxy(self) -> None:
        """Completes the requests so far, and ends the thread. It may be started again."""
        refuse_in_callback()
        capi.shmemx_proxy_stop(self.handle)

    def add_memory(self, memory: RegisteredMemory) -> int:
        """Gives a memory its id, by which puts name it."""
        require_type(memory, RegisteredMemory, "memory")
        number = ctypes.c_int()
        capi.shmemx_proxy_add_memory(self.handle, memory.handle, ctypes.byref(number))
        self._memories[number.value] = memory
        return number.value

    def add_semaphore(self, semaphore: Semaphore, pitch: Pitch = None) -> int:
        """Gives a semaphore its id, which names a channel to its peer.

        `pitch` is for the 2-D puts that give none: the bytes from one row's start to the next,
        in the destination and in the source.
        """
        require_type(semaphore, Semaphore, "semaphore")
        number, pitches = ctypes.c_int(), _pitches(pitch)
        capi.shmemx_proxy_add_semaphore(self.handle, semaphore.handle, ctypes.byref(number))
        capi.shmemx_proxy_set_pitches(self.handle, number.value, *pitches)
        self._semaphores[number.value] = semaphore
        return number.value

    def build_and_add_semaphore(
        self, pe: int, pitch: Pitch = None, *, tag: int = 0, device: bool = False
    ) -> int:
        """Does as `add_semaphore` with a new `Semaphore`, which ends with the service."""
        # A mistake must come first, or the peer's end would be matched with one that is lost.
        pitches, _ = _pitches(pitch), self.handle
        semaphore = Semaphore(pe, tag=tag, device=device)
        self._built.append(semaphore)
        return self.add_semaphore(semaphore, pitches)

    def semaphore(self, id: int) -> Semaphore:
        """The semaphore that has that id."""
        return _entry(self._semaphores, id, "semaphore")

    def proxy_channel(self, id: int) -> ProxyChannel:
        """The channel of the semaphore that has that id."""
        return ProxyChannel(id, self)

    def destroy(self) -> None:
        """Stops it, and ends it with its channels and the semaphores that it has built."""
        self._end(capi.shmemx_proxy_destroy)
        for semaphore in self._built:
            semaphore.destroy()

    _close = destroy

    def __enter__(self) -> Self:
        self.start_proxy()
        return self


class _Channel(Waiting):
    """What both forms can do."""

    def __init__(self, semaphore_id: int, proxy: ProxyService) -> None:
        self._id, self._proxy = operator.index(semaphore_id), proxy
        self._semaphore = proxy.semaphore(semaphore_id)
        self._parts = (proxy, self._semaphore)

    @property
    def semaphore(self) -> Semaphore:
        """The semaphore that it signals and waits on."""
        _ = self._proxy.handle  # which refuses a service that has ended
        return self._semaphore

    def signal(self) -> None:
        """Has the proxy signal the peer, after the service's earlier puts to it."""
        capi.shmemx_proxy_signal(self._proxy.handle, self._id)

    def flush(self) -> None:
        """Waits until those puts are in the peer's memory, so that their sources are free."""
        capi.shmemx_proxy_flush(self._proxy.handle, self._id)

    def _destination(self, dst: int) -> int:
        _entry(self._proxy._memories, dst, "memory")._require_writable("be a destination")
        return operator.index(dst)

    def _put(
        self,
        then: int,
        dest: tuple[int, int],
        source: tuple[int, int],
        rows: tuple[int, int],
        pitch: Pitch = None,
    ) -> None:
        """Each end is an id and an offset. `rows` is a width and a height."""
        capi.shmemx_proxy_put_2d(
            self._proxy.handle,
            self._id,
            self._destination(dest[0]),
            unsigned(dest[1], "dst_offset"),
            c_int(source[0], "the memory"),
            unsigned(source[1], "src_offset"),
            unsigned(rows[0], "the size or width"),
            unsigned(rows[1], "height", 32),
            *_pitches(pitch),
            then,
        )

    def _device_handle(self) -> ProxyChannelDeviceHandle:
        made = ProxyChannelDeviceHandle()
        capi.shmemx_proxy_handle(self._proxy.handle, self._id, ctypes.byref(made))
        return made


class ProxyChannel(_Channel):
    """A service's way to one peer, over any transport. It lasts as long as the service.

    A put names the peer's memory and this PE's by their ids. Offsets and sizes are in bytes.
    """

    def __init__(self, semaphore_id: int, proxy: ProxyService) -> None:
        require_type(proxy, ProxyService, "proxy")
        super().__init__(semaphore_id, proxy)

    def put(self, dst: int, dst_offset: int, src: int, src_offset: int, size: int) -> None:
        """Queues a copy. The source is not free until a flush."""
        self._put(0, (dst, dst_offset), (src, src_offset), (size, 1))

    def put_with_signal(
        self, dst: int, dst_offset: int, src: int, src_offset: int, size: int
    ) -> None:
        """Does `put` and `signal` as one request."""
        self._put(_SIGNAL, (dst, dst_offset), (src, src_offset), (size, 1))

    def put_with_signal_and_flush(
        self, dst: int, dst_offset: int, src: int, src_offset: int, size: int
    ) -> None:
        """Does `put`, `signal` and `flush` as one request."""
        self._put(_SIGNAL_AND_FLUSH, (dst, dst_offset), (src, src_offset), (size, 1))

    def put_2d(
        self,
        dst: int,
        dst_offset: int,
        src: int,
        src_offset: int,
        width: int,
        height: int,
        pitch: Pitch = None,
    ) -> None:
        """Queues a copy of rows. Without a pitch it has the semaphore's, or else the width."""
        self._put(0, (dst, dst_offset), (src, src_offset), (width, height), pitch)

    def put_2d_with_signal(
        self,
        dst: int,
        dst_offset: int,
        src: int,
        src_offset: int,
        width: int,
        height: int,
        pitch: Pitch = None,
    ) -> None:
        """Does `put_2d` and `signal` as one request."""
        self._put(_SIGNAL, (dst, dst_offset), (src, src_offset), (width, height), pitch)

    def put_2d_with_signal_and_flush(
        self,
        dst: int,
        dst_offset: int,
        src: int,
        src_offset: int,
        width: int,
        height: int,
        pitch: Pitch = None,
    ) -> None:
        """Does `put_2d`, `signal` and `flush` as one request."""
        self._put(_SIGNAL_AND_FLUSH, (dst, dst_offset), (src, src_offset), (width, height), pitch)

    def device_handle(self) -> ProxyChannelDeviceHandle:
        """What a kernel takes by value. It waits until the peer has created its semaphore."""
        return self._device_handle()


class SimpleProxyChannel(_Channel):
    """A `ProxyChannel` that is bound to the ids of a peer's memory and one of this PE."""

    def __init__(self, proxy_channel: ProxyChannel, dst: int, src: int) -> None:
        require_type(proxy_channel, ProxyChannel, "proxy_channel")
        super().__init__(proxy_channel._id, proxy_channel._proxy)
        self._dst, self._src = self._destination(dst), c_int(src, "the memory")
        # The library's bound channel checks the pair. Keeping it would only need a destroy.
        made = ctypes.c_size_t()
        capi.shmemx_proxy_channel_create(
            self._proxy.handle, self._id, self._dst, self._src, ctypes.byref(made)
        )
        capi.shmemx_proxy_channel_destroy(made.value)

    def put(self, dst_offset: int, src_offset: int, size: int) -> None:
        """Queues a copy. The source is not free until a flush."""
        self._put(0, (self._dst, dst_offset), (self._src, src_offset), (size, 1))

    def put_with_signal(self, dst_offset: int, src_offset: int, size: int) -> None:
        """Does `put` and `signal` as one request."""
        self._put(_SIGNAL, (self._dst, dst_offset), (self._src, src_offset), (size, 1))

    def put_with_signal_and_flush(self, dst_offset: int, src_offset: int, size: int) -> None:
        """Does `put`, `signal` and `flush` as one request."""
        self._put(_SIGNAL_AND_FLUSH, (self._dst, dst_offset), (self._src, src_offset), (size, 1))

    def put_2d(
        self, dst_offset: int, src_offset: int, width: int, height: int, pitch: Pitch = None
    ) -> None:
        """Queues a copy of rows. Without a pitch it has the semaphore's, or else the width."""
        self._put(0, (self._dst, dst_offset), (self._src, src_offset), (width, height), pitch)

    def put_2d_with_signal(
        self, dst_offset: int, src_offset: int, width: int, height: int, pitch: Pitch = None
    ) -> None:
        """Does `put_2d` and `signal` as one request."""
        self._put(_SIGNAL, (self._dst, dst_offset), (self._src, src_offset), (width, height), pitch)

    def put_2d_with_signal_and_flush(
        self, dst_offset: int, src_offset: int, width: int, height: int, pitch: Pitch = None
    ) -> None:
        """Does `put_2d`, `signal` and `flush` as one request."""
        self._put(
            _SIGNAL_AND_FLUSH,
            (self._dst, dst_offset),
            (self._src, src_offset),
            (width, height),
            pitch,
        )

    def device_handle(self) -> SimpleProxyChannelDeviceHandle:
        """What a kernel takes by value. It waits until the peer has created its semaphore."""
        whole = capi.shmemx_proxy_channel_handle_t(self._device_handle(), self._dst, self._src)
        return SimpleProxyChannelDeviceHandle.from_buffer_copy(whole)
