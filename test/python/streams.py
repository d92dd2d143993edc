"""Streams and events, on either back end."""

import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import isomem
import numpy as np
from checks import raises, same


@contextmanager
def held(stream):
    """What is given to the stream within the `with` runs only after it."""
    gate = isomem.new_signal(device=True)
    assert isomem.signal_wait_until(gate, "==", 1, stream=stream) is None
    yield
    assert not isomem.Stream(stream).query()
    isomem.signal_set(gate, 1, isomem.my_pe())


def check_transfers_run_in_the_order_of_their_stream(job):
    inbox, seen = isomem.zeros((4, 4), device=True), np.zeros((4, 8))
    signal, source = isomem.new_signal("u4", device=True), np.zeros((4, 2))
    with isomem.Stream() as stream, held(stream):
        isomem.put(inbox[:, 0], source[:, 1], job.right, stream=stream)
        isomem.iput(inbox.reshape(-1)[1:], source, job.right, 4, 2, stream=stream)
        isomem.put_signal(
            inbox[:, 2:], source, job.right, signal, 2, isomem.SIGNAL_ADD, stream=stream
        )
        isomem.signal_add(signal, 1, job.left, stream=stream)
        isomem.signal_wait_until(signal, ">=", 3, stream=stream)
        isomem.get(seen[:, ::2], inbox, job.me, stream=stream)
        source[...] = [job.me, 7]
    same(seen, [[7, 0, job.left, 0, job.left, 0, 7, 0]] * 4)


def check_collectives_on_a_stream(job):
    own = isomem.array(job.pes + 10 * job.me, device=True)
    rows = isomem.zeros((5, job.size), own.dtype, device=True)
    with isomem.Stream() as stream:
        with held(stream):
            isomem.broadcast(rows[0], own, 1, stream=stream)
            isomem.fcollect(rows[1], own[0], stream=stream)
            isomem.alltoall(rows[2], own, stream=stream)
            isomem.min_reduce(rows[3], own, stream=stream)
            isomem.reduce_scatter(rows[4, 0], own, "min", stream=stream)
            isomem.put(rows[4, 1], own[0], job.right, stream=stream)
            for meet in (isomem.quiet, isomem.sync, isomem.sync_all, isomem.barrier_all):
                meet(stream=stream)
        seen = rows[:4].numpy()  # which waits for the work that uses the array
    same(seen, [job.pes + 10, 10 * job.pes, 10 * job.pes + job.me, job.pes])
    same(rows[4, :2].numpy(), [job.me, 10 * job.left])
    isomem.barrier(isomem.TEAM_SHARED)


def check_events_order_streams_and_buffers_stay_alive(job):
    array, order = isomem.zeros(3, device=True), []
    first, second, event = isomem.Stream(), isomem.Stream(0), isomem.Event()
    assert event.query()
    with held(first):
        source = np.ones(3)
        isomem.put(array, source, job.me, stream=first)
        source = weakref.ref(source)
        first.call(order.append, 1)
        second.wait_event(event.record(first))
        second.call(lambda *, scale: order.append(scale * array.numpy().sum()), scale=2)
        assert source() is not None and not event.query() and not second.query()
    second.synchronize()
    event.synchronize()
    assert order == [1, 6] and source() is None
    first.destroy()


def check_the_streams_of_other_libraries(job):
    word = isomem.new_signal(device=True)
    with isomem.Stream() as stream:
        handle = stream.handle
        assert hasattr(stream, "__cuda_stream__") == (isomem.device_kind() == "cuda")
        with held(stream):
            for name in (
                handle,
                SimpleNamespace(cuda_stream=handle),
                SimpleNamespace(ptr=handle),
                SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
            ):
                isomem.signal_add(word, 1, job.me, stream=name)
                assert isomem.Stream(name).handle == handle
            assert isomem.signal_fetch(word) == 0
        isomem.Stream(handle).destroy()
        assert stream.query() and isomem.signal_fetch(word) == 4


def check_a_functions_exception_is_raised_once(job):
    stream, event = isomem.Stream(), isomem.Event()
    stream.call(lambda: 1 / 0)
    with held(stream), raises(ZeroDivisionError):
        stream.synchronize()  # though the stream's later work has not ended
    stream.synchronize()
    for forbidden in (isomem.barrier_all, isomem.finalize, stream.synchronize):
        stream.call(forbidden)
        with raises(isomem.MisuseError, "function on a stream"):
            event.record(stream).synchronize()
    stream.destroy()


def check_threads_make_share_and_destroy_streams(job):
    count = isomem.new_signal(device=True)

    def add(_):
        with isomem.Stream() as own:
            for stream in (own, shared):
                isomem.signal_add(count, 1, job.right, stream=stream)

    with isomem.Stream() as shared, ThreadPoolExecutor(3) as pool:
        list(pool.map(add, range(24)))
    isomem.barrier_all()
    assert isomem.signal_fetch(count) == 48


def check_mistakes_leave_the_world_sound(job):
    array, stream, gone = isomem.zeros(4, device=True), isomem.Stream(), isomem.Stream()
    alias = isomem.Stream(gone)
    gone.destroy()
    for kind, pattern, given in (
        (isomem.MisuseError, "destroyed", gone),
        (isomem.MisuseError, "destroyed", alias),
        (TypeError, "str", "default"),
        (TypeError, "bool", True),
        (ValueError, "handle", -1),
    ):
        with raises(kind, pattern):
            isomem.sum_reduce(array, array, stream=given)
    if isomem.device_kind() == "host":
        with raises(isomem.MisuseError, "live"):
            isomem.barrier_all(stream=99)
    with raises(ValueError, "contiguous"):
        isomem.sum_reduce(array[::2], array[:2], stream=stream)
    with raises(ValueError, "overlap"):
        isomem.put(array[::-1], array, job.me, stream=stream)
    with isomem.Ctx.create() as ctx, raises(ValueError, "not both"):
        isomem.put(array, array, job.right, ctx=ctx, stream=stream)
    with raises(isomem.MisuseError, "range"):
        isomem.get(array, array, job.size, stream=stream)
    with raises(TypeError, "callable"):
        stream.call(3)
    stream.destroy()
