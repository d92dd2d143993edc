"""oshrun with programs that use the library: who is which PE, and how their jobs end."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest

from jobs import ROOT

UNFINALIZED = (
    "oshrun: PE 1 left the job without finalizing; call shmem_finalize before _exit or exec\n"
)


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile("test/programs/launch_job.c")


def greetings(pes):
    return sorted(f"PE {pe} of {pes}" for pe in range(pes))


def outcome(done):
    return done.returncode, sorted(done.stdout.splitlines()), done.stderr


@pytest.mark.parametrize("pes", [None, 1, 2, 16])
def test_each_pe_has_its_own_number(isomem, program, pes):
    assert outcome(isomem.run(pes, program)) == (0, greetings(pes or 1), "")


@pytest.mark.parametrize(
    ("action", "status", "line"),
    [
        (["exit", 3], 3, "oshrun: PE 1 exited with status 3\n"),
        (["raise", 11], 139, "oshrun: PE 1 was killed by signal 11 (Segmentation fault)\n"),
        (["raise", 9], 137, "oshrun: PE 1 was killed by signal 9 (Killed)\n"),
        (["_exit"], 1, UNFINALIZED),
        (["exec"], 1, UNFINALIZED),
        (["global_exit", 0], 0, ""),
        (["global_exit", 42], 42, ""),
    ],
)
def test_one_pe_ends_the_job_and_the_others_flush(isomem, program, tmp_path, action, status, line):
    assert outcome(isomem.run(3, program, *action, cwd=tmp_path)) == (status, greetings(3), line)


def test_a_mistake_on_every_pe_is_reported_once(isomem, program):
    done = isomem.run(4, program, "mistake")
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.startswith("isomem: ")
    assert "shmem_long_p" in line


def test_a_global_exit_waits_for_slow_exit_handlers(isomem, program):
    done = isomem.run(2, program, "global_exit", 5, "slowly")
    assert outcome(done) == (5, [*greetings(2), "handler 0", "handler 1"], "")


def test_a_global_exit_does_not_wait_for_ever(isomem, program):
    done = isomem.run(2, "sh", "-c", '"$0" global_exit 0; exec sleep 1000', program)
    line = "oshrun: ended what still ran 5 s after shmem_global_exit\n"
    assert outcome(done) == (0, greetings(2), line)


def test_a_failure_after_finalize_sets_the_status_and_ends_nobody(isomem, program):
    done = isomem.run(2, program, "finalize-then-exit", 4)
    assert outcome(done) == (4, [*greetings(2), "handler 0"], "oshrun: PE 1 exited with status 4\n")


def test_the_library_can_start_again(isomem, program):
    done = isomem.run(2, program, "finalize-then-init", -1)
    assert outcome(done) == (0, [*greetings(2), "again 0", "again 1"], "")


def test_a_pe_that_does_not_start_again_fails_those_who_do(isomem, program):
    done = isomem.run(3, program, "finalize-then-init", 2)
    line = (
        "oshrun: PE 2 ended without calling shmem_init again, while other PEs wait for it there\n"
    )
    assert (done.returncode, done.stderr) == (1, line)


@pytest.mark.parametrize(("absentee_delay", "others_delay"), [(0, 0.3), (0.3, 0)])
def test_a_pe_that_never_starts_fails_those_who_do(isomem, program, absentee_delay, others_delay):
    script = f'test $ISOMEM_PE = 1 && exec sleep {absentee_delay}; sleep {others_delay}; exec "$0"'
    line = "oshrun: PE 1 ended without calling shmem_init, while other PEs wait for it there\n"
    assert outcome(isomem.run(3, "sh", "-c", script, program)) == (1, [], line)


def test_a_script_may_run_one_program_after_another(isomem, program):
    done = isomem.run(3, "sh", "-c", '"$0" && "$0" && true', program)
    assert outcome(done) == (0, sorted(greetings(3) * 2), "")


@pytest.mark.parametrize("then", ["exit 0", "exec sleep 1000", '"$0"; exit 0'])
def test_a_script_cannot_hide_that_its_program_left_early(isomem, program, then):
    done = isomem.run(2, "sh", "-c", f'"$0" _exit; {then}', program)
    assert (done.returncode, done.stderr) == (1, UNFINALIZED)


@pytest.mark.parametrize("when", ["finalize-after-system", "finalize-then-system"])
def test_a_program_that_a_pe_starts_is_a_job_of_its_own(isomem, program, when):
    done = isomem.run(2, program, when, '"$PROGRAM"', env={"PROGRAM": str(program)})
    assert outcome(done) == (0, sorted(greetings(1) + greetings(2)), "")


def test_a_pe_may_run_oshrun(isomem, program):
    env = {"OSHRUN": str(isomem.bin("oshrun")), "PROGRAM": str(program)}
    done = isomem.run(2, program, "finalize-after-system", '"$OSHRUN" -n 3 "$PROGRAM"', env=env)
    assert outcome(done) == (0, sorted(greetings(2) + greetings(3)), "")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ('{ "$0" wait & } | { read started; "$0"; }', "is already PE 0"),
        ('ISOMEM_PE=1 ISOMEM_NPES=2 exec "$0"', "there is no PE 1 in a job of 1"),
    ],
)
def test_a_rank_that_is_taken_or_missing_is_refused(isomem, program, script, reason):
    done = isomem.run(1, "sh", "-c", script, program)
    refusal, ending = done.stderr.splitlines()
    assert reason in refusal
    assert (done.returncode, ending) == (1, "oshrun: PE 0 exited with status 1")


def test_two_jobs_at_once_never_meet(isomem, program):
    first = isomem.start(2, program, "wait")
    assert sorted(first.stdout.readline().strip() for _ in range(2)) == greetings(2)
    assert outcome(isomem.run(3, program)) == (0, greetings(3), "")
    assert isomem.run(2, program, "exit", 3).returncode == 3
    first.terminate()
    assert first.communicate() == ("", "oshrun: the job was ended by signal 15 (Terminated)\n")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_nothing_is_left_of_a_job_that_is_killed(isomem, program, tmp_path, number):
    alive, held = os.pipe()  # every process of the job inherits the write end
    script = 'echo $ISOMEM_LAUNCHER; setsid "$0" wait & wait'
    env = {"TMPDIR": str(tmp_path), "HOME": str(tmp_path)}
    job = isomem.start(2, "sh", "-c", script, program, pass_fds=[held], cwd=tmp_path, env=env)
    os.close(held)
    *printed, socket, _ = sorted(job.stdout.readline().strip() for _ in range(4))
    assert printed == greetings(2)
    assert socket in Path("/proc/net/unix").read_text()
    job.send_signal(number)
    with os.fdopen(alive) as pipe:
        assert pipe.read() == ""
    job.wait()
    assert socket not in Path("/proc/net/unix").read_text()
    assert list(tmp_path.iterdir()) == []


PROTOCOL = re.findall(r"protocol_version = (\d+)", (ROOT / "src/launch/protocol.hpp").read_text())[
    0
]

# Stands in for another build of the library. The numbers are those of src/launch/protocol.hpp.
OTHER_LIBRARY = """if True:
    import os, socket, struct, sys
    version, verb, me = int(sys.argv[1]), int(sys.argv[2]), int(os.environ["ISOMEM_PE"])
    launcher = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    launcher.connect("\\0" + os.environ["ISOMEM_LAUNCHER"])
    launcher.send(struct.pack("IIi", version, 0, me))
    launcher.recv(100)
    launcher.send(struct.pack("IIi", version, verb, 0) + bytes(8 + me))
    launcher.recv(100)
"""


@pytest.mark.parametrize(
    ("version", "verb", "reason"),
    [
        (999, 1, "use the oshrun that was installed with the library"),
        (PROTOCOL, 1, "link every PE with the same Isomem"),
        (PROTOCOL, 999, "sent a packet that the launcher's protocol does not allow"),
    ],
)
def test_pes_that_speak_differently_get_one_line(isomem, version, verb, reason):
    done = isomem.run(2, sys.executable, "-c", OTHER_LIBRARY, version, verb)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.endswith(reason)


# Asks for more than a socket holds, and does not read until oshrun has had to stop writing.
LARGE_FETCH = """if True:
    import os, socket, struct, sys, time
    me = int(os.environ["ISOMEM_PE"])
    launcher = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    launcher.connect("\\0" + os.environ["ISOMEM_LAUNCHER"])
    def ask(verb, number, body=b""):
        launcher.send(struct.pack("IIi", int(sys.argv[1]), verb, number) + body)
        time.sleep(0.1)
        return launcher.recv(1 << 17)
    ask(0, me)
    ask(1, 0, bytes([me]) * 384)
    parts = [ask(2, 0, struct.pack("ii", 1, 0) * 1000)]
    while struct.unpack_from("IIi", parts[-1])[2] != 0:
        parts.append(launcher.recv(1 << 17))
    print(b"".join(part[12:] for part in parts) == (b"\\1" * 384 + bytes(384)) * 1000)
    ask(3, 0)
"""


def test_a_pe_gets_a_large_batch_of_values_for_one_request(isomem):
    done = isomem.run(2, sys.executable, "-c", LARGE_FETCH, PROTOCOL)
    assert outcome(done) == (0, ["True", "True"], "")
