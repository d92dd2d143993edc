"""Locks that exclude other PEs, and other threads of this one. First come, first served."""

import numpy as np

from isomem import capi
from isomem._errors import keeping_cause
from isomem._memory import free, zeros
from isomem._operands import address_of, single, symmetric
from isomem._pending import completing
from isomem._types import Array, Buffer


def _address(lock: Buffer) -> int:
    word = single(symmetric(lock, "lock", written=True), "lock")
    if word.dtype != np.int64:
        raise TypeError(f"lock is of {word.dtype}, not int64; make it with new_lock")
    return address_of(word)


def new_lock() -> Array:
    """Makes a lock: a symmetric array of one int64 that is zero. It is collective."""
    return zeros(1, np.int64)


def del_lock(lock: Array) -> None:
    """Frees a lock. It is collective."""
    free(lock)


def set_lock(lock: Buffer) -> None:
    """Takes a lock, which is not recursive."""
    capi.shmem_set_lock(_address(lock))


def test_lock(lock: Buffer) -> bool:
    """Takes a lock if it is free, and then gives False. True means that another holds it."""
    return bool(capi.shmem_test_lock(_address(lock)))


def clear_lock(lock: Buffer) -> None:
    """Completes the operations of the default context, and releases a lock."""
    completing(capi.SHMEM_CTX_DEFAULT, capi.shmem_clear_lock, _address(lock))


class Lock:
    """A lock in the manner of threading.Lock. Making and destroying one are collective."""

    def __init__(self) -> None:
        self._word = new_lock()
        self._is_destroyed = False

    def destroy(self) -> None:
        """Frees the lock, unless that has been done."""
        if not self._is_destroyed:
            del_lock(self._word)
            self._is_destroyed = True

    def acquire(self, blocking: bool = True) -> bool:
        """Takes the lock, or without `blocking` tries to. True if the caller now holds it."""
        if not blocking:
            return not test_lock(self._word)
        set_lock(self._word)
        return True

    def release(self) -> None:
        """Completes the operations of the default context, and releases the lock."""
        clear_lock(self._word)

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, failure: object, *_: object) -> None:
        with keeping_cause(failure):
            self.release()
