"""Each way to meet without a launcher, and how such a job ends."""

import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from jobs import output_of
from meetings import MISUSE, assert_error, assert_met, ended
from outcomes import assert_names, success

WAYS = ("id", "address")


def listening_addresses(pe):
    """As /proc/net has them."""
    own = {str(link.readlink()) for link in Path(f"/proc/{pe.pid}/fd").iterdir()}
    tables = (path.read_text() for path in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines()[1:])
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("way", WAYS)
def test_pes_meet(party, way, size):
    assert_met(party.all(size, way=way))


def test_pes_fetch_each_others_addresses_for_tcp(party):
    assert_met(party.all(4, env={"ISOMEM_TRANSPORTS": "tcp"}), beside=1)


def test_others_may_start_before_pe_0(party):
    others = [party.pe(rank, 3) for rank in (1, 2)]
    while not (party.home / ".isomem-key").exists():
        time.sleep(0.01)
    time.sleep(0.3)
    assert_met([party.pe(0, 3), *others])


def test_an_address_may_be_written_in_many_ways(party):
    forms = ["localhost:{}", " TCP://127.0.0.1:{}/\n", "tcp4://127.0.0.1: {}", "'[127.0.0.1]:{}'"]
    assert_met([party.pe(at, 4, address=form.format(party.port)) for at, form in enumerate(forms)])


def test_an_address_of_ipv6(party):
    try:
        port = party.reserve("::1").getsockname()[1]
    except OSError:
        pytest.skip("this host has no IPv6")
    schemes = enumerate(("tcp://", "tcp6://", ""))
    assert_met([party.pe(at, 3, address=f"{scheme}[::1]:{port}") for at, scheme in schemes])


def test_pe_0_listens_at_that_address_alone_and_only_until_all_have_come(party):
    first = party.pe(0, scenario="end")
    caller = party.connect()
    caller.sendall(b"isomeet?" + bytes(16))
    caller.recv(1)  # by now its descriptors stay as they are
    assert listening_addresses(first) == [f"0100007F:{party.port:04X}"]
    party.pe(1, scenario="end")
    assert first.stdout.readline() == "ready 0\n"
    assert listening_addresses(first) == []


def test_pe_0_uses_the_callers_socket_and_leaves_it_open(party):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound.getsockname()[1]}"
        lent = {"socket": bound.fileno(), "how": {"pass_fds": [bound.fileno()]}}
        for _ in range(2):
            other = party.pe(1, address=address)
            assert_met([party.pe(0, address=address, **lent), other])


@pytest.mark.parametrize("scenario", ["forked", "gathered"])
def test_children_meet_by_their_parents_id_or_by_an_all_gather(party, scenario):
    lines = success(ended(party.start(scenario, size=4)))
    assert lines == [f"met {rank} beside 4" for rank in range(4)]


def test_threads_hold_several_meetings_at_once(party):
    assert success(ended(party.start("threads"))) == []


def test_unused_ids_are_bounded_and_a_used_one_is_spent(party):
    lines = success(ended(party.start("unused_ids", rank=0, size=1)))
    assert len(lines) == 2
    for line in lines:
        assert_error(line, MISUSE, "shmemx_get_uniqueid")


@pytest.mark.parametrize("way", WAYS)
def test_500_cycles_leave_descriptors_and_memory_flat(isomem, party, way):
    cycles = 30 if isomem.sanitized else 500
    # glibc counts its caches of freed blocks, and each new thread's arena, as memory in use.
    exact = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1"}
    for pe in party.all(2, way=way, scenario="cycles", cycles=cycles, env=exact):
        descriptors, allocated, resident_kib = map(int, success(ended(pe, 240))[0].split())
        assert descriptors == 0
        if not isomem.sanitized:
            assert allocated < 16 * cycles  # half of what the least leak would take
            assert resident_kib < 1024


def test_racing_pes_make_one_private_key_file(party):
    assert_met(party.all(8))
    (made,) = party.home.iterdir()
    assert (made.name, made.stat().st_mode & 0o777) == (".isomem-key", 0o600)


def test_the_key_may_be_a_setting_which_is_never_shown(isomem, party):
    secret = "correct-horse-battery-staple"
    env = {"ISOMEM_JOB_KEY": secret, "SHMEM_INFO": "1", "SHMEM_DEBUG": "1"}
    first, second = map(ended, party.all(2, env=env))
    assert (first.returncode, second.returncode) == (0, 0)
    assert list(party.home.iterdir()) == []
    for shown in (first.stdout + first.stderr, output_of(isomem.bin("oshinfo"), env=env)):
        assert "ISOMEM_JOB_KEY is set" in shown
        assert secret not in shown


def test_the_setting_may_hold_what_the_file_does(party):
    assert_met(party.all(1))
    env = {"ISOMEM_JOB_KEY": (party.home / ".isomem-key").read_text()}
    assert_met([party.pe(0), party.pe(1, env=env)])


@pytest.mark.parametrize(("who", "status"), [(0, 0), (0, 7), (1, 7), (2, 0)])
def test_a_global_exit_reaches_every_pe(party, who, status):
    for pe in party.all(4, scenario="end", deed="global_exit", who=who, status=status):
        done = ended(pe)
        assert (done.returncode, done.stderr) == (status, "")


def assert_lost(pes, who, *values):
    for pe in pes[:who] + pes[who + 1 :]:
        done = ended(pe)
        assert done.returncode == 1, done
        assert_names(done.stderr, f"PE {who} on host {socket.gethostname()}", *values)


@pytest.mark.parametrize(("who", "deed"), [(0, ""), (2, ""), (0, "fork")])
def test_a_killed_pe_ends_the_job_within_5_seconds(party, who, deed):
    pes = party.all(4, scenario="end", who=who, deed=deed, how={"stdin": subprocess.PIPE})
    for pe in pes:
        assert pe.stdout.readline().startswith("ready")
    pes[who].kill()
    began = time.monotonic()
    assert_lost(pes, who, "lost")
    assert time.monotonic() - began < 5


@pytest.mark.parametrize("who", [0, 1])
def test_a_pe_that_fails_tells_the_others_why(party, who):
    pes = party.all(3, scenario="end", who=who, deed="mistake")
    assert_lost(pes, who, "shmem_int_p")
    assert ended(pes[who]).returncode == 1


def test_a_pe_that_exits_without_finalizing_is_lost(party):
    assert_lost(party.all(3, scenario="end", who=1, deed="exit"), 1, "lost")


def test_a_stopped_pe_does_not_hold_up_the_news(party):
    pes = party.all(4, scenario="end", who=1)
    for pe in pes:
        assert pe.stdout.readline().startswith("ready")
    pes.pop().send_signal(signal.SIGSTOP)
    pes[1].kill()
    assert_lost(pes, 1, "lost")
