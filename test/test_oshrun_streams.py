"""Input and output under oshrun: pipes, files and terminals."""

import fcntl
import os
import pty
import random
import select
import shlex
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest


def test_only_pe_0_reads_the_input(isomem):
    done = isomem.run(3, "sh", "-c", "echo $ISOMEM_PE $(wc -l)", stdin="line\n" * 100_000)
    assert sorted(done.stdout.splitlines()) == ["0 100000", "1 0", "2 0"]


def test_input_that_the_job_does_not_read_is_left_for_the_next_command(isomem):
    script = '"$0" -n 2 sh -c "read -r first || true"; cat'
    assert (
        isomem.run(None, "sh", "-c", script, isomem.bin("oshrun"), stdin="a\nb\n").stdout == "b\n"
    )


def test_lines_written_in_pieces_stay_whole_and_in_order(isomem):
    script = """if True:
        import os
        me = os.environ["ISOMEM_PE"]
        for number in range(200):
            for piece in (f"{me} {number} ", me * (200_000 if number % 50 == 0 else 9), "\\n"):
                for stream in (1, 2):
                    os.write(stream, piece.encode())
    """
    done = isomem.run(4, sys.executable, "-c", script)
    for text in (done.stdout, done.stderr):
        lines = text.splitlines()
        assert len(lines) == 800
        for me in "0123":
            expected = [f"{me} {n} {me * (200_000 if n % 50 == 0 else 9)}" for n in range(200)]
            assert [line for line in lines if line[0] == me] == expected


def test_unfinished_lines_are_kept_apart(isomem):
    script = "printf out$ISOMEM_PE; printf err$ISOMEM_PE >&2"
    done = isomem.run(2, "sh", "-c", script, stderr=subprocess.STDOUT)
    assert sorted(done.stdout.split("\n")) == ["err0", "err1", "out0", "out1"]


def test_oshruns_line_comes_last_and_on_a_line_of_its_own(isomem):
    done = isomem.run(1, "sh", "-c", "seq 50000; printf end; exit 3", stderr=subprocess.STDOUT)
    assert done.stdout.endswith("\n50000\nend\noshrun: PE 0 exited with status 3\n")


def test_binary_output_of_one_pe_is_unchanged(isomem, tmp_path):
    noise = random.Random(1).randbytes(300_000)
    data = noise + bytes(3 << 20) + noise + b"\r"
    (tmp_path / "in").write_bytes(data)
    with (tmp_path / "in").open() as source, (tmp_path / "out").open("w") as sink:
        assert isomem.run(3, "cat", stdin=source, stdout=sink).returncode == 0
    assert (tmp_path / "out").read_bytes() == data


def test_an_endless_line_is_passed_on_before_it_ends(isomem):
    job = isomem.start(1, "sh", "-c", "head -c 3000000 /dev/zero; exec sleep 1000")
    assert job.stdout.read(1 << 20) == "\0" * (1 << 20)


def test_a_reader_that_goes_away_ends_the_job_quietly(isomem):
    job = isomem.start(3, "yes")
    assert job.stdout.readline() == "y\n"
    job.stdout.close()
    assert (job.stderr.read(), job.wait()) == ("", 141)


@pytest.mark.parametrize("program", ["echo", "yes"])
@pytest.mark.parametrize(
    ("redirection", "reason"),
    [(">/dev/full", "No space left on device"), (">&-", "Bad file descriptor")],
)
def test_a_write_error_is_reported(isomem, program, redirection, reason):
    done = isomem.run(None, "sh", "-c", f'"$0" -n 2 {program} {redirection}', isomem.bin("oshrun"))
    assert done.returncode == 1
    assert done.stderr == f"oshrun: cannot write to standard output: {reason}\n"


def test_closed_streams_do_no_harm_if_nobody_uses_them(isomem):
    done = isomem.run(None, "sh", "-c", '"$0" -n 2 true <&- >&- 2>&-', isomem.bin("oshrun"))
    assert done.returncode == 0


def test_a_slow_reader_of_a_nonblocking_pipe_loses_nothing(isomem):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    job = isomem.start(2, "seq", 100_000, stdout=writer)
    os.close(writer)
    time.sleep(0.3)
    with os.fdopen(reader) as output:
        assert (len(output.readlines()), job.wait()) == (200_000, 0)


class Terminal:
    """An interactive shell on a pseudo-terminal that does not echo."""

    def __init__(self, isomem):
        self.master, slave = pty.openpty()
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self.unread = ""
        self.shell = isomem.start(
            *(None, "bash", "--norc", "--noediting", "-ib"),
            env={"PS1": "shell> ", "HISTFILE": "", "OSHRUN": str(isomem.bin("oshrun"))},
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
        )
        os.close(slave)
        self.expect("shell> ")

    def type(self, keys):
        os.write(self.master, keys.encode())

    def launch(self, pes, *command, then=""):
        self.type(f'"$OSHRUN" -n {pes} {shlex.join(command)} {then}\n')

    def expect(self, text):
        """Waits for the text, and returns what came before it."""
        while text not in self.unread:
            assert select.select([self.master], [], [], 60)[0], f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.master, 4096).decode().replace("\r\n", "\n")
        before, _, self.unread = self.unread.partition(text)
        return before


@pytest.fixture
def terminal(isomem):
    opened = Terminal(isomem)
    yield opened
    os.close(opened.master)  # the shell passes the hang-up on to its jobs
    opened.shell.wait()


def test_pe_0_prompts_and_reads_the_terminal_to_its_end(terminal):
    script = 'test $ISOMEM_PE = 0 || exec cat; printf "name? "; read n; echo "hi $n"; wc -l'
    terminal.launch(2, "sh", "-c", script, then="; echo status $?")
    terminal.expect("name? ")
    terminal.type("Ada\none\ntwo\n\x04")
    assert terminal.expect("status 0\n") == "hi Ada\n2\n"


def test_lines_reach_a_terminal_without_a_flush(terminal):
    terminal.launch(1, "sed", "s/a/b/")  # sed writes through stdio
    terminal.type("aaa\n")
    assert terminal.expect("baa\n") == ""


def test_ctrl_c_ends_the_job_and_the_shells_loop(terminal):
    terminal.type('for n in 1 2; do "$OSHRUN" -n 1 sh -c "echo round $n; exec cat"; done\n')
    terminal.expect("round 1\n")
    terminal.type("cat runs\n")  # sh can lose a signal that comes just before its exec
    terminal.expect("cat runs\n")
    terminal.type("\x03")
    assert terminal.expect("shell> ").strip() == "oshrun: the job was ended by signal 2 (Interrupt)"


def test_a_background_job_leaves_the_terminal_alone_until_fg(terminal):
    terminal.launch(1, "sh", "-c", 'echo started; read line; echo "PE read $line"', then="&")
    terminal.expect("started\n")
    terminal.type("jobs\n")
    terminal.expect("Running")
    terminal.type("fg\n")
    terminal.expect("$line\"'\n")
    terminal.type("this\n")
    terminal.expect("PE read this\n")


def test_ctrl_z_suspends_the_job_and_fg_resumes_it(terminal):
    terminal.launch(1, "sh", "-c", 'echo "is $$."; read line; echo "PE read $line"')
    terminal.expect("is ")
    process = int(terminal.expect(".\n"))
    terminal.type("\x1a")
    terminal.expect("Stopped")
    while "(stopped)" not in Path(f"/proc/{process}/status").read_text():
        time.sleep(0.01)
    terminal.type("fg\nthis\n")
    terminal.expect("PE read this\n")


def test_a_pe_that_reads_the_terminal_itself_does_not_hang_the_job(terminal):
    terminal.launch(2, "cat", "/dev/tty", then="; echo status $?")
    [line] = terminal.expect("status 1\n").splitlines()
    assert line.startswith("oshrun: a PE tried to use the terminal directly")
