"""A matrix product that is split along its inner axis, and overlapped with its reduce-scatter.

Each PE multiplies its part one block of rows at a time. While it works on the next, a stream adds
the last to the PE that owns those rows.

usage: oshrun -n PES python3 tensor_matmul.py [ROUNDS]
"""

import isomem
import numpy as np
from isomem import SymmetricTensor
from tensor_rounds import Array, numbers, run_rounds

isomem.init()
me, pes = isomem.my_pe(), isomem.n_pes()
ROWS, INNER, COLUMNS = 8, 12, 24  # of one PE's block

# Rounds take turns between the two slots, since a PE may be one round ahead of another.
sums = SymmetricTensor((2, ROWS, COLUMNS), np.float32, tile=(1, 4, 16))
sending = isomem.Stream()


def factors(round_: int, rank: int) -> tuple[Array, Array]:
    left, right = (
        numbers(round_, rank, (pes, ROWS, INNER)),
        numbers(round_ + 3, rank, (INNER, COLUMNS)),
    )
    return left.astype(np.float32), right.astype(np.float32)


def multiply(round_: int) -> tuple[Array, Array]:
    slot, (left, right) = sums[round_ % 2], factors(round_, me)
    for step in range(1, pes + 1):  # its own block comes last, since that travels least
        owner = (me + step) % pes
        sent = slot.put_signal(left[owner] @ right, owner, "add", stream=sending)
    slot.consume(pes, after=sent)
    product = slot.get(me)
    slot.clear_data()

    lefts, rights = zip(*(factors(round_, rank) for rank in range(pes)), strict=True)
    return product, np.concatenate(lefts, axis=2)[me] @ np.concatenate(rights)


run_rounds("matrix_product", multiply)
isomem.finalize()
