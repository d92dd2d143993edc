"""Starting and ending the library, further worlds, and what they say of themselves."""

from __future__ import annotations

import ctypes
import enum
import io
import sys
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from isomem import _ending, capi
from isomem._library import heed_signals, refuse_in_callback, require_success
from isomem._meeting import Options, Request
from isomem._types import c_int

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

MAJOR_VERSION = capi.SHMEM_MAJOR_VERSION
MINOR_VERSION = capi.SHMEM_MINOR_VERSION
VENDOR_STRING = capi.SHMEM_VENDOR_STRING.decode()


class THREAD(enum.IntEnum):
    """A level of support for threads. The highest is always provided."""

    SINGLE = capi.SHMEM_THREAD_SINGLE
    FUNNELED = capi.SHMEM_THREAD_FUNNELED
    SERIALIZED = capi.SHMEM_THREAD_SERIALIZED
    MULTIPLE = capi.SHMEM_THREAD_MULTIPLE


THREAD_SINGLE = THREAD.SINGLE
THREAD_FUNNELED = THREAD.FUNNELED
THREAD_SERIALIZED = THREAD.SERIALIZED
THREAD_MULTIPLE = THREAD.MULTIPLE


class STATUS(enum.IntEnum):
    """How far the current world has started."""

    NOT_STARTED = capi.SHMEMX_STATUS_NOT_STARTED
    HEAP_CREATED = capi.SHMEMX_STATUS_HEAP_CREATED
    READY = capi.SHMEMX_STATUS_READY
    BROKEN = capi.SHMEMX_STATUS_BROKEN


_further_inits: Counter[int] = Counter()  # by world
_choices: weakref.WeakKeyDictionary[threading.Thread, int] = weakref.WeakKeyDictionary()


def _settle_in() -> None:
    """Follows a start, with its world as the current one."""
    capi.shmemx_defer_errors()
    heed_signals()
    _ending.watch_for_exceptions(capi.shmemx_world_get_current())
    if n_pes() > 1:
        print_by_lines()


def print_by_lines() -> None:
    """A pipe makes it fully buffered, so a PE that is ended would lose its last lines."""
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.closed:
        sys.stdout.reconfigure(line_buffering=True)


def init(
    unique_id: bytes | None = None,
    rank: int | None = None,
    size: int | None = None,
    **options: Unpack[Options],
) -> None:
    """Starts the library. Every PE calls it, before anything else.

    With no arguments it joins the launcher's job, or makes one of a single PE, and calls are
    counted. Otherwise the PEs give their `rank` and `size`, and meet by one of these:

    unique_id: the bytes from PE 0's `get_unique_id`.
    address: "tcp://host:port" on PE 0's machine, which may give a `socket` that is bound to it.
    allgather: a function that takes bytes and gives those of every PE, such as mpi4py's.

    The other options are `tls`, `heap_size` and `device_heap_size` in bytes, `transports` by name,
    and `rendezvous_timeout`, `heap_timeout` and `control_timeout` in seconds.
    """
    heed_signals()
    was_running = is_initialized()
    if options or any(each is not None for each in (unique_id, rank, size)):
        Request(unique_id, rank, size, options).start(capi.shmemx_init_attr)
    else:
        capi.shmem_init()
        _further_inits[capi.shmemx_world_get_current()] += was_running
    _settle_in()


def init_thread(requested: THREAD = THREAD.MULTIPLE) -> THREAD:
    """Does as `init`, and gives the level that is provided."""
    THREAD(requested)
    init()
    return query_thread()


def finalize() -> None:
    """Undoes one `init`, and waits for all PEs. A program that exits with status 0 need not."""
    refuse_in_callback()
    world = capi.shmemx_world_get_current()
    if not is_initialized():
        capi.shmem_finalize()  # which says what is wrong, if anything is
    elif _further_inits[world]:
        _further_inits[world] -= 1
        _ending.meet_to_finalize(capi.shmem_finalize)
    else:
        _ending.end_world(
            world, capi.shmem_finalize, lambda thread: _choices.get(thread, 0) in (0, world)
        )


def global_exit(status: int = 0) -> NoReturn:
    """Ends every PE at once, without Python's exit handlers. One PE may call it alone."""
    _ending.flush_streams()
    capi.shmem_global_exit(c_int(status, "status"))


def is_initialized() -> bool:
    """Whether the library is running."""
    answer = ctypes.c_int()
    capi.shmem_query_initialized(ctypes.byref(answer))
    return bool(answer)


def init_status() -> STATUS:
    """How far the current world has started, or that it is broken."""
    return STATUS(capi.shmemx_init_status())


def query_thread() -> THREAD:
    """The level of support for threads."""
    provided = ctypes.c_int()
    capi.shmem_query_thread(ctypes.byref(provided))
    return THREAD(provided.value)


def my_pe() -> int:
    """The caller's number, from 0."""
    return capi.shmem_my_pe()


def n_pes() -> int:
    """The number of PEs."""
    return capi.shmem_n_pes()


def pe_accessible(pe: int) -> bool:
    """Whether the PE exists and runs the same executable."""
    return bool(capi.shmem_pe_accessible(c_int(pe, "PE")))


def info_get_version() -> tuple[int, int]:
    """The version of the OpenSHMEM standard."""
    return MAJOR_VERSION, MINOR_VERSION


def info_get_name() -> str:
    """The library's name."""
    return VENDOR_STRING


def pcontrol(level: int = 1) -> None:
    """Passes a request to a profiler."""
    capi.shmem_pcontrol(c_int(level, "level"))


def choose(world: int) -> None:
    require_success(capi.shmemx_world_set_current(world))
    _choices[threading.current_thread()] = world


class World:
    """A further job, with its own ranks, heap and teams. Its PEs may be threads of one process.

    It takes the arguments of `init`, and needs a unique id, an address or an allgather. In a
    `with`, it is the thread's current world, and is finalized at the end.
    """

    def __init__(
        self,
        unique_id: bytes | None = None,
        rank: int | None = None,
        size: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        heed_signals()
        made = ctypes.c_size_t()
        Request(unique_id, rank, size, options).start(capi.shmemx_world_create, ctypes.byref(made))
        self.handle = made.value
        self._is_finalized = False
        with self.as_current():
            _settle_in()

    def make_current(self) -> None:
        """Makes it the world of the calling thread's calls."""
        choose(self.handle)

    @contextmanager
    def as_current(self) -> Iterator[None]:
        """Likewise for the length of a `with`."""
        earlier = capi.shmemx_world_get_choice()
        self.make_current()
        try:
            yield
        finally:
            choose(earlier)

    def finalize(self) -> None:
        """Waits for all its PEs, and ends it, unless that has been done."""
        if self._is_finalized:
            return
        is_default = not is_initialized() and capi.shmemx_world_get_current() == self.handle

        def end() -> None:
            self._is_finalized = True
            require_success(capi.shmemx_world_finalize(self.handle))

        _ending.end_world(
            self.handle,
            end,
            lambda thread: (
                _choices.get(thread, 0) == self.handle or (is_default and not _choices.get(thread))
            ),
        )

    def __enter__(self) -> Self:
        self._earlier = capi.shmemx_world_get_choice()
        self.make_current()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.finalize()
        finally:
            choose(0 if self._earlier == self.handle else self._earlier)
