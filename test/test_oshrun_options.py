"""oshrun's command line, what it gives each PE, and where it binds them."""

import os
import resource
import shlex
import signal
import sys

import pytest

from jobs import ROOT, output_of
from outcomes import success


def oshrun(isomem, *words, **how):
    return isomem.run(None, isomem.bin("oshrun"), *words, **how)


@pytest.mark.parametrize(
    "options",
    [
        *("-n 3", "-np 3", "--np 3", "--n 3", "-n3", "-np3", "--np=3", "-n 1 -n 3", "-n 3 --"),
        "--oversubscribe --allow-run-as-root -n 3",
        "-oversubscribe -bind-to none -n 3",
        "--bind-to=CORE:overload-allowed -n 3",
    ],
)
def test_spellings_of_options(isomem, options):
    done = oshrun(isomem, *options.split(), "sh", "-c", "echo $ISOMEM_PE/$ISOMEM_NPES")
    is_ignored = "CORE" in options and not isomem.has("HWLOC")
    warning = "oshrun: warning: --bind-to is ignored; build Isomem with hwloc\n"
    assert (done.returncode, done.stderr) == (0, warning * is_ignored), done
    assert sorted(done.stdout.split()) == ["0/3", "1/3", "2/3"]


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("", "no program to run"),
        ("-n 2", "no program to run"),
        ("true", 'as in oshrun -n 4 "true"'),
        ("true -n 2", "put it before the program"),
        ("-n", "-n needs a value"),
        *(
            (f"-n '{pes}' true", "from 1 to 1024")
            for pes in ("0", "-1", "1025", "2x", "", "9" * 30)
        ),
        ("-n 2 --bind-to moon true", '"moon"; give share, none, hwthread, core'),
        ("-n 2 -x =1 true", "give -x NAME or -x NAME=VALUE"),
        ("-x -n 2 true", 'cannot export "-n"'),
        ("-n 2 --hoist a true", 'unknown option "--hoist"; see oshrun --help'),
        ("-n 2 --oversubscribe=no true", "unknown option"),
        ("-n 2 --map-by core true", "give slots"),
        ("-n 2 --mca btl self true", "ISOMEM_LAUNCH_WITH"),
        ("-n 2 - true", "unknown option"),
        ("-n 2 '--two\nlines' true", r'"--two\x0alines"'),
    ],
)
def test_a_wrong_command_line_gets_one_line_with_the_cure(isomem, words, cure):
    done = oshrun(isomem, *shlex.split(words))
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert line.startswith("oshrun: ")
    assert cure in line


@pytest.mark.parametrize("option", ["-h", "--help"])
def test_help_succeeds_and_the_manual_has_each_of_its_options(isomem, option):
    done = oshrun(isomem, option)
    success(done)
    options = {word.rstrip(",") for word in done.stdout.split() if word.startswith("-")}
    assert {"-n", "-np", "-x", "--bind-to", "--oversubscribe"} <= options
    manual = (ROOT / "man/oshrun.1").read_text().replace("\\-", "-").split()
    assert options <= set(manual)


@pytest.mark.parametrize("option", ["-V", "--version"])
def test_version(isomem, option):
    version = isomem.settings["VERSION"]
    assert output_of(isomem.bin("oshrun"), option) == f"oshrun (Isomem) {version}\n"


def test_every_word_after_the_program_is_its_own(isomem):
    words = ["-n", "5", "--help", "--", "", "a b", "$HOME", ":"]
    assert isomem.run(1, "printf", r"%s\n", *words).stdout.splitlines() == words


def test_the_environment_is_inherited_and_x_adds_to_it(isomem):
    options = ["-x", "KEPT", "-x", "NEW=a=b c", "-xJOINED=1", "-x", "EMPTIED=", "-x", "UNSET"]
    script = 'echo "$KEPT|$OTHER|$NEW|$JOINED|${EMPTIED-no}|${UNSET-no}|${HWLOC_PLUGINS_PATH-no}"'
    env = {"KEPT": "k", "OTHER": "o", "EMPTIED": "e", "UNSET": None, "HWLOC_PLUGINS_PATH": None}
    done = isomem.run(2, "sh", "-c", script, options=options, env=env)
    assert done.stdout == "k|o|a=b c|1||no|no\n" * 2


def test_the_program_is_found_on_path_and_then_in_the_current_directory(isomem, tmp_path):
    for folder in (tmp_path, tmp_path / "bin"):
        folder.mkdir(exist_ok=True)
        (folder / "which-one").write_text(f"#!/bin/sh\necho {folder.name}\n")
        (folder / "which-one").chmod(0o755)
    assert (
        isomem.run(1, "which-one", cwd=tmp_path, env={"PATH": f"{tmp_path}/bin"}).stdout == "bin\n"
    )
    assert isomem.run(1, "which-one", cwd=tmp_path).stdout == f"{tmp_path.name}\n"


def test_pes_get_the_signal_mask_and_dispositions_that_oshrun_got(isomem):
    def unusual_signals():
        signal.pthread_sigmask(signal.SIG_SETMASK, {signal.SIGUSR2})
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    command = ("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    direct, launched = (isomem.run(pes, *command, preexec_fn=unusual_signals) for pes in (None, 1))
    assert (launched.returncode, launched.stdout) == (0, direct.stdout)


def test_oshrun_raises_its_own_file_limit_and_not_that_of_the_pes(isomem):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 256))

    assert isomem.run(40, "sh", "-c", "ulimit -n", preexec_fn=few_files).stdout == "32\n" * 40
    refused = isomem.run(100, "echo", preexec_fn=few_files)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert refused.stderr.endswith("the limit is 256; raise `ulimit -Hn` or start fewer PEs\n")


def test_a_pe_inherits_no_descriptor_of_oshrun_but_the_lifeline(isomem):
    direct = isomem.run(None, "ls", "/proc/self/fd").stdout.split()
    assert len(isomem.run(3, "ls", "/proc/self/fd").stdout.split()) == 3 * (len(direct) + 1)


def test_a_binding_gets_a_warning_only_without_hwloc(isomem):
    done = isomem.run(1, "true", options=("--bind-to", "core"))
    assert (done.returncode, "--bind-to is ignored" in done.stderr) == (0, not isomem.has("HWLOC"))


@pytest.fixture(scope="module")
def _needs_hwloc(isomem):
    if not isomem.has("HWLOC"):
        pytest.skip("built without hwloc")


# The two hardware threads of core c are c and c + 8, as on most x86 machines.
MACHINE = "package:2 [numa] l3:2 core:2 pu:2(indexes=0,8,1,9,2,10,3,11,4,12,5,13,6,14,7,15)"
UNBOUND = "not bound"


@pytest.mark.usefixtures("_needs_hwloc")
@pytest.mark.parametrize(
    ("allowed", "level", "expected"),
    [
        ("ffff", "share", [UNBOUND]),
        ("ffff", "share", ["0-3,8-11", "4-7,12-15"]),
        ("ffff", "share", ["0-1,8-9", "2-3,10-11", "5-6,13-14"]),
        ("ffff", "share", [f"{core},{core + 8}" for core in range(8)]),
        ("ffff", "share", ["0", "8", "9", "10", "11", "4", "5", "6", "7"]),
        ("ffff", "share", [UNBOUND] * 17),
        ("0c0e", "share", ["1", "2,10", "3,11"]),
        ("0303", "share", ["0", "8", "1", "9"]),
        ("0303", "core", [UNBOUND] * 5),
        ("ffff", "none", [UNBOUND] * 2),
        ("ffff", "core", ["0,8"]),
        ("ffff", "core", ["0,8", "4,12"]),
        ("ffff", "hwthread", ["0", "4"]),
        ("ffff", "l3cache", ["0-1,8-9", "4-5,12-13"]),
        ("ffff", "l2cache", [UNBOUND] * 2),
        ("0003", "l2cache", [UNBOUND] * 3),
        ("00ff", "numa", ["0-3", "4-7"]),
        ("00ff", "socket", ["0-3", "0-3", "4-7", "4-7"]),
    ],
)
def test_binding_on_a_larger_machine(isomem, allowed, level, expected):
    env = {
        "HWLOC_SYNTHETIC": MACHINE,
        "PRETEND_CPUS": allowed,
        "LD_PRELOAD": str(
            isomem.compile(
                "test/programs/launch_many_cpus.c", "-shared", "-fPIC", "-fno-sanitize=all"
            )
        ),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    options = ["--report-bindings", "--bind-to", level, "-x", "LD_PRELOAD="]
    done = isomem.run(len(expected), "true", options=options, env=env)
    lines = done.stderr.splitlines()
    if level == "l2cache":
        assert "this machine has no such level" in lines.pop(0)
    assert lines == [
        f"oshrun: PE {pe} is {cpus if cpus == UNBOUND else f'bound to {cpus}'}"
        for pe, cpus in enumerate(expected)
    ]


@pytest.mark.usefixtures("_needs_hwloc")
def test_pes_really_run_on_their_share_and_learn_the_whole(isomem):
    two = sorted(os.sched_getaffinity(0))[:2]
    if len(two) < 2:
        pytest.skip("needs two CPUs")
    script = "import os; print(os.environ['ISOMEM_JOB_CPUS'], sorted(os.sched_getaffinity(0)))"
    whole = f"{two[0]}{'-' if two[1] == two[0] + 1 else ','}{two[1]}"

    def seen(pes, *options):
        how = {"options": options, "preexec_fn": lambda: os.sched_setaffinity(0, two)}
        return set(isomem.run(pes, sys.executable, "-c", script, **how).stdout.splitlines())

    assert seen(2) == {f"{whole} {[cpu]}" for cpu in two}
    assert seen(3) == seen(2, "--bind-to", "none") == {f"{whole} {two}"}
