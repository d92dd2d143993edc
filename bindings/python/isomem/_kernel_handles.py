"""What kernels take by value: the C structures, with the fields that shmemx.h gives them."""

import ctypes
from typing import Any

from isomem import capi


class _Raw:
    @property
    def raw(self: Any) -> bytes:
        """Its bytes, as the argument of a kernel or a part of an array of handles."""
        return bytes(self)


class DeviceHandle(capi.shmemx_device_handle_t, _Raw):
    """An isomem::device::Handle, with `pe` and `n_pes`."""


class SemaphoreDeviceHandle(capi.shmemx_semaphore_handle_t, _Raw):
    """An isomem::device::Semaphore, with `inbound`, `consumed` and `remote_inbound`."""


class _BeginsWithSemaphore(_Raw):
    @property
    def semaphore(self: Any) -> SemaphoreDeviceHandle:
        """The semaphore's part."""
        return SemaphoreDeviceHandle.from_buffer(self)


class BaseMemoryChannelDeviceHandle(ctypes.Structure, _Raw):
    """An isomem::device::BaseMemoryChannel, with its `semaphore`."""

    _fields_ = (("semaphore", SemaphoreDeviceHandle),)
    semaphore: SemaphoreDeviceHandle


class MemoryChannelDeviceHandle(_BeginsWithSemaphore, capi.shmemx_memory_channel_handle_t):  # type: ignore[misc]
    """An isomem::device::MemoryChannel, with `semaphore`, `remote`, `local` and `packets`."""


class ProxyChannelDeviceHandle(_BeginsWithSemaphore, capi.shmemx_proxy_handle_t):  # type: ignore[misc]
    """An isomem::device::ProxyChannel, with `semaphore_id`, `semaphore` and `queue`."""


class SimpleProxyChannelDeviceHandle(capi.shmemx_proxy_channel_handle_t, _Raw):
    """An isomem::device::SimpleProxyChannel, with `channel`, `dest_id` and `source_id`."""

    @property
    def channel(self) -> ProxyChannelDeviceHandle:  # type: ignore[override]
        """The part that names no memories."""
        return ProxyChannelDeviceHandle.from_buffer(self)


class TensorDeviceHandle(capi.shmemx_tensor_handle_t, _Raw):
    """An isomem::device::Tensor."""
