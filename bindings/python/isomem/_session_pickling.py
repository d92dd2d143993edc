"""Carries Python's functions and objects between a controller and its workers."""

import io
import itertools
import pickle
import threading
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from isomem import _session_script

_LARGE = 16 * 1024  # from this size, an array travels beside the pickle and is not copied again

# On a worker, `argument` gives one of the present call's by its number.
present = threading.local()


class Reference:
    """What a DRef is here."""


def _argument(number: int) -> Any:
    return present.argument(number)


# A thread needs no copy of a function. Each loan lists it once for every thread that is to take it.
_loans: dict[tuple[int, int], list[object]] = {}
_loan_numbers = itertools.count()


def _borrow(key: tuple[int, int]) -> object:
    copies = _loans[key]
    borrowed = copies.pop()
    if not copies:
        _loans.pop(key, None)
    return borrowed


def forget_loans(session: int) -> None:
    for key in list(_loans):
        if key[0] == session:
            _loans.pop(key, None)


class _NotImportableError(pickle.PicklingError):
    pass


class Parcel:
    """A pickle, with the references and the large buffers that it names.

    `borrowers` is the number of threads of this process that will open it, if it is for threads.
    """

    def __init__(self, contents: object, session: int = 0, borrowers: int = 0) -> None:
        self._session, self._borrowers = session, borrowers
        self.references: list[Any] = []
        self.buffers: list[pickle.PickleBuffer] = []
        try:
            self.pickle = self._dump(_Pickler, contents)
        except (pickle.PicklingError, AttributeError) as error:
            if (pickler := _cloud_pickler()) is None:
                raise TypeError(f"{error}; or install cloudpickle, which can send it") from None
            self.references.clear()
            self.buffers.clear()
            self.pickle = self._dump(pickler, contents)

    def _dump(self, kind: Callable[..., Any], contents: object) -> bytes:
        file = io.BytesIO()
        pickler = kind(file, 5, buffer_callback=self._is_kept_inside)
        pickler.parcel = self
        pickler.dump(contents)
        return file.getvalue()

    def _is_kept_inside(self, buffer: pickle.PickleBuffer) -> bool:
        if self._session and buffer.raw().nbytes >= _LARGE:
            self.buffers.append(buffer)
            return False
        return True

    def reduce(self, given: Any) -> Any:
        """NotImplemented for what pickle can do, and None for code that it cannot."""
        if type(given) is FunctionType or isinstance(given, type):
            in_script = given.__module__ in _session_script.MODULES
            if not in_script and "<" not in given.__qualname__:
                return NotImplemented
            if self._borrowers:
                key = (self._session, next(_loan_numbers))
                _loans[key] = [given] * self._borrowers
                return _borrow, (key,)
            if in_script and _session_script.has(given):
                return _session_script.find, (given.__qualname__,)
            return None
        if isinstance(given, Reference):
            self.references.append(given)
            return _argument, (len(self.references) - 1,)
        return NotImplemented


class _Pickler(pickle.Pickler):
    parcel: Parcel

    def reducer_override(self, given: Any) -> Any:
        if (reduced := self.parcel.reduce(given)) is None:
            raise _NotImportableError(
                f"a worker cannot import {given.__qualname__}; define it at the top level of a"
                " module, or of the script before its first session"
            )
        return reduced


@cache
def _cloud_pickler() -> Any:
    try:
        from cloudpickle import CloudPickler  # type: ignore[import-not-found, unused-ignore]
    except ImportError:
        return None

    class Pickler(CloudPickler):  # type: ignore[misc, unused-ignore]
        parcel: Parcel

        def reducer_override(self, given: Any) -> Any:
            reduced = self.parcel.reduce(given)
            is_ours = reduced is not None and reduced is not NotImplemented
            return reduced if is_ours else super().reducer_override(given)

    return Pickler
