"""Puts, gets and signals, with every kind of operand."""

import array as stdlib_array
import ctypes
import gc
import weakref

import isomem
import numpy as np
from checks import NUMBERS, raises, same
from isomem import _pending, capi


def check_put_and_get_of_each_type(job):
    for dtype in (*NUMBERS, "?", "M8[s]", "i2,f8", ">i4"):

        def of(pe, dtype=dtype):
            return (np.arange(5) * pe).astype(dtype)

        remote, back = isomem.zeros(5, dtype), np.zeros(5, dtype)
        isomem.put(remote, of(job.me), job.right)
        isomem.barrier_all()
        same(remote, of(job.left))
        isomem.get(back, remote, np.int64(job.right))
        same(back, of(job.me))
        isomem.free(remote)


def random_view(random, array):
    slices = []
    for length in array.shape:
        step = int(random.choice([1, 1, 1, 2, -1, -3]))
        start, end = sorted(random.choice(length + 1, 2, replace=False))
        slices.append(np.s_[:] if random.random() < 0.4 else np.s_[start:end])
        array = array[(*[np.s_[:]] * (len(slices) - 1), slices[-1])]
        array = array[(*[np.s_[:]] * (len(slices) - 1), np.s_[::step])]
    return array.transpose(random.permutation(array.ndim))


def check_any_view_moves_as_an_assignment_would(job):
    remote = isomem.zeros((4, 5, 6), "i2")
    for seed in range(60):
        expected = np.zeros_like(remote)
        view, model = (random_view(np.random.default_rng(seed), a) for a in (remote, expected))
        count = view.size if seed % 3 else seed % (view.size + 1)
        values = np.arange(1, view.size + 1, dtype="i2").reshape(view.shape)
        own = np.asarray(values + job.me, order="CF"[seed % 2])
        (isomem.put, isomem.put_nbi)[seed % 5 == 0](view, own, job.right, count)
        isomem.barrier_all()
        model.flat[:count] = values.flat[:count] + job.left
        same(remote, expected)

        back = np.zeros((*view.shape, 2), "i2")[..., 0] if seed % 4 else np.zeros_like(values)
        (isomem.get, isomem.get_nbi)[seed % 7 == 0](back, view, job.right, count)
        isomem.barrier_all()
        same(back.flat[:count], own.flat[:count])
        assert not back.flat[count:].any()
        remote[...] = 0
        isomem.barrier_all()


def check_steps_sizes_and_single_elements(job):
    remote, back = isomem.zeros(7, "i8"), np.zeros(5, "i8")
    isomem.iput(remote, np.arange(8) + job.me, job.right, tst=3, sst=2)
    isomem.p(remote[1:2], 50 + job.me, job.right)
    isomem.put(remote[4:], np.int64(9), job.right)
    isomem.barrier_all()
    same(remote, [job.left, 50 + job.left, 0, 2 + job.left, 9, 0, 4 + job.left])
    isomem.iget(back, remote, job.right, tst=2, sst=3, size=2)
    same(back, [job.me, 0, 2 + job.me, 0, 0])
    assert isomem.g(remote[1:2], job.right) == 50 + job.me


class Tensor:
    """A DLPack producer that is not NumPy, in the old form or that of version 1."""

    def __init__(self, array, code, flags=None, device=1):
        self.array, self.flags = array, flags
        self.shape = (ctypes.c_int64 * array.ndim)(*array.shape)
        self.steps = (ctypes.c_int64 * array.ndim)(*(s // array.itemsize for s in array.strides))
        # Spelt out here, so that a mistake in the package's structures cannot cancel out.
        self.fields = np.zeros(1, "u4,u4,u8,u8,u8,u8,i4,i4,i4,u1,u1,u2,u8,u8,u8")
        self.fields[0] = (
            *(1, 0, 0, 0, flags or 0),
            *(array.ctypes.data - 16, device, 0, array.ndim, code, 8 * array.itemsize, 1),
            *(ctypes.addressof(self.shape), ctypes.addressof(self.steps), 16),
        )

    def __dlpack__(self, **options):
        if self.flags is None and options:
            raise TypeError("no options")
        make = ctypes.PYFUNCTYPE(
            ctypes.py_object, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p
        )
        start, name = (32, b"dltensor") if self.flags is None else (0, b"dltensor_versioned")
        return make(("PyCapsule_New", ctypes.pythonapi))(
            self.fields.ctypes.data + start, name, None
        )


class FromNumPy:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


def check_buffers_and_dlpack_are_operands(job):
    remote = isomem.zeros(8, "u1")
    assert np.shares_memory(np.from_dlpack(remote), remote)
    for wrap in (memoryview, FromNumPy, lambda a: Tensor(a, 1), lambda a: Tensor(a, 1, 0)):
        back = np.zeros(8, "u1")
        isomem.put(wrap(remote[::2]), bytes([job.me, 1, 2, 3]), job.right)
        isomem.quiet()
        isomem.get(wrap(back[4:]), wrap(remote[::2]), job.right)
        same(back, [0, 0, 0, 0, job.me, 1, 2, 3])
        isomem.barrier_all()
    for own in (bytearray(8), stdlib_array.array("B", [0] * 8), (ctypes.c_uint8 * 8)()):
        isomem.get(own, remote, job.right)
        assert list(own)[::2] == [job.me, 1, 2, 3]
    with raises(ValueError, "read-only"):
        isomem.get(Tensor(back, 1, flags=1), remote, 0)
    with raises(ValueError, "device"):
        isomem.put(remote, Tensor(back, 1, device=2), 0)

    ones = np.full(3, 0x3F80, "u2")
    isomem.sum_reduce(Tensor(ones, 4), Tensor(ones, 4))
    same((ones.astype("u4") << 16).view("f4"), [job.size] * 3)


def check_memory_from_c_is_symmetric(job):
    address = capi.shmem_calloc(1, 8)
    word = np.ctypeslib.as_array((ctypes.c_int64 * 1).from_address(address))
    isomem.put(word, np.array([job.me]), job.right)
    isomem.barrier_all()
    assert word[0] == job.left
    with raises(isomem.MisuseError, "shmem_putmem.*out of range"):
        capi.shmem_putmem(address, address, 8, job.size)
    capi.shmem_free(address)


def check_mistakes_are_exceptions_and_write_nothing(job):
    remote, own = isomem.zeros((2, 3)), np.ones((2, 3))
    frozen = remote[...]
    frozen.flags.writeable = False
    too_long = np.lib.stride_tricks.as_strided(remote, (2, 3), (1 << 20, 8))
    for kind, pattern, arguments in (
        (TypeError, "float64.*float32", (remote, own.astype("f4"), 0)),
        (TypeError, "list", (remote, [1.0] * 6, 0)),
        (TypeError, "objects", (remote, own.astype(object), 0)),
        (TypeError, "copy of an element", (remote[0, 0], own[0, :1], 0)),
        (ValueError, r"\(3, 2\).*\(2, 3\)", (remote, own.T, 0)),
        (ValueError, r"\(7,\)", (remote, np.ones(7), 0)),
        (ValueError, "6 elements, and 7", (remote, np.ones(7), 0, 7)),
        (ValueError, "negative", (remote, own, 0, -1)),
        (ValueError, "out of range", (remote, own, job.size)),
        (ValueError, "out of range", (remote, own, -1)),
        (ValueError, "out of range", (remote, own, 1 << 32)),
        (ValueError, "out of range", (remote[:, ::2], own[:, :2], job.size)),
        (TypeError, "float", (remote, own, 0.0)),
        (ValueError, "read-only", (frozen, own, 0)),
        (ValueError, "not symmetric", (own, own, 0)),
        (ValueError, "past the end", (too_long, own, 0)),
        (ValueError, "SHMEM_CTX_INVALID", (remote, own, 0, None, isomem.CTX_INVALID)),
        (TypeError, "Ctx", (remote, own, 0, None, isomem.TEAM_WORLD)),
    ):
        for put in (isomem.put, isomem.put_nbi):
            with raises(kind, pattern):
                put(*arguments)
    with raises(ValueError, "out of range"):
        isomem.get(own, remote, job.size)
    with raises(ValueError, "read-only"):
        isomem.get(bytes(48), remote.view("u1"), 0)
    with raises(ValueError, "not symmetric"):
        isomem.get(remote, own, 0)
    isomem.barrier_all()
    assert not remote.any() and own.all()


def check_fields_that_a_view_leaves_out_are_never_written(job):
    # In the last two, what is left out lies where a C structure would have padding.
    for dtype in (np.dtype("i4,i4,i4"), np.dtype("i2,i2,i4"), np.dtype("i1,i1,i8", align=True)):
        remote, own = isomem.zeros(2, dtype), np.ones(2, dtype)
        some, mine = remote[["f0", "f2"]], own[["f0", "f2"]]
        for function, *arguments in (
            (isomem.put, some, np.ones_like(some), job.right),
            (isomem.get, own.view(some.dtype), some, job.right),
            (isomem.broadcast, mine, some, 0),
        ):
            with raises(ValueError, "only some fields"):
                function(*arguments)
        isomem.put(remote["f1"], own["f1"], job.right)
        isomem.barrier_all()
        assert remote.tolist() == [(0, 1, 0)] * 2 and own.tolist() == [(1, 1, 1)] * 2

    spaced = np.dtype({"names": ["x"], "formats": ["i4"], "offsets": [8], "itemsize": 24})
    padded = np.dtype("i1,i8", align=True)
    for remote in (isomem.zeros(2, spaced), isomem.zeros(32, "u1").view(padded)):
        own = np.zeros_like(remote)
        isomem.put(remote, np.ones_like(remote), job.right)
        isomem.quiet()
        isomem.get(own, remote, job.right)
        same(own, np.ones_like(own))


def check_a_buffer_lives_until_its_operation_is_complete(job):
    remote, signal = isomem.zeros(1 << 16, "i8"), isomem.new_signal()
    team = isomem.TEAM_WORLD.split_strided()
    ctx, of_team = isomem.Ctx.create(), team.create_ctx()
    starts = (
        lambda own, ctx: isomem.put_nbi(remote, own, job.right, ctx=ctx),
        lambda own, ctx: isomem.get_nbi(own, remote, job.right, ctx=ctx),
        lambda own, ctx: isomem.atomic_fetch_nbi(own[:1], remote[:1], job.right, ctx),
        lambda own, ctx: isomem.put_signal_nbi(remote, own, job.right, signal, 1, 0, ctx=ctx),
    )
    for on, elsewhere, complete in (
        (None, ctx.quiet, isomem.quiet),
        (None, isomem.sync_all, isomem.barrier_all),
        (ctx, isomem.barrier_all, ctx.quiet),
        (ctx, isomem.quiet, ctx.destroy),
        (of_team, isomem.fence, team.destroy),
    ):
        buffers = []
        for start in starts:
            own = np.zeros(1 << 16, "i8")
            buffers.append(weakref.ref(own))
            start(own, on)
            del own
        elsewhere()
        gc.collect(0)
        assert all(each() is not None for each in buffers)
        complete()
        assert all(each() is None for each in buffers)


def check_kept_buffers_are_bounded(job):
    remote, own = isomem.zeros(1), np.zeros(1)
    first = weakref.ref(own)
    for _ in range(_pending.MOST_BUFFERS + 1):
        isomem.put_nbi(remote, own, job.right)
        own = np.zeros(1)
    assert first() is None


def check_signals_follow_their_data(job):
    for dtype in ("u8", "u4", "i8"):
        remote, signal = isomem.zeros((3, 4)), isomem.new_signal(dtype)
        isomem.put_signal(remote[0], np.full(4, 1.0), job.right, signal, 5, isomem.SIGNAL_SET)
        assert isomem.signal_wait_until(signal, isomem.CMP_GE, 5) == 5
        same(remote[0], [1] * 4)
        isomem.barrier_all()
        isomem.put_signal_nbi(
            remote[1:, 2], np.full(2, 2.0), job.right, signal, 2, isomem.SIGNAL_ADD
        )
        isomem.signal_wait_until(signal, "==", 7)
        assert remote.sum() == 8 and remote[2, 2] == 2
        isomem.barrier_all()
        isomem.signal_set(signal, 20, job.right)
        isomem.fence()
        isomem.signal_add(signal, job.me, job.right)
        isomem.pe_quiet([job.right])
        isomem.sync_all()
        assert isomem.signal_fetch(signal) == 20 + job.left
        with raises(TypeError, "float64"):
            isomem.signal_fetch(remote[0, :1])
        isomem.del_signal(signal)
