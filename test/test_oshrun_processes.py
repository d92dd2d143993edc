"""How oshrun starts, signals and ends processes, whether or not they use the library."""

import os
import select
import signal
import sys
import time
from contextlib import ExitStack
from subprocess import PIPE

import pytest

FORWARDED = [
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP),
    *(signal.SIGUSR1, signal.SIGUSR2),
]

# Prints each signal that it gets.
LISTENER = """if True:
    import signal
    watched = signal.valid_signals() - {signal.SIGCONT}
    signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    number = "ready"
    while True:
        print(number, flush=True)
        number = int(signal.sigwait(watched))
"""


def lines_from(job, count):
    return [job.stdout.readline().strip() for _ in range(count)]


@pytest.fixture
def watch():
    """Takes process ids, and gives a function that says whether all end in so many seconds."""
    with ExitStack() as stack:

        def watch(numbers):
            handles = [os.pidfd_open(int(number)) for number in numbers]
            for handle in handles:
                stack.callback(os.close, handle)
            return lambda seconds: all(select.select([h], [], [], seconds)[0] for h in handles)

        yield watch


def test_pes_that_succeed_may_end_at_different_times(isomem):
    done = isomem.run(2, "sh", "-c", "test $ISOMEM_PE = 0 || { sleep 1.5; echo late; }")
    assert (done.returncode, done.stdout, done.stderr) == (0, "late\n", "")


@pytest.mark.plain_only
def test_the_largest_job(isomem):
    done = isomem.run(1024, "printenv", "ISOMEM_PE")
    if "ulimit" in done.stderr:
        pytest.skip(done.stderr)
    assert sorted(map(int, done.stdout.split())) == list(range(1024))


@pytest.mark.parametrize(
    ("how", "status", "line"),
    [
        ("exit 7", 7, "PE 2 exited with status 7"),
        ("kill -KILL $$", 137, "PE 2 was killed by signal 9 (Killed)"),
    ],
)
def test_one_failure_ends_the_others_even_if_they_ignore_sigterm(isomem, how, status, line):
    script = f"test $ISOMEM_PE = 2 && {how}; exec sleep 1000"
    done = isomem.run(
        4, "sh", "-c", script, preexec_fn=lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN)
    )
    assert (done.returncode, done.stderr) == (status, f"oshrun: {line}\n")


def test_sigterm_comes_before_sigkill(isomem):
    script = 'test $ISOMEM_PE = 0 && { read go; exit 3; }; exec "$@"'
    job = isomem.start(2, "sh", "-c", script, "sh", sys.executable, "-c", LISTENER, stdin=PIPE)
    assert lines_from(job, 1) == ["ready"]
    assert job.communicate("\n") == ("15\n", "oshrun: PE 0 exited with status 3\n")


@pytest.mark.parametrize(
    ("program", "status", "reason"),
    [
        ("no-such-program", 127, "it is neither on PATH nor in the current directory"),
        ("./missing", 127, "No such file or directory"),
        ("./script", 127, "its interpreter is missing; check its #! line"),
        ("./data", 126, "Permission denied"),
    ],
)
def test_a_program_that_cannot_run_gets_one_line(isomem, tmp_path, program, status, reason):
    (tmp_path / "data").touch()
    (tmp_path / "script").write_text(f"#!{tmp_path}/missing\n")
    (tmp_path / "script").chmod(0o755)
    done = isomem.run(8, program, cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert (done.returncode, done.stderr) == (status, f'oshrun: cannot run "{program}": {reason}\n')


def test_signals_are_forwarded_once_and_a_second_sigint_kills(isomem):
    job = isomem.start(2, sys.executable, "-c", LISTENER)
    assert lines_from(job, 2) == ["ready"] * 2
    for number in FORWARDED:
        job.send_signal(number)
        assert lines_from(job, 2) == [str(int(number))] * 2
    job.send_signal(signal.SIGINT)
    assert job.communicate() == ("", "oshrun: the job was ended by signal 2 (Interrupt)\n")
    assert job.returncode == -signal.SIGINT


def test_sigterm_ends_a_job_even_if_its_pes_are_stopped(isomem):
    job = isomem.start(2, "sh", "-c", "echo $$; exec sleep 1000")
    for process in lines_from(job, 2):
        os.kill(int(process), signal.SIGSTOP)
    job.terminate()
    assert job.communicate() == ("", "oshrun: the job was ended by signal 15 (Terminated)\n")
    assert job.returncode == 143


def test_a_signal_that_oshrun_was_told_to_ignore_is_not_forwarded(isomem):
    command = (isomem.bin("oshrun"), "-n", 1, sys.executable, "-c", LISTENER)
    job = isomem.start(None, "nohup", *command)
    assert lines_from(job, 1) == ["ready"]
    job.send_signal(signal.SIGHUP)
    job.send_signal(signal.SIGUSR1)
    assert lines_from(job, 1) == [str(int(signal.SIGUSR1))]


def test_a_stalled_reader_stalls_neither_a_failure_nor_a_signal(isomem, watch):
    script = "echo $$; read go; test $ISOMEM_PE = 0 && exec yes; exec sleep 1000"
    job = isomem.start(2, "sh", "-c", script, stdin=PIPE)
    processes = lines_from(job, 2)
    gone_within = watch(processes)
    job.stdin.close()
    assert lines_from(job, 1) == ["y"]
    time.sleep(0.3)  # for the pipe to fill
    os.kill(int(processes[0]), signal.SIGKILL)
    assert gone_within(60)
    job.terminate()
    assert job.wait() == 137
    assert job.stderr.read().endswith(" was killed by signal 9 (Killed)\n")


def test_killing_oshrun_kills_the_pes_and_their_children(isomem, watch):
    script = "trap '' HUP TERM IO; sleep 1000 & echo $!; echo $$; wait"
    job = isomem.start(3, "sh", "-c", script)
    gone_within = watch(lines_from(job, 6))
    job.kill()
    assert gone_within(60)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_pe_that_leaves_the_process_group_still_ends(isomem, watch, number):
    script = "import os, signal; os.setpgid(0, 0); print(os.getpid(), flush=True); signal.pause()"
    job = isomem.start(3, sys.executable, "-c", script)
    gone_within = watch(lines_from(job, 3))
    job.send_signal(number)
    assert gone_within(60)


def test_what_the_pes_leave_running_is_gone_before_oshrun_ends(isomem, watch):
    script = "sleep 1000 & echo $!; setsid sh -c 'sleep 1000 & echo $!; echo $$; wait' & read go"
    job = isomem.start(1, "sh", "-c", script, stdin=PIPE)
    gone_within = watch(lines_from(job, 3))
    assert job.communicate("\n") == ("", "")
    assert job.returncode == 0
    assert gone_within(0)


def test_a_child_that_oshrun_inherits_is_left_alone(isomem):
    script = 'exec "$0" -n 2 echo text > >(exec setsid sh -c "sort; echo sorted")'
    done = isomem.run(None, "bash", "-c", script, isomem.bin("oshrun"))
    assert done.stdout == "text\ntext\nsorted\n"
