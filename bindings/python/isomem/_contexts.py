"""Contexts, and the ordering of their operations."""

from __future__ import annotations

import ctypes
import enum
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from isomem import _pending, capi
from isomem._enqueued import routine
from isomem._errors import MisuseError
from isomem._handles import Handle
from isomem._streams import AnyStream, work_on
from isomem._teams import Team, members_of
from isomem._types import c_int


class CTX(enum.IntFlag):
    """What a program promises about its use of a context."""

    PRIVATE = capi.SHMEM_CTX_PRIVATE
    SERIALIZED = capi.SHMEM_CTX_SERIALIZED
    NOSTORE = capi.SHMEM_CTX_NOSTORE


CTX_PRIVATE = CTX.PRIVATE
CTX_SERIALIZED = CTX.SERIALIZED
CTX_NOSTORE = CTX.NOSTORE


class Ctx(Handle):
    """A domain of ordering and completion. Its operations number PEs as its team does."""

    _predefined = (capi.SHMEM_CTX_INVALID, capi.SHMEM_CTX_DEFAULT)

    @staticmethod
    def create(options: int = 0, team: Team | None = None) -> Ctx:
        """Makes a context on a team, by default that of all PEs. It is not collective."""
        members, made = members_of(team), ctypes.c_size_t()
        if capi.shmem_team_create_ctx(
            members.handle, c_int(options, "options"), ctypes.byref(made)
        ):
            raise MemoryError("there is no memory for another context")
        ctx = Ctx.from_handle(made.value)
        ctx._ends_with = members.handle
        return ctx

    def _destroy(self, handle: int) -> None:
        _pending.completing(handle, capi.shmem_ctx_destroy, handle)
        _pending.forget_context(handle)

    def get_team(self) -> Team:
        """The team on which it was made."""
        team = ctypes.c_size_t()
        if capi.shmem_ctx_get_team(self.handle, ctypes.byref(team)):
            raise MisuseError("the context is invalid or has been destroyed")
        return Team.from_handle(team.value)

    def fence(self) -> None:
        """As `isomem.fence`."""
        fence(self)

    def quiet(self) -> None:
        """As `isomem.quiet`."""
        quiet(self)

    @contextmanager
    def session(self, total_ops: int = 0) -> Iterator[None]:
        """Announces a batch of operations. It is a hint, and completes nothing."""
        config = capi.shmem_ctx_session_config_t(total_ops)
        mask = capi.SHMEM_CTX_SESSION_TOTAL_OPS if total_ops else 0
        capi.shmem_ctx_session_start(
            self.handle, capi.SHMEM_CTX_SESSION_BATCH, ctypes.byref(config), mask
        )
        try:
            yield
        finally:
            capi.shmem_ctx_session_stop(self.handle)


CTX_DEFAULT = Ctx._constant(capi.SHMEM_CTX_DEFAULT)
CTX_INVALID = Ctx._constant(capi.SHMEM_CTX_INVALID)


def handle_of(ctx: Ctx | None) -> int:
    if ctx is None:
        return capi.SHMEM_CTX_DEFAULT
    if not isinstance(ctx, Ctx):
        raise TypeError(f"ctx is of type {type(ctx).__name__}; give a Ctx or None")
    return ctx.handle


def fence(ctx: Ctx | None = None) -> None:
    """Makes each PE receive the earlier puts, atomics and signals before the later ones."""
    capi.shmem_ctx_fence(handle_of(ctx))


def quiet(ctx: Ctx | None = None, stream: AnyStream | None = None) -> None:
    """Completes all operations of the context, non-blocking gets included.

    On a `stream` it completes the puts and signals of that stream's earlier work.
    """
    handle = handle_of(ctx)
    if stream is None:
        _pending.completing(handle, capi.shmem_ctx_quiet, handle)
    else:
        with work_on(stream) as work:
            routine("shmem_ctx_quiet", work)(handle)


def pe_quiet(pes: Iterable[int], ctx: Ctx | None = None) -> None:
    """Completes the context's operations on some PEs."""
    listed = [c_int(pe, "PE") for pe in pes]
    capi.shmem_ctx_pe_quiet(handle_of(ctx), (ctypes.c_int * len(listed))(*listed), len(listed))
