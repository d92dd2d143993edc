"""Ends worlds without pulling them from under a thread, and ends a failing job without a hang."""

import atexit
import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from types import TracebackType

from isomem import _blocks, _enqueued, _interrupts, _pending, _resources
from isomem._errors import keeping_cause
from isomem._library import refuse_in_callback, stream_threads, waiting_at_most
from isomem._threads import require_no_callers

_worlds: set[int] = set()  # those that have started and not ended
os.register_at_fork(after_in_child=_worlds.clear)


def is_failing_now() -> bool:
    """Whether this runs in a `finally`, an `except`, or an exit handler after a traceback."""
    error = sys.exc_info()[1]
    if isinstance(error, SystemExit):
        return error.code not in (None, 0)
    return error is not None or (_watch.has_seen_exception and not hasattr(sys, "ps1"))


def end_world(
    world: int, finalize: Callable[[], object], uses_world: Callable[[threading.Thread], bool]
) -> None:
    refuse_in_callback()
    exceptions = _enqueued.exceptions_of(world)
    meet_to_finalize(lambda: _enqueued.finish_functions(world))  # they may still use its arrays
    require_no_callers(
        "world", lambda thread, _: uses_world(thread) and thread not in stream_threads
    )
    _blocks.end_blocks("belongs to a world that has been finalized", world)
    try:
        meet_to_finalize(finalize, has_failed=bool(exceptions))
    finally:
        forget_world(world)
    _enqueued.raise_first(exceptions)


def forget_world(world: int) -> None:
    _pending.forget_world(world)
    _enqueued.forget_world(world)
    _resources.forget_world(world)
    _worlds.discard(world)


def meet_to_finalize(finalize: Callable[[], object], *, has_failed: bool = False) -> None:
    """The others may be waiting for a PE that is failing, and then will never come."""
    is_failing = has_failed or is_failing_now()
    patience = waiting_at_most(_interrupts.PATIENCE) if is_failing else nullcontext()
    with patience, keeping_cause(is_failing):
        finalize()


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


def exit_now() -> None:
    flush_streams()
    os._exit(1)


@atexit.register
def _finish_streams() -> None:
    try:
        _enqueued.finish_for_exit()
    except BaseException:  # an exit handler has no other way to set the status
        traceback.print_exc()
        exit_now()


def _has_others_to_join() -> bool:
    threads = [each for each in threading.enumerate() if each is not threading.current_thread()]
    processes = sys.modules.get("multiprocessing")
    return _enqueued.has_functions() or not all(
        each.daemon for each in threads + (processes.active_children() if processes else [])
    )


class _ExceptionWatch:
    """After a traceback the interpreter joins its threads and children, while other PEs wait."""

    def __init__(self) -> None:
        self.has_seen_exception = False
        self._hook: Callable[..., object] | None = None

    def install(self, world: int = 0) -> None:
        if world:
            _worlds.add(world)
        if self._hook is None:
            self._hook, sys.excepthook = sys.excepthook, self

    def __call__(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        # A program may also call the hook itself, to print an exception that it has caught.
        is_uncaught = error is getattr(sys, "last_value", None)
        self.has_seen_exception |= is_uncaught
        is_ending = is_uncaught and not (hasattr(sys, "ps1") or sys.flags.inspect)
        if is_ending and _worlds and _has_others_to_join():
            timer = threading.Timer(_interrupts.PATIENCE, exit_now)
            timer.daemon = True
            timer.start()
        (self._hook or sys.__excepthook__)(kind, error, trace)


_watch = _ExceptionWatch()
watch_for_exceptions = _watch.install
