"""Symmetric tensors, in both heaps. Random views are compared with NumPy's."""

import gc
from types import SimpleNamespace

import isomem
import numpy as np
from checks import raises, same
from isomem import SymmetricTensor, _dlpack
from numpy.lib.stride_tricks import as_strided

DTYPES = [*map(np.dtype, ("f8", "f4", "f2", "i8", "i4", "i1", "u1")), isomem.bfloat16]


def decoded(array):
    if array.dtype != isomem.bfloat16:
        return array
    return (array["bfloat16"].astype("u4") << 16).view("f4")


def nearest(values, dtype):
    """No value here has more bits than a float32, so nothing is rounded twice."""
    values = np.asarray(decoded(values), "f8")
    if dtype == isomem.bfloat16:
        bits = values.astype("f4").view("u4").astype("u8")
        return np.asarray(
            (bits + 0x7FFF + (bits >> np.uint64(16) & np.uint64(1))).astype("u8") >> np.uint64(16),
            "u2",
        ).view(dtype)
    if dtype.kind != "f":
        values = np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.asarray(values, dtype)


def random_index(random, shape):
    def along(length):
        start, stop = sorted(random.integers(0, length + 1, 2).tolist())
        return random.choice(
            np.array(
                [
                    slice(None),
                    slice(None),
                    slice(start, stop + 1),
                    slice(start - length - 1, None),
                    start - 1,
                ],
                object,
            )
        )

    return (
        *(
            along(length) if length else slice(None)
            for length in shape[: random.integers(len(shape) + 1)]
        ),
        ...,
    )


def random_layout(random, values):
    """The same elements with other strides."""
    order = random.permutation(values.ndim)
    room = np.zeros([2 * values.shape[axis] for axis in order], values.dtype).transpose(
        np.argsort(order)
    )
    steps = random.choice([1, 1, 2, -1], values.ndim)
    made = room[(*(slice(None, None, step) for step in steps), ...)][
        (*map(slice, values.shape), ...)
    ]
    made[...] = values
    return made


def exchange(job, random, tensor, models, counts):
    """Every PE draws the same, so that the model of its neighbour's copy is that of its own."""
    view, model, places = tensor, models, np.indices(models.shape)
    for _ in range(2):
        index = random_index(random, model.shape)
        view, model, places = view[index], model[index], places[(slice(None), *index)]
    assert view.shape == model.shape == view.local.shape

    widens = tensor.dtype == "f4" and random.integers(2)
    dtype = DTYPES[random.choice([2, 7])] if widens else tensor.dtype
    values, op = (
        nearest(random.integers(-400, 400, model.shape) / 8, dtype),
        random.choice(["set", "add"]),
    )
    view.put_signal(random_layout(random, values), job.right, op, row=job.me, value=3)
    if op == "add" and tensor.dtype.kind in "iu":
        model += values
    else:
        earlier = decoded(model).astype("f8") * (op == "add")
        model[...] = nearest(np.asarray(earlier + decoded(values)), tensor.dtype)
    touched = np.zeros(counts.shape, bool)
    touched[tuple(axis // tile for axis, tile in zip(places, tensor.tile, strict=True))] = True
    counts += 3 * touched

    wanted = DTYPES[random.integers(len(DTYPES))]
    dest = random_layout(random, np.zeros(model.shape, wanted))
    view.get_into(dest, job.right)
    same(decoded(dest), decoded(nearest(model, wanted)))


def check_random_views_match_numpy(job):
    random = np.random.default_rng(1)
    for turn in range(24):
        ndim = 1 + turn % 8
        shape = random.integers(1, (300, 40, 12, 7, 5, 4, 4, 3)[ndim - 1], ndim)
        dtype, tile = DTYPES[turn * 3 // 2 % len(DTYPES)], random.integers(1, shape + 2)
        with SymmetricTensor(shape, dtype, tile=tile, device=turn % 3 == 0) as tensor:
            model, counts = np.zeros(shape, dtype), np.zeros(-(-shape // tile), int)
            for _ in range(6):
                exchange(job, random, tensor, model, counts)
            tensor.barrier()
            same(decoded(np.asarray(tensor)), decoded(model))
            same(tensor.signal_fetch(job.left), counts)


def check_ragged_tiles_move_their_valid_part(job):
    with SymmetricTensor((5, 7), "i4", tile=(4, 4)) as tensor:
        tiles = list(tensor.tiles())
        assert [each.valid_shape for each in tiles] == [(4, 4), (4, 3), (1, 4), (1, 3)]
        assert [each.offsets for each in tensor[3:5, 0].tiles()] == [(3,), (4,)]
        assert [each.shape for each in tensor[0, 1:6].tiles()] == [(3,), (2,)]
        for number, tile in enumerate(tiles):
            tile.put(np.full((4, 4), number, "i4"), job.right)
        tensor.signal_all(row=job.me)
        tensor.wait(">=", 1, row=job.left)
        same(tensor.local, np.kron([[0, 1], [2, 3]], np.ones((4, 4)))[:5, :7])
        ragged = tensor.view((4, 4), (3, 5), valid_shape=(2, 2))
        same(ragged.get(job.right, "f2"), [[1, 1], [3, 3]])
        assert ragged[1:].valid_shape == (1, 2)
        assert [each.valid_shape for each in ragged.tiles()] == [(1, 2), (1, 2)]
        with SymmetricTensor(4, "i4") as row:
            row.put(ragged[1], job.me)
            same(row.local, [3, 3, 0, 0])
        with raises(IndexError, r"valid shape \(2, 2\)"):
            ragged[2]
        tensor.barrier()
        ragged.clear_data()
        ragged.clear_signals()
        assert tensor.local.sum() == 21 - 8 + 8
        same(tensor.signal_fetch(job.left), [[1, 0], [1, 0]])


def check_other_libraries_compute_on_it_in_place(job):
    with SymmetricTensor((3, 4)) as tensor, SymmetricTensor(4, "bfloat16", device=True) as halves:
        tensor.local[...] = np.arange(12).reshape(3, 4)
        exported = np.from_dlpack(tensor[1:, 2])
        assert np.shares_memory(exported, tensor.local)
        assert np.shares_memory(np.asarray(tensor), tensor.local)
        same(exported, [6, 10])
        tensor[0].get_into(halves, job.me)
        tensor[2].put(halves, job.me, "add")
        same(tensor.local[2], [8, 10, 12, 14])
        fetched = halves.get(job.me)
        for numbers in (np.asarray(halves, "f4"), fetched.astype("f8")):
            same(numbers, [0, 1, 2, 3])
        for array in (fetched, halves.local):
            array[:2], array[2:] = 2.5, 3
            same(decoded(np.asarray(array)), [2.5, 2.5, 3, 3])
        assert _dlpack.view_of(fetched, None).dtype == isomem.bfloat16
        capsule = halves[1:].__dlpack__(stream=-1 if isomem.device_kind() == "cuda" else None)
        described = _dlpack._opened(capsule)[0]
        assert (described.code, described.bits, described.data) == (4, 16, halves.local.address + 2)
    gc.collect()
    assert exported.sum() >= 0  # harmless, though its contents are lost
    with raises(ValueError, "destroyed"):
        isomem.put(exported, np.ones(2, "f4"), job.me)
    with raises(isomem.MisuseError, "destroyed"):
        tensor[0]


def check_events_are_tokens_between_streams(job):
    tensor, gate = SymmetricTensor(4, "f8", device=True), SymmetricTensor.signal_only(device=True)
    seen = np.zeros(4, "i1")
    with isomem.Stream() as first, isomem.Stream() as second:
        opened = gate.consume(stream=first)
        sent = tensor.put(np.full(4, job.me + 0.5), job.right, "add", stream=second, after=opened)
        tensor.signal(job.right, stream=first, after=[opened, sent])
        fetched = tensor.get_into(seen, job.me, stream=second, after=tensor.consume(stream=first))
        gc.collect()
        assert not sent.query()
        assert gate.signal(job.me).query()
        same(tensor.get(job.me, after=fetched), [job.left + 0.5] * 4)
        same(seen, [round(job.left + 0.5)] * 4)
        tensor.barrier(stream=first).synchronize()
    assert len(tensor.device_handle().raw) == 440
    tensor.destroy()
    gate.destroy()


def check_a_named_team_has_tensors_of_its_own(job):
    team = isomem.TEAM_WORLD.split_strided(1, 1)
    memory = isomem.ones(SymmetricTensor.footprint(3, "u1"), "u1")
    with SymmetricTensor(3, team=team) as everywhere:
        assert bool(everywhere) == bool(team)
        assert everywhere.team == team
        if team:
            team.name = "régime 1"
            assert isomem.Team.find("régime 1").my_pe() == everywhere.rank == job.me - 1
            with SymmetricTensor(3, "u1", team=team, memory=memory) as placed:
                placed.put(np.ones(3, "u1"), 0, "add")
                assert placed[1:].team == team
                placed.barrier()
                same(placed.get(0), [job.size - 1] * 3)
            team.destroy()
            with raises(isomem.MisuseError, "destroyed"):
                everywhere.barrier()
    with raises(LookupError, "no team named"):
        isomem.Team.find("régime 1")
    isomem.free(memory)


def check_what_does_not_fit_a_tensor_is_refused(job):
    with SymmetricTensor((4, 6), tile=(2, 2)) as tensor:
        ones = np.ones((4, 6), "f4")
        negated = SimpleNamespace(__dlpack__=ones.__dlpack__, is_neg=lambda: True)
        for kind, words, mistake in (
            (ValueError, r"\(6, 4\).*\(4, 6\)", lambda: tensor.put(ones.T, job.right)),
            (ValueError, r"\(24,\).*\(4, 6\)", lambda: tensor.put(ones.ravel(), job.right)),
            (ValueError, r"\(5,\).*\(6,\)", lambda: tensor[1].put(ones[0, 1:], job.right)),
            (ValueError, "overlap", lambda: tensor.get_into(as_strided(ones, strides=(8, 4)), 0)),
            (ValueError, "resolve_neg", lambda: tensor.put(negated, job.right)),
            (ValueError, "double.*float", lambda: tensor.put(ones.astype("f8"), job.right)),
            (TypeError, "int16", lambda: tensor.get(job.right, "i2")),
            (ValueError, f"rank {job.size}.*0 to", lambda: tensor.put(ones, job.size)),
            (ValueError, "row -1", lambda: tensor.put_signal(ones, job.right, row=-1)),
            (ValueError, "'max'", lambda: tensor.put(ones, job.right, "max")),
            (ValueError, "read-only", lambda: tensor.get_into(np.broadcast_to(ones, (4, 6)), 0)),
            (ValueError, r"\(3, 0\).*\(4, 6\)", lambda: tensor.view((2, 6), (3, 0))),
            (ValueError, r"\(2,\).*2 axes", lambda: tensor.view(2, (0, 0))),
            (IndexError, "step", lambda: tensor[::2]),
            (IndexError, r"4.*\(4, 6\)", lambda: tensor[4]),
            (TypeError, "list", lambda: tensor[[0, 1]]),
            (OverflowError, "int64", lambda: tensor.signal(0, 2**63)),
            (ValueError, "view", tensor[0].destroy),
            (ValueError, "whole", lambda: isomem.free(tensor.local)),
            (ValueError, "8 axes", lambda: SymmetricTensor((1,) * 9)),
            (ValueError, r"tiles of \(0\)", lambda: SymmetricTensor(4, tile=0)),
            (ValueError, "needs", lambda: SymmetricTensor(40, memory=tensor.local)),
        ):
            with raises(kind, words):
                mistake()
        tensor.barrier()
        assert not tensor.local.any()
        assert not tensor.signal_fetch().any()
