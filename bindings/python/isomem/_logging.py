"""The library's log messages."""

import atexit
import enum
from collections.abc import Callable

from isomem import capi
from isomem._interrupts import in_main_thread, raised


class LOG(enum.IntEnum):
    """The level of a message."""

    DEBUG = capi.SHMEMX_LOG_DEBUG
    INFO = capi.SHMEMX_LOG_INFO
    WARN = capi.SHMEMX_LOG_WARN
    ERROR = capi.SHMEMX_LOG_ERROR
    FATAL = capi.SHMEMX_LOG_FATAL


_logger: Callable[[LOG, str], object] | None = None


def _pass_on(level: int, message: bytes, _context: int) -> None:
    """ctypes prints what the logger raises, and goes on."""
    try:
        if logger := _logger:
            logger(LOG(level), message.decode(errors="replace"))
    except (KeyboardInterrupt, SystemExit) as ending:
        if not in_main_thread():
            raise
        raised.append(ending)


_callback = capi.shmemx_logger_t(_pass_on)


def set_logger(logger: Callable[[LOG, str], object] | None) -> None:
    """Sends messages to a function, or with None to standard error.

    It may be called on any thread, and must not communicate.
    """
    if logger is not None and not callable(logger):
        raise TypeError("the logger must be a function of a level and a message, or None")
    global _logger  # noqa: PLW0603
    _logger = logger
    capi.shmemx_set_logger(None if logger is None else _callback, None)
    atexit.unregister(set_logger)
    if logger is not None:
        atexit.register(set_logger, None)  # the library's threads outlive the interpreter


def set_log_level(level: LOG | str) -> None:
    """Chooses the lowest level to log. ISOMEM_LOG overrides it."""
    if isinstance(level, str) and level.upper() not in LOG.__members__:
        raise ValueError(f"the level is {level!r}; give one of {', '.join(LOG.__members__)}")
    capi.shmemx_set_log_level(LOG[level.upper()] if isinstance(level, str) else LOG(level))
