"""Uses each Python name of docs/counterparts.md on 2 PEs: counterparts.py NAME...

It prints each NAME that is a function or a property once this file has called it, and each other
one if it exists. The current folder has a certificate and its key.
"""

import inspect
import operator
import socket
import sys
from pathlib import Path

import isomem
import numpy as np
from checks import Job, raises, same
from isomem import CMP, SIGNAL, STATUS, SymmetricTensor, Team


def report_uses(names):
    awaited, this_file = {}, __file__
    for name in names:
        thing = operator.attrgetter(name)(isomem)
        function = thing.fget if isinstance(thing, property) else thing
        if inspect.isfunction(function) or inspect.ismethod(function):
            awaited.setdefault(function.__code__, []).append(name)
        else:
            print(name)

    def on_event(frame, event, _):
        if event == "call" and frame.f_back and frame.f_back.f_code.co_filename == this_file:
            for name in awaited.pop(frame.f_code, ()):
                print(name)

    sys.setprofile(on_event)


def from_first(value):
    shared = np.array(value)
    isomem.broadcast(shared, shared, 0)
    return shared


def start():
    messages = []
    isomem.set_logger(lambda level, text: messages.append(text))
    isomem.set_log_level("info")
    assert isomem.init_status() is STATUS.NOT_STARTED
    isomem.init(heap_size=16 << 20, device_heap_size=8 << 20)
    assert isomem.init_status() is STATUS.READY and messages
    assert (isomem.heap_size(), isomem.n_pes()) == (16 << 20, 2)
    assert isomem.info_get_version() == (1, 6) and "Isomem" in isomem.info_get_name()


def instances(job):
    key = Path("locked.key").read_bytes()
    tls = isomem.TLS("pe.pem", "pe.pem", key=key, password="emases", decipher=lambda it: it[::-1])
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        world = isomem.World(
            rank=job.me,
            size=2,
            address=f"tcp://127.0.0.1:{from_first(bound.getsockname()[1])}",
            socket=bound if job.me == 0 else None,
            tls=tls,
            transports="tcp",
            rendezvous_timeout=60,
            heap_timeout=60,
            control_timeout=60,
        )
    with world.as_current():
        word = isomem.full(1, job.me)
        assert isomem.g(word, job.right) == job.right and isomem.ptr(word, job.right) is None
    world.finalize()
    with raises(ValueError, "finalized"):
        isomem.g(word, job.right)


def memory(job):
    aligned, cleared = isomem.empty(3, align=4096, device=True), isomem.zeros(3, device=True)
    assert aligned.address % 4096 == 0 and aligned.address >= isomem.heap_base(device=True) > 0
    same(isomem.ptr(cleared, job.right).numpy(), [0, 0, 0])
    isomem.free(aligned)
    isomem.free(cleared)
    assert isomem.heap_used(device=True) == 0
    handle = isomem.device_handle()
    assert isinstance(handle, isomem.DeviceHandle) and (handle.pe, len(handle.raw)) == (job.me, 64)


def teams(job):
    backwards = isomem.TEAM_WORLD.split_strided(1, -1, 2, num_contexts=3)
    assert (backwards.my_pe(), backwards.n_pes()) == (job.right, 2)
    assert backwards.get_config() == {"num_contexts": 3} and backwards.translate_pe(0) == 1
    row, column = backwards.split_2d(1)
    assert (row.n_pes(), column.n_pes()) == (1, 2)
    for team in (row, column, backwards):
        team.destroy()
        assert not team


def transfers(job):
    for dtype in ("u1", "i2", "f4", "i8", "c16"):
        mine, theirs = (np.arange(pe, pe + 4).astype(dtype) for pe in (job.me, job.right))
        rows, fetched = isomem.zeros((4, 4), dtype), np.zeros((3, 4), dtype)
        isomem.put(rows[0], mine, job.right)
        isomem.put_nbi(rows[1], mine, job.right)
        isomem.iput(rows[2], mine, job.right, tst=2)
        isomem.p(rows[3, :1], 7 + job.me, job.right)
        isomem.barrier_all()
        same(rows, [theirs, theirs, [theirs[0], 0, theirs[1], 0], [7 + job.right, 0, 0, 0]])
        isomem.get(fetched[0], rows[0], job.right)
        isomem.get_nbi(fetched[1], rows[1], job.right)
        isomem.iget(fetched[2], rows[2], job.right, sst=2)
        isomem.quiet()
        same(fetched, [mine, mine, [*mine[:2], 0, 0]])
        assert isomem.g(rows[3, :1], job.right) == 7 + job.me
        isomem.free(rows)


def signals_and_streams(job):
    signal, inbox, mine = isomem.new_signal("u4"), isomem.zeros(3, int), np.array([job.me + 1])
    isomem.put_signal(inbox[:1], mine, job.right, signal, 5, SIGNAL.SET)
    isomem.fence()
    isomem.put_signal_nbi(inbox[1:2], mine, job.right, signal, 2, SIGNAL.ADD)
    isomem.quiet()
    assert isomem.signal_wait_until(signal, CMP.GT, 5) == 7
    same(inbox[:2], [job.right + 1] * 2)
    isomem.barrier_all()

    fetched = np.zeros(3, int)
    with isomem.Stream() as stream:
        isomem.put(inbox[2:], mine, job.right, stream=stream)
        isomem.signal_set(signal, 10, job.right, stream=stream)
        isomem.quiet(stream=stream)
        isomem.signal_add(signal, 1, job.right, stream=stream)
        isomem.signal_wait_until(signal, CMP.EQ, 11, stream=stream)
        isomem.get(fetched, inbox, job.right, stream=stream)
    same([inbox, fetched], [[job.right + 1] * 3, [job.me + 1] * 3])


def waits(job):
    words = isomem.zeros(3, "i4")
    isomem.put(words, np.array([1, 2, 3], "i4"), job.right)
    isomem.wait_until(words[:1], isomem.CMP_NE, 0)
    isomem.wait_until_all(words, ">", 0)
    isomem.wait_until_all_vector(words, "==", [1, 2, 3])
    assert isomem.test(words[1:2], "==", 2) and not isomem.test_all_vector(words, "==", [1, 2, 0])
    assert isomem.wait_until_any(words, ">", 2) == isomem.test_any(words, ">", 2) == 2
    assert isomem.wait_until_some(words, ">", 1) == isomem.test_some(words, ">", 1) == [1, 2]
    assert isomem.wait_until_any_vector(words, "==", [0, 2, 0]) == 1
    assert isomem.test_any_vector(words, "==", [0, 2, 0]) == 1
    assert isomem.wait_until_some_vector(words, "==", [1, 0, 3]) == [0, 2]
    assert isomem.test_some_vector(words, "==", [1, 0, 3]) == [0, 2]


def proxy_channels(job):
    grid = np.full((2, 3), job.me, "i8")
    own, proxy = isomem.RegisteredMemory(grid), isomem.ProxyService()
    dst, src = proxy.add_memory(own.exchange(job.right)), proxy.add_memory(own)
    built = proxy.build_and_add_semaphore(job.right, pitch=(24, 24))
    added = proxy.add_semaphore(semaphore := isomem.Semaphore(job.right))
    assert proxy.semaphore(added) is semaphore
    plain = isomem.ProxyChannel(added, proxy)
    simple = isomem.SimpleProxyChannel(proxy.proxy_channel(built), dst, src)
    proxy.start_proxy()
    plain.put_with_signal(dst, 8, src, 0, 8)
    simple.put_2d_with_signal(16, 0, 8, 2)
    plain.wait()
    simple.wait()
    proxy.stop_proxy()
    same(grid, [[job.me, job.right, job.right], [job.me, job.me, job.right]])

    handle, bound = plain.device_handle(), simple.device_handle()
    assert isinstance(handle, isomem.ProxyChannelDeviceHandle)
    assert isinstance(bound, isomem.SimpleProxyChannelDeviceHandle)
    assert handle.semaphore_id == added
    assert handle.semaphore.inbound == semaphore.device_handle().inbound
    assert (bound.channel.semaphore_id, bound.dest_id, bound.source_id) == (built, dst, src)
    assert handle.queue == bound.channel.queue != 0 and bound.raw.startswith(bound.channel.raw)


def memory_channels(job):
    array, inbox = isomem.mappable_zeros(1, "i8"), isomem.mappable_zeros(2, "i8")
    own, packets = isomem.RegisteredMemory(array), isomem.RegisteredMemory(inbox)
    theirs, semaphore = packets.exchange(job.right), isomem.Semaphore(job.right)
    base = isomem.BaseMemoryChannel(semaphore)
    channel = isomem.MemoryChannel(semaphore, remote=theirs, local=own, packets=packets)
    array[0] = 40 + job.me
    channel.put_packets(0, 0, 8, flag=1)
    channel.unpack_packets(0, 0, 8, flag=1)
    assert array[0] == 40 + job.right
    base.signal()
    base.wait()

    handle, small = channel.device_handle(), base.device_handle()
    assert isinstance(handle, isomem.MemoryChannelDeviceHandle)
    assert isinstance(small, isomem.BaseMemoryChannelDeviceHandle)
    assert small.raw == small.semaphore.raw and handle.raw.startswith(handle.semaphore.raw)
    assert small.semaphore.inbound == handle.semaphore.inbound == semaphore.device_handle().inbound
    addresses = (theirs.address, own.address, packets.address)
    assert (handle.remote, handle.local, handle.packets) == addresses


def sessions():
    session = isomem.Session(2, "thread", devices=[None, None])
    assert session.workers == 2
    ref = session.call("numpy:ones", 2)
    assert isinstance(ref, isomem.DRef)
    session.copy_to(ref, np.array([3.0, 4.0]))
    total = session.allreduce(ref)
    session.sync(1)
    same(session.copy_from(total, np.empty(2)), [4, 5])
    ref.set("changed", 1)
    assert ref.get(1) == "changed"
    session.close()
    with raises(isomem.MisuseError, "closed"):
        ref.get()


def tensors(job):
    team = isomem.TEAM_WORLD.split_strided(1, -1, 2)
    team.name = "group"
    me = Team.find("group").my_pe()
    tensor = SymmetricTensor((2, 3), "i4", team=team, device=True)
    assert (me, tensor.team.name, tensor.ranks) == (job.right, "group", 2)
    part = tensor.view((2, 2), (0, 2), valid_shape=(2, 1))
    part.put(np.full((2, 2), 1 + me, "i4"), 1 - me)
    part.signal(1 - me, 3)
    part.wait("==", 3)
    same(tensor.local, [[0, 0, 2 - me]] * 2)
    same(tensor.signal_fetch(), [[3]])
    same(part.get(1 - me), [[1 + me]] * 2)
    tensor[0].get_into(fetched := np.zeros(3, "f4"), 1 - me)
    same(fetched, [0, 0, 1 + me])
    assert len(tensor.device_handle().raw) == 440
    tensor.barrier()
    tensor.clear_data()
    tensor.clear_signals()
    assert not tensor.get(me).any() and not tensor.signal_fetch().any()

    gate = SymmetricTensor.signal_only(team=team)
    gate.signal_all()
    gate.consume(2)
    same(gate.signal_fetch(), [0])


def start_again_and_exit(job):
    made = from_first(np.frombuffer(isomem.get_unique_id(), "u1"))
    isomem.finalize()
    assert isomem.init_status() is STATUS.NOT_STARTED
    isomem.init(unique_id=made.tobytes(), rank=job.me, size=2)
    assert isomem.my_pe() == job.me
    isomem.barrier_all()
    if job.me == 0:
        isomem.global_exit(0)
    isomem.barrier_all()
    raise AssertionError("global_exit has left a PE running")


if __name__ == "__main__":
    report_uses(sys.argv[1:])
    start()
    for part in (
        instances,
        memory,
        teams,
        transfers,
        signals_and_streams,
        waits,
        proxy_channels,
        memory_channels,
        tensors,
    ):
        part(Job())
    sessions()
    start_again_and_exit(Job())
