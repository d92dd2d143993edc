"""What teams and contexts share: a handle that `destroy` makes invalid."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, ClassVar

from isomem._errors import MisuseError, keeping_cause
from isomem._library import refuse_in_callback
from isomem._threads import require_no_holders

if TYPE_CHECKING:
    from typing_extensions import Self


class Handle:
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
                isinstance(each, Handle) and handle in (each.handle, each._ends_with)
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
