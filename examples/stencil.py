"""Spreads heat over a plate whose rows are divided among the PEs, as stencil.c does.

The PEs exchange halo rows with their neighbours and never meet in a barrier. The result must equal
a serial run's, bit for bit.

usage: oshrun -n PES python3 stencil.py
"""

import sys

import isomem
import numpy as np
from numpy.typing import NDArray

ROWS, COLUMNS, STEPS = 257, 128, 200
Plate = NDArray[np.float64]


def heat(first: int, rows: int) -> Plate:
    """A band of the plate, with a halo row on each side, from row `first` of the whole."""
    row, column = np.ogrid[first : first + rows + 2, :COLUMNS]
    return np.asarray((row * 37 + column * column) % 101, float)


def relax(new: Plate, now: Plate) -> None:
    new[1:-1, 1:-1] = (now[:-2, 1:-1] + now[2:, 1:-1] + now[1:-1, :-2] + now[1:-1, 2:]) / 4


def first_row(pe: int) -> int:
    return ROWS * pe // isomem.n_pes()


def rows_of(pe: int) -> int:
    return first_row(pe + 1) - first_row(pe)


def in_parallel(me: int, pes: int) -> Plate:
    rows, above, below = rows_of(me), me - 1, me + 1
    bands = isomem.empty((2, ROWS // pes + 3, COLUMNS))
    bands[:, : rows + 2] = heat(first_row(me), rows)
    # How many steps' halos have come from the PE above and from the PE below.
    from_above, from_below = isomem.new_signal(), isomem.new_signal()
    isomem.barrier_all()

    # A neighbour is at most one step ahead, so it writes the halo of the band not being read.
    for step in range(1, STEPS + 1):
        new, now = bands[step % 2], bands[(step - 1) % 2]
        relax(new[: rows + 2], now[: rows + 2])
        if above >= 0:
            halo = new[rows_of(above) + 1]
            isomem.put_signal(halo, new[1], above, from_below, 1, isomem.SIGNAL_ADD)
        if below < pes:
            isomem.put_signal(new[0], new[rows], below, from_above, 1, isomem.SIGNAL_ADD)
            isomem.signal_wait_until(from_below, ">=", step)
        if above >= 0:
            isomem.signal_wait_until(from_above, ">=", step)
        isomem.fence()  # this step's signals arrive before the next one's
    return bands[STEPS % 2, 1 : rows + 1]


def serially() -> Plate:
    plates = [heat(0, ROWS), heat(0, ROWS)]
    for step in range(1, STEPS + 1):
        relax(plates[step % 2], plates[(step - 1) % 2])
    return plates[STEPS % 2][1:-1]


def main() -> int:
    isomem.init()
    me, pes = isomem.my_pe(), isomem.n_pes()
    if pes > ROWS:
        sys.exit(f"stencil: each PE needs a row; use at most {ROWS} PEs")
    band = in_parallel(me, pes)

    wrong = np.array(np.count_nonzero(band != serially()[first_row(me) : first_row(me + 1)]))
    checksum = np.array(np.bitwise_xor.reduce(band.view(np.uint64), axis=None))
    isomem.sum_reduce(wrong, wrong)
    isomem.xor_reduce(checksum, checksum)
    if me == 0:
        print(f"checksum {int(checksum):016X}")
        print(
            f"{STEPS} steps on {ROWS} x {COLUMNS} cells, {pes} PEs: {wrong} cells differ from a"
            " serial run"
        )
    isomem.finalize()
    return int(wrong != 0)


if __name__ == "__main__":
    sys.exit(main())
