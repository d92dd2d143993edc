"""The exceptions for the library's error codes."""

from contextlib import AbstractContextManager, nullcontext, suppress


class Error(RuntimeError):
    """A failure of the library. `code` is the SHMEMX_ERROR_ constant, or 0 if there is none."""

    code = 0


class MisuseError(Error, ValueError):
    """The program broke a rule."""

    code = 1


class MismatchError(Error):
    """The PEs disagree about a collective call, or wait for each other in a cycle."""

    code = 2


class ExhaustedError(Error, MemoryError):
    """A limit was reached, such as that of the heap."""

    code = 4


class BrokenError(Error):
    """Another PE failed or was lost, or an earlier failure has broken the world."""

    code = 6


class DeadlineError(Error, TimeoutError):
    """A timeout passed."""

    code = 7


class DeniedError(Error):
    """A key, certificate, password or id was not accepted."""

    code = 8


class WorkerError(Error):
    """A worker of a session failed or died. `worker` is its number, or None if that is unknown."""

    code = 10
    worker: int | None = None


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def error_for(code: int, message: str) -> Error:
    error = _BY_CODE.get(code, Error)(message)
    error.code = code
    return error


def keeping_cause(failure: object) -> AbstractContextManager[None]:
    """For cleaning up. An error that follows a failure is dropped, or it would hide its cause."""
    return suppress(Error) if failure else nullcontext()
