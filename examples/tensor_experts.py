"""The dispatch and the combine of a mixture of experts.

Each token goes to two experts, which lie on any PEs. An expert here only scales it. The results
come back to the token's PE, which sums them with the router's weights.

usage: oshrun -n PES python3 tensor_experts.py [ROUNDS]
"""

import isomem
import numpy as np
from isomem import SymmetricTensor
from tensor_rounds import Array, numbers, run_rounds

isomem.init()
me, pes = isomem.my_pe(), isomem.n_pes()
TOKENS, HIDDEN, CHOSEN, EXPERTS = 3, 16, 2, 2  # the tokens and the experts are those of one PE
ROOM = TOKENS * CHOSEN
WEIGHTS = np.array([0.75, 0.25], np.float32)

# By sender. A PE may dispatch for the next round while another still reads, so there are two slots.
inbox = SymmetricTensor((2, pes, ROOM, HIDDEN), np.float16)
labels = SymmetricTensor((2, pes, 1 + ROOM, 2), np.int32, tile=(1, 1, 1 + ROOM, 2))
results = SymmetricTensor(
    (ROOM, HIDDEN), np.float16, tile=(CHOSEN, HIDDEN)
)  # a tile for each token


def dispatch(slot: int, tokens: Array, experts: Array) -> None:
    """A rank's labels are the count of its rows, and then each one's expert and origin."""
    for rank in range(pes):
        origins = np.flatnonzero(experts // EXPERTS == rank)
        inbox[slot, me, : len(origins)].put(tokens[origins // CHOSEN], rank)
        listed = np.array(
            [(len(origins), 0), *zip(experts[origins], origins, strict=True)], np.int32
        )
        labels[slot, me, : len(listed)].put_signal(listed, rank)


def serve(slot: int) -> None:
    labels[slot].consume()
    for sender, (listed, rows) in enumerate(
        zip(labels.local[slot], inbox.local[slot], strict=True)
    ):
        for (expert, origin), row in zip(listed[1 : 1 + listed[0, 0]], rows, strict=False):
            results[origin].put_signal(row * np.float16(1 + expert), sender)


def mix(round_: int) -> tuple[Array, Array]:
    router = np.random.default_rng([round_, me])
    experts = np.argsort(router.random((TOKENS, pes * EXPERTS)))[:, :CHOSEN]
    tokens = numbers(round_, me, (TOKENS, HIDDEN)).astype(np.float16)
    dispatch(round_ % 2, tokens, experts.ravel())
    serve(round_ % 2)
    results.consume(CHOSEN)
    combined = WEIGHTS @ results.get(me, np.float32).reshape(TOKENS, CHOSEN, HIDDEN)
    return combined, ((1 + experts) @ WEIGHTS)[:, None] * tokens


run_rounds("experts", mix)
isomem.finalize()
