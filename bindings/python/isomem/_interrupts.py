"""Runs Python's signal handlers while the main thread waits in the library."""

import ctypes
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from types import FrameType

# The seconds for which a PE that is failing waits for the other PEs, or for its own threads.
PATIENCE = 5.0
# The library checks ten times a second, so a check after a longer pause is of another wait.
_LONGEST_PAUSE = 2.0

# What a signal handler has raised, until the call that it interrupted returns.
raised: list[BaseException] = []


def in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class _Suspicion:
    """A wait in a `finally` may be for PEs that never come, and then hides the exception for good.

    It looks just like a proper wait in an `except`, so it is reported and not ended.
    """

    def __init__(self) -> None:
        self._error_id = 0  # the exception itself would keep its frames' arrays alive
        self._report_at = self._checked_at = -math.inf

    def check(self) -> None:
        error, now = sys.exc_info()[1], time.monotonic()
        is_new_wait = now > self._checked_at + _LONGEST_PAUSE and self._report_at != math.inf
        if id(error) != self._error_id or is_new_wait:
            self._error_id, self._report_at = id(error), now + PATIENCE
        self._checked_at = now
        if error is not None and now > self._report_at:
            self._report_at = math.inf
            with suppress(AttributeError, OSError, ValueError):
                sys.stderr.write(
                    f"isomem: process {os.getpid()} has waited {PATIENCE:g} s for other PEs while"
                    f" it handles {error!r}\n"
                )


# It is shmemx_name_call_site, once the library is loaded.
name_call_site: Callable[[bytes], object] = len


def _name_call_site() -> None:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("isomem."):
        frame = frame.f_back
    if frame is not None:
        name_call_site(
            os.fsencode(f"{frame.f_code.co_filename.rpartition('/')[2]}:{frame.f_lineno}")
        )


def _answers(give_up_at: float) -> Generator[bool, None, None]:
    suspicion = _Suspicion()
    # A pending handler runs as soon as Python code does. In a function that is before any `try`,
    # and ctypes would swallow the exception. A generator resumes inside its `try`.
    while True:
        try:
            while True:
                yield (bool(raised) and in_main_thread()) or time.monotonic() > give_up_at
                ctypes.pythonapi.PyErr_CheckSignals()
                _name_call_site()
                if give_up_at == math.inf:
                    suspicion.check()
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append(error)


class Check:
    """A function for shmemx_set_interrupt_check. It also ends waits after `patience` seconds."""

    def __init__(self, patience: float = math.inf) -> None:
        self._answers = _answers(time.monotonic() + patience)
        next(self._answers)
        self.function = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(self._answers.send)

    @property
    def is_running(self) -> bool:
        return bool(self._answers.gi_running)  # type: ignore[attr-defined]
