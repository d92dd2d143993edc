"""Reads and makes DLPack capsules. NumPy alone knows no bfloat16 and no GPU, and cannot write."""

import ctypes
from typing import Any

import numpy as np

from isomem._types import Array, Described, Opaque, bfloat16, name_of

CPU, CUDA = 1, 2
HOST = (CPU, 0)  # a device is a type and an index
GPUS = (CUDA, 13)  # with managed memory
_HOST_DEVICES = (CPU, 3, 11)  # ordinary memory, and that pinned by CUDA or ROCm
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_BFLOAT, _BOOL = 4, 6
_READ_ONLY, _COPIED = 1, 2


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_contents_of = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _dtype_of(tensor: _Tensor) -> np.dtype[Any]:
    if (tensor.code, tensor.bits, tensor.lanes) == (_BFLOAT, 16, 1):
        return bfloat16
    if tensor.code not in _KINDS or tensor.lanes != 1 or tensor.bits % 8:
        raise TypeError(
            f"NumPy has no dtype for DLPack's code {tensor.code} with {tensor.lanes} x"
            f" {tensor.bits} bits; view the tensor as integers"
        )
    return np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}")


def _opened(capsule: object) -> tuple[_Tensor, _Versioned | None]:
    name = _name_of(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_contents_of(capsule, name)), None
    whole = _Versioned.from_address(_contents_of(capsule, b"dltensor_versioned"))
    if whole.major != 1:
        raise TypeError(f"the tensor is of DLPack {whole.major}, and isomem reads only 1")
    return whole.tensor, whole


def _exported(producer: Any, **options: object) -> object:
    try:
        return producer.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        return producer.__dlpack__(**options)


def view_of(producer: Any, stream: int | None) -> Array:
    """With a stream, of a tensor on a GPU, which that stream's later work may use."""
    capsule = _exported(producer) if stream is None else _exported(producer, stream=stream)
    tensor, whole = _opened(capsule)
    if tensor.device_type not in (_HOST_DEVICES if stream is None else GPUS):
        raise ValueError(
            f"the tensor is on a device of DLPack's type {tensor.device_type}; move it to the CPU"
        )
    dtype, steps = _dtype_of(tensor), tensor.strides
    # The capsule is left unconsumed, so that it frees the tensor when the last view has gone.
    view = Described(
        capsule,
        tensor.data + tensor.byte_offset,
        whole is not None and bool(whole.flags & (_READ_ONLY | _COPIED)),
        tuple(tensor.shape[: tensor.ndim]),
        [dtype.itemsize * step for step in steps[: tensor.ndim]] if steps else None,
        dtype,
    ).view()
    return view if stream is None else view.view(Opaque)


def capsule_of(
    array: Array, device: tuple[int, int], max_version: tuple[int, int] | None, *, is_copy: bool
) -> object:
    """It is NumPy's, amended: a deleter in Python could not run while the interpreter ends."""
    dtype = array.dtype
    code = _BFLOAT if name_of(dtype) == "bfloat16" else _BOOL if dtype.kind == "b" else None
    plain: Any = np.asarray(array).view(dtype if code is None else f"u{dtype.itemsize}")
    try:
        capsule = _exported(plain) if max_version and max_version[0] >= 1 else plain.__dlpack__()
    except (TypeError, RuntimeError) as cause:  # from an early NumPy
        raise BufferError(str(cause)) from None
    tensor, whole = _opened(capsule)
    tensor.device_type, tensor.device_id = device
    if code is not None:
        tensor.code = code
    if whole is not None and is_copy:
        whole.flags |= _COPIED
    return capsule
