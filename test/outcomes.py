"""What a finished job must look like: a quiet success, or a failure with one line."""

import re


def assert_names(line, *values):
    """Each value is in the line, and not as a part of a longer word or number."""
    for value in values:
        assert re.search(rf"(?<![\w-]){re.escape(str(value))}(?!\w)", line), (value, line)


def only_line(done, *values):
    lines = done.stderr.splitlines()
    assert len(lines) == 1, done
    assert_names(lines[0], *values)
    return lines[0]


def refusal(done, *values):
    """The one line of a job that was ended on purpose, and not by a signal."""
    assert 0 < done.returncode < 126, done
    return only_line(done, *values)


def success(done):
    """The lines of output, sorted because PEs print in any order."""
    assert (done.returncode, done.stderr) == (0, ""), done
    return sorted(done.stdout.splitlines())


def from_each(pes, *words):
    """What say() in programs/scenario.h prints on all PEs, sorted."""
    return sorted(f"{word} {pe}" for word in words for pe in range(pes))


def assert_passed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ] 1 test(s)." in done.stdout + done.stderr


def assert_group_passed(done, group):
    assert done.returncode == 0, done.stdout + done.stderr
    planned = re.search(r"^1\.\.(\d+)$", done.stdout, re.MULTILINE)
    assert planned, done.stdout
    assert len(re.findall(r"^ok \d+", done.stdout, re.MULTILINE)) == int(planned[1]) > 0
    # A correct program gets no message, except one for each request that the heap refuses.
    assert len(done.stderr.splitlines()) == (2 if group == "memory" else 0), done.stderr
