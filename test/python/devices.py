"""Arrays in the device heap, and every family of routines on them, on either back end."""

import copy

import isomem
import numpy as np
from checks import raises, same

GRID = np.arange(24, dtype="i4").reshape(4, 6)
VIEWS = [np.s_[...], np.s_[1:3], np.s_[:, 2], np.s_[::-1, 1::2], np.s_[2, 3], np.s_[None, :0]]


def on_device(values, dtype=None):
    return isomem.array(values, dtype, device=True)


def check_the_handle_for_kernels(job):
    handle = isomem.device_handle()
    assert len(handle.raw) == 64 and handle.raw == isomem.device_handle().raw
    same(np.frombuffer(handle.raw, "i4")[2:4], [job.me, job.size])
    assert (handle.pe, handle.n_pes) == (job.me, job.size)


def check_each_maker_takes_the_device_heap(job):
    on_host, before = isomem.heap_used(), isomem.heap_used(device=True)
    made = {
        0: isomem.zeros((2, 3), "i4", align=4096, device=True),
        1: isomem.ones((2, 3), "i4", "F", device=True),
        job.me + 2: isomem.full((2, 3), job.me + 2, "i4", device=True),
        -7: on_device(np.full((3, 2), -7, "i4").T),
    }
    assert isomem.heap_used() == on_host and isomem.heap_used(device=True) > before
    assert made[0].address % 4096 == 0 and made[1].strides == made[-7].strides == (4, 8)
    for value, array in made.items():
        assert (type(array), array.dtype, array.shape) == (isomem.DeviceArray, "i4", (2, 3))
        assert 0 <= array.address - isomem.heap_base(device=True) < isomem.heap_size(device=True)
        same(array.numpy(), np.full((2, 3), value))
        same(isomem.array(array), array.numpy())
        same(on_device(array[:, ::2], "f8").numpy(), np.full((2, 2), value))
        isomem.free(array)
        assert not isomem.addr_accessible(array, job.right)
    isomem.free(isomem.empty(0, device=True))
    with raises(TypeError, "True"):
        isomem.zeros(1, device="cuda")


def check_views_and_assignments_are_those_of_numpy(job):
    array, model = on_device(GRID), GRID.copy()
    for number, key in enumerate(VIEWS):
        same(array[key].numpy(), model[key])
        array[key] = model[key] = model[key] * 2 + number
        same(array.numpy(), model)
    array[1:, 1:], model[1:, 1:] = array[:-1, :-1], model[:-1, :-1]
    array[:2], model[:2] = array[3], model[3]
    same(array.T.numpy(), model.T)
    same(array.reshape(2, -1).view("u2").numpy(), model.reshape(2, -1).view("u2"))
    same([row.numpy() for row in array], model)
    assert not np.asarray(array).flags.writeable

    records = isomem.zeros(2, [("x", "f8"), ("n", "i4")], device=True)
    records["n"] = [5, 6]
    assert records.numpy().tolist() == [(0, 5), (0, 6)]
    for mistake in (
        lambda: array[[0, 1]],
        lambda: array[True],
        lambda: array[np.array(1)],
        lambda: bool(array),
        lambda: array == 0,
        lambda: array != array[...],
        lambda: 0 in array,
        lambda: copy.copy(array),
        lambda: isomem.fromalloc(array),
        isomem.DeviceArray,
    ):
        with raises(TypeError):
            mistake()
    with raises(ValueError, "contiguous"):
        array.T.reshape(-1)


def check_transfers_between_any_two_views(job):
    remote, own = on_device(GRID), on_device(GRID + 100 * job.me)
    for to, source, size in [
        *((key, key, None) for key in VIEWS),
        (np.s_[:, :3], np.s_[::2], 12),
        (np.s_[:, :3], np.s_[:, 1:5], 11),
        (np.s_[1], np.s_[:, 0], 3),
    ]:
        remote[...] = -1
        isomem.barrier_all()
        isomem.put(remote[to], own[source], job.right, size)
        isomem.barrier_all()
        model, sent = np.full_like(GRID, -1), np.ravel(GRID[source])[:size]
        model[np.index_exp[to] + (...,) * (to is not ...)].flat[: sent.size] = sent + 100 * job.left
        same(remote.numpy(), model)
        remote[...] = -1
        isomem.get_nbi(remote[to], own[source], job.left, size)
        isomem.quiet()
        same(remote.numpy(), model)
    on_host = isomem.zeros(8, "i4")
    isomem.iput(on_host, own, job.right, 2, 6)
    isomem.barrier_all()
    same(on_host[::2], GRID[:, 0] + 100 * job.left)


def check_words_on_the_device(job):
    words, fetched = (isomem.zeros(2, "i8", device=True) for _ in range(2))
    signal = isomem.new_signal("u4", device=True)
    isomem.atomic_add(words[0], 5, job.right)
    isomem.wait_until(words[0], "==", 5)
    assert isomem.test_any(words, "==", 5) == 0
    isomem.put_signal(words[1], np.array(job.me), job.right, signal, 9, isomem.SIGNAL_SET)
    assert isomem.signal_wait_until(signal, ">", 0) == isomem.signal_fetch(signal) == 9
    assert isomem.g(words[1], job.me) == job.left
    isomem.atomic_fetch_nbi(fetched[1], words[0], job.me)
    isomem.quiet()
    same(fetched.numpy(), [0, 5])
    with raises(isomem.MisuseError, "lock"):
        isomem.set_lock(fetched[0])


def check_collectives_on_any_view(job):
    source, target = on_device(GRID + job.me), isomem.zeros((job.size, 8), "i4", device=True)
    isomem.fcollect(target[:, ::2], source[:, 1])
    same(target[:, ::2].numpy(), job.pes[:, None] + GRID[:, 1])
    assert not target[:, 1::2].numpy().any()
    isomem.alltoall_counts(target[:, 1], target[:, 0], [1] * job.size, [1] * job.size)
    same(target[:, 1].numpy(), [job.me + 1] * job.size)
    isomem.max_reduce(source, source)
    same(source.numpy(), GRID + job.size - 1)
    isomem.sum_inscan(seen := np.zeros(6, "i4"), source[0])
    same(seen, (GRID[0] + job.size - 1) * (job.me + 1))


def check_a_view_of_a_peer(job):
    array = on_device(GRID + job.me)
    assert isomem.ptr(array[1, 1:], job.me).address == array[1, 1].address
    if (peer := isomem.ptr(array[:, 1:], job.right)) is not None:
        same(peer[1:].numpy(), GRID[1:, 1:] + job.right)
        peer[0, 1] = -5
        with raises(ValueError, "isomem.ptr"):
            isomem.put(peer, peer, 0)
    isomem.barrier_all()
    is_mapped = isomem.ptr(array, job.left) is not None
    assert array[0, 2].numpy() == (-5 if is_mapped else 2 + job.me)
    isomem.free(array)
    for view in (array[1], array if peer is None else peer):
        for use in (view.numpy, view.__dlpack__, lambda view=view: view.address):
            with raises(ValueError, "freed"):
                use()


def check_dlpack(job):
    array = on_device(GRID)
    if isomem.device_kind() == "host":
        assert array.__dlpack_device__() == (1, 0)
        assert not hasattr(array, "__cuda_array_interface__")
        view = np.from_dlpack(array[:, ::2])
        array[0, 2] = 77
        assert view[0, 1] == 77 and isomem.g(view[0, 1:2], job.me) == 77
        with raises(ValueError, "None"):
            array.__dlpack__(stream=1)

    class Consumer:
        def __init__(self, array, **options):
            self.capsule = array.__dlpack__(**options)

        def __dlpack__(self, **_):
            return self.capsule

    for dtype in ("?", "c8", isomem.bfloat16):
        values = np.frombuffer(b"\1\0" * 4, dtype)
        original = on_device(values)
        copied = Consumer(original, dl_device=(1, 0), copy=True, max_version=(1, 0))
        original.view("u1")[...] = 0
        assert (seen := isomem.array(copied)).dtype == dtype
        assert seen.tobytes() == values.tobytes()
    with raises(BufferError, "device"):
        array.__dlpack__(dl_device=(10, 0))
    with raises(BufferError):
        isomem.zeros(1, "S3", device=True).__dlpack__()
