"""Ways in which a program starts, is interrupted and ends: lives.py SCENARIO [ARGUMENT...]"""

import atexit
import ctypes
import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr
from pathlib import Path

import isomem
import numpy as np
from checks import raises, run_checks, same
from isomem import _interrupts


def started():
    isomem.init()
    return isomem.my_pe(), isomem.zeros(1, "i8")


def ring():
    me, size = isomem.my_pe(), isomem.n_pes()
    inbox = isomem.zeros(1, "i8")
    isomem.p(inbox, me, (me + 1) % size)
    isomem.barrier_all()
    assert inbox == (me - 1) % size
    return size


def once_waiting(action, thread=None):
    """Acts on another thread when this one, or the given one, has been in a call for a while."""
    ident = (thread or threading.current_thread()).ident

    def watch():
        seen = None
        while True:
            frame = sys._current_frames()[ident]
            place = (frame, frame.f_lasti)
            if place == seen and frame.f_globals["__name__"].startswith("isomem."):
                return action()
            seen = place
            time.sleep(0.1)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    return watcher


def ctrl_c_soon():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    once_waiting(lambda: os.kill(os.getpid(), signal.SIGINT))


def restarts():
    with raises(isomem.MisuseError, "before shmem_init"):
        isomem.zeros(1)
    assert isomem.init_status() is isomem.STATUS.NOT_STARTED
    messages = []
    isomem.set_logger(lambda level, message: messages.append((level, message)))
    isomem.set_log_level("info")
    with raises(ValueError, "device_heap_size -1"):
        isomem.init(device_heap_size=-1)
    isomem.init(heap_size=3 << 20, device_heap_size=8 << 20)
    isomem.zeros(1, device=True)
    assert isomem.heap_size(device=True) == 8 << 20
    assert isomem.init_thread() is isomem.THREAD_MULTIPLE and isomem.pe_accessible(1)
    me = isomem.my_pe()
    for _ in range(3):  # the freed array is still referred to, but no longer counts
        large = isomem.empty(2 << 20, "u1")
        isomem.free(large)
    own = isomem.full(1 << 16, me)
    peer = isomem.ptr(own, 1 - me)
    isomem.finalize()
    assert isomem.g(own[:1], 1 - me) == 1 - me
    isomem.finalize()
    assert (isomem.LOG.INFO, f"PE {me} of 2 has finalized") in messages

    for _ in range(2):
        large[:] = 1
        assert (own == me).all() and (peer is None or (peer == 1 - me).all())
        with raises(ValueError, "finalized"):
            isomem.put(own, own, 0)
        isomem.init()
        later = isomem.zeros(1 << 16, "i8")
        with raises(ValueError, "finalized"):
            isomem.free(own)
        isomem.put(later, own, me)
        isomem.finalize()
    with raises(isomem.MisuseError, "after shmem_finalize"):
        isomem.my_pe()
    del own, peer, later, large
    gc.collect()
    assert "isomem-heap" not in Path("/proc/self/maps").read_text()


def interrupted_waits():
    me, word = started()
    ctrl_c_soon()
    with raises(KeyboardInterrupt):
        isomem.wait_until(word, "==", 1)
    ring()

    # A handler that raises nothing leaves even a collective alone, and may communicate.
    def release_peer(*_):
        with raises(isomem.MisuseError, "signal handler"):
            isomem.finalize()
        isomem.atomic_set(word, 1, 1)
        isomem.quiet()

    if me == 0:
        signal.signal(signal.SIGUSR1, release_peer)
        once_waiting(lambda: os.kill(os.getpid(), signal.SIGUSR1))
    else:
        isomem.wait_until(word, "==", 1)
    isomem.barrier_all()

    if me == 0:
        ctrl_c_soon()
        with raises(KeyboardInterrupt):
            isomem.barrier_all()
    else:
        with raises(isomem.BrokenError, "interrupted"):
            isomem.wait_until(word, "==", 2)
    assert isomem.init_status() is isomem.STATUS.BROKEN
    with raises(isomem.BrokenError):
        isomem.finalize()
    isomem.init()
    ring()


def clashing_threads():
    me, word = started()
    team = isomem.TEAM_WORLD.split_strided()
    ctx, total = team.create_ctx(), np.ones(1)
    if me == 1:
        for step, collective in enumerate((isomem.barrier_all, team.sync), 1):
            isomem.wait_until(word, "==", step)
            collective()
        return

    def waiting_in(function, *arguments):
        thread = threading.Thread(target=function, args=arguments)
        thread.start()
        once_waiting(lambda: None, thread).join()
        return thread

    thread = waiting_in(isomem.barrier_all)
    for function, *arguments in (
        (isomem.sum_reduce, total, total),
        (isomem.sync_all,),
        (isomem.zeros, 1),
        (isomem.free, word),
        (isomem.TEAM_WORLD.split_2d, 1),
    ):
        with raises(isomem.MisuseError, "another thread is in a collective"):
            function(*arguments)
    isomem.atomic_swap(word, 1, 1)
    thread.join()

    thread = waiting_in(isomem.Team(team).sync)
    with raises(isomem.MisuseError, "call of this Team"):
        team.destroy()
    isomem.atomic_swap(word, 2, 1, ctx)
    thread.join()

    # This value keeps a thread inside its call.
    gate = threading.Barrier(2)

    class Slow:
        def __index__(self):
            gate.wait()
            gate.wait()
            return 1

    thread = threading.Thread(target=isomem.atomic_add, args=(word, Slow(), 0, ctx))
    thread.start()
    gate.wait()
    for end in (ctx.destroy, team.destroy, isomem.finalize):
        with raises(isomem.MisuseError, "join it"):
            end()
    isomem.Ctx.create().destroy()
    gate.wait()
    thread.join()
    team.destroy()
    assert word == 1


def mismatch():
    me, word = started()
    with raises(isomem.Error, "broadcast"):
        isomem.broadcast(word, word, 0) if me == 0 else isomem.sum_reduce(word, word)
    with raises(isomem.BrokenError):
        isomem.finalize()


def interrupted_starts():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound.getsockname()[1]}"
        isomem.set_log_level("fatal")
        for rank, options in ((1, {}), (0, {"socket": bound})):
            ctrl_c_soon()
            with raises(KeyboardInterrupt):
                isomem.init(address=address, rank=rank, size=2, **options)
    with raises(TimeoutError):
        isomem.init(isomem.get_unique_id(), 0, 2, rendezvous_timeout=0.01)
    for kind, arguments, options in (
        (TypeError, (), {"rank": 0, "size": 1}),
        (TypeError, (), {"adress": address}),
        (ValueError, (address, 0, 1), {}),
        (ValueError, (isomem.get_unique_id(), 3, 1), {}),
        (ValueError, (), {"transports": "pigeon"}),
        (ZeroDivisionError, (None, 0, 1), {"allgather": lambda _: 1 / 0}),
    ):
        with raises(kind):
            isomem.init(*arguments, **options)
    isomem.init(allgather=lambda own: [own], rank=0, size=1)
    ring()


def interrupted_under_oshrun():
    if os.environ["ISOMEM_PE"] == "0":
        ctrl_c_soon()
        isomem.init()
    time.sleep(600)


def blocked():
    _, word = started()
    print("waiting")
    isomem.wait_until(word, "==", 1)


def failure(how):
    """PE 1 fails while the others wait for it."""
    _interrupts.PATIENCE = 0.2
    me, word = started()
    print("started")
    isomem.barrier_all()
    if me != 1:
        isomem.wait_until(word, "==", 1)
    if how == "exit":
        sys.exit(7)
    elif how == "global_exit":
        isomem.global_exit(7)
    elif how == "atexit":
        atexit.register(isomem.finalize)
    elif how == "thread":
        threading.Thread(target=isomem.wait_until, args=(word, "==", 1)).start()
    elif how == "child":
        multiprocessing.get_context("fork").Process(target=time.sleep, args=(600,)).start()
    try:
        raise LookupError("the real cause")
    finally:
        if how == "finally":
            isomem.finalize()


def hidden_failure():
    """PE 1 cleans up after an exception, and waits there for a PE that waits for something else."""
    _interrupts.PATIENCE = 0.2
    me, word = started()
    said, scratch = [], isomem.zeros(1)
    if me == 0:
        isomem.wait_until(word, "==", 1)
        isomem.free(scratch)
        return

    class Stream:
        def write(self, text):
            said.append(text)
            isomem.atomic_swap(word, 1, 0)

    with raises(LookupError), redirect_stderr(Stream()):
        try:
            raise LookupError("the real cause")
        finally:
            isomem.free(scratch)
    assert len(said) == 1 and "LookupError('the real cause')" in said[0]


def harmless_traceback(when):
    """No other PE can be waiting, so the threads get all the time that they need."""
    _interrupts.PATIENCE = 0
    isomem.init()
    threading.Timer(0.5, print, ["finished"]).start()
    if when == "finalized":
        isomem.finalize()
        raise LookupError
    sys.excepthook(LookupError, LookupError(), None)


def unfinished():
    """It exits without finalizing, with transfers under way and a thread in a wait."""
    me, word = started()
    remote = isomem.zeros(1 << 21)
    waiter = threading.Thread(target=isomem.wait_until, args=(word, "==", 1), daemon=True)
    waiter.start()
    once_waiting(lambda: None, waiter).join()
    with raises(isomem.MisuseError, "join it"):
        isomem.finalize()
    isomem.set_logger(print)
    isomem.put_nbi(remote, np.ones(remote.size), 1 - me)
    isomem.get_nbi(np.empty(remote.size), remote, 1 - me)


def stream_lives():
    isomem.init()
    array, gate = isomem.ones(4, device=True), isomem.new_signal(device=True)
    view = np.from_dlpack(array) if isomem.device_kind() == "host" else np.ones(4)
    stream = isomem.Stream()
    isomem.signal_wait_until(gate, "==", 1, stream=stream)
    event = isomem.Event().record(stream)
    for wait in (stream.synchronize, event.synchronize, gate.numpy):
        with raises(KeyboardInterrupt):
            ctrl_c_soon()
            wait()
    stream.call(lambda: 1 / (array.numpy().sum() - 4).item())
    isomem.signal_set(gate, 1, isomem.my_pe())
    with raises(ZeroDivisionError):
        isomem.finalize()
    assert not isomem.is_initialized() and view.sum() == 4

    isomem.init()
    for stale in (
        stream.synchronize,
        event.query,
        array.numpy,
        lambda: isomem.sum_reduce(array, array),
    ):
        with raises(ValueError, "ended|finalized"):
            stale()
    stream.destroy()
    array, stream = isomem.ones(4, device=True), isomem.Stream()
    collective = isomem.max_reduce if isomem.my_pe() else isomem.min_reduce
    isomem.set_log_level("fatal")
    with raises(isomem.BrokenError, "on_stream"):
        collective(array, array, stream=stream)
        stream.call(os._exit, 3)
        stream.synchronize()
    with raises(isomem.BrokenError):
        isomem.finalize()


def channel_lives():
    isomem.init()
    me = isomem.my_pe()
    array, on_device = isomem.mappable_zeros(1 << 18), isomem.mappable_zeros(1, device=True)
    array[:] = me
    own, semaphore = isomem.RegisteredMemory(array), isomem.Semaphore(me)
    peer, channel = own.exchange(1 - me), isomem.MemoryChannel(semaphore, own, own, own)
    view, unmatched = peer.view(float), isomem.Semaphore(1 - me, tag=me)
    for wait in (channel.wait, lambda: channel.unpack_packets(0, 0, 8, 1)):
        with raises(KeyboardInterrupt):
            ctrl_c_soon()
            wait()
    if me == 0:
        with raises(KeyboardInterrupt):
            ctrl_c_soon()
            unmatched.signal()

    waiter = threading.Thread(target=channel.wait)
    waiter.start()
    once_waiting(lambda: None, waiter).join()
    for end in (semaphore.destroy, channel.destroy, own.deregister, isomem.finalize):
        with raises(isomem.MisuseError, "join it"):
            end()
    unmatched.destroy()
    channel.signal()
    waiter.join()

    if (child := os.fork()) == 0:
        with raises(isomem.MisuseError, "ended"):
            channel.signal()
        own.deregister()
        os._exit(int(array[0] != me))
    assert os.waitpid(child, 0)[1] == 0
    isomem.finalize()

    isomem.init()
    assert (array == me).all() and (view is None or (view == 1 - me).all())
    for stale in (channel.signal, peer.view, on_device.numpy, lambda: isomem.mappable_free(array)):
        with raises(ValueError, "ended|finalized"):
            stale()
    own.deregister()

    # It exits without finalizing, with a put under way between buffers that nothing refers to.
    own, proxy = isomem.RegisteredMemory(np.zeros(1 << 21)), isomem.ProxyService()
    way = proxy.proxy_channel(proxy.build_and_add_semaphore(1 - me))
    dst, src = proxy.add_memory(own.exchange(1 - me)), proxy.add_memory(own)
    proxy.start_proxy()
    way.put(dst, 0, src, 8 << 20, 8 << 20)


def with_kernel(library):
    def by_value(raw):
        fields = {"_fields_": [("bytes", ctypes.c_uint64 * (len(raw) // 8))]}
        return type("Argument", (ctypes.Structure,), fields).from_buffer_copy(raw)

    isomem.init()
    me, words = isomem.my_pe(), isomem.mappable_zeros(3, "i8")
    words[0] = 10 + me
    with isomem.RegisteredMemory(words) as own, isomem.ProxyService() as proxy:
        peer = own.exchange(1 - me)
        direct = isomem.MemoryChannel(isomem.Semaphore(1 - me), peer, own)
        way = proxy.proxy_channel(proxy.build_and_add_semaphore(1 - me))
        proxied = isomem.SimpleProxyChannel(way, proxy.add_memory(peer), proxy.add_memory(own))
        kernel = ctypes.CDLL(library).swap_words
        kernel.restype = ctypes.c_bool
        assert kernel(*(by_value(each.device_handle().raw) for each in (direct, proxied)))
        same(words, [10 + me, 11 - me, 11 - me])
        isomem.barrier_all()


def exit_with_function(how):
    def fail():
        raise LookupError("the real cause")

    isomem.init()
    _interrupts.PATIENCE = 0.2
    stream, gate = isomem.Stream(), isomem.new_signal()
    isomem.signal_wait_until(gate, "==", 1, stream=stream)
    stream.call(time.sleep, 0.1)
    stream.call(fail if how == "raising" else lambda: print("ran"))
    if how == "held":
        fail()
    isomem.signal_set(gate, 1, 0)


def in_forked_child(own, peer):
    assert own[0] == 5 and (peer is None or peer[0] == 5)
    own[0] = 6
    with raises(ValueError, "forked"):
        isomem.put(own, own, 0)
    with raises(isomem.MisuseError, "forked"):
        isomem.barrier_all()


def children():
    isomem.init()
    own = isomem.full(3, 5)
    peer = isomem.ptr(own, 1 - isomem.my_pe())
    child = multiprocessing.get_context("fork").Process(target=in_forked_child, args=(own, peer))
    child.start()
    child.join()
    assert (child.exitcode, own[0]) == (0, 5)
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(np.sum, [own]) == [15]
    ring()


def as_pe(rank, size, options):
    isomem.init(rank=rank, size=size, **options)
    ring()
    if rank == 1:
        os._exit(3)
    with raises(isomem.BrokenError, "PE 1"):
        isomem.barrier_all()


def own_processes():
    """The children of multiprocessing meet by themselves, and one is then lost."""
    with socket.socket() as bound:
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(("127.0.0.1", 0))
        ways = {
            "fork": {"unique_id": isomem.get_unique_id(), "transports": ["tcp"]},
            "spawn": {"address": f"tcp://127.0.0.1:{bound.getsockname()[1]}"},
        }
        pes = [
            multiprocessing.get_context(method).Process(target=as_pe, args=(rank, 2, options))
            for method, options in ways.items()
            for rank in range(2)
        ]
        for pe in pes:
            pe.start()
        for pe in pes:
            pe.join()
    assert [pe.exitcode for pe in pes] == [0, 3, 0, 3]


def in_threads(size, body, **options):
    unique_id = isomem.get_unique_id()

    def pe(rank):
        with isomem.World(unique_id, rank, size, **options):
            return body(rank)

    with ThreadPoolExecutor(size) as pool:
        return [pool.submit(pe, rank) for rank in range(size)]


def thread_pes():
    for done in in_threads(3, lambda _: run_checks(["collectives", "transfers"])):
        done.result()

    _interrupts.PATIENCE = 0.2
    first, second = in_threads(
        2, lambda rank: isomem.wait_until(isomem.zeros(1, "i8"), "==", 1 // rank)
    )
    assert isinstance(first.exception(), ZeroDivisionError)
    assert isinstance(second.exception(), isomem.BrokenError)


def two_worlds():
    me, first = started()
    unique_id = np.frombuffer(isomem.get_unique_id(), "u1").copy()
    isomem.broadcast(unique_id, unique_id, 1)
    world = isomem.World(unique_id, 1 - me, 2)
    with world.as_current():
        assert isomem.my_pe() == 1 - me
        second = isomem.full(1, me)
        with raises(ValueError, "not symmetric"):
            isomem.put(first, second, 0)
    assert isomem.my_pe() == me
    with raises(ValueError, "another world"):
        isomem.free(second)
    world.finalize()
    world.finalize()
    same(second, [me])
    isomem.set_log_level("fatal")
    with raises(ValueError, "finalized"):
        world.make_current()
    isomem.free(first)


def with_tls(folder):
    os.chdir(folder)
    isomem.set_log_level("fatal")
    key = Path("locked.key").read_bytes()
    for secret in (
        {"key_file": "locked.key", "password": lambda: "sesame"},
        {"key": key, "password": b"emases\0", "decipher": lambda given: given[-2::-1]},
    ):
        tls = isomem.TLS(["pe.pem"], "pe.pem", **secret)
        assert [done.result() for done in in_threads(2, lambda _: ring(), tls=tls)] == [2, 2]
    for kind, secret in (
        (isomem.DeniedError, {"password": "wrong"}),
        (ZeroDivisionError, {"password": "x", "decipher": lambda _: 1 / 0}),
    ):
        with raises(kind):
            tls = isomem.TLS("pe.pem", "pe.pem", "locked.key", **secret)
            isomem.init(isomem.get_unique_id(), 0, 1, tls=tls)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
