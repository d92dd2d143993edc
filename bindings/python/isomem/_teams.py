"""Teams, contexts, and the ordering of a context's operations."""

from __future__ import annotations

import ctypes
import enum
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from isomem import _pending, capi
from isomem._enqueued import routine
from isomem._errors import MisuseError, keeping_cause
from isomem._library import last_error, refuse_in_callback
from isomem._streams import AnyStream, work_on
from isomem._threads import collectively, require_no_holders
from isomem._types import c_int

if TYPE_CHECKING:
    from typing_extensions import Self

_Result = TypeVar("_Result")


class CTX(enum.IntFlag):
    """What a program promises about its use of a context."""

    PRIVATE = capi.SHMEM_CTX_PRIVATE
    SERIALIZED = capi.SHMEM_CTX_SERIALIZED
    NOSTORE = capi.SHMEM_CTX_NOSTORE


CTX_PRIVATE = CTX.PRIVATE
CTX_SERIALIZED = CTX.SERIALIZED
CTX_NOSTORE = CTX.NOSTORE


class _Handle:
    """Garbage collection destroys nothing: `destroy`, the end of a `with`, or `finalize` does."""

    _predefined: ClassVar[tuple[int, ...]]
    _is_constant = False
    handle = _ends_with = 0  # `destroy` may meet one that another thread is still making

    def __init__(self, other: Self | None = None) -> None:
        """Makes another name for `other`, or an invalid one."""
        if other is not None and not isinstance(other, type(self)):
            raise TypeError(f"expected a {type(self).__name__} or None, not {type(other).__name__}")
        self.handle = 0 if other is None else other.handle
        self._ends_with = 0 if other is None else other._ends_with  # a context's team

    @classmethod
    def from_handle(cls, handle: int) -> Self:
        """Wraps a handle from isomem.capi or from C. As there, it must be a real one."""
        made = cls()
        made.handle = operator.index(handle)
        return made

    @classmethod
    def _constant(cls, handle: int) -> Self:
        made = cls.from_handle(handle)
        made._is_constant = True
        return made

    def destroy(self) -> None:
        """Completes its operations and makes it invalid. A predefined one stays as it is."""
        if self._is_constant:
            return
        refuse_in_callback()
        handle, self.handle = self.handle, 0  # first, so that no call begins after the check
        if handle in self._predefined:
            return

        def is_affected(each: object) -> bool:
            return each is self or (
                isinstance(each, _Handle) and handle in (each.handle, each._ends_with)
            )

        try:
            require_no_holders(type(self).__name__, is_affected)
        except MisuseError:
            self.handle = handle
            raise
        self._destroy(handle)

    def _destroy(self, handle: int) -> None:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return self.handle == other.handle if isinstance(other, type(self)) else NotImplemented

    __hash__ = None  # type: ignore[assignment]

    def __bool__(self) -> bool:
        return self.handle != 0

    def __repr__(self) -> str:
        return f"<isomem.{type(self).__name__} {self.handle:#x}>"

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} means nothing to another process")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with keeping_cause(failure):
            self.destroy()


class Ctx(_Handle):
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


def _configured(config: Mapping[str, int]) -> tuple[ctypes._CArgObject, int]:
    if unknown := set(config) - {"num_contexts"}:
        raise TypeError(f"a team has no setting {min(unknown)!r}; there is only num_contexts")
    settings = capi.shmem_team_config_t(c_int(config.get("num_contexts", 0), "num_contexts"))
    return ctypes.byref(settings), capi.SHMEM_TEAM_NUM_CONTEXTS


def _encoded(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"the name is of type {type(name).__name__}; give a str")
    if "\0" in name:
        raise ValueError(f"the name {name!r} holds a zero byte, at which C would cut it short")
    return name.encode(errors="surrogateescape")


class Team(_Handle):
    """An ordered set of PEs. It is false on a PE that is not a member."""

    _predefined = (capi.SHMEM_TEAM_INVALID, capi.SHMEM_TEAM_WORLD, capi.SHMEM_TEAM_SHARED)

    def _destroy(self, handle: int) -> None:
        capi.shmem_team_n_pes(handle)  # a stale handle would break the world in the next call
        capi.shmem_team_destroy(handle)
        _pending.forget_team(handle)

    def my_pe(self) -> int:
        """The caller's number in the team."""
        return capi.shmem_team_my_pe(members_of(self).handle)

    def n_pes(self) -> int:
        """The number of members."""
        return members_of(self).size

    @property
    def name(self) -> str:
        """What `find` knows it by on this PE, or "". To assign one is not collective."""
        name = ctypes.create_string_buffer(capi.SHMEM_MAX_NAME_LEN)
        capi.shmemx_team_get_name(members_of(self).handle, name)
        return name.value.decode(errors="surrogateescape")

    @name.setter
    def name(self, name: str) -> None:
        capi.shmemx_team_set_name(members_of(self).handle, _encoded(name))

    @staticmethod
    def find(name: str) -> Team:
        """The team to which this PE has given that name, or else it raises `LookupError`."""
        team = ctypes.c_size_t()
        if code := capi.shmemx_team_find(_encoded(name), ctypes.byref(team), None):
            raise LookupError(str(last_error(code)))
        return Team.from_handle(team.value)

    def get_config(self) -> dict[str, int]:
        """What the team was made with."""
        config, members = capi.shmem_team_config_t(), members_of(self)
        capi.shmem_team_get_config(
            members.handle, capi.SHMEM_TEAM_NUM_CONTEXTS, ctypes.byref(config)
        )
        return {"num_contexts": config.num_contexts}

    def translate_pe(self, pe: int | None = None, team: Team | None = None) -> int:
        """The number in `team`, or in the world, of this team's member `pe`, or of the caller."""
        member = self.my_pe() if pe is None else c_int(pe, "PE")
        other = members_of(team).handle
        number = capi.shmem_team_translate_pe(self.handle, member, other)
        if number < 0:
            raise MisuseError(f"PE {member} of this team is not a member of both teams")
        return number

    def split_strided(
        self,
        start: int = 0,
        stride: int = 1,
        size: int | None = None,
        config: Mapping[str, int] | None = None,
        **kwargs: int,
    ) -> Team:
        """Makes a team of the members start, start + stride, and so on. Every member calls it."""
        members, made = members_of(self), ctypes.c_size_t()
        if size is None:
            size = len(range(start, members.size if stride > 0 else -1, stride)) if stride else 1
        triplet = c_int(start, "start"), c_int(stride, "stride"), c_int(size, "size")
        settings = _configured({**(config or {}), **kwargs})
        if members.call(capi.shmem_team_split_strided, *triplet, *settings, ctypes.byref(made)):
            raise last_error(0)
        return Team.from_handle(made.value)

    def split_2d(
        self,
        xrange: int,
        xconfig: Mapping[str, int] | None = None,
        yconfig: Mapping[str, int] | None = None,
    ) -> tuple[Team, Team]:
        """Lays the members out in rows of `xrange`, and gives the caller's row and column."""
        row, column = ctypes.c_size_t(), ctypes.c_size_t()
        if members_of(self).call(
            capi.shmem_team_split_2d,
            c_int(xrange, "xrange"),
            *_configured(xconfig or {}),
            ctypes.byref(row),
            *_configured(yconfig or {}),
            ctypes.byref(column),
        ):
            raise last_error(0)
        return Team.from_handle(row.value), Team.from_handle(column.value)

    def create_ctx(self, options: int = 0) -> Ctx:
        """Makes a context on the team. It is not collective."""
        return Ctx.create(options, self)

    def sync(self, stream: AnyStream | None = None) -> None:
        """Waits for all members. It completes no puts or atomics."""
        sync(self, stream)


CTX_DEFAULT = Ctx._constant(capi.SHMEM_CTX_DEFAULT)
CTX_INVALID = Ctx._constant(capi.SHMEM_CTX_INVALID)
TEAM_WORLD = Team._constant(capi.SHMEM_TEAM_WORLD)
TEAM_SHARED = Team._constant(capi.SHMEM_TEAM_SHARED)
TEAM_INVALID = Team._constant(capi.SHMEM_TEAM_INVALID)


class Members(NamedTuple):
    handle: int
    size: int

    def require(self, pe: int, name: str) -> int:
        """In a collective, the library's own check would break the world."""
        if not 0 <= operator.index(pe) < self.size:
            raise MisuseError(f"{name} {pe} is out of range; the PEs here are 0 to {self.size - 1}")
        return operator.index(pe)

    def call(self, collective: Callable[..., int], *arguments: object) -> int:
        return collectively(self.handle, collective, self.handle, *arguments)


def with_barrier(collective: Callable[..., _Result], *arguments: int) -> _Result:
    """Calls a collective of all PEs that completes the operations of the default context."""
    return collectively(
        capi.SHMEM_TEAM_WORLD,
        lambda: _pending.completing(capi.SHMEM_CTX_DEFAULT, collective, *arguments),
    )


def members_of(team: Team | None) -> Members:
    if team is not None and not isinstance(team, Team):
        raise TypeError(f"team is of type {type(team).__name__}; give a Team or None")
    handle = capi.SHMEM_TEAM_WORLD if team is None else team.handle
    if not handle:
        raise MisuseError("the team has been destroyed, or this PE is not a member")
    return Members(handle, capi.shmem_team_n_pes(handle))


def sync(team: Team | None = None, stream: AnyStream | None = None) -> None:
    """Waits for all members of a team. It completes no puts or atomics."""
    with work_on(stream) as work:
        members_of(team).call(routine("shmem_team_sync", work))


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
