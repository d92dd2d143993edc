"""Refuses the calls by which threads would corrupt each other's. In C those are undefined."""

import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from isomem import capi
from isomem._errors import MisuseError
from isomem._library import refuse_in_callback

_Result = TypeVar("_Result")

# The modules whose functions use a world that is running.
_USING = {
    f"isomem._{name}"
    for name in (
        "atomics",
        "collectives",
        "contexts",
        "devices",
        "handles",
        "locks",
        "mappable",
        "memory",
        "memory_channels",
        "proxy_channels",
        "reductions",
        "registered",
        "semaphores",
        "signals",
        "streams",
        "teams",
        "tensor_geometry",
        "tensors",
        "transfers",
        "waits",
    )
}

# The thread that is in a collective, by the team and, if that is predefined, its world.
_in_collective: dict[tuple[int, int], int] = {}
os.register_at_fork(after_in_child=_in_collective.clear)


def collectively(team: int, routine: Callable[..., _Result], *arguments: object) -> _Result:
    """Calls a collective of a team. Taking turns would not do: other PEs might take other turns."""
    refuse_in_callback()
    is_predefined = team in (capi.SHMEM_TEAM_WORLD, capi.SHMEM_TEAM_SHARED)
    key = (team, capi.shmemx_world_get_current() if is_predefined else 0)
    caller = threading.get_ident()
    try:
        if _in_collective.setdefault(key, caller) != caller:
            raise MisuseError(
                "another thread is in a collective of this team; make them one after another, or"
                " split off a team for each thread"
            )
        return routine(*arguments)
    finally:
        if _in_collective.get(key) == caller:
            del _in_collective[key]


def require_no_callers(what: str, uses: Callable[[threading.Thread, FrameType], bool]) -> None:
    """Looks at the other threads' stacks, so that their calls pay nothing for the check."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    for thread in threading.enumerate():
        frame = frames.get(thread.ident or 0)
        while frame is not None:
            if frame.f_globals.get("__name__") in _USING and uses(thread, frame):
                raise MisuseError(
                    f"thread {thread.name!r} is still in a call of this {what}; join it first"
                )
            frame = frame.f_back


def require_no_holders(what: str, is_affected: Callable[[object], bool]) -> None:
    """Likewise for the calls that have an affected object in a variable."""
    require_no_callers(what, lambda _, frame: any(map(is_affected, list(frame.f_locals.values()))))
