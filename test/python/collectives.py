"""Collectives, messages, teams and contexts."""

import pickle

import isomem
import numpy as np
from checks import INTEGERS, NUMBERS, raises, same

UFUNCS = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
UFUNCS |= {"max": np.maximum, "min": np.minimum, "sum": np.add, "prod": np.multiply}


def spaced(shape, dtype="i8"):
    """Zeros that are not contiguous."""
    return np.zeros((*np.shape(np.empty(shape)), 2), dtype)[..., 0]


def check_the_movers(job):
    everyone = 10 * job.pes[:, None] + job.pes
    for make in (lambda shape: isomem.zeros(shape, "i8"), spaced):
        own, row, table = make(job.size), make(job.size), make((job.size, job.size))
        own[:] = everyone[job.me]
        isomem.broadcast(row, own, 1)
        same(row, everyone[1])
        isomem.fcollect(table, own)
        same(table, everyone)
        isomem.alltoall(row, own)
        same(row, everyone[:, job.me])
        table[...] = -1
        isomem.collect(table, own, job.me)
        joined = np.concatenate([everyone[pe, :pe] for pe in job.pes])
        same(table.flat[: joined.size + 1], [*joined, -1])
        isomem.gather(table if job.me == 1 else None, own, 1)
        isomem.scatter(row, table.T if job.me == 1 else None, 1)
        same(row, everyone[:, job.me])
    wide = np.zeros((job.size, 3), "i8")
    isomem.alltoalls(wide, np.repeat(everyone[job.me], 2), tst=3, sst=2)
    same(wide, everyone[:, [job.me]] * [1, 0, 0])


def check_counts_and_messages(job):
    source = np.repeat(10.0 * job.me + job.pes, job.pes)
    target = spaced((job.size, job.size), "f8")
    isomem.alltoall_counts(target, source, [job.me] * job.size, job.pes, job.pes * job.size)
    same(target, (10 * job.pes[:, None] + job.me) * (job.pes < job.me))
    isomem.send(np.full((2, 3), job.me).T, job.right)
    message = spaced(6)
    isomem.recv(message, job.left)
    same(message, [job.left] * 6)


def check_each_reduction_of_each_type(job):
    for dtype in (*NUMBERS, "?"):
        terms = (job.pes[:, None] % 3 + np.arange(1, 4)).astype(dtype)
        for op, ufunc in UFUNCS.items():
            kinds = {"max": "biuf", "min": "biuf", "sum": "iufc", "prod": "iufc"}.get(op, "biu")
            result = spaced(3, dtype)
            if terms.dtype.kind in kinds:
                getattr(isomem, f"{op}_reduce")(result, terms[job.me])
                same(result, ufunc.reduce(terms, dtype=dtype))
            else:
                with raises(TypeError, f"no {op} reduction"):
                    isomem.reduce(result, terms[job.me], op)


def check_averages_scans_and_scattered_reductions(job):
    values = isomem.full(1 << 15, 2.0 * job.me)
    isomem.avg_reduce(values, values)
    same(np.unique(values), [job.size - 1])
    for dtype in (INTEGERS[0], "f4", "c16"):
        own, result = np.full(2, job.me + 1, dtype), np.zeros(2, dtype)
        isomem.sum_inscan(result, own)
        same(result, [sum(range(job.me + 2))] * 2)
        isomem.sum_exscan(result, own)
        same(result, [sum(range(job.me + 1))] * 2)
    part = np.zeros(1, "f2")
    isomem.reduce_scatter(part, (job.pes + job.me).astype("f2"), isomem.OP_MAX)
    same(part, [job.me + job.size - 1])
    bits = np.array([0x4000 + job.me], "u2")
    isomem.max_reduce(bits.view(isomem.bfloat16), bits.view(isomem.bfloat16))
    same(bits, [0x4000 + job.size - 1])


def check_mistakes_leave_the_world_usable(job):
    short, long = np.zeros(1), np.zeros(job.size + 1)
    for pattern, function, arguments in (
        ("root", isomem.broadcast, (short, short, job.size)),
        ("root", isomem.gather, (long, short, -1)),
        ("needed", isomem.fcollect, (short, short)),
        ("divide", isomem.alltoall, (long, long)),
        ("shape", isomem.sum_reduce, (short, long)),
        ("'mean'", isomem.reduce, (short, short, "mean")),
        ("needed", isomem.alltoall_counts, (short, long, [1] * job.size, [1] * job.size)),
        ("PE", isomem.send, (short, job.size)),
        ("not a member", isomem.sync, (isomem.TEAM_INVALID,)),
    ):
        with raises(ValueError, pattern):
            function(*arguments)
    if job.me == 0:
        with raises(ValueError, "needed"):
            isomem.collect(long[:1], np.ones(1))
        assert not long.any()
    else:
        isomem.collect(long, np.ones(1))
        assert long.sum() == job.size


def check_teams(job):
    world = isomem.TEAM_WORLD
    with world.split_strided(1, 2, num_contexts=3) as odd:
        assert bool(odd) == (job.me % 2 == 1)
        if odd:
            assert (odd.my_pe(), odd.n_pes()) == (job.me // 2, job.size // 2)
            assert odd.get_config() == {"num_contexts": 3}
            assert (odd.translate_pe(), world.translate_pe(1, odd)) == (job.me, 0)
            with raises(RuntimeError):
                world.translate_pe(0, odd)
            total = np.array([job.me])
            isomem.sum_reduce(total, total, team=odd)
            assert total == job.pes[1::2].sum()
            odd.sync()
        alias = isomem.Team(odd)
    assert odd == isomem.TEAM_INVALID
    with raises(RuntimeError, "destroyed"):
        alias.sync()
    row, column = world.split_2d(2)
    assert (row.my_pe(), column.my_pe()) == (job.me % 2, job.me // 2)
    with raises(isomem.Error, "shmem_team_split_strided"):
        world.split_strided(0, 1, job.size + 1)
    with raises(TypeError):
        pickle.dumps(row)
    world.destroy()
    assert world.n_pes() == job.size


def check_a_context_numbers_pes_as_its_team(job):
    word = isomem.zeros(1, "i8")
    with isomem.TEAM_WORLD.split_strided(job.size - 1, -1) as backwards:
        with backwards.create_ctx(isomem.CTX_PRIVATE) as ctx, ctx.session(total_ops=2):
            assert ctx.get_team() == backwards
            isomem.put(word, np.array([job.me]), job.me, ctx=ctx)
            ctx.fence()
            isomem.atomic_add(word, 100, job.me, ctx)
        isomem.sync(backwards)
    assert not ctx and word == 100 + job.size - 1 - job.me
