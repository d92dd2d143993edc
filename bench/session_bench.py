"""Times a session of two processes beside a ProcessPoolExecutor of two, in turns.

usage: python3 session_bench.py [SCALE]
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import Any

import isomem
import numpy as np

TURNS = 7


def nothing() -> None:
    pass


def identity(given: Any) -> Any:
    return given


def main(scale: float) -> None:
    block = np.arange(max(1, int((1 << 23) * min(scale, 1))))
    with ProcessPoolExecutor(2) as pool:
        pool.submit(nothing).result()  # it forks its workers before the session has threads
        with isomem.Session(2, "process") as session:

            def call_and_sync() -> None:
                session.call(nothing)
                session.sync()

            tensor = session.empty(block.shape, block.dtype)

            def there_and_back() -> Any:
                session.copy_to(tensor, block)
                return tensor.get(0)

            calls = max(2, int(1000 * scale))
            cases: dict[str, tuple[int, Callable[[], Any]]] = {
                "session_pool_call": (calls, lambda: pool.submit(nothing).result()),
                "session_python_call": (calls, call_and_sync),
                "session_pool_64MiB": (1, lambda: pool.submit(identity, block).result()),
                "session_python_64MiB": (1, there_and_back),
                "session_argument_64MiB": (1, lambda: session.call_on(0, identity, block).get(0)),
            }
            times: dict[str, list[float]] = {name: [] for name in cases}
            for _ in range(1 + TURNS):
                for name, (count, run) in cases.items():
                    start = time.perf_counter_ns()
                    for _ in range(count):
                        result = run()
                    times[name].append((time.perf_counter_ns() - start) / count)
                    if count == 1 and not np.array_equal(result, block):
                        sys.exit(f"{name} has brought back other data")
                    del result
    for name, (_warm_up, *others) in times.items():
        print(name, median(others), 0, 0, sep="\t")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
