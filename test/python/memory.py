"""Symmetric arrays, views of peers, and what outlives them."""

import gc

import isomem
import numpy as np
from checks import raises, same


def check_each_maker_gives_a_real_array(job):
    made = {
        0: isomem.zeros((2, 3), "i4", align=4096),
        1: isomem.ones((2, 3), "i4", "F"),
        job.me + 2: isomem.full((2, 3), job.me + 2, "i4", hints=isomem.MALLOC_ATOMICS_REMOTE),
        -7: isomem.array(np.full((3, 2), -7, "i4").T),
    }
    for value, array in made.items():
        assert type(array) is np.ndarray and array.dtype == "i4"
        same(array, np.full((2, 3), value))
        assert isomem.addr_accessible(array[1], job.right)
    assert made[0].ctypes.data % 4096 == 0
    assert made[1].flags.f_contiguous and made[-7].flags.f_contiguous
    assert not isomem.addr_accessible(np.zeros(1), job.right)
    for array in (*made.values(), isomem.empty(0), isomem.array(5)):
        isomem.del_array(array)
        assert not isomem.addr_accessible(array, job.right)


def check_makers_convert_as_numpy_does(job):
    same(isomem.ones(3, "(2,)f4"), np.ones((3, 2)))
    same(isomem.full(1, 2**64 - 1, "u8"), np.array([2**64 - 1], "u8"))
    same(isomem.full(1, -1, "u1"), [255])
    same(isomem.array(np.array([1, 2], object), float), [1, 2])
    for value, dtype in ((300, "u1"), (-129, "u1"), (2**63, "i8")):
        with raises(OverflowError, "cannot hold"):
            isomem.full(2, value, dtype)
    with raises(TypeError, "object"):
        isomem.array(np.array([1, 2], object))


def check_raw_memory_and_the_heaps_figures(job):
    before = isomem.heap_used()
    memory = isomem.alloc(6, 8)
    assert isomem.heap_used() == before + 48
    array = isomem.fromalloc(memory, (2, 3), "f8")
    assert 0 <= array.ctypes.data - isomem.heap_base() < isomem.heap_size()
    isomem.put(array, np.full((2, 3), 1.0 + job.me), job.right)
    isomem.barrier_all()
    same(np.frombuffer(memory), [1 + job.left] * 6)
    isomem.free(memory)
    assert isomem.heap_used() == before


def check_a_refused_allocation_leaves_the_heap_usable(job):
    isomem.set_log_level("fatal")
    with raises(MemoryError, "cannot allocate"):
        isomem.empty(1 << 57)
    isomem.barrier_all()
    isomem.set_log_level("warn")
    with raises(MemoryError):
        isomem.empty((1 << 40, 1 << 40))
    with raises(TypeError, "object"):
        isomem.zeros(1, object)
    with raises(ValueError, "negative"):
        isomem.zeros(-1)
    with raises(ValueError, "power of two"):
        isomem.zeros(1, align=24)
    array = isomem.zeros(4)
    for part in (array[1:], np.zeros(4)):
        with raises(ValueError):
            isomem.free(part)
    isomem.free(array)


def check_ptr_is_a_view_of_the_peer(job):
    array = isomem.array(np.arange(12).reshape(3, 4) + 100 * job.me)
    view = isomem.ptr(array[::-1, 1::2], job.right)
    is_on_node = isomem.TEAM_SHARED.n_pes() == job.size
    assert (view is not None) >= is_on_node
    assert view is None or isomem.TEAM_SHARED.n_pes() > 1
    if is_on_node:
        same(view, array[::-1, 1::2] + 100 * (job.right - job.me))
        isomem.sync_all()
        view[0, 0] = -job.me
        isomem.barrier_all()
        assert array[2, 1] == -job.left
        with raises(ValueError, "ptr"):
            isomem.put(view, view.copy(), 0)
    assert isomem.ptr(array[:0], job.me).size == 0
    with raises(ValueError, "out of range"):
        isomem.ptr(array, job.size)
    isomem.free(array)


def check_a_freed_array_is_refused_and_harms_no_later_one(job):
    for length in (3, 1 << 18):
        array = isomem.zeros(length)
        peer, through_buffer = isomem.ptr(array, job.right), np.frombuffer(array.data)
        isomem.free(array)
        for stale in (array, array[:1], through_buffer):
            with raises(ValueError, "freed"):
                isomem.put(stale, np.zeros(stale.shape), job.right)
        with raises(ValueError, "freed"):
            isomem.free(array)
        # One view on one PE must be enough.
        survivor = (array if peer is None else peer) if job.me == 1 else np.zeros(length)
        del array, peer, through_buffer, stale
        later = [isomem.zeros(length) for _ in range(3)]
        survivor[:] = 7
        if job.me == 1:
            with raises(ValueError, "source has been freed"):
                isomem.put(later[0], survivor, job.right)
        isomem.barrier_all()
        for each in later:
            assert not each.any()
            isomem.free(each)


def check_freed_addresses_are_used_again(job):
    for length, rounds in ((1 << 18, 20), (100, 200)):
        addresses = set()
        for _ in range(rounds):
            array = isomem.empty(length)
            addresses.add(array.ctypes.data)
            isomem.free(array)
        assert len(addresses) < rounds / 3


def check_garbage_collection_is_not_collective(job):
    things = [
        isomem.zeros(9),
        isomem.Lock(),
        isomem.TEAM_WORLD.split_strided(),
        isomem.Ctx.create(),
    ]
    used = isomem.heap_used()
    if job.me == 0:
        things.clear()
        gc.collect()
    isomem.barrier_all()
    assert isomem.heap_used() == used
