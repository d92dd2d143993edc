"""What a session does when all goes well: sessions.py KIND [LIBRARY]"""

import collections
import gc
import math
import os
import sys
import threading
import time
import weakref
from dataclasses import dataclass
from pathlib import Path

import isomem
import numpy as np
from checks import NUMBERS, raises, same

WORKERS, GROUPS = 4, 2
EACH = range(WORKERS)
state = threading.local()


@dataclass
class Point:
    x: int


def echo(*args, **kwargs):
    return args, kwargs


def own_rows(rows, dtype="f8"):
    return (np.arange(2 * rows).reshape(rows, 2) + isomem.my_pe() + 1).astype(dtype)


def rows_of(worker, rows):
    return np.arange(2 * rows).reshape(rows, 2) + worker + 1


def gets(ref):
    return [ref.get(worker) for worker in EACH]


def check_values_come_back_as_they_were(s):
    plain = [None, True, -(2**63), 2**70, math.inf, "", "a\0\udc80é", b"", b"\0", (), (2, 0), (-1,)]
    for value in (*plain, np.dtype("f2"), np.float32(2), [1, {2: Point(3)}], "x" * 100_000):
        for ref in (s.put(value), s.call(echo, value)):
            got = ref.get(WORKERS - 1)
            got = got[0][0] if type(got) is tuple and len(got) == 2 and got[1] == {} else got
            assert (type(got), got) == (type(value), value)
    arrays = [np.arange(6).astype(each).reshape(2, 3) for each in (*NUMBERS, "?", "U2", ">i4")]
    for array in (*arrays, np.array(5.0), np.ones((0, 3)), arrays[0].T, np.arange(50_000)[::-1]):
        for ref in (s.put(array), s.call(np.asarray, array)):
            got = ref.get(1)
            assert (got.dtype, got.shape) == (array.dtype, array.shape)
            same(got, array)
    assert s.call(echo, 1, function=2, worker=3).get(0) == ((1,), {"function": 2, "worker": 3})


def append(numbers, number):
    numbers.append(number)


def wait_for(path):
    while not path.exists():
        time.sleep(0.01)


def check_calls_wait_for_nothing_and_keep_their_order(s):
    gate = Path(f"gate{os.getpid()}").absolute()
    numbers, large = s.call(list), np.arange(500_000)
    s.call(wait_for, gate)
    for number in range(2000):
        s.call(append, numbers, number)
    total = s.call(np.sum, large)
    expected, large[:] = large.sum(), 0
    gate.touch()
    assert gets(numbers) == [list(range(2000))] * WORKERS and total.get(2) == expected


def check_a_long_pipeline_is_held_back(s):
    total = s.put(np.zeros(1))
    for _ in range(10):
        s.call_on(1, np.add, total, 1 << 20, out=total)
        s.call_on(1, len, np.ones(1 << 20))
    same(total.get(1), [10 << 20])


def check_functions_are_found(s):
    assert gets(s.call(isomem.my_pe)) == gets(s.call("isomem.worker_id")) == list(EACH)
    assert s.call("os.path:join", "a", "b").get() == "a/b"
    assert s.call(s.put(collections.Counter), "aab").get()["a"] == 2
    assert s.call("isomem.identity", [np.int8(2), 3]).get() == (2, 3)
    assert s.call("isomem.identity", np.float32).get() == np.dtype("f4")
    assert gets(s.call_on(2, isomem.n_pes)) == [None, None, WORKERS, None]
    assert s.call(echo, {"deep": [s.call(isomem.my_pe)]}).get(3) == (({"deep": [3]},), {})
    with raises(TypeError, "in C cannot take this dict"):
        s.call("isomem.identity", {})


def check_a_library_is_loaded(s):
    s.load(sys.argv[2])
    same(s.call("scaled", np.arange(3.0), 2.5).get(1), [0, 2.5, 5])
    for name in ("sleep", "not_a_function"):
        with raises(isomem.WorkerError, "no function"):
            s.call(name, 1).get()


def pass_around():
    inbox = isomem.zeros(1, int)
    isomem.put(inbox, np.array([isomem.my_pe()]), (isomem.my_pe() + 1) % isomem.n_pes())
    isomem.barrier_all()
    return inbox


def place_in_group():
    return isomem.worker_group().my_pe(), isomem.worker_group().n_pes()


def check_functions_use_the_library(s):
    inboxes = s.call(pass_around)
    same(s.allgather(inboxes).get(2), [3, 0, 1, 2])
    s.call(isomem.free, inboxes)
    assert gets(s.call(place_in_group)) == [(0, 2), (1, 2)] * 2
    assert (s.workers, s.groups) == (WORKERS, GROUPS)
    assert gets(s.call(isomem.device_index)) == [3, 2, 1, 0]


def watched():
    made = Point(0)
    state.watch = weakref.ref(made)
    return made


def is_freed():
    return state.watch() is None


def stash(array):
    state.view = array[1:]


def unstash():
    return state.view


def check_a_value_goes_with_its_reference(s):
    ref = s.call(watched)
    assert not any(gets(s.call(is_freed)))
    del ref
    gc.collect()
    assert all(gets(s.call(is_freed)))
    s.call(stash, s.put(np.arange(100_000)))
    s.put(np.zeros(100_000, int))
    same(s.call(unstash).get(1), np.arange(1, 100_000))


def check_copies(s):
    for rows in (3, 100_000):
        for device in (False, True):
            ref, array = s.empty((rows, 2), "i4", device=device), rows_of(7, rows).astype("i4")
            s.copy_to(ref, array[::-1])
            same(s.copy_from(ref), array[::-1])
            ref.set(array, 3)
            same(s.copy_from(ref, np.empty((2, rows), "i4").T, worker=3), array)
            assert s.call(type, ref).get(3) is (isomem.DeviceArray if device else np.ndarray)
    with raises(TypeError, "astype"):
        s.copy_to(ref, array.astype("f4"))
    with raises(ValueError, "shape"):
        s.copy_to(ref, array.T)
    ref.set(Point(4), 1)
    ref.set("text", worker=2)
    assert gets(ref)[1:3] == [Point(4), "text"]
    roots = s.empty(2, root_only=True, in_group=True)
    assert [each is not None for each in gets(roots)] == [True, False, True, False]


def check_collectives(s):
    operations = {"sum": np.sum, "prod": np.prod, "min": np.min, "max": np.max, "avg": np.mean}
    for in_group, rows in ((False, 4), (True, 4), (False, 8000)):
        size, how = WORKERS // GROUPS if in_group else WORKERS, {"in_group": in_group}
        source = s.call(own_rows, rows)
        reduced = {name: s.allreduce(source, name, **how) for name in operations}
        others = [s.reduce_scatter, s.allgather, s.broadcast, s.scatter, s.gather]
        results = [each(source, **how) for each in others]
        for worker in EACH:
            place = worker % size
            parts = [rows_of(each, rows) for each in range(worker - place, worker - place + size)]
            for name, operation in operations.items():
                assert np.allclose(reduced[name].get(worker), operation(np.float64(parts), axis=0))
            whole, split = np.concatenate(parts), np.split(sum(parts), size)
            expected = [split[place], whole, parts[0], np.split(parts[0], size)[place]]
            for result, wanted in zip(results, [*expected, None if place else whole], strict=True):
                same(result.get(worker), wanted)
        for sent, senders in (
            (s.send(source, 3, 1), [None, 3, None, None]),
            (s.send(source, 2, 2), [None, None, 2, None]),
            (s.send_to_next_group(source), [None, None, 0, 1]),
        ):
            for got, sender in zip(gets(sent), senders, strict=True):
                same(got, None if sender is None else rows_of(sender, rows))
        assert s.allreduce(source, "max", out=source) is source
        same(source.get(0), rows_of(WORKERS - 1, rows))


def check_threads_share_a_session(s):
    def work(number):
        for _ in range(10):
            same(s.put(np.full(10_000, number)).get(number), np.full(10_000, number))
        done.append(number)

    done = []
    threads = [threading.Thread(target=work, args=(number,)) for number in EACH]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(done) == list(EACH)


if __name__ == "__main__":
    with isomem.Session(WORKERS, sys.argv[1], groups=GROUPS, devices=[3, 2, 1, 0]) as session:
        for name, check in list(globals().items()):
            if name.startswith("check_"):
                check(session)
                session.sync()
                print("ok", name)
