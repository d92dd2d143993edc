"""Builds all-gather, reduce-scatter and two all-reduces from symmetric tensors.

The rounds take turns among a few slots, each with its own signals. No PE can be two rounds ahead of
another, since it needs that one's signals, so a slot is never written while it is still read.

usage: oshrun -n PES python3 tensor_collectives.py [ROUNDS]
"""

import isomem
import numpy as np
from isomem import SymmetricTensor
from tensor_rounds import Array, numbers, run_rounds

isomem.init()
me, pes = isomem.my_pe(), isomem.n_pes()
ROWS, COLUMNS = 6, 40
BLOCK, ALL = (ROWS, COLUMNS), (pes, ROWS, COLUMNS)
ranks = [(me + step) % pes for step in range(pes)]  # each PE begins with another

gathered = SymmetricTensor((2, *ALL), np.float16, tile=(1, 1, 4, 32))
sums = SymmetricTensor((3, *BLOCK), np.float32, tile=(1, 4, 32))


def total(round_: int, shape: tuple[int, ...]) -> Array:
    return np.sum([numbers(round_, rank, shape) for rank in range(pes)], axis=0)


def all_gather(round_: int) -> tuple[Array, Array]:
    slot, own = gathered[round_ % 2], numbers(round_, me, BLOCK).astype(np.float16)
    place = slot[me]
    for rank in ranks:
        place.put_signal(own, rank)
    slot.consume()
    return slot.get(me), np.stack([numbers(round_, rank, BLOCK) for rank in range(pes)])


def add_and_take(round_: int, blocks: Array) -> Array:
    """Adds block r to rank r, from float16 into float32, and gives this PE's sum."""
    slot = sums[round_ % 2]
    for rank in ranks:
        slot.put_signal(blocks[rank], rank, "add")
    slot.consume(pes)
    result = slot.get(me, np.float16)
    slot.clear_data()
    return result


def reduce_scatter(round_: int) -> tuple[Array, Array]:
    return add_and_take(round_, numbers(round_, me, ALL).astype(np.float16)), total(round_, ALL)[me]


def one_shot_all_reduce(round_: int) -> tuple[Array, Array]:
    own = numbers(round_, me, BLOCK).astype(np.float16)
    return add_and_take(round_, np.broadcast_to(own, ALL)), total(round_, BLOCK)


def two_shot_all_reduce(round_: int) -> tuple[Array, Array]:
    """Row r of the signals counts the sums that rank r holds, whoever has added them."""
    slot, own = sums[round_ % 3], numbers(round_, me, ALL).astype(np.float16)
    for rank in ranks:
        slot.put(own[rank], rank, "add")
        slot.signal_all(row=rank)
    result = np.empty(ALL, np.float16)
    for rank in ranks:
        slot.consume(pes, row=rank)
        slot.get_into(result[rank], rank)
    # All have begun this round, so none still reads the last. Its slot serves again in two.
    sums[(round_ - 1) % 3].clear_data()
    return result, total(round_, ALL)


for collective in (all_gather, reduce_scatter, one_shot_all_reduce, two_shot_all_reduce):
    run_rounds(collective.__name__, collective)
    sums.barrier()
isomem.finalize()
