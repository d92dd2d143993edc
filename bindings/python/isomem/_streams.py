"""Streams and events, and the streams of other libraries."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from isomem import capi
from isomem._enqueued import Ledger, Mark, Work, current_ledger
from isomem._errors import Error, MisuseError
from isomem._library import refuse_in_callback
from isomem._threads import require_no_holders

if TYPE_CHECKING:
    from typing_extensions import Self

AnyStream: TypeAlias = Any  # a Stream, another library's, or a handle

LEGACY_DEFAULT = 1  # the default stream's name in the protocols that forbid 0
_AT_ONCE = nullcontext()


def _handle_in(stream: AnyStream) -> Any:
    if (protocol := getattr(stream, "__cuda_stream__", None)) is None:
        return getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    version, handle = protocol() if callable(protocol) else protocol
    if version != 0:
        raise TypeError(f"the stream's __cuda_stream__ is of version {version}; isomem reads 0")
    return handle


def resolved(stream: AnyStream) -> tuple[Ledger, int]:
    """Checks it, since in a collective the library's own check would break the world."""
    if isinstance(stream, Stream):
        ledger, handle = stream._resolved()
        if ledger.is_gpu and handle:
            capi.shmemx_stream_test(handle)  # which refuses one that is being captured
        return ledger, handle
    given = _handle_in(stream)
    if isinstance(given, bool) or not hasattr(given, "__index__"):
        raise TypeError(
            f"stream is of type {type(stream).__name__}; give a Stream, one of PyTorch or CuPy,"
            " anything with __cuda_stream__, or a handle"
        )
    handle, ledger = operator.index(given), current_ledger()
    if handle >> 64:
        raise ValueError(f"{handle} is not the handle of a stream")
    if handle in (0, LEGACY_DEFAULT):
        return ledger, 0
    capi.shmemx_stream_test(handle)
    return ledger, handle


def work_on(stream: AnyStream | None) -> AbstractContextManager[Work | None]:
    return _AT_ONCE if stream is None else Work(*resolved(stream), stream)


class Stream:
    """An ordered queue of work that runs behind the program: a CUDA stream, or a thread.

    Without an argument it is a new one, which lasts until `destroy`, the end of a `with`, or
    `finalize`. Otherwise it is another name for anything that `stream=` takes; 0 is the default.
    """

    _handle = 0  # `destroy` may meet a stream that another thread is still making

    def __init__(self, other: AnyStream | None = None) -> None:
        self._other, self._is_destroyed = other, False
        if other is None:
            self._ledger, made = current_ledger(), ctypes.c_size_t()
            capi.shmemx_stream_create(ctypes.byref(made))
            self._handle = made.value
        else:
            self._ledger, self._handle = resolved(other)

    def _resolved(self) -> tuple[Ledger, int]:
        if self._is_destroyed:
            raise MisuseError("the stream has been destroyed")
        self._ledger.require_current("stream")
        if isinstance(self._other, Stream):
            return self._other._resolved()
        return self._ledger, self._handle

    @property
    def handle(self) -> int:
        """The shmemx_stream_t, which on a GPU is a cudaStream_t."""
        return self._resolved()[1]

    def synchronize(self) -> None:
        """Waits for its work, or until a function on it has raised, and then raises that."""
        ledger, handle = self._resolved()
        ledger.await_functions(handle)
        capi.shmemx_stream_synchronize(handle)
        ledger.retire()
        ledger.raise_exception(handle)

    def query(self) -> bool:
        """Whether its work is done. It raises what `synchronize` would."""
        ledger, handle = self._resolved()
        is_done = bool(capi.shmemx_stream_test(handle))
        ledger.retire(handle)
        ledger.raise_exception(handle)
        return is_done

    def call(self, function: Callable[..., object], /, *args: Any, **kwargs: Any) -> None:
        """Runs a function in the stream's order, on a thread of the library.

        It may put, get and wait for words, but not call a collective or wait for a stream.
        """
        bound = partial(function, *args, **kwargs)
        with Work(*resolved(self), self) as work:
            work.call(bound)

    def wait_event(self, event: Event) -> None:
        """Holds back its later work until what the event stands for now is done."""
        if not isinstance(event, Event):
            raise TypeError(f"event is of type {type(event).__name__}; give an isomem.Event")
        handle = self.handle
        if (mark := event._current_mark()) is not None:
            mark.precede(handle)

    def destroy(self) -> None:
        """Waits for its work, and ends it. Another name for a stream ends only itself."""
        if self._is_destroyed or self._ledger.has_ended:
            return
        refuse_in_callback()
        self.synchronize()
        self._is_destroyed = True  # first, so that no call begins after the check
        if self._other is not None:
            return

        def is_affected(each: object) -> bool:
            if isinstance(each, Stream):
                return each is self or (each._handle == self._handle and not each._is_destroyed)
            return isinstance(each, Work) and each.stream == self._handle

        try:
            require_no_holders("Stream", is_affected)
        except MisuseError:
            self._is_destroyed = False
            raise
        capi.shmemx_stream_destroy(self._handle)

    @property
    def __cuda_stream__(self) -> Callable[[], tuple[int, int]]:
        handle = self.handle
        if not self._ledger.is_gpu:
            raise AttributeError("the device is the host, so this is no CUDA stream")
        named = ctypes.c_size_t(handle)
        if not handle:
            capi.shmemx_stream_get_default(ctypes.byref(named))
        return lambda: (0, named.value)

    def __repr__(self) -> str:
        return f"<isomem.Stream {self._handle:#x}>"

    def __reduce__(self) -> str:
        raise TypeError("a Stream means nothing to another process")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            return self.destroy()
        # The work may be waiting for what has failed, so a busy stream is left to finalize.
        with suppress(Error):
            if capi.shmemx_stream_test(self.handle) and self._handle not in self._ledger.exceptions:
                self.destroy()
        return None


class Event:
    """A point in a stream. Until it is recorded it has happened. Garbage collection releases it."""

    def __init__(self) -> None:
        self._mark: Mark | None = None

    def _current_mark(self) -> Mark | None:
        if (mark := self._mark) is not None:
            mark.ledger.require_current("event")
        return mark

    def record(self, stream: AnyStream) -> Self:
        """Makes it stand for the stream's work so far, and gives it."""
        self._mark = Mark(*resolved(stream))
        return self

    def synchronize(self) -> None:
        """Waits for that work. It raises what a function on that stream has raised."""
        if (mark := self._current_mark()) is not None:
            mark.wait_and_raise()
            mark.ledger.retire()

    def query(self) -> bool:
        """Whether that work is done. It raises what `synchronize` would."""
        if (mark := self._current_mark()) is None:
            return True
        is_done = mark.is_passed()
        mark.ledger.raise_exception(mark.stream)
        return is_done

    def __reduce__(self) -> str:
        raise TypeError("an Event means nothing to another process")
