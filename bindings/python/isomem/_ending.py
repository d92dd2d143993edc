"""Ends worlds without pulling them from under a thread, and ends a failing job without a hang."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from types import TracebackType

from isomem import _blocks, _pending
from isomem._errors import Error, MisuseError
from isomem._library import refuse_in_signal_handler, waiting_at_most

# The seconds for which a PE that is failing waits for the other PEs, or for its own threads.
PATIENCE = 5.0

# The modules whose functions wait in the library.
_WAITING = {
    f"isomem._{name}"
    for name in (
        "atomics",
        "collectives",
        "locks",
        "memory",
        "pending",
        "reductions",
        "signals",
        "strided",
        "teams",
        "transfers",
        "waits",
    )
}


def _is_failing() -> bool:
    """Whether this runs in a `finally`, an `except`, or an exit handler after a traceback."""
    error = sys.exc_info()[1]
    if isinstance(error, SystemExit):
        return error.code not in (None, 0)
    return error is not None or (_watch.has_seen_exception and not hasattr(sys, "ps1"))


def _require_no_callers(uses_world: Callable[[threading.Thread], bool]) -> None:
    frames = sys._current_frames()
    for thread in threading.enumerate():
        frame = frames.get(thread.ident or 0)
        if frame and frame.f_globals.get("__name__") in _WAITING and uses_world(thread):
            raise MisuseError(
                f"thread {thread.name!r} is still in a call of this world; join it first"
            )


def end_world(
    world: int, finalize: Callable[[], object], uses_world: Callable[[threading.Thread], bool]
) -> None:
    refuse_in_signal_handler()
    _require_no_callers(uses_world)
    _blocks.end_blocks("belongs to a world that has been finalized", world)
    try:
        meet_to_finalize(finalize)
    finally:
        _pending.forget_world(world)


def meet_to_finalize(finalize: Callable[[], object]) -> None:
    """The others may be waiting for a PE that is failing, and then will never come."""
    is_failing = _is_failing()
    with waiting_at_most(PATIENCE) if is_failing else nullcontext():
        try:
            finalize()
        except Error:
            if not is_failing:  # or else it would hide its own cause
                raise


def flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _exit_now() -> None:
    flush_streams()
    os._exit(1)


class _ExceptionWatch:
    """After a traceback the interpreter joins its threads, which may be waiting for other PEs."""

    def __init__(self) -> None:
        self.has_seen_exception = False
        self._hook: Callable[..., object] | None = None

    def install(self) -> None:
        if self._hook is None:
            self._hook, sys.excepthook = sys.excepthook, self

    def __call__(
        self, kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        self.has_seen_exception = True
        others = [each for each in threading.enumerate() if each is not threading.current_thread()]
        if not (hasattr(sys, "ps1") or sys.flags.inspect) and not all(
            each.daemon for each in others
        ):
            timer = threading.Timer(PATIENCE, _exit_now)
            timer.daemon = True
            timer.start()
        (self._hook or sys.__excepthook__)(kind, error, traceback)


_watch = _ExceptionWatch()
watch_for_exceptions = _watch.install
