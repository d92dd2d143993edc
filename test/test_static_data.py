"""Static data is symmetric however the program was linked, and stays safe across fork."""

import platform
import shlex
import shutil

import pytest

from jobs import ROOT, output_of
from outcomes import from_each, only_line, refusal, success

pytestmark = pytest.mark.timeout(120)

SOURCE = "test/programs/static_data.c"
PRIVATE = {"ISOMEM_STATIC_DATA": "private"}

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="a code model of x86-64")


def linked_by(linker):
    absent = pytest.mark.skipif(not shutil.which(f"ld.{linker}"), reason=f"{linker} is absent")
    return pytest.param(f"-fuse-ld={linker}", marks=absent)


@pytest.fixture(scope="module")
def program(isomem):
    return isomem.compile(SOURCE)


@pytest.fixture(scope="module")
def module(isomem):
    return isomem.compile("test/programs/static_module.c", "-shared", "-fPIC")


@pytest.fixture(scope="module")
def plain_host(isomem, tmp_path_factory):
    """A program that was not linked with the library."""
    host = tmp_path_factory.mktemp("host") / "host"
    compiler = shlex.split(isomem.settings["CC"])
    output_of(*compiler, *isomem.flags(), "-o", host, ROOT / "test/programs/static_host.c", "-ldl")
    return host


@pytest.mark.parametrize(
    "flags",
    [
        "-fPIE -pie -Wl,-z,relro,-z,now",
        "-fno-PIE -no-pie -Wl,-z,norelro",
        pytest.param("-mcmodel=medium", marks=on_x86),
        linked_by("gold"),
        linked_by("lld"),
    ],
)
def test_variables_are_symmetric_however_linked(isomem, flags):
    program = isomem.compile(SOURCE, *flags.split())
    for scenario in ("symmetric", "child_writes"):
        assert success(isomem.run(3, program, scenario)) == from_each(3, "done")


@on_x86
@pytest.mark.plain_only
def test_two_gibibytes_of_zeros_take_no_memory_even_in_a_fork(isomem):
    program = isomem.compile(SOURCE, "-mcmodel=medium", "-DZEROS=(2*GIB)")
    assert success(isomem.run(2, program, "zeros_stay_uncommitted")) == from_each(2, "done")


@pytest.mark.parametrize("pes", [None, 2])
@pytest.mark.parametrize(
    "scenario",
    [
        "child_writes",
        "child_writes_after_finalize",
        "parent_writes",
        "threads_fork",
        "fork_before_init",
        "child_becomes_the_pe",
    ],
)
def test_parent_and_child_keep_their_own_data(isomem, program, scenario, pes):
    assert success(isomem.run(pes, program, scenario)) == from_each(pes or 1, "done")


# LeakSanitizer would look for the parent's threads in the child.
NO_LEAK_CHECK = {"LSAN_OPTIONS": "detect_leaks=0"}


@pytest.mark.parametrize(
    ("how", "status"), [("exit", 0), ("exit", 3), ("finalize", 0), ("global_exit", 4)]
)
def test_the_end_of_a_child_does_not_touch_the_job(isomem, program, how, status):
    done = isomem.run(2, program, "child_exits", how, status, env=NO_LEAK_CHECK)
    assert success(done) == from_each(2, "done")


def test_a_call_in_a_child_fails_only_the_child(isomem, program):
    done = isomem.run(2, program, "child_exits", "put", 1, env=NO_LEAK_CHECK)
    only_line(done, "shmem_long_p", "forked child")
    assert (done.returncode, sorted(done.stdout.splitlines())) == (0, from_each(2, "done"))


def test_system_and_popen_work_and_pass_on_no_shared_memory(isomem, program):
    command = "ls -l /proc/self/fd/ | grep memfd; echo ran"
    lines = success(isomem.run(2, program, "run_a_command", command))
    assert lines == from_each(2, "done") + ["ran"] * 4


def test_a_program_run_by_system_is_a_job_of_its_own(isomem, program):
    command = f"{shlex.quote(str(program))} alone | sed s/done/inner/"
    lines = success(isomem.run(2, program, "run_a_command", command))
    assert lines == from_each(2, "done") + ["inner 0"] * 4


def test_private_static_data_leaves_the_heap_symmetric(isomem, program):
    assert success(isomem.run(2, program, "not_symmetric", env=PRIVATE)) == from_each(2, "done")


def test_private_static_data_is_refused_by_the_name_of_the_setting(isomem, program):
    done = isomem.run(2, program, "symmetric", env=PRIVATE)
    refusal(done, "shmem_long_g", "ISOMEM_STATIC_DATA=private")


@pytest.mark.parametrize("scope", ["local", "global"])
def test_dlopen_leaves_the_data_of_the_host_alone(isomem, plain_host, module, scope):
    lines = success(isomem.run(2, plain_host, module, scope, "heap"))
    assert lines == from_each(2, "private") + ["untouched"] * 2
    refusal(isomem.run(2, plain_host, module, scope, "host"), "PE 1: shmem_long_p", "dlopen")


def test_a_host_linked_with_the_module_shares_its_own_data_only(isomem, module):
    host = isomem.compile("test/programs/static_host.c", "-Wl,--no-as-needed", module, "-ldl")
    lines = success(isomem.run(2, host, module, "local", "host"))
    assert lines == ["remapped"] * 2 + from_each(2, "symmetric")
    done = isomem.run(2, host, module, "local", "module")
    refusal(done, "PE 1: shmem_long_p", "shared library", module)
