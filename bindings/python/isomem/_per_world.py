"""What the package keeps for each world, and the refusal of an object from another one."""

import atexit
import ctypes
import os
from collections.abc import Mapping
from typing import Any

from isomem import capi
from isomem._errors import MisuseError


def lasting_table() -> dict[int, Any]:
    """For what the library may use until its world ends. A forked child finds it empty."""
    table: dict[int, Any] = {}
    os.register_at_fork(after_in_child=table.clear)
    # A program that has not finalized does so after the interpreter has freed its objects.
    atexit.register(ctypes.pythonapi.Py_IncRef, ctypes.py_object(table))
    return table


class PerWorld:
    """A world's entry in such a table, which it leaves when the world ends."""

    def __init__(self, table: Mapping[int, object], world: int) -> None:
        self._table, self.world = table, world

    @property
    def has_ended(self) -> bool:
        return self._table.get(self.world) is not self

    def require_current(self, what: str) -> None:
        if self.has_ended:
            raise MisuseError(f"the {what} belongs to a world that has ended; make a new one")
        require_current_world(self.world, what)


def require_current_world(world: int, what: str) -> None:
    if world != capi.shmemx_world_get_current():
        raise MisuseError(f"the {what} belongs to another world; make that the current one")
