"""Knows what the streams have not yet done, and keeps its buffers and functions until they have."""

from __future__ import annotations

import ctypes
import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from isomem import capi
from isomem._blocks import Memory, memory_of
from isomem._errors import Error, MisuseError
from isomem._library import stream_threads
from isomem._per_world import PerWorld, lasting_table
from isomem._types import Array

if TYPE_CHECKING:
    from typing_extensions import Self


class Mark:
    """Stands for a stream's work so far. Its event is used again once nothing refers to it."""

    def __init__(self, ledger: Ledger, stream: int) -> None:
        self.ledger, self.stream, self.event = ledger, stream, 0
        try:
            self.event = ledger.spare_events.pop()
        except IndexError:
            made = ctypes.c_size_t()
            capi.shmemx_event_create(ctypes.byref(made))
            self.event = made.value
        capi.shmemx_event_record(self.event, stream)
        self.number = next(_numbers)

    def __del__(self) -> None:
        if self.event:
            self.ledger.spare_events.append(self.event)

    def is_passed(self) -> bool:
        return bool(capi.shmemx_event_test(self.event))

    def wait(self) -> None:
        capi.shmemx_event_synchronize(self.event)

    def wait_and_raise(self) -> None:
        self.ledger.await_functions(self.stream, self)
        self.wait()
        self.ledger.raise_exception(self.stream)

    def precede(self, stream: int) -> None:
        capi.shmemx_stream_wait_event(stream, self.event)


class Ledger(PerWorld):
    """That of one world."""

    def __init__(self, world: int) -> None:
        super().__init__(_ledgers, world)
        self.is_gpu = capi.shmemx_device_kind() == capi.SHMEMX_DEVICE_CUDA
        self.spare_events: list[int] = []
        self.unmarked: set[Work] = set()
        self.queues: dict[int, deque[Work]] = {}
        self.exceptions: dict[int, BaseException] = {}  # the first of each stream's functions
        self.lock = threading.RLock()

    def retire(self, stream: int | None = None) -> None:
        """Lets go of the work that is done, on one stream or on all."""
        done = []  # its buffers may have finalizers, which must not run within the loop
        with self.lock:
            for each in list(self.queues) if stream is None else [stream]:
                queue = self.queues.get(each)
                while queue and queue[0].mark.is_passed():
                    done.append(queue.popleft())
                    done[-1].unmark()
                if not queue:
                    self.queues.pop(each, None)

    def pending(self, stream: int | None = None) -> list[Work]:
        with self.lock:
            queues = self.queues.values() if stream is None else [self.queues.get(stream, deque())]
            return [work for queue in queues for work in queue]

    def raise_exception(self, stream: int) -> None:
        if stream in self.exceptions:
            raise self.exceptions.pop(stream)

    def await_functions(self, stream: int, before: Mark | None = None) -> None:
        """One at a time, since the work behind a function that has failed may never end."""
        self.raise_exception(stream)
        for work in self.pending(stream) if _functions else ():
            if work.function in _functions and (before is None or work.mark.number < before.number):
                work.mark.wait()
                self.raise_exception(stream)


_ledgers: dict[int, Ledger] = lasting_table()
_functions: dict[int, tuple[Ledger, int, Callable[[], object]]] = {}
_numbers = itertools.count(1)
_exiting = threading.Event()


def current_ledger() -> Ledger:
    world = capi.shmemx_world_get_current()
    return _ledgers.get(world) or _ledgers.setdefault(world, Ledger(world))


def _run(number: int) -> None:
    ledger, stream, function = _functions[number]
    thread = threading.current_thread()  # and now `require_no_callers` can see it
    try:
        stream_threads.add(thread)
        function()
    except BaseException as error:
        ledger.exceptions.setdefault(stream, error)
    finally:
        stream_threads.discard(thread)
        del _functions[number]


_runner = capi.shmemx_stream_function_t(_run)


class Work:
    """Surrounds the calls that give one operation to a stream."""

    mark: Mark
    stream = 0  # `Stream.destroy` may meet one that another thread is still making

    def __init__(self, ledger: Ledger, stream: int, owner: object) -> None:
        self.ledger, self.stream = ledger, stream
        self.function = 0
        self._owner = owner  # another library's stream may end with its last reference
        self._operands: list[Array] = []
        self._memories: list[Memory] = []
        self._producers: set[int] = set()

    def uses(self, array: Array) -> None:
        self._operands.append(array)
        if (memory := memory_of(array)) is not None:
            self._memories.append(memory)

    def joins(self, producer: int) -> None:
        """Takes its turn in another stream too: after its earlier work, and before its later."""
        if producer != self.stream and producer not in self._producers:
            Mark(self.ledger, producer).precede(self.stream)
            self._producers.add(producer)

    def call(self, function: Callable[[], object]) -> None:
        if _exiting.is_set():
            raise MisuseError("the interpreter is exiting, so a stream can no longer call Python")
        self.function = next(_numbers)
        _functions[self.function] = (self.ledger, self.stream, function)
        try:
            capi.shmemx_stream_call(self.stream, _runner, self.function)
        except Error:
            del _functions[self.function]
            raise

    def unmark(self) -> None:
        key = (self.ledger.world, self.stream)
        for memory in self._memories:
            if memory.marks.get(key) is self.mark:
                del memory.marks[key]

    def __enter__(self) -> Self:
        self.ledger.retire(self.stream if self.stream in self.ledger.queues else None)
        self.ledger.unmarked.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        # Also after a failure, since a part of the operation may be on the stream.
        ledger = self.ledger
        with ledger.lock:
            self.mark = Mark(ledger, self.stream)
            ledger.queues.setdefault(self.stream, deque()).append(self)
            for memory in self._memories:
                memory.marks[ledger.world, self.stream] = self.mark
        ledger.unmarked.remove(self)
        for producer in self._producers:
            self.mark.precede(producer)


def routine(name: str, work: Work | None) -> Callable[..., Any]:
    """The C function of that name, or with `work` its twin on that stream."""
    if work is None:
        return getattr(capi, name)  # type: ignore[no-any-return]
    stem = name.partition("_")[2]
    twin = getattr(capi, f"shmemx_{stem.removeprefix('ctx_')}_on_stream")

    def enqueue(*arguments: object) -> Any:
        if not stem.startswith("ctx_"):
            return twin(*arguments, work.stream)
        if arguments[0] != capi.SHMEM_CTX_DEFAULT:
            raise ValueError("a stream uses the default context; give ctx or stream, not both")
        return twin(*arguments[1:], work.stream)

    return enqueue


def marks_on(memory: Memory | None) -> Iterator[Mark]:
    """Of the unfinished work that uses it. A function on a stream is in order already."""
    if memory is not None and memory.marks and threading.current_thread() not in stream_threads:
        ledger = current_ledger()
        for mark in list(memory.marks.values()):
            if mark.ledger is ledger and not mark.is_passed():
                yield mark


def await_work_on(memory: Memory | None) -> None:
    for mark in marks_on(memory):
        mark.wait_and_raise()


def has_functions() -> bool:
    return bool(_functions)


def finish_functions(world: int) -> None:
    """Waits for those of a world, but for none after an exception."""
    if (ledger := _ledgers.get(world)) is None:
        return
    earlier = capi.shmemx_world_get_choice()
    if capi.shmemx_world_set_current(world):
        return
    try:
        for work in sorted(ledger.pending(), key=lambda each: each.mark.number):
            if work.function in _functions and not ledger.exceptions:
                with suppress(Error):  # a broken world calls no more of them
                    work.mark.wait()
    finally:
        capi.shmemx_world_set_current(earlier)


def exceptions_of(world: int) -> dict[int, BaseException]:
    """Those of its functions that nothing has raised, now and as they come."""
    return _ledgers[world].exceptions if world in _ledgers else {}


def raise_first(exceptions: dict[int, BaseException]) -> None:
    if exceptions:
        raise exceptions.pop(next(iter(exceptions)))


def finish_for_exit() -> None:
    """A stream that called into an interpreter which has ended would crash the process."""
    _exiting.set()
    for world in list(_ledgers):
        finish_functions(world)
        raise_first(exceptions_of(world))


def forget_world(world: int) -> None:
    if (ledger := _ledgers.pop(world, None)) is not None:
        ledger.queues.clear()
        ledger.unmarked.clear()
        for number, (owner, _, _) in _functions.copy().items():
            if owner is ledger:
                del _functions[number]


os.register_at_fork(after_in_child=_functions.clear)
