"""Atomics, waits, tests and locks."""

import operator
import threading

import isomem
import numpy as np
from checks import INTEGERS, raises, same

UPDATES = {"add": operator.add, "and": operator.and_, "or": operator.or_, "xor": operator.xor}


def check_each_atomic_in_each_form(job):
    pe = job.right
    for dtype in ("i4", "u4", "i8", "u8", "q"):
        word, fetch = isomem.zeros((), dtype), np.zeros(1, dtype)
        for op, model in {
            **UPDATES,
            "inc": lambda old, _: old + 1,
            "set": lambda _, new: new,
        }.items():
            values, fetching = (
                () if op == "inc" else (10,),
                "swap" if op == "set" else f"fetch_{op}",
            )
            for name, arguments in (
                (op, (word, *values)),
                (fetching, (word, *values)),
                (f"{fetching}_nbi", (fetch, word, *values)),
                ("op", (word, 10, isomem.AMO(op))),
                ("fetch_op", (word, 10, op.upper())),
                ("fetch_op_nbi", (fetch, word, 10, op)),
            ):
                fetch[0] = 0
                isomem.atomic_swap(word, 12, pe)
                earlier = getattr(isomem, f"atomic_{name}")(*arguments, pe)
                isomem.quiet()
                assert (earlier or fetch[0]) == (0 if name in (op, "op") else 12), name
                assert isomem.atomic_fetch(word, pe) == model(12, 10), name
        assert isomem.atomic_compare_swap(word, 9, 1, pe) == 10
        isomem.atomic_compare_swap_nbi(fetch, word, 10, np.iinfo(dtype).max, pe)
        isomem.quiet()
        assert (fetch[0], isomem.atomic_fetch(word, pe)) == (10, np.iinfo(dtype).max)
    for dtype in ("f4", "f8"):
        word = isomem.full(1, 0.5, dtype)
        assert (isomem.atomic_swap(word, 2.5, pe), isomem.atomic_fetch(word, pe)) == (0.5, 2.5)


def check_atomics_refuse_what_does_not_fit(job):
    words = isomem.zeros(2, "i4")
    for kind, pattern, arguments in (
        (ValueError, "2 elements", (words, 1, 0)),
        (TypeError, "float32; it takes int32", (words[:1].view("f4"), 1, 0)),
        (TypeError, "float", (words[:1], 1.5, 0)),
        (OverflowError, "int32", (words[:1], 1 << 31, 0)),
        (OverflowError, "-1", (words[:1].view("u4"), -1, 0)),
        (ValueError, "out of range", (words[:1], 1, job.size)),
        (ValueError, "align", (words.view("u1")[1:5].view("i4"), 1, 0)),
    ):
        with raises(kind, pattern):
            isomem.atomic_fetch_add(*arguments)
    with raises(TypeError, "int64"):
        isomem.atomic_fetch_nbi(np.zeros(1, "i8"), words[:1], 0)
    assert not words.any()


def check_waits_and_tests(job):
    for dtype in (*INTEGERS, "f4"):
        words = isomem.zeros(3, dtype)
        assert not isomem.test(words[2:], "!=", 0)
        assert isomem.test_any(words, isomem.CMP_GT, 0) is None
        isomem.sync_all()
        isomem.p(words[2:], 5, job.right)
        isomem.wait_until(words[2:], isomem.CMP.EQ, 5)
        for verb in ("wait_until", "test"):
            for suffix, value in (("", 5), ("_vector", [1, 9, 5])):

                def call(quantity, *status, name=f"{verb}_{{}}{suffix}", on=(words, "ge", value)):
                    return getattr(isomem, name.format(quantity))(*on, *status)

                assert (call("any"), call("some")) == (2, [2])
                assert (call("any", [1, 1, 1]), call("some", [True] * 3)) == (None, [])
                assert call("all", np.array([1, 1, 0])) is (True if verb == "test" else None)
        assert not isomem.test_all(words, "==", 5)
        assert isomem.test_some_vector(words, "<", [1, 0, 6]) == [0, 2]


def check_a_wait_that_could_never_end_is_refused(job):
    words = isomem.zeros(4, "i8")
    with raises(TypeError, "copy of an element"):
        isomem.wait_until(words[0], "==", 1)
    with raises(ValueError, "not symmetric"):
        isomem.wait_until(words[:1].copy(), "==", 1)
    with raises(ValueError, "contiguous"):
        isomem.wait_until_all(words[::2], "==", 1)
    with raises(ValueError, "status has 1"):
        isomem.wait_until_any(words, "==", 1, [0])
    with raises(ValueError, "'=>'"):
        isomem.wait_until(words[:1], "=>", 1)


def check_a_wait_lets_other_threads_run(job):
    word = isomem.zeros(1, "i8")
    waker = threading.Timer(0.05, isomem.atomic_set, (word, 1, job.me))
    waker.start()
    isomem.wait_until(word, "==", 1)
    waker.join()


def check_locks_exclude_pes_and_threads(job):
    lock, count = isomem.Lock(), isomem.zeros(1, "i8")

    def add():
        for _ in range(10):
            with lock:
                isomem.p(count, isomem.g(count, 0) + 1, 0)

    other = threading.Thread(target=add)
    other.start()
    add()
    other.join()
    isomem.barrier_all()
    same(isomem.g(count, 0), 20 * job.size)

    word = isomem.new_lock()
    if job.me == 0:
        isomem.set_lock(word)
        assert lock.acquire(blocking=False)
    isomem.barrier_all()
    assert isomem.test_lock(word) and not lock.acquire(blocking=False)
    isomem.barrier_all()
    if job.me == 0:
        isomem.clear_lock(word)
        lock.release()
    with raises(ValueError, "does not hold"):
        lock.release()
    isomem.del_lock(word)
    lock.destroy()
    lock.destroy()
    with raises(ValueError, "freed"):
        lock.acquire()
