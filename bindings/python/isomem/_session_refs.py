"""References to values that stay on a session's workers."""

from __future__ import annotations

import ctypes
import pickle
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from isomem import _session_worker, capi
from isomem._errors import MisuseError
from isomem._library import require_success, unchecked
from isomem._session_pickling import Reference
from isomem._session_values import FINALIZER, Share, Value, array_of, fill, read
from isomem._types import c_int

if TYPE_CHECKING:
    from isomem._sessions import Session

_release = unchecked("shmemx_session_release_ref", ctypes.c_int)
_release.argtypes = (ctypes.c_size_t, ctypes.c_size_t)
_take_error = unchecked("shmemx_take_error")
_handle_of = attrgetter("handle")


def _releaser(session: Session, handle: int) -> Callable[[], object]:
    """Releases once if the session is still open, and drops a failure. It runs no Python code."""
    codes = map(_release, filter(None, map(_handle_of, (session,))), (handle,))
    return partial(tuple, map(_take_error, filter(None, codes)))


class DRef(Reference):
    """Names one value on each worker of a session. Those are freed when it is dropped.

    Among the arguments of a call, at any depth, it stands for the worker's own value.
    """

    session: Session
    handle = 0
    _free: Callable[[], object] = tuple
    __del__ = FINALIZER

    def __init__(self) -> None:
        raise TypeError("a DRef comes from a method of a Session, such as call, put or empty")

    @staticmethod
    def _of(session: Session, handle: int) -> DRef:
        made = object.__new__(DRef)
        made.session, made.handle, made._free = session, handle, _releaser(session, handle)
        return made

    def release(self) -> None:
        """Frees the values now, once the earlier calls have run. It may be repeated."""
        self.handle = 0
        self._free()

    def _handle_in(self, session: Session) -> int:
        if not self.session.handle:
            raise MisuseError("the reference is from a session that has been closed")
        if session is not self.session:
            raise MisuseError("the reference is from another session; get its value and put that")
        if not self.handle:
            raise MisuseError("the reference has been released")
        return self.handle

    def _on(self, worker: int) -> tuple[int, int, int]:
        return self.session.handle, self._handle_in(self.session), c_int(worker, "worker")

    def get(self, worker: int = 0) -> Any:
        """Waits for that worker, and gives a copy of its value. A tensor comes as a NumPy array.

        It raises `WorkerError` if this call, or an earlier one, has failed there.
        """
        share = Share()
        require_success(capi.shmemx_session_get(*self._on(worker), share.pointer))
        if share.value.kind == capi.SHMEMX_VALUE_TENSOR:
            return array_of(share)
        if share.value.kind != capi.SHMEMX_VALUE_OBJECT:
            return read(share.value)
        session = self.session
        packed = session.call_on(worker, _session_worker.pack, self, session.kind == "thread")
        if isinstance(outcome := packed.get(worker), str):
            raise TypeError(f"the value cannot leave worker {worker}, since {outcome}")
        return pickle.loads(outcome)

    def set(self, value: Any, worker: int = 0) -> None:
        """Waits for that worker, and overwrites its value.

        An array is copied into the present one if that has its dtype and shape.
        """
        given = Value()
        needed = fill(given, value)
        if needed is NotImplemented:
            needed = self.session.put(value, worker)
            given.kind, given.ref = capi.SHMEMX_VALUE_REF, needed._handle_in(self.session)
        require_success(capi.shmemx_session_set(*self._on(worker), ctypes.byref(given)))

    def __reduce__(self) -> str:
        raise TypeError("a DRef cannot be copied or pickled; give it to a call of its session")

    def __repr__(self) -> str:
        return f"<isomem.DRef {self.handle or 'released'} of {self.session!r}>"
