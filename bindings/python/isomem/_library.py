"""Loads the C library, and turns the failures of its calls into exceptions."""

import atexit
import ctypes
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from isomem import _interrupts
from isomem._errors import Error, MisuseError, WorkerError, error_for
from isomem._interrupts import Check, in_main_thread

try:
    from isomem._location import LIBRARY

    _library = ctypes.CDLL(str(Path(__file__).parent / LIBRARY))
except (ImportError, OSError) as cause:
    raise ImportError(
        f"isomem cannot load its library ({cause}); install it with pip or make install"
    ) from cause


def unchecked(symbol: str, result: Any = None) -> Any:
    """A function that neither converts its arguments nor looks for a failure."""
    function = _library[symbol]
    function.restype = result
    return function


_take_error = unchecked("shmemx_take_error", ctypes.c_int)
_error_message = unchecked("shmemx_error_message", ctypes.c_char_p)
_failed_worker = unchecked("shmemx_session_failed_worker", ctypes.c_int)
_set_interrupt_check = unchecked("shmemx_set_interrupt_check")
_interrupts.name_call_site = unchecked("shmemx_name_call_site")
_signals = Check()
stream_threads: set[threading.Thread] = set()  # those that are in a function on a stream

# False unless a call on some thread has failed.
failures = ctypes.c_int.from_address(unchecked("shmemx_error_counter", ctypes.c_size_t)())


def last_error(code: int) -> Error:
    """The exception for the calling thread's last failure."""
    error = error_for(code, _error_message().decode(errors="replace"))
    if isinstance(error, WorkerError) and (worker := _failed_worker()) >= 0:
        error.worker = worker
    return error


def raise_failure() -> None:
    """Raises what has ended the calling thread's last call, if anything has."""
    code = _take_error()
    if _interrupts.raised and in_main_thread():
        raise _interrupts.raised.pop()
    if code:
        raise last_error(code)


def require_success(code: int) -> None:
    """For the routines that report a failure only by their result."""
    if code:
        raise last_error(code)


def _checked(result: object, _function: object, _arguments: object) -> object:
    if failures or _interrupts.raised:
        raise_failure()
    return result


def bind(symbol: str, result: Any, arguments: Sequence[Any], doc: str) -> Any:
    function = unchecked(symbol, result)
    function.argtypes = arguments
    function.errcheck = _checked
    function.__doc__ = doc
    return function


def heed_signals() -> None:
    """Python runs signal handlers only on the main thread, so the others need no check."""
    _set_interrupt_check(_signals.function if in_main_thread() else None, None)


@contextmanager
def waiting_at_most(seconds: float) -> Iterator[None]:
    check = Check(seconds)
    _set_interrupt_check(check.function, None)
    try:
        yield
    finally:
        heed_signals()


def refuse_in_callback() -> None:
    """For the calls that would upset a wait further up the stack, or the order of a stream."""
    if _signals.is_running and in_main_thread():
        raise MisuseError(
            "a signal handler that has interrupted a wait cannot make a collective call, destroy"
            " a context or finalize; raise an exception, and do that where it is caught"
        )
    if stream_threads and threading.current_thread() in stream_threads:
        raise MisuseError(
            "a function on a stream cannot make a collective call, send, receive, destroy or"
            " finalize; make the call outside it"
        )


# A world that a host program has started keeps its handler until isomem.init() is called.
if not unchecked("shmemx_world_get_current", ctypes.c_size_t)():
    unchecked("shmemx_defer_errors")()
if in_main_thread():
    heed_signals()
else:  # the main thread may wait later without ever calling init

    def _heed_later(_context: None) -> int:
        heed_signals()
        return 0

    _pending_call = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(_heed_later)
    ctypes.pythonapi.Py_AddPendingCall(_pending_call, None)
atexit.register(_set_interrupt_check, None, None)
