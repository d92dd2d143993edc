"""What a session does when something goes wrong: session_failures.py SCENARIO KIND"""

import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import isomem
import numpy as np
from checks import raises, same


def divide_by(offset):
    return np.ones(2) * (6 // (isomem.my_pe() - offset))


def fail_before(activity):
    word = isomem.zeros(1, int)
    if isomem.my_pe() == 1:
        raise KeyError("the first cause")
    if activity == "barrier":
        isomem.barrier_all()
    elif activity == "wait":
        isomem.wait_until(word, isomem.CMP.EQ, 1)
    elif isomem.my_pe() == 0:
        isomem.send(word, 1)


def fail_beside_a_long_call(gate):
    if isomem.my_pe() == 1:
        raise KeyError("the first cause")
    while not gate.exists():
        time.sleep(0.01)


def put_astray(is_caught):
    try:
        isomem.put(isomem.zeros(1), np.ones(1), 99)
    except isomem.MisuseError:
        if not is_caught:
            raise


def unlike_sums():
    array = np.ones(1 + isomem.my_pe())
    isomem.sum_reduce(array, array)


def spin():
    while True:
        time.sleep(0.01)


def wait_for_ever():
    isomem.wait_until(isomem.zeros(1, int), isomem.CMP.EQ, 1)


def end_on_worker_1(how):
    if isomem.my_pe() == 1:
        os._exit(3) if how == "exit" else os.kill(os.getpid(), signal.SIGKILL)
    spin() if isomem.my_pe() == 0 else isomem.barrier_all()


def failure_of(wait, *arguments):
    try:
        wait(*arguments)
    except isomem.WorkerError as error:
        return error
    raise AssertionError("no WorkerError")


def assert_goes_on(s):
    s.sync()
    same(s.allreduce(s.put(np.ones(2))).get(1), [s.workers] * 2)


def assert_broken(s, cause):
    for attempt in (s.sync, s.check, lambda: s.call(print)):
        with raises(isomem.BrokenError, f"(?s){cause}.*close it"):
            attempt()
    s.close()
    s.close()


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def errors(kind):
    with isomem.Session(3, kind) as s:
        ref = s.call(divide_by, 1)
        error = failure_of(s.sync)
        assert error.worker == 1 and "worker 1 failed" in str(error), error
        assert "ZeroDivisionError" in str(error) and "in divide_by" in str(error), error
        assert_goes_on(s)
        same(ref.get(2), [6, 6])
        for dependent in (ref, s.call(len, ref), s.allreduce(ref), s.send(ref, 1, 0)):
            assert "ZeroDivisionError" in str(failure_of(dependent.get, 1))
        assert failure_of(s.gather(ref).get, 0).worker == 1
        assert_goes_on(s)

        s.call(divide_by, 2)
        s.call(divide_by, 0)
        assert "1 later call" in str(error := failure_of(s.sync)) and error.worker == 2
        assert "worker 0 failed in python: divide_by: ZeroDivisionError" in str(error), error
        s.call(sys.exit, 4)
        assert "SystemExit" in str(failure_of(s.put(1).get, 0))
        s.call(put_astray, True)
        s.sync()
        s.call(put_astray, False)
        assert "99" in str(failure_of(s.sync))
        s.call(exec, "raise ValueError('start' + 'x' * 100_000 + 'end')")
        assert "start" in str(error := failure_of(s.sync)) and str(error).endswith("end")
        for _ in range(300):
            s.call("absent")
        assert "299 later" in str(failure_of(s.sync))
        with raises(TypeError, "cannot be pickled"):
            s.call(threading.Lock).get()
        assert_goes_on(s)

        four, gate = s.put(np.ones(4)), Path("gate").absolute()
        ragged, fixed = s.call(np.ones, s.call(isomem.my_pe)), s.call(np.frombuffer, bytes(32))
        for words, attempt in {
            "but a tensor .* on worker 1": lambda: s.allreduce(ragged),
            "is a string": lambda: s.broadcast(s.put("text")),
            "does not divide among 3": lambda: s.scatter(four),
            "the dest is a tensor": lambda: s.allgather(four, out=four),
            "read-only": lambda: s.allreduce(four, out=fixed),
            "xor": lambda: s.allreduce(four, "xor", out=four),
            "cannot allocate": lambda: s.empty(1 << 50),
        }.items():
            attempt()
            with raises(isomem.WorkerError, words):
                s.sync()
        same(four.get(0), np.ones(4))

        s.call(fail_beside_a_long_call, gate)
        assert failure_of(s.sync).worker == 1
        gate.touch()
        assert_goes_on(s)

        s.call(divide_by, 2)
        assert failure_of(s.close).worker == 2


def cut_short(kind, activity):
    s = isomem.Session(3, kind)
    s.call(unlike_sums) if activity == "mismatch" else s.call(fail_before, activity)
    s.allreduce(s.put(np.ones(1)))
    error = failure_of(s.sync)
    if activity == "mismatch":
        assert "MismatchError" in str(error), error
        return assert_broken(s, "broken")
    assert error.worker == 1 and "the first cause" in str(error), error
    return assert_broken(s, "worker 1 failed")


def death(kind, how):
    s = isomem.Session(3, kind)
    pids = [s.call(os.getpid).get(worker) for worker in range(3)]
    os.kill(pids[1], signal.SIGKILL) if how == "idle" else s.call(end_on_worker_1, how)
    start = time.monotonic()
    while how == "idle" and "Z" not in Path(f"/proc/{pids[1]}/stat").read_text().split()[2]:
        time.sleep(0.01)
    error = failure_of(s.sync)
    assert time.monotonic() - start < 5
    cause = "exited with status 3" if how == "exit" else "killed by signal 9"
    assert error.worker == 1 and cause in str(error), error
    assert_broken(s, cause)
    assert not any(map(is_running, pids))


def orphans(kind):
    s = isomem.Session(2, kind)
    print(*(s.call(os.getpid).get(worker) for worker in range(2)), flush=True)
    s.call_on(0, spin)
    s.sync(1)
    if os.fork() == 0:  # it must not keep the workers alive
        with raises(isomem.MisuseError, "forked child"):
            s.sync()
        os.close(1), os.close(2), time.sleep(20), os._exit(0)
    os.kill(os.getpid(), signal.SIGKILL)


def references(kind):
    with isomem.Session(1, kind) as first, isomem.Session(1, kind) as second:
        ref, dropped = first.put(np.ones(1)), first.put(1)
        for attempt in (second.allreduce, lambda each: second.call(print, [each])):
            with raises(isomem.MisuseError, "another session"):
                attempt(ref)
        with raises(isomem.MisuseError, "another or a closed session"):
            isomem.capi.shmemx_session_release_ref(second.handle, ref.handle)
        dropped.release()
        with raises(isomem.MisuseError, "released"):
            dropped.get()
        with raises(isomem.MisuseError, "no worker 1"):
            ref.get(1)
        first.close()
        for attempt in (ref.get, lambda: second.call(print, ref), first.sync):
            with raises(isomem.MisuseError, "closed"):
                attempt()
        second.sync()
    for words, arguments in {
        "3 equal groups": {"groups": 3},
        "one for each": {"devices": [0]},
    }.items():
        with raises(ValueError, words):
            isomem.Session(4, kind, **arguments)


def impatience(kind):
    s = isomem.Session(2, kind)
    gate = Path("gate").absolute()
    s.call_on(0, fail_beside_a_long_call, gate)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with raises(KeyboardInterrupt):
        s.sync()
    gate.touch()
    assert_goes_on(s)
    s.call(wait_for_ever)
    with raises(isomem.DeadlineError):
        s.close(0.2)
    while threading.active_count() > 1:
        time.sleep(0.01)


def endings(kind):
    pid = isomem.Session(1, kind).call(os.getpid).get()
    gc.collect()
    while is_running(pid) if kind == "process" else threading.active_count() > 1:
        time.sleep(0.01)
    endings.left_open = isomem.Session(1, kind)
    endings.left_open.call(time.sleep, 0.2)
    endings.left_open.call(print, "the last call has run")


def stuck_at_exit(kind):
    with isomem.Session(1, kind) as s:
        s.call(spin)
        raise KeyError("the controller's own")


def left_open(kind):
    s = isomem.Session(1, kind)
    s.call(spin)
    raise KeyError("the controller's own")


def closed_by_a_handler(kind):
    def close(*_):
        s.close(5)
        raise KeyError("closed")

    s = isomem.Session(2, kind)
    signal.signal(signal.SIGTERM, close)
    s.call(time.sleep, 1)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGTERM)).start()
    with raises(KeyError, "closed"):
        s.sync()


def dropped_references(kind):
    """Ctrl-C is lost if it is raised in a finalizer, which it is only where Python code runs."""
    with isomem.Session(1, kind) as s:
        ref = s.put(np.ones(1))
        garbage, handle, calls = [ref, ref.get()], ref.handle, []
        del ref
        sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code))
        garbage.clear()
        sys.setprofile(None)
        assert calls == [], calls
        with raises(isomem.MisuseError, "released"):
            isomem.capi.shmemx_session_release_ref(s.handle, handle)

        first, second = s.put(np.ones(1)), s.put(None)
        second.set(first)
        third = s.put(first)
        s.copy_to(first, np.zeros(1))
        same([second.get(), third.get()], [[1], [1]])
        s.call(lambda: first.get() + 1)
        assert "its own session" in str(failure_of(s.sync))


def grandchildren(kind):
    s = isomem.Session(1, kind)
    pid = s.call(os.spawnlp, os.P_NOWAIT, "sleep", "sleep", "100").get()
    s.call(os._exit, 3)
    failure_of(s.sync)
    s.close()
    with suppress(FileNotFoundError, ProcessLookupError):
        while Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z":
            time.sleep(0.01)


def busy_job(kind):
    s = isomem.Session(kind=kind)
    s.call_on(0, time.sleep, 3)
    s.sync(1)
    with raises(isomem.DeadlineError):
        s.close(0.1)


def idleness(kind):
    def switches():
        lines = (each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/status"))
        return sum(int(each.split("\nvoluntary_ctxt_switches:")[1].split()[0]) for each in lines)

    with isomem.Session(2, kind) as s:
        pid = s.call(os.getpid).get(1)
        time.sleep(0.3)
        before, start = switches(), time.monotonic()
        time.sleep(1)
        assert switches() - before < 30 * (time.monotonic() - start)
        s.sync()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
