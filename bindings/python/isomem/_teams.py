"""Teams, and the way in which a collective is called on one."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from isomem import _pending, capi
from isomem._enqueued import routine
from isomem._errors import MisuseError
from isomem._handles import Handle
from isomem._library import last_error
from isomem._streams import AnyStream, work_on
from isomem._threads import collectively
from isomem._types import c_int

if TYPE_CHECKING:
    from isomem._contexts import Ctx

_Result = TypeVar("_Result")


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


class Team(Handle):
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
        from isomem._contexts import Ctx  # that module imports this one

        return Ctx.create(options, self)

    def sync(self, stream: AnyStream | None = None) -> None:
        """Waits for all members. It completes no puts or atomics."""
        sync(self, stream)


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
