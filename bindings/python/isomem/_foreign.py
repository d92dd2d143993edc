"""Views the arrays of other libraries, once their producers' streams allow it."""

import operator
from typing import Any

import numpy as np

from isomem import _dlpack, capi
from isomem._enqueued import Work
from isomem._streams import LEGACY_DEFAULT, resolved
from isomem._types import Array, Described, Opaque


def is_foreign(given: object) -> bool:
    # On the type if possible, since reading the interface may order streams.
    return (
        hasattr(given, "__dlpack__")
        or hasattr(type(given), "__cuda_array_interface__")
        or hasattr(given, "__cuda_array_interface__")
    )


def _require_gpu(name: str) -> None:
    """This also opens the device, before which the library takes any address for the host's."""
    if capi.shmemx_device_kind() != capi.SHMEMX_DEVICE_CUDA:
        raise ValueError(
            f"{name} is in a device's memory, and this PE's device is the host; move it to the"
            " CPU, or set ISOMEM_DEVICE=cuda"
        )


def _from_dlpack(producer: Any, name: str, work: Work | None) -> Array:
    if getattr(producer, "is_neg", bool)():  # PyTorch exports the elements without that sign
        raise ValueError(f"{name} is negated lazily; give the result of its resolve_neg()")
    kind, index = getattr(producer, "__dlpack_device__", lambda: _dlpack.HOST)()
    if kind not in _dlpack.GPUS:
        return _dlpack.view_of(producer, None)
    _require_gpu(name)
    if kind == _dlpack.CUDA and index != (own := capi.shmemx_device_index()):
        raise ValueError(f"{name} is on GPU {index}, and this PE has GPU {own}; move it there")
    view = _dlpack.view_of(producer, (work.stream if work else 0) or LEGACY_DEFAULT)
    if work is None:
        capi.shmemx_stream_synchronize(0)
    return view


def _from_interface(producer: Any, name: str, work: Work | None) -> Array:
    _require_gpu(name)
    interface = producer.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise TypeError(f"{name} has a mask, which isomem cannot honour; give its data")
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and any(field[0] for field in interface.get("descr", ())):
        dtype = np.lib.format.descr_to_dtype(interface["descr"])  # type: ignore[no-untyped-call]
    if dtype.hasobject:
        raise TypeError(f"{name} holds Python objects, which mean nothing to another PE")
    address, is_read_only = interface["data"]
    layout = (tuple(interface["shape"]), interface.get("strides"), dtype)
    view = Described(producer, operator.index(address), is_read_only, *layout).view().view(Opaque)

    if (stream := interface.get("stream")) == 0:
        raise ValueError(f"{name} gives 0 as its stream, which __cuda_array_interface__ forbids")
    if stream is not None:
        handle = resolved(stream)[1]
        if work is None:
            capi.shmemx_stream_synchronize(handle)
        else:
            work.joins(handle)
    return view


def view_of(producer: Any, name: str, work: Work | None) -> Array:
    """DLPack comes first: PyTorch names no stream in the other protocol, and has no bfloat16."""
    return (_from_dlpack if hasattr(producer, "__dlpack__") else _from_interface)(
        producer, name, work
    )
