"""Runs the functions named check_* of some modules on every PE: checks.py MODULE..."""

import importlib
import re
import sys
from contextlib import contextmanager

import isomem
import numpy as np

INTEGERS = [f"{sign}{size}" for sign in "iu" for size in (1, 2, 4, 8)]
NUMBERS = [*INTEGERS, "q", "f2", "f4", "f8", "g", "c8", "c16"]


@contextmanager
def raises(kind, pattern=""):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def same(actual, expected):
    assert np.array_equal(actual, expected), f"{actual!r} is not {expected!r}"


class Job:
    def __init__(self):
        self.me, self.size = isomem.my_pe(), isomem.n_pes()
        self.left, self.right = (self.me - 1) % self.size, (self.me + 1) % self.size
        self.pes = np.arange(self.size)


def run_checks(names):
    job = Job()
    for module in map(importlib.import_module, names):
        for name, check in vars(module).items():
            if name.startswith("check_"):
                check(job)
                isomem.barrier_all()
                if job.me == 0:
                    print("ok", name)


if __name__ == "__main__":
    isomem.init()
    run_checks(sys.argv[1:])
    isomem.finalize()
