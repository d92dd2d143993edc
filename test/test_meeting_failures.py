"""A meeting that fails says why and can be tried again, and strangers cannot make it fail."""

import hmac
import os
import resource
import signal
import socket
import struct
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from meetings import (
    BROKEN,
    DENIED,
    EXHAUSTED,
    MISMATCH,
    MISUSE,
    SETTING,
    SYSTEM,
    TIMEOUT,
    assert_error,
    assert_met,
    assert_refused,
    ended,
)
from outcomes import success

WAYS = ("id", "address")
KEY = {"ISOMEM_JOB_KEY": "the key of this test"}
PROOF, HELLO, SHARE, FETCH = range(4)
ADMITTED, WELCOME = 12, 13


def preamble(magic=b"isomeet?", version=1):
    return struct.pack("=8sIIQ", magic, version, 0, 0)


class MockPe:
    """Is admitted as a PE, and then does only what the test tells it to."""

    def __init__(self, party, rank, size):
        self.link = party.connect()
        self.link.sendall(preamble())
        self.link.recv(24, socket.MSG_WAITALL)
        key = hmac.digest(bytes(32), KEY["ISOMEM_JOB_KEY"].encode(), "sha256")

        def signature(purpose, answer):
            return hmac.digest(key, struct.pack("=Q", purpose) + greeting + answer, "sha256")

        greeting = struct.pack("=8sIii76x32s", b"isomem/1", 0x4D000001, 0, rank, os.urandom(32))
        self.send(PROOF, greeting + signature(1, bytes(len(greeting))))
        self.send(PROOF, signature(3, self.expect(PROOF)[: len(greeting)]))
        self.send(HELLO, struct.pack("=iiQQQQ64s", rank, size, 0, 1, rank, 1, b"mock"))
        self.expect(ADMITTED)

    def send(self, kind, body=b"", number=0):
        self.link.sendall(struct.pack("=IiI", kind, number, len(body)) + body)

    def expect(self, kind):
        got, _, size = struct.unpack("=IiI", self.link.recv(12, socket.MSG_WAITALL))
        assert got == kind
        return self.link.recv(size, socket.MSG_WAITALL) if size else b""


@pytest.mark.parametrize(
    ("rank", "size", "code", "named"),
    [
        (2, 2, MISUSE, "rank 2"),
        (-1, 2, MISUSE, -1),
        (0, 0, MISUSE, 0),
        (1, 20000, EXHAUSTED, 16384),
    ],
)
def test_a_rank_or_size_out_of_range(party, rank, size, code, named):
    assert_refused(party.pe(rank, size), code, named)


@pytest.mark.parametrize(
    ("address", "named"),
    [
        ("127.0.0.1", "no port"),
        ("tcp://[::1]", "no port"),
        ("127.0.0.1:0", "no port"),
        ("127.0.0.1:65536", "no port"),
        ("127.0.0.1:12x", "no port"),
        (":{}", "no host"),
        ("::1:{}", "brackets"),
        ("udp://127.0.0.1:{}", "TCP"),
        ("0.0.0.0:{}", "wildcard"),
        ("[::]:{}", "wildcard"),
    ],
)
def test_an_address_that_cannot_be_used(party, address, named):
    assert_refused(party.pe(0, 1, address=address.format(party.port)), MISUSE, named)


def test_a_socket_that_is_not_bound_to_the_address(party):
    with socket.socket() as unbound:
        for lent, named in ((unbound, "not a bound"), (party.reserve(), party.address)):
            how = {"pass_fds": [lent.fileno()]}
            assert_refused(party.pe(0, socket=lent.fileno(), how=how), MISUSE, named)


def test_a_port_in_use(party):
    party.reserve(port=party.port).listen()
    free = f"127.0.0.1:{party.reserve().getsockname()[1]}"
    error, met = success(ended(party.pe(0, 1, then={"address": free})))
    assert_error(error, SYSTEM, party.port, "in use")
    assert met == "met 0 beside 1"


@pytest.mark.parametrize("way", WAYS)
def test_a_rank_taken_twice(party, way):
    first = party.pe(0, 3, way)
    for pe in [first, party.pe(1, 3, way), party.pe(1, 3, way)]:
        assert_refused(pe, MISUSE, "rank 1", "twice")


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("name", "wrong", "right"), [("size", 4, 2), ("heap", 1 << 21, 1 << 20)])
def test_pes_that_disagree_are_told_and_may_try_again(party, way, name, wrong, right):
    pes = [party.pe(at, way=way, then={name: right}, **{name: (right, wrong)[at]}) for at in (0, 1)]
    for rank, pe in enumerate(pes):
        error, met = success(ended(pe))
        assert_error(error, MISMATCH, "PE 1", wrong, right)
        assert met == f"met {rank} beside 2"


def test_a_retry_on_a_new_thread_is_not_given_the_old_error(party):
    pes = [party.pe(0, 3, then={"size": 2})]  # which waits to tell PE 2
    pes += [party.pe(1, 4, scenario="retry_on_new_thread", then={"size": 2})]
    for rank, pe in reversed(list(enumerate(pes))):
        error, met = success(ended(pe))
        assert_error(error, MISMATCH)
        assert met == f"met {rank} beside 2"


def test_a_pe_that_comes_just_after_the_failure_is_told_too(party):
    first = party.pe(0, 3)
    assert_refused(party.pe(1, 4), MISMATCH)
    assert_refused(party.pe(2, 3), MISMATCH, "PE 1")
    assert_refused(first, MISMATCH)


@pytest.mark.parametrize("hasty", [0, 1])
def test_every_pe_lists_the_ranks_that_never_came(party, hasty):
    first = party.pe(0, 9, timeout=60 if hasty else 3, env=KEY)
    for rank in (3, 7):
        MockPe(party, rank, 9)
    second = party.pe(1, 9, timeout=3 if hasty else 60, env=KEY)
    for rank, pe in enumerate([first, second]):
        message = assert_refused(pe, TIMEOUT, "PEs 2,4-6,8")
        assert ("rendezvous_timeout" in message) == (rank == hasty)


def test_pe_0_never_comes(party):
    assert_refused(party.pe(1, timeout=2), TIMEOUT, "PE 0", f"127.0.0.1:{party.port}", "refused")


def test_the_setting_limits_the_wait_if_the_attribute_does_not(party):
    alone = party.pe(0, timeout=0, env={"ISOMEM_RENDEZVOUS_TIMEOUT": "2"})
    assert_refused(alone, TIMEOUT, "PE 1", "ISOMEM_RENDEZVOUS_TIMEOUT")


def test_a_later_wait_names_the_pe_that_it_waits_for(party):
    first = party.pe(0, heap_timeout=1, env=KEY)
    MockPe(party, 1, 2).expect(WELCOME)
    assert_refused(first, TIMEOUT, "PE 1", "heap_timeout")


def test_a_pe_that_dies_while_others_are_awaited(party):
    first = party.pe(0, 3, env=KEY)
    MockPe(party, 1, 3).link.close()
    assert_refused(party.pe(2, 3, env=KEY), BROKEN, "PE 1 on host mock")
    assert_refused(first, BROKEN, "PE 1 on host mock")


def test_a_pe_that_cannot_make_its_world_tells_the_others_why(party):
    def forbid_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    first = party.pe(0, env=KEY)
    second = ended(party.pe(1, env=KEY, how={"preexec_fn": forbid_files}))
    assert second.returncode == 1, second
    assert second.stdout[-30:] in assert_refused(first, BROKEN, "PE 1", "failed")


def fork_and_die(pe):
    pe.stdin.write("\n")
    pe.stdin.flush()
    pe.wait(60)


def test_a_child_forked_during_the_start_does_not_hide_the_death_of_pe_0(party):
    first = party.pe(0, 3, scenario="fork_during_start", env=KEY, how={"stdin": subprocess.PIPE})
    other = MockPe(party, 1, 3)
    fork_and_die(first)
    assert other.link.recv(1) == b""
    assert_met(party.all(1))  # the port is free


def test_a_child_forked_during_the_start_does_not_hide_the_death_of_a_caller(party):
    listener = party.reserve(port=party.port)
    listener.listen()
    pe = party.pe(1, scenario="fork_during_start", how={"stdin": subprocess.PIPE})
    link = party.enter_context(listener.accept()[0])
    link.settimeout(60)
    assert link.recv(24, socket.MSG_WAITALL) == preamble()
    fork_and_die(pe)
    assert link.recv(1) == b""


@pytest.mark.parametrize(
    "message",
    [
        pytest.param(struct.pack("=IiI", SHARE, 0, 1 << 30), id="too long"),
        pytest.param(struct.pack("=IiI", 99, 0, 0), id="of no kind"),
        pytest.param(struct.pack("=IiIi", FETCH, 5, 4, 0), id="of no round"),
    ],
)
def test_a_pe_that_sends_a_bad_message_is_lost(party, message):
    first = party.pe(0, env=KEY)
    MockPe(party, 1, 2).link.sendall(message)
    assert_refused(first, BROKEN, "PE 1 on host mock")


def test_a_wrong_key_is_refused_and_the_meeting_goes_on(party):
    first = party.pe(0, env=KEY)
    assert_refused(party.pe(1, env={"ISOMEM_JOB_KEY": "x" * 16}), DENIED, "key", "ISOMEM_JOB_KEY")
    assert_refused(party.pe(1, env={"ISOMEM_JOB_KEY": "x" * 15}), SETTING, "ISOMEM_JOB_KEY", 16)
    assert_refused(party.pe(1), DENIED, "key", party.home / ".isomem-key")
    assert_met([first, party.pe(1, env=KEY)])


def test_a_timeout_mentions_those_who_were_turned_away(party):
    first = party.pe(0, 3, env=KEY)
    assert_refused(party.pe(2, 3), DENIED)
    caller = party.connect()
    caller.sendall(preamble(version=2))
    assert caller.recv(24, socket.MSG_WAITALL) == preamble(b"isomeet!")
    for pe in (party.pe(1, 3, env=KEY, timeout=3), first):
        assert_refused(pe, TIMEOUT, "PE 2", "127.0.0.1", "key is wrong", "version 2")


def test_strays_neither_stall_nor_end_a_meeting(party):
    first = party.pe(0)
    starts = [b"", b"iso", b"GET / HTTP/1.1\r\n" * 4, preamble(), preamble() + b"\xff" * 64]
    starts += [preamble() + struct.pack("=IiI", kind, 0, 160) + bytes(160) for kind in (0, 1)]
    for start in starts * 30:
        with suppress(ConnectionError):
            party.connect().sendall(start)
    assert len(list(Path(f"/proc/{first.pid}/fd").iterdir())) < 60
    assert_met([first, party.pe(1, timeout=8)])  # sooner than a stranger's time is up


@pytest.mark.parametrize(
    ("answer", "code", "named"),
    [(preamble(b"isomeet!", 2), MISMATCH, "version 2"), (b"x" * 24, BROKEN, "something else")],
)
def test_another_version_or_program_answers(party, answer, code, named):
    listener = party.reserve(port=party.port)
    listener.listen()
    pe = party.pe(1)
    party.enter_context(listener.accept()[0]).sendall(answer)
    assert_refused(pe, code, named)


def test_too_few_descriptors_in_pe_0(party):
    how = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    for pe in (party.pe(1, 100), party.pe(0, 100, how=how)):
        assert_refused(pe, EXHAUSTED, "PE 0", "ulimit -n")


@pytest.fixture
def orphan(party):
    """An id whose maker still listens, but never meets."""
    party.pe(0, way="id")
    assert_refused(party.pe(1, way="id", size=0), MISUSE)  # which has waited for the file
    return bytearray(party.id_file.read_bytes())


def with_id(party, contents, rank=1):
    (party.home / "other").write_bytes(contents)
    return party.start(rank=rank, id=party.home / "other")


def test_a_damaged_id(party, orphan):
    for at in (0, 8, 40, 66, 255):
        damaged = orphan.copy()
        damaged[at] ^= 1
        assert_refused(with_id(party, damaged), DENIED, "damaged")
    assert_refused(with_id(party, orphan[:128]), DENIED, "damaged")
    assert_refused(with_id(party, b""), DENIED, "empty")


def test_an_id_of_another_version(party, orphan):
    orphan[8] = 2
    checksum = 0xCBF29CE484222325
    for byte in orphan[:-8]:
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    assert_refused(with_id(party, orphan[:-8] + struct.pack("=Q", checksum)), MISMATCH, "version 2")


def test_only_the_maker_of_an_id_can_be_pe_0(party, orphan):
    assert_refused(with_id(party, orphan, rank=0), MISUSE, "another process made it")


def test_an_id_whose_meeting_has_begun_without_this_pe(party):
    for pe in party.all(2, way="id", scenario="end"):
        assert pe.stdout.readline().startswith("ready")
    assert_refused(party.pe(1, way="id"), BROKEN, "taken twice")


@pytest.mark.parametrize(
    ("oddity", "code", "named"),
    [
        ({"odd_pe": 0, "odd_interface": "nowhere0"}, SETTING, "nowhere0"),
        ({"odd_pe": 2, "odd_rank": 7}, MISUSE, "rank 7"),
        ({"odd_pe": 2, "odd_rank": 1}, MISUSE, "all-gather"),
        ({"odd_pe": 1, "odd_level": 77}, MISUSE, "level 77"),
        ({"odd_pe": 0, "odd_transports": "pigeon"}, SETTING, "pigeon"),
    ],
)
def test_one_pes_failure_leaves_nobody_in_the_all_gather(party, oddity, code, named):
    lines = success(ended(party.start("gathered", size=3, **oddity)))
    assert len(lines) == 3
    for line in lines:
        assert_error(line, code, named)


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda path: path.chmod(0o640), "open to other users"),
        (lambda path: path.write_text("\n"), "too short"),
        (lambda path: os.chown(path, 12345, -1), "another user"),
    ],
)
def test_a_key_file_that_is_not_safe(party, spoil, named):
    assert_met(party.all(1))
    try:
        spoil(party.home / ".isomem-key")
    except OSError:
        pytest.skip("only root can give a file away")
    assert_refused(party.pe(0, 1), DENIED, party.home / ".isomem-key", named)


def test_a_home_in_which_no_key_can_be_made(party):
    assert_refused(party.pe(0, 1, env={"HOME": str(party.home / "no")}), SYSTEM, "ISOMEM_JOB_KEY")
