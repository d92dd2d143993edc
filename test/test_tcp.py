"""Jobs whose PEs talk over TCP on one machine."""

import random
import re
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from outcomes import from_each, refusal, success

pytestmark = pytest.mark.timeout(180)

TCP = {"ISOMEM_TRANSPORTS": "tcp"}


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile("test/programs/network.c")


def hold(isomem, program, pes, env):
    """A job that stands still, and the numbers of its processes."""
    job = isomem.start(pes, program, "hold", env=env, stdin=subprocess.PIPE)
    return job, [int(job.stdout.readline()) for _ in range(pes)]


def release(job, pes):
    stdout, stderr = job.communicate("\n", 60)
    assert (job.returncode, stderr) == (0, "")
    assert sorted(stdout.splitlines()) == from_each(pes, "done")


def tcp_sockets(pid):
    """(address, port, whether it listens) for each TCP socket of a process."""
    held = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(str(descriptor.readlink()))
    found = []
    for table in Path(f"/proc/{pid}/net").glob("tcp*"):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            if f"socket:[{row[9]}]" in held:
                address, port = row[1].split(":")
                found.append((address, int(port, 16), row[3] == "0A"))
    return found


def numbers(done):
    return [tuple(map(int, line.split())) for line in success(done)]


def test_a_job_on_one_node_has_no_socket_and_no_libcrypto(isomem, program):
    job, pids = hold(isomem, program, 2, {})
    for pid in pids:
        assert tcp_sockets(pid) == []
        assert "libcrypto" not in Path(f"/proc/{pid}/maps").read_text()
    release(job, 2)


@pytest.mark.parametrize("env", [TCP, {"ISOMEM_PES_PER_NODE": "2"}], ids=["tcp", "mixed"])
def test_a_job_on_one_machine_listens_on_loopback_only(isomem, program, env):
    job, pids = hold(isomem, program, 4, env)
    for pid in pids:
        assert [address for address, _, listens in tcp_sockets(pid) if listens] == ["0100007F"]
    release(job, 4)


def test_strays_and_garbage_are_dropped_and_the_job_goes_on(isomem, program):
    job, pids = hold(isomem, program, 4, TCP)
    noise = random.Random(1)
    with ExitStack() as strays:

        def connect(port):
            return strays.enter_context(socket.create_connection(("127.0.0.1", port), 60))

        for pid in pids:
            (port,) = (port for _, port, listens in tcp_sockets(pid) if listens)
            connect(port).close()
            for _ in range(20):
                connect(port)
            for _ in range(80):
                connect(port).sendall(b"GET / HTTP/1.0\r\n\r\n")
            for garbage in (noise.randbytes(200), bytes(4096), b"isomem/1" + bytes(500)):
                stray = connect(port)
                stray.sendall(garbage)
                with suppress(ConnectionResetError):
                    assert stray.recv(1) == b""
            assert len(tcp_sockets(pid)) < 25
        release(job, 4)


def test_a_stray_that_says_too_little_is_dropped_in_time(isomem, program):
    job, pids = hold(isomem, program, 2, TCP)
    (port,) = (port for _, port, listens in tcp_sockets(pids[0]) if listens)
    with socket.create_connection(("127.0.0.1", port), 60) as stray:
        stray.sendall(b"?")
        assert stray.recv(1) == b""
    release(job, 2)


@pytest.mark.parametrize("scenario", ["one_sided", "one_sided_after_polling", "children"])
def test_a_scenario(isomem, program, scenario):
    # A forked child cannot find what the parent's other threads held.
    env = {**TCP, "LSAN_OPTIONS": f"detect_leaks={int(scenario != 'children')}"}
    assert success(isomem.run(2, program, scenario, env=env)) == from_each(2, "done")


def test_an_idle_pe_sleeps(isomem, program):
    if isomem.sanitized:
        pytest.skip("a sanitizer may have a thread of its own")
    for wakes, microseconds in numbers(isomem.run(2, program, "idle", env=TCP)):
        assert wakes < 30  # ticking would be 1,000
        assert microseconds < 50_000


def test_all_flooding_all_ends_and_takes_little_memory(isomem, program):
    for (grown,) in numbers(isomem.run(4, program, "flood", env=TCP, timeout=150)):
        assert isomem.sanitized or grown < 16 * 1024  # each PE sends 190 MiB


def test_a_peer_that_vanishes_ends_the_job(isomem, program):
    refusal(isomem.run(2, program, "vanish", env=TCP), "PE 1", socket.gethostname())


def test_a_peer_that_computes_or_is_stopped_is_not_dead(isomem, program):
    done = isomem.run(3, program, "absent", 6000, env=TCP | {"ISOMEM_PEER_TIMEOUT": "2"})
    assert success(done) == from_each(3, "done")


@pytest.mark.parametrize("pe", [0, 3], ids=["caller", "callee"])
def test_running_out_of_descriptors_names_the_cure(isomem, program, pe):
    if isomem.sanitized:
        pytest.skip("the sanitizers need descriptors themselves")
    refusal(isomem.run(4, program, "no_descriptors", pe, env=TCP), "ulimit -n")


def test_a_wrong_interface_lists_the_right_ones(isomem, program):
    done = isomem.run(2, program, "peers", env=TCP | {"ISOMEM_NET_IFACE": "nowhere0"})
    refusal(done, "ISOMEM_NET_IFACE", "nowhere0", "lo")


@pytest.mark.parametrize("pes", [32, 320])
def test_a_pe_pays_only_for_the_peers_that_it_uses(isomem, program, pes):
    if isomem.sanitized:
        pytest.skip("so many sanitized processes take too much memory")
    done = isomem.run(pes, program, "footprint", env=TCP | {"SHMEM_DEBUG": "1"}, timeout=150)
    assert done.returncode == 0, done
    rows = [map(int, line.split()) for line in done.stdout.splitlines()]
    fetched = list(map(int, re.findall(r"(\d+) bytes from the launcher", done.stderr)))
    assert len(rows) == len(fetched) == pes
    connections, descriptors, kib = map(max, zip(*rows, strict=True))
    print(f"{pes} PEs: {connections=} {descriptors=} {kib=} fetched={max(fetched)}")
    peers = pes.bit_length() + 2  # in the barrier, and in the ring
    assert connections <= 2 * peers  # calls may be crossing
    assert descriptors <= 2 * peers + 24
    assert max(fetched) <= 400 * peers
    assert kib < 8 * 1024
