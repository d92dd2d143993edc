"""This PE's device, and the arrays in its heap."""

from __future__ import annotations

import ctypes
import operator
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from isomem import _dlpack, _foreign, capi
from isomem._bfloat16 import castable, converted, guarded
from isomem._blocks import Memory, memory_of, own_block
from isomem._enqueued import await_work_on, marks_on
from isomem._kernel_handles import DeviceHandle
from isomem._operands import address_of, local, require_same_dtype
from isomem._packing import on_host, store
from isomem._per_world import require_current_world
from isomem._streams import LEGACY_DEFAULT, resolved
from isomem._threads import collectively
from isomem._types import Array, Opaque, Wrapper


def device_kind() -> Literal["host", "cuda"]:
    """What this PE's device is. It opens the device, and is not collective."""
    return "cuda" if capi.shmemx_device_kind() == capi.SHMEMX_DEVICE_CUDA else "host"


def device_index() -> int:
    """The number of this PE's GPU, or 0 for the host. It is not collective."""
    return capi.shmemx_device_index()


def device_handle() -> DeviceHandle:
    """What a kernel takes by value to reach the world. It lasts until `finalize`.

    The call is collective unless the device heap has been opened by an allocation or by this.
    """
    handle = DeviceHandle()
    if capi.shmemx_heap_base(capi.SHMEMX_MEM_DEVICE):
        capi.shmemx_device_handle(ctypes.byref(handle))
    else:
        collectively(capi.SHMEM_TEAM_WORLD, capi.shmemx_device_handle, ctypes.byref(handle))
    return handle


def _basic(key: object) -> Any:
    """With any other index NumPy would read the elements."""
    if key is None or key is Ellipsis or isinstance(key, slice):
        return key
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return operator.index(key)
    raise TypeError(
        f"a DeviceArray takes integers and slices as indices, and not a {type(key).__name__};"
        " index the result of numpy()"
    )


class DeviceArray(Wrapper):
    """An array on the device, from a maker such as `zeros` with `device=True`.

    It does no arithmetic: give it to `from_dlpack` of PyTorch, CuPy or, on the host, NumPy.
    Indexing gives views, of single elements too, and assigning to an index copies.
    """

    _device: tuple[int, int]  # as DLPack names it

    def __init__(self, *_: object) -> None:
        raise TypeError("make a DeviceArray with isomem.zeros, empty or array, and device=True")

    @staticmethod
    def _of(view: Array, device: tuple[int, int] | None = None) -> DeviceArray:
        made = object.__new__(DeviceArray)
        made._view = view.view(Opaque)
        made._device = device or (
            (_dlpack.CUDA, device_index()) if device_kind() == "cuda" else _dlpack.HOST
        )
        return made

    def _memory(self) -> Memory | None:
        """Refuses an array that can no longer be used, or not in this world."""
        memory = memory_of(local(self, "the array"))
        if (block := own_block(memory)) is not None:
            require_current_world(block.world, "array")
        return memory

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._view.shape

    @property
    def strides(self) -> tuple[int, ...]:
        """The step of each axis, in bytes."""
        return self._view.strides

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._view.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._view.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._view.size

    @property
    def nbytes(self) -> int:
        """The bytes in the elements."""
        return self._view.nbytes

    @property
    def address(self) -> int:
        """That of the first element, for a kernel or for isomem.capi."""
        self._memory()
        return address_of(self._view)

    @property
    def T(self) -> DeviceArray:  # noqa: N802
        """A view with the axes reversed."""
        return self.transpose()

    def transpose(self, *axes: Any) -> DeviceArray:
        """A view with the axes in another order."""
        return self._of(self._view.transpose(*axes), self._device)

    def reshape(self, *shape: Any) -> DeviceArray:
        """A view of another shape. The array must be contiguous, in C order."""
        if not self._view.flags.c_contiguous:
            raise ValueError("only a contiguous DeviceArray can be reshaped; reshape, then slice")
        return self._of(self._view.reshape(*shape), self._device)

    def view(self, dtype: npt.DTypeLike) -> DeviceArray:
        """A view of the same bytes as another type."""
        return self._of(self._view.view(np.dtype(dtype)), self._device)

    def numpy(self) -> Array:
        """A copy on the host. It first waits for this PE's work on streams that uses the array."""
        await_work_on(self._memory())
        return guarded(on_host(self._view))

    def __getitem__(self, key: Any) -> DeviceArray:
        if isinstance(key, str):
            return self._of(self._view[key], self._device)
        keys = [_basic(each) for each in (key if isinstance(key, tuple) else (key,))]
        # With an ellipsis, NumPy gives a view even of one element.
        keys += [] if Ellipsis in keys else [Ellipsis]
        return self._of(self._view[tuple(keys)], self._device)

    def __setitem__(self, key: Any, values: Any) -> None:
        target, memory = local(self[key], "the array", written=True), self._memory()
        source = values_of(values, "the value")
        if isinstance(source, Opaque):
            require_same_dtype(target, source)
        else:
            source = np.asarray(castable(source, target.dtype), target.dtype)
        source = np.broadcast_to(source, target.shape, subok=True)
        await_work_on(memory)
        store(target, source)

    def __len__(self) -> int:
        return len(self._view)

    def __bool__(self) -> bool:
        raise TypeError("a DeviceArray has no truth value; look at the result of numpy()")

    def __eq__(self, other: object) -> bool:
        # By default `a == 0` and `0 in a` would be false whatever the elements.
        if other is None or isinstance(other, np.ndarray):
            return NotImplemented
        raise TypeError("a DeviceArray cannot be compared; compare the result of numpy()")

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<isomem.DeviceArray of {self.dtype}, shape {self.shape}>"

    def __reduce__(self) -> str:
        raise TypeError("a DeviceArray cannot be pickled or copied; use the result of numpy()")

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("NumPy gets only a copy of a DeviceArray; for a view, use from_dlpack")
        values = self.numpy() if dtype is None else converted(self.numpy(), dtype)
        values.flags.writeable = bool(copy)  # or a write to what looks like a view would be lost
        return values

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        memory, host = self._memory(), _dlpack.HOST
        device = self._device if dl_device is None else tuple(dl_device)
        if device not in (self._device, host):
            raise BufferError(f"the array is on the DLPack device {self._device}, not {device}")
        if device == host and stream is not None:
            raise ValueError(f"stream is {stream}; for the CPU it must be None")
        if copy or device != self._device:
            if copy is False:
                raise BufferError("the array is on a GPU, so the CPU can have only a copy")
            if device != host:
                raise BufferError("isomem cannot allocate a copy on the GPU; copy the tensor")
            return _dlpack.capsule_of(self.numpy(), host, max_version, is_copy=True)

        if device == host:
            await_work_on(memory)
        elif stream == 0:
            raise ValueError("stream is 0, which DLPack forbids; the default stream is 1")
        elif stream != -1:
            for mark in marks_on(memory):
                mark.precede(resolved(stream or 0)[1])
        return _dlpack.capsule_of(self._view, self._device, max_version, is_copy=False)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._device[0] != _dlpack.CUDA:
            raise AttributeError("the device is the host, so this is no CUDA array; use DLPack")
        # The default stream stands for all, since the one that is named must outlive the array.
        marks = list(marks_on(self._memory()))
        for mark in marks:
            mark.precede(0)
        return {
            **{key: self._view.__array_interface__[key] for key in ("shape", "typestr", "descr")},
            "strides": None if self._view.flags.c_contiguous else self.strides,
            "data": (address_of(self._view) if self.size else 0, not self._view.flags.writeable),
            "stream": LEGACY_DEFAULT if marks else None,
            "version": 3,
        }


def values_of(given: Any, name: str) -> Any:
    """A view of an array that NumPy might not read, ready for a copy. The rest stays as it is."""
    if isinstance(given, np.ndarray) or not _foreign.is_foreign(given):
        return given
    view = local(given, name)
    await_work_on(memory_of(view))
    return view
