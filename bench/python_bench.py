"""Times a put from Python beside what it is judged against, in one process and in turns.

usage: oshrun -n 2 python3 python_bench.py LOOP_LIBRARY [SCALE]
"""

import ctypes
import sys
import time
from collections.abc import Callable
from statistics import median

import isomem
import numpy as np

TURNS = 15


def _cases(library: ctypes.CDLL) -> dict[str, tuple[int, Callable[[int], object]]]:
    """Each metric's number of operations in a turn, and a function that makes that many."""
    word, block = isomem.zeros(1), isomem.zeros(1 << 17)
    own_word, own_block = np.ones(1), np.ones(1 << 17)
    arguments = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    putmem, put_in_c = library.shmem_putmem, library.put_repeatedly
    putmem.argtypes, putmem.restype = arguments, None
    put_in_c.argtypes, put_in_c.restype = (*arguments, ctypes.c_long), None

    def bare_calls(count: int) -> None:
        call, dest, source = putmem, word.ctypes.data, own_word.ctypes.data
        for _ in range(count):
            call(dest, source, 8, 1)

    def puts(target: object, source: object) -> Callable[[int], None]:
        def repeat(count: int) -> None:
            for _ in range(count):
                isomem.put(target, source, 1)

        return repeat

    def puts_in_c(count: int) -> None:
        put_in_c(block.ctypes.data, own_block.ctypes.data, block.nbytes, 1, count)

    return {
        "python_ctypes_call": (5000, bare_calls),
        "python_put_8B": (5000, puts(word, own_word)),
        "python_c_put_1MiB": (200, puts_in_c),
        "python_put_1MiB": (200, puts(block, own_block)),
    }


def main(library: str, scale: str = "1") -> None:
    isomem.init()
    cases = _cases(ctypes.CDLL(library))
    if isomem.my_pe() == 0:
        times: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(1 + TURNS):
            for name, (usual, repeat) in cases.items():
                count, start = max(2, int(usual * float(scale))), time.perf_counter_ns()
                repeat(count)
                times[name].append((time.perf_counter_ns() - start) / count)
        for name, (_warm_up, *others) in times.items():
            print(name, median(others), 0, 0, sep="\t")
    isomem.finalize()


if __name__ == "__main__":
    main(*sys.argv[1:])
