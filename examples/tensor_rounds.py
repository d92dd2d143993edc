"""What the examples of tensors share: many rounds, in which the PEs drift apart."""

import sys
import time
from collections.abc import Callable
from typing import Any

import isomem
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


def numbers(round_: int, rank: int, shape: tuple[int, ...]) -> Array:
    """Any PE can work out any other's input. They are small, so sums in any order are exact."""
    return (np.arange(np.prod(shape)).reshape(shape) * (rank + 2) + round_) % 7 - 3


def run_rounds(name: str, play: Callable[[int], tuple[Array, Array]]) -> None:
    """`play` gives a round's result and the serial one. Nothing else synchronises the PEs."""
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    skew = np.random.default_rng(isomem.my_pe())
    for round_ in range(rounds):
        if skew.random() < 0.02:
            time.sleep(0.001)
        if not np.array_equal(*play(round_)):
            sys.exit(
                f"{name}: round {round_} differs from the serial result on PE {isomem.my_pe()}"
            )
    if isomem.my_pe() == 0:
        print(f"{name}: {rounds} rounds on {isomem.n_pes()} PEs match NumPy")
