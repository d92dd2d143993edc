"""Keeps the buffers of non-blocking operations until a call completes them."""

import ctypes
import itertools
from collections.abc import Callable
from typing import TypeVar

from isomem import capi
from isomem._blocks import memory_of
from isomem._per_world import lasting_table
from isomem._types import Array

# Beyond these the operations are completed, so that a program which never quiets stays small.
MOST_BUFFERS = 4096
MOST_BYTES = 256 << 20

_Result = TypeVar("_Result")
_numbers = itertools.count()


class _Buffers:
    """Those of one context. Each has a number of its own, so that threads need no lock."""

    def __init__(self, ctx: int, remote: Array) -> None:
        self.by_number: dict[int, Array] = {}
        self.bytes = 0
        self.world = getattr(memory_of(remote), "world", None)
        team = ctypes.c_size_t()
        capi.shmem_ctx_get_team(ctx, ctypes.byref(team))
        self.team = team.value


# By the handle of a created context, and for a default context by that of its world, negated.
_by_context: dict[int, _Buffers] = lasting_table()


def _key(ctx: int) -> int:
    return -capi.shmemx_world_get_current() if ctx == capi.SHMEM_CTX_DEFAULT else ctx


class Loan:
    """Surrounds a non-blocking operation between `buffer` and the symmetric array `remote`."""

    def __init__(self, ctx: int, buffer: Array, remote: Array) -> None:
        key = _key(ctx)
        self._ctx, self._buffer = ctx, buffer
        self._buffers = _by_context.get(key) or _by_context.setdefault(key, _Buffers(ctx, remote))

    def __enter__(self) -> None:
        self._number = next(_numbers)
        self._buffers.by_number[self._number] = self._buffer

    def __exit__(self, failure: object, *_: object) -> None:
        # A quiet that another thread began meanwhile may drop the first number too soon.
        kept = self._buffers.by_number
        kept[next(_numbers)] = self._buffer
        kept.pop(self._number, None)
        self._buffers.bytes += self._buffer.nbytes
        if failure is None and (len(kept) > MOST_BUFFERS or self._buffers.bytes > MOST_BYTES):
            completing(self._ctx, capi.shmem_ctx_quiet, self._ctx)


def completing(ctx: int, routine: Callable[..., _Result], *arguments: int) -> _Result:
    """Calls a routine that completes the operations of a context."""
    buffers = _by_context.get(_key(ctx)) if _by_context else None
    if buffers is None:
        return routine(*arguments)
    numbers = list(buffers.by_number)
    result = routine(*arguments)
    for number in numbers:
        buffers.by_number.pop(number, None)
    buffers.bytes = 0
    return result


def forget_context(ctx: int) -> None:
    _by_context.pop(ctx, None)


def forget_team(team: int) -> None:
    for ctx, buffers in _by_context.copy().items():
        if buffers.team == team:
            forget_context(ctx)


def forget_world(world: int) -> None:
    forget_context(-world)
    for ctx, buffers in _by_context.copy().items():
        if buffers.world == world:
            forget_context(ctx)
