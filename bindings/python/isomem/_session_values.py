"""Python's objects as the values of a session, and back."""

import ctypes
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from isomem import _bfloat16, capi
from isomem._devices import DeviceArray
from isomem._library import require_success, unchecked
from isomem._operands import address_of
from isomem._types import DTYPES, Array, Described, Opaque, type_code

Value = capi.shmemx_value_t

_MOST_AXES = capi.SHMEMX_TENSOR_MAX_DIMS

# A __del__ that calls the object's `_free`. One that is written in Python may be where a Ctrl-C is
# raised, and that would be lost.
FINALIZER = property(attrgetter("_free"))

_release = unchecked("shmemx_value_release")


def _is_shape(given: tuple[Any, ...]) -> bool:
    return len(given) <= _MOST_AXES and all(
        type(each) is int and 0 <= each < 2**63 for each in given
    )


def _fill_bytes(value: Value, kind: int, data: bytes) -> bytes:
    value.kind, value.size = kind, len(data)
    value.data = ctypes.cast(data, ctypes.c_void_p).value  # type: ignore[arg-type]
    return data


def fits_a_tensor(array: Array) -> bool:
    return array.ndim <= _MOST_AXES and type_code(array.dtype) != 0


def fill_tensor(value: Value, array: Array) -> Array:
    """The array fits, and is packed."""
    value.kind, value.type = capi.SHMEMX_VALUE_TENSOR, type_code(array.dtype)
    value.ndim, value.data = array.ndim, address_of(array)
    value.shape[: array.ndim] = array.shape
    if not array.flags.writeable:
        value.flags |= capi.SHMEMX_SESSION_READ_ONLY
    if type(array) is Opaque:
        value.flags |= capi.SHMEMX_SESSION_ON_DEVICE
    return array


def fill(value: Value, given: Any) -> object:
    """Gives what must live as long as the value, or NotImplemented if C has no such kind.

    It takes only what comes back as it was, so no subclasses.
    """
    kind = type(given)
    if kind is bytes:
        return _fill_bytes(value, capi.SHMEMX_VALUE_BYTES, given)
    if kind is bool or (kind is int and -(2**63) <= given < 2**63):
        value.kind = capi.SHMEMX_VALUE_BOOL if kind is bool else capi.SHMEMX_VALUE_INT
        value.integer = given
    elif kind is float:
        value.kind, value.real = capi.SHMEMX_VALUE_FLOAT, given
    elif kind is str:
        return _fill_bytes(value, capi.SHMEMX_VALUE_STRING, given.encode(errors="surrogatepass"))
    elif kind is tuple and _is_shape(given):
        value.kind, value.ndim = capi.SHMEMX_VALUE_SHAPE, len(given)
        value.shape[: len(given)] = given
    elif kind in (np.ndarray, _bfloat16.Bfloat16Array) and fits_a_tensor(given):
        return fill_tensor(value, given if given.flags.c_contiguous else given.copy())
    elif isinstance(given, np.dtype) and type_code(given):
        value.kind, value.type = capi.SHMEMX_VALUE_TYPE, type_code(given)
    elif given is not None:
        return NotImplemented
    return None


class Share:
    """A value whose memory is ours until this goes."""

    _free: object = tuple
    __del__ = FINALIZER

    def __init__(self) -> None:
        self.value = Value()
        self.pointer = ctypes.byref(self.value)
        self._free = partial(_release, self.pointer)

    @staticmethod
    def of_argument(index: int) -> "Share":
        share = Share()
        require_success(capi.shmemx_worker_keep(index, share.pointer))
        return share


def shape_of(value: Value) -> tuple[int, ...]:
    return tuple(value.shape[: value.ndim])


def array_of(share: Share) -> Any:
    value = share.value
    is_read_only = bool(value.flags & capi.SHMEMX_SESSION_READ_ONLY)
    layout = (shape_of(value), None, DTYPES[value.type])
    view = Described(share, value.data or 0, is_read_only, *layout).view()
    if value.flags & capi.SHMEMX_SESSION_ON_DEVICE:
        return DeviceArray._of(view)
    return _bfloat16.guarded(view)


def bytes_of(value: Value) -> bytes:
    # ctypes.string_at takes no more than an int's worth.
    return (ctypes.c_char * value.size).from_address(value.data or 0).raw if value.size else b""


def _text_of(value: Value) -> str:
    data = bytes_of(value)
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:  # it is from C
        return data.decode(errors="surrogateescape")


_READERS: dict[int, Any] = {
    capi.SHMEMX_VALUE_NONE: lambda _: None,
    capi.SHMEMX_VALUE_BOOL: lambda value: bool(value.integer),
    capi.SHMEMX_VALUE_INT: lambda value: value.integer,
    capi.SHMEMX_VALUE_FLOAT: lambda value: value.real,
    capi.SHMEMX_VALUE_STRING: _text_of,
    capi.SHMEMX_VALUE_BYTES: bytes_of,
    capi.SHMEMX_VALUE_TYPE: lambda value: DTYPES[value.type],
    capi.SHMEMX_VALUE_SHAPE: shape_of,
    capi.SHMEMX_VALUE_OBJECT: lambda value: ctypes.c_void_p(value.owner),
}


def read(value: Value) -> Any:
    """Any kind but a tensor."""
    return _READERS[value.kind](value)
