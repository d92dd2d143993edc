"""Passes a row around the ring of PEs, on a stream, until each has its own back.

The rows are in the device heap, and the program waits only once, at the end. It runs with a GPU
and without one.

usage: oshrun -n PES python3 stream_ring.py
"""

import sys

import isomem
import numpy as np

isomem.init()
me, pes = isomem.my_pe(), isomem.n_pes()
right = (me + 1) % pes

rows = isomem.zeros((pes + 1, 1000), device=True)  # row i has made i hops
totals = isomem.empty(rows.shape, device=True)
hops = isomem.new_signal(device=True)
rows[0] = me + 1

with isomem.Stream() as stream:
    for hop in range(1, pes + 1):
        isomem.put_signal(
            rows[hop], rows[hop - 1], right, hops, hop, isomem.SIGNAL_SET, stream=stream
        )
        isomem.signal_wait_until(hops, ">=", hop, stream=stream)
    isomem.sum_reduce(totals, rows, stream=stream)

if not (np.all(rows[pes].numpy() == me + 1) and np.all(totals.numpy() == pes * (pes + 1) / 2)):
    sys.exit(f"PE {me} has the wrong rows")
if me == 0:
    print(f"{pes} rows went around the ring")
isomem.finalize()
