"""The lives of registered memories, semaphores, channels and proxy services.

Peers, proxies and kernels use them unseen, so garbage collection ends none of them.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from isomem import capi
from isomem._errors import MisuseError, keeping_cause
from isomem._library import refuse_in_callback
from isomem._per_world import PerWorld, lasting_table
from isomem._threads import require_no_holders

if TYPE_CHECKING:
    from typing_extensions import Self


class Holdings(PerWorld):
    """Those of one world."""

    def __init__(self, world: int) -> None:
        super().__init__(_holdings, world)
        self.resources: set[Resource] = set()
        self.unreferenced: list[int] = []  # the freed mappable blocks whose last views have gone


_holdings: dict[int, Holdings] = lasting_table()


def current_holdings() -> Holdings:
    world = capi.shmemx_world_get_current()
    return _holdings.get(world) or _holdings.setdefault(world, Holdings(world))


def forget_world(world: int) -> None:
    if (holdings := _holdings.pop(world, None)) is not None:
        while holdings.resources:
            holdings.resources.pop()._let_go()


class Dependent:
    """While a thread is in one of its calls, neither it nor any of its parts can be ended."""

    _parts: tuple[Dependent, ...] = ()

    def _uses(self, other: Dependent) -> bool:
        return self is other or any(part._uses(other) for part in self._parts)

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} means nothing to another process")


class Resource(Dependent):
    """What has a handle in the library. That is given out again, so a stale one is refused here."""

    _name: ClassVar[str]
    _ending: ClassVar[str] = "destroyed"

    def _create(self, create: Callable[..., int], *arguments: object) -> None:
        made = ctypes.c_size_t()
        create(*arguments, ctypes.byref(made))
        self._handle, self._is_ended, self._holdings = made.value, False, current_holdings()
        self._holdings.resources.add(self)

    @property
    def handle(self) -> int:
        """That for isomem.capi."""
        if self._is_ended:
            raise MisuseError(f"the {self._name} has been {self._ending}")
        self._holdings.require_current(self._name)
        return self._handle

    def _end(self, end: Callable[[int], int]) -> None:
        """After a failure it stays, with all that it keeps alive."""
        if self._is_ended or self._holdings.has_ended:
            return
        refuse_in_callback()
        handle = self.handle
        self._is_ended = True  # first, so that no call begins after the check
        try:
            require_no_holders(
                self._name, lambda each: isinstance(each, Dependent) and each._uses(self)
            )
            end(handle)
        except MisuseError:
            self._is_ended = False
            raise
        self._holdings.resources.discard(self)
        self._let_go()

    def _let_go(self) -> None:
        """Follows its end, or that of its world."""

    def _close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with keeping_cause(failure):
            self._close()


def require_type(given: object, kind: type, name: str) -> None:
    if not isinstance(given, kind):
        raise TypeError(f"{name} is of type {type(given).__name__}; give an isomem.{kind.__name__}")
