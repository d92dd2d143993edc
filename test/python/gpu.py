"""The arrays and streams of other GPU libraries, whose parts small classes on the driver play."""

import ctypes
import threading
from contextlib import contextmanager
from functools import cache

import channels
import isomem
import numpy as np
from checks import raises, same
from isomem import _dlpack, capi

DRIVER = ctypes.CDLL("libcuda.so.1")
GRID = np.arange(12.0).reshape(3, 4)


def cuda(name, *arguments):
    words = (ctypes.c_size_t(each) if isinstance(each, int) else each for each in arguments)
    assert getattr(DRIVER, name)(*words) == 0, name


def made_by(name, *arguments):
    cuda(name, ctypes.byref(result := ctypes.c_size_t()), *arguments)
    return result.value


@cache
def pinned_buffer():
    """Only one, since an allocation waits for all streams and so would hide a missing order."""
    return made_by("cuMemHostAlloc", GRID.nbytes, 3)


def read(address, stream):
    pinned = pinned_buffer()
    cuda("cuMemcpyAsync", pinned, address, GRID.nbytes, stream)
    cuda("cuStreamSynchronize", stream)
    return np.frombuffer(ctypes.string_at(pinned, GRID.nbytes)).reshape(GRID.shape)


@contextmanager
def late(stream):
    """Holds the stream back for a moment, which a missing synchronisation does not wait out."""
    gate = isomem.new_signal(device=True)
    capi.shmemx_signal_wait_until_on_stream(gate.address, capi.SHMEM_CMP_EQ, 1, stream)
    yield
    opening = (gate.address, 1, isomem.my_pe())
    threading.Timer(0.03, capi.shmem_signal_set, opening).start()


class Producer:
    """GPU memory of its own, into which its stream is still about to copy the values."""

    def __init__(self, values, key=...):
        self.stream = made_by("cuStreamCreateWithPriority", 1, 0)
        self.start = made_by("cuMemAlloc_v2", values.nbytes)
        origin = isomem.array(values, device=True)
        with late(self.stream):
            cuda("cuMemcpyAsync", self.start, origin.address, values.nbytes, self.stream)
        self.layout = values[key]
        self.address = self.start + self.layout.ctypes.data - values.ctypes.data


class WithInterface(Producer):
    @property
    def __cuda_array_interface__(self):
        own = {"data": (self.address, False), "stream": self.stream}
        return self.layout.__array_interface__ | own


class WithDlpack(Producer):
    def __dlpack_device__(self):
        return 2, isomem.device_index()

    def __dlpack__(self, stream):
        assert stream != 0
        event = made_by("cuEventCreate", 2)
        cuda("cuEventRecord", event, self.stream)
        cuda("cuStreamWaitEvent", stream, event, 0)
        tensor, _ = _dlpack._opened(capsule := self.layout.__dlpack__())
        tensor.data, tensor.device_type, tensor.device_id = self.address, *self.__dlpack_device__()
        return capsule


def check_foreign_arrays_follow_their_producers_streams(job):
    inbox, key = isomem.zeros((3, 2), device=True), np.s_[:, ::2]
    for kind in (WithInterface, WithDlpack):
        for stream in (None, isomem.Stream()):
            isomem.put(inbox, kind(GRID + job.me, key), job.right, stream=stream)
            isomem.barrier_all(stream)
            isomem.barrier_all()
            same(inbox.numpy(), GRID[key] + job.left)
            inbox[...] = 0
        same(isomem.array(kind(GRID, key)), GRID[key])
        isomem.sum_reduce(total := kind(GRID), total)
        same(read(total.start, total.stream), GRID * job.size)
        with raises(ValueError, "contiguous"):
            isomem.sum_reduce(kind(GRID, key), inbox)


def check_a_producers_stream_follows_the_operation(job):
    source, target = isomem.array(GRID + job.me, device=True), WithInterface(GRID)
    with isomem.Stream() as stream:
        cuda("cuStreamSynchronize", target.stream)
        with late(stream.handle):
            isomem.get(target, source, job.right, stream=stream)
        same(read(target.start, target.stream), GRID + job.right)


def check_exports_follow_the_work_on_the_array(job):
    ones, array = isomem.ones(GRID.shape, device=True), isomem.zeros(GRID.shape, device=True)
    assert array.__dlpack_device__() == (2, isomem.device_index())
    assert array[1:, ::2].__cuda_array_interface__ == {
        "shape": (2, 2),
        "typestr": "<f8",
        "descr": [("", "<f8")],
        "strides": (32, 16),
        "data": (array.address + 32, False),
        "stream": None,
        "version": 3,
    }
    assert array[:0].__cuda_array_interface__["data"][0] == 0
    consumer = made_by("cuStreamCreateWithPriority", 1, 0)
    with isomem.Stream() as stream:
        assert stream.__cuda_stream__() == (0, stream.handle)
        assert isomem.Stream(0).__cuda_stream__() == (0, 1)  # cudaStreamLegacy
        with late(stream.handle):
            isomem.get(array, ones, job.me, stream=stream)
            tensor, _ = _dlpack._opened(_capsule := array.__dlpack__(stream=consumer))
        assert (tensor.device_type, tensor.device_id) == array.__dlpack_device__()
        assert read(tensor.data, consumer).all()
        array[...] = 0
        with late(stream.handle):
            isomem.get(array, ones, job.me, stream=stream)
            interface = array.__cuda_array_interface__
        assert interface["stream"] == 1 and read(interface["data"][0], 1).all()
    for kind, options in (
        (ValueError, {"stream": 0}),
        (BufferError, {"copy": True}),
        (BufferError, {"dl_device": (1, 0), "copy": False}),
    ):
        with raises(kind):
            array.__dlpack__(**options)


def check_a_foreign_view_of_the_heap_is_symmetric(job):
    class View:
        def __init__(self, array):
            self.__cuda_array_interface__ = array.__cuda_array_interface__

    array = isomem.zeros(2, [("x", "f8"), ("n", "i8")], device=True)
    view = View(array)
    isomem.put(view, np.array([(1, 2), (3, job.me)], array.dtype), job.right)
    isomem.barrier_all()
    assert array.numpy().tolist() == [(1, 2), (3, job.left)]
    with raises(ValueError, "not symmetric"):
        isomem.get(np.zeros(GRID.shape), WithInterface(GRID), job.right)
    isomem.free(view)
    with raises(ValueError, "freed"):
        isomem.get(view, array, job.right)


def check_channels_reach_the_gpu(job):
    channels.check_a_mappable_device_array_is_copied_in_any_layout(job)
    channels.memory_channels(job, device=True)
    channels.proxy_channels(job, isomem.mappable_zeros(96, "u1", device=True), device=True)
    with isomem.RegisteredMemory(WithDlpack(np.zeros(96, "u1"))) as foreign:
        channels.proxy_channels(job, foreign.view(device=True), device=True)
    with isomem.RegisteredMemory(np.zeros(1)) as own, raises(ValueError, "on the host"):
        own.view(device=True)


def check_a_captured_stream_is_refused(job):
    array, stream = isomem.zeros(1, device=True), isomem.Stream()
    cuda("cuStreamBeginCapture_v2", stream.handle, 0)
    with raises(isomem.MisuseError, "captured"):
        isomem.put(array, array, job.right, stream=stream)
    cuda("cuStreamEndCapture", stream.handle, ctypes.byref(ctypes.c_size_t()))


def check_an_exported_array_outlives_its_world(job):
    for thread in set(threading.enumerate()):
        if isinstance(thread, threading.Timer):
            thread.join()
    with isomem.World(isomem.get_unique_id(), 0, 1):
        array = isomem.array(GRID, device=True)
        address = array.__cuda_array_interface__["data"][0]
    same(read(address, 1), GRID)
