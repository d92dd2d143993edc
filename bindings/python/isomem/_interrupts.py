"""Runs Python's signal handlers while the main thread waits in the library."""

import ctypes
import math
import threading
import time
from collections.abc import Generator

# What a signal handler has raised, until the call that it interrupted returns.
raised: list[BaseException] = []


def in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _answers(give_up_at: float) -> Generator[bool, None, None]:
    # A pending handler runs as soon as Python code does. In a function that is before any `try`,
    # and ctypes would swallow the exception. A generator resumes inside its `try`.
    while True:
        try:
            while True:
                yield (bool(raised) and in_main_thread()) or time.monotonic() > give_up_at
                ctypes.pythonapi.PyErr_CheckSignals()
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
