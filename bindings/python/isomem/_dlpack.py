"""Views the memory of a DLPack producer. NumPy's own reader has no bfloat16, and cannot write."""

import ctypes
from typing import Any

import numpy as np

from isomem._types import Array, bfloat16

_HOST_DEVICES = (1, 3, 11)  # ordinary memory, and that pinned by CUDA or ROCm
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_BFLOAT = 4
_READ_ONLY_OR_COPIED = 0b11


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


class _Loan:
    """The capsule is left unconsumed, so that it frees the tensor when the last view has gone."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule
        name = _name_of(capsule)
        if name == b"dltensor":
            tensor, is_read_only = _Tensor.from_address(_contents_of(capsule, name)), False
        else:
            whole = _Versioned.from_address(_contents_of(capsule, b"dltensor_versioned"))
            if whole.major != 1:
                raise TypeError(f"the tensor is of DLPack {whole.major}, and isomem reads only 1")
            tensor, is_read_only = whole.tensor, bool(whole.flags & _READ_ONLY_OR_COPIED)
        if tensor.device_type not in _HOST_DEVICES:
            raise ValueError("the tensor is in a device's memory; move it to the CPU")
        self.dtype = _dtype_of(tensor)
        size, steps = self.dtype.itemsize, tensor.strides
        self.__array_interface__ = {
            "version": 3,
            # An empty tensor may have no address, and NumPy wants one.
            "data": (tensor.data + tensor.byte_offset or id(self), is_read_only),
            "typestr": f"|V{size}",
            "shape": tuple(tensor.shape[: tensor.ndim]),
            "strides": tuple(size * step for step in steps[: tensor.ndim]) if steps else None,
        }


def view_of(producer: Any) -> Array:
    try:
        capsule = producer.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = producer.__dlpack__()
    loan = _Loan(capsule)
    return np.asarray(loan).view(loan.dtype)
