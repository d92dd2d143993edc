"""Registered memory, semaphores, and memory and proxy channels, on either back end."""

import ctypes
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import isomem
import numpy as np
from checks import raises, same
from isomem import capi


def pes_of_node():
    node = isomem.TEAM_SHARED
    return [node.translate_pe(member, isomem.TEAM_WORLD) for member in range(node.n_pes())]


def neighbours_on_node():
    """The PEs before and after this one on its node, which may be itself."""
    own = pes_of_node()
    at = own.index(isomem.my_pe())
    return own[at - 1], own[(at + 1) % len(own)]


def ends_towards(before, after, **options):
    """The semaphores with two neighbours, which may be one PE. The tag is the signalling end."""
    to_after = isomem.Semaphore(after, tag=isomem.my_pe(), **options)
    if after == isomem.my_pe():
        return to_after, to_after
    return isomem.Semaphore(before, tag=before, **options), to_after


def c_bytes(kind, give, *arguments):
    made = kind()
    give(*arguments, ctypes.byref(made))
    return bytes(made)


def check_a_mappable_array_is_one_pes_own(job):
    array = isomem.mappable_zeros((job.me + 2, 3), "i4", "F")
    assert array.flags.f_contiguous and not array.any()
    for misuse in (isomem.free, lambda given: isomem.ptr(given, job.right)):
        with raises(ValueError, "mappable_zeros"):
            misuse(array)
    for other in (array[:1], np.zeros(3)):
        with raises(ValueError, "whole of an array"):
            isomem.mappable_free(other)
    with isomem.RegisteredMemory(array[:, 1]), raises(ValueError, "still registered"):
        isomem.mappable_free(array)
    isomem.set_log_level("fatal")
    with raises(MemoryError, "256 PiB"):
        isomem.mappable_zeros(1 << 55)
    isomem.set_log_level("warn")

    neighbour, address = isomem.mappable_zeros(0), array.ctypes.data
    isomem.mappable_free(array)
    later = isomem.mappable_zeros(4, "i4")
    array[...] = 1
    assert not later.any()
    for misuse in (isomem.mappable_free, isomem.RegisteredMemory):
        with raises(ValueError, "freed"):
            misuse(array)
    del array
    gc.collect()
    last = isomem.mappable_zeros(4, "i4")
    assert last.ctypes.data == address and not last.any()
    for each in (neighbour, later, last):
        isomem.mappable_free(each)


def check_a_mappable_device_array_is_copied_in_any_layout(job):
    grid, expected = isomem.mappable_zeros((3, 4), "i2", device=True), np.zeros((3, 4), "i2")
    for each in (grid, expected):
        each[1] = [1, 2, 3, 4]
        each[::-2, 1:3] = [[5], [6]]
        each[:, 0] = each[:, 1]
    same(grid.numpy(), expected)
    same(grid.T.numpy(), expected.T)
    isomem.fcollect(grid[0, ::-1], np.full(1, 9, "i2"), team=isomem.TEAM_SHARED)
    assert grid[0, 3].numpy() == 9
    isomem.mappable_free(grid)
    with raises(ValueError, "freed"):
        grid.numpy()


def check_a_memory_is_swapped_viewed_and_taken_away(job):
    array = isomem.mappable_zeros(job.me + 1, "i8")
    array[:] = job.me
    with isomem.RegisteredMemory(array) as own:
        everyone = own.exchange_all()
        assert everyone[job.me] is own and own.address == array.ctypes.data
        assert [(each.pe, each.size) for each in everyone] == [(pe, 8 * pe + 8) for pe in job.pes]
        mirror = job.size - 1 - job.me
        with own.exchange(mirror) as theirs:
            assert theirs.serialize() == everyone[mirror].serialize()
        right = everyone[job.right]
        view, sent = right.view("i8"), right.serialize()
        assert (view is not None) == (job.right in pes_of_node())
        if view is not None:
            same(view, [job.right] * (job.right + 1))
            with raises(ValueError, "not symmetric"):
                isomem.put(view, view, job.me)
        isomem.barrier_all()
    isomem.mappable_free(array)
    isomem.barrier_all()
    for late in (own.serialize, right.view, lambda: isomem.RegisteredMemory.deserialize(sent)):
        with raises(isomem.MisuseError, "deregistered"):
            late()
    for each in everyone:
        each.deregister()
    if view is not None:
        view[:] = -1  # it stays mapped
        with raises(ValueError, "deregistered"):
            isomem.RegisteredMemory(view)


def check_a_registration_keeps_its_buffer(job):
    array = np.arange(6.0)
    alive, sent = weakref.ref(array), isomem.RegisteredMemory(array).serialize()
    del array
    gc.collect()
    with isomem.RegisteredMemory.deserialize(sent) as imported:
        same(imported.view("f8"), range(6))
    assert alive() is not None

    array = np.arange(6.0)
    with isomem.RegisteredMemory(array) as own, own.exchange(job.me) as imported:
        alive, view = weakref.ref(array), imported.view("f8")
    del array
    assert alive() is not None
    del view
    assert alive() is None

    growing, symmetric = bytearray(8), isomem.zeros(4)
    with isomem.RegisteredMemory(growing), raises(BufferError):
        growing.extend(b"more")
    growing.extend(b"more")
    with isomem.RegisteredMemory(symmetric[1:]), raises(ValueError, "still registered"):
        isomem.free(symmetric)
    isomem.free(symmetric)


def check_semaphores_count_and_time_out(job):
    from_left, to_right = ends_towards(job.left, job.right)
    assert not from_left.poll() and not from_left.relaxed_poll() and to_right.pe == job.right
    for wait in (from_left.wait, from_left.relaxed_wait):
        with raises(TimeoutError, "timeout"):
            wait(0.001)
    isomem.barrier_all()
    for signal in (to_right.signal, to_right.relaxed_signal) * 2:
        signal()
    from_left.wait()
    from_left.relaxed_wait(timeout=float("inf"))
    from_left.wait(120)
    while not from_left.poll():
        pass
    assert not from_left.poll()
    handle = to_right.device_handle()
    assert bool(handle.remote_inbound) == (job.right in pes_of_node())
    assert handle.raw == c_bytes(
        capi.shmemx_semaphore_handle_t, capi.shmemx_semaphore_handle, to_right.handle
    )
    from_left.destroy()
    to_right.destroy()


def memory_channels(job, device):
    before, after = neighbours_on_node()
    array = isomem.mappable_zeros(64, "i8", device=device)
    array[:32] = 100 * job.me + np.arange(32)
    with ExitStack() as stack:
        own = stack.enter_context(isomem.RegisteredMemory(array))
        remote = own.exchange_all()[after]
        from_before, to_after = map(stack.enter_context, ends_towards(before, after, device=device))
        inward = stack.enter_context(isomem.BaseMemoryChannel(from_before))
        channel = stack.enter_context(isomem.MemoryChannel(to_after, remote, own))
        assert channel.read(3, "i8") == 100 * after + 3
        channel.write(63, -5, "i8")
        channel.write(62, np.int64(7))
        channel.get(8 * 56, 8, 16)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda rank: channel.put(8 * 32, 0, 8 * 24, rank, 3), range(3)))
        channel.signal()
        inward.wait()
        values = np.asarray(array)
        same(values[32:56], 100 * before + np.arange(24))
        same(values[56:], [100 * after + 1, 100 * after + 2, 0, 0, 0, 0, 7, -5])
        same(np.asarray(remote.view("i8", device=device)[:2]), [100 * after, 100 * after + 1])
        if device and isomem.device_kind() == "cuda":
            with raises(ValueError, "on a GPU; give device=True"):
                remote.view()

        handle = channel.device_handle()
        assert (handle.remote, handle.local, handle.packets) == (remote.address, own.address, None)
        assert handle.raw == c_bytes(
            capi.shmemx_memory_channel_handle_t, capi.shmemx_memory_channel_handle, channel.handle
        )
        assert handle.semaphore.raw == handle.raw[:64]
        base = inward.device_handle()
        assert base.semaphore.inbound == from_before.device_handle().inbound and len(base.raw) == 64
        isomem.barrier_all()
    isomem.mappable_free(array)


def check_memory_channels_move_data(job):
    for device in (False, True):
        memory_channels(job, device)


def check_packets_need_no_signal(job):
    before, after = neighbours_on_node()
    data, packets = np.zeros(16, "u4"), isomem.mappable_zeros(32, "u4")
    with isomem.RegisteredMemory(data) as own, isomem.RegisteredMemory(packets) as inbox:
        ends = ends_towards(before, after)
        channel = isomem.MemoryChannel(ends[1], inbox.exchange_all()[after], own, inbox)
        for flag, size in ((1, 8), (2**32 - 1, 16)):
            with raises(TimeoutError):
                channel.unpack_packets(32, 64, 32, flag, packet_size=size, timeout=0)
            isomem.barrier_all()
            data[:8] = size + job.me + np.arange(8)
            channel.put_packets(64, 0, 32, flag, packet_size=size)
            channel.unpack_packets(32, 64, 32, flag, packet_size=size)
            same(data[8:], size + before + np.arange(8))
            same(packets[17::2], [flag] * 8)
        isomem.barrier_all()
    with raises(isomem.MisuseError, "deregistered"):
        channel.put(0, 0, 8)


def proxy_channels(job, inbox, device):
    rows = np.arange(32, dtype="u1").reshape(4, 8)
    source, seen = (rows + job.me).tobytes(), rows + job.left
    with isomem.RegisteredMemory(inbox) as own, isomem.ProxyService() as proxy:
        dst = proxy.add_memory(own.exchange_all()[job.right])
        src = proxy.add_memory(constant := isomem.RegisteredMemory(source))
        outward = proxy.build_and_add_semaphore(job.right, (4, 8), tag=job.me, device=device)
        from_left = isomem.Semaphore(job.left, tag=job.left, device=device)
        inward = proxy.proxy_channel(proxy.add_semaphore(from_left))
        channel = isomem.ProxyChannel(outward, proxy)
        bound = isomem.SimpleProxyChannel(channel, dst, src)

        for half, (way, to, start) in enumerate(((channel, [dst], [src]), (bound, [], []))):
            at = 48 * half
            way.put(*to, at, *start, 1, 2)
            way.put_with_signal(*to, at + 2, *start, 3, 2)
            way.put_with_signal_and_flush(*to, at + 4, *start, 5, 2)
            way.put_2d(*to, at + 8, *start, 0, 2, 4)
            way.put_2d_with_signal(*to, at + 10, *start, 2, 2, 4)
            way.put_2d_with_signal_and_flush(*to, at + 24, *start, 4, 3, 2, pitch=(3, 16))
            proxy.stop_proxy()
            with raises(isomem.MisuseError, "not running"):
                way.signal()
            proxy.start_proxy()
            way.signal()
            way.flush()
            for _ in range(5):
                inward.wait()
            values = np.asarray(inbox)[at:]
            same(values[:8], [*seen[0, 1:7], 0, 0])
            same(values[8:24].reshape(4, 4), seen[:, :4])
            same(values[24:32], [*seen[::2, 4:7].flat, 0, 0])
            assert not inward.poll()
            isomem.barrier_all()

        handle, made = bound.device_handle(), ctypes.c_size_t()
        assert (handle.channel.semaphore_id, handle.dest_id, handle.source_id) == (
            outward,
            dst,
            src,
        )
        assert handle.channel.raw == channel.device_handle().raw and handle.channel.queue
        assert handle.channel.semaphore.inbound == proxy.semaphore(outward).device_handle().inbound
        capi.shmemx_proxy_channel_create(proxy.handle, outward, dst, src, ctypes.byref(made))
        assert handle.raw == c_bytes(
            capi.shmemx_proxy_channel_handle_t, capi.shmemx_proxy_channel_handle, made.value
        )
        isomem.barrier_all()
    for late in (bound.flush, inward.poll, proxy.semaphore(outward).poll):
        with raises(isomem.MisuseError, "destroyed"):
            late()
    assert not from_left.poll()
    constant.deregister()


def check_proxy_channels_reach_any_buffer(job):
    proxy_channels(job, bytearray(96), False)
    proxy_channels(job, isomem.zeros(96, "u1", device=True), True)


def check_a_peer_that_is_not_mapped_is_named(job):
    with isomem.RegisteredMemory(np.zeros(4)) as own:
        right, (_, to_right) = own.exchange_all()[job.right], ends_towards(job.left, job.right)
        assert right.address is None and right.view() is None
        with raises(isomem.MisuseError, "a proxy channel reaches any memory"):
            isomem.MemoryChannel(to_right, right, own)
        isomem.barrier_all()


def check_mistakes_with_channels_leave_the_world_sound(job):
    array, register = np.zeros(8, "i8"), isomem.RegisteredMemory
    own, constant, semaphore = register(array), register(b"constant"), isomem.Semaphore(job.me)
    channel, proxy = isomem.MemoryChannel(semaphore, own, own, own), isomem.ProxyService()
    way = proxy.proxy_channel(proxy.add_semaphore(semaphore))
    ids = [proxy.add_memory(each) for each in (own, constant)]
    bound = isomem.SimpleProxyChannel(way, *ids)
    proxy.start_proxy()
    for kind, pattern, function, *arguments in (
        (ValueError, "contiguous", register, array[::2]),
        (TypeError, "copy of an element", register, array[0]),
        (TypeError, "list", register, [1]),
        (ValueError, "31 bytes", register.deserialize, own.serialize()[1:]),
        (ValueError, "not the id", register.deserialize, bytes(32)),
        (TypeError, "bytes-like", register.deserialize, 32),
        (TypeError, "another process", pickle.dumps, own),
        (TypeError, "plain data", own.view, object),
        (ValueError, "read-only", constant.serialize),
        (ValueError, "read-only", isomem.MemoryChannel, semaphore, own, constant),
        (ValueError, "read-only", way.put, ids[1], 0, ids[0], 0, 1),
        (ValueError, "read-only", isomem.SimpleProxyChannel, way, ids[1], ids[0]),
        (ValueError, "no PE", isomem.Semaphore, job.size),
        (ValueError, "out of range", isomem.Semaphore, 1 << 32),
        (ValueError, "tag", lambda: isomem.Semaphore(0, tag=1 << 32)),
        (ValueError, "negative", semaphore.wait, -1),
        (TypeError, "real number", semaphore.wait, "1"),
        (TypeError, "RegisteredMemory", isomem.MemoryChannel, semaphore, array),
        (TypeError, "Semaphore", isomem.BaseMemoryChannel, own),
        (TypeError, "Semaphore", proxy.add_semaphore, own),
        (ValueError, "offset", channel.read, 1 << 61, "i8"),
        (ValueError, "offset", channel.write, -1, 1, "i8"),
        (isomem.MisuseError, "64", channel.read, 8, "i8"),
        (TypeError, "dtype", channel.write, 0, 1),
        (OverflowError, "256", channel.write, 0, 256, "u1"),
        (ValueError, "remote_offset", channel.put, 1 << 64, 0, 8),
        (isomem.MisuseError, str(1 << 32), channel.put, 1 << 32, 0, 8),
        (ValueError, "size", channel.get, 0, 0, -1),
        (ValueError, "thread", channel.get, 0, 0, 8, 1 << 32),
        (TypeError, "float", channel.get, 0, 0, 8.0),
        (ValueError, "flag", channel.put_packets, 0, 0, 8, (1 << 32) + 1),
        (ValueError, "flag", channel.unpack_packets, 0, 0, 8, -1),
        (ValueError, "no semaphore -1", proxy.proxy_channel, -1),
        (ValueError, "no memory", way.put, 1 << 32, 0, 0, 0, 1),
        (ValueError, "out of range", way.put, 0, 0, 1 << 32, 0, 1),
        (ValueError, "no memory 2", isomem.SimpleProxyChannel, way, 0, 2),
        (ValueError, "src_offset", bound.put, 0, 1 << 64, 1),
        (isomem.MisuseError, "leave the source", bound.put, 0, 1, 8),
        (ValueError, "height", bound.put_2d, 0, 0, 1, (1 << 32) + 1),
        (ValueError, "pitch", bound.put_2d, 0, 0, 1, 1, (-1, 1)),
        (ValueError, "pitch", proxy.build_and_add_semaphore, job.right, (1, 1 << 64)),
    ):
        with raises(kind, pattern):
            function(*arguments)
    assert not array.any()
    bound.put_with_signal(8, 0, 8)
    bound.wait()
    assert array[1].tobytes() == b"constant"

    for each in (proxy, channel, semaphore) * 2:
        each.destroy()
    reusing = [isomem.Semaphore(job.me) for _ in range(70)]  # so that one gets that handle
    for late in (semaphore.signal, channel.signal, lambda: channel.put(0, 0, 8)):
        with raises(isomem.MisuseError, "destroyed"):
            late()
    for each in reusing:
        each.destroy()
